"""Sign-off, by one person or, after a referral, by two."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from hemoscope.store import amendments, lis_outbox, receipts, reports
from hemoscope.store.accounts import User
from hemoscope.store.case import Case
from hemoscope.store.errors import Conflict
from hemoscope.store.laboratory import laboratory
from hemoscope.store.schema import documents, now, versions
from hemoscope.store.store import Store, repeatable

_CHANGED = "The case changed after you last saw it. Check it, then sign again."


@repeatable
def sign(
    store: Store,
    case_id: str,
    user: User,
    seen: int,
    *,
    comment: str | None = None,
    reason: str = "",
    evidence_page: bool | None = None,
) -> Case:
    """Freeze exactly the revision that the signer saw, as the next version.

    Without a `comment` the entered one is printed, and without `evidence_page` the lab's choice holds.
    """
    with store.database.reading() as db:
        receipts.check(db, user.request)
        case = store.loader.load(db, case_id)
        _check_ready(db, case, user, seen, reason)
        draft = reports.draft_details(db, case)
    number, signed_at = draft.version, now()
    reason, comment = reason if number > 1 else "", case.comment if comment is None else comment
    lab = draft.lab if evidence_page is None else replace(draft.lab, evidence_page=evidence_page)
    details = replace(draft, signed_by=user.name, signed_at=signed_at, comment=comment, amendment=reason, lab=lab)
    frozen = reports.frozen_documents(store, case, details)  # slow, so before the lock

    with store.editing(case_id, user, seen) as edit:
        _check_ready(edit.db, replace(case, record=edit.before), user, seen, reason)
        key = {"case_id": case_id, "number": number}
        version = {"signed_by": user.name, "signed_at": signed_at, "comment": comment, "reason": reason}
        edit.db.execute(versions.insert().values(**key, **version, level=case.result.level))
        edit.db.execute(documents.insert(), [key | {"format": name, "content": data} for name, data in frozen.items()])
        edit.values |= {"version": number, "stage": "signed", "as_signed": amendments.state_of(case), "referral": None}
        edit.mark_changed("signed")
        if store.channels.lis:
            lis_outbox.queue(edit.db, case_id, number, case.details.specimen_id)
        text = f"Signed version {number}" + (f" after {draft.referred_by.name}" if draft.referred_by else "")
        text += f", an amendment: {reason}" if reason else ""
        edit.record("sign", text + (f". Comment: {comment}" if comment else ""))
    return edit.after


@repeatable
def refer(store: Store, case_id: str, user: User, seen: int, *, question: str = "") -> Case:
    """Give the first of two signatures. For a signed case this starts an amendment."""
    with store.editing(case_id, user, seen) as edit:
        case = store.loader.load(edit.db, case_id)
        if case.record.revision != seen:
            raise Conflict(_CHANGED)
        if case.record.referral:
            raise Conflict(f"{case.record.referral['by']} has referred this case already.")
        if cause := _incomplete(case):
            raise Conflict(cause)
        edit.values["referral"] = {"by": user.name, "at": now().isoformat(), "question": question}
        edit.record("refer", "Referred the case to a pathologist" + (question and f": {question}"))
    return edit.after


@repeatable
def withdraw_referral(store: Store, case_id: str, user: User, seen: int) -> Case:
    with store.editing(case_id, user, seen) as edit:
        if not edit.before.referral:
            raise Conflict("This case is not referred.")
        edit.values["referral"] = None
        edit.record("refer", f"Withdrew the referral that {edit.before.referral['by']} made")
    return edit.after


def unsignable(db: sa.Connection, case: Case, user: User) -> str | None:
    """Why this user cannot sign the case as it stands."""
    if case.stage == "signed":
        late = " Start an amendment to take in the photos that arrived later." if case.record.late_photos else ""
        return f"This case is signed, and nothing has changed since.{late}"
    if referral := case.record.referral:
        pathologists = laboratory(db).pathologists
        if referral["by"] == user.name:
            return "You referred this case, so the second signature must be someone else's."
        if pathologists and user.name.casefold() not in map(str.casefold, pathologists):
            return f"This case is referred, so a pathologist signs it: {', '.join(pathologists)}."
    return _incomplete(case)


def signed_versions(db: sa.Connection, case_id: str) -> list[dict[str, Any]]:
    query = sa.select(*versions.c["number", "signed_by", "signed_at", "level", "comment", "reason"])
    return [row._asdict() for row in db.execute(query.where(versions.c.case_id == case_id).order_by(versions.c.number))]


def _incomplete(case: Case) -> str | None:
    if case.record.waiting_since:
        return "Some photos are still being analyzed. Sign when they are done."
    if not (case.details.specimen_id and case.details.patient_id):
        return "Enter the specimen id and the patient id before signing."
    has_photos = any(field.usable for field in case.corrected.everything.fields)
    if not (has_photos or (case.cbc and case.cbc.values) or case.entries.has_results):
        return "There is nothing to report: this case has no usable photo, no blood count and no entered result."
    return None


def _check_ready(db: sa.Connection, case: Case, user: User, seen: int, reason: str) -> None:
    if case.record.revision != seen:
        raise Conflict(_CHANGED)
    if cause := unsignable(db, case, user):
        raise Conflict(cause)
    if case.record.version and not reason:
        raise Conflict("An amendment needs a reason.")
