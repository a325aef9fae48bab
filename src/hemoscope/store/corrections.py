"""What a reviewer can change, and the film that results. The models' own output is never edited.

A cell's id is its row in the analyzed film, which only grows. A cell that a reviewer adds takes the negated number of
that correction. Corrections are stored as plain dictionaries that name labels, and are replayed on each reading.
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
from hemoscope.core.findings import LEVELS, Finding
from hemoscope.core.labels import LABELS_OF_KIND, UNIDENTIFIED, Kind
from hemoscope.film.repeats import mark_repeats
from hemoscope.store.errors import NotFound

DEFAULT_K = 3.0
INFECTED = "infected"  # a reviewer gives it like a label; any red-cell shape takes it away again
LEFT_OUT = Refusal("left_out", "Left out by a reviewer.")
Change = Mapping[str, Any]


@dataclass
class Verdicts:
    """The net effect of a case's corrections."""

    labels: dict[int, str | None] = field(default_factory=dict)  # None confirms the model's
    rejected: set[int] = field(default_factory=set)
    added: dict[int, Change] = field(default_factory=dict)
    left_out: set[int] = field(default_factory=set)
    findings: dict[str, Change] = field(default_factory=dict)
    k: float = DEFAULT_K

    def decision(self, finding: Finding) -> str:
        """A dismissal lapses when the finding becomes more pressing or gains cells: nobody has seen that evidence."""
        decided = self.findings.get(finding.code)
        if decided is None:
            return "open"
        grown = LEVELS.index(finding.level) < LEVELS.index(decided["level"]) or len(finding.cells) > decided["count"]
        return "open" if grown and decided["decision"] == "dismissed" else str(decided["decision"])


def replay(changes: Iterable[tuple[int, Change]]) -> Verdicts:
    verdicts = Verdicts()
    for number, change in changes:
        match change["action"]:
            case "relabel":
                verdicts.labels |= dict.fromkeys(change["cells"], change["label"])
                verdicts.rejected.difference_update(change["cells"])
            case "confirm":
                verdicts.labels |= {cell: verdicts.labels.get(cell) for cell in change["cells"]}
                verdicts.rejected.difference_update(change["cells"])
            case "reject":
                verdicts.rejected.update(change["cells"])
            case "add":
                verdicts.added[-number] = change
                verdicts.labels[-number] = change["label"]
            case "photo":
                (verdicts.left_out.add if change["left_out"] else verdicts.left_out.discard)(change["photo"])
            case "finding":
                verdicts.findings[change["code"]] = change
            case "k":
                verdicts.k = change["k"]
    return verdicts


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


def without_photos(film: Film, left_out: frozenset[int]) -> Film:
    """The film with those photos refused, and repeats found again among the rest. No row moves."""
    if not left_out:
        return film
    fields = tuple(replace(each, refusal=LEFT_OUT) if i in left_out else each for i, each in enumerate(film.fields))
    kept = ~np.isin(film.cells.field, list(left_out))
    remaining = mark_repeats(fields, film.cells.where(kept).updated(slice(None), repeat=False))
    return replace(film, fields=fields, cells=film.cells.updated(kept, repeat=remaining.repeat))


def corrected(film: Film, verdicts: Verdicts) -> Corrected:
    added = [Cells.of(1, field=each["photo"], box=each["box"], kind="white") for each in verdicts.added.values()]
    cells = Cells.joined([film.cells, *added]) if added else film.cells
    ids = np.concatenate([np.arange(len(film.cells)), np.fromiter(verdicts.added, np.int64)])
    added_rows = {cell: len(film.cells) + position for position, cell in enumerate(verdicts.added)}

    by_label: dict[str | None, list[int]] = {}
    for cell, label in verdicts.labels.items():
        if cell >= 0 or cell in added_rows:  # else its addition was undone
            by_label.setdefault(label, []).append(added_rows.get(cell, cell))
    for label, rows in by_label.items():
        cells = _judged(cells, np.array(rows), label)

    kept = ~np.isin(cells.field, list(verdicts.left_out))
    return Corrected(
        _with_only(replace(film, cells=cells), kept), ids[kept], np.isin(ids[kept], list(verdicts.rejected))
    )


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


def _judged(cells: Cells, rows: Rows, label: str | None) -> Cells:
    cells = cells.updated(rows, reviewed=True, confidence=1, doubtful=False, shortcut=False)
    if label is None:
        return cells
    if label == UNIDENTIFIED:  # red and white cells both have it, so each stays what it is
        cells = cells.updated(rows[cells.is_kind("platelet")[rows]], kind="white")
        return cells.updated(rows, label=label, infected=False)
    kind = kind_of(label)
    other_kind = rows[~cells.is_kind(kind)[rows]]  # their scores compared them with the wrong cells
    cells = cells.updated(other_kind, kind=kind, label=UNIDENTIFIED, anomaly=np.nan, parasite=np.nan)
    if label == INFECTED:
        return cells.updated(rows, infected=True, whole=True)
    return cells.updated(rows, label=label, infected=False, whole=True)
