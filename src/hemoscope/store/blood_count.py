"""A case's CBC. Limits for anemia depend on age and sex, so where the file has none, the case's own apply."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any

from hemoscope.cbc.analytes import ANALYTES
from hemoscope.cbc.sample import Sample
from hemoscope.core.findings import most_pressing
from hemoscope.store.details import Details
from hemoscope.store.tubes import check_same_specimen

if TYPE_CHECKING:
    from hemoscope.cbc.result import CbcResult

Screen = Callable[..., "CbcResult"]


def stored_cbc(as_read: Sample, details: Details, screen: Screen) -> dict[str, Any]:
    """What a case keeps: the sample as its file gave it, and as it is screened for this patient."""
    check_same_specimen(details, as_read)
    return {"as_read": as_read.to_stored(), "screened": _for_patient(as_read, details, screen).to_stored()}


def _for_patient(sample: Sample, details: Details, screen: Screen) -> Sample:
    own = {"age": sample.age_years, "sex": sample.sex, "pregnant": sample.pregnant}
    completed = own | {"age": details.age_on(date.today()) if sample.age_years is None else sample.age_years}
    completed["sex"] = sample.sex or details.sex
    if completed == own or sample.screen is None:
        return sample

    def screened(patient: dict[str, Any]) -> Sample:
        known = {name: value for name, value in patient.items() if value is not None}
        return screen({**sample.values, **known}, units={key: ANALYTES[key].unit for key in sample.values}).sample()

    # The values alone cannot show all that the file did, such as an analyzer's flag or an impossible entry.
    from_values, new = {finding.code for finding in screened(own).findings}, screened(completed)
    findings = (*new.findings, *(finding for finding in sample.findings if finding.code not in from_values))
    level = most_pressing(finding.level for finding in findings)
    identity = {name: getattr(sample, name) for name in ("row", "id", "patient_id", "problems")}
    return replace(new, **identity, findings=findings, level=level)
