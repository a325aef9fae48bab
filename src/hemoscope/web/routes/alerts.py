"""Urgent results that nobody has acknowledged."""

from fastapi import APIRouter

from hemoscope.store import alerts
from hemoscope.web.routes.common import Document, Served, Someone

router = APIRouter(prefix="/alerts", tags=["Alerts"])


@router.get("")
def list_open_alerts(service: Served) -> Document:
    """How many are open, and the fifty oldest with how their messages fared."""
    with service.store.database.reading() as db:
        return {"total": alerts.count_open(db), "alerts": alerts.find(db, alerts.OPEN, limit=50)}


@router.post("/{alert_id}/acknowledgment", status_code=204)
def acknowledge(service: Served, user: Someone, alert_id: str) -> None:
    service.store.acknowledge(alert_id, user.name)
