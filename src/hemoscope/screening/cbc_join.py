"""What a film and the same patient's blood count say together."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import Any

import numpy as np

from hemoscope.cbc.headlines import LIKE_INFECTION
from hemoscope.cbc.sample import Sample
from hemoscope.core.advice import Advice, Step
from hemoscope.core.cell_types import MAIN_TYPES
from hemoscope.core.evidence import Evidence
from hemoscope.core.findings import Finding
from hemoscope.core.labels import LABELS_OF_MAIN_TYPE, LEUKEMIC, NORMAL_WHITE, UNIDENTIFIED
from hemoscope.screening.cell_findings import evidence_of
from hemoscope.screening.differential import counted_once
from hemoscope.screening.fragments import beside_few_platelets
from hemoscope.screening.names import number_text, range_text
from hemoscope.screening.patient import Patient
from hemoscope.screening.result import FilmResult

LOW_PLATELETS = 150  # 10⁹/L, as the criteria for thrombotic microangiopathy have it
_LEUKEMIA_CALLS = ("leukemia", "combination")
_OTHER_CAUSES = {"parasites": "parasites", "sickle": "sickle cells"}  # of counts that look like leukemia
_PLATELET_FOLD = 2  # a film's estimate is rough, so only this much beyond its interval is a disagreement
_DIFFERENTIAL_POINTS = 25
_WBC_FOLD = 5  # photos are aimed at white cells, so a film can show too many of them, but not far too few


@dataclass(frozen=True)
class PlateletEstimate:
    value: float  # 10⁹/L
    interval: tuple[float, float]


@dataclass(frozen=True)
class CbcJoin:
    sample: Sample
    corrected_wbc: float | None  # 10⁹/L, without the erythroblasts
    absolute: Mapping[str, float]
    platelet_estimate: PlateletEstimate | None
    disagreements: tuple[str, ...]
    disputed: tuple[str, ...]  # what each disagreement is about

    def to_dict(self) -> dict[str, Any]:
        estimate = self.platelet_estimate
        return self.sample.to_dict() | {
            "corrected_wbc": self.corrected_wbc,
            "absolute": dict(self.absolute),
            "platelet_estimate": estimate and {"value": estimate.value, "interval": list(estimate.interval)},
            "disagreements": list(self.disagreements),
        }


def patient_of(cbc: Sample) -> Patient:
    return Patient(cbc.age_years, cbc.sex)


def join_cbc(result: FilmResult, cbc: Sample) -> FilmResult:
    differential, wbc = result.differential, cbc.exact("wbc")
    absolute: dict[str, float] = {}
    if wbc is not None and differential.total:
        # An analyzer that reports nucleated red cells has already taken them out of its WBC.
        if not (cbc.values.get("nrbc") or cbc.values.get("nrbc_pct") or "erythroblast" in result.dismissed):
            wbc = round(wbc * differential.total / (differential.total + differential.erythroblasts), 3)
        absolute = {label: round(wbc * share.percent / 100, 3) for label, share in differential.classes.items()}
    estimate = _platelet_estimate(result, cbc)
    disputed = dict(_disagreements(result, cbc, estimate))
    join = CbcJoin(cbc, wbc if absolute else None, absolute, estimate, tuple(disputed.values()), tuple(disputed))

    film = [_in_light_of(finding, join) for finding in result.findings]
    codes = {finding.code for finding in film if finding.level in ("urgent", "review")} - result.dismissed
    causes = (
        [] if codes & set(LEUKEMIC) else [finding for finding in film if finding.code in codes & set(_OTHER_CAUSES)]
    )
    if (
        causes and cbc.screen in _LEUKEMIA_CALLS
    ):  # the film has answered the count's question, as urgently as it was put
        film = [replace(causes[0], level="urgent"), *(finding for finding in film if finding is not causes[0])]
    acute = _is_acute(film, result)
    own = [_on_a_film(finding, cbc, causes[0].code if causes else None, acute=acute) for finding in cbc.findings]
    return replace(result.with_findings([*film, *_from_both(result, join), *own]), cbc=join)


def _is_acute(findings: Iterable[Finding], result: FilmResult) -> bool:
    urgent = {finding.code for finding in findings if finding.level == "urgent"}
    return not (urgent - result.dismissed).isdisjoint(LEUKEMIC)


def _on_a_film(finding: Finding, cbc: Sample, cause: str | None, *, acute: bool) -> Finding:
    """A count's finding without its request for the film that is being reported, or the guesses that it has settled."""
    advice = finding.advice.without("film")
    if finding.code == "leukemia" and cause and cbc.result == LIKE_INFECTION:
        headline = f"The film shows {_OTHER_CAUSES[cause]} and no blasts, which can explain the counts"
        finding = replace(finding, level="none", headline=headline, detail="")
    elif acute:
        advice = replace(advice, consider="")
    return replace(finding, code=f"cbc_{finding.code}", headline=f"CBC: {finding.headline}", advice=advice)


