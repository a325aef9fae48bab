"""Urgent results that nobody has acknowledged, and messages that did not get through."""

from fastapi import APIRouter

from hemoscope.store import alerts, calls
from hemoscope.web.routes.common import Document, Limit, Offset, Served, Someone

router = APIRouter(prefix="/alerts", tags=["Alerts"])
_MOST_UNDELIVERED = 200


@router.get("")
def list_open_alerts(service: Served, offset: Offset = 0, limit: Limit = 50) -> Document:
    """The open alerts, most pressing first. `undelivered` are those, open or not, with a failed message."""
    with service.store.database.reading() as db:
        return {
            "total": alerts.count_open(db),
            "alerts": alerts.find(db, alerts.OPEN, offset=offset, limit=limit),
            "undelivered": alerts.find(db, alerts.UNDELIVERED, limit=_MOST_UNDELIVERED),
        }


@router.post("/{alert_id}/acknowledgment", status_code=204)
def acknowledge(service: Served, user: Someone, alert_id: str, call: calls.Call = calls.UNSAID) -> None:
    """It goes in the call log. An alert's id changes when it gains evidence, and the earlier id is then refused."""
    with service.store.database.writing() as db:
        alerts.acknowledge(db, alert_id, user, call)


@router.delete("/{alert_id}/acknowledgment", status_code=204)
def take_back_acknowledgment(service: Served, user: Someone, alert_id: str) -> None:
    with service.store.database.writing() as db:
        alerts.reopen(db, alert_id, user)


@router.post("/{alert_id}/follow-up", status_code=204)
def follow_up(service: Served, user: Someone, alert_id: str) -> None:
    """Say that the result was passed on in another way. Its failed messages are no longer tried or listed."""
    with service.store.database.writing() as db:
        alerts.follow_up(db, alert_id, user)


@router.post("/{alert_id}/resend", status_code=204)
def resend(service: Served, user: Someone, alert_id: str) -> None:
    """Try its failed messages again now."""
    with service.store.database.writing() as db:
        alerts.resend(db, alert_id, user)
