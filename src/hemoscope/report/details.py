"""Whose film a report is about, and whether anyone has signed it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from hemoscope.screening.result import FilmResult

Status = Literal["preliminary", "final", "amended"]
SCREENING_ONLY = "This is a screening result, not a diagnosis. A qualified person checks the cells and decides."


@dataclass(frozen=True)
class CaseDetails:
    specimen_id: str | None = None
    patient_id: str | None = None
    collected_at: datetime | None = None  # times without a zone are local
    clinician: str | None = None
    report_id: str | None = None  # the same for every version of a case
    version: int = 1
    signed_by: str | None = None
    signed_at: datetime | None = None
    amendment: str | None = None  # why this version replaces a signed one
    comment: str | None = None
    note: str | None = None  # a banner, such as "This film is drawn."

    @property
    def status(self) -> Status:
        if not self.signed_by:
            return "preliminary"
        return "final" if self.version == 1 else "amended"

    @property
    def status_text(self) -> str:
        if self.status == "preliminary":
            return "Preliminary: not signed"
        return "Final" if self.status == "final" else f"Amended: version {self.version}"

    def issued_at(self) -> datetime:
        return zoned(self.signed_at) if self.signed_at else datetime.now(UTC).astimezone()

    def remarks(self) -> list[str]:
        """What must travel with the findings in every format."""
        amendment = self.amendment and f"Amended because: {self.amendment}"
        return [text for text in (self.note, amendment, self.comment and f"Comment: {self.comment}") if text]


UNSIGNED = CaseDetails()


def zoned(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.astimezone()


def heading_facts(result: FilmResult, details: CaseDetails) -> list[tuple[str, str]]:
    """The names and values at the top of a printed report; unknown ones are left out."""
    age, fields = result.patient.age_years, result.film.fields
    facts = {
        "Specimen": details.specimen_id,
        "Patient": details.patient_id,
        "Age": None if age is None else f"{age * 12:.0f} months" if age < 2 else f"{int(age)} years",
        "Sex": result.patient.sex,
        "Collected": details.collected_at and _time_text(details.collected_at),
        "Requested by": details.clinician,
        "Images used": f"{sum(field.usable for field in fields):,} of {len(fields):,}",
        "White cells": f"{result.differential.total:,}",
        "Red cells": result.red_cells and f"{result.red_cells.counted:,}",
        "Signed by": details.signed_by,
        "Signed" if details.signed_by else "Issued": _time_text(details.issued_at()),
    }
    return [(name, value) for name, value in facts.items() if value]


def _time_text(moment: datetime) -> str:
    return zoned(moment).strftime("%Y-%m-%d %H:%M %Z")
