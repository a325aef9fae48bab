"""Whose film a report is about, and whether anyone has signed it."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Literal

from hemoscope.release.codes import Code
from hemoscope.release.lab import Lab

Status = Literal["preliminary", "final", "amended"]
Priority = Literal["routine", "stat"]
SCREENING_ONLY = "This is a screening result, not a diagnosis. A qualified person checks the cells and decides."


@dataclass(frozen=True)
class Signature:
    name: str
    at: datetime


@dataclass(frozen=True)
class CaseDetails:
    specimen_id: str | None = None
    patient_id: str | None = None
    collected_at: datetime | None = None  # times without a zone are the lab's
    clinician: str | None = None
    report_id: str | None = None  # the same for every version of a case
    version: int = 1
    signed_by: str | None = None
    signed_at: datetime | None = None
    amendment: str | None = None  # why this version replaces a signed one
    comment: str | None = None
    note: str | None = None  # a banner, such as "This film is drawn."
    patient_name: str | None = None  # "Family, Given" is sent as those two parts
    birth_date: date | None = None
    ward: str | None = None
    priority: Priority = "routine"
    order_id: str | None = None  # the number that the LIS gave the order
    referred_by: Signature | None = None  # the first of two signatures
    lab: Lab = field(default_factory=Lab)
    logo: bytes | None = None  # an image for the letterhead
    sent_before: tuple[Code, ...] = ()  # what the earlier versions reported

    @property
    def status(self) -> Status:
        if not self.signed_by:
            return "preliminary"
        return "final" if self.version == 1 else "amended"

    @property
    def status_text(self) -> str:
        if self.status == "preliminary":
            return "Preliminary: awaits the pathologist" if self.referred_by else "Preliminary: not signed"
        return "Final" if self.status == "final" else f"Amended: version {self.version}"

    def issued_at(self) -> datetime:
        return self.lab.local(self.signed_at or datetime.now(UTC))

    def remarks(self) -> list[str]:
        """What must travel with the findings in every format."""
        amendment = self.amendment and f"Amended because: {self.amendment}"
        return [text for text in (self.note, amendment, self.comment and f"Comment: {self.comment}") if text]


UNSIGNED = CaseDetails()


def age_text(years: float) -> str:
    """As a ward says it.

    >>> age_text(0.01), age_text(0.7), age_text(54.9)
    ('3 days', '8 months', '54 years')
    """
    count, unit = (years, "year") if years >= 2 else (years * 12, "month") if years >= 0.25 else (years * 365.25, "day")
    whole = int(count + 0.01)
    return f"{whole} {unit}{'s' * (whole != 1)}"
