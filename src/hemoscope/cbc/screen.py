"""Screening blood counts: the four classes, the findings beside them, and one level for each sample."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from hemoscope.cbc.analytes import ANALYTES, CORE
from hemoscope.cbc.anemia import anemia_chance, report_anemia
from hemoscope.cbc.counts import Counts
from hemoscope.cbc.leukemia import Scores, load_model
from hemoscope.cbc.limits import CbcLimits
from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.reader import read_counts
from hemoscope.cbc.reading.sources import Source, read_table
from hemoscope.cbc.remarks import Numbers, Remarks
from hemoscope.cbc.result import CbcResult
from hemoscope.cbc.rules import report_rules
from hemoscope.core.advice import MAKE_FILM, MAKE_FILM_NOW, Advice, Step
from hemoscope.core.errors import InputError


def screen_cbc(
    source: Source,
    *,
    name: str | None = None,
    models: str | PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    sex_codes: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
    limits: CbcLimits | str | PathLike[str] | None = None,
) -> CbcResult:
    """Screen every sample of a file (its path or its bytes), a data frame, a dict or a list of dicts.

    `columns` maps headers to what they hold, as {"Hämo": "hb"}; `units` states units, as {"hb": "mmol/L"}; `sex_codes`
    explains codes, as {"1": "male", "0": "female"}. `name` stands for the source in messages. A source that cannot be
    read raises `InputError`; a bad row has its `problems` and stops nothing.
    """
    name = name or (str(source) if isinstance(source, str | PathLike) else "the blood count")
    if not isinstance(limits, CbcLimits):
        limits = CbcLimits() if limits is None else CbcLimits.read(Path(limits))
    model = load_model(None if models is None else Path(models))
    remarks = Remarks()
    try:
        headers = Headers(columns)
        table = read_table(source, headers, sheet=sheet, encoding=encoding)
        reading = read_counts(table, headers, remarks, units=units or {}, sex_codes=sex_codes or {})
    except InputError as error:
        raise InputError(f"{name}: {error}") from error

    counts = reading.counts
    scores, anemia = model.score(counts), anemia_chance(counts, limits)
    probabilities = _probabilities(counts, scores, anemia, remarks)
    _report_leukemia(counts, scores, probabilities, remarks)
    report_anemia(counts, anemia, limits, remarks)
    report_rules(counts, limits, remarks)
    return CbcResult(name, reading, probabilities, scores.contributions, remarks.frame(), model.stamp)


def _probabilities(counts: Counts, scores: Scores, anemia: Numbers, remarks: Remarks) -> Numbers:
    """(n, 4) in the order of `SCREENS`; NaN where no class can be given."""
    leukemia = np.nan_to_num(scores.leukemia)
    classes = np.column_stack([a * b for a in (1 - leukemia, leukemia) for b in (1 - anemia, anemia)])
    no_anemia, no_leukemia = ~counts.has("hb"), np.isnan(scores.leukemia)
    if scores.classes is not None:
        classes = np.where((no_anemia | no_leukemia)[:, None], classes, scores.classes)
    if scores.filled_in is not None:
        remarks.caveat(scores.filled_in, "The model needs values that this sample lacks; typical ones stood in.")

    nothing, lost = no_anemia & no_leukemia, counts.lost(*CORE)
    remarks.problem(nothing, "No usable hemoglobin, WBC or platelet count, so the sample was not screened.")
    # A value that was reported and lost may be the abnormal one.
    unsure = lost & ~nothing & (classes.argmax(axis=1) == 0)
    remarks.problem(unsure, "Without that value the sample cannot be called normal.")
    classes[nothing | unsure] = np.nan
    advice = Advice((Step("rerun", "check the entry, or rerun the sample"), MAKE_FILM))
    for key in CORE:
        headline = f"{ANALYTES[key].label} unusable"
        remarks.finding(counts.lost(key), f"{key}_unusable", "review", headline, advice=advice, about=(key,))
    remarks.finding(nothing, "not_screened", "insufficient", "Not screened: no usable counts")
    remarks.finding(no_anemia & ~nothing, "anemia_not_assessed", "insufficient", "No hemoglobin: anemia not assessed")
    headline = "No WBC or platelet count: leukemia not assessed"
    remarks.finding(no_leukemia & ~nothing, "leukemia_not_assessed", "insufficient", headline)
    for key in ("wbc", "plt"):
        headline = f"{ANALYTES[key].label} missing: the leukemia screen catches fewer cases without it"
        remarks.finding(~counts.has(key) & ~no_leukemia, "partial_panel", "insufficient", headline)
    return classes


def _report_leukemia(counts: Counts, scores: Scores, probabilities: Numbers, remarks: Remarks) -> None:
    called = np.nan_to_num(probabilities).argmax(axis=1) >= 2
    if not called.any():
        return
    driver = pl.repeat("", len(counts), eager=True)
    if scores.contributions:
        names = {"hb": "hemoglobin", "wbc": "WBC", "plt": "platelet count", "mcv": "MCV"}
        phrases = pl.Series(
            [f", most of all from the {names.get(key, 'differential')}" for key in scores.contributions]
        )
        driver = phrases.gather(np.nan_to_num(list(scores.contributions.values()), nan=-np.inf).argmax(axis=0))
    headline, advice = "The counts fit acute leukemia (score {}{})", Advice((MAKE_FILM_NOW,))
    like_fever = ~(counts["wbc"] > 50)
    fever = "Malaria, dengue and other infections give the same numbers, so look for parasites as well as blasts."
    score = np.minimum(scores.leukemia, 0.99)
    remarks.finding(called & like_fever, "leukemia", "urgent", headline, score, driver, detail=fever, advice=advice)
    remarks.finding(called & ~like_fever, "leukemia", "urgent", headline, score, driver, advice=advice)
