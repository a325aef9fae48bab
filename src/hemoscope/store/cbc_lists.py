"""A day's CBC file, kept as a worklist of its own."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import sqlalchemy as sa

from hemoscope.cbc.sample import Sample
from hemoscope.core.errors import InputError
from hemoscope.core.findings import LEVELS
from hemoscope.store import alerting, alerts, context, intake, receipts, runs, specimens
from hemoscope.store.accounts import User
from hemoscope.store.database import Record, insert_all
from hemoscope.store.details import OLDEST_YEARS, Details
from hemoscope.store.errors import NotFound
from hemoscope.store.originals import display_name, printable
from hemoscope.store.outbox import FAILED
from hemoscope.store.schema import alerts as alerts_table
from hemoscope.store.schema import cbc_lists, deliveries, list_rows, new_id
from hemoscope.store.schema import runs as runs_table
from hemoscope.store.search import exact_first, matching
from hemoscope.store.store import Store
from hemoscope.store.tubes import Tube, collection_time

MAX_SAMPLES = 50_000
_MOST_FOUND = 50
_HEADINGS = sa.select(*cbc_lists.c["id", "created_at", "name", "summary"])
_NEWEST_FIRST = cbc_lists.c.created_at.desc(), cbc_lists.c.id
_ROWS = list_rows.join(runs_table)
_ALERTED = (runs_table.c.level == "urgent") & runs_table.c.specimen.in_(
    sa.select(alerts_table.c.specimen).where(alerts.OPEN)
)
_BY_LEVEL = sa.case({level: rank for rank, level in enumerate(LEVELS)}, value=runs_table.c.level)


@dataclass(frozen=True)
class CbcFile:
    name: str
    content: bytes
    samples: Sequence[Sample]
    notes: Sequence[str] = ()
    set_aside: Sequence[dict[str, Any]] = ()


def create_lists(store: Store, files: Sequence[CbcFile], clinician_email: str = "") -> list[tuple[str, bool]]:
    """Each file's list, and whether it was there already. All are stored, or none."""
    for file in files:
        if len(file.samples) > MAX_SAMPLES:
            raise InputError(f"{file.name}: a list holds at most {MAX_SAMPLES:,} samples, so split the file")
    recipients = store.channels.recipients(clinician_email)
    judged = iter(context.judged(store, [sample for file in files for sample in file.samples]))
    with store.database.writing() as db:
        return [
            _create(db, each, list(islice(judged, len(each.samples))), clinician_email, recipients) for each in files
        ]


def list_heading(db: sa.Connection, list_id: str) -> dict[str, Any]:
    if not (found := _headings(db, _HEADINGS.where(cbc_lists.c.id == list_id))):
        raise NotFound("There is no such CBC list. It may have been deleted.")
    return found[0]


def search_lists(db: sa.Connection, *, query: str = "", offset: int = 0, limit: int = 50) -> dict[str, Any]:
    """Lists by the name of their file, newest first."""
    names = db.execute(sa.select(*cbc_lists.c["id", "name"]).order_by(*_NEWEST_FIRST))
    ids = [each.id for each in names if query.casefold() in each.name.casefold()]  # SQLite folds only ASCII
    chosen = _HEADINGS.where(cbc_lists.c.id.in_(ids[offset : offset + limit]))
    return {"total": len(ids), "lists": _headings(db, chosen.order_by(*_NEWEST_FIRST))}


def list_page(
    db: sa.Connection,
    list_id: str,
    *,
    query: str = "",
    row: int | None = None,
    films_only: bool = False,
    offset: int = 0,
    limit: int = 50,
) -> dict[str, Any]:
    """The sickest first, then in the file's order. Acknowledging moves no row, or it would move under the pointer."""
    heading = list_heading(db, list_id)
    conditions = [list_rows.c.list_id == list_id, *matching(runs_table.c.search, query)]
    conditions += [runs_table.c.needs_film] if films_only else []
    conditions += [] if row is None else [list_rows.c.row == row]
    order = *exact_first(runs_table.c.search, query), _BY_LEVEL, runs_table.c.priority.desc(), list_rows.c.row
    chosen = sa.select(list_rows.c.row, *runs_table.c["specimen", "level", "replaced", "sample"]).select_from(_ROWS)
    rows = db.execute(chosen.where(*conditions).order_by(*order).offset(offset).limit(limit)).all()
    of_list = deliveries.select().where(deliveries.c.list_id == list_id)
    failed = alerts_table.c.id.in_(of_list.with_only_columns(deliveries.c.alert_id).where(FAILED))
    return heading | {
        "total": db.scalar(sa.select(sa.func.count()).select_from(_ROWS).where(*conditions)),
        "samples": _lines(db, rows),
        "deliveries": [each._asdict() for each in db.execute(of_list)],
        "undelivered": alerts.find(db, failed),
    }


