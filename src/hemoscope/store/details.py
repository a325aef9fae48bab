"""Whose specimen a case is, and the check that a blood count belongs to it."""

from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, NaiveDatetime, StringConstraints

from hemoscope.cbc.sample import Sample
from hemoscope.store.errors import Conflict


def _plausible(moment: date) -> date:
    if not 1900 <= moment.year < 2200:
        raise ValueError("the year must lie between 1900 and 2199")
    return moment


Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]
Paragraph = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000, pattern=r"^[^\x00]*$")]
Email = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^([A-Za-z0-9._%+'-]+@[A-Za-z0-9.-]+)?$"),
]


class Details(BaseModel):
    """All optional until sign-off, which needs both ids."""

    model_config = ConfigDict(frozen=True)

    specimen_id: Line = ""
    patient_id: Line = ""
    age_years: Annotated[float, Field(ge=0, le=125)] | None = None
    sex: Literal["female", "male"] | None = None
    collected_at: Annotated[AwareDatetime | NaiveDatetime, AfterValidator(_plausible)] | None = None
    clinician: Line = ""
    clinician_email: Email = Field("", description="Where an urgent result is announced, if mail is set up.")


def check_same_specimen(details: Details, cbc: Sample) -> None:
    # Many analyzers have one id field, and labs fill it with either id.
    if _differ(cbc.id, details.specimen_id) and not _same(cbc.id, details.patient_id):
        raise Conflict(f"The CBC is of specimen {cbc.id}, and this case is of {details.specimen_id}.")
    if _differ(cbc.patient_id, details.patient_id):
        raise Conflict(f"The CBC is of patient {cbc.patient_id}, and this case is of {details.patient_id}.")


def sample_of_case(samples: list[Sample], details: Details) -> Sample:
    """The only sample of a file, or the one among several that has the case's id."""
    if len(samples) > 1:
        count, ids = len(samples), (details.specimen_id, details.patient_id)
        samples = [each for each in samples if _same(each.id, ids[0])] or [
            each for each in samples if _same(each.id, ids[1]) or _same(each.patient_id, ids[1])
        ]
        if len(samples) != 1:
            raise Conflict(f"The CBC file has {count} samples: enter the specimen id that exactly one of them has.")
    return samples[0]


def _same(one: str | None, other: str) -> bool:
    return bool(one and other and one.strip().casefold() == other.casefold())


def _differ(one: str | None, other: str) -> bool:
    return bool(one and other) and not _same(one, other)
