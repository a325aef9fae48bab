"""Today's samples, a patient's history, and the call log."""

from typing import Annotated

from fastapi import APIRouter, Path, Response
from pydantic import BaseModel

from hemoscope.store import calls, following, history, today, worklist
from hemoscope.store.case import case_record
from hemoscope.store.details import Line
from hemoscope.web import views
from hemoscope.web.routes.common import Document, Revision, Search, Served, Someone

router = APIRouter(tags=["The bench"])
_Month = Annotated[str, Path(pattern=r"^2[01]\d\d-(0[1-9]|1[0-2])$", description="As 2027-01, in the server's time.")]


class BenchSearch(Search):
    task: today.Task | None = None


class Scan(BaseModel):
    barcode: Line


@router.post("/today")
def search_today(service: Served, search: BenchSearch) -> Document:
    """Each tube of the last 24 hours, with its `tasks`."""
    with service.store.database.reading() as db:
        return today.page(db, **search.model_dump())


@router.post("/today/scan")
def find_tube(service: Served, scan: Scan) -> Document:
    """The last week's samples with exactly this id, newest first, and all its cases."""
    with service.store.database.reading() as db:
        return {"samples": today.scanned(db, scan.barcode), "cases": worklist.cases_of_specimen(db, scan.barcode)}


@router.put("/runs/{run_id}/done", status_code=204)
def mark_done(service: Served, user: Someone, run_id: str) -> None:
    """Its film, rerun or look has been seen to. A call stays open until its alert is acknowledged."""
    with service.store.database.writing() as db:
        today.set_done(db, run_id, user, done=True)


@router.delete("/runs/{run_id}/done", status_code=204)
def unmark_done(service: Served, user: Someone, run_id: str) -> None:
    with service.store.database.writing() as db:
        today.set_done(db, run_id, user, done=False)


@router.post("/cases/{case_id}/cbc/latest")
def take_latest_count(service: Served, user: Someone, case_id: str, revision: Revision) -> Document:
    """Give the case its tube's latest run, as after a rerun or a correction. A signed case is then being amended."""
    return views.review_view(service.store, following.take_latest_run(service.store, case_id, user, revision), user)


@router.get("/cases/{case_id}/history")
def show_case_history(service: Served, case_id: str) -> Document:
    """The counts, films and known conditions of its patient."""
    with service.store.database.reading() as db:
        return history.history(db, case_record(db, case_id).specimen)


@router.get("/specimens/{specimen}/history")
def show_history(service: Served, specimen: str) -> Document:
    """The same by the `specimen` of a sample, which is a random key and not the tube's id."""
    with service.store.database.reading() as db:
        return history.history(db, specimen)


@router.put("/specimens/{specimen}/conditions/{code}", status_code=204)
def note_condition(service: Served, user: Someone, specimen: str, code: str) -> None:
    """A known condition of this specimen's patient. It stops repeat films, and never a critical value."""
    history.set_condition(service.store, specimen, user, code, known=True)


@router.delete("/specimens/{specimen}/conditions/{code}", status_code=204)
def remove_condition(service: Served, user: Someone, specimen: str, code: str) -> None:
    history.set_condition(service.store, specimen, user, code, known=False)


@router.get("/calls/{month}")
def list_calls(service: Served, month: _Month) -> list[Document]:
    with service.store.database.reading() as db:
        return calls.of_month(db, *map(int, month.split("-")))


@router.get("/calls/{month}/csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def export_calls(service: Served, month: _Month) -> Response:
    name = {"Content-Disposition": f'attachment; filename="calls-{month}.csv"'}
    return Response(calls.as_csv(list_calls(service, month)), media_type="text/csv", headers=name)