def _counted(cbc: Sample, *keys: str) -> Evidence:
    """These values of the count as evidence; all of them where none is named."""
    return Evidence.of_values({key: cbc.values[key] for key in keys or cbc.values})


def _cells_behind(result: FilmResult, *codes: str) -> Evidence:
    behind = (finding.evidence for finding in (*result.findings, *result.notes) if finding.code in codes)
    return reduce(or_, behind, Evidence())


def _platelet_estimate(result: FilmResult, cbc: Sample) -> PlateletEstimate | None:
    """Platelets per 1,000 red cells times the RBC in 10¹²/L is 10⁹/L."""
    platelets, rbc = result.platelets, cbc.exact("rbc")
    if platelets is None or platelets.per_1000 is None or platelets.interval is None or rbc is None:
        return None
    low, high = platelets.interval
    return PlateletEstimate(round(platelets.per_1000 * rbc, 1), (round(low * rbc, 1), round(high * rbc, 1)))


def _in_light_of(finding: Finding, join: CbcJoin) -> Finding:
    """A film's finding, with what the counts add to it."""
    platelets = join.sample.values.get("plt")
    if platelets is not None and platelets < LOW_PLATELETS:
        few = f"platelets of {join.sample.text_of('plt')} ×10⁹/L"
        finding = beside_few_platelets(finding, few, _counted(join.sample, "plt"))
    if finding.code in LEUKEMIC and join.sample.screen in _LEUKEMIA_CALLS:
        return finding.adding("The blood count also fits acute leukemia.", _counted(join.sample), "urgent")
    if finding.code == "parasites" and join.sample.screen in _LEUKEMIA_CALLS:
        return finding.adding("Malaria could explain the blood count.")
    for kind, labels in LABELS_OF_MAIN_TYPE.items():
        if finding.code == labels[0] and join.absolute:
            count = sum(join.absolute.get(label, 0) for label in labels)
            low, high = MAIN_TYPES[kind].ordinary_count
            added, wbc = f"That is {number_text(count)} ×10⁹/L", _counted(join.sample, "wbc")
            if low <= count <= high and not join.disagreements:
                return finding.adding(f"{added}, an ordinary count.", wbc, "none")
            too_few = f"{kind}_pct" in dict(finding.evidence.values)  # only a share that is too low rests on its figure
            if (count > high if too_few else count < low) and not join.disagreements:
                return finding.adding(f"{added}, which is not too {'few' if too_few else 'many'}.", wbc, "none")
            return finding.adding(f"{added}.", wbc)
    return finding


def _from_both(result: FilmResult, join: CbcJoin) -> Iterator[Finding]:
    values, differential = join.sample.values, result.differential
    if join.disagreements:
        headline = "The film and the blood count may not be one patient's: check both labels"
        evidence = _counted(join.sample) | Evidence(values=frozenset(("disputed", each) for each in join.disputed))
        yield Finding("cbc_mismatch", "review", headline, " ".join(join.disagreements), evidence=evidence)
    if result.platelets and result.platelets.clumps and values.get("plt", LOW_PLATELETS) < LOW_PLATELETS:
        headline = f"Platelets clump, so the analyzer's {join.sample.text_of('plt')} ×10⁹/L may be too low"
        evidence = _counted(join.sample, "plt") | _cells_behind(result, "platelet_clump")
        advice = Advice((Step("rerun", "Redraw in citrate"),))
        yield Finding("pseudothrombocytopenia", "review", headline, advice=advice, evidence=evidence)
    enough = differential.total >= result.limits.white_cells_for_ranges or result.entries.release_short_count
    if join.corrected_wbc is None or not enough:
        return
    wbc, counted = join.corrected_wbc, _counted(join.sample, "wbc")
    if wbc < 0.9 * values["wbc"]:
        text = f"Without erythroblasts the WBC is {number_text(wbc)} ×10⁹/L, not {values['wbc']:g}"
        yield Finding("corrected_wbc", "review", text, evidence=counted | _cells_behind(result, "erythroblast"))
    yield from _neutropenia(result, join.sample, wbc)
    least = wbc * differential.together("lymphocyte", "abnormal_lymphocyte").interval[0] / 100
    acute = _is_acute(result.findings, result)
    if least > 5 and not acute and (result.patient.age_years is None or result.patient.age_years >= 18):
        smudged = " with smudge cells" if any(finding.code == "smudge" for finding in result.findings) else ""
        text = f"Lymphocytes are at least {number_text(least)} ×10⁹/L{smudged}: if it persists, consider CLL"
        cells = result.film.cells
        lymphocytes = counted_once(cells, "white") & cells.has_label("lymphocyte", "abnormal_lymphocyte")
        evidence = counted | evidence_of(cells, np.flatnonzero(lymphocytes))
        yield Finding("lymphocytosis", "review", text, evidence=evidence | _cells_behind(result, "smudge"))
    if wbc > 30 and "immature_granulocytes" in {finding.code for finding in result.findings} - result.dismissed:
        text = f"A WBC of {number_text(wbc)} ×10⁹/L with immature granulocytes: a leukemoid reaction, or CML"
        evidence = counted | _cells_behind(result, "immature_granulocytes")
        yield Finding("left_shift_leukocytosis", "review", text, evidence=evidence)


