"""A day's CBC file, kept as a worklist of its own."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from hemoscope.cbc.sample import Sample
from hemoscope.core.errors import InputError
from hemoscope.core.findings import LEVELS
from hemoscope.store import alerts, trail
from hemoscope.store.accounts import User
from hemoscope.store.database import Record
from hemoscope.store.errors import Conflict, NotFound
from hemoscope.store.originals import display_name
from hemoscope.store.schema import alerts as alerts_table
from hemoscope.store.schema import cbc_lists, cbc_samples, new_id
from hemoscope.store.store import Store
from hemoscope.store.worklist import matching

MAX_SAMPLES = 50_000
_HEADING = cbc_lists.c["id", "created_at", "name", "summary"]


def create_list(
    store: Store, name: str, original: bytes, samples: Sequence[Sample], notes: Sequence[str], clinician_email: str = ""
) -> str:
    if len(samples) > MAX_SAMPLES:
        raise InputError(f"{name}: a list holds at most {MAX_SAMPLES:,} samples; `hemoscope cbc` takes larger files")
    list_id = new_id()
    summary = {"samples": len(samples), "levels": Counter(each.level for each in samples), "notes": list(notes)}
    rows = [
        {"row": each.row, "rank": LEVELS.index(each.level), "sample": each.to_dict()}
        | {"search": display_name(f"{each.id or ''} {each.patient_id or ''}".casefold())}
        for each in samples
    ]
    urgent = [
        {"row": each.row, "title": display_name(each.id or f"Row {each.row}")}
        | {"text": " ".join(finding.text for finding in each.findings if finding.level == "urgent")}
        for each in samples
        if each.level == "urgent"
    ]
    with store.database.writing() as db:
        db.execute(cbc_lists.insert().values(id=list_id, name=display_name(name), original=original, summary=summary))
        if rows:
            db.execute(cbc_samples.insert().values(list_id=list_id), rows)
        alerts.raise_for_samples(db, list_id, urgent, store.channels.recipients(clinician_email))
    return list_id


def recent_lists(db: sa.Connection, offset: int = 0, limit: int = 50) -> list[dict[str, Any]]:
    waiting = sa.select(sa.func.count()).where(alerts_table.c.list_id == cbc_lists.c.id, alerts.OPEN).scalar_subquery()
    query = sa.select(*_HEADING, waiting.label("open_alerts")).order_by(cbc_lists.c.created_at.desc())
    return [row._asdict() for row in db.execute(query.offset(offset).limit(limit))]


def list_page(db: sa.Connection, list_id: str, *, query: str = "", offset: int = 0, limit: int = 50) -> dict[str, Any]:
    """Samples with an open alert first, then by urgency, then in the file's order."""
    heading = _heading(db, list_id)
    conditions = [cbc_samples.c.list_id == list_id, *matching(cbc_samples.c.search, query)]
    its_alert = (alerts_table.c.list_id == cbc_samples.c.list_id) & (alerts_table.c.row == cbc_samples.c.row)
    chosen = (
        sa.select(cbc_samples.c.sample, alerts_table.c.id, alerts_table.c.acknowledged_by)
        .select_from(cbc_samples.outerjoin(alerts_table, its_alert))
        .where(*conditions)
        .order_by(cbc_samples.c.rank, ~alerts.OPEN, cbc_samples.c.row)
    )
    return heading._asdict() | {
        "total": db.scalar(sa.select(sa.func.count()).select_from(cbc_samples).where(*conditions)),
        "samples": [
            row.sample | {"alert": row.id, "acknowledged_by": row.acknowledged_by}
            for row in db.execute(chosen.offset(offset).limit(limit))
        ],
    }


def listed_sample(db: sa.Connection, list_id: str, row: int) -> Sample:
    stored = db.scalar(
        sa.select(cbc_samples.c.sample).where(cbc_samples.c.list_id == list_id, cbc_samples.c.row == row)
    )
    if stored is None:
        raise NotFound("There is no such sample.")
    return Sample.from_dict(stored)


def delete_list(store: Store, list_id: str, user: User) -> None:
    with store.database.writing() as db:
        _heading(db, list_id)
        if not user.admin and alerts.find(db, alerts_table.c.list_id == list_id, alerts.OPEN, limit=1):
            raise Conflict("Acknowledge this list's urgent samples first, or ask an administrator to delete it.")
        db.execute(cbc_lists.delete().where(cbc_lists.c.id == list_id))
        trail.record(db, None, user.name, "delete_list", f"Deleted CBC list {list_id}")
    store.database.erase_deleted()


def _heading(db: sa.Connection, list_id: str) -> Record:
    if (heading := db.execute(sa.select(*_HEADING).where(cbc_lists.c.id == list_id)).first()) is None:
        raise NotFound("There is no such CBC list. It may have been deleted.")
    return heading
