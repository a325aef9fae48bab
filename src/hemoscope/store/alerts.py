"""Urgent results stay open until someone acknowledges them, and go once to each recipient."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from hemoscope.core.findings import Finding
from hemoscope.store.database import Database, Record
from hemoscope.store.schema import alerts, deliveries, new_id, now

WEBHOOK = "webhook"
UNDO_TIME = timedelta(seconds=30)  # a slip of the finger should not page a clinician
MAX_ATTEMPTS = 30  # about five hours
_SENDING_TIME = timedelta(seconds=45)  # after this, a delivery that was claimed and never settled is tried again
_LONGEST_WAIT_S = 900

OPEN = alerts.c.acknowledged_at.is_(None)


@dataclass(frozen=True)
class Channels:
    """Which ways out the lab has set up."""

    webhook: bool = False
    mail: bool = False

    def recipients(self, clinician_email: str) -> list[str]:
        return [WEBHOOK] * self.webhook + [clinician_email] * (self.mail and bool(clinician_email))


def follow_case(
    db: sa.Connection, case_id: str, title: str, urgent: Sequence[Finding], recipients: list[str], *, undoable: bool
) -> bool:
    """Keep a case's alert in step with its urgent findings, and say whether one is open.

    A finding that was acknowledged never alerts again; a new one does.
    """
    earlier = db.execute(alerts.select().where(alerts.c.case_id == case_id)).all()
    current = next((alert for alert in earlier if alert.acknowledged_at is None), None)
    acknowledged = {code for alert in earlier if alert is not current for code in alert.codes}
    new = [finding for finding in urgent if finding.code not in acknowledged]
    if current and not new and current.firm_at > now():
        db.execute(alerts.delete().where(alerts.c.id == current.id))
        return False
    if not (current or new):
        return False

    values: dict[str, Any] = {"title": title}
    if new:
        values |= {"text": " ".join(each.text for each in new), "codes": [each.code for each in new]}
    if current:
        alert_id, firm_at = current.id, current.firm_at
        db.execute(alerts.update().where(alerts.c.id == alert_id).values(values))
    else:
        alert_id, firm_at = new_id(), now() + UNDO_TIME * undoable
        db.execute(alerts.insert().values(id=alert_id, case_id=case_id, firm_at=firm_at, **values))
    queued = set(db.scalars(sa.select(deliveries.c.recipient).where(deliveries.c.alert_id == alert_id)))
    for recipient in set(recipients) - queued:
        db.execute(deliveries.insert().values(alert_id=alert_id, recipient=recipient, due_at=firm_at))
    return True


def raise_for_samples(db: sa.Connection, list_id: str, samples: list[dict[str, Any]], recipients: list[str]) -> None:
    """An alert for each urgent sample (its row, title and text), and one message for the whole list."""
    if samples:
        rows = [sample | {"id": new_id(), "list_id": list_id} for sample in samples]
        db.execute(alerts.insert(), rows)
        for recipient in recipients:
            db.execute(deliveries.insert().values(alert_id=rows[0]["id"], recipient=recipient, due_at=now()))


def find(db: sa.Connection, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> list[dict[str, Any]]:
    """Alerts, oldest first, each with how its messages fared."""
    query = sa.select(alerts).where(*conditions).order_by(alerts.c.created_at, alerts.c.row).limit(limit)
    found: dict[str, dict[str, Any]] = {row.id: row._asdict() | {"deliveries": []} for row in db.execute(query)}
    if found:
        for row in db.execute(deliveries.select().where(deliveries.c.alert_id.in_(found))):
            found[row.alert_id]["deliveries"].append(row._asdict())
    return list(found.values())


def count_open(db: sa.Connection) -> int:
    return db.scalar(sa.select(sa.func.count()).select_from(alerts).where(OPEN)) or 0


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def claim(self) -> Record | None:
        """The next message that is due, now hidden from other senders for as long as sending can take."""
        columns = *deliveries.c["alert_id", "recipient", "attempts"], *alerts.c["case_id", "list_id", "created_at"]
        due = sa.select(*columns).join(alerts).where(deliveries.c.due_at <= now())
        due = due.order_by(deliveries.c.due_at).limit(1)
        with self._database.reading() as db:
            if db.execute(due).first() is None:
                return None
        with self._database.writing() as db:
            if message := db.execute(due.with_for_update(skip_locked=True, of=deliveries)).first():
                _update(db, message, due_at=now() + _SENDING_TIME, attempts=message.attempts + 1)
            return message

    def settle(self, message: Record, error: str | None) -> None:
        with self._database.writing() as db:
            if error is None:
                _update(db, message, due_at=None, sent_at=now(), error=None)
            else:
                wait = timedelta(seconds=min(2**message.attempts, _LONGEST_WAIT_S))
                _update(db, message, due_at=now() + wait if message.attempts + 1 < MAX_ATTEMPTS else None, error=error)


def _update(db: sa.Connection, message: Record, **values: Any) -> None:
    this = deliveries.c.alert_id == message.alert_id, deliveries.c.recipient == message.recipient
    db.execute(deliveries.update().where(*this).values(values))
