"""Recording a reviewer's corrections, and taking them back."""

from collections import Counter
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from hemoscope.core.labels import LABELS
from hemoscope.screening.names import label_name
from hemoscope.store.case import Case
from hemoscope.store.corrections import INFECTED, kind_of
from hemoscope.store.database import Record
from hemoscope.store.details import Line
from hemoscope.store.errors import Conflict, NotFound
from hemoscope.store.schema import corrections
from hemoscope.store.store import Store

Label = Annotated[Literal[(*LABELS, INFECTED)], Field(title="Label")]  # type: ignore[valid-type]
CellIds = Annotated[list[Annotated[int, Field(ge=-(2**31), lt=2**31)]], Field(min_length=1, max_length=50_000)]
_ADDED_SIZE = {"white": 1.7, "red": 1.0, "platelet": 0.45}  # in red-cell diameters


class Relabel(BaseModel):
    """Give cells a label, of any kind of cell. `infected` marks a parasite, and a red-cell shape clears that mark."""

    action: Literal["relabel"]
    cells: CellIds
    label: Label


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


Correction = Annotated[Relabel | Judge | Add | Decide | SetK | LeaveOut, Field(discriminator="action")]


def correct(store: Store, case_id: str, user_name: str, seen: int, correction: Correction) -> Case:
    with store.editing(case_id, user_name, seen) as edit:
        text, extra = _checked(store.loader.load(edit.db, case_id), correction)
        change = correction.model_dump() | extra | {"text": text}
        last = edit.db.scalar(sa.select(sa.func.max(corrections.c.number)).where(corrections.c.case_id == case_id))
        row = {"case_id": case_id, "number": (last or 0) + 1, "user_name": user_name, "change": change}
        edit.db.execute(corrections.insert().values(row))
        edit.record(correction.action, text, correction=row["number"], change=change)
    return edit.after


def undo(store: Store, case_id: str, user_name: str, seen: int) -> Case:
    with store.editing(case_id, user_name, seen) as edit:
        if (last := undoable(store.loader.load(edit.db, case_id), user_name)) is None:
            raise Conflict("You have no correction to undo in this case.")
        this = corrections.c.case_id == case_id, corrections.c.number == last.number
        edit.db.execute(corrections.update().where(*this).values(undone=True))
        edit.record("undo", f"Undid: {last.change['text']}", correction=last.number)
    return edit.after


def undoable(case: Case, user_name: str) -> Record | None:
    """The user's own latest correction: nobody undoes a colleague's by accident."""
    return next((each for each in reversed(case.history) if each.user_name == user_name), None)


def _checked(case: Case, correction: Correction) -> tuple[str, dict[str, Any]]:
    """The correction in words for the trail, and what replaying it will need to know."""
    match correction:
        case Relabel():
            return f"Relabeled {_cells_text(case, correction.cells)} as {_name(correction.label)}", {}
        case Judge():
            verb = "Confirmed" if correction.action == "confirm" else "Rejected as not a cell:"
            return f"{verb} {_cells_text(case, correction.cells)}", {}
        case Add():
            text = f"Added a missed {_name(correction.label)} in photo {correction.photo + 1}"
            return text, {"box": _added_box(case, correction)}
        case Decide():
            finding = next((each for each in case.screened.findings if each.code == correction.code), None)
            if finding is None:
                raise NotFound("This case has no such finding.")
            verb = "Reopened" if correction.decision == "open" else correction.decision.capitalize()
            return f"{verb} the finding: {finding.text}", {"level": finding.level, "count": len(finding.cells)}
        case SetK():
            return f"Set k from {case.verdicts.k:g} to {correction.k:g}", {}
        case LeaveOut():
            if correction.photo >= case.record.analyzed:
                raise NotFound("This case has no such analyzed photo.")
            return f"{'Left out' if correction.left_out else 'Took back'} photo {correction.photo + 1}", {}


def _added_box(case: Case, cell: Add) -> list[float]:
    fields = case.corrected.everything.fields
    if cell.photo >= len(fields) or not fields[cell.photo].usable:
        raise NotFound("This case has no such usable photo.")
    width, height = fields[cell.photo].size_px
    if cell.x >= width or cell.y >= height:
        raise Conflict("That point lies outside the photo.")
    half = (fields[cell.photo].red_px or 48) * _ADDED_SIZE[kind_of(cell.label)] / 2
    return [max(cell.x - half, 0), max(cell.y - half, 0), min(cell.x + half, width), min(cell.y + half, height)]


def _cells_text(case: Case, ids: list[int]) -> str:
    cells = case.corrected.everything.cells.where(case.corrected.rows(set(ids)))
    labels = [
        INFECTED if infected else label for label, infected in zip(cells.label_names(), cells.infected, strict=True)
    ]
    kinds = ", ".join(f"{count} {_name(label)}" for label, count in Counter(labels).most_common())
    return f"{len(cells)} cell{'s' * (len(cells) != 1)} ({kinds})"


def _name(label: str) -> str:
    return "infected red cell" if label == INFECTED else label_name(label).lower()
