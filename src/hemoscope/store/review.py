"""Recording a reviewer's corrections, taking them back, and making them again."""

from collections import Counter
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from hemoscope.core.labels import INFECTED, LABELS, UNIDENTIFIED, Kind
from hemoscope.screening.entry_findings import is_entered
from hemoscope.screening.names import label_name
from hemoscope.store import conflicts
from hemoscope.store.accounts import User
from hemoscope.store.case import Case
from hemoscope.store.corrections import Verdict, kind_of
from hemoscope.store.database import Record
from hemoscope.store.details import Line
from hemoscope.store.entries import Enter, in_words
from hemoscope.store.errors import Conflict, NotFound
from hemoscope.store.schema import corrections
from hemoscope.store.store import Edit, Store, repeatable

Label = Annotated[Literal[(*LABELS, INFECTED)], Field(title="Label")]  # type: ignore[valid-type]
CellIds = Annotated[list[Annotated[int, Field(ge=-(2**31), lt=2**31)]], Field(min_length=1, max_length=50_000)]
KindIfUnidentified = Annotated[
    Literal["red", "white", "platelet"] | None, Field(description="For `unidentified`, which is a red or a white cell.")
]
_NAMED_CELLS = 3
_ADDED_SIZE = {"white": 1.7, "red": 1.0, "platelet": 0.45}  # in red-cell diameters


class Relabel(BaseModel):
    """Give cells a label, of any kind of cell. `infected` marks a parasite, and a red-cell shape clears that mark."""

    action: Literal["relabel"]
    cells: CellIds
    label: Label
    kind: KindIfUnidentified = None


class Judge(BaseModel):
    """Confirm cells as they are, or reject them as not cells. Confirming brings a rejected cell back."""

    action: Literal["confirm", "reject"]
    cells: CellIds


class Add(BaseModel):
    """Add a missed cell, centered on a point in a photo's pixels."""

    action: Literal["add"]
    photo: int = Field(ge=0)
    x: float = Field(ge=0, le=1e7)
    y: float = Field(ge=0, le=1e7)
    label: Label
    kind: KindIfUnidentified = None


class Decide(BaseModel):
    """Accept or dismiss a finding, or leave it open again."""

    action: Literal["finding"]
    code: Line
    decision: Literal["accepted", "dismissed", "open"]


class SetK(BaseModel):
    """Flag cells that lie more than k standard deviations from normal."""

    action: Literal["k"]
    k: float = Field(ge=1, le=10)


class LeaveOut(BaseModel):
    """Leave a photo and its cells out of the case, or take it back in."""

    action: Literal["photo"]
    photo: int = Field(ge=0)
    left_out: bool


Correction = Annotated[Relabel | Judge | Add | Decide | SetK | LeaveOut | Enter, Field(discriminator="action")]


@repeatable
def correct(store: Store, case_id: str, user: User, seen: int, correction: Correction) -> Case:
    with store.editing(case_id, user, seen) as edit:
        case, change = store.loader.load(edit.db, case_id), correction.model_dump()
        if isinstance(correction, Enter):
            change = {"action": correction.action, "entered": correction.entered}
        # A client that sends keys queues its changes, and knows its own. Its click on a cell that it added is a slip.
        knows_its_own = user.request is not None and correction.action != "add"
        conflicts.check_correction(case, change, _since(case, seen, but=user.name if knows_its_own else None))
        if isinstance(correction, Decide):
            conflicts.check_finding_unchanged(case.record, seen, correction.code)
        number = len(case.history) + 1
        change |= _completed(case, correction, number)
        its_own = corrections.c.case_id == case_id, corrections.c.user_name == user.name
        edit.db.execute(corrections.update().where(*its_own, corrections.c.redoable).values(redoable=False))
        row = {"case_id": case_id, "number": number, "user_name": user.name, "revision": edit.revision}
        edit.db.execute(corrections.insert().values(**row, change=change))
        _record(edit, correction.action, change["text"], number, change, asked=correction.model_dump(exclude_none=True))
    return edit.after


@repeatable
def undo(store: Store, case_id: str, user: User, seen: int) -> Case:
    with store.editing(case_id, user, seen) as edit:
        case = store.loader.load(edit.db, case_id)
        _switch(edit, case, seen, undoable(case, user.name), "undo", "Undid")
    return edit.after


@repeatable
def redo(store: Store, case_id: str, user: User, seen: int) -> Case:
    with store.editing(case_id, user, seen) as edit:
        case = store.loader.load(edit.db, case_id)
        if last := redoable(case, user.name):
            conflicts.check_correction(case, last.change, _since(case, last.revision, but=user.name))
        _switch(edit, case, seen, last, "redo", "Redid")
    return edit.after


def undoable(case: Case, user_name: str) -> Record | None:
    """The user's own latest correction: nobody undoes a colleague's by accident."""
    return next((each for each in reversed(case.history) if each.user_name == user_name and not each.undone), None)


def redoable(case: Case, user_name: str) -> Record | None:
    """What the user undid last, unless they have made another correction since."""
    return next((each for each in case.history if each.user_name == user_name and each.redoable), None)


def _since(case: Case, revision: int, but: str | None = None) -> list[Record]:
    return [each for each in reversed(case.history) if each.revision > revision and each.user_name != but]


