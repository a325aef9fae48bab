"""Which sighting of each cell counts."""

from collections.abc import Sequence

import numpy as np

from hemoscope.core.arrays import Rows
from hemoscope.core.cells import Cells
from hemoscope.core.film import Field


def mark_repeats(fields: Sequence[Field], cells: Cells) -> Cells:
    """Set `repeat` on all sightings of a cell but one: the first that shows it whole. `same_cell` links them."""
    repeat, same_cell = np.zeros(len(cells), bool), np.arange(len(cells))
    original = np.arange(len(cells))  # differs for the cells of a file that came twice
    by_field = np.argsort(cells.field, kind="stable")
    starts = np.searchsorted(cells.field[by_field], np.arange(1, len(fields)))
    is_red = cells.is_kind("red")
    seen: dict[tuple[tuple[int, int], int], Rows] = {}
    photos: list[tuple[Field, Rows]] = []
    for field, rows in zip(fields, np.split(by_field, starts), strict=False):
        fingerprint = (field.size_px, hash(cells.box[rows].tobytes()))
        if fingerprint in seen:  # the same file again, however few its cells
            repeat[rows], original[rows] = True, seen[fingerprint]
        elif is_red[rows].any() and not field.regions:
            photos.append((field, rows))
        seen.setdefault(fingerprint, rows)
    if len(photos) > 1:
        from hemoscope.film.repeats.sightings import later_sightings  # SciPy is slow to import

        later, same_cell = later_sightings(photos, cells)
        repeat |= later
    same_cell = same_cell[original]
    same_cell[~np.isin(same_cell, same_cell[repeat])] = -1
    return cells.updated(slice(None), repeat=repeat, same_cell=same_cell)
