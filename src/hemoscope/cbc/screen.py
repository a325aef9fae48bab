"""Screening blood counts: the four classes, the findings beside them, and one level for each sample."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hemoscope.cbc.analytes import ANALYTES, CORE
from hemoscope.cbc.anemia import PATIENT_CAVEATS, anemia_chance, report_anemia
from hemoscope.cbc.counts import Counts
from hemoscope.cbc.deltas import CHECK_WHOSE, Earlier, earlier_in_file, earlier_of, report_deltas
from hemoscope.cbc.flags import BLASTS, CLUMPS
from hemoscope.cbc.leukemia import Model, Scores, load_model
from hemoscope.cbc.limits import CbcLimits
from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.reader import Reading, read_counts
from hemoscope.cbc.reading.sources import Source, read_table
from hemoscope.cbc.reading.stored import reading_of
from hemoscope.cbc.reliability import report_flags, report_marks, without_clumped_red_cells
from hemoscope.cbc.remarks import Numbers, Remarks
from hemoscope.cbc.repeat_films import without_repeat_films
from hemoscope.cbc.result import CbcResult
from hemoscope.cbc.rules import LOOK_FOR_BLASTS, report_rules
from hemoscope.cbc.sample import Sample, Sex
from hemoscope.core.advice import Advice, Step
from hemoscope.core.arrays import Mask
from hemoscope.core.errors import InputError

Folder = str | PathLike[str] | None
Limits = CbcLimits | str | PathLike[str] | None

_BEYOND_INFECTION = 50  # a WBC, in 10⁹/L, that malaria and dengue hardly reach
_LEUKEMIC_BLASTS = 20  # percent of white cells, which defines acute leukemia
_NOTHING_USABLE = "No usable hemoglobin, WBC or platelet count, so the sample was not screened."
_NOT_NORMAL = "Without that value the sample cannot be called normal."


def screen_cbc(
    source: Source,
    *,
    name: str | None = None,
    models: Folder = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    sex_codes: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    limits: Limits = None,
) -> CbcResult:
    """Screen every sample of a file (its path or its bytes), a data frame, a dict or a list of dicts.

    `columns` maps headers to what they hold, as {"Hämo": "hb"}; `units` states units, as {"hb": "mmol/L"}; `sex_codes`
    explains codes, as {"1": "male", "0": "female"}. `name` stands for the source in messages. A source that cannot be
    read raises `InputError`; a bad row has its `problems` and stops nothing.
    """
    name = name or (str(source) if isinstance(source, str | PathLike) else "the blood count")
    own_limits, model = _settings(limits, models)
    remarks = Remarks()
    try:
        headers = Headers(columns)
        table = read_table(source, headers, sheet=sheet, encoding=encoding)
        reading = read_counts(table, headers, remarks, units=units or {}, sex_codes=sex_codes or {})
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    return _screened(name, reading, earlier_in_file(reading, own_limits), remarks, own_limits, model)


def rescreen(
    sample: Sample,
    *,
    age_years: float | None = None,
    sex: Sex | None = None,
    pregnant: bool | None = None,
    earlier: Sequence[Sample] = (),
    limits: Limits = None,
    models: Folder = None,
) -> Sample:
    """A sample screened again without its file. Age, sex and pregnancy only fill in what it lacks.

    `earlier` holds other samples of its patient, for the delta checks.
    """
    given = {"age_years": age_years, "sex": sex, "pregnant": pregnant}
    lacking: dict[str, Any] = {name: value for name, value in given.items() if getattr(sample, name) is None}
    return rescreen_all([(replace(sample, **lacking), earlier)], limits=limits, models=models)[0]


def rescreen_all(
    samples: Sequence[tuple[Sample, Sequence[Sample]]], *, limits: Limits = None, models: Folder = None
) -> list[Sample]:
    """Each sample with its patient's other samples, as for `rescreen`, in one pass."""
    own_limits, model = _settings(limits, models)
    reading, earlier = reading_of([sample for sample, _ in samples]), earlier_of(samples, own_limits)
    remarks, found = Remarks(), [{each.code: each.headline for each in sample.findings} for sample, _ in samples]
    doubts = pl.Series([each.get("identity") for each in found], dtype=pl.String)
    remarks.finding(doubts.is_not_null().to_numpy(), "identity", "review", "{}", doubts, advice=CHECK_WHOSE, weight=2)
    result = _screened("", reading, earlier, remarks, own_limits, model)
    explained = [sample.explained for sample, _ in samples]
    screened = replace(result, remarks=without_repeat_films(result.remarks, explained)).samples()
    return [_with_its_reading(new, old) for new, (old, _) in zip(screened, samples, strict=True)]


def _with_its_reading(new: Sample, old: Sample) -> Sample:
    """With what only the file, or the film that it was joined to, could say."""
    problems = [text for text in old.problems if text not in (_NOTHING_USABLE, _NOT_NORMAL)]
    notes = [text for text in old.caveats if text not in new.caveats and not text.startswith(PATIENT_CAVEATS)]
    other = [finding for finding in old.findings if finding.code == "other_patient"]
    codes = {finding.code.removeprefix("critical_") for finding in new.findings}
    return replace(
        new,
        findings=(*other, *new.findings),
        problems=(*problems, *new.problems),
        caveats=(*new.caveats, *notes),
        explained={code: reason for code, reason in old.explained.items() if code in codes},
    )


