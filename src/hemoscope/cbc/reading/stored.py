"""Samples that were screened before, as they were read then."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from hemoscope.cbc.analytes import ANALYTES
from hemoscope.cbc.counts import FLAG_SCHEMA, Counts, Mark, Patients
from hemoscope.cbc.reading.dates import Times
from hemoscope.cbc.reading.reader import Reading
from hemoscope.cbc.remarks import Numbers
from hemoscope.cbc.sample import Sample


def reading_of(samples: Sequence[Sample]) -> Reading:
    def numbers(name: str) -> Numbers:
        return np.array([getattr(sample, name) for sample in samples], float)

    def texts(name: str) -> pl.Series:
        return pl.Series([getattr(sample, name) for sample in samples], dtype=pl.String)

    keys = {key for sample in samples for key in sample.values}
    values = {key: np.array([sample.values.get(key) for sample in samples], float) for key in ANALYTES if key in keys}
    marks = {
        key: np.array([Mark[sample.marks.get(key, "none").upper()] for sample in samples], np.int8)
        for key in dict.fromkeys(key for sample in samples for key in sample.marks)
    }
    flags = [(index, flag) for index, sample in enumerate(samples) for flag in sample.flags]
    male = np.array([sample.sex and sample.sex == "male" for sample in samples], float)
    patients = Patients(
        numbers("age_years"), male, np.where(male == 1, np.nan, numbers("pregnant")), numbers("trimester")
    )
    counts = Counts(values, patients, marks, pl.DataFrame(flags, FLAG_SCHEMA, orient="row"))
    times = Times(texts("collected_at"), np.full(len(samples), np.nan), texts("collected_at"))
    rows = numbers("row").astype(np.intp)
    born = texts("born").str.to_date("%Y-%m-%d")
    return Reading(counts, rows, texts("id"), texts("patient_id"), texts("ward"), times, born, pl.DataFrame())
