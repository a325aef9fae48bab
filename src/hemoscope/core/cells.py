"""The cells of a film, as columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hemoscope.core.arrays import Floats, Mask, Rows
from hemoscope.core.labels import KINDS, LABELS, STAGES, WHITE_LABELS, Kind

# Why a rule put another label in the place of the model's.
Override = Literal[
    "none",
    "low_confidence",
    "neutrophils_together",  # neighboring stages together outweigh the likeliest single label
    "may_be_whole",  # too unsure to leave the count as a smudge
    "too_large_for_fragment",
    "holds_a_parasite",  # an infected red cell that passed for a nucleated one
    "no_pale_centers",  # a spherocyte in a field where hardly any cell has a pale center
    "among_crenated",  # a round schistocyte in a field of burr cells
    "may_be_mature",  # likelier no blast than a blast, and much like a lymphocyte or a monocyte
]
OVERRIDES: tuple[Override, ...] = get_args(Override)
# The columns that hold positions, and the names that those stand for.
CODED: dict[str, tuple[str, ...]] = {
    "kind": KINDS,
    "label": LABELS,
    "model_label": LABELS,
    "override": OVERRIDES,
    "stage": ("none", *STAGES),
}

# Each column's type, the shape of one row, and the value of a cell that nothing has judged.
_COLUMNS: dict[str, tuple[Any, tuple[int, ...], float]] = {
    "field": (np.int32, (), 0),
    "box": (np.float32, (4,), 0),
    "kind": (np.uint8, (), 0),
    "label": (np.uint8, (), 0),
    "confidence": (np.float32, (), 0),
    "detection": (np.float32, (), 1),
    "probabilities": (np.float32, (len(WHITE_LABELS),), 0),
    "anomaly": (np.float32, (), np.nan),
    "parasite": (np.float32, (), np.nan),
    "infected": (np.bool_, (), False),
    "stage": (np.uint8, (), 0),
    "whole": (np.bool_, (), True),
    "size": (np.float32, (), np.nan),
    "evidence_inside": (np.float32, (), np.nan),
    "doubtful": (np.bool_, (), False),
    "shortcut": (np.bool_, (), False),
    "repeat": (np.bool_, (), False),
    "same_cell": (np.int32, (), -1),
    "dust": (np.bool_, (), False),
    "reviewed": (np.bool_, (), False),
    "model_label": (np.uint8, (), 0),
    "override": (np.uint8, (), 0),
}


@dataclass(frozen=True, eq=False)
class Cells:
    """One row per cell. Methods return new values; nothing writes in place."""

    field: NDArray[np.int32]  # position in the film's fields
    box: Floats  # x0, y0, x1, y1 in the pixels of the photo as shown, or of a slide's level 0
    kind: NDArray[np.uint8]  # position in KINDS
    label: NDArray[np.uint8]  # position in LABELS
    confidence: Floats  # calibrated chance that the label is right
    detection: Floats  # the detector's score
    probabilities: Floats  # white cells: one column for each of WHITE_LABELS
    anomaly: Floats  # standard deviations from normal cells of its kind; NaN where not scored
    parasite: Floats  # red cells: the parasite score from 0 to 1; NaN where not scored
    infected: Mask
    stage: NDArray[np.uint8]  # position in CODED["stage"]; it says nothing unless the cell is infected
    whole: Mask  # not cut by the field's edge and, if red, not overlapped: its shape can be graded
    size: Floats  # diameter, where the median red cell of its field is 1
    evidence_inside: Floats  # white cells: the share of the Grad-CAM map that lies inside the cell
    doubtful: Mask  # low confidence: shown first to the reviewer
    shortcut: Mask  # an audit found that the label rests on the surroundings
    repeat: Mask  # already seen in an overlapping photo: listed, not counted
    same_cell: NDArray[np.int32]  # a number that all sightings of one cell share; -1 where nothing repeats it
    dust: Mask  # made by a speck or a caption that recurs at one place across photos: neither listed nor counted
    reviewed: Mask  # a person set or confirmed it, so no false rate applies
    model_label: NDArray[np.uint8]  # position in LABELS; set only with an override
    override: NDArray[np.uint8]  # position in OVERRIDES

    def __post_init__(self) -> None:
        count = len(self)
        for name, column in self.columns().items():
            if column.shape != (count, *_COLUMNS[name][1]):
                raise ValueError(f"{name} has shape {column.shape} for {count} cells")

    @classmethod
    def of(cls, count: int = 0, **columns: ArrayLike) -> Self:
        """`count` cells with the given columns and defaults in the rest. Coded columns may be names."""
        blank: dict[str, Any] = {
            name: np.full((count, *shape), fill, dtype) for name, (dtype, shape, fill) in _COLUMNS.items()
        }
        return cls(**blank).updated(slice(None), **columns)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if not parts:
            return cls.of()
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS})

    def __len__(self) -> int:
        return len(self.field)

    @property
    def listed(self) -> Mask:
        """All but dust. A person's word outweighs the rule that finds it."""
        return ~self.dust | self.reviewed

    @property
    def counted(self) -> Mask:
        return self.listed & ~self.repeat

    def columns(self) -> dict[str, NDArray[Any]]:
        return dict(vars(self))

    def where(self, rows: Mask | Rows) -> Self:
        return self._unchecked({name: column[rows] for name, column in vars(self).items()})

    def updated(self, rows: Mask | Rows | slice | list[int], **columns: ArrayLike) -> Self:
        """A copy with new values in some rows. Coded columns may be names."""
        changed = {}
        for name, values in columns.items():
            changed[name] = getattr(self, name).copy()
            changed[name][rows] = _encoded(name, np.asarray(values))
        return self._unchecked(vars(self) | changed)

    @classmethod
    def _unchecked(cls, columns: dict[str, NDArray[Any]]) -> Self:
        """For columns that are sound by the way they were made. A photo's analysis comes here dozens of times."""
        cells = object.__new__(cls)
        vars(cells).update(columns)
        return cells

    def overridden(self, rows: Mask, reason: Override, model_labels: ArrayLike) -> Self:
        """With a record that, in these rows, a rule set aside what `model_labels` has for them."""
        return self.updated(rows, override=reason, model_label=np.asarray(model_labels)[rows]) if rows.any() else self

    def is_kind(self, kind: Kind) -> Mask:
        return np.asarray(self.kind == KINDS.index(kind))

    def has_label(self, *labels: str) -> Mask:
        wanted = np.zeros(len(LABELS), bool)
        wanted[[LABELS.index(label) for label in labels]] = True
        return wanted[self.label]

    def chance_of(self, *labels: str) -> Floats:
        """Each white cell's chance of having one of these labels."""
        return np.asarray(self.probabilities[:, np.isin(WHITE_LABELS, labels)].sum(axis=1), np.float32)

    def kind_names(self) -> list[Kind]:
        return [KINDS[code] for code in self.kind.tolist()]

    def label_names(self) -> list[str]:
        return [LABELS[code] for code in self.label.tolist()]

    def stage_names(self) -> list[str | None]:
        """None for an uninfected cell, and where no model has named the stage."""
        return [STAGES[code - 1] if code else None for code in (self.stage * self.infected).tolist()]

    def centers(self) -> Floats:
        return np.asarray((self.box[:, :2] + self.box[:, 2:]) / 2, np.float32)


def _encoded(column: str, values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind != "U":
        return values
    names = CODED[column]
    return np.array([names.index(name) for name in values.ravel().tolist()], np.uint8).reshape(values.shape)
