"""A case's CBC. Where the file does not say whose it is, their age or sex, or when it was taken, the case does."""

from dataclasses import replace
from datetime import date, datetime
from typing import Any

from hemoscope.cbc.identity import disagreement, iso
from hemoscope.cbc.sample import Sample
from hemoscope.store import context
from hemoscope.store.details import Details
from hemoscope.store.store import Store
from hemoscope.store.tubes import Tube, check_same_specimen


def stored_cbc(
    store: Store, as_read: Sample | None, details: Details, case_created_at: datetime
) -> dict[str, Any] | None:
    """What a case keeps: the sample as its file gave it, and as it is screened for this patient."""
    if as_read is None:
        return None
    check_same_specimen(details, as_read)
    tube, born = Tube.of_case(details, as_read), iso(details.birth_date)
    known = replace(
        as_read,
        id=tube.specimen_id or as_read.id,
        patient_id=tube.patient_id or None,
        collected_at=as_read.collected_at or iso(details.collected_at),
        age_years=details.age_on(date.today()) if as_read.age_years is None else as_read.age_years,
        sex=as_read.sex or details.sex,
        born=as_read.born or born,
    )
    if clash := disagreement(as_read, Sample(sex=details.sex, born=born)):
        known = known.doubting(f"The case gives this patient another {clash} than the count does")
    screened = context.judged(store, [known], [case_created_at], changed=known != as_read)[0]
    screened = replace(screened, id=as_read.id, patient_id=as_read.patient_id)
    return {"as_read": as_read.to_stored(), "screened": screened.to_stored()}
