"""The open store, and the one way in which a case changes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self

import sqlalchemy as sa

from hemoscope.cbc.sample import Sample
from hemoscope.core.home import home_folder
from hemoscope.screening.limits import Limits
from hemoscope.store import alerting, conflicts, receipts, trail, worklist
from hemoscope.store.accounts import Accounts, User
from hemoscope.store.case import Case, CaseLoader, case_record
from hemoscope.store.database import Record, open_database
from hemoscope.store.errors import Conflict
from hemoscope.store.originals import Originals
from hemoscope.store.outbox import Channels
from hemoscope.store.reserve import Reserve
from hemoscope.store.schema import cases

if TYPE_CHECKING:
    from hemoscope.cbc.result import CbcResult

_P = ParamSpec("_P")


@dataclass
class Edit:
    """A change to one case, in progress."""

    db: sa.Connection
    before: Record
    user: User
    values: dict[str, Any]  # new values for its row in `cases`
    specimens: set[str] = field(default_factory=set)  # any besides the case's own whose alerts it may affect
    after: Case = field(init=False)  # set once the block has ended

    @property
    def revision(self) -> int:
        return int(self.before.revision + 1)

    def record(self, action: str, text: str, **data: Any) -> None:
        trail.record(self.db, self.before.id, self.user.name, action, text, **data)

    def mark_changed(self, *names: str) -> None:
        self.values["changed"] = self.values.get("changed", self.before.changed) | dict.fromkeys(names, self.revision)


class Store:
    def __init__(
        self,
        home: Path | None = None,
        *,
        channels: Channels | None = None,
        limits: Path | None = None,
        models: Path | None = None,
    ) -> None:
        self.limits = Limits.read(limits) if limits else Limits()
        self._cbc_settings: dict[str, Any] = {"limits": limits, "models": models}
        self.home = home or home_folder()
        self.originals = Originals(self.home)
        self.reserve = Reserve(self.home)
        self.database = self.reserve.backing(lambda: open_database(self.home))
        self.accounts = Accounts(self.database)
        self.loader = CaseLoader(self.limits)
        self.channels = channels or Channels()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def screen_cbc(self, source: Any, **options: Any) -> "CbcResult":
        from hemoscope.cbc.screen import screen_cbc  # imports polars, which a restart should not wait for

        return screen_cbc(source, **self._cbc_settings, **options)

    def rescreen(self, samples: Sequence[tuple[Sample, Sequence[Sample]]]) -> list[Sample]:
        from hemoscope.cbc.screen import rescreen_all

        return rescreen_all(samples, **self._cbc_settings)

    def case(self, case_id: str) -> Case:
        with self.database.reading() as db:
            return self.loader.load(db, case_id)

    @contextmanager
    def editing(self, case_id: str, user: User, seen: int | None = None) -> Iterator[Edit]:
        """Change a case, then bring its worklist line and its alert up to date, all in one transaction.

        `seen` is the revision that a reviewer was looking at, and their change to a signed case starts an amendment.
        Photos and their analysis only add to a case, so they pass None and stand in nobody's way.
        """
        with self.database.writing() as db:
            receipts.claim(db, user.request)
            with self.editing_in(db, case_id, user, seen) as edit:
                yield edit

    @contextmanager
    def editing_in(self, db: sa.Connection, case_id: str, user: User, seen: int | None = None) -> Iterator[Edit]:
        before = case_record(db, case_id)
        edit = Edit(db, before, user, {"revision": before.revision + 1})
        if seen is not None:
            if seen > before.revision:
                raise Conflict("This case has no such revision. Load it again, then repeat your change.")
            if before.stage == "signed" and before.changed.get("signed", 0) > seen:
                raise Conflict(f"This case was signed in the meantime (last changed by {before.edited_by}).")
            edit.values |= {"edited_revision": edit.revision, "edited_by": user.name}
            if before.stage == "signed":
                edit.values |= {"stage": "amending", "late_photos": 0}
        yield edit
        db.execute(cases.update().where(cases.c.id == case_id).values(edit.values))
        case = edit.after = self.loader.load(db, case_id)
        publish(db, case)
        recipients = self.channels.recipients(case.details.clinician_email)
        alerting.follow(db, [case.record.specimen], recipients, by=user.name, undoable=seen is not None)
        alerting.follow(db, edit.specimens - {case.record.specimen}, by=user.name)


def publish(db: sa.Connection, case: Case) -> None:
    """Write what the worklist, alerts and later changes need to know of a case."""
    standing = [*case.late_findings, *(case.grounds[each.code] for each in case.result.findings)]
    urgent = [each.to_dict() for each in standing if each.level == "urgent"]
    if case.record.waiting_since:  # the first few photos of an upload are no basis for paging anyone; a count is
        earlier = case.record.urgent or ()
        urgent = [*(each for each in earlier if each["case_id"]), *(each for each in urgent if not each["case_id"])]
    values = worklist.line_of(case) | {"urgent": urgent, "changed": conflicts.with_findings_dated(case)}
    db.execute(cases.update().where(cases.c.id == case.id).values(values))


def repeatable(change: Callable[Concatenate[Store, str, _P], Case]) -> Callable[Concatenate[Store, str, _P], Case]:
    """For a change to a case: a request that was carried out before gives the case as it stands."""

    @wraps(change)
    def once(store: Store, case_id: str, /, *arguments: _P.args, **options: _P.kwargs) -> Case:
        try:
            return change(store, case_id, *arguments, **options)
        except receipts.AlreadyDone:
            return store.case(case_id)

    return once
