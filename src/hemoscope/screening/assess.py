"""Counts, findings and one level from what was seen on a film."""

import math

from hemoscope.cbc.sample import Sample
from hemoscope.core.errors import InputError
from hemoscope.core.film import Film
from hemoscope.core.findings import DEFAULT_K, Finding
from hemoscope.screening.cbc_join import join_cbc, patient_of
from hemoscope.screening.cell_findings import whenever_seen
from hemoscope.screening.differential import count_white_cells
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
) -> FilmResult:
    """A pure function of the cells, so that a reviewer's correction reruns only this."""
    check_k(k)
    patient = patient or Patient()
    if cbc is not None:
        patient = patient.completed_by(patient_of(cbc))
    counts = FilmResult(
        film,
        float(k),
        limits,
        patient,
        differential=count_white_cells(film.cells, patient, limits),
        red_cells=count_red_cells(film, limits) if "red" in film.scope.kinds else None,
        platelets=count_platelets(film, limits) if "platelet" in film.scope.kinds else None,
    )
    result = counts.with_findings(_findings(counts, cbc))
    return result if cbc is None else join_cbc(result, cbc)


def check_k(k: float) -> None:
    if not (math.isfinite(k) and k >= 0):
        raise InputError(f"k: {k:g} is not a number of standard deviations from 0 up")


def _findings(counts: FilmResult, cbc: Sample | None) -> list[Finding]:
    """Most telling first: findings that point to one disease, by the strength of their evidence, then the rest."""
    white, red = WhiteFindings(counts), counts.red_cells
    grave = list(white.grave())
    platelets = list(platelet_findings(counts, counts.platelets)) if counts.platelets else []
    shapes: dict[str, Finding] = {}
    if red:
        grave += parasite_finding(counts, red)
        shapes = shape_findings(counts, red, any(finding.code == "low_platelets" for finding in platelets))
        if "sickle" in shapes:  # fragments come with sickling, so they follow it
            grave.append((red.shapes["sickle"].strength, shapes.pop("sickle")))
        elif "schistocyte" in shapes:
            grave.append((red.shapes["schistocyte"].strength, shapes.pop("schistocyte")))
    return [
        *(finding for _, finding in sorted(grave, key=lambda pair: -pair[0])),
        *white.others(),
        *shapes.values(),
        *whenever_seen(counts.film.cells, "red"),
        *platelets,
        *whenever_seen(counts.film.cells, "platelet"),
        *unusual_cells(counts),
        *failed_audits(counts),
        *second_opinions(counts),
        *coverage(counts, cbc.values.get("mcv") if cbc else None),
    ]
