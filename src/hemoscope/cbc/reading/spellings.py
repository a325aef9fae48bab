"""Columns repeat themselves, so each spelling in one is read once."""

from collections.abc import Callable

import numpy as np
import polars as pl

from hemoscope.cbc.remarks import Numbers
from hemoscope.core.arrays import Rows


def spellings_of(cells: pl.Series) -> tuple[pl.Series, Rows]:
    """The different texts, and each row's place among them. An empty cell's is one past the last."""
    spellings = cells.drop_nulls().unique()
    places = cells.cast(pl.Enum(spellings)).to_physical().cast(pl.Int64).fill_null(len(spellings))
    return spellings, places.to_numpy()


def each(cells: pl.Series, read: Callable[[str], float]) -> Numbers:
    spellings, places = spellings_of(cells)
    return np.array([*(read(text[:60].strip()) for text in spellings), np.nan], float)[places]
