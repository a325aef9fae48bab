"""Parasites, and what mimics them, laid on real red cells of other labs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from hemoscope.core.arrays import Floats, floats
from hemoscope.core.labels import STAGES
from hemoscope.drawing.malaria import parasite
from hemoscope.drawing.sprite import stamp
from hemoscope.drawing.stain import Stain
from hemoscope.film.light import density, from_density
from hemoscope_lab.datasets.catalog import CUT_OUT_SETS, cell_images, read_rgb
from hemoscope_lab.datasets.mimics import Mimics, strew
from hemoscope_lab.datasets.nih import on_glass, parasite_of, read_cut_out
from hemoscope_lab.datasets.parallel import made_in_parallel, thinned
from hemoscope_lab.datasets.red_examples import NOT_RED, RED_PX, SIDE_PX, RedExample

_MIDDLE = SIDE_PX / 2
_LONE_RED_PX = 68  # a red cell's width in `parasites/`
_ADDITIONS = {"lone parasite": 0.11, "cut-out parasite": 0.08, "drawn parasite": 0.31, "mimic": 0.42, "nothing": 0.08}


@dataclass(frozen=True)
class _Stock:
    """What can be laid on a cell. A parasite is its added density and its stage, where that is known."""

    parasites: Mapping[str, Sequence[tuple[Floats, str | None]]]
    mimics: Mimics


def infection_examples(
    data: Path, real: Sequence[RedExample], size: float, seed: int, leave_out: Sequence[str] = ()
) -> list[RedExample]:
    sets = [name for name in CUT_OUT_SETS if name not in leave_out]
    images = thinned([image for name in sets for image in cell_images(data, name, "train")], size)
    cut = made_in_parallel(lambda image: read_cut_out(image.path, RED_PX, SIDE_PX), images)
    whole = [
        RedExample(*on_glass(*layers), "unmarked", image.label == "parasitized", image.source)
        for layers, image in zip(cut, images, strict=True)
    ]
    found = (parasite_of(*layers) for layers, example in zip(cut, whole, strict=True) if example.infected)
    lone = [path for path in sorted(data.glob("parasites/*/*/[!.]*.*")) if path.parents[1].name not in leave_out]
    stock = _Stock(
        {
            "cut-out parasite": [(body, None) for body in found if body is not None],
            "lone parasite": [(_lone_parasite(path), path.parent.name) for path in thinned(lone, 4 * size)],
        },
        Mimics.found_in(real),
    )
    unfit = ("sickle", "schistocyte", "unmarked", NOT_RED)
    hosts = [host for host in real if host.shape not in unfit and not host.stained]
    odds = np.cumsum(1 / np.sqrt(_set_sizes(hosts)))  # so that the largest set lends no more than its look is worth

    def made(index: int) -> RedExample:
        rng = np.random.default_rng([seed, index, 5])
        host, *others = (hosts[row] for row in odds.searchsorted(odds[-1] * rng.random(rng.choice([1, 1, 1, 2, 3, 4]))))
        example = _composed(host, stock, rng)
        return _crowded(example, others, rng) if others else example

    return whole + made_in_parallel(made, range(max(32, round(60_000 * size))))


def _set_sizes(examples: Sequence[RedExample]) -> np.ndarray:
    counts = Counter(example.source for example in examples)
    return np.array([counts[example.source] for example in examples])


def _lone_parasite(path: Path) -> Floats:
    """What a parasite adds to its cell's density, from a crop that holds little else."""
    zoom = RED_PX / _LONE_RED_PX
    optical = cv2.resize(density(read_rgb(path)), None, None, zoom, zoom, cv2.INTER_AREA)
    y, x = (np.linspace(-1, 1, side) for side in optical.shape[:2])
    radius = np.hypot(x, y[:, None])
    rim = optical[radius > 0.9]
    cell = np.median(rim[rim.sum(axis=1) <= np.percentile(rim.sum(axis=1), 70)], axis=0)
    return floats((optical - cell).clip(-0.15) * ((1.08 - radius) / 0.25).clip(0, 1)[..., None])


