"""Bringing stored counts and open cases in step with what has arrived since. A signed case is never changed."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any, Literal

import sqlalchemy as sa

from hemoscope.cbc.sample import Sample
from hemoscope.links.orders import LisOrder
from hemoscope.store import alerting, context, intake, lis_orders, runs, specimens
from hemoscope.store.accounts import User
from hemoscope.store.blood_count import stored_cbc
from hemoscope.store.case import Case, case_record
from hemoscope.store.database import Record, select_among
from hemoscope.store.details import Details
from hemoscope.store.errors import Conflict
from hemoscope.store.schema import cases, now
from hemoscope.store.schema import runs as runs_table
from hemoscope.store.schema import specimens as specimens_table
from hemoscope.store.store import Edit, Store
from hemoscope.store.tubes import Tube

ON_THE_BENCH = timedelta(hours=24)
_ANALYZER, _LIS = User("", "(analyzer)", admin=False), User("", "(LIS)", admin=False)
_OPEN_CASES = cases.select().where(cases.c.stage == "open")


def follow_runs(store: Store, db: sa.Connection, new: list[Record], successors: Mapping[str, str | None]) -> None:
    """A case with no count takes its tube's, and one whose run was corrected or withdrawn follows that."""
    run_of = {each.specimen: each.id for each in new}
    for case in select_among(db, _OPEN_CASES.where(cases.c.run.is_(None)), cases.c.specimen, run_of):
        _give_run(store, db, case, run_of[case.specimen])
    for case in select_among(db, _OPEN_CASES, cases.c.run, successors):
        _give_run(store, db, case, successors[case.run])


def count_news(db: sa.Connection, case: Record) -> Literal["corrected", "rerun"] | None:
    """What the analyzer has said of the case's tube since the run that the case holds."""
    own = db.execute(sa.select(*runs_table.c["replaced", "created_at"]).where(runs_table.c.id == case.run)).first()
    if own is None or own.replaced:
        return "corrected" if own else None
    latest = _latest_run(db, case.specimen)
    return "rerun" if case.stage != "signed" and latest and latest.created_at > own.created_at else None


def take_latest_run(store: Store, case_id: str, user: User, seen: int) -> Case:
    """If all of its tube's runs were withdrawn, the case is left without a count."""
    with store.database.reading() as db:
        run = _latest_run(db, case_record(db, case_id).specimen)
    cbc = intake.Cbc([Sample.from_dict(run.sample)], run_id=run.id) if run else None
    return intake.set_cbc(store, case_id, user, seen, cbc)


def _latest_run(db: sa.Connection, specimen: str) -> Any:
    standing = runs_table.select().where(runs_table.c.specimen == specimen, ~runs_table.c.replaced)
    return db.execute(standing.order_by(runs_table.c.created_at.desc()).limit(1)).first()


def follow_orders(store: Store, orders: Collection[LisOrder]) -> None:
    """For an order that comes after its tube."""
    with store.database.reading() as db:
        by_label = specimens.by_label(db, (order.specimen_id for order in orders))
        ids = [each.id for found in by_label.values() for each in found if each.created_at > now() - ON_THE_BENCH]
    if not ids:
        return
    judge_again(store, specimens_table.c.id.in_(ids))
    with store.database.writing() as db:
        for case in select_among(db, _OPEN_CASES, cases.c.specimen, ids):
            old, cbc = Details.model_validate(case.details), case.cbc and Sample.from_dict(case.cbc["as_read"])
            if (details := lis_orders.completed_details(db, old, cbc, case.created_at)) != old:
                with suppress(Conflict), _editing(store, db, case.id, _LIS) as edit:
                    intake.refile(edit, details, stored_cbc(store, cbc, details, case.created_at), case.run)
                    edit.record("details", "Filled in details from the order", after=edit.values["details"])


def judge_again(store: Store, which: sa.ColumnElement[bool]) -> None:
    """The runs of these specimens that are still on the bench, since more is now known of their patients."""
    query = sa.select(*runs_table.c["id", "specimen", "sample", "fingerprint"], specimens_table.c.created_at)
    query = query.join(specimens_table).where(which, runs_table.c.created_at > now() - ON_THE_BENCH, runs.LISTED)
    with store.database.reading() as db:
        found = db.execute(query).all()
    samples = context.judged(store, [Sample.from_dict(run.sample) for run in found], [run.created_at for run in found])
    with store.database.writing() as db:
        known = specimens.by_id(db, (run.specimen for run in found))
        for run, sample in zip(found, samples, strict=True):
            if specimen := known.get(run.specimen):
                row = runs.new_run(sample, run.specimen, run.fingerprint) | {"id": run.id}
                db.execute(runs_table.update().where(runs_table.c.id == run.id).values(row))
                specimens.save(db, [replace(specimen, tube=specimen.tube.completed_by(Tube.of_sample(sample)))])
        alerting.follow(db, known, store.channels.recipients(""))


def _give_run(store: Store, db: sa.Connection, case: Record, run_id: str | None) -> None:
    details = Details.model_validate(case.details)
    stored = run_id and db.scalar(sa.select(runs_table.c.sample).where(runs_table.c.id == run_id))
    # If the case's ids contradict the run's, it stays in the day's list, where the clash is shown.
    with suppress(Conflict), _editing(store, db, case.id, _ANALYZER) as edit:
        counts = stored_cbc(store, Sample.from_dict(stored) if stored else None, details, case.created_at)
        intake.refile(edit, details, counts, run_id)
        intake.record_cbc(edit, counts)


@contextmanager
def _editing(store: Store, db: sa.Connection, case_id: str, user: User) -> Iterator[Edit]:
    """A refusal undoes this change alone."""
    with db.begin_nested(), store.editing_in(db, case_id, user) as edit:
        yield edit
