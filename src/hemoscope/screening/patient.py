"""What is known of the patient that changes how a film is read."""

from dataclasses import dataclass
from typing import Literal

from hemoscope.core.errors import InputError

OLDEST_YEARS = 130


@dataclass(frozen=True)
class Patient:
    age_years: float | None = None
    sex: Literal["female", "male"] | None = None

    def __post_init__(self) -> None:
        if self.age_years is not None and not 0 <= self.age_years <= OLDEST_YEARS:
            raise InputError(f"age: {self.age_years:g} is not an age in years from 0 to {OLDEST_YEARS}")
        if self.sex not in ("female", "male", None):
            raise InputError(f"sex: '{self.sex}' is neither 'female' nor 'male'")

    def completed_by(self, other: "Patient") -> "Patient":
        return Patient(other.age_years if self.age_years is None else self.age_years, self.sex or other.sex)
