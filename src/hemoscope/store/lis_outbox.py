"""Signed results on their way to the LIS. Each is queued in the transaction that signs it, and never given up."""

import zlib
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from hemoscope.links.codes import recoded
from hemoscope.links.lis import Answer, Lis
from hemoscope.store import trail
from hemoscope.store.accounts import User
from hemoscope.store.database import Database, Record, insert_all, select_among
from hemoscope.store.errors import Conflict
from hemoscope.store.schema import cases, documents, lis_codes, lis_messages, now

_LIS = "(LIS)"  # in the trail
_SENDING_TIME = timedelta(seconds=90)  # after this, a message that was claimed and never settled is tried again
_LONGEST_WAIT_S = 60
_MOST_SHOWN = 200
_WAITING, _REJECTED = lis_messages.c.state == "waiting", lis_messages.c.state == "rejected"
_SHOWN = lis_messages.c["case_id", "number", "state", "queued_at", "answered_at", "error"]


def queue(db: sa.Connection, case_id: str, number: int, specimen_id: str) -> None:
    """At the end of the line. It takes the place of any earlier version of the case that the LIS rejected."""
    of_case = lis_messages.c.case_id == case_id
    db.execute(lis_messages.delete().where(of_case, lis_messages.c.number == number))
    db.execute(lis_messages.update().where(of_case, _REJECTED).values(state="superseded"))
    turn = (db.scalar(sa.select(sa.func.max(lis_messages.c.turn))) or 0) + 1
    db.execute(lis_messages.insert().values(case_id=case_id, number=number, turn=turn, tube=specimen_id.casefold()))


def send_again(db: sa.Connection, case: Record, user: User) -> None:
    """The latest signed version, since an earlier one would overwrite it. One that waits is tried at once."""
    if not case.version:
        raise Conflict("Only a signed result goes to the LIS.")
    waiting = lis_messages.update().where(lis_messages.c.case_id == case.id, _WAITING).values(due_at=now())
    if case.version not in db.scalars(waiting.returning(lis_messages.c.number)).all():
        queue(db, case.id, case.version, case.summary["specimen_id"])
        trail.record(db, case.id, user.name, "lis", f"Queued version {case.version} for the LIS")


def resume(db: sa.Connection) -> None:
    """Try all that waits, now."""
    db.execute(lis_messages.update().where(_WAITING).values(due_at=now()))


def send_next(database: Database, lis: Lis) -> bool:
    """Try the next result that is due, and say whether there was one."""
    if (message := _claim(database)) is None:
        return False
    this = documents.c.case_id == message.case_id, documents.c.number == message.number
    with database.reading() as db:
        content = db.scalar(sa.select(documents.c.content).where(*this, documents.c.format == lis.format))
        table = code_table(db)
    if content:  # or its case has just been deleted
        answer = lis.send(recoded(zlib.decompress(content), lis.format, table))
        with database.writing() as db:
            _settle(db, message, answer)
    return True


def of_cases(db: sa.Connection, case_ids: Iterable[str]) -> dict[str, dict[str, Any]]:
    """How each case's latest version has fared."""
    rows = select_among(db, sa.select(*_SHOWN).order_by(lis_messages.c.number), lis_messages.c.case_id, case_ids)
    return {row.case_id: row._asdict() for row in rows}


def of_case(db: sa.Connection, case: Record, *, set_up: bool) -> dict[str, Any] | None:
    """The same, or "unsent" for a version that was signed while no LIS was set up."""
    latest = of_cases(db, [case.id]).get(case.id)
    if latest and latest["number"] == case.version:
        return latest
    return {"number": case.version, "state": "unsent"} if set_up and case.version else None


def standing(db: sa.Connection) -> dict[str, Any]:
    """What waits, what was rejected, and the last answer."""
    count, since = db.execute(sa.select(sa.func.count(), sa.func.min(lis_messages.c.queued_at)).where(_WAITING)).one()
    titled = sa.select(*_SHOWN, cases.c.details["specimen_id"].as_string().label("title")).join(cases)
    rejected = db.execute(titled.where(_REJECTED).order_by(lis_messages.c.turn).limit(_MOST_SHOWN))
    last = titled.where(lis_messages.c.answered_at.is_not(None)).order_by(lis_messages.c.answered_at.desc())
    return {
        "waiting": count,
        "waiting_since": since,
        "error": db.scalar(sa.select(lis_messages.c.error).where(_WAITING, lis_messages.c.error > "").limit(1)),
        "rejected": [row._asdict() for row in rejected],
        "last": next((row._asdict() for row in db.execute(last.limit(1))), None),
    }


def code_table(db: sa.Connection) -> dict[str, str]:
    return {row.ours: row.theirs for row in db.execute(lis_codes.select())}


def set_code_table(db: sa.Connection, table: Mapping[str, str], user: User) -> None:
    if table != code_table(db):
        db.execute(lis_codes.delete())
        insert_all(db, lis_codes, [{"ours": ours, "theirs": theirs} for ours, theirs in table.items()])
        trail.record(db, None, user.name, "lis_codes", "Changed the LIS's test codes", codes=dict(table))


def _claim(database: Database) -> Record | None:
    """A result waits for any earlier one of its specimen or its case."""
    ahead = lis_messages.alias()
    related = (ahead.c.tube == lis_messages.c.tube) | (ahead.c.case_id == lis_messages.c.case_id)
    blocked = sa.exists().where(ahead.c.state == "waiting", ahead.c.turn < lis_messages.c.turn, related)
    due = lis_messages.select().where(_WAITING, lis_messages.c.due_at <= now(), ~blocked)
    due = due.order_by(lis_messages.c.due_at, lis_messages.c.turn).limit(1)
    with database.reading() as db:
        if db.execute(due).first() is None:
            return None
    with database.writing() as db:
        if message := db.execute(due).first():
            _update(db, message, due_at=now() + _SENDING_TIME, attempts=message.attempts + 1)
        return message


def _settle(db: sa.Connection, message: Record, answer: Answer) -> None:
    if answer.outcome == "failed":
        wait = timedelta(seconds=min(2 ** min(message.attempts, 10), _LONGEST_WAIT_S))
        _update(db, message, due_at=now() + wait, error=answer.reason)
        return
    later = sa.exists().where(lis_messages.c.case_id == message.case_id, lis_messages.c.number > message.number)
    state = "sent" if answer.outcome == "accepted" else "superseded" if db.scalar(sa.select(later)) else "rejected"
    if _update(db, message, state=state, answered_at=now(), error=answer.reason):
        text = f"{answer.outcome.capitalize()} version {message.number}" + f": {answer.reason}" * bool(answer.reason)
        trail.record(db, message.case_id, _LIS, "lis", text)
    if message.error:  # the LIS is back
        resume(db)


def _update(db: sa.Connection, message: Record, **values: Any) -> bool:
    this = lis_messages.c.case_id == message.case_id, lis_messages.c.turn == message.turn
    return bool(db.execute(lis_messages.update().where(*this).values(values)).rowcount)
