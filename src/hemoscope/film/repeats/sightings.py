"""From proven overlaps to the sightings that are one cell."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from hemoscope.core.arrays import Mask, Rows
from hemoscope.core.cells import Cells
from hemoscope.core.film import Field
from hemoscope.core.place import Place
from hemoscope.film.repeats.candidates import candidates
from hemoscope.film.repeats.layout import NEIGHBORS, Layout, Placement, as_xy
from hemoscope.film.repeats.placed import cut_by_the_rim, placed_overlaps
from hemoscope.film.repeats.proof import frames_coincide, proven_placement

_FALSE_MATCHES_PER_FILM = 1e-3
_COPY = 0.75  # a photo with this share of repeats adds little to the search, and crowds out other photos


class _Overlap(NamedTuple):
    links: Rows  # pairs of rows that are one cell
    covered: Rows  # the later photo's cells that lie where the earlier one looked


def later_sightings(photos: Sequence[tuple[Field, Rows]], cells: Cells) -> tuple[Mask, Rows]:
    """Which rows are repeats, and for each row a number that the sightings of one cell share."""
    layouts = [Layout(field, cells, rows) for field, rows in photos]
    searched = [layout for layout in layouts if len(layout.red) > NEIGHBORS]
    places = [Place.read(field.place) for field, _ in photos]
    placed = list(placed_overlaps(layouts, places))
    overlaps = [_overlap(layouts, *pair) for pair in placed]
    # A view is kept only for its new area, so a red cell that just one of two shows is seldom false.
    is_red = cells.is_kind("red")
    overlaps = [_Overlap(links, covered[~is_red[covered]]) for links, covered in overlaps]
    settled = {frozenset((layouts[a], layouts[b])) for a, b, _ in placed}
    repeat, same_cell = np.zeros(len(cells), bool), np.arange(len(cells))
    if overlaps:
        repeat, same_cell = _all_but_best(overlaps, layouts, cells)
    while len(searched) > 1 and (found := list(_overlaps(searched, settled))):
        overlaps += found
        repeat, same_cell = _all_but_best(overlaps, layouts, cells)
        originals = [layout for layout in searched if repeat[layout.rows].mean() < _COPY]
        if len(searched) - len(originals) < 2:
            break
        searched = originals
    rim = cut_by_the_rim(layouts, placed)
    repeat[rim] |= ~cells.infected[rim]
    return repeat, same_cell


def _overlaps(layouts: Sequence[Layout], settled: set[frozenset[Layout]]) -> Iterator[_Overlap]:
    proven = set(settled)
    for candidate in candidates(layouts):
        a, b = layouts[candidate.a], layouts[candidate.b]
        if (pair := frozenset((a, b))) in proven:
            continue
        pairs_as_near = len(layouts) * abs(candidate.a - candidate.b)  # photos taken in a row overlap most often
        if placement := proven_placement(a, b, candidate, math.log(pairs_as_near / _FALSE_MATCHES_PER_FILM)):
            proven.add(pair)
            yield _overlap(layouts, candidate.a, candidate.b, placement)


def _overlap(layouts: Sequence[Layout], first: int, second: int, placement: Placement) -> _Overlap:
    a, b = layouts[first], layouts[second]
    earlier, later, placed = (
        (a, b, placement.backward(b.points)) if first < second else (b, a, placement.forward(a.points))
    )
    covered = later.rows if frames_coincide(a, b, placement) else later.rows[earlier.lists(placed)]
    return _Overlap(_same_cells(a, b, placement), covered)


def _same_cells(a: Layout, b: Layout, placement: Placement) -> Rows:
    kinds_apart = 1000.0
    tree = KDTree(np.column_stack([as_xy(b.points), b.kind * kinds_apart]))
    distance, nearest = tree.query(np.column_stack([as_xy(placement.forward(a.points)), a.kind * kinds_apart]))
    reach = np.maximum(0.45 * np.maximum(a.diameter, b.diameter[nearest]), 0.3)
    close = np.flatnonzero(distance < reach)
    close = close[np.argsort(distance[close], kind="stable")]
    in_b, first = np.unique(nearest[close], return_index=True)
    return np.column_stack([a.rows[close[first]], b.rows[in_b]])


def _all_but_best(overlaps: Sequence[_Overlap], layouts: Sequence[Layout], cells: Cells) -> tuple[Mask, Rows]:
    links = np.concatenate([overlap.links for overlap in overlaps])
    graph = coo_array((np.ones(len(links), bool), tuple(links.T)), shape=(len(cells), len(cells)))
    count, cell = connected_components(graph, directed=False)
    area, maybe_cut = np.zeros(len(cells)), ~cells.whole
    for layout in layouts:
        area[layout.rows] = layout.area
        maybe_cut[layout.rows] |= layout.at_edge
    largest = np.zeros(count)
    np.maximum.at(largest, cell, area)
    shortfall = np.where(maybe_cut & (area < 0.9 * largest[cell]), largest[cell] - area, 0)
    order = np.lexsort((cells.field, shortfall, ~cells.whole & ~cells.is_kind("red"), cell))
    repeat = np.ones(len(cells), bool)
    repeat[order[np.unique(cell[order], return_index=True)[1]]] = False

    # A second look at one area finds a few more cells, true and false, and would inflate the count. Only those that
    # could decide a result are added.
    covered = np.zeros(len(cells), bool)
    covered[np.concatenate([overlap.covered for overlap in overlaps])] = True
    by_photo = np.lexsort((cells.field, cell))
    first = by_photo[np.unique(cell[by_photo], return_index=True)[1]]
    return np.asarray(repeat | (covered[first][cell] & ~cells.is_kind("white") & ~cells.infected)), cell
