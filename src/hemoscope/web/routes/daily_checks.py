"""The daily check of microscope and stain, and turnaround times."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Form, Query, UploadFile

from hemoscope.core.errors import InputError
from hemoscope.images.sources import Source
from hemoscope.store import daily_checks, receipts, turnaround
from hemoscope.store.database import Record
from hemoscope.store.details import Line, Paragraph
from hemoscope.store.errors import Forbidden
from hemoscope.verification.check_photos import measure
from hemoscope.web.routes.common import Document, Limit, Offset, Served, Someone, uploads
from hemoscope.web.service import Service

router = APIRouter(tags=["Quality"])


@router.post("/daily-checks", status_code=201)
def make_daily_check(
    service: Served,
    user: Someone,
    control: list[UploadFile],
    blank: list[UploadFile],
    stain_lot: Annotated[Line, Form()],
    white_cells: Annotated[int | None, Form(ge=1, le=1000, description="Whole ones in the control photos.")] = None,
    comment: Annotated[Paragraph, Form()] = "",
    new_baseline: Annotated[bool, Form(description="Compare later checks with this one. Administrators only.")] = False,
) -> Document:
    """Measure photos of a control slide and of bare glass. Cases read after a failure say so, until a check passes."""
    if new_baseline and not user.admin:
        raise Forbidden("Only an administrator can start a new baseline.")
    if not stain_lot:
        raise InputError("Enter the stain lot.")
    with _sources(service, control) as slide, _sources(service, blank) as glass, service.decoding:
        measured = measure(service.analyzer, slide, glass, white_cells)
    try:
        with service.store.database.writing() as db:
            check_id = daily_checks.record(db, user, measured, stain_lot, comment, new_baseline)
    except receipts.AlreadyDone as repeat:
        check_id = repeat.made
    with service.store.database.reading() as db:
        return _entry(daily_checks.by_id(db, check_id))


@router.get("/daily-checks")
def list_daily_checks(service: Served, offset: Offset = 0, limit: Limit = 50) -> Document:
    """Newest first."""
    with service.store.database.reading() as db:
        return {"total": daily_checks.total(db), "checks": list(map(_entry, daily_checks.newest(db, offset, limit)))}


@router.get("/daily-checks/measures")
def list_measures(service: Served) -> list[Document]:
    """Each measure with its limits, its baseline and its Levey-Jennings chart as SVG."""
    from hemoscope.verification.daily_check import MEASURES, baseline, levey_jennings

    with service.store.database.reading() as db:
        checks = daily_checks.of_baseline(db)
    return [
        {"key": key, "name": each.name, "unit": each.unit, "decimals": each.decimals, "limit": each.limit_text}
        | dict(zip(("mean", "sd"), baseline(key, checks) or (None, None), strict=True))
        | {"chart": chart.svg() if (chart := levey_jennings(key, checks)) else None}
        for key, each in MEASURES.items()
    ]


@router.get("/turnaround")
def get_turnaround(service: Served, months: Annotated[int, Query(ge=1, le=120)] = 12) -> list[Document]:
    """Minutes from a case's arrival to its first signature, by month and priority. `urgent` is by result."""
    start = datetime.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    for _ in range(months - 1):
        start = (start - timedelta(days=1)).replace(day=1)
    with service.store.database.reading() as db:
        return turnaround.by_month(db, start.astimezone())


@contextmanager
def _sources(service: Service, files: list[UploadFile]) -> Iterator[list[Source]]:
    with service.store.originals.staging(uploads(files)) as staged:
        yield [Source(each.name, staged.folder.parent / each.path, each.part) for each in staged.photos]


def _entry(row: Record) -> Document:
    entry = dict(row._mapping)
    return entry.pop("verdict") | entry