def find_samples(db: sa.Connection, query: str) -> list[dict[str, Any]]:
    """The listed samples whose ids match: exact ones first, then the newest."""
    if not query:
        return []
    columns = *list_rows.c["list_id", "row"], cbc_lists.c.name, *runs_table.c["specimen", "level", "sample"]
    found = sa.select(*columns).select_from(_ROWS.join(cbc_lists)).where(*matching(runs_table.c.search, query))
    order = *exact_first(runs_table.c.search, query), cbc_lists.c.created_at.desc(), list_rows.c.row
    rows = db.execute(found.order_by(*order).limit(_MOST_FOUND)).all()
    films = specimens.first_cases(db, (row.specimen for row in rows))
    return [
        {"list_id": row.list_id, "list_name": row.name, "row": row.row, "level": row.level}
        | {"id": row.sample["id"], "patient_id": row.sample["patient_id"]}
        | {"case_id": films[row.specimen].id if row.specimen in films else None}
        for row in rows
    ]


def film_case(store: Store, user: User, list_id: str, row: int) -> str:
    """The case of a listed sample's specimen. If there is none, it starts with all that the list knows."""
    columns = *runs_table.c["id", "specimen", "sample"], cbc_lists.c.clinician_email
    query = sa.select(*columns).select_from(_ROWS.join(cbc_lists))
    with store.database.reading() as db:
        if (run := db.execute(query.where(list_rows.c.list_id == list_id, list_rows.c.row == row)).first()) is None:
            raise NotFound("There is no such sample. Its list may have been deleted.")
        existing = specimens.first_cases(db, [run.specimen]).get(run.specimen)
    sample = Sample.from_dict(run.sample | {"row": row})
    cbc = intake.Cbc([sample], run_id=run.id)
    if existing:
        if (case := store.case(existing.id)).stage == "open" and case.cbc is None:
            intake.set_cbc(store, case.id, replace(user, request=None), case.record.revision, cbc)
        return case.id
    tube = Tube.of_sample(sample)
    details = Details(
        specimen_id=tube.specimen_id,
        patient_id=tube.patient_id,
        age_years=sample.age_years and min(sample.age_years, OLDEST_YEARS),
        sex=sample.sex,
        collected_at=collection_time(sample),
        clinician_email=run.clinician_email,
        ward=printable(sample.ward or "")[:200],
    )
    one_for_this_specimen = replace(user, request=receipts.Request(f"film of {run.specimen}", ""))
    return intake.create_case(store, one_for_this_specimen, details, (), cbc).case_id


def _create(
    db: sa.Connection, file: CbcFile, judged: list[Sample], clinician_email: str, recipients: list[str]
) -> tuple[str, bool]:
    digest = hashlib.sha256(file.content).hexdigest()
    rows = dict(zip((each.row for each in file.samples), runs.record(db, file.samples, digest, judged), strict=True))
    earlier = _earlier_list(db, digest, rows)
    list_id = earlier or new_id()
    if not earlier:
        summary = {"samples": len(rows), "levels": Counter(each.level for each in judged)}
        summary |= {"notes": list(file.notes), "set_aside": list(file.set_aside)}
        heading = {"id": list_id, "name": display_name(file.name), "summary": summary}
        db.execute(cbc_lists.insert().values(**heading, sha256=digest, original=file.content))
        insert_all(db, list_rows, [{"list_id": list_id, "row": row, "run": run} for row, run in rows.items()])
    if clinician_email:
        db.execute(cbc_lists.update().where(cbc_lists.c.id == list_id).values(clinician_email=clinician_email))
    urgent = sa.select(runs_table.c.specimen).select_from(_ROWS).where(runs_table.c.level == "urgent")
    alerting.follow(db, db.scalars(urgent.where(list_rows.c.list_id == list_id)).all(), recipients, list_id=list_id)
    return list_id, bool(earlier)


def _earlier_list(db: sa.Connection, digest: str, rows: dict[int, str]) -> str | None:
    """Of the same file, read in the same way."""
    for list_id in db.scalars(sa.select(cbc_lists.c.id).where(cbc_lists.c.sha256 == digest)).all():
        listed = db.execute(sa.select(*list_rows.c["row", "run"]).where(list_rows.c.list_id == list_id))
        if {each.row: each.run for each in listed} == rows:
            return str(list_id)
    return None


def _headings(db: sa.Connection, query: Any) -> list[dict[str, Any]]:
    rows = db.execute(query).all()
    alerted = sa.select(list_rows.c.list_id, runs_table.c.specimen).select_from(_ROWS).where(_ALERTED).distinct()
    open_alerts = Counter(db.scalars(alerted))
    failed = Counter(db.scalars(sa.select(deliveries.c.list_id).where(FAILED)))
    return [row._asdict() | {"open_alerts": open_alerts[row.id], "failed_messages": failed[row.id]} for row in rows]


def _lines(db: sa.Connection, rows: Sequence[Record]) -> list[dict[str, Any]]:
    ids = [row.specimen for row in rows]
    films, clashes = specimens.first_cases(db, ids), specimens.clashes(db, ids)
    alert_of = alerts.latest_of(db, ids)
    lines = []
    for row in rows:
        film, alert = films.get(row.specimen), alert_of.get(row.specimen) if row.level == "urgent" else None
        line = Sample.from_dict(row.sample).to_dict() | {"row": row.row, "replaced": row.replaced}
        line |= {"alert": alert and alerts.public_id(alert), "acknowledged_by": alert and alert.acknowledged_by}
        line["case"] = film and {"id": film.id, "stage": film.summary["stage"], "level": film.summary["level"]}
        if other := clashes.get(row.specimen):
            line["problems"].append(f"This specimen id is also patient {other}'s: check both labels.")
        lines.append(line)
    return lines
