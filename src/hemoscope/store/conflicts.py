"""Two people on one case. A change is refused only where it would overwrite, or vouch for, something unseen.

A correction keeps the revision at which it last changed. For all else, `cases.changed` maps a name (a detail, `cbc`,
`photos`, `signed`, or `finding CODE`) to that revision.
"""

import math
from collections.abc import Iterable
from typing import Any

from hemoscope.store.case import Case
from hemoscope.store.corrections import Change, sightings
from hemoscope.store.database import Record
from hemoscope.store.errors import Conflict

_AGAIN = "Check it, then decide again."


def check_unchanged(record: Record, seen: int, names: Iterable[str]) -> None:
    if changed := [name for name in names if record.changed.get(name, 0) > seen]:
        what = " and the ".join("CBC" if name == "cbc" else name.replace("_", " ") for name in changed)
        raise Conflict(f"Someone changed the {what} in the meantime. {_AGAIN}")


def check_finding_unchanged(record: Record, seen: int, code: str) -> None:
    if record.changed.get(f"finding {code}", 0) > seen:
        raise Conflict(f"This finding has changed since you saw it. {_AGAIN}")


def with_findings_dated(case: Case) -> dict[str, Any]:
    """`changed`, with this revision for each finding whose level or evidence is not what it was."""
    digests, changed = {code: each.digest for code, each in case.grounds.items()}, case.record.changed
    former = changed.get("digests", {})
    different = [code for code in {*digests, *former} if digests.get(code) != former.get(code)]
    return {**changed, **{f"finding {code}": case.record.revision for code in different}, "digests": digests}


def check_correction(case: Case, change: Change, unseen: Iterable[Record]) -> None:
    """Refuse a change to what one of the `unseen` corrections changed."""
    for other in unseen:
        who, theirs = other.user_name, other.change
        what = f"{'Undid: ' * other.undone}{theirs['text']}"
        if cells := sorted(_shared_cells(case, change, other)):
            named = f"cell {cells[0]}" + (f" and {len(cells) - 1} more" if cells[1:] else "")
            raise Conflict(f"{who} changed {named} in the meantime ({what}). {_AGAIN}", cells=cells)
        same_entry = change.get("entered", {}).keys() & theirs.get("entered", {}).keys()
        if same_entry or (_subject(change) and _subject(change) == _subject(theirs)):
            raise Conflict(f"{who} changed this in the meantime ({what}). {_AGAIN}")


def _subject(change: Change) -> tuple[Any, ...]:
    """What a change is about, where that is not cells."""
    action = change["action"]
    return (action, change.get("code"), change.get("photo")) if action in ("finding", "k", "photo") else ()


def _shared_cells(case: Case, mine: Change, other: Record) -> set[int]:
    theirs = other.change
    their_cells = [cell for verdict in theirs.get("verdicts", ()) for cell in verdict["cells"]]
    if mine["action"] == "add":
        return {-other.number} if theirs["action"] == "add" and not other.undone and _same_spot(mine, theirs) else set()
    if mine["action"] == "photo":
        return _in_photo(case, their_cells, mine["photo"]) if mine["left_out"] else set()
    if theirs["action"] == "photo":
        return _in_photo(case, mine.get("cells", []), theirs["photo"])
    return set(mine.get("cells", ())).intersection(sightings(case.analyzed, their_cells))


def _in_photo(case: Case, cells: list[int], photo: int) -> set[int]:
    photo_of = {cell: each["photo"] for cell, each in case.verdicts.added.items()}
    photo_of |= {cell: case.analyzed.field[cell] for cell in cells if 0 <= cell < len(case.analyzed)}
    return {cell for cell in cells if photo_of.get(cell) == photo}


def _same_spot(mine: Change, theirs: Change) -> bool:
    x0, y0, x1, y1 = theirs["box"]
    near = math.dist((mine["x"], mine["y"]), (theirs["x"], theirs["y"])) <= max(x1 - x0, y1 - y0) / 2
    return bool(near and mine["photo"] == theirs["photo"])
