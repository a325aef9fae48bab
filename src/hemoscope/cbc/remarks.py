"""What is said about rows, kept as columns so that a million rows cost no Python objects."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hemoscope.core.advice import NO_ADVICE, Advice
from hemoscope.core.arrays import Mask
from hemoscope.core.evidence import Evidence, Value
from hemoscope.core.findings import LEVELS, Finding, Level

Numbers = NDArray[np.float64]  # one per sample; NaN where missing
Kind = Literal["finding", "problem", "caveat"]
Filling = Numbers | pl.Series

_SCHEMA = pl.Schema(
    {
        "index": pl.UInt32(),
        "kind": pl.Enum(["finding", "problem", "caveat"]),
        "code": pl.Categorical(),
        "level": pl.Enum(LEVELS),
        "weight": pl.Float32(),  # how far up its level a finding puts its sample
        "headline": pl.String(),  # all of a problem or a caveat
        "ending": pl.Categorical(),
        "detail": pl.String(),
        "advice": pl.Categorical(),  # as JSON
        "about": pl.Categorical(),  # analytes, between spaces
    }
)
TEXT = pl.concat_str("headline", "ending", "detail")  # of each line of the frame


class Remarks:
    """Each method takes the rows that it is about, and a text whose `{}` are filled from those rows of `fillings`."""

    def __init__(self) -> None:
        self._parts = [pl.DataFrame(schema=_SCHEMA)]

    def finding(
        self,
        rows: Mask,
        code: str,
        level: Level,
        headline: str,
        *fillings: Filling,
        detail: str = "",
        advice: Advice = NO_ADVICE,
        about: tuple[str, ...] = (),
        weight: Numbers | float = 0.0,
    ) -> None:
        """`about` names the analytes that are its evidence. Without them, all of the sample's values are."""
        if not rows.any():
            return
        self._add(
            rows,
            "finding",
            headline,
            fillings,
            detail,
            code=code,
            level=level,
            weight=pl.Series(weight[rows]) if isinstance(weight, np.ndarray) else weight,
            ending=advice.ending + " " * bool(detail),
            advice=json.dumps(advice.to_dict()),
            about=" ".join(about),
        )

    def problem(self, rows: Mask, text: str, *fillings: Filling) -> None:
        self._add(rows, "problem", text, fillings)

    def caveat(self, rows: Mask, text: str, *fillings: Filling) -> None:
        self._add(rows, "caveat", text, fillings)

    def frame(self) -> pl.DataFrame:
        """One line for each remark, by sample and then most pressing first."""
        return pl.concat(self._parts).sort("index", "level", maintain_order=True)

    def _add(
        self, rows: Mask, kind: Kind, headline: str, fillings: tuple[Filling, ...], detail: str = "", **same: Any
    ) -> None:
        index = np.flatnonzero(rows)
        if not len(index):
            return
        shown = (_shown(filling[index]) for filling in fillings)
        same = {"code": "", "level": "none", "weight": 0.0, "ending": "", "advice": "", "about": ""} | same
        part = pl.DataFrame({"index": index}).with_columns(
            kind=pl.lit(kind),
            headline=_filled(headline, shown),
            detail=_filled(detail, shown),
            **{name: pl.lit(value) for name, value in same.items()},
        )
        self._parts.append(part.select(_SCHEMA.names()).cast(_SCHEMA))


def finding_of(line: Mapping[str, Any], values: Mapping[str, float]) -> Finding:
    """A line of the frame as a finding about the sample that has these values."""
    evidence = _evidence(line["about"].split(), values)
    return Finding(line["code"], line["level"], line["headline"], line["detail"], advice_of(line["advice"]), evidence)


def _evidence(about: list[str], values: Mapping[str, float]) -> Evidence:
    if about and about[0] in values:
        return Evidence.of_values({key: values[key] for key in about if key in values})
    # The analyte was derived or lost, so any of the others may bear on it.
    missing: dict[str, Value] = dict.fromkeys(about[:1])
    return Evidence.of_values({**missing, **values})


@lru_cache(maxsize=512)
def advice_of(stored: str) -> Advice:
    return Advice.from_dict(json.loads(stored))


def _filled(text: str, shown: Iterator[pl.Series]) -> pl.Expr:
    first, *rest = text.split("{}")
    pieces = [pl.lit(first)]
    for after in rest:
        pieces += [pl.lit(next(shown, "{}")), pl.lit(after)]  # a file's own header may hold braces
    return pl.concat_str(pieces)


def _shown(filling: Filling) -> pl.Series:
    if isinstance(filling, pl.Series):
        return filling.cast(pl.String).fill_null("").str.slice(0, 200)
    return pl.Series(filling).round(2).cast(pl.String).str.strip_suffix(".0")
