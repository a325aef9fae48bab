"""Which sighting of each cell counts."""

from collections.abc import Sequence

import numpy as np

from hemoscope.core.arrays import Rows
from hemoscope.core.cells import Cells
from hemoscope.core.film import Field


def mark_repeats(fields: Sequence[Field], cells: Cells) -> Cells:
    """Set `repeat` on all sightings of a cell but one: the first that shows it whole."""
    repeat = np.zeros(len(cells), bool)
    by_field = np.argsort(cells.field, kind="stable")
    starts = np.searchsorted(cells.field[by_field], np.arange(1, len(fields)))
    is_red = cells.is_kind("red")
    seen: set[tuple[tuple[int, int], int]] = set()
    photos: list[tuple[Field, Rows]] = []
    for field, rows in zip(fields, np.split(by_field, starts), strict=False):
        fingerprint = (field.size_px, hash(cells.box[rows].tobytes()))
        if fingerprint in seen:  # the same file again, however few its cells
            repeat[rows] = True
        elif is_red[rows].any() and not field.regions:
            photos.append((field, rows))
        seen.add(fingerprint)
    if len(photos) > 1:
        from hemoscope.film.repeats.sightings import later_sightings  # SciPy is slow to import

        repeat |= later_sightings(photos, cells)
    return cells.updated(slice(None), repeat=repeat)
