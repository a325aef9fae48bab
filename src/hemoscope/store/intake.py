"""Creating a case, and adding to it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from hemoscope.cbc.sample import Sample
from hemoscope.core.errors import InputError
from hemoscope.store import conflicts, filing, lis_orders, receipts
from hemoscope.store.accounts import User
from hemoscope.store.blood_count import stored_cbc
from hemoscope.store.case import Case
from hemoscope.store.details import Details
from hemoscope.store.errors import Conflict
from hemoscope.store.originals import Staged, Upload
from hemoscope.store.schema import cases, new_id, now, photos
from hemoscope.store.store import Edit, Store, repeatable
from hemoscope.store.tubes import sample_of_case

MAX_PHOTOS = 5000


@dataclass(frozen=True)
class Cbc:
    """The screened samples of a file or of typed values. A case keeps only its own."""

    samples: list[Sample]
    row: int | None = None  # the one that the user chose; otherwise the case's ids choose
    run_id: str | None = None  # where it comes from a list


@dataclass(frozen=True)
class Received:
    case_id: str
    ignored: list[str]  # the files of a folder that were no photos


def create_case(
    store: Store, user: User, details: Details, uploads: Sequence[Upload] = (), cbc: Cbc | None = None
) -> Received:
    """Returns once the case and its files are on disk. A repeated request gives the first one's case."""
    sample = sample_of_case(cbc.samples, details, cbc.row) if cbc else None
    with store.database.reading() as db:
        details = lis_orders.completed_details(db, details, sample, now())
    counts = stored_cbc(store, sample, details, now())
    case_id, request_key = new_id(), user.request and user.request.key
    with store.originals.staging(uploads) as staged:
        try:
            with store.database.writing() as db:
                if request_key and (earlier := _earlier_case(db, request_key, staged)):
                    return Received(earlier, staged.ignored)
                receipts.check(db, user.request)  # the case itself is the receipt, for as long as it exists
                db.execute(cases.insert().values(id=case_id, request_key=request_key, details={}))
                with store.editing_in(db, case_id, user) as edit:
                    refile(edit, details, counts, cbc.run_id if cbc else None)
                    edit.record("create", "Created the case", details=edit.values["details"])
                    if counts:
                        record_cbc(edit, counts)
                    if uploads:
                        _attach_photos(edit, staged)
                store.originals.keep(staged, case_id)
        except sa.exc.DBAPIError:
            with store.database.reading() as db:  # a commit whose reply was lost may yet have happened
                if not db.scalar(sa.select(sa.exists().where(cases.c.id == case_id))):
                    store.originals.remove(case_id)
            raise
    return Received(case_id, staged.ignored)


def add_photos(store: Store, case_id: str, user: User, uploads: Sequence[Upload]) -> Received:
    """A signed case keeps them outside its report until someone amends it."""
    with store.originals.staging(uploads) as staged:
        content = hashlib.sha256("".join(each.sha256 for each in staged.photos).encode()).hexdigest()
        request = user.request and replace(user.request, digest=user.request.digest + content)
        try:
            with store.editing(case_id, replace(user, request=request)) as edit:
                _attach_photos(edit, staged)
                store.originals.keep(staged, case_id)
        except receipts.AlreadyDone:
            pass
    return Received(case_id, staged.ignored)


@repeatable
def set_details(store: Store, case_id: str, user: User, seen: int, given: Mapping[str, Any]) -> Case:
    """Change the details that are `given`, as JSON values."""
    if _holds(case := store.case(case_id), given):  # saving an untouched form is no amendment
        return case
    with store.editing(case_id, user, seen) as edit:
        old, cbc = Details.model_validate(edit.before.details).model_dump(mode="json"), edit.before.cbc
        changes = {name: value for name, value in given.items() if value != old.get(name)}
        conflicts.check_unchanged(edit.before, seen, changes)
        details = Details.model_validate(old | changes)
        sample, created_at = cbc and Sample.from_dict(cbc["as_read"]), edit.before.created_at
        if "specimen_id" in changes:
            details = lis_orders.completed_details(edit.db, details, sample, created_at)
        counts = stored_cbc(store, sample, details, created_at)
        refile(edit, details, counts, edit.before.run)
        said = (f"{name.replace('_', ' ')} from {_shown(old.get(name))} to {_shown(changes[name])}" for name in changes)
        edit.record("details", "Changed " + "; ".join(said), before=old, after=edit.values["details"])
    return edit.after


