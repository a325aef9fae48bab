"""What a reviewer can change, and the film that results. The models' own output is never edited.

A cell's id is its row in the analyzed film, which only grows. A cell that a reviewer adds takes the negated number of
that correction. Corrections are stored as plain dictionaries that name labels, and are replayed on each reading. Each
states its whole verdict, so that undoing one never changes what another says.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hemoscope.core.arrays import Mask, Rows
from hemoscope.core.cells import Cells
from hemoscope.core.errors import Refusal
from hemoscope.core.film import Film
from hemoscope.core.findings import DEFAULT_K
from hemoscope.core.labels import INFECTED, LABELS_OF_KIND, UNIDENTIFIED, Kind
from hemoscope.film.repeats import mark_repeats
from hemoscope.store.errors import NotFound

LEFT_OUT = Refusal("left_out", "Left out by a reviewer.")
LATE = Refusal("late", "Not part of the signed report. Amend the report to take it in.")
Change = Mapping[str, Any]


@dataclass(frozen=True)
class Verdict:
    """What a reviewer says of a cell."""

    label: str | None = None  # None for the model's own
    kind: Kind | None = None  # for `unidentified`, which red and white cells both have
    rejected: bool = False
    since: int = 0  # the correction that made the cell what it is; a confirmation does not


@dataclass
class Verdicts:
    """The net effect of a case's corrections."""

    cells: dict[int, Verdict] = field(default_factory=dict)
    added: dict[int, Change] = field(default_factory=dict)
    left_out: set[int] = field(default_factory=set)
    findings: dict[str, Change] = field(default_factory=dict)
    entered: dict[str, Any] = field(default_factory=dict)  # see entries.py
    k: float = DEFAULT_K


def replay(changes: Iterable[Change], cells: Cells) -> Verdicts:
    verdicts = Verdicts()
    for change in changes:
        match change["action"]:
            case "photo":
                (verdicts.left_out.add if change["left_out"] else verdicts.left_out.discard)(change["photo"])
            case "finding":
                verdicts.findings[change["code"]] = change
            case "k":
                verdicts.k = change["k"]
            case "enter":
                verdicts.entered |= change["entered"]
            case _:
                verdicts.added |= {each["cell"]: each for each in change["added"]}
                for each in change["verdicts"]:
                    verdict = Verdict(**{name: value for name, value in each.items() if name != "cells"})
                    verdicts.cells |= dict.fromkeys(sightings(cells, each["cells"]), verdict)
    return verdicts


def sightings(cells: Cells, ids: list[int]) -> list[int]:
    """These cells of an analyzed film, and the same cells wherever another photo shows them."""
    groups = cells.same_cell[[cell for cell in ids if cell >= 0]]
    if not (groups >= 0).any():
        return ids
    return list({*ids, *np.flatnonzero(np.isin(cells.same_cell, groups[groups >= 0])).tolist()})


@dataclass(frozen=True, eq=False)
class Corrected:
    """Every cell that a reviewer can see, rejected ones included, in the order of their ids' rows."""

    everything: Film
    ids: NDArray[np.int64]
    rejected: Mask

    @property
    def film(self) -> Film:
        """What is counted and reported."""
        return _with_only(self.everything, ~self.rejected)

    def rows(self, ids: Iterable[int]) -> Rows:
        wanted = np.fromiter(ids, np.int64)
        if not np.isin(wanted, self.ids).all():
            raise NotFound("There is no such cell in this case.")
        order = np.argsort(self.ids, kind="stable")
        return order[np.searchsorted(self.ids, wanted, sorter=order)]


def without_photos(film: Film, left_out: Mapping[int, Refusal]) -> Film:
    """The film with those photos refused, and repeats found again among the rest. No row moves."""
    fields = tuple(replace(each, refusal=left_out.get(i, each.refusal)) for i, each in enumerate(film.fields))
    kept = ~np.isin(film.cells.field, list(left_out))
    remaining = mark_repeats(fields, film.cells.where(kept).updated(slice(None), repeat=False))
    return replace(film, fields=fields, cells=film.cells.updated(kept, repeat=remaining.repeat, dust=remaining.dust))


def corrected(film: Film, verdicts: Verdicts) -> Corrected:
    added = [Cells.of(1, field=each["photo"], box=each["box"], kind="white") for each in verdicts.added.values()]
    cells = Cells.joined([film.cells, *added]) if added else film.cells
    ids = np.concatenate([np.arange(len(film.cells)), np.fromiter(verdicts.added, np.int64)])
    added_rows = {cell: len(film.cells) + position for position, cell in enumerate(verdicts.added)}

    by_label: dict[tuple[str | None, Kind | None], list[int]] = {}
    rejected = np.zeros(len(cells), bool)
    for cell, verdict in verdicts.cells.items():
        if cell >= 0 or cell in added_rows:  # else its addition was undone
            rejected[added_rows.get(cell, cell)] = verdict.rejected
            if verdict.label or not verdict.rejected:
                by_label.setdefault((verdict.label, verdict.kind), []).append(added_rows.get(cell, cell))
    for (label, kind), rows in by_label.items():
        cells = _judged(cells, np.array(rows), label, kind)

    left_out = [number for number, each in enumerate(film.fields) if each.refusal in (LEFT_OUT, LATE)]
    kept = ~np.isin(cells.field, left_out)
    everything = _with_only(replace(film, cells=cells), kept)
    return Corrected(replace(everything, cells=_each_judged_cell_counted(everything.cells)), ids[kept], rejected[kept])


def kind_of(label: str) -> Kind:
    """The kind of cell that has this label; `unidentified` counts as white."""
    kinds: tuple[Kind, ...] = ("white", "platelet")
    return next((kind for kind in kinds if label in LABELS_OF_KIND[kind]), "red")


def _with_only(film: Film, kept: Mask) -> Film:
    if kept.all():
        return film
    new_rows = np.cumsum(kept) - 1
    opinions = {int(new_rows[row]): opinion for row, opinion in film.opinions.items() if kept[row]}
    return replace(film, cells=film.cells.where(kept), opinions=opinions)


def _judged(cells: Cells, rows: Rows, label: str | None, kind: Kind | None) -> Cells:
    cells = cells.updated(rows, reviewed=True, confidence=1, doubtful=False, shortcut=False)
    if label is None:
        return cells
    if label == UNIDENTIFIED and kind is None:  # each stays what it is, but no platelet has this label
        cells = cells.updated(rows[cells.is_kind("platelet")[rows]], kind="white")
        return cells.updated(rows, label=label, infected=False)
    kind = kind or kind_of(label)
    other_kind = rows[~cells.is_kind(kind)[rows]]  # their scores compared them with the wrong cells
    cells = cells.updated(other_kind, kind=kind, label=UNIDENTIFIED, anomaly=np.nan, parasite=np.nan)
    if label == INFECTED:
        return cells.updated(rows, infected=True, whole=True)
    return cells.updated(rows, label=label, infected=False, whole=cells.whole[rows] | (label != UNIDENTIFIED))


def _each_judged_cell_counted(cells: Cells) -> Cells:
    """A cell that only a second look at one area found is a repeat of nothing. Once judged, it counts."""
    judged = np.flatnonzero(cells.reviewed & cells.repeat)
    if not len(judged):
        return cells
    uncounted = judged[~np.isin(cells.same_cell[judged], cells.same_cell[~cells.repeat])]
    return cells.updated(uncounted[np.unique(cells.same_cell[uncounted], return_index=True)[1]], repeat=False)
