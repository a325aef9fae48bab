"""Drawn fields with real white cells and platelets laid into them."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from hemoscope.core.cells import Cells
from hemoscope.drawing.varied import draw_varied_field
from hemoscope.film.light import density, from_density, lit_outline, thumbnail_of
from hemoscope.film.view import WORKING_RED_PX, View
from hemoscope.images.array import ArrayPicture
from hemoscope_lab.datasets.catalog import CELL_SET_RED_PX, training_cells
from hemoscope_lab.datasets.cutouts import Cutout, cut_out, is_clean, lifted, read_balanced
from hemoscope_lab.datasets.parallel import made_in_parallel, thinned
from hemoscope_lab.datasets.smudges import smudged


@dataclass(frozen=True)
class RealCells:
    white: list[Cutout]
    platelets: list[Cutout]

    @classmethod
    def sampled(cls, data: Path, size: float, leave_out: Collection[str] = ()) -> Self:
        images = thinned(training_cells(data, leave_out), size / 5)
        cutouts = made_in_parallel(lambda image: cut_out(read_balanced(image.path)), images)
        clean = [(cutout, image.label) for cutout, image in zip(cutouts, images, strict=True) if is_clean(cutout)]
        return cls(
            white=[cutout for cutout, label in clean if label not in ("platelet", "not_identifiable")],
            platelets=[cutout for cutout, label in clean if label == "platelet"],
        )


def view_of_drawn(image: np.ndarray, red_px: float) -> View:
    picture = ArrayPicture(image)
    return View.of(picture, red_px, outline=lit_outline(thumbnail_of(picture)))


def composed_field(seed: int, real: RealCells, side: int) -> tuple[np.ndarray, Cells]:
    """A balanced field at the working scale, and its cells."""
    rng = np.random.default_rng([seed, 1])
    red_px = int(rng.integers(WORKING_RED_PX, 34))
    zoom = red_px / WORKING_RED_PX
    drawn = draw_varied_field(seed, size_px=(round(side * zoom),) * 2, red_px=red_px)
    view = view_of_drawn(drawn.image, red_px)
    canvas = density(view.image)
    cells = drawn.cells.updated(slice(None), box=drawn.cells.box / zoom)
    crowd = 8 if rng.random() < 0.08 else 2  # a leukemic film's white cells touch
    for kind, pool, count in (("white", real.white, crowd), ("platelet", real.platelets, 3)):
        for _ in range(rng.integers(count + 1) if pool else 0):
            patch, mask = _real_sprite(pool[rng.integers(len(pool))], kind, rng)
            cells = _laid(canvas, cells, patch, mask, kind, rng)
    return from_density(canvas)[:side, :side], cells


def _real_sprite(cutout: Cutout, kind: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    if kind == "white" and rng.random() < 0.12:
        crushed, mask = smudged(cutout, rng)
        cutout = Cutout(from_density(crushed), (mask > 0.3).astype(np.uint8), cutout.nucleus, *[cutout.red_density] * 2)
    size = rng.uniform(0.75, 1.2) if kind == "white" else rng.uniform(0.5, 1.1)
    patch, mask = lifted(cutout, size * WORKING_RED_PX / CELL_SET_RED_PX, rng)
    return patch * rng.uniform(0.55, 1.2) * rng.uniform(0.85, 1.15, 3).astype(np.float32), mask


def _laid(
    canvas: np.ndarray, cells: Cells, patch: np.ndarray, mask: np.ndarray, kind: str, rng: np.random.Generator
) -> Cells:
    """Lay the cell over the canvas, in place, and return the cells that still show."""
    high, wide = mask.shape
    x, y = int(rng.integers(canvas.shape[1] - wide)), int(rng.integers(canvas.shape[0] - high))
    box = np.array([x, y, x + wide, y + high], np.float32)
    reach = np.linalg.norm((cells.centers() - (box[:2] + box[2:]) / 2) / (wide / 2, high / 2), axis=1)
    if (cells.is_kind("white") & (reach < (1.8 if kind == "white" else 6))).any():
        return cells
    under = canvas[y : y + high, x : x + wide]
    under += (patch - under * (1.0 if kind == "white" else 0.4)) * mask[..., None]
    if kind == "white":
        cells = cells.updated(reach < 1.05, detection=0.3).where(reach > 0.6)  # half hidden: neither cell nor glass
    return Cells.joined([cells, Cells.of(1, box=box, kind=kind)])
