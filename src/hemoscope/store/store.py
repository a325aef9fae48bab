"""The open store, and the one way in which a case changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import sqlalchemy as sa

from hemoscope.core.home import home_folder
from hemoscope.screening.limits import Limits
from hemoscope.store import alerts, trail, worklist
from hemoscope.store.accounts import Accounts
from hemoscope.store.case import Case, CaseLoader, case_record
from hemoscope.store.database import Record, open_database
from hemoscope.store.errors import Conflict, NotFound
from hemoscope.store.originals import Originals
from hemoscope.store.schema import alerts as alerts_table
from hemoscope.store.schema import cases, now

if TYPE_CHECKING:
    from hemoscope.cbc.result import CbcResult


@dataclass
class Edit:
    """A change to one case, in progress under that case's lock."""

    db: sa.Connection
    before: Record
    user_name: str
    values: dict[str, Any] = field(default_factory=dict)  # new values for its row in `cases`
    after: Case = field(init=False)  # set once the block has ended

    def record(self, action: str, text: str, **data: Any) -> None:
        trail.record(self.db, self.before.id, self.user_name, action, text, **data)


class Store:
    def __init__(
        self,
        home: Path | None = None,
        *,
        channels: alerts.Channels | None = None,
        limits: Path | None = None,
        models: Path | None = None,
    ) -> None:
        self.limits = Limits.read(limits) if limits else Limits()
        self._cbc_settings: dict[str, Any] = {"limits": limits, "models": models}
        self.home = home or home_folder()
        self.originals = Originals(self.home)
        self.database = open_database(self.home)
        self.accounts = Accounts(self.database)
        self.loader = CaseLoader(self.limits)
        self.channels = channels or alerts.Channels()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def screen_cbc(self, source: Any, **options: Any) -> "CbcResult":
        from hemoscope.cbc.screen import screen_cbc  # imports polars, which a restart should not wait for

        return screen_cbc(source, **self._cbc_settings, **options)

    def case(self, case_id: str) -> Case:
        with self.database.reading() as db:
            return self.loader.load(db, case_id)

    @contextmanager
    def editing(self, case_id: str, user_name: str, seen: int | None = None) -> Iterator[Edit]:
        """Change a case, then bring its worklist line and its alert up to date, all in one transaction.

        `seen` is the revision that a reviewer was looking at. Photos and their analysis only add to a case, so they
        pass None and stand in nobody's way.
        """
        with self.database.writing() as db, self.editing_in(db, case_id, user_name, seen) as edit:
            yield edit

    @contextmanager
    def editing_in(self, db: sa.Connection, case_id: str, user_name: str, seen: int | None = None) -> Iterator[Edit]:
        before = case_record(db, case_id, lock=True)
        revision = before.revision + 1
        edit = Edit(db, before, user_name, {"revision": revision})
        if seen is not None:
            if not before.edited_revision <= seen <= before.revision:
                raise Conflict("Someone else changed this case in the meantime. Check it, then repeat your change.")
            edit.values["edited_revision"] = revision
        yield edit
        db.execute(cases.update().where(cases.c.id == case_id).values(edit.values))
        edit.after = self._publish(db, case_id, undoable=seen is not None)

    def acknowledge(self, alert_id: str, user_name: str) -> None:
        this = alerts_table.c.id == alert_id
        with self.database.writing() as db:
            if (alert := db.execute(alerts_table.select().where(this)).first()) is None:
                raise NotFound("There is no such alert.")
            if alert.case_id:
                case_record(db, alert.case_id, lock=True)
            seen = {"acknowledged_by": user_name, "acknowledged_at": now()}
            if db.execute(alerts_table.update().where(this, alerts.OPEN).values(seen)).rowcount and alert.case_id:
                trail.record(db, alert.case_id, user_name, "acknowledge", f"Acknowledged the alert: {alert.text}")
                self._publish(db, alert.case_id, undoable=False)

    def _publish(self, db: sa.Connection, case_id: str, *, undoable: bool) -> Case:
        case = self.loader.load(db, case_id)
        if case.record.waiting_since:  # the first few photos of an upload are no basis for paging anyone
            alerted = bool(alerts.find(db, alerts_table.c.case_id == case_id, alerts.OPEN))
        else:
            urgent = [finding for finding in case.result.findings if finding.level == "urgent"]
            recipients = self.channels.recipients(case.details.clinician_email)
            alerted = alerts.follow_case(db, case_id, case.ids["specimen_id"], urgent, recipients, undoable=undoable)
        db.execute(cases.update().where(cases.c.id == case_id).values(worklist.line_of(case, alerted=alerted)))
        return case
