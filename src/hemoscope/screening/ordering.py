"""The order in which cells are shown."""

import numpy as np
from numpy.typing import NDArray

from hemoscope.core.arrays import Mask, Rows
from hemoscope.core.cells import Cells

_NEAR_MISSES, _EVEN_ODDS = 12, 0.5


def highest_first(score: NDArray[np.floating], chosen: Mask) -> Rows:
    """The chosen rows by falling score. Equal ones keep their order.

    >>> highest_first(np.array([0.2, 0.9, 0.5, 0.5]), np.array([True, False, True, True])).tolist()
    [2, 3, 0]
    """
    rows = np.flatnonzero(chosen)
    return rows[np.argsort(-score[rows], kind="stable")]


def near_misses(cells: Cells, among: Mask) -> Mask:
    """The uninfected red cells that came nearest to being called infected. They are shown whatever the verdict."""
    suspects = among & cells.is_kind("red") & ~cells.infected & (cells.parasite > _EVEN_ODDS)
    return np.isin(np.arange(len(cells)), highest_first(cells.parasite, suspects)[:_NEAR_MISSES])


def surest_first(cells: Cells, chosen: Mask) -> Rows:
    """For a finding: confirmed cells, then confident ones, then the doubtful."""
    return highest_first(cells.confidence + 2 * cells.reviewed - cells.doubtful, chosen)


def doubtful_first(cells: Cells, chosen: Mask) -> Rows:
    """For a gallery: the cells most likely to need a new label come first."""
    return highest_first(cells.doubtful - cells.confidence - 2 * cells.reviewed, chosen)
