"""A day's CBC file as a worklist."""

from typing import Annotated

from fastapi import APIRouter, Form, UploadFile

from hemoscope.store import cbc_lists, intake
from hemoscope.store.details import Details, Email
from hemoscope.store.originals import display_name
from hemoscope.web.replies import Created
from hemoscope.web.routes.common import (
    MAX_CBC_BYTES,
    CbcOptionsForm,
    Document,
    Number,
    Offset,
    Search,
    Served,
    Someone,
    screened,
)
from hemoscope.web.settings import MB

router = APIRouter(prefix="/cbc-lists", tags=["CBC lists"])


@router.post("", status_code=201, max_body_size=MAX_CBC_BYTES + MB)
def create_list(
    service: Served, file: UploadFile, clinician_email: Annotated[Email, Form()] = "", cbc_options: CbcOptionsForm = ""
) -> Created:
    """Screen a file and keep it. Each urgent sample raises an alert."""
    name, content, result = screened(service, file, cbc_options)
    return Created(id=cbc_lists.create_list(service.store, name, content, result.rows, result.notes, clinician_email))


@router.get("")
def list_lists(service: Served, offset: Offset = 0) -> list[Document]:
    """Fifty lists, newest first."""
    with service.store.database.reading() as db:
        return cbc_lists.recent_lists(db, offset)


@router.post("/{list_id}/search")
def search_samples(service: Served, list_id: str, search: Search) -> Document:
    """A list's samples, most urgent first."""
    with service.store.database.reading() as db:
        return cbc_lists.list_page(db, list_id, **search.model_dump())


@router.post("/{list_id}/samples/{row}/case", status_code=201)
def start_case(service: Served, user: Someone, list_id: str, row: Number) -> Created:
    """The film case for a sample, started with its ids and counts if there is none yet."""
    with service.store.database.reading() as db:
        sample = cbc_lists.listed_sample(db, list_id, row)
    ids = {"specimen_id": sample.id, "patient_id": sample.patient_id}
    known = {name: display_name(value)[:200] for name, value in ids.items() if value}
    details = Details.model_validate(known | {"age_years": sample.age_years, "sex": sample.sex})
    return Created(id=intake.create_case(service.store, user, details, (), intake.Cbc([sample]), f"{list_id} {row}"))


@router.delete("/{list_id}", status_code=204)
def delete_list(service: Served, user: Someone, list_id: str) -> None:
    cbc_lists.delete_list(service.store, list_id, user)