def _switch(edit: Edit, case: Case, seen: int, correction: Record | None, action: str, verb: str) -> None:
    if correction is None:
        raise Conflict(f"You have no correction to {action} in this case.")
    if edit.user.request is None and any(each.user_name == edit.user.name for each in _since(case, seen)):
        raise Conflict(f"You have made another change since that revision. Check it, then {action} again.")
    this, undone = (corrections.c.case_id == case.id, corrections.c.number == correction.number), action == "undo"
    edit.db.execute(corrections.update().where(*this).values(undone=undone, redoable=undone, revision=edit.revision))
    _record(edit, action, f"{verb}: {correction.change['text']}", correction.number, correction.change)


def _record(edit: Edit, action: str, text: str, number: int, change: Any, asked: Any = None) -> None:
    cells = [cell for verdict in change.get("verdicts", ()) for cell in verdict["cells"]]
    edit.record(action, text, correction=number, cells=cells, **{"change": asked} if asked else {})


def _completed(case: Case, correction: Correction, number: int) -> dict[str, Any]:
    """The correction in words for the trail, and what replaying it will need to know."""
    match correction:
        case Relabel():
            text = f"Relabeled {_cells_text(case, correction.cells)} as {_name(correction.label)}"
            return {"text": text} | _verdicts(case, correction, number)
        case Judge():
            verb = "Confirmed" if correction.action == "confirm" else "Rejected as not a cell:"
            return {"text": f"{verb} {_cells_text(case, correction.cells)}"} | _verdicts(case, correction, number)
        case Add():
            kind, box = _unidentified_kind(correction, "white"), _added_box(case, correction)
            return {
                "text": f"Added a missed {_name(correction.label)} as cell {-number} in photo {correction.photo + 1}",
                "box": box,
                "added": [{"cell": -number, "photo": correction.photo, "box": box}],
                "verdicts": [{"cells": [-number], "label": correction.label, "kind": kind}],
            }
        case Decide():
            finding = next((each for each in case.screened.findings if each.code == correction.code), None)
            if finding is None:
                raise NotFound("This case has no such finding.")
            if correction.decision == "dismissed" and is_entered(finding):
                raise Conflict("This finding comes from an entered result. Change that entry instead.")
            verb = "Reopened" if correction.decision == "open" else correction.decision.capitalize()
            return {"text": f"{verb} the finding: {finding.text}"} | case.on_screen(finding)
        case Enter():
            return {"text": in_words(correction.entered)}
        case SetK():
            return {"text": f"Set k from {case.verdicts.k:g} to {correction.k:g}"}
        case LeaveOut():
            if correction.photo >= case.record.analyzed:
                raise NotFound("This case has no such analyzed photo.")
            return {"text": f"{'Left out' if correction.left_out else 'Took back'} photo {correction.photo + 1}"}


def _verdicts(case: Case, correction: Relabel | Judge, number: int) -> dict[str, Any]:
    """The whole verdict on each cell as it was on screen, so that it stands whatever a colleague undoes."""
    ids = list(dict.fromkeys(correction.cells))
    groups: dict[Verdict, list[int]] = {}
    for cell, (label, kind) in zip(ids, _shown(case, ids), strict=True):
        was = case.verdicts.cells.get(cell, Verdict())
        if isinstance(correction, Relabel):
            since = was.since if label == correction.label and not was.rejected else number
            verdict = Verdict(correction.label, _unidentified_kind(correction, kind), since=since)
        else:
            rejected = correction.action == "reject"
            verdict = Verdict(was.label, was.kind, rejected, number if was.rejected else was.since)
        groups.setdefault(verdict, []).append(cell)
    return {
        "verdicts": [vars(verdict) | {"cells": cells} for verdict, cells in groups.items()],
        "added": [case.verdicts.added[cell] for cell in ids if cell < 0],
    }


def _unidentified_kind(correction: Relabel | Add, otherwise: Kind) -> Kind | None:
    if correction.label != UNIDENTIFIED:
        return None
    return "red" if (correction.kind or otherwise) == "red" else "white"


def _added_box(case: Case, cell: Add) -> list[float]:
    fields = case.corrected.everything.fields
    if cell.photo >= len(fields) or not fields[cell.photo].usable:
        raise NotFound("This case has no such usable photo.")
    width, height = fields[cell.photo].size_px
    if cell.x >= width or cell.y >= height:
        raise Conflict("That point lies outside the photo.")
    half = (fields[cell.photo].red_px or 48) * _ADDED_SIZE[_unidentified_kind(cell, "white") or kind_of(cell.label)] / 2
    return [max(cell.x - half, 0), max(cell.y - half, 0), min(cell.x + half, width), min(cell.y + half, height)]


def _shown(case: Case, ids: list[int]) -> list[tuple[str, Kind]]:
    cells = case.corrected.everything.cells.where(case.corrected.rows(ids))
    shown = zip(cells.label_names(), cells.infected, cells.kind_names(), strict=True)
    return [(INFECTED if infected else label, kind) for label, infected, kind in shown]


def _cells_text(case: Case, ids: list[int]) -> str:
    ids = list(dict.fromkeys(ids))
    labels = Counter(label for label, _ in _shown(case, ids))
    photos = case.corrected.everything.cells.field[case.corrected.rows(ids[:_NAMED_CELLS])]
    places = ", ".join(f"cell {cell} in photo {photo + 1}" for cell, photo in zip(ids, photos.tolist(), strict=False))
    if len(ids) == 1:
        return f"{places} ({_name(*labels)})"
    kinds = ", ".join(f"{count} {_name(label)}" for label, count in labels.most_common())
    return f"{len(ids)} cells ({kinds}{f': {places}' if len(ids) <= _NAMED_CELLS else ''})"


def _name(label: str) -> str:
    return "infected red cell" if label == INFECTED else label_name(label).lower()