def _neutropenia(result: FilmResult, cbc: Sample, wbc: float) -> Iterator[Finding]:
    """A count that the report would flag as critical is urgent. Any other is judged by its whole interval."""
    differential, limits, labels = result.differential, result.limits, LABELS_OF_MAIN_TYPE["neutrophil"]
    count = round(wbc * differential.together(*labels).percent / 100, 2)
    most = wbc * differential.together(*labels, UNIDENTIFIED).interval[1] / 100
    is_reported = differential.total >= limits.white_cells or result.entries.release_short_count
    is_critical = (count if is_reported else most) < limits.cbc.critical_neut_low
    said = {finding.code for finding in cbc.findings}
    if "critical_neut_low" in said or not (is_critical or (most < 1 and "neut_low" not in said)):
        return
    figure = number_text(count) if is_reported else f"at most {number_text(most)}"
    text = f"Neutropenia: {figure} ×10⁹/L, from the film's share and the analyzer's WBC"
    evidence = _counted(cbc, "wbc") | Evidence.of_values({"most_neutrophils": round(most, 1)})
    yield Finding("neutropenia", "urgent" if is_critical else "review", text, evidence=evidence)


def _disagreements(result: FilmResult, cbc: Sample, estimate: PlateletEstimate | None) -> Iterator[tuple[str, str]]:
    """What is disputed, and how, in words."""
    values, differential, patient = cbc.values, result.differential, result.patient
    if cbc.sex and patient.sex != cbc.sex:
        yield "sex", f"The film is a {patient.sex} patient's, and the count a {cbc.sex} patient's."
    if cbc.age_years is not None and patient.age_years is not None and abs(cbc.age_years - patient.age_years) > 1.5:
        yield "age", f"The ages are {patient.age_years:.0f} and {cbc.age_years:.0f}."
    if estimate and "plt" in values:
        low, high = estimate.interval
        if not low / _PLATELET_FOLD - 20 <= values["plt"] <= high * _PLATELET_FOLD + 20:
            on_film = range_text(low, high)
            yield "plt", f"Platelets are {on_film} ×10⁹/L on the film and {cbc.text_of('plt')} on the analyzer."

    if result.red_cells and result.red_cells.counted and "wbc" in values and "rbc" in values:
        expected = result.red_cells.counted * values["wbc"] / (1000 * values["rbc"])
        seen = differential.total + sum(differential.apart.values())
        if expected > _WBC_FOLD * (seen + 3):
            yield "wbc", f"A WBC of {cbc.text_of('wbc')} ×10⁹/L would put {expected:.0f} white cells here, not {seen}."

    # An analyzer files cells that it does not know under any type, so those may count for each.
    strange = [label for label in differential.classes if label not in NORMAL_WHITE]
    for kind, labels in LABELS_OF_MAIN_TYPE.items() if differential.total else ():
        percent = analyzer_percent(cbc, kind)
        low, high = differential.together(*labels).interval[0], differential.together(*labels, *strange).interval[1]
        smudged = 100 * differential.smudges / (differential.total + differential.smudges)
        if (
            percent is not None
            and not low - _DIFFERENTIAL_POINTS - smudged <= percent <= high + _DIFFERENTIAL_POINTS + smudged
        ):
            film = differential.together(*labels).percent
            yield kind, f"{kind.capitalize()}s are {film:.0f}% on the film and {percent:.0f}% on the analyzer."


def analyzer_percent(cbc: Sample, kind: str) -> float | None:
    key, values = MAIN_TYPES[kind].analyte, cbc.values
    if f"{key}_pct" in values:
        return values[f"{key}_pct"]
    return 100 * values[key] / values["wbc"] if key in values and values.get("wbc") else None
