"""The words that every form of the worklist shares."""

import polars as pl

from hemoscope.cbc.analytes import ANALYTES
from hemoscope.cbc.result import CbcResult
from hemoscope.cbc.sample import Sample
from hemoscope.core.findings import LEVELS

CAUTION = (
    "A screen, not a diagnosis. The leukemia score is a probability where half of all samples are leukemia; "
    "a patient's own risk is far lower."
)
_AGE_UNITS = ((2, (1, "y")), (1 / 6, (12, "mo")), (0.9 / 365, (365.25, "d")), (0, (8766, "h")))


def tally(result: CbcResult) -> dict[str, int]:
    summary = result.summary
    counts = {level: int((summary["level"] == level).sum()) for level in LEVELS}
    return counts | {step: int(summary["action"].str.contains(step).sum()) for step in ("phone", "film")}


def run_labels(result: CbcResult) -> dict[int, str]:
    """By row number, for the tubes that were run more than once."""
    reading = result.reading
    tubes = pl.DataFrame({"row": reading.row_numbers, "id": reading.ids, "patient": reading.patient_ids})
    tubes = tubes.filter(pl.col("id").is_duplicated() & pl.col("id").is_not_null() & pl.col("id").ne_missing("patient"))
    label = pl.format("run {} of {}", pl.int_range(1, pl.len() + 1), pl.len()).over("id", "patient")
    return dict(tubes.select("row", label).filter(pl.nth(1) != "run 1 of 1").rows())


def time_words(result: CbcResult) -> pl.Series:
    """Each sample's time, with its date only where the file holds more than one."""
    iso = result.reading.times.iso
    one_day = iso.str.slice(0, 10).drop_nulls().n_unique() < 2
    shown = iso.str.slice(11, 5) if one_day else iso.str.slice(0, 16).str.replace("T", " ")
    return shown.fill_null(result.reading.times.written).replace("", None)


def patient_words(sample: Sample) -> str:
    """As "54 y F" or "2 d M"."""
    age = ""
    if (years := sample.age_years) is not None:
        scale, unit = next(each for limit, each in _AGE_UNITS if years >= limit)
        age = f"{int(years * scale + 0.02)} {unit}" if years else "0 y"
    return f"{age} {(sample.sex or ' ')[0].upper()}".strip()


def column_readings(result: CbcResult) -> list[tuple[str, str, str]]:
    """Header, what it was read as, and its unit."""
    return [
        (
            column.header,
            ANALYTES[column.read_as].label if column.read_as in ANALYTES else column.read_as or "not used",
            f"{column.unit}, {column.unit_is}" if column.unit else "",
        )
        for column in result.columns
    ]
