"""Things on a film that are not cells."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hemoscope.drawing.outlines import CIRCLE, blob, scattered, wander
from hemoscope.drawing.pad import Pad
from hemoscope.drawing.red import GRAY
from hemoscope.drawing.sprite import Sprite
from hemoscope.drawing.stain import Color, Stain, blend

_Drawn = tuple[Pad, NDArray[np.floating], Color]


def artifact(rng: Generator, red_px: float, stain: Stain, kind: str | None = None) -> Sprite:
    """One of `ARTIFACTS`, or any of them, the common ones more often."""
    kind = kind or str(rng.choice(ARTIFACTS, p=[share for _, share in _KINDS.values()]))
    pad, amount, color = _KINDS[kind][0](rng, red_px, stain)
    pad.paint(amount, color)
    return pad.sprite(np.clip(4 * np.abs(amount), 0, 1).astype(np.float32))


def _deposit_color(rng: Generator, stain: Stain) -> Color:
    return blend(blend(stain.nucleus, stain.chromatin, rng.uniform(0, 0.5)), GRAY, rng.uniform(0.1, 0.7))


def _fine_deposit(rng: Generator, red_px: float, stain: Stain) -> _Drawn:
    cloud = blob(rng, rng.uniform(0.8, 3.5), aspect=rng.uniform(1, 2), lumps=0.2)
    pad = Pad.around(rng, red_px, cloud, margin=0.4)
    where = pad.blur(pad.fill(cloud), 0.15)
    grains = pad.specks(rng.uniform(0.013, 0.03), rng.uniform(1, 2.3)) * np.clip(1 + pad.noise(0.2), 0, 1.5)
    return pad, where * (grains * rng.uniform(0.3, 1) + rng.uniform(0, 0.05)), _deposit_color(rng, stain)


def _coarse_deposit(rng: Generator, red_px: float, stain: Stain) -> _Drawn:
    count = rng.integers(3, 45)
    grains = np.cumsum(scattered(rng, count, rng.uniform(0.1, 0.3)))
    grains -= grains.mean()
    pad = Pad.around(rng, red_px, grains, margin=0.35)
    heap = pad.dots(grains, rng.uniform(0.04, rng.uniform(0.1, 0.3), count), faintest=0.5)
    amount = pad.blur(heap * (1 + 0.3 * pad.noise(0.025)), rng.uniform(0.008, 0.035))
    return pad, amount * rng.uniform(0.7, 1.8), _deposit_color(rng, stain)


def _dust(rng: Generator, red_px: float, stain: Stain) -> _Drawn:
    outline = blob(rng, 0.06 + rng.exponential(0.12), aspect=rng.uniform(1, 2.2), lumps=0.18, roughness=0.1)
    pad = Pad.around(rng, red_px, outline, margin=0.2)
    grain = pad.blur(pad.fill(outline), rng.uniform(0.008, 0.05))
    amount = (grain - rng.uniform(0, 0.6) * pad.blur(grain, 0.05)) * rng.uniform(0.5, 2.4)
    return pad, amount, blend(GRAY, (0.6, 0.85, 1.3), rng.uniform(-0.3, 1))


def _debris(rng: Generator, red_px: float, stain: Stain) -> _Drawn:
    """Pale shreds of protein or skin."""
    outline = blob(rng, rng.uniform(0.5, 2.6), aspect=rng.uniform(1, 3), lumps=0.25, roughness=0.12)
    pad = Pad.around(rng, red_px, outline, margin=0.25)
    shred = pad.rounded(pad.fill(outline), 0.06, ragged=0.6) * np.maximum(1 + 0.5 * pad.noise(0.04, streak=2), 0)
    color = blend(stain.pink_cytoplasm, stain.blue_cytoplasm, rng.random() ** 2)
    return pad, pad.blur(shred, 0.02) * rng.uniform(0.2, 0.8), color


def _fiber(rng: Generator, red_px: float, stain: Stain) -> _Drawn:
    path = wander(rng, rng.uniform(2, 8), 0.1, steps=30)
    pad = Pad.around(rng, red_px, path, margin=0.5)
    thread = pad.stroke(path, rng.uniform(0.05, 0.3))
    hollow = (thread - rng.uniform(0, 0.7) * pad.blur(thread, 0.04)) * (1 + 0.25 * pad.noise(0.12))
    color = blend(GRAY, stain.nucleus, rng.uniform(0, 0.7))
    return pad, pad.blur(hollow, rng.uniform(0.01, 0.1)) * rng.uniform(0.3, 1.4), color


def _scratch(rng: Generator, red_px: float, stain: Stain) -> _Drawn:
    path = wander(rng, rng.uniform(3, 9), 0.012)
    pad = Pad.around(rng, red_px, path, margin=0.25)
    groove = pad.stroke(path, rng.uniform(0.02, 0.08)) * (1 + 0.4 * pad.noise(0.1))
    return pad, (pad.blur(groove, 0.015) - pad.blur(groove, 0.05)) * rng.uniform(-0.6, 1), GRAY


def _shadow(rng: Generator, red_px: float, stain: Stain) -> _Drawn:
    """Dirt on a lens or the sensor: a soft spot or ring, often just the size of a cell."""
    outline = blob(rng, rng.uniform(0.3, 1.8), lumps=0.015)
    pad = Pad.around(rng, red_px, 1.6 * outline, margin=0.1)
    disc = pad.fill(outline) - rng.choice([0, 0.7, 1]) * pad.fill(outline * rng.uniform(0.45, 0.75))
    amount = pad.blur(disc, float(np.abs(outline[0])) * rng.uniform(0.17, 0.32)) * rng.uniform(0.06, 0.4)
    return pad, amount, blend(GRAY, (0.8, 0.95, 1.25), rng.random())


def _bubble(rng: Generator, red_px: float, stain: Stain) -> _Drawn:
    outline = CIRCLE * rng.uniform(0.15, 1.6)
    pad = Pad.around(rng, red_px, outline, margin=0.3)
    wall = pad.fill(outline) - pad.fill(outline * rng.uniform(0.78, 0.95))
    amount = pad.blur(wall, rng.uniform(0.01, 0.04)) - 0.35 * pad.blur(wall, 0.09)
    return pad, amount * rng.uniform(0.4, 1.8), GRAY


_KINDS: dict[str, tuple[Callable[[Generator, float, Stain], _Drawn], float]] = {
    "fine_deposit": (_fine_deposit, 0.17),
    "coarse_deposit": (_coarse_deposit, 0.15),
    "dust": (_dust, 0.32),
    "debris": (_debris, 0.1),
    "fiber": (_fiber, 0.04),
    "scratch": (_scratch, 0.03),
    "shadow": (_shadow, 0.14),
    "bubble": (_bubble, 0.05),
}
ARTIFACTS = tuple(_KINDS)
