"""The facts at the top of the reviewer's report."""

from hemoscope.release.details import CaseDetails, age_text
from hemoscope.screening.result import FilmResult


def heading_facts(result: FilmResult, details: CaseDetails) -> list[tuple[str, str]]:
    """Unknown ones are left out."""
    age, fields, lab = result.patient.age_years, result.film.fields, details.lab
    facts = {
        "Specimen": details.specimen_id,
        "Patient": ", ".join(filter(None, (details.patient_name, details.patient_id))),
        "Age": None if age is None else age_text(age),
        "Sex": result.patient.sex,
        "Collected": details.collected_at and lab.time_text(details.collected_at),
        "Requested by": details.clinician,
        "Images used": f"{sum(field.usable for field in fields):,} of {len(fields):,}",
        "White cells": f"{result.differential.total:,}",
        "Red cells": result.red_cells and f"{result.red_cells.counted:,}",
        "Signed by": details.signed_by,
        "Signed" if details.signed_by else "Issued": lab.time_text(details.issued_at()),
    }
    return [(name, value) for name, value in facts.items() if value]
