"""What analyzers and the LIS sent, as it came. It is stored first and read afterward, so a crash loses nothing."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Literal

import sqlalchemy as sa

from hemoscope.links.fingerprint import fingerprint
from hemoscope.links.incoming import Incoming, LinkName
from hemoscope.store import trail
from hemoscope.store.accounts import User
from hemoscope.store.database import Database, Record, insert_all, select_among
from hemoscope.store.errors import Conflict, NotFound
from hemoscope.store.originals import printable
from hemoscope.store.schema import inbox, inbox_parts, now

State = Literal["waiting", "read", "unreadable", "dismissed"]
KEPT_FOR = timedelta(days=30)  # for what belongs to no list: orders, and what was dismissed
_BROKEN = "broken "  # before the fingerprint of a fragment, whose whole may yet come
_BATCH_MESSAGES, _BATCH_BYTES = 400, 8 << 20
_SHOWN = sa.select(*inbox.c["number", "received_at", "link", "sender", "state", "note", "repeats", "list_id"])
_ERASED = {"content": None, "sender": "", "note": "", "list_id": None}  # its fingerprint stays, to know a repeat
_LAST_NUMBER = sa.select(sa.func.coalesce(sa.func.max(inbox.c.number), 0))


def keep(database: Database, messages: Sequence[Incoming]) -> None:
    """Returns once they are on disk. One that came before is only counted."""
    by_mark = {_BROKEN * bool(each.problem) + fingerprint(each.content): each for each in messages}
    with database.writing() as db:
        known = select_among(db, sa.select(*inbox.c["number", "fingerprint"]), inbox.c.fingerprint, by_mark)
        for row in known:
            if by_mark.pop(row.fingerprint).link != "folder":  # a folder's files are all seen again at each start
                _update(db, [row.number], repeats=inbox.c.repeats + 1)
        rows = [
            {"number": number, "fingerprint": mark, "link": each.link, "sender": printable(each.sender)}
            | {
                "content": each.content,
                "state": "unreadable" if each.problem else "waiting",
                "note": each.problem or "",
            }
            for number, (mark, each) in enumerate(by_mark.items(), db.execute(_LAST_NUMBER).scalar_one() + 1)
        ]
        insert_all(db, inbox, rows)


def waiting(db: sa.Connection) -> list[Record]:
    """The next messages to read, in the order of their arrival."""
    sizes = sa.select(inbox.c.number, sa.func.length(inbox.c.content)).where(inbox.c.state == "waiting")
    numbers, total = [], 0
    for number, size in db.execute(sizes.order_by(inbox.c.number).limit(_BATCH_MESSAGES)).all():
        if total < _BATCH_BYTES:
            numbers.append(number)
            total += size
    return contents(db, numbers)


def contents(db: sa.Connection, numbers: Sequence[int]) -> list[Record]:
    query = sa.select(*inbox.c["number", "fingerprint", "sender", "content"]).where(inbox.c.content.is_not(None))
    return sorted(select_among(db, query, inbox.c.number, numbers), key=lambda each: each.number)


def settle(db: sa.Connection, numbers: Sequence[int], state: State, note: str, list_id: str | None = None) -> None:
    """Raises `Conflict` if another server on this database has read one of them meanwhile."""
    still_waiting = inbox.update().where(inbox.c.number.in_(numbers), inbox.c.state == "waiting")
    if db.execute(still_waiting.values(state=state, note=printable(note), list_id=list_id)).rowcount != len(numbers):
        raise Conflict("These messages were read already.")


def page(db: sa.Connection, *, unreadable_only: bool, offset: int, limit: int) -> dict[str, Any]:
    """Newest first."""
    wanted = inbox.c.state == "unreadable" if unreadable_only else inbox.c.content.is_not(None)
    first_part = (inbox_parts.c.message == inbox.c.number) & (inbox_parts.c.place == 0)
    tube = sa.select(inbox_parts.c.tube).where(first_part).scalar_subquery().label("tube")
    query = _SHOWN.add_columns((~inbox.c.fingerprint.startswith(_BROKEN)).label("whole"), tube).where(wanted)
    rows = db.execute(query.order_by(inbox.c.number.desc()).offset(offset).limit(limit))
    total = db.scalar(sa.select(sa.func.count()).where(wanted))
    return {"messages": [row._asdict() for row in rows], "total": total}


def count(db: sa.Connection, state: State) -> int:
    return db.execute(sa.select(sa.func.count()).where(inbox.c.state == state)).scalar_one()


def latest(db: sa.Connection, link: LinkName) -> dict[str, Any] | None:
    row = db.execute(_SHOWN.where(inbox.c.link == link).order_by(inbox.c.number.desc()).limit(1)).first()
    return row._asdict() if row else None


def message(db: sa.Connection, number: int) -> Record:
    if not (found := contents(db, [number])):
        raise NotFound("There is no such message. It may have been erased.")
    return found[0]


def dismiss(db: sa.Connection, number: int, user: User) -> None:
    message(db, number)
    if _update(db, [number], inbox.c.state == "unreadable", state="dismissed"):
        trail.record(db, None, user.name, "dismiss_message", f"Dismissed message {number}, which could not be read")


def read_again(db: sa.Connection, number: int) -> None:
    """As after a start with other reading options."""
    if message(db, number).fingerprint.startswith(_BROKEN):
        raise Conflict("This message was not accepted when it came. Have it sent again.")
    _update(db, [number], inbox.c.state.in_(["unreadable", "dismissed"]), state="waiting", note="")


def erase_list(db: sa.Connection, list_id: str) -> None:
    """The messages that a list was read from go with it."""
    _erase(db, inbox.c.list_id == list_id)


def erase_old(db: sa.Connection) -> None:
    done = inbox.c.state.in_(["read", "dismissed"]) & inbox.c.list_id.is_(None) & inbox.c.content.is_not(None)
    _erase(db, done & (inbox.c.received_at < now() - KEPT_FOR))


def _erase(db: sa.Connection, condition: sa.ColumnElement[bool]) -> None:
    db.execute(inbox_parts.delete().where(inbox_parts.c.message.in_(sa.select(inbox.c.number).where(condition))))
    db.execute(inbox.update().where(condition).values(_ERASED))


def _update(db: sa.Connection, numbers: Sequence[int], *conditions: sa.ColumnElement[bool], **values: Any) -> int:
    return db.execute(inbox.update().where(inbox.c.number.in_(numbers), *conditions).values(values)).rowcount
