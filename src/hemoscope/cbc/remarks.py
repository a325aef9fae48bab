"""What is said about rows, kept as columns so that a million rows cost no Python objects."""

from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hemoscope.core.arrays import Mask
from hemoscope.core.findings import LEVELS, Level

Numbers = NDArray[np.float64]  # one per sample; NaN where missing
Kind = Literal["finding", "problem", "caveat"]
Detail = Numbers | pl.Series

_SCHEMA = pl.Schema(
    {
        "index": pl.UInt32(),
        "kind": pl.Enum(["finding", "problem", "caveat"]),
        "code": pl.String(),
        "level": pl.Enum(LEVELS),
        "film": pl.Boolean(),
        "text": pl.String(),
    }
)


class Remarks:
    """Each method takes the rows that it is about, and a text whose `{}` are filled from those rows of `details`."""

    def __init__(self) -> None:
        self._parts = [pl.DataFrame(schema=_SCHEMA)]

    def finding(self, rows: Mask, code: str, level: Level, text: str, *details: Detail, film: bool = False) -> None:
        self._add(rows, "finding", code, level, film, text, details)

    def problem(self, rows: Mask, text: str, *details: Detail) -> None:
        self._add(rows, "problem", "", "none", False, text, details)

    def caveat(self, rows: Mask, text: str, *details: Detail) -> None:
        self._add(rows, "caveat", "", "none", False, text, details)

    def frame(self) -> pl.DataFrame:
        """One line for each remark, by sample and then most pressing first."""
        return pl.concat(self._parts).sort("index", "level", maintain_order=True)

    def _add(
        self, rows: Mask, kind: Kind, code: str, level: Level, film: bool, text: str, details: tuple[Detail, ...]
    ) -> None:
        index = np.flatnonzero(rows)
        if not len(index):
            return
        first, *rest = text.split("{}", len(details))
        pieces = [pl.lit(first)]
        for detail, after in zip(details, rest, strict=True):
            pieces += [pl.lit(_shown(detail[index])), pl.lit(after)]
        part = pl.DataFrame({"index": index}).with_columns(
            kind=pl.lit(kind), code=pl.lit(code), level=pl.lit(level), film=film, text=pl.concat_str(pieces)
        )
        self._parts.append(part.cast(_SCHEMA))


def _shown(detail: Detail) -> pl.Series:
    if isinstance(detail, pl.Series):
        return detail.cast(pl.String).fill_null("").str.slice(0, 200)
    return pl.Series(detail).round(2).cast(pl.String).str.strip_suffix(".0")
