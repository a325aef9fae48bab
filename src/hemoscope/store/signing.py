"""Sign-off, and the documents of a case: frozen once signed, preliminary until then."""

import zlib
from dataclasses import replace
from functools import partial
from typing import Any, Literal, get_args

import sqlalchemy as sa

from hemoscope.release.details import CaseDetails
from hemoscope.report.formats import render
from hemoscope.report.pictures import collect_pictures
from hemoscope.store import amendments, receipts
from hemoscope.store.accounts import User
from hemoscope.store.case import Case
from hemoscope.store.errors import Conflict, NotFound
from hemoscope.store.pictures import open_photo
from hemoscope.store.schema import documents, now, versions
from hemoscope.store.store import Store, repeatable

Format = Literal["pdf", "fhir", "hl7", "json"]
FORMATS: tuple[Format, ...] = get_args(Format)


@repeatable
def sign(store: Store, case_id: str, user: User, seen: int, *, comment: str = "", reason: str = "") -> Case:
    """Freeze exactly the revision that the signer saw, as the next version."""
    with store.database.reading() as db:
        receipts.check(db, user.request)
        case = store.loader.load(db, case_id)
    _check_ready(case, seen, reason)
    number, signed_at = case.record.version + 1, now()
    reason = reason if number > 1 else ""
    details = replace(_details(case), signed_by=user.name, signed_at=signed_at, comment=comment, amendment=reason)
    frozen = {each: zlib.compress(_render(store, case, details, each)) for each in FORMATS}  # slow, so before the lock

    with store.editing(case_id, user, seen) as edit:
        _check_ready(replace(case, record=edit.before), seen, reason)
        key = {"case_id": case_id, "number": number}
        version = {"signed_by": user.name, "signed_at": signed_at, "comment": comment, "reason": reason}
        edit.db.execute(versions.insert().values(**key, **version, level=case.result.level))
        edit.db.execute(documents.insert(), [key | {"format": name, "content": data} for name, data in frozen.items()])
        edit.values |= {"version": number, "stage": "signed", "as_signed": amendments.state_of(case)}
        edit.mark_changed("signed")
        text = f"Signed version {number}" + (f", an amendment: {reason}" if reason else "")
        edit.record("sign", text + (f". Comment: {comment}" if comment else ""))
    return edit.after


def unsignable(case: Case) -> str | None:
    """Why the case cannot be signed as it stands."""
    if case.stage == "signed":
        late = " Start an amendment to take in the photos that arrived later." if case.record.late_photos else ""
        return f"This case is signed, and nothing has changed since.{late}"
    if case.record.waiting_since:
        return "Some photos are still being analyzed. Sign when they are done."
    if not (case.details.specimen_id and case.details.patient_id):
        return "Enter the specimen id and the patient id before signing."
    if not (any(field.usable for field in case.corrected.everything.fields) or (case.cbc and case.cbc.values)):
        return "There is nothing to report: this case has no usable photo and no blood count."
    return None


def export(store: Store, case: Case, format: Format, version: int | None = None) -> bytes:
    """A signed version as it was frozen. With no version: the latest, or a preliminary one if the case has changed."""
    if version is None and case.stage != "signed":
        return _render(store, case, _details(case), format)
    this = documents.c.case_id == case.id, documents.c.number == (case.record.version if version is None else version)
    with store.database.reading() as db:
        content = db.scalar(sa.select(documents.c.content).where(*this, documents.c.format == format))
    if content is None:
        raise NotFound("This case has no such signed version.")
    return zlib.decompress(content)


def signed_versions(db: sa.Connection, case_id: str) -> list[dict[str, Any]]:
    query = sa.select(*versions.c["number", "signed_by", "signed_at", "level", "comment", "reason"])
    return [row._asdict() for row in db.execute(query.where(versions.c.case_id == case_id).order_by(versions.c.number))]


def _check_ready(case: Case, seen: int, reason: str) -> None:
    if case.record.revision != seen:
        raise Conflict("The case changed after you last saw it. Check it, then sign again.")
    if cause := unsignable(case):
        raise Conflict(cause)
    if case.record.version and not reason:
        raise Conflict("An amendment needs a reason.")


def _details(case: Case) -> CaseDetails:
    waiting = case.record.photos - case.record.analyzed
    return CaseDetails(
        specimen_id=case.ids["specimen_id"] or None,
        patient_id=case.ids["patient_id"] or None,
        collected_at=case.details.collected_at,
        clinician=case.details.clinician or None,
        report_id=case.id,
        version=case.record.version + 1,
        note=f"Incomplete: {waiting} of {case.record.photos} photos await analysis." if waiting else None,
    )


def _render(store: Store, case: Case, details: CaseDetails, format: Format) -> bytes:
    pictures = (
        collect_pictures(case.result, partial(open_photo, store, case.id), brief=True) if format == "pdf" else None
    )
    return render(format, case.result, details, pictures)
