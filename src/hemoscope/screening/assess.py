"""Counts, findings and one level from what was seen on a film."""

import math
from dataclasses import replace

from hemoscope.cbc.sample import Sample
from hemoscope.core.errors import InputError
from hemoscope.core.film import Film
from hemoscope.core.findings import DEFAULT_K, Finding
from hemoscope.screening.cbc_join import join_cbc, patient_of
from hemoscope.screening.cell_findings import whenever_seen
from hemoscope.screening.differential import count_white_cells
from hemoscope.screening.entries import NO_ENTRIES, Entries, Order
from hemoscope.screening.entry_findings import with_entries, with_manual_count, without_pressed_rows
from hemoscope.screening.film_findings import coverage, failed_audits, second_opinions, unusual_cells
from hemoscope.screening.limits import DEFAULT_LIMITS, Limits
from hemoscope.screening.patient import Patient
from hemoscope.screening.platelets import count_platelets
from hemoscope.screening.red_cells import count_red_cells
from hemoscope.screening.red_findings import parasite_finding, platelet_findings, shape_findings
from hemoscope.screening.result import FilmResult
from hemoscope.screening.white_findings import WhiteFindings


def assess(
    film: Film,
    *,
    k: float = DEFAULT_K,
    cbc: Sample | None = None,
    patient: Patient | None = None,
    limits: Limits = DEFAULT_LIMITS,
    order: Order = "full",
    entries: Entries = NO_ENTRIES,
    dismissed: frozenset[str] = frozenset(),
) -> FilmResult:
    """A pure function of the cells, so that a reviewer's correction reruns only this.

    Findings whose codes are `dismissed` are still listed, but neither raise another finding nor explain one away.
    """
    check_k(k)
    patient = patient or Patient()
    if cbc is not None:
        patient = patient.completed_by(patient_of(cbc))
    tallied = with_manual_count(film, entries.manual_count) if entries.manual_count else film
    counts = FilmResult(
        film,
        float(k),
        limits,
        patient,
        differential=count_white_cells(tallied.cells, patient, limits),
        red_cells=count_red_cells(film, limits) if "red" in film.scope.kinds else None,
        platelets=count_platelets(film, limits) if "platelet" in film.scope.kinds else None,
        order=order,
        entries=entries,
        dismissed=dismissed,
    )
    findings = with_entries(_findings(counts, tallied, cbc), entries, dismissed)
    result = counts.with_findings(findings).regraded(entries.grades)
    return result if cbc is None else join_cbc(result, cbc)


def check_k(k: float) -> None:
    if not (math.isfinite(k) and k >= 0):
        raise InputError(f"k: {k:g} is not a number of standard deviations from 0 up")


def _findings(counts: FilmResult, tallied: Film, cbc: Sample | None) -> list[Finding]:
    """Most telling first: findings that point to one disease, by the strength of their evidence, then the rest."""
    (grave, other_white), red = _white_findings(counts, tallied), counts.red_cells
    platelets = list(platelet_findings(counts, counts.platelets)) if counts.platelets else []
    shapes: dict[str, Finding] = {}
    if red:
        grave += parasite_finding(counts, red)
        overruled = counts.entries.platelets or "low_platelets" in counts.dismissed
        few_platelets = not overruled and any(each.code == "low_platelets" for each in platelets)
        shapes = shape_findings(counts, red, few_platelets)
        if "sickle" in shapes:  # fragments come with sickling, so they follow it
            grave.append((red.shapes["sickle"].strength, shapes.pop("sickle")))
        elif "schistocyte" in shapes:
            grave.append((red.shapes["schistocyte"].strength, shapes.pop("schistocyte")))
    return [
        *(finding for _, finding in sorted(grave, key=lambda pair: -pair[0])),
        *other_white,
        *shapes.values(),
        *whenever_seen(counts.film.cells, "red"),
        *platelets,
        *whenever_seen(counts.film.cells, "platelet"),
        *unusual_cells(counts),
        *failed_audits(counts),
        *second_opinions(counts),
        *coverage(counts, cbc.values.get("mcv") if cbc else None),
    ]


def _white_findings(counts: FilmResult, tallied: Film) -> tuple[list[tuple[float, Finding]], list[Finding]]:
    """The grave ones with their strengths, and the others. `tallied` also holds the cells of a manual count."""
    film, white = counts.film, WhiteFindings(replace(counts, film=tallied))
    grave = [(strength, without_pressed_rows(each, film)) for strength, each in white.grave()]
    if counts.entries.manual_count and counts.entries.manual_count.alone:  # it must not hide the photos' blasts
        in_photos = replace(counts, differential=count_white_cells(film.cells, counts.patient, counts.limits))
        counted = {each.code for _, each in grave}
        grave += [
            (strength, each.adding("These are in the photos; the manual count has none."))
            for strength, each in WhiteFindings(in_photos).grave()
            if each.code not in counted
        ]
    return grave, [without_pressed_rows(each, film) for each in white.others()]
