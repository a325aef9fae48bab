"""Critical values, the ISLH rules for making a film (Barnes et al. 2005), and reference limits."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np
import polars as pl

from hemoscope.cbc.analytes import ANALYTES, WHITE_TYPES
from hemoscope.cbc.counts import Counts, Mark
from hemoscope.cbc.flags import CLUMPS
from hemoscope.cbc.limits import CbcLimits
from hemoscope.cbc.remarks import Numbers, Remarks
from hemoscope.core.advice import MAKE_FILM, NO_ADVICE, PHONE, Advice, Step
from hemoscope.core.arrays import Mask
from hemoscope.core.findings import Level

Side = Literal["low", "high"]
_NEWBORN_HB_HIGH = 225
LOOK_FOR_BLASTS = Step("film", "Make a film now: look for blasts")
_FILM_BEFORE_CALL = Advice(
    (Step("film", "Make a film now: look for clumps"), Step("phone", "phone if there are none")), "ISLH rule 30"
)
# Values of like danger. A critical value is ranked by how far it has gone from its limit toward this one.
_EXTREMES = {
    ("hb", "low"): 30, ("hb", "high"): 260, ("hct", "low"): 9, ("hct", "high"): 78, ("wbc", "low"): -1,
    ("wbc", "high"): 250, ("plt", "low"): 0, ("plt", "high"): 3000, ("neut", "low"): -0.1,
}  # fmt: skip
_SIGNS = pl.Series(["", "<", ">"], dtype=pl.Enum(["", "<", ">"]))
_FAR_FOLD = 1.3  # this far beyond a reference limit, a value is for review


@dataclass(frozen=True, eq=False)
class Rule:
    key: str
    side: Side
    values: Numbers
    limit: Numbers | float  # NaN where the rule does not apply
    consider: str = ""
    islh: int | None = None

    @property
    def fires(self) -> Mask:
        return self.values < self.limit if self.side == "low" else self.values > self.limit

    @property
    def distance(self) -> Numbers:
        """For a critical value: 0 at the limit, and 1 at the extreme."""
        span = np.maximum(np.abs(_EXTREMES[self.key, self.side] - self.limit), 0.25 * self.limit)
        return abs(self.values - self.limit) / span

    @property
    def about(self) -> tuple[str, ...]:
        return ("neut", "band", "band_pct") if self.key == "neut" else (self.key,)

    def advice(self, *first: Step) -> Advice:
        """For an ISLH rule: a film, after these steps."""
        return Advice((*first, MAKE_FILM), f"ISLH rule {self.islh}", self.consider)

    @property
    def headline(self) -> str:
        analyte = ANALYTES[self.key]
        beyond = "below" if self.side == "low" else "above"
        return f"{analyte.label.removesuffix(' %')} {{}}{{}} {analyte.printed_unit}, {beyond} {{}}"


def critical_rules(counts: Counts, limits: CbcLimits) -> Iterator[Rule]:
    for_newborns = {
        ("hb", "low"): limits.critical_hb_low_newborn,
        ("hb", "high"): limits.critical_hb_high_newborn,
        ("hct", "high"): np.nan,
        ("plt", "low"): limits.critical_plt_low_newborn,
    }
    sides: tuple[Side, ...] = ("low", "high")
    for key, side in product(("hb", "hct", "wbc", "plt"), sides):
        limit = getattr(limits, f"critical_{key}_{side}")
        if (key, side) in for_newborns:
            limit = np.where(counts.patients.newborn, for_newborns[key, side], limit)
        yield Rule(key, side, counts[key], limit)
    yield Rule("neut", "low", counts.neutrophils(), limits.critical_neut_low)


def islh_rules(counts: Counts, limits: CbcLimits) -> Iterator[Rule]:
    """Those that compare a number with a limit. An unknown age counts as adult."""
    child, mcv, neutrophils = counts.patients.child, counts["mcv"], counts.neutrophils()
    chronic = "infection, or a leukemia such as CML or CLL"
    yield Rule("wbc", "low", counts["wbc"], limits.film_wbc_low, islh=5)
    yield Rule("wbc", "high", counts["wbc"], limits.film_wbc_high, chronic, 5)
    yield Rule("plt", "low", counts["plt"], limits.film_plt_low, "clumps, malaria, dengue or marrow disease", 7)
    yield Rule("plt", "high", counts["plt"], limits.film_plt_high, "a myeloproliferative neoplasm", 7)
    yield Rule("hb", "low", counts["hb"], limits.film_hb_low, islh=9)
    yield Rule("hb", "high", counts["hb"], _usual_hb_high(counts, limits) + limits.film_hb_over_range, islh=9)
    yield Rule("mcv", "low", mcv, _unless(child, limits.film_mcv_low), islh=10)
    yield Rule("mcv", "high", mcv, _unless(child, limits.film_mcv_high), islh=10)
    causes = "lipemia, hemolysis, agglutination or spherocytes"
    yield Rule("mchc", "high", counts["mchc"], limits.film_mchc_high - 1e-6, causes, 13)
    limit = _unless(~(mcv >= limits.usual_mcv_low), limits.film_mchc_low)
    yield Rule("mchc", "low", counts["mchc"], limit, "drip fluid in the sample", 14)
    yield Rule("rdw", "high", counts["rdw"], limits.film_rdw_high, islh=15)
    yield Rule("neut", "low", neutrophils, limits.film_neut_low, islh=17)
    yield Rule("neut", "high", neutrophils, limits.film_neut_high, "infection or CML", 17)
    limit = np.where(child, limits.film_lym_high_child, limits.film_lym_high)
    yield Rule("lym", "high", counts.absolute("lym"), limit, "a viral infection, or in an adult CLL", 18)
    limit = np.where(child, limits.film_mono_high_child, limits.film_mono_high)
    yield Rule("mono", "high", counts.absolute("mono"), limit, "infection or a monocytic leukemia", 19)
    yield Rule("eos", "high", counts.absolute("eos"), limits.film_eos_high, islh=20)
    yield Rule("baso", "high", counts.absolute("baso"), limits.film_baso_high, "CML", 21)
    yield Rule("nrbc_pct", "high", counts.percent("nrbc"), limits.film_nrbc_pct, islh=22)
    yield Rule("retic", "high", counts.absolute("retic"), limits.film_retic_high, islh=23)


def reference_rules(counts: Counts, limits: CbcLimits) -> Iterator[Rule]:
    wbc_high = np.where(counts.patients.child, limits.usual_wbc_high_child, limits.usual_wbc_high)
    yield Rule("hb", "high", counts["hb"], _usual_hb_high(counts, limits))
    yield Rule("wbc", "high", counts["wbc"], _unless(counts.patients.newborn, wbc_high))
    yield Rule("plt", "low", counts["plt"], limits.usual_plt_low)
    yield Rule("plt", "high", counts["plt"], limits.usual_plt_high)
    yield Rule("neut", "low", counts.neutrophils(), limits.usual_neut_low)
    yield Rule("lym", "low", counts.absolute("lym"), limits.usual_lym_low)
    yield Rule("eos", "high", counts.absolute("eos"), limits.usual_eos_high)
    yield Rule("rdw", "high", counts["rdw"], limits.usual_rdw_high)


def report_rules(counts: Counts, limits: CbcLimits, remarks: Remarks) -> None:
    """Each value is reported once, by the most pressing rule that it breaks."""
    said: dict[tuple[str, Side], Mask] = {}
    film_rules = {(rule.key, rule.side): rule for rule in islh_rules(counts, limits)}

    def report(rule: Rule, level: Level, advice: Advice = NO_ADVICE, *, where: Mask, critical: bool = False) -> None:
        where = where & ~counts.marked(rule.key, Mark.BELOW) if rule.side == "high" else where
        if not where.any():
            return
        before = said.get((rule.key, rule.side), np.zeros(len(counts), bool))
        said[rule.key, rule.side] = before | where
        code, headline = f"{rule.key}_{rule.side}", rule.headline
        if critical:
            code, headline = f"critical_{code}", f"Critical: {headline}"
        limit = np.broadcast_to(np.asarray(rule.limit, float), len(counts))
        weight = 1 + rule.distance if critical else 0.0
        if rule.key == "hct":  # it measures what the hemoglobin does, less surely
            weight = np.where(counts.has("hb"), 1.0, weight)
        rows = where & ~before
        signs = _SIGNS[counts.marked(rule.key, Mark.BELOW) + 2 * counts.marked(rule.key, Mark.ABOVE)]
        remarks.finding(
            rows, code, level, headline, signs, rule.values, limit, advice=advice, about=rule.about, weight=weight
        )

    for rule in critical_rules(counts, limits):
        also = film_rules.get((rule.key, rule.side))
        if (rule.key, rule.side) == ("plt", "low"):
            suspect = counts.flagged(CLUMPS) | counts.marked("plt", Mark.UNRELIABLE)
            report(rule, "urgent", _FILM_BEFORE_CALL, where=rule.fires & suspect, critical=True)
        report(rule, "urgent", also.advice(PHONE) if also else Advice((PHONE,)), where=rule.fires, critical=True)
    for rule in film_rules.values():
        report(rule, "review", rule.advice(), where=rule.fires)
    for rule in reference_rules(counts, limits):
        far = (rule.values > _FAR_FOLD * rule.limit) | (rule.values < rule.limit / _FAR_FOLD)
        report(rule, "review", where=rule.fires & far)
        report(rule, "none", where=rule.fires)
    advice = Advice((MAKE_FILM,), "ISLH rule 1")
    remarks.finding(counts.patients.newborn, "newborn", "review", "A newborn", advice=advice)
    _report_differential(counts, limits, remarks)


def _report_differential(counts: Counts, limits: CbcLimits, remarks: Remarks) -> None:
    percent = {key: counts.percent(key) for key in WHITE_TYPES}
    has = {key: np.isfinite(values) for key, values in percent.items()}
    blasts, at_most = percent["blast"], counts.marked("blast", Mark.BELOW) | counts.marked("blast_pct", Mark.BELOW)
    advice = Advice((LOOK_FOR_BLASTS, Step("phone", "phone the clinician")))
    for rows, headline, filling in (
        (blasts > 0, "Blasts are reported ({}% of white cells)", blasts),
        (np.isnan(blasts) & (counts["blast"] > 0), "Blasts are reported ({} ×10⁹/L)", counts["blast"]),
    ):
        rows = rows & ~at_most
        remarks.finding(
            rows, "blasts_reported", "urgent", headline, filling, advice=advice, about=("blast_pct",), weight=1
        )
    headline, immature = "Immature granulocytes are {}% of white cells", percent["ig"]
    advice = Advice((MAKE_FILM,), consider="infection or CML")
    many = immature > limits.film_ig_pct
    remarks.finding(many, "ig_high", "review", headline, immature, advice=advice, about=("ig_pct",))

    lost = counts.lost(*(key + form for key in WHITE_TYPES[:6] for form in ("", "_pct")))
    total = np.nansum(list(percent.values()), axis=0)
    short = has["neut"] & has["lym"] & (has["mixed"] | (has["mono"] & has["eos"])) & (total < 90)
    advice = Advice((MAKE_FILM, Step("look", "count by hand")), "ISLH rule 16")
    remarks.finding(lost, "differential_incomplete", "review", "The differential is masked or unusable", advice=advice)
    headline = "The differential accounts for only {}% of white cells"
    remarks.finding(short & ~lost, "differential_incomplete", "review", headline, total.round(), advice=advice)
    text = "No differential, so the rules on neutrophils and lymphocytes were not applied."
    remarks.caveat(counts.has("wbc") & ~has["neut"] & ~has["lym"] & ~lost, text)


def _usual_hb_high(counts: Counts, limits: CbcLimits) -> Numbers:
    patients = counts.patients
    others = (patients.male == 0) | patients.child
    high = np.where(others, limits.usual_hb_high_others, limits.usual_hb_high_men) + limits.altitude_adjustment
    return np.where(patients.newborn, _NEWBORN_HB_HIGH, high)


def _unless(exempt: Mask, limit: Numbers | float) -> Numbers:
    return np.where(exempt, np.nan, limit)