@repeatable
def set_cbc(store: Store, case_id: str, user: User, seen: int, cbc: Cbc | None) -> Case:
    """Attach, replace or, with None, remove the case's blood count."""
    with store.editing(case_id, user, seen) as edit:
        conflicts.check_unchanged(edit.before, seen, ["cbc"])
        details = Details.model_validate(edit.before.details)
        sample = sample_of_case(cbc.samples, details, cbc.row) if cbc else None
        counts = stored_cbc(store, sample, details, edit.before.created_at)
        refile(edit, details, counts, cbc.run_id if cbc else None)
        if counts:
            filing.retire_former_run(edit.db, edit.before)
        record_cbc(edit, counts)
    return edit.after


def refile(edit: Edit, details: Details, counts: dict[str, Any] | None, run_id: str | None) -> None:
    """Give a case these details and counts, and with them its specimen."""
    before, new = edit.before, details.model_dump(mode="json")
    edit.mark_changed(*(name for name, value in new.items() if value != before.details.get(name)))
    if (counts and counts["as_read"]["values"]) != (before.cbc and before.cbc["as_read"]["values"]):
        edit.mark_changed("cbc")
    edit.values |= {"details": new, "cbc": counts}
    as_read = Sample.from_dict(counts["as_read"]) if counts else None
    edit.specimens |= filing.file_case(edit.db, before, details, as_read, run_id)


def _holds(case: Case, given: Mapping[str, Any]) -> bool:
    held = case.details.model_dump(mode="json")
    return all(held[name] == value for name, value in given.items())


def _earlier_case(db: sa.Connection, request_key: str, staged: Staged) -> str | None:
    if case_id := db.scalar(sa.select(cases.c.id).where(cases.c.request_key == request_key)):
        stored = set(db.scalars(sa.select(photos.c.sha256).where(photos.c.case_id == case_id)))
        if not stored.issuperset(each.sha256 for each in staged.photos):
            raise Conflict("That Idempotency-Key was already used for other photos.")
    return case_id


def _attach_photos(edit: Edit, staged: Staged) -> None:
    before, count = edit.before, len(staged.photos)
    if not count:
        raise InputError("None of these files is a photo or a slide.")
    if before.photos + count > MAX_PHOTOS:
        raise InputError(f"A case holds at most {MAX_PHOTOS:,} photos.")
    rows = [{"case_id": before.id, "number": n, **vars(each)} for n, each in enumerate(staged.photos, before.photos)]
    edit.db.execute(photos.insert(), rows)
    edit.values |= {"photos": before.photos + count, "waiting_since": before.waiting_since or now()}
    edit.mark_changed("photos")
    text = f"Added {count} photo{'s' * (count != 1)}"
    if before.stage == "signed":
        edit.values["late_photos"] = before.late_photos + count
        text += " after signing, outside the report"
    if staged.ignored:
        text += f". Not kept, since they are no photos: {', '.join(staged.ignored[:20])}"
    edit.record("photos", text, first=before.photos, count=count)


def record_cbc(edit: Edit, counts: dict[str, Any] | None) -> None:
    if counts is None:
        edit.record("cbc", "Removed the CBC")
    else:
        text = "Replaced the CBC" if edit.before.cbc else "Attached a CBC"
        edit.record("cbc", text, values=counts["as_read"]["values"])


def _shown(value: object) -> str:
    return "blank" if value in (None, "") else f"“{value:g}”" if isinstance(value, float) else f"“{value}”"
