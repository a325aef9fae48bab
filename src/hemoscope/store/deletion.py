"""Deleting cases and lists, with all that only they kept. It works on a full disk, since it is how one is freed."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import sqlalchemy as sa

from hemoscope.store import alerting, inbox, receipts, runs, specimens, trail
from hemoscope.store.accounts import User
from hemoscope.store.case import case_record
from hemoscope.store.cbc_lists import list_heading
from hemoscope.store.database import is_disk_full
from hemoscope.store.errors import Conflict, Forbidden
from hemoscope.store.schema import alerts as alerts_table
from hemoscope.store.schema import cases, cbc_lists, deliveries, list_rows
from hemoscope.store.schema import runs as runs_table
from hemoscope.store.schema import trail as trail_table
from hemoscope.store.store import Store


def delete_case(store: Store, case_id: str, user: User) -> None:
    """Remove the case with its files, versions and trail. One entry stays, with no patient data, to say who did it."""

    def delete(db: sa.Connection, disk_is_full: bool) -> None:
        receipts.check(db, user.request)
        if case_record(db, case_id).version and not user.admin:
            raise Forbidden("Only an administrator can delete a case that has been signed.")
        if disk_is_full:
            store.originals.remove(case_id)
        receipts.claim(db, user.request)
        erase_case(db, case_id, user.name)

    _even_on_a_full_disk(store, delete)
    store.originals.remove(case_id)
    _finish(store)


def cancel_upload(store: Store, request_key: str, user: User) -> None:
    """Erase the case that was made under this key, and refuse the request if it has yet to arrive."""
    with store.database.writing() as db:
        if not receipts.cancel(db, request_key):
            raise Conflict("That request was carried out already, and made no new case.")
        case_id = db.scalar(sa.select(cases.c.id).where(cases.c.request_key == request_key))
    if case_id:
        delete_case(store, case_id, user)


def erase_case(db: sa.Connection, case_id: str, by: str) -> None:
    """Its rows. The specimen stays, with its acknowledgments, if a list or another case has it."""
    case = case_record(db, case_id)
    its_alerts = alerts_table.update().where(alerts_table.c.case_id == case_id)
    for alert in db.execute(its_alerts.values(case_id=None).returning(*alerts_table.c["id", "grounds"])).all():
        kept = [each for each in alert.grounds if each["case_id"] != case_id]
        text = " ".join(each["text"] for each in kept)
        db.execute(alerts_table.update().where(alerts_table.c.id == alert.id).values(grounds=kept, text=text))
    db.execute(cases.delete().where(cases.c.id == case_id))
    db.execute(trail_table.delete().where(trail_table.c.case_id == case_id))
    runs.forget_unused(db, [case.run])
    specimens.forget_unused(db, [case.specimen])
    alerting.follow(db, [case.specimen], by=by)
    trail.record(db, None, by, "delete", f"Deleted case {case_id}", case=case_id)


def delete_list(store: Store, list_id: str, user: User) -> None:
    """Its runs go with it, but for those that a case or another list has."""

    def delete(db: sa.Connection, _disk_is_full: bool) -> None:
        receipts.claim(db, user.request)
        heading = list_heading(db, list_id)
        if heading["open_alerts"] and not user.admin:
            raise Conflict("Acknowledge this list's urgent samples first, or ask an administrator to delete it.")
        if heading["failed_messages"] and not user.admin:
            raise Conflict("Deal with this list's failed message first, or ask an administrator to delete it.")
        listed = sa.select(*runs_table.c["id", "specimen", "level"]).join(list_rows)
        its_runs = db.execute(listed.where(list_rows.c.list_id == list_id)).all()
        db.execute(alerts_table.update().where(alerts_table.c.list_id == list_id).values(list_id=None, row=None))
        db.execute(deliveries.update().where(deliveries.c.list_id == list_id).values(list_id=None))
        inbox.erase_list(db, list_id)
        db.execute(cbc_lists.delete().where(cbc_lists.c.id == list_id))
        runs.forget_unused(db, (run.id for run in its_runs))
        specimens.forget_unused(db, (run.specimen for run in its_runs))
        alerting.follow(db, (run.specimen for run in its_runs if run.level == "urgent"), by=user.name)
        trail.record(db, None, user.name, "delete_list", f"Deleted CBC list {list_id}")

    _even_on_a_full_disk(store, delete)
    _finish(store)


def tidy(store: Store) -> None:
    """Finish the deletions, and clear away the uploads, that a crash interrupted."""
    deletions = sa.select(trail_table.c.data).where(trail_table.c.case_id.is_(None), trail_table.c.action == "delete")
    with store.database.reading() as db:
        for data in db.scalars(deletions.order_by(trail_table.c.at.desc()).limit(100)):
            store.originals.remove(data["case"])
    store.originals.sweep()
    store.reserve.fill()


def _even_on_a_full_disk(store: Store, delete: Callable[[sa.Connection, bool], None]) -> None:
    def attempt(disk_is_full: bool) -> None:
        with suppress(receipts.AlreadyDone), store.database.writing() as db:
            delete(db, disk_is_full)

    store.reserve.backing(partial(attempt, False), partial(attempt, True))


def _finish(store: Store) -> None:
    try:
        store.database.erase_deleted()
    except sa.exc.DBAPIError as error:
        if not is_disk_full(error):  # if it is, the deletion stands, and the next one empties the log
            raise
    store.reserve.fill()
