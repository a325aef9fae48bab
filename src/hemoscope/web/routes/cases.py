"""Cases: creating, finding, reading and deleting them."""

from typing import Annotated

from fastapi import APIRouter, File, Form, UploadFile
from pydantic import BaseModel

from hemoscope.core.errors import InputError
from hemoscope.store import cbc_lists, deletion, intake, reports, trail, worklist
from hemoscope.store.case import case_record
from hemoscope.store.details import Details, Line
from hemoscope.web import replies, views
from hemoscope.web.cbc_options import CbcOptions
from hemoscope.web.routes.common import (
    CbcOptionsForm,
    Document,
    Revision,
    Row,
    Search,
    Served,
    Someone,
    cbc_of,
    request_key,
    uploads,
)

router = APIRouter(tags=["Cases"])
upload_router = APIRouter(tags=["Cases"])  # the routes that take large bodies


class NewCase(Details):
    files: list[UploadFile] = File([], description="Photos and slides. More can be added later.")
    cbc: list[UploadFile] = File([], description="One CBC file. Of several samples, `specimen_id` chooses one.")
    cbc_options: CbcOptions = ""
    cbc_row: Row = None


class WorklistSearch(Search):
    view: worklist.View = "open"


class SpecimenSearch(BaseModel):
    specimen_id: Line


@upload_router.post("/cases", status_code=202)
def create_case(
    service: Served, user: Someone, form: Annotated[NewCase, Form(media_type="multipart/form-data")]
) -> replies.CreatedCase:
    """Start a case. The reply comes once the upload is safely stored; the analysis follows."""
    details = Details(**form.model_dump(include=set(Details.model_fields)))
    if not (form.files or form.cbc or details.specimen_id or details.patient_id):
        raise InputError("A new case needs a photo, a CBC or an id.")
    cbc = cbc_of(service, form.cbc, form.cbc_options, form.cbc_row)
    received = intake.create_case(service.store, user, details, uploads(form.files), cbc)
    service.analysis.wake()
    status = views.case_status(service.store, service.store.case(received.case_id))
    return replies.CreatedCase(id=received.case_id, duplicate_of=status["duplicate_of"], ignored=received.ignored)


@router.delete("/uploads/{key}", status_code=204)
def cancel_upload(service: Served, user: Someone, key: Line) -> None:
    """Cancel the new case that was sent with this Idempotency-Key, whether or not it has arrived."""
    deletion.cancel_upload(service.store, request_key(user, key), user)


@router.post("/worklist")
def search_worklist(service: Served, search: WorklistSearch) -> Document:
    """Cases by urgency, then age, and the listed CBC samples that match.

    Each word of `query` must be part of an id or of a name. An exact id comes first.
    """
    with service.store.database.reading() as db:
        return worklist.page(db, **search.model_dump()) | {"samples": cbc_lists.find_samples(db, search.query)}


@router.post("/specimens/search")
def search_specimens(service: Served, search: SpecimenSearch) -> Document:
    """The cases that have this specimen id already."""
    with service.store.database.reading() as db:
        return {"cases": worklist.cases_of_specimen(db, search.specimen_id)}


@router.get("/cases/{case_id}", responses=replies.documented(replies.CaseReply))
def get_case(service: Served, case_id: str) -> Document:
    """A case's status and, once every photo is analyzed, its film document."""
    case = service.store.case(case_id)
    status = views.case_status(service.store, case)
    if case.stage == "signed":  # as it was frozen, whatever the limits have become since
        with service.store.database.reading() as db:
            return status | {"result": reports.screening_as_signed(db, case)}
    return status | {"result": None if case.record.waiting_since else case.result.to_dict()}


@router.delete("/cases/{case_id}", status_code=204)
def delete_case(service: Served, user: Someone, case_id: str) -> None:
    """Delete a case for good, with its files. One that has been signed needs an administrator."""
    deletion.delete_case(service.store, case_id, user)


@upload_router.post("/cases/{case_id}/photos", status_code=202)
def add_photos(service: Served, user: Someone, case_id: str, files: list[UploadFile]) -> Document:
    """Add photos or slides. Those of a slide with several files must come in one request.

    A signed case stays signed, and keeps them outside its report until it is amended.
    """
    received = intake.add_photos(service.store, case_id, user, uploads(files))
    status = views.case_status(service.store, service.store.case(case_id))
    service.analysis.wake()
    return status | {"ignored": received.ignored}


@router.put("/cases/{case_id}/details")
def set_details(service: Served, user: Someone, case_id: str, revision: Revision, details: Details) -> Document:
    """Replace all the details."""
    case = intake.set_details(service.store, case_id, user, revision, details.model_dump(mode="json"))
    return views.review_view(service.store, case, user)


@router.patch("/cases/{case_id}/details")
def change_details(service: Served, user: Someone, case_id: str, revision: Revision, details: Details) -> Document:
    """Change only the details that are given."""
    given = details.model_dump(mode="json", exclude_unset=True)
    return views.review_view(service.store, intake.set_details(service.store, case_id, user, revision, given), user)


@upload_router.put("/cases/{case_id}/cbc")
def set_cbc(
    service: Served,
    user: Someone,
    case_id: str,
    revision: Revision,
    file: list[UploadFile],
    cbc_options: CbcOptionsForm = "",
    cbc_row: Annotated[Row, Form()] = None,
) -> Document:
    """Attach or replace the blood count. One whose id differs from the case's is refused."""
    case = intake.set_cbc(service.store, case_id, user, revision, cbc_of(service, file, cbc_options, cbc_row))
    return views.review_view(service.store, case, user)


@router.delete("/cases/{case_id}/cbc")
def remove_cbc(service: Served, user: Someone, case_id: str, revision: Revision) -> Document:
    return views.review_view(service.store, intake.set_cbc(service.store, case_id, user, revision, None), user)


@router.get("/cases/{case_id}/trail")
def get_trail(service: Served, case_id: str) -> list[Document]:
    """Who changed what, newest first."""
    with service.store.database.reading() as db:
        return trail.entries(db, case_record(db, case_id).id)
