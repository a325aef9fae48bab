"""The white cells of a film, counted by type."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hemoscope.core.arrays import Mask
from hemoscope.core.cells import Cells
from hemoscope.core.labels import (
    COUNTED_APART,
    LABELS,
    LABELS_OF_KIND,
    LABELS_OF_MAIN_TYPE,
    REVIEWER_WHITE_LABELS,
    Kind,
)
from hemoscope.screening.limits import Limits
from hemoscope.screening.names import rounded
from hemoscope.screening.patient import Patient
from hemoscope.screening.reference import Range, reference_ranges
from hemoscope.screening.share import Share


@dataclass(frozen=True)
class Differential:
    total: int  # without the cells counted apart
    classes: Mapping[str, Share]  # empty where no white cell was seen
    apart: Mapping[str, int]  # for each of COUNTED_APART
    reference: Mapping[str, Range]  # for each main type, in percent
    age_band: str

    @property
    def erythroblasts(self) -> int:
        return self.apart["erythroblast"]

    @property
    def smudges(self) -> int:
        return self.apart["smudge"]

    def together(self, *labels: str) -> Share:
        return Share(sum(self.classes[label].count for label in labels if label in self.classes), self.total)

    @property
    def neutrophils(self) -> Share:
        return self.together(*LABELS_OF_MAIN_TYPE["neutrophil"])

    def per_100(self, count: int) -> float | None:
        return 100 * count / self.total if self.total else None

    def to_dict(self) -> dict[str, Any]:
        def apart(count: int) -> dict[str, Any]:
            rate = self.per_100(count)
            return {"count": count, "per_100": None if rate is None else rounded(rate)}

        return {
            "total": self.total,
            "classes": {label: share.to_dict() for label, share in self.classes.items()},
            **{f"{label}s": apart(count) for label, count in self.apart.items()},
            "reference": {kind: list(bounds) for kind, bounds in self.reference.items()},
            "age_band": self.age_band,
        }


def counted_once(cells: Cells, kind: Kind) -> Mask:
    return cells.is_kind(kind) & cells.counted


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
    apart = {label: counts[label] for label in COUNTED_APART}
    return Differential(total, classes, apart, {**ranges, **limits.reference}, age_band)
