"""Which sighting of each cell counts."""

from collections.abc import Sequence

import numpy as np

from hemoscope.core.arrays import Rows
from hemoscope.core.cells import Cells
from hemoscope.core.film import Field
from hemoscope.film.dust import is_dust


def mark_repeats(fields: Sequence[Field], cells: Cells) -> Cells:
    """Set `repeat` on all sightings of a cell but one: the first that shows it whole. `same_cell` links them.

    What is seen again although the film has moved is `dust`.
    """
    repeat, same_cell = np.zeros(len(cells), bool), np.arange(len(cells))
    original = np.arange(len(cells))  # differs for the cells of a file that came twice
    by_field = np.argsort(cells.field, kind="stable")
    starts = np.searchsorted(cells.field[by_field], np.arange(1, len(fields)))
    is_red = cells.is_kind("red")
    seen: dict[tuple[tuple[int, int], int], Rows] = {}
    photos: list[tuple[Field, Rows]] = []
    rows_of = np.split(by_field, starts)
    in_turn = np.zeros(len(cells), np.int32)
    # A view that was taken again in color counts there, even though the gray one came first.
    colored_first = sorted(zip(fields, rows_of, strict=False), key=lambda photo: photo[0].no_color is not None)
    for turn, (field, rows) in enumerate(colored_first):
        in_turn[rows] = turn
        fingerprint = (field.size_px, hash(cells.box[rows].tobytes()))
        if fingerprint in seen:  # the same file again, however few its cells
            repeat[rows], original[rows] = True, seen[fingerprint]
        elif is_red[rows].any() and not field.regions:
            photos.append((field, rows))
        seen.setdefault(fingerprint, rows)
    if len(photos) > 1:
        from hemoscope.film.repeats.sightings import later_sightings  # SciPy is slow to import

        later, same_cell = later_sightings(photos, cells.updated(slice(None), field=in_turn))
        repeat |= later
    same_cell = same_cell[original]
    same_cell[~np.isin(same_cell, same_cell[repeat])] = -1
    cells = cells.updated(slice(None), repeat=repeat, same_cell=same_cell)
    return _clear_of_dust(cells.updated(slice(None), dust=is_dust(fields, rows_of, cells)))


def _clear_of_dust(cells: Cells) -> Cells:
    """A cell that lay under a speck in one photo counts in another that shows it clear."""
    hidden = np.flatnonzero(cells.dust & ~cells.repeat & (cells.same_cell >= 0))
    clear = np.flatnonzero(~cells.dust & np.isin(cells.same_cell, cells.same_cell[hidden]))
    found, first = np.unique(cells.same_cell[clear], return_index=True)
    return cells.updated(hidden[np.isin(cells.same_cell[hidden], found)], repeat=True).updated(
        clear[first], repeat=False
    )
