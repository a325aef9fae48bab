"""What people type about a case."""

from datetime import date, timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, NaiveDatetime, StringConstraints

from hemoscope.release.details import Priority
from hemoscope.screening.entries import Order

OLDEST_YEARS = 125


def _plausible(moment: date) -> date:
    if not 1900 <= moment.year < 2200:
        raise ValueError("the year must lie between 1900 and 2199")
    return moment


def _born_already(day: date) -> date:
    if not date(1900, 1, 1) <= day <= date.today() + timedelta(days=1):  # it is tomorrow somewhere
        raise ValueError("a birth date must lie between 1900 and today")
    return day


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
    clinician_email: Email = Field(default="", description="Where an urgent result is announced, if mail is set up.")
    patient_name: Line = Field(default="", description="`Family, Given` is sent to a LIS as those two parts.")
    birth_date: Annotated[date, AfterValidator(_born_already)] | None = None
    ward: Line = ""
    order: Order = Field(default="full", description="`malaria` and `morphology` ask for no differential.")
    priority: Priority = "routine"
    order_id: Line = Field(default="", description="The number that the LIS gave the order.")

    def age_on(self, day: date) -> float | None:
        """In years, at collection or else on that day. A birth date outranks a typed age."""
        if self.birth_date is None:
            return self.age_years
        days = ((self.collected_at.date() if self.collected_at else day) - self.birth_date).days
        return round(min(max(days, 0.5) / 365.25, OLDEST_YEARS), 4)  # a count takes the age 0 for "under a year"
