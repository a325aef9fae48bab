"""What makes a sample's numbers less than sure: marks on its values, the analyzer's flags, and clumped red cells."""

import numpy as np
import polars as pl

from hemoscope.cbc.analytes import ANALYTES, CORE
from hemoscope.cbc.counts import Counts, Mark
from hemoscope.cbc.flags import MARKED, OTHER, RESTATING, SUSPECT_KINDS, WARM_RERUN
from hemoscope.cbc.limits import CbcLimits
from hemoscope.cbc.remarks import Remarks
from hemoscope.core.advice import MAKE_FILM, PHONE, Advice, Step
from hemoscope.core.arrays import Mask
from hemoscope.core.findings import Level

_CHECK_ENTRY = Step("rerun", "check the entry, or rerun the sample")
_CHECK_UNIT = Step("look", "check its unit or column")
_OVER_RANGE = Advice((PHONE, Step("rerun", "dilute and rerun"), MAKE_FILM))
_UNRELIABLE = Advice((Step("rerun", "check the tube and rerun"), MAKE_FILM), "ISLH rule 26")
_EITHER_WAY = Advice((Step("rerun", "Check the unit now"), Step("phone", "then phone the clinician")))
_CLUMPED_INDICES = ("rbc", "mch", "rdw")
_NEAR_CRITICAL_HB = 90


def report_marks(counts: Counts, limits: CbcLimits, remarks: Remarks) -> None:
    """Whatever could hide a critical value is at least for review."""

    def report(rows: Mask, key: str, code: str, level: Level, text: str, advice: Advice, weight: float = 0) -> None:
        headline = text.format(ANALYTES[key].label.removesuffix(" %"))
        remarks.finding(rows, f"{key}_{code}", level, headline, advice=advice, about=(key,), weight=weight)

    for key in CORE:
        over = counts.marked(key, Mark.OVER_RANGE) | counts.marked(key, Mark.ABOVE)
        report(over, key, "over_range", "urgent", "{} above the analyzer's range", _OVER_RANGE, 2)
        either = counts.marked(key, Mark.CRITICAL_EITHER_WAY)
        report(either, key, "critical_either_way", "urgent", "{} critical in either unit", _EITHER_WAY, 2)
        report(
            counts.marked(key, Mark.DOUBTFUL),
            key,
            "in_doubt",
            "review",
            "{} can be read two ways",
            Advice((_CHECK_UNIT,)),
        )
        report(counts.marked(key, Mark.UNRELIABLE), key, "doubted", "review", "{} unreliable", _UNRELIABLE, 1)
        unusable = Advice((_CHECK_ENTRY, MAKE_FILM))
        report(counts.marked(key, Mark.UNUSABLE), key, "unusable", "review", "{} unusable", unusable, 1.5)
    report(counts.lost("hct"), "hct", "unusable", "review", "{} unusable", Advice((_CHECK_ENTRY,)))
    report(
        counts.lost("blast", "blast_pct"),
        "blast",
        "unusable",
        "review",
        "{} given, but not as a number",
        Advice((MAKE_FILM,)),
        2,
    )
    for key in (*CORE, "hct", "neut", "neut_pct", "blast_pct"):
        limit = 1 if key == "blast_pct" else getattr(limits, f"critical_{key}_low", 0)
        hides = counts.marked(key, Mark.BELOW) & (counts[key] > limit)
        report(hides, key, "censored", "review", "{} given only as an upper limit", Advice((_CHECK_ENTRY,)), 1)

    others = [marks == Mark.UNRELIABLE for key, marks in counts.marks.items() if key not in CORE]
    if others:
        headline, advice = "Part of the count is unreliable", Advice((MAKE_FILM,), "ISLH rule 24")
        remarks.finding(np.logical_or.reduce(others), "values_doubted", "review", headline, advice=advice)
    no_age = counts.marked("age", Mark.UNUSABLE) & np.isnan(counts.patients.age_years)
    detail, advice = "An adult's limits were used.", Advice((Step("look", "check the age"),))
    remarks.finding(no_age, "age_unusable", "review", "Age unusable", detail=detail, advice=advice)


def report_flags(counts: Counts, remarks: Remarks) -> None:
    if counts.flags.is_empty():
        return
    marked = np.logical_or.reduce([np.zeros(len(counts), bool), *(marks > 0 for marks in counts.marks.values())])
    for kind in (*SUSPECT_KINDS, OTHER, MARKED, RESTATING):
        named = counts.flags_of(kind).group_by("index").agg(pl.col("flag").str.join(", "))
        if named.is_empty():
            continue
        names = pl.repeat(None, len(counts), dtype=pl.String, eager=True).scatter(named["index"], named["flag"])
        rows = names.is_not_null().to_numpy() & ~(marked & (kind is MARKED))  # a mark has its own finding
        level: Level = "none" if kind is RESTATING else "review"
        headline = "The analyzer flags '{}'"
        remarks.finding(rows, f"flag_{kind.code}", level, headline, names, advice=kind.advice, weight=kind.weight)


def without_clumped_red_cells(counts: Counts, limits: CbcLimits, remarks: Remarks) -> Counts:
    """Cold agglutinins leave only the hemoglobin true, so no rule should read the other red-cell values."""
    mchc, rbc = counts.reported_or_derived("mchc"), counts.reported_or_derived("rbc")
    cold = (mchc > limits.cold_mchc_high) & (rbc < limits.cold_rbc_low) & counts.has("hb")
    # With no MCHC of the analyzer's own, a slip in the hemoglobin or the hematocrit looks the same.
    cold &= counts.has("mchc") | counts.has("mcv")
    remarks.finding(
        cold,
        "cold_agglutinins",
        "review",
        "Cold agglutinins? MCHC {} with RBC {}",
        mchc.round(),
        rbc,
        detail="Until then, trust only the hemoglobin among the red-cell values.",
        advice=Advice((WARM_RERUN,), "ISLH rule 13"),
        about=("mchc", "rbc"),
        weight=1,
    )
    # Clumps raise the MCV and lower the hematocrit. Small cells, and a hematocrit that may be critical, still count.
    counts = counts.without(cold, *_CLUMPED_INDICES).without(cold & (counts["mcv"] >= limits.usual_mcv_low), "mcv")
    return counts.without(cold & (counts["hb"] >= _NEAR_CRITICAL_HB), "hct")
