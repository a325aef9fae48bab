"""A day's CBC file as a worklist."""

from typing import Annotated

from fastapi import APIRouter, Form, UploadFile

from hemoscope.store import cbc_lists, deletion
from hemoscope.store.details import Email
from hemoscope.web.replies import Created, CreatedLists
from hemoscope.web.routes.common import (
    MAX_CBC_BYTES,
    CbcOptionsForm,
    Document,
    Limit,
    Number,
    Offset,
    Row,
    Search,
    Served,
    Someone,
    screened,
)
from hemoscope.web.settings import MB

router = APIRouter(prefix="/cbc-lists", tags=["CBC lists"])


class SampleSearch(Search):
    row: Row = None
    films_only: bool = False


@router.post("", status_code=201, max_body_size=MAX_CBC_BYTES + MB)
def create_list(
    service: Served,
    file: list[UploadFile],
    clinician_email: Annotated[Email, Form()] = "",
    cbc_options: CbcOptionsForm = "",
) -> CreatedLists:
    """Screen each file and keep it as a list. Each urgent sample raises an alert, once however often it is sent."""
    files = []
    for each in file:
        name, content, result = screened(service, each, cbc_options)
        set_aside = [run.to_dict() for run in result.set_aside]
        files.append(cbc_lists.CbcFile(name, content, result.rows, result.notes, set_aside))
    ids, repeated = zip(*cbc_lists.create_lists(service.store, files, clinician_email), strict=True)
    return CreatedLists(id=ids[0], ids=list(ids), repeated=all(repeated))


@router.get("")
def list_lists(service: Served, offset: Offset = 0, limit: Limit = 50) -> list[Document]:
    """Newest first."""
    with service.store.database.reading() as db:
        return list(cbc_lists.search_lists(db, offset=offset, limit=limit)["lists"])


@router.post("/search")
def search_lists(service: Served, search: Search) -> Document:
    """Lists by the name of their file, newest first, and how many there are."""
    with service.store.database.reading() as db:
        return cbc_lists.search_lists(db, **search.model_dump())


@router.post("/{list_id}/search")
def search_samples(service: Served, list_id: str, search: SampleSearch) -> Document:
    """A list's samples, most urgent first, each with its alert and its film case."""
    with service.store.database.reading() as db:
        return cbc_lists.list_page(db, list_id, **search.model_dump())


@router.post("/{list_id}/samples/{row}/case", status_code=201)
def start_case(service: Served, user: Someone, list_id: str, row: Number) -> Created:
    """The film case of a sample's specimen, started with its ids and counts if there is none yet."""
    return Created(id=cbc_lists.film_case(service.store, user, list_id, row))


@router.delete("/{list_id}", status_code=204)
def delete_list(service: Served, user: Someone, list_id: str) -> None:
    deletion.delete_list(service.store, list_id, user)
