"""Messages about alerts. Each is written with its alert, goes once, and is tried again while it fails."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from hemoscope.store.database import Database, Record
from hemoscope.store.schema import alerts, deliveries, now

WEBHOOK = "webhook"
MAX_ATTEMPTS = 30  # about five hours
FAILED = (deliveries.c.error > "") & deliveries.c.handled_by.is_(None)  # and nobody has dealt with it
_SENDING_TIME = timedelta(seconds=45)  # after this, a delivery that was claimed and never settled is tried again
_LONGEST_WAIT_S = 900


@dataclass(frozen=True)
class Channels:
    """Which ways out the lab has set up."""

    webhook: bool = False
    mail: bool = False
    lis: bool = False

    def recipients(self, clinician_email: str) -> list[str]:
        return [WEBHOOK] * self.webhook + [clinician_email] * (self.mail and bool(clinician_email))


class Outbox:
    """The webhook's messages, or the e-mails. Each kind has its own sender, so one that hangs holds up no other."""

    def __init__(self, database: Database, *, webhook: bool) -> None:
        self._database = database
        self._of_its_kind = deliveries.c.recipient == WEBHOOK if webhook else deliveries.c.recipient != WEBHOOK

    def claim(self) -> Record | None:
        """The next message that is due, now hidden from other senders for as long as sending can take."""
        case_id = sa.case((deliveries.c.list_id.is_(None), alerts.c.case_id)).label("case_id")
        list_id = sa.func.coalesce(deliveries.c.list_id, alerts.c.list_id).label("list_id")
        columns = *deliveries.c["alert_id", "recipient", "attempts"], *alerts.c["id", "edition", "created_at"]
        due: Any = sa.select(*columns, case_id, list_id).join_from(deliveries, alerts)
        due = due.where(deliveries.c.due_at <= now(), self._of_its_kind).order_by(deliveries.c.due_at).limit(1)
        with self._database.reading() as db:
            if db.execute(due).first() is None:
                return None
        with self._database.writing() as db:
            if message := db.execute(due).first():
                _update(db, message, due_at=now() + _SENDING_TIME, attempts=message.attempts + 1)
            return message

    def settle(self, message: Record, error: str | None) -> None:
        with self._database.writing() as db:
            if error is None:
                _update(db, message, due_at=None, sent_at=now(), error=None)
            else:
                wait = timedelta(seconds=min(2**message.attempts, _LONGEST_WAIT_S))
                again = now() + wait if message.attempts + 1 < MAX_ATTEMPTS else None
                _update(db, message, deliveries.c.handled_by.is_(None), due_at=again, error=error)


def _update(db: sa.Connection, message: Record, *conditions: sa.ColumnElement[bool], **values: Any) -> None:
    this = deliveries.c.alert_id == message.alert_id, deliveries.c.recipient == message.recipient
    db.execute(deliveries.update().where(*this, *conditions).values(values))
