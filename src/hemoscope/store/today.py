"""The bench: each tube of the last 24 hours, and what it still needs."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

import sqlalchemy as sa

from hemoscope.cbc.sample import Sample
from hemoscope.store import alerts, lis_orders, lis_outbox, receipts, specimens
from hemoscope.store.accounts import User
from hemoscope.store.database import Record, select_among
from hemoscope.store.errors import NotFound
from hemoscope.store.following import ON_THE_BENCH
from hemoscope.store.schema import alerts as alerts_table
from hemoscope.store.schema import inbox_parts, list_rows, now, runs
from hemoscope.store.schema import specimens as specimens_table
from hemoscope.store.search import matching

Task = Literal["call", "rerun", "film", "look", "done"]
TASKS: tuple[Task, ...] = ("call", "rerun", "film", "look", "done")
_FOUND_BY_SCAN = 7 * ON_THE_BENCH
_LIGHT = runs.c["id", "specimen", "created_at", "level", "priority", "action", "needs_film", "replaced", "done_by"]
_RUNS = sa.select(*_LIGHT, specimens_table.c.folded_label)
_LISTED_RUNS: Any = _RUNS.join(specimens_table).where(sa.exists().where(list_rows.c.run == runs.c.id))


@dataclass
class _Tube:
    runs: list[Record] = field(default_factory=list)  # oldest first
    case: Record | None = None
    alerted: bool = False
    stat: bool = False

    @property
    def standing(self) -> list[Record]:
        return [run for run in self.runs if not run.replaced]

    @property
    def run(self) -> Record:
        return (self.standing or self.runs)[-1]

    @property
    def tasks(self) -> list[Task]:
        """A rerun is answered by a later run, and a film by a signature. Only an acknowledgment answers a call."""
        signed, run = bool(self.case and self.case.summary["stage"] == "signed"), self.run
        is_open = bool(self.standing) and not (run.done_by or signed)
        wanted: dict[Task, bool] = {
            "call": self.alerted,
            "rerun": is_open and "rerun" in (run.action or "") and len(self.standing) == 1,
            "film": is_open and (bool(self.case) or any(each.needs_film for each in self.standing)),
        }
        wanted["look"] = is_open and run.level in ("review", "insufficient") and not any(wanted.values())
        # As for platelet clumps, the count's own advice may put the bench before the call.
        call_waits = run.level == "urgent" and not (run.action or "phone").startswith("phone")
        tasks = [task for task, needed in wanted.items() if needed]
        return sorted(tasks, key=lambda task: call_waits and task == "call") or ["done"]

    @property
    def place(self) -> tuple[Any, ...]:
        tasks, arrived = self.tasks, self.run.created_at.timestamp()
        if tasks == ["done"]:
            return True, -arrived
        return False, not self.alerted, not self.stat, tasks == ["look"], -self.run.priority, arrived


def page(db: sa.Connection, *, task: Task | None, query: str, offset: int, limit: int) -> dict[str, Any]:
    """Calls first, then STAT, then the sickest. What is done comes last, newest first. An open call never ages out."""
    alerted = runs.c.specimen.in_(sa.select(alerts_table.c.specimen).where(alerts.OPEN))
    recent = sa.select(runs.c.specimen).where(runs.c.created_at > now() - ON_THE_BENCH)
    tubes = _tubes(db, runs.c.specimen.in_(recent) | alerted, *matching(runs.c.search, query))
    counts = Counter(each for tube in tubes for each in tube.tasks)
    chosen = sorted((tube for tube in tubes if task in (None, *tube.tasks)), key=lambda tube: tube.place)
    lines = _lines(db, chosen[offset : offset + limit])
    return {"total": len(chosen), "counts": {each: counts[each] for each in TASKS}, "samples": lines}


def scanned(db: sa.Connection, barcode: str) -> list[dict[str, Any]]:
    """The tubes of the last week with this id, newest first."""
    labeled = specimens_table.c.folded_label == barcode.casefold(), runs.c.created_at > now() - _FOUND_BY_SCAN
    return _lines(db, _tubes(db, *labeled)[::-1]) if barcode else []


def set_done(db: sa.Connection, run_id: str, user: User, *, done: bool) -> None:
    """For what was seen to away from the workbench, such as a film read at the microscope."""
    receipts.claim(db, user.request)
    if not db.execute(runs.update().where(runs.c.id == run_id).values(done_by=user.name if done else None)).rowcount:
        raise NotFound("There is no such sample. Its list may have been deleted.")


def _tubes(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[_Tube]:
    tubes: dict[str, _Tube] = {}
    for run in db.execute(_LISTED_RUNS.where(*conditions).order_by(runs.c.created_at)):
        tubes.setdefault(run.specimen, _Tube()).runs.append(run)
    for specimen, case in specimens.first_cases(db, tubes).items():
        tubes[specimen].case = case
    for specimen in tubes.keys() & set(db.scalars(sa.select(alerts_table.c.specimen).where(alerts.OPEN))):
        tubes[specimen].alerted = True
    labels = lis_orders.stat_tubes(db)
    ordered = specimens.by_id(db, (key for key, tube in tubes.items() if tube.run.folded_label in labels)).values()
    for each, order in zip(ordered, lis_orders.of_tubes(db, [(it.tube, it.created_at) for it in ordered]), strict=True):
        tubes[each.id].stat = bool(order and order.priority == "stat")
    by_run = {run.id: tube for tube in tubes.values() for run in tube.runs}
    for part in select_among(db, sa.select(inbox_parts.c.run).where(inbox_parts.c.stat), inbox_parts.c.run, by_run):
        by_run[part.run].stat = True
    return list(tubes.values())


def _lines(db: sa.Connection, tubes: list[_Tube]) -> list[dict[str, Any]]:
    keys, run_ids = [tube.run.specimen for tube in tubes], [tube.run.id for tube in tubes]
    known, clashes = specimens.by_id(db, keys), specimens.clashes(db, keys)
    orders = lis_orders.of_tubes(db, [(known[key].tube, known[key].created_at) for key in keys])
    listed = sa.select(runs.c.id, runs.c.sample, *list_rows.c["list_id", "row"]).join(list_rows)
    stored = {row.id: row for row in select_among(db, listed, runs.c.id, run_ids)}
    names = {row.run: row.name for row in select_among(db, inbox_parts.select(), inbox_parts.c.run, run_ids)}
    alert_of = alerts.latest_of(db, keys)
    sent = lis_outbox.of_cases(db, (tube.case.id for tube in tubes if tube.case))
    lines = []
    for tube, key, order in zip(tubes, keys, orders, strict=True):
        run, case, alert = stored[tube.run.id], tube.case, alert_of.get(key)
        sample = Sample.from_dict(run.sample)
        line = sample.to_dict() | {"list_id": run.list_id, "row": run.row, "run": run.id}
        in_lis = order.patient.name if order and not lis_orders.doubt(sample, order) else ""
        line |= {"specimen": key, "patient_name": in_lis or names.get(run.id, ""), "stat": tube.stat}
        line |= {"tasks": tube.tasks, "done_by": tube.run.done_by, "received_at": tube.run.created_at}
        line |= {"runs": len(tube.standing), "withdrawn": not tube.standing}
        line |= {"alert": alert and alerts.public_id(alert), "alert_text": alert and alert.text}
        line["acknowledged_by"] = alert and alert.acknowledged_by
        line["case"] = case and {"id": case.id, "stage": case.summary["stage"], "lis": sent.get(case.id)}
        if other := clashes.get(key):
            line["problems"].append(f"This specimen id is also patient {other}'s: check both labels.")
        lines.append(line)
    return lines
