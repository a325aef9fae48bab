"""Keeping each specimen's one open alert in step with its urgent findings.

An acknowledgment covers the evidence that it showed. Anything beyond that opens an alert, but a finding that only
gained cells sends no second message: the clinician has heard of it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from hemoscope.cbc.sample import Sample
from hemoscope.store import specimens, trail, worklist
from hemoscope.store.accounts import ANALYSIS
from hemoscope.store.database import Record, insert_all, select_among
from hemoscope.store.grounds import Grounds
from hemoscope.store.schema import alerts, cases, deliveries, list_rows, new_id, now
from hemoscope.store.schema import runs as runs_table

UNDO_TIME = timedelta(seconds=30)  # a slip of the finger should not page a clinician
_FILM_PRIORITY = 315  # on the scale of `Sample.priority`: before a suspect count, and after a value far past critical


@dataclass
class _Standing:
    """What is known of one specimen, each oldest first."""

    specimen: specimens.Specimen
    cases: list[Record] = field(default_factory=list)
    urgent_runs: list[Record] = field(default_factory=list)
    alerts: list[Record] = field(default_factory=list)

    def urgent(self) -> list[tuple[Grounds, str | None]]:
        """Each with its case. A run that a case uses speaks through that case, where it can be dismissed."""
        found = [(Grounds.from_dict(each), case.id) for case in reversed(self.cases) for each in case.urgent or ()]
        for run in self.urgent_runs:
            if not run.replaced and all(case.run != run.id for case in self.cases):
                findings = Sample.from_dict(run.sample).findings
                found += [(Grounds.of(each, each.evidence), None) for each in findings if each.level == "urgent"]
        return found


def follow(
    db: sa.Connection,
    specimen_ids: Iterable[str],
    recipients: Sequence[str] = (),
    *,
    by: str = ANALYSIS.name,
    undoable: bool = False,
    list_id: str | None = None,
) -> None:
    """Open, update or withdraw these specimens' alerts. A list sends each recipient one message for all its samples."""
    standings = _standings(db, specimen_ids)
    new_alerts, alerted, moment = [], set(), now()
    messages: dict[tuple[str, str], dict[str, Any]] = {}
    for standing in standings:
        heard = _grounds(each for each in standing.alerts if each.acknowledged_at)
        shown: list[Grounds] = []
        case_ids = []
        for grounds, case_id in standing.urgent():
            if not grounds.covered_by([*heard, *shown]):
                shown.append(grounds)
                case_ids.append(case_id)
        current = _alert_for(standing, shown)
        for each in standing.alerts:
            if each is not current and not (each.acknowledged_at or each.withdrawn_at):
                if current:  # two specimens became one, or an acknowledgment was taken back: its messages go on
                    db.execute(alerts.update().where(alerts.c.id == each.id).values(withdrawn_at=moment, grounds=[]))
                else:
                    _withdraw(db, each, by)
        if not shown:
            continue

        alerted.add(standing.specimen.id)
        alert = _drawn_up(standing, current, shown, next(filter(None, case_ids), None))
        if current is None or current.withdrawn_at:
            alert["firm_at"] = moment + UNDO_TIME * undoable
        is_news = not all(each.continues(heard) for each in shown)
        for recipient in recipients if is_news else ():
            if recipient not in alert["told"]:
                alert["told"] = [*alert["told"], recipient]
                message = {"alert_id": alert["id"], "recipient": recipient, "due_at": alert["firm_at"]}
                messages.setdefault((list_id or alert["id"], recipient), message | {"list_id": list_id})
        if current:
            db.execute(alerts.update().where(alerts.c.id == current.id).values(alert))
        else:
            new_alerts.append(alert | {"created_at": moment})
    insert_all(db, alerts, new_alerts)
    insert_all(db, deliveries, list(messages.values()))
    for standing in standings:
        if standing.cases:
            worklist.rank_cases(db, standing.specimen.id, alerted=standing.specimen.id in alerted)


def _standings(db: sa.Connection, specimen_ids: Iterable[str]) -> list[_Standing]:
    found = {key: _Standing(each) for key, each in specimens.by_id(db, specimen_ids).items()}
    query = sa.select(*cases.c["id", "specimen", "run", "urgent"]).order_by(cases.c.created_at)
    for case in select_among(db, query, cases.c.specimen, found):
        found[case.specimen].cases.append(case)
    listed = sa.select(
        *runs_table.c["id", "specimen", "sample", "replaced", "priority"], *list_rows.c["list_id", "row"]
    )
    listed = listed.outerjoin(list_rows).where(runs_table.c.level == "urgent").order_by(runs_table.c.created_at)
    for run in select_among(db, listed, runs_table.c.specimen, found):
        found[run.specimen].urgent_runs.append(run)
    for alert in select_among(db, alerts.select().order_by(alerts.c.created_at), alerts.c.specimen, found):
        found[alert.specimen].alerts.append(alert)
    return list(found.values())


def _grounds(records: Iterable[Record]) -> list[Grounds]:
    return [Grounds.from_dict(each) for alert in records for each in alert.grounds]


def _alert_for(standing: _Standing, shown: list[Grounds]) -> Record | None:
    """The open alert, or else one that was withdrawn and whose cause is back, as after an undo."""
    if not shown:
        return None
    waiting = [each for each in standing.alerts if not each.acknowledged_at]
    back = (each for each in waiting if all(grounds.continues(_grounds([each])) for grounds in shown))
    return next((each for each in waiting if not each.withdrawn_at), None) or next(back, None)


def _drawn_up(standing: _Standing, current: Record | None, shown: list[Grounds], case_id: str | None) -> dict[str, Any]:
    """An alert's row."""
    alert: dict[str, Any] = {"id": new_id(), "edition": 0, "told": [], "list_id": None, "row": None}
    if current:
        alert = {name: getattr(current, name) for name in (*alert, "firm_at")}
        alert["edition"] += not all(each.covered_by(_grounds([current])) for each in shown)
    listed = next((run for run in reversed(standing.urgent_runs) if run.list_id and not run.replaced), None)
    if listed and not alert["list_id"]:
        alert |= {"list_id": listed.list_id, "row": listed.row}
    tube, on_film = standing.specimen.tube, any(each.case_id for each in shown)
    return alert | {
        "specimen": standing.specimen.id,
        "case_id": case_id or next((case.id for case in standing.cases), None),
        "title": tube.specimen_id or tube.patient_id or (f"Row {alert['row']}" if alert["row"] else ""),
        "text": " ".join(each.text for each in shown),
        "grounds": [each.to_dict() for each in shown],
        "priority": max(
            [_FILM_PRIORITY * on_film, *(run.priority for run in standing.urgent_runs if not run.replaced)]
        ),
        "withdrawn_at": None,
    }


def _withdraw(db: sa.Connection, alert: Record, by: str) -> None:
    """Its messages that have not gone out never will, except a list's, which speaks for other samples too."""
    unsent = deliveries.c.alert_id == alert.id, deliveries.c.sent_at.is_(None), deliveries.c.list_id.is_(None)
    stopped = set(db.scalars(deliveries.delete().where(*unsent).returning(deliveries.c.recipient)))
    told = [each for each in alert.told if each not in stopped]
    db.execute(alerts.update().where(alerts.c.id == alert.id).values(withdrawn_at=now(), told=told))
    if alert.case_id and alert.firm_at <= now():
        trail.record(db, alert.case_id, by, "withdraw", f"The alert no longer applies: {alert.text}")
