"""The detector's examples: balanced tiles at the working scale, with their boxes."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hemoscope.core.arrays import floats
from hemoscope.core.cells import Cells
from hemoscope.core.labels import Kind
from hemoscope.drawing.optics import Optics
from hemoscope.drawing.stain import Stain
from hemoscope.drawing.unusable import draw_empty_field, draw_thick_film
from hemoscope.film.reading import TYPICAL_RED_DENSITY
from hemoscope.film.view import WORKING_RED_PX, View, squares_around
from hemoscope.images.array import ArrayPicture
from hemoscope_lab.datasets.composed import RealCells, composed_field, view_of_drawn
from hemoscope_lab.datasets.not_blood import not_blood
from hemoscope_lab.datasets.parallel import made_in_parallel
from hemoscope_lab.datasets.surveys import SURE, Survey, nearest_cells, surveys

TILE_PX = 224
MOST_BOXES = 160
THICK_FILM = "thick film"  # its nuclei and platelets have no boxes, so it teaches only that it has no red cells
UNSURE, NO_BOX = -1, -2  # in place of a kind: neither a cell nor bare glass; padding


@dataclass(frozen=True, eq=False)
class Tile:
    image: np.ndarray
    boxes: np.ndarray  # (MOST_BOXES, 5): x0, y0, x1, y1, kind
    extent: tuple[int, int]  # the part of the tile that the field fills
    red_density: np.ndarray
    source: str


def field_tiles(data: Path, models: Path | None, size: float, seed: int, leave_out: Collection[str]) -> list[Tile]:
    real = RealCells.sampled(data, size, leave_out)
    seeds = range(seed * 100_000, seed * 100_000 + max(8, round(3000 * size)))
    tiles = made_in_parallel(lambda seed: _tile(*composed_field(seed, real, TILE_PX), "composed"), seeds)
    tiles += made_in_parallel(_tile_without_cells, seeds[::4])
    fields = surveys(data, models, size, for_detector=True, leave_out=leave_out)
    return tiles + [tile for some in made_in_parallel(_real_tiles, fields) for tile in some]


def _tile(image: np.ndarray, cells: Cells, source: str, x: int = 0, y: int = 0) -> Tile:
    part = image[y : y + TILE_PX, x : x + TILE_PX]
    height, width = part.shape[:2]
    shifted = cells.box - (x, y, x, y)
    clipped = np.clip(shifted, 0, (width, height, width, height))
    shown = (clipped[:, 2:] - clipped[:, :2]).prod(axis=1) / (shifted[:, 2:] - shifted[:, :2]).prod(axis=1).clip(1)
    kinds = np.where((cells.detection < SURE) | (shown < 0.35), UNSURE, cells.kind.astype(int))
    rows = np.column_stack([clipped, kinds])[shown > 0.1][:MOST_BOXES]
    boxes = np.tile(np.array([0, 0, 1, 1, NO_BOX], np.float32), (MOST_BOXES, 1))
    boxes[: len(rows)] = rows
    padded = np.full((TILE_PX, TILE_PX, 3), 255, np.uint8)
    padded[:height, :width] = part
    inner = cells.centers()[cells.is_kind("red") & (shown > 0.9)] - (x, y)
    red = View.of(ArrayPicture(padded), WORKING_RED_PX).red_density(inner) if len(inner) else TYPICAL_RED_DENSITY
    return Tile(padded, boxes, (width, height), np.maximum(red, np.float32(0.02)), source)


def _tile_without_cells(seed: int) -> Tile:
    rng = np.random.default_rng([seed, 2])
    stain, optics, size = Stain.random(rng), Optics.random(rng), (TILE_PX, TILE_PX)
    source = str(rng.choice(["not blood", "empty", THICK_FILM]))
    if source == "not blood":
        image = not_blood(rng, TILE_PX)
    elif source == "empty":
        image = draw_empty_field(seed, size_px=size, red_px=WORKING_RED_PX, stain=stain, optics=optics)
    else:
        image = draw_thick_film(seed, size_px=size, red_px=rng.uniform(18, 50), stain=stain, optics=optics)
    return _tile(view_of_drawn(image, WORKING_RED_PX).image, Cells.of(), source)


def _real_tiles(survey: Survey) -> list[Tile]:
    view, cells = survey.view(), survey.cells
    if not survey.complete:
        cells = _with_marks(survey) if survey.marked.labels else _with_middle_cell(survey, view)
    cells = cells.updated(slice(None), box=cells.box * np.tile(view.zoom, 2))
    height, width = view.image.shape[:2]
    xs, ys = (
        np.linspace(0, max(0, side - TILE_PX), -(-side // (TILE_PX + 20))).astype(int) for side in (width, height)
    )
    return [_tile(view.image, cells, survey.marked.source, x, y) for y in ys for x in xs]


def _with_marks(survey: Survey) -> Cells:
    """Marked red cells are certain, found or not; the earlier detector's white cells are not."""
    rows, found = nearest_cells(survey)
    cells = survey.cells.updated(survey.cells.is_kind("white") & (survey.cells.detection < 0.6), detection=0)
    cells = cells.updated(rows[found], kind="red", detection=1)
    missed = squares_around(survey.marked.centers()[~found], survey.red_px)
    return Cells.joined([cells, Cells.of(len(missed), box=missed, kind="red")])


def _with_middle_cell(survey: Survey, view: View) -> Cells:
    """A single-cell image's middle holds its labelled cell, whatever the earlier detector made of it."""
    middle = floats(np.divide([view.box[2:]], 2))
    near = np.linalg.norm(survey.cells.centers() - middle, axis=1) < 0.6 * survey.red_px
    kind: Kind = "platelet" if survey.marked.path.parent.name == "platelet" else "white"
    if (near & survey.cells.is_kind(kind)).any():
        return survey.cells.updated(near, detection=1).where(~near | survey.cells.is_kind(kind))
    unsure = Cells.of(1, box=squares_around(middle, 1.8 * survey.red_px), detection=0)
    return Cells.joined([survey.cells.where(~near), unsure])
