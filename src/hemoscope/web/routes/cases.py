"""Cases: creating, finding, reading and deleting them."""

import json
from typing import Annotated

from fastapi import APIRouter, File, Form, Header, UploadFile

from hemoscope.core.errors import InputError
from hemoscope.store import intake, signing, trail, worklist
from hemoscope.store.case import case_record
from hemoscope.store.details import Details, Line
from hemoscope.web import replies, views
from hemoscope.web.cbc_options import CbcOptions
from hemoscope.web.routes.common import CbcOptionsForm, Document, Revision, Search, Served, Someone, cbc_of, uploads

router = APIRouter(tags=["Cases"])
upload_router = APIRouter(tags=["Cases"])  # the routes that take large bodies


class NewCase(Details):
    files: list[UploadFile] = File([], description="Photos and slides. More can be added later.")
    cbc: UploadFile | None = File(None, description="A CBC file. Of several samples, `specimen_id` chooses one.")
    cbc_options: CbcOptions = ""


class WorklistSearch(Search):
    view: worklist.View = "open"


@upload_router.post("/cases", status_code=202)
def create_case(
    service: Served,
    user: Someone,
    form: Annotated[NewCase, Form(media_type="multipart/form-data")],
    idempotency_key: Annotated[Line, Header(description="Repeat it with a retry, and the case is not doubled.")] = "",
) -> replies.Created:
    """Start a case. The reply comes once the upload is safely stored; the analysis follows."""
    details = Details(**form.model_dump(exclude={"files", "cbc", "cbc_options"}))
    if not (form.files or form.cbc or details.specimen_id or details.patient_id):
        raise InputError("A new case needs a photo, a CBC or an id.")
    cbc = cbc_of(service, form.cbc, form.cbc_options) if form.cbc else None
    key = f"{user.id} {idempotency_key}" if idempotency_key else None
    case_id = intake.create_case(service.store, user, details, uploads(form.files), cbc, key)
    service.analysis.wake()
    return replies.Created(id=case_id)


@router.post("/worklist")
def search_worklist(service: Served, search: WorklistSearch) -> Document:
    """Cases by urgency, then age. Each word of `query` must be part of an id or of the clinician's name."""
    with service.store.database.reading() as db:
        return worklist.page(db, **search.model_dump())


@router.get("/cases/{case_id}", responses=replies.documented(replies.CaseReply))
def get_case(service: Served, case_id: str) -> Document:
    """A case's status and, once every photo is analyzed, its film document."""
    case = service.store.case(case_id)
    if case.stage == "signed":  # as it was frozen, whatever the limits have become since
        return views.case_status(case) | {"result": json.loads(signing.export(service.store, case, "json"))}
    return views.case_status(case) | {"result": None if case.record.waiting_since else case.result.to_dict()}


@router.delete("/cases/{case_id}", status_code=204)
def delete_case(service: Served, user: Someone, case_id: str) -> None:
    """Delete a case for good, with its files. One that has been signed needs an administrator."""
    intake.delete_case(service.store, case_id, user)


@upload_router.post("/cases/{case_id}/photos", status_code=202)
def add_photos(service: Served, user: Someone, case_id: str, files: list[UploadFile]) -> Document:
    """Add photos or slides. Those of a slide with several files must come in one request."""
    case = intake.add_photos(service.store, case_id, user, uploads(files))
    service.analysis.wake()
    return views.case_status(case)


@router.put("/cases/{case_id}/details")
def set_details(service: Served, user: Someone, case_id: str, revision: Revision, details: Details) -> Document:
    """Replace the ids, age, sex, collection time and clinician."""
    return views.review_view(service.store, intake.set_details(service.store, case_id, user, revision, details), user)


@upload_router.put("/cases/{case_id}/cbc")
def set_cbc(
    service: Served, user: Someone, case_id: str, revision: Revision, file: UploadFile, cbc_options: CbcOptionsForm = ""
) -> Document:
    """Attach or replace the blood count. One whose id differs from the case's is refused."""
    case = intake.set_cbc(service.store, case_id, user, revision, cbc_of(service, file, cbc_options))
    return views.review_view(service.store, case, user)


@router.delete("/cases/{case_id}/cbc")
def remove_cbc(service: Served, user: Someone, case_id: str, revision: Revision) -> Document:
    return views.review_view(service.store, intake.set_cbc(service.store, case_id, user, revision, None), user)


@router.get("/cases/{case_id}/trail")
def get_trail(service: Served, case_id: str) -> list[Document]:
    """Who changed what, newest first."""
    with service.store.database.reading() as db:
        return trail.entries(db, case_record(db, case_id).id)
