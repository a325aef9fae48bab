"""Opening a signed case for changes, and going back to it as it was signed."""

from typing import Any

from hemoscope.store import conflicts, intake
from hemoscope.store.accounts import User
from hemoscope.store.case import Case
from hemoscope.store.details import Details
from hemoscope.store.errors import Conflict
from hemoscope.store.schema import corrections
from hemoscope.store.store import Store, repeatable


def state_of(case: Case) -> dict[str, Any]:
    """What `cancel` needs to return to this moment."""
    state = {name: getattr(case.record, name) for name in ("details", "cbc", "run", "photos")}
    return state | {"corrections": [each.number for each in case.history if not each.undone]}


@repeatable
def start(store: Store, case_id: str, user: User, seen: int) -> Case:
    """Photos that arrived after the signature now count."""
    if (case := store.case(case_id)).stage == "amending":
        return case
    with store.editing(case_id, user, seen) as edit:
        if edit.before.stage == "open":
            raise Conflict("This case has not been signed, so it can be changed as it is.")
        edit.record("amend", f"Started an amendment of version {edit.before.version}")
    return edit.after


@repeatable
def cancel(store: Store, case_id: str, user: User, seen: int) -> Case:
    """Undo all that was done since the signature. Photos that came since are kept, outside the report."""
    with store.editing(case_id, user, seen) as edit:
        before, signed = edit.before, edit.before.as_signed
        if not before.version:
            raise Conflict("This case has not been signed, so there is no amendment to cancel.")
        if signed is None:
            raise Conflict("This amendment began before the upgrade, and cannot be cancelled. Sign it instead.")
        if before.edited_revision > seen:
            raise Conflict(f"{before.edited_by} changed this case in the meantime. Check that before you discard it.")
        conflicts.check_unchanged(before, seen, ["photos"])
        its_own = corrections.update().where(corrections.c.case_id == case_id)
        undone = corrections.c.number.not_in(signed["corrections"])
        edit.db.execute(its_own.where(corrections.c.undone != undone).values(undone=undone, revision=edit.revision))
        edit.db.execute(its_own.values(redoable=False))
        intake.refile(edit, Details.model_validate(signed["details"]), signed["cbc"], signed["run"])
        unread = before.photos - before.analyzed  # nobody can have decided on these
        edit.values |= {"stage": "signed", "late_photos": unread, "referral": None}
        edit.mark_changed("signed")
        what = (
            "Cancelled the amendment" if before.stage == "amending" else "Left out the photos that came after signing"
        )
        edit.record("cancel_amendment", f"{what}: version {before.version} stands")
    return edit.after
