"""A slide as one field: its monolayer, read tile by tile until there are enough white cells."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from hemoscope.core.cells import Cells
from hemoscope.core.errors import Refusal
from hemoscope.core.film import Field
from hemoscope.film.detection import only_located
from hemoscope.film.pool import in_order
from hemoscope.film.quality import BURNT_OUT
from hemoscope.film.slides.monolayer import monolayer_first
from hemoscope.film.slides.survey import Survey, commonest, survey
from hemoscope.film.tiles import Tile, merged_tiles, near_core, tiles_of
from hemoscope.images.picture import Picture
from hemoscope.images.window import Window

if TYPE_CHECKING:
    from hemoscope.film.analyzer import Analyzer

ENOUGH_WHITE = 200
MOST_CELLS = 500_000  # ends the search on a film with hardly any white cells
_ONE_FIELD_PIXELS = 13_000_000  # a slide no larger than a photo is read as one
_LOADED_TILE_PIXELS = 16_000_000
_TILE_SHRINK = 0.85  # so that a tile with its margins is one tile to the analyzer, too
_NOT_IN_DIFFERENTIAL = ("erythroblast", "smudge", "unidentified")


def read_slide(
    slide: Picture,
    analyzer: Analyzer,
    *,
    whole: bool = False,
    workers: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> tuple[Field, Cells]:
    """Boxes and regions are in the pixels of level 0. `progress` is told the share that is done."""
    everything = (0, 0, *slide.size_px)
    if math.prod(slide.size_px) <= _ONE_FIELD_PIXELS:
        field, cells = analyzer.field(Window(slide, everything).loaded(), of_slide=True)
        return replace(field, regions=(everything,) if field.usable else ()), cells
    seen = survey(slide, analyzer, workers)
    if isinstance(seen, Refusal):
        return Field(slide.name, seen, slide.size_px), Cells.of()
    grid = tiles_of(everything, _TILE_SHRINK * seen.red_px)
    tiles = [grid[at] for at in monolayer_first(seen.cover, slide.size_px, seen.red_px, [tile.core for tile in grid])]

    parts, refusals = [], []
    white = total = 0
    with closing(in_order(lambda tile: _read_tile(slide, tile, analyzer, seen), tiles, workers)) as results:
        for done, (tile, found) in enumerate(zip(tiles, results, strict=True), 1):
            if isinstance(found, Refusal):
                refusals.append(found)
                continue
            parts.append((tile, found))
            white, total = white + _sure_white(tile, found, seen.red_px), total + len(found)
            enough = 0 if whole else max(white / ENOUGH_WHITE, total / MOST_CELLS)
            if progress:
                progress(min(1, max(enough, done / len(tiles))))
            if enough >= 1:
                break
    if not parts:
        return Field(slide.name, commonest(refusals), slide.size_px), Cells.of()
    read = [tile for tile, _ in parts]
    field = replace(seen.field, size_px=slide.size_px, photo_box=None, regions=tuple(tile.core for tile in read))
    return field, _within(merged_tiles(parts, seen.red_px), read, grid)


def _read_tile(slide: Picture, tile: Tile, analyzer: Analyzer, seen: Survey) -> Cells | Refusal:
    window = Window(slide, tile.box)
    field, cells = analyzer.field(
        window.loaded() if math.prod(window.size_px) < _LOADED_TILE_PIXELS else window, seen.red_px, of_slide=True
    )
    if field.no_color and not seen.field.no_color:  # its red cells would count against the other tiles' platelets
        return field.refusal or BURNT_OUT
    cells = only_located(cells) if seen.field.no_color else cells
    return field.refusal or near_core(tile, cells.updated(slice(None), box=cells.box + tile.box[:2] * 2), seen.red_px)


def _sure_white(tile: Tile, cells: Cells, red_px: float) -> int:
    """White cells that will be in the differential, whichever side of a seam keeps the rest."""
    centers = cells.centers()
    inside = ((centers - red_px / 4 > tile.core[:2]) & (centers + red_px / 4 < tile.core[2:])).all(axis=1)
    return int((inside & cells.is_kind("white") & ~cells.has_label(*_NOT_IN_DIFFERENTIAL)).sum())


def _within(cells: Cells, read: Sequence[Tile], grid: Sequence[Tile]) -> Cells:
    """Without those just over a seam with a tile that was not read."""
    lefts, tops = (np.unique([tile.core[axis] for tile in grid]) for axis in (0, 1))

    def place(points: np.ndarray) -> np.ndarray:
        return np.searchsorted(tops, points[:, 1], "right") * len(grid) + np.searchsorted(lefts, points[:, 0], "right")

    return cells.where(np.isin(place(cells.centers()), place(np.array([tile.core for tile in read]))))
