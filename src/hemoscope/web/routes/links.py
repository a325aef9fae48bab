"""The links to analyzers and the LIS, and what came over them."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, StringConstraints

from hemoscope.core.errors import InputError
from hemoscope.release.codes import all_codes
from hemoscope.store import inbox, lis_outbox, receipts
from hemoscope.store.case import case_record
from hemoscope.store.errors import Conflict
from hemoscope.web.routes.common import Admin, Document, Limit, Number, Offset, Served, Someone

router = APIRouter(tags=["Links"])
_SHOWN_BYTES = 100_000
# No delimiter of HL7, and nothing that FHIR forbids in a code.
_LabCode = Annotated[str, StringConstraints(strip_whitespace=True, max_length=60, pattern=r"^[^\x00-\x20\x7f|^~\\&]*$")]


class CodeTable(BaseModel):
    codes: dict[str, _LabCode]


@router.get("/links")
def show_links(service: Served) -> Document:
    """Each link's state and last message, how many messages could not be read, and what the LIS has yet to take."""
    return service.links.standing()


@router.get("/inbox")
def list_messages(service: Served, unreadable: bool = False, offset: Offset = 0, limit: Limit = 50) -> Document:
    with service.store.database.reading() as db:
        return inbox.page(db, unreadable_only=unreadable, offset=offset, limit=limit)


@router.get("/inbox/{number}")
def show_message(service: Served, number: Number) -> Document:
    """Its beginning as text, and its size in bytes."""
    with service.store.database.reading() as db:
        content = inbox.message(db, number).content
    return {"text": content[:_SHOWN_BYTES].decode(errors="backslashreplace"), "size": len(content)}


@router.post("/inbox/{number}/dismissal", status_code=204)
def dismiss_message(service: Served, user: Someone, number: Number) -> None:
    """Say that a message that could not be read has been seen to."""
    with service.store.database.writing() as db:
        inbox.dismiss(db, number, user)


@router.post("/inbox/{number}/reading", status_code=202)
def read_message_again(service: Served, number: Number) -> None:
    with service.store.database.writing() as db:
        inbox.read_again(db, number)
    service.links.reader.wake()


@router.post("/cases/{case_id}/lis", status_code=204)
def send_to_lis(service: Served, user: Someone, case_id: str) -> None:
    """Send the latest signed version again, as after a rejection. Signing sends it the first time."""
    with service.store.database.writing() as db:
        receipts.claim(db, user.request)
        case = case_record(db, case_id)
        if not service.links.lis:
            raise Conflict("No LIS is set up: start the server with HEMOSCOPE_LIS_URL.")
        lis_outbox.send_again(db, case, user)
    service.links.sender.wake()


@router.get("/lis/codes")
def show_code_table(service: Served) -> list[Document]:
    """Every code that a result can have, with the lab's own where one is set."""
    with service.store.database.reading() as db:
        table = lis_outbox.code_table(db)
    names = {each.code: each.name for each in all_codes()}
    return [{"code": code, "name": name, "lab_code": table.get(code, "")} for code, name in names.items()]


@router.put("/lis/codes", status_code=204)
def set_code_table(service: Served, user: Admin, body: CodeTable) -> None:
    """Replace the table, which maps our codes to the lab's. It applies to all that is sent from now on."""
    table = {ours: theirs for ours, theirs in body.codes.items() if theirs}
    if unknown := table.keys() - {each.code for each in all_codes()}:
        raise InputError(f"No result has the code {min(unknown)[:60]!r}.")
    theirs = list(table.values())
    if twice := [code for code in theirs if theirs.count(code) > 1]:
        raise InputError(f"{twice[0]} stands for two results, so one would overwrite the other in the LIS.")
    with service.store.database.writing() as db:
        lis_outbox.set_code_table(db, table, user)
