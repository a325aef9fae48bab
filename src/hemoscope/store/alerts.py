"""Alerts as people see them: listing, acknowledging, and dealing with a message that failed."""

from collections.abc import Callable, Iterable
from typing import Any

import sqlalchemy as sa

from hemoscope.store import alerting, calls, receipts, trail
from hemoscope.store.accounts import User
from hemoscope.store.database import Record, select_among
from hemoscope.store.errors import Conflict, NotFound
from hemoscope.store.outbox import FAILED
from hemoscope.store.schema import alerts, cases, deliveries, now

OPEN = alerts.c.acknowledged_at.is_(None) & alerts.c.withdrawn_at.is_(None)
UNDELIVERED = alerts.c.id.in_(sa.select(deliveries.c.alert_id).where(FAILED))
MOST_PRESSING_FIRST = alerts.c.priority.desc(), alerts.c.created_at, alerts.c.row
_SHOWN = (
    *("case_id", "list_id", "row", "title", "text"),
    *("created_at", "firm_at", "acknowledged_by", "acknowledged_at", "withdrawn_at"),
)


def public_id(alert: Record) -> str:
    """It changes when the alert gains evidence, so that nobody acknowledges what they have not read."""
    return f"{alert.id}.{alert.edition}" if alert.edition else str(alert.id)


def find(
    db: sa.Connection, *conditions: sa.ColumnElement[bool], offset: int = 0, limit: int | None = None
) -> list[dict[str, Any]]:
    """Alerts, each with how its own messages and those of its list fared."""
    query = alerts.select().where(*conditions).order_by(*MOST_PRESSING_FIRST).offset(offset).limit(limit)
    if not (found := db.execute(query).all()):
        return []
    list_ids = {each.list_id for each in found} - {None}
    theirs = deliveries.c.alert_id.in_([each.id for each in found]) | deliveries.c.list_id.in_(list_ids)
    messages = db.execute(deliveries.select().where(theirs).order_by(deliveries.c.recipient)).all()
    return [
        {name: getattr(alert, name) for name in _SHOWN}
        | {"id": public_id(alert), "codes": [each["code"] for each in alert.grounds]}
        | {"lines": list(dict.fromkeys(each["text"] for each in alert.grounds)) or [alert.text]}
        | {"deliveries": [each._asdict() for each in messages if _speaks_for(each, alert)]}
        for alert in found
    ]


def of_specimen(db: sa.Connection, specimen: str) -> dict[str, list[dict[str, Any]]]:
    """Its alerts. One that was withdrawn matters only if somebody was told, and may need telling again."""
    found = sorted(find(db, alerts.c.specimen == specimen), key=lambda each: each["created_at"])

    def with_message(alert: dict[str, Any], test: Callable[[dict[str, Any]], Any]) -> bool:
        return any(map(test, alert["deliveries"]))

    withdrawn = [each for each in found if each["withdrawn_at"] and each["codes"]]  # with none, another took it in
    return {
        "alerts": [each for each in found if not each["withdrawn_at"]],
        "withdrawn_alerts": [each for each in withdrawn if with_message(each, lambda it: it["sent_at"])],
        "undelivered": [each for each in found if with_message(each, lambda it: it["error"] and not it["handled_by"])],
    }


def latest_of(db: sa.Connection, specimens: Iterable[str]) -> dict[str, Record]:
    """Each specimen's open alert, or else the last one that was acknowledged."""
    open_last = alerts.select().where(alerts.c.withdrawn_at.is_(None)).order_by(OPEN, alerts.c.created_at)
    return {each.specimen: each for each in select_among(db, open_last, alerts.c.specimen, specimens)}


def count_open(db: sa.Connection) -> int:
    return db.scalar(sa.select(sa.func.count()).select_from(alerts).where(OPEN)) or 0


def acknowledge(db: sa.Connection, alert_id: str, user: User, call: calls.Call = calls.UNSAID) -> None:
    alert = _claimed(db, alert_id, user)
    if alert_id != public_id(alert):
        raise Conflict("This alert has changed since you saw it. Read it again, then acknowledge it.")
    if not (alert.acknowledged_at or alert.withdrawn_at):
        _set_acknowledged(db, alert, user, acknowledged_by=user.name, acknowledged_at=now())
        _record(db, alert, user, "acknowledge", f"Acknowledged the alert: {alert.text}{call.words}")
    if not (alert.acknowledged_at or alert.withdrawn_at) or call.told:  # a call that was made is logged all the same
        calls.record(db, alert, user, call)


def reopen(db: sa.Connection, alert_id: str, user: User) -> None:
    """Take back an acknowledgment."""
    if (alert := _claimed(db, alert_id, user)).acknowledged_at:
        _set_acknowledged(db, alert, user, acknowledged_by=None, acknowledged_at=None)
        calls.take_back(db, alert, user)
        _record(db, alert, user, "reopen", f"Took back the acknowledgment of the alert: {alert.text}")


def follow_up(db: sa.Connection, alert_id: str, user: User) -> None:
    """Someone has passed the result on in another way, so its failed messages are no longer tried or shown."""
    _change_failed(db, _claimed(db, alert_id, user), user, "Dealt with", handled_by=user.name, due_at=None)


def resend(db: sa.Connection, alert_id: str, user: User) -> None:
    _change_failed(db, _claimed(db, alert_id, user), user, "Sent again", attempts=0, due_at=now())


def _claimed(db: sa.Connection, alert_id: str, user: User) -> Record:
    receipts.claim(db, user.request)
    if (alert := db.execute(alerts.select().where(alerts.c.id == alert_id.partition(".")[0])).first()) is None:
        raise NotFound("There is no such alert.")
    return alert


def _speaks_for(message: Record, alert: Record) -> bool:
    of_its_list = message.list_id and message.list_id == alert.list_id and message.recipient in alert.told
    return bool(message.alert_id == alert.id or of_its_list)


def _set_acknowledged(db: sa.Connection, alert: Record, user: User, **values: Any) -> None:
    db.execute(alerts.update().where(alerts.c.id == alert.id).values(values))
    alerting.follow(db, [alert.specimen], by=user.name)


def _change_failed(db: sa.Connection, alert: Record, user: User, verb: str, **values: Any) -> None:
    for message in db.execute(deliveries.select().where(FAILED)).all():
        if _speaks_for(message, alert):
            this = deliveries.c.alert_id == message.alert_id, deliveries.c.recipient == message.recipient
            db.execute(deliveries.update().where(*this).values(values))
            _record(db, alert, user, "message", f"{verb}: the failed message to {message.recipient}")


def _record(db: sa.Connection, alert: Record, user: User, action: str, text: str) -> None:
    for case_id in db.scalars(sa.select(cases.c.id).where(cases.c.specimen == alert.specimen)).all():
        trail.record(db, case_id, user.name, action, text)
