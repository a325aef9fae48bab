"""What passes for a parasite on a red cell: platelets, stain deposits, specks and water marks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from hemoscope.core.arrays import Floats, floats
from hemoscope.drawing.dirt import artifact
from hemoscope.drawing.outlines import blob, scattered, wander
from hemoscope.drawing.pad import Pad
from hemoscope.drawing.platelets import platelet
from hemoscope.drawing.red import GRAY
from hemoscope.drawing.sprite import Sprite, stamp
from hemoscope.drawing.stain import Color, Stain, blend
from hemoscope.film.light import density
from hemoscope_lab.datasets.red_examples import NOT_RED, RED_PX, SIDE_PX, RedExample

_SHARES = {"real": 0.36, "platelet": 0.14, "dirt": 0.1, "speck": 0.12, "clot": 0.2, "water": 0.08}


@dataclass(frozen=True)
class Mimics:
    real: Sequence[Sprite]  # platelets and deposits, as the detector found them on the glass of real fields

    @classmethod
    def found_in(cls, examples: Sequence[RedExample]) -> "Mimics":
        bodies = (_small_body(example) for example in examples if example.shape == NOT_RED)
        return cls([body for body in bodies if body is not None])

    def lay(self, canvas: Floats, stain: Stain, rng: Generator) -> None:
        """Lay one on or beside the middle cell, in place."""
        x, y = SIDE_PX / 2 + rng.normal(0, rng.choice([0.13, 0.3]) * RED_PX, 2)
        kind = str(rng.choice(list(_SHARES), p=list(_SHARES.values())))
        if kind in _DRAWN:
            stamp(canvas, _DRAWN[kind](rng, stain).density, x, y)
            return
        if kind == "real" and self.real:
            sprite = self.real[int(rng.integers(len(self.real)))]
            layers = np.rot90(np.dstack([sprite.density, sprite.mask]), int(rng.integers(4)))
            zoom = rng.uniform(0.5, 1.15)
            layers = floats(cv2.resize(np.ascontiguousarray(layers), None, None, zoom, zoom, cv2.INTER_AREA))
            body, mask = layers[..., :3] * rng.uniform(0.7, 1.6), layers[..., 3]
        else:
            sprite = platelet(rng, RED_PX * rng.uniform(0.5, 1.1), stain)
            body, mask = sprite.density * rng.uniform(0.9, 1.8), sprite.mask
        halo = np.zeros((SIDE_PX, SIDE_PX), np.float32)  # a platelet presses the hemoglobin aside
        stamp(halo, mask, x, y)
        halo = floats(cv2.GaussianBlur(cv2.dilate(halo, np.ones((5, 5), np.uint8)), (0, 0), rng.uniform(1.2, 3)))
        canvas *= (1 - halo * rng.uniform(0, 0.9))[..., None]
        stamp(canvas, floats(body), x, y)


def strew(canvas: Floats, stain: Stain, rng: Generator) -> None:
    """Grains of stain on cells and glass alike, in place."""
    pad, count = Pad(rng, RED_PX, (SIDE_PX, SIDE_PX)), int(rng.integers(4, 50))
    grains = pad.dots(scattered(rng, count, 1.3), rng.uniform(0.03, rng.uniform(0.05, 0.13), count), faintest=0.3)
    pad.paint(pad.blur(grains, 0.015) * rng.uniform(0.2, 0.9), _dye(rng, stain))
    canvas += pad.sprite(grains).density


def _small_body(example: RedExample) -> Sprite | None:
    """The small stained thing in the middle of a crop, if bare glass lies all around it."""
    optical = density(example.image)
    depth, middle = cv2.GaussianBlur(optical[..., 1], (0, 0), 1), SIDE_PX // 2
    peak = depth[middle - 5 : middle + 5, middle - 5 : middle + 5].max()
    parts = cv2.connectedComponents((depth > max(0.3 * peak, 0.08)).astype(np.uint8))[1]
    body = (parts == parts[middle, middle]).astype(np.uint8)
    x, y, wide, high = cv2.boundingRect(body)
    if peak < 0.2 or not parts[middle, middle] or max(wide, high) > 0.8 * RED_PX:
        return None
    mask = floats(cv2.GaussianBlur(floats(cv2.dilate(body, np.ones((5, 5), np.uint8))), (0, 0), 1.2))
    window = np.s_[y - 6 : y + high + 6, x - 6 : x + wide + 6]
    return Sprite(floats(optical * mask[..., None])[window], mask[window])


def _dye(rng: Generator, stain: Stain) -> Color:
    return blend(blend(stain.chromatin, stain.nucleus, rng.random()), GRAY, rng.uniform(0, 0.5) * (rng.random() < 0.4))


def _speck(rng: Generator, stain: Stain) -> Sprite:
    """A grain of stain or a Howell-Jolly body: chromatin's color, with no ring to it."""
    pad = Pad(rng, RED_PX, (RED_PX, RED_PX))
    grain = pad.fill(blob(rng, rng.triangular(0.04, 0.07, 0.2), aspect=rng.uniform(1, 2), lumps=0.1))
    pad.paint(pad.blur(grain, 0.014) * rng.uniform(0.25, 1.1), _dye(rng, stain))
    return pad.sprite(grain)


def _clot(rng: Generator, stain: Stain) -> Sprite:
    """A few grains of precipitate stuck together: of one color throughout, and ragged."""
    pad, count = Pad(rng, RED_PX, (RED_PX, RED_PX)), int(rng.integers(2, 12))
    path = wander(rng, rng.uniform(0.12, 0.55), rng.uniform(0.2, 0.8))
    places = rng.choice(path, count) + scattered(rng, count, rng.uniform(0.02, 0.09))
    grains = pad.dots(places, rng.uniform(0.04, rng.uniform(0.07, 0.16), count), faintest=0.4)
    if rng.random() < 0.3:  # a crystal, brighter within than at its edge
        grains = (grains - 0.9 * pad.blur(grains, 0.02) ** 2).clip(0) * 1.6
    pad.paint(pad.blur(grains, rng.uniform(0.008, 0.025)) * rng.uniform(0.3, 1.4), _dye(rng, stain))
    return pad.sprite(grains)


def _water_marks(rng: Generator, stain: Stain) -> Sprite:
    """Small refractile rings, left where a film dried slowly. They have no chromatin."""
    pad, count = Pad(rng, RED_PX, (RED_PX + 20, RED_PX + 20)), int(rng.integers(1, 7))
    holes = pad.dots(scattered(rng, count, 0.3), rng.uniform(0.08, 0.28, count))
    rim = (pad.blur(holes, 0.03) - pad.blur(holes, 0.01) * rng.uniform(0.85, 1.05)) * rng.uniform(0.3, 1.1)
    pad.paint(rim, blend(GRAY, stain.nucleus, rng.uniform(0, 0.5)))
    return pad.sprite(holes)


_DRAWN: dict[str, Callable[[Generator, Stain], Sprite]] = {
    "dirt": lambda rng, stain: artifact(rng, RED_PX, stain),
    "speck": _speck,
    "clot": _clot,
    "water": _water_marks,
}
