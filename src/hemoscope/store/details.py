"""What people type about a case."""

from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, NaiveDatetime, StringConstraints

OLDEST_YEARS = 125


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
    age_years: Annotated[float, Field(ge=0, le=OLDEST_YEARS)] | None = None
    sex: Literal["female", "male"] | None = None
    collected_at: Annotated[AwareDatetime | NaiveDatetime, AfterValidator(_plausible)] | None = None
    clinician: Line = ""
    clinician_email: Email = Field("", description="Where an urgent result is announced, if mail is set up.")