def _composed(host: RedExample, stock: _Stock, rng: np.random.Generator) -> RedExample:
    stain, canvas, reference = Stain.random(rng), density(host.image), host.reference
    addition = str(rng.choice(list(_ADDITIONS), p=list(_ADDITIONS.values())))
    infected, bodies = "parasite" in addition, stock.parasites.get(addition)
    stage: str | None = str(rng.choice(STAGES, p=(0.3, 0.44, 0.14, 0.12)))
    swollen = stage != "ring" and rng.random() < (0.75 if addition == "drawn parasite" else 0.15)
    if swollen:
        turn = cv2.getRotationMatrix2D((_MIDDLE, _MIDDLE), 0, rng.uniform(1.05, 1.4))
        canvas = np.asarray(cv2.warpAffine(canvas, turn, (SIDE_PX, SIDE_PX)), np.float32)
    thickness = canvas @ reference / (reference @ reference)
    mask = _middle_cell(thickness, 0.75 if swollen else 0.56)
    if rng.random() < 0.7:  # the red cells take another lab's color; the parasite keeps its own
        color = floats(stain.red) * rng.uniform(0.6, 1.0)
        canvas, reference = canvas + thickness[..., None] * (color - reference), color
    if swollen:
        canvas = canvas * (1 - mask * rng.uniform(0, 0.6))[..., None]
    elif not infected and rng.random() < 0.35:  # a young or shrunken cell, darker and of another hue
        canvas = canvas * (1 + mask[..., None] * floats(rng.uniform(0, 1) + rng.normal(0, 0.12, 3)))
    canvas = floats(canvas)

    if bodies:
        body, stage = bodies[int(rng.integers(len(bodies)))]
        _lay_real(canvas, body, mask, rng)
    elif infected:
        canvas += parasite(rng, RED_PX, stain, str(stage), mask, vivax=swollen or None).density
    elif addition == "mimic":
        stock.mimics.lay(canvas, stain, rng)
    if rng.random() < (0.06 if infected else 0.18):
        strew(canvas, stain, rng)
    if swollen and rng.random() < 0.5:
        canvas = _squeezed(canvas, rng)
    stage = stage if infected else None
    return RedExample(from_density(canvas), floats(reference), "plain", infected, "composed", stage)


def _lay_real(canvas: Floats, body: Floats, host: Floats, rng: np.random.Generator) -> None:
    zoom, layer = rng.uniform(0.75, 1.05), np.zeros_like(canvas)
    body = np.ascontiguousarray(np.rot90(body, int(rng.integers(4))))
    body = floats(cv2.resize(body, None, None, zoom, zoom, cv2.INTER_AREA))
    room = max(0.0, 0.9 * RED_PX - max(body.shape[:2])) / 2
    place = (1 + 1j) * _MIDDLE + room * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
    stamp(layer, body, place.real, place.imag)
    purpler = layer[..., 1:2] * floats([rng.uniform(0, 0.4), 0, rng.uniform(0, 0.2)])
    canvas += (layer + purpler) * rng.uniform(0.7, 1.4) * cv2.dilate(host, np.ones((5, 5), np.uint8))[..., None]


def _squeezed(canvas: Floats, rng: np.random.Generator) -> Floats:
    """A swollen cell is soft, and takes the shape that the spreader and its neighbors leave it."""
    pushes = cv2.resize(floats(rng.normal(0, 0.075 * RED_PX, (4, 4, 2))), (SIDE_PX,) * 2, interpolation=cv2.INTER_CUBIC)
    y, x = np.indices((SIDE_PX, SIDE_PX), np.float32)
    pushes -= pushes[SIDE_PX // 2, SIDE_PX // 2]
    return floats(cv2.remap(canvas, x + pushes[..., 0], y + pushes[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT))


def _crowded(example: RedExample, others: Sequence[RedExample], rng: np.random.Generator) -> RedExample:
    """The cell with others lying over its rim."""
    canvas = density(example.image)
    for other in others:
        thickness = density(other.image) @ other.reference / (other.reference @ other.reference)
        body = (thickness * _middle_cell(thickness, 0.56))[..., None] * example.reference * rng.uniform(0.7, 1.4)
        place = (1 + 1j) * _MIDDLE + rng.uniform(0.7, 1.05) * RED_PX * np.exp(2j * np.pi * rng.random())
        stamp(canvas, floats(body), place.real, place.imag)
    return replace(example, image=from_density(canvas))


def _middle_cell(thickness: Floats, reach: float) -> Floats:
    y, x = np.ogrid[:SIDE_PX, :SIDE_PX]
    radius = np.hypot(x - _MIDDLE, y - _MIDDLE) / RED_PX
    points = cv2.findNonZero(((thickness > 0.55) & (radius < reach) | (radius < 0.3)).astype(np.uint8))
    mask = cv2.fillConvexPoly(np.zeros((SIDE_PX, SIDE_PX), np.uint8), cv2.convexHull(points), (1,))
    mask = mask * ((thickness > 0.45) | (radius < 0.7 * reach))
    return np.asarray(cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.7), np.float32)
