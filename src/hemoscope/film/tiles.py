"""Cutting a large image into overlapping tiles, and joining their cells so that seams lose and double none."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hemoscope.core.arrays import Floats, Rows
from hemoscope.core.cells import Cells
from hemoscope.images.picture import PixelBox

TILE_RED_CELLS = 34  # the side of a tile's core at most, in red-cell widths
_MARGIN = 3.0  # red-cell widths: half of the largest cell, and room to see around it
_SEAM = 0.4  # red-cell widths: two tiles may place one cell's center this far apart


@dataclass(frozen=True)
class Tile:
    box: PixelBox  # what is read
    core: PixelBox  # what it answers for; the cores cover the image once


def tiles_of(box: PixelBox, red_px: float) -> list[Tile]:
    margin = round(_MARGIN * red_px)
    xs, ys = (
        np.linspace(low, high, int(np.ceil((high - low) / (TILE_RED_CELLS * red_px))) + 1).round().astype(int).tolist()
        for low, high in (box[::2], box[1::2])
    )
    return [
        Tile(
            (max(x0 - margin, box[0]), max(y0 - margin, box[1]), min(x1 + margin, box[2]), min(y1 + margin, box[3])),
            (x0, y0, x1, y1),
        )
        for y0, y1 in pairwise(ys)
        for x0, x1 in pairwise(xs)
    ]


def near_core(tile: Tile, cells: Cells, red_px: float) -> Cells:
    """The cells that the tile may answer for: those in its core, and on its seams."""
    return cells.where(_depth(tile, cells) > -_SEAM * red_px)


def merged_tiles(parts: Sequence[tuple[Tile, Cells]], red_px: float) -> Cells:
    """The cells of all tiles, whose boxes are in the whole image's pixels. A cell on a seam is kept from one side."""
    kept = [near_core(tile, cells, red_px) for tile, cells in parts]
    cells = Cells.joined(kept)
    if len(parts) < 2 or not len(cells):
        return cells
    owner = np.repeat(np.arange(len(kept)), [len(some) for some in kept])
    depth = np.concatenate([_depth(tile, some) for (tile, _), some in zip(parts, kept, strict=True)])
    seam = np.flatnonzero(depth < 2 * _SEAM * red_px)
    first, second = seam[_pairs_within(cells.centers()[seam], _SEAM * red_px)]
    is_platelet = cells.is_kind("platelet")
    twice = (owner[first] != owner[second]) & (is_platelet[first] == is_platelet[second])
    keep = np.ones(len(cells), bool)
    keep[np.where(depth[first] >= depth[second], second, first)[twice]] = False
    return cells.where(keep)


def _pairs_within(points: Floats, reach: float) -> Rows:
    """Two rows of positions, the lower first. SciPy's tree would take longer to import than a photo takes to read.

    >>> _pairs_within(np.array([[0, 0], [5, 0], [0, 1]], np.float32), 2).tolist()
    [[0], [2]]
    """
    along = points @ (0.8, 0.6)  # oblique, since seams run along x or y
    order, pairs = np.argsort(along), [np.zeros((2, 0), np.intp)]
    for step in range(1, len(order)):
        tried = np.stack([order[:-step], order[step:]])
        tried = tried[:, along[tried[1]] - along[tried[0]] <= reach]
        if not tried.size:
            break
        pairs.append(tried[:, np.linalg.norm(points[tried[0]] - points[tried[1]], axis=1) <= reach])
    return np.sort(np.hstack(pairs), axis=0)


def _depth(tile: Tile, cells: Cells) -> np.ndarray:
    centers = cells.centers()
    return np.asarray(np.minimum(centers - tile.core[:2], tile.core[2:] - centers).min(axis=1))
