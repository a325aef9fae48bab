"""The call log: who told whom of an urgent result, when, and whether it was read back."""

import csv
import io
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import AwareDatetime, BaseModel, Field

from hemoscope.core.errors import InputError
from hemoscope.report.escaping import as_text
from hemoscope.store import specimens
from hemoscope.store.accounts import User
from hemoscope.store.database import Record
from hemoscope.store.details import Line
from hemoscope.store.schema import calls, now

_CLOCK_SLACK = timedelta(minutes=5)
_LONGEST_AGO = timedelta(days=7)
_COLUMNS = (
    *("called_at", "called_by", "told", "read_back", "specimen_id", "patient_id", "result"),
    *("alert_at", "minutes_to_call", "recorded_at", "taken_back_by"),
)


class Call(BaseModel):
    told: Line = Field(default="", description="Who took the call.")
    read_back: bool | None = Field(default=None, description="Whether they read the result back.")
    at: AwareDatetime | None = Field(default=None, description="When the call was made, if not now.")

    @property
    def words(self) -> str:
        read_back = {True: ", who read it back", False: ", who did not read it back", None: ""}[self.read_back]
        return f" Told {self.told}{read_back}." if self.told else ""


UNSAID = Call()


def record(db: sa.Connection, alert: Record, user: User, call: Call) -> None:
    """With the ids and the result as they stand, which later corrections leave alone."""
    if call.at and not alert.created_at - _LONGEST_AGO <= call.at <= now() + _CLOCK_SLACK:
        raise InputError("The time of the call lies in the future, or long before the result.")
    tube = specimens.by_id(db, [alert.specimen])[alert.specimen].tube
    entry = {"called_at": call.at or now(), "called_by": user.name, "told": call.told, "read_back": call.read_back}
    entry |= {"specimen_id": tube.specimen_id, "patient_id": tube.patient_id, "result": alert.text}
    db.execute(calls.insert().values(**entry, alert=alert.id, specimen=alert.specimen, alert_at=alert.created_at))


def take_back(db: sa.Connection, alert: Record, user: User) -> None:
    """The entry stays, and says so."""
    standing = calls.update().where(calls.c.alert == alert.id, calls.c.taken_back_by.is_(None))
    db.execute(standing.values(taken_back_by=user.name))


def of_month(db: sa.Connection, year: int, month: int) -> list[dict[str, Any]]:
    """By the server's local time, oldest first."""
    start, end = (datetime(year + each // 12, each % 12 + 1, 1).astimezone() for each in (month - 1, month))
    rows = db.execute(calls.select().where(calls.c.called_at >= start, calls.c.called_at < end).order_by("called_at"))
    entries = (row._asdict() | {"minutes_to_call": _minutes(row.called_at - row.alert_at)} for row in rows)
    return [{name: entry[name] for name in _COLUMNS} for entry in entries]


def as_csv(entries: list[dict[str, Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([_COLUMNS, *([_cell(entry[name]) for name in _COLUMNS] for entry in entries)])
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark


def _minutes(wait: timedelta) -> int:
    return max(0, round(wait.total_seconds() / 60))


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone().isoformat(" ", "seconds")
    if isinstance(value, bool):
        return "yes" if value else "no"
    return as_text(value) if isinstance(value, str) else value
