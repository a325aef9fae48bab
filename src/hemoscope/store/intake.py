"""Creating a case, adding to it, and deleting it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from hemoscope.cbc.sample import Sample
from hemoscope.core.errors import InputError
from hemoscope.store import trail
from hemoscope.store.accounts import User
from hemoscope.store.blood_count import stored_cbc
from hemoscope.store.case import Case, case_record
from hemoscope.store.details import Details, sample_of_case
from hemoscope.store.errors import Conflict, Forbidden
from hemoscope.store.originals import Staged, Upload
from hemoscope.store.schema import cases, new_id, now, photos
from hemoscope.store.schema import trail as trail_table
from hemoscope.store.store import Edit, Store

MAX_PHOTOS = 5000


@dataclass(frozen=True)
class Cbc:
    """The screened samples of a file or of typed values; the case's ids choose among several."""

    samples: list[Sample]
    file: Upload | None = None


def create_case(
    store: Store,
    user: User,
    details: Details,
    uploads: Sequence[Upload] = (),
    cbc: Cbc | None = None,
    request_key: str | None = None,
) -> str:
    """The new case's id, once it and its files are on disk. Repeating a `request_key` gives the first case's id."""
    counts = stored_cbc(sample_of_case(cbc.samples, details), details, store.screen_cbc) if cbc else None
    case_id = new_id()
    with store.originals.staging(uploads, cbc.file if cbc else None) as staged:
        try:
            with store.database.writing() as db:
                row = {"id": case_id, "request_key": request_key, "details": details.model_dump(mode="json")}
                db.execute(cases.insert().values(row))
                with store.editing_in(db, case_id, user.name) as edit:
                    edit.record("create", "Created the case", details=row["details"])
                    if counts:
                        _attach_cbc(edit, counts)
                    if uploads:
                        _attach_photos(edit, staged)
                store.originals.keep(staged, case_id)
        except sa.exc.IntegrityError:
            if request_key is None:
                raise
            return _earlier_case(store, request_key, staged)
        except sa.exc.DBAPIError:
            with store.database.reading() as db:  # a commit whose reply was lost may yet have happened
                if not db.scalar(sa.select(sa.exists().where(cases.c.id == case_id))):
                    store.originals.remove(case_id)
            raise
    return case_id


def add_photos(store: Store, case_id: str, user: User, uploads: Sequence[Upload]) -> Case:
    with store.originals.staging(uploads) as staged, store.editing(case_id, user.name) as edit:
        _attach_photos(edit, staged)
        store.originals.keep(staged, case_id)
    return edit.after


def set_details(store: Store, case_id: str, user: User, seen: int, details: Details) -> Case:
    new = details.model_dump(mode="json")
    if (current := store.case(case_id)).record.details == new:  # saving an untouched form is no amendment
        return current
    with store.editing(case_id, user.name, seen) as edit:
        if edit.before.cbc:
            edit.values["cbc"] = stored_cbc(Sample.from_dict(edit.before.cbc["as_read"]), details, store.screen_cbc)
        old = edit.before.details
        changes = [
            f"{name.replace('_', ' ')} from {_shown(old.get(name))} to {_shown(value)}"
            for name, value in new.items()
            if value != old.get(name)
        ]
        edit.values["details"] = new
        edit.record("details", "Changed " + "; ".join(changes), before=old, after=new)
    return edit.after


def set_cbc(store: Store, case_id: str, user: User, seen: int, cbc: Cbc | None) -> Case:
    """Attach, replace or, with None, remove the case's blood count."""
    with (
        store.originals.staging([], cbc.file if cbc else None) as staged,
        store.editing(case_id, user.name, seen) as edit,
    ):
        if cbc is None:
            edit.values["cbc"] = None
            edit.record("cbc", "Removed the CBC")
        else:
            details = Details.model_validate(edit.before.details)
            _attach_cbc(edit, stored_cbc(sample_of_case(cbc.samples, details), details, store.screen_cbc))
            if cbc.file:
                store.originals.keep(staged, case_id)
    return edit.after


def delete_case(store: Store, case_id: str, user: User) -> None:
    """Remove the case with its files, versions and trail. One entry stays, with no patient data, to say who did it."""
    with store.database.writing() as db:
        if case_record(db, case_id, lock=True).version and not user.admin:
            raise Forbidden("Only an administrator can delete a case that has been signed.")
        db.execute(cases.delete().where(cases.c.id == case_id))
        db.execute(trail_table.delete().where(trail_table.c.case_id == case_id))
        trail.record(db, None, user.name, "delete", f"Deleted case {case_id}", case=case_id)
    store.originals.remove(case_id)
    store.database.erase_deleted()


def tidy(store: Store) -> None:
    """Finish the deletions, and clear away the uploads, that a crash interrupted."""
    deletions = sa.select(trail_table.c.data).where(trail_table.c.case_id.is_(None), trail_table.c.action == "delete")
    with store.database.reading() as db:
        for data in db.scalars(deletions.order_by(trail_table.c.at.desc()).limit(100)):
            store.originals.remove(data["case"])
    store.originals.sweep()


def _earlier_case(store: Store, request_key: str, staged: Staged) -> str:
    with store.database.reading() as db:
        case_id: str = db.execute(sa.select(cases.c.id).where(cases.c.request_key == request_key)).scalar_one()
        stored = set(db.scalars(sa.select(photos.c.sha256).where(photos.c.case_id == case_id)))
    if not stored.issuperset(each.sha256 for each in staged.photos):
        raise Conflict("That Idempotency-Key was already used for other photos.")
    return case_id


def _attach_photos(edit: Edit, staged: Staged) -> None:
    first, count = edit.before.photos, len(staged.photos)
    if not count:
        raise InputError("None of these files is a photo or a slide.")
    if first + count > MAX_PHOTOS:
        raise InputError(f"A case holds at most {MAX_PHOTOS:,} photos.")
    rows = [{"case_id": edit.before.id, "number": n, **vars(each)} for n, each in enumerate(staged.photos, first)]
    edit.db.execute(photos.insert(), rows)
    edit.values |= {"photos": first + count, "waiting_since": edit.before.waiting_since or now()}
    edit.record("photos", f"Added {count} photo{'s' * (count != 1)}", first=first, count=count)


def _attach_cbc(edit: Edit, counts: dict[str, Any]) -> None:
    edit.values["cbc"] = counts
    edit.record("cbc", "Replaced the CBC" if edit.before.cbc else "Attached a CBC", values=counts["as_read"]["values"])


def _shown(value: object) -> str:
    return "blank" if value in (None, "") else f"“{value:g}”" if isinstance(value, float) else f"“{value}”"