def _settings(limits: Limits, models: Folder) -> tuple[CbcLimits, Model]:
    if not isinstance(limits, CbcLimits):
        limits = CbcLimits() if limits is None else CbcLimits.read(Path(limits))
    return limits, load_model(None if models is None else Path(models))


def _screened(
    name: str, reading: Reading, earlier: Earlier, remarks: Remarks, limits: CbcLimits, model: Model
) -> CbcResult:
    as_read = reading.counts.past_bounds()
    report_marks(as_read, limits, remarks)
    counts = without_clumped_red_cells(as_read, limits, remarks)
    other_cells = report_deltas(counts, earlier, limits, remarks)
    scores, anemia = _scores(counts, model, remarks), anemia_chance(counts, limits)
    probabilities = _probabilities(counts, scores, anemia, remarks)
    report_rules(counts, limits, remarks)
    like_infection = _report_leukemia(counts, scores, probabilities, remarks)
    report_flags(counts, remarks)
    report_anemia(counts.without(other_cells, "mcv"), anemia, limits, remarks)
    frame = remarks.frame()
    return CbcResult(name, reading, probabilities, scores.contributions, frame, model.stamp, like_infection, earlier)


def _scores(counts: Counts, model: Model, remarks: Remarks) -> Scores:
    clumped = counts.flagged(CLUMPS) & counts.has("wbc")
    remarks.caveat(clumped & counts.has("plt"), "The leukemia screen leaves out a platelet count with clumps.")
    scores = model.score(counts.without(clumped, "plt"))
    if scores.classes is not None:  # another lab's model is shown as it is
        return scores
    scored, defined = ~np.isnan(scores.leukemia), counts.percent("blast") >= _LEUKEMIC_BLASTS
    newborn = scored & counts.patients.newborn & ~(counts["wbc"] > _BEYOND_INFECTION) & ~defined
    remarks.caveat(newborn, "The leukemia screen has not learned newborns, and makes no call on this one.")
    overruled = scored & defined & (scores.leukemia <= 0.5)
    remarks.caveat(overruled, "The reported blasts make this call, and not the other counts.")
    if not (by_rule := newborn | overruled).any():
        return scores
    pushes = {key: np.where(by_rule, np.nan, push) for key, push in scores.contributions.items()}
    return Scores(np.select([newborn, overruled], [0, 0.99], scores.leukemia), pushes)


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
    remarks.problem(nothing, _NOTHING_USABLE)
    # A value that was reported and lost may be the abnormal one.
    unsure = lost & ~nothing & (classes.argmax(axis=1) == 0)
    remarks.problem(unsure, _NOT_NORMAL)
    classes[nothing | unsure] = np.nan
    remarks.finding(nothing, "not_screened", "insufficient", "Not screened: no usable counts")
    remarks.finding(no_anemia & ~nothing, "anemia_not_assessed", "insufficient", "No hemoglobin: anemia not assessed")
    headline = "No WBC or platelet count: leukemia not assessed"
    remarks.finding(no_leukemia & ~nothing, "leukemia_not_assessed", "insufficient", headline)
    for key in ("wbc", "plt"):
        headline = f"{ANALYTES[key].label} missing: the leukemia screen catches fewer cases without it"
        remarks.finding(~counts.has(key) & ~counts.lost(key) & ~no_leukemia, "partial_panel", "insufficient", headline)
    return classes


def _report_leukemia(counts: Counts, scores: Scores, probabilities: Numbers, remarks: Remarks) -> Mask:
    """Gives the calls that an infection would explain as well."""
    called = np.nan_to_num(probabilities).argmax(axis=1) >= 2
    if not called.any():
        return called
    driver = pl.repeat("", len(counts), eager=True)
    if scores.contributions:
        names = {"hb": "hemoglobin", "wbc": "WBC", "plt": "platelet count", "mcv": "MCV"}
        causes = [*(names.get(key, "differential") for key in scores.contributions), "blasts"]
        pushes = np.nan_to_num([*scores.contributions.values(), np.full(len(counts), -1e9)], nan=-np.inf)
        driver = pl.Series([f", most of all from the {cause}" for cause in causes]).gather(pushes.argmax(axis=0))
    blasts = counts.flagged(BLASTS) | (counts.percent("blast") > 0)
    like_infection = called & ~(counts["wbc"] > _BEYOND_INFECTION) & ~blasts
    score = np.minimum(scores.leukemia, 0.99)
    headline, advice = "The counts fit acute leukemia (score {}{})", Advice((LOOK_FOR_BLASTS,))
    remarks.finding(called & ~like_infection, "leukemia", "urgent", headline, score, driver, advice=advice, weight=0.5)
    headline = "The counts fit an infection or acute leukemia (score {}{})"
    advice = Advice((Step("film", "Make a film now: look for blasts and parasites"),))
    detail = "Malaria, dengue and leukemia give the same numbers."
    remarks.finding(like_infection, "leukemia", "urgent", headline, score, driver, detail=detail, advice=advice)
    return like_infection
