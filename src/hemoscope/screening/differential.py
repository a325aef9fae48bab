"""The white cells of a film, counted by type."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hemoscope.core.arrays import Mask
from hemoscope.core.cells import Cells
from hemoscope.core.labels import LABELS, LABELS_OF_KIND, REVIEWER_WHITE_LABELS, Kind
from hemoscope.screening.limits import Limits
from hemoscope.screening.names import rounded
from hemoscope.screening.patient import Patient
from hemoscope.screening.reference import RANGED_TYPES, Range, reference_ranges
from hemoscope.screening.share import Share

COUNTED_APART = ("erythroblast", "smudge")


@dataclass(frozen=True)
class Differential:
    total: int  # without erythroblasts and smudge cells
    classes: Mapping[str, Share]  # empty where no white cell was seen
    erythroblasts: int
    smudges: int
    reference: Mapping[str, Range]  # for each of RANGED_TYPES, in percent
    age_band: str

    def together(self, *labels: str) -> Share:
        return Share(sum(self.classes[label].count for label in labels if label in self.classes), self.total)

    @property
    def neutrophils(self) -> Share:
        return self.together(*RANGED_TYPES["neutrophil"])

    def per_100(self, count: int) -> float | None:
        return 100 * count / self.total if self.total else None

    def to_dict(self) -> dict[str, Any]:
        def apart(count: int) -> dict[str, Any]:
            rate = self.per_100(count)
            return {"count": count, "per_100": None if rate is None else rounded(rate)}

        return {
            "total": self.total,
            "classes": {label: share.to_dict() for label, share in self.classes.items()},
            "erythroblasts": apart(self.erythroblasts),
            "smudges": apart(self.smudges),
            "reference": {kind: list(bounds) for kind, bounds in self.reference.items()},
            "age_band": self.age_band,
        }


def counted_once(cells: Cells, kind: Kind) -> Mask:
    return cells.is_kind(kind) & ~cells.repeat


def label_counts(cells: Cells, chosen: Mask) -> dict[str, int]:
    return dict(zip(LABELS, np.bincount(cells.label[chosen], minlength=len(LABELS)).tolist(), strict=True))


def count_white_cells(cells: Cells, patient: Patient, limits: Limits) -> Differential:
    counts = label_counts(cells, counted_once(cells, "white"))
    labels = [
        label
        for label in LABELS_OF_KIND["white"]
        if label not in COUNTED_APART and (counts[label] or label not in REVIEWER_WHITE_LABELS)
    ]
    total = sum(counts[label] for label in labels)
    classes = {label: Share(counts[label], total) for label in labels} if total else {}
    age_band, ranges = reference_ranges(patient.age_years)
    if limits.reference:
        age_band += f"; the lab's own for {', '.join(f'{kind}s' for kind in limits.reference)}"
    return Differential(
        total, classes, counts["erythroblast"], counts["smudge"], {**ranges, **limits.reference}, age_band
    )
