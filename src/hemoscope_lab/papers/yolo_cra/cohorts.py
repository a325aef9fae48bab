"""Which cells train, calibrate and test the anomaly scores.

The paper's abnormal images are not public. Blasts from `lmu` and red-cell shapes from `chula-rbc12` stand in for them,
as cells from another source. `pbc` is one of the labs in `txl-pbc`, so its immature cells are abnormal cells from the
same lab. Each abnormal group has a normal group from the same set beside it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from hemoscope.core.errors import InputError
from hemoscope.core.labels import IMMATURE_GRANULOCYTES, KINDS, NORMAL_WHITE
from hemoscope_lab.datasets.catalog import MarkedField, cell_images, marked_fields
from hemoscope_lab.metrics.detection import Boxes

RED, WHITE = KINDS.index("red"), KINDS.index("white")
TXL_LABELS = ("RBC", "WBC", "Platelet")  # in the order of KINDS
CHULA_NORMAL = ("Normal cell",)
CHULA_SHAPES = (  # not the sizes: every crop is stretched to one square
    *("Burr cell", "Elliptocyte", "Hypochromia", "Ovalocyte", "Schistocyte"),
    *("Spherocyte", "Stomatocyte", "Target cell", "Teardrop"),
)

# name: set, split, labels
OUTSIDE = {
    "pbc_normal": ("pbc", "test", NORMAL_WHITE),
    "pbc_immature": ("pbc", "test", (*IMMATURE_GRANULOCYTES, "erythroblast")),
    "lmu_normal": ("lmu", "test", NORMAL_WHITE),
    "lmu_blasts": ("lmu", "test", ("blast",)),
    "chula_normal": ("chula-rbc12", "test", CHULA_NORMAL),
    "chula_shapes": ("chula-rbc12", "test", CHULA_SHAPES),
}
OWN_LAB = {"chula_train": ("chula-rbc12", "train", CHULA_NORMAL), "chula_val": ("chula-rbc12", "val", CHULA_NORMAL)}
NORMAL_AND_ABNORMAL = {
    "pbc": ("pbc_normal", "pbc_immature"),
    "lmu": ("lmu_normal", "lmu_blasts"),
    "chula": ("chula_normal", "chula_shapes"),
}

Item = TypeVar("Item")


@dataclass(frozen=True)
class Spot:
    """A cell whose box the detector has to find."""

    path: Path
    point: tuple[float, float] | None = None  # a red cell in a field; None for a white cell in the image's middle

    @property
    def kind(self) -> int:
        return WHITE if self.point is None else RED


def sample(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` items, the same ones each time, in their order."""
    return [items[row] for row in np.sort(np.random.default_rng(0).permutation(len(items))[:count])]


def txl_fields(data: Path, split: str, count: int) -> list[MarkedField]:
    fields = sample(marked_fields(data, "txl-pbc", split), count)
    if not fields:
        raise InputError(f"{data / 'fields' / 'txl-pbc'}: no field in the split '{split}'")
    return fields


def marked_boxes(field: MarkedField) -> Boxes:
    return Boxes(field.boxes, np.array([TXL_LABELS.index(label) for label in field.labels]))


def repeats_training(data: Path, fields: Sequence[MarkedField]) -> list[bool]:
    """Which fields are copies of a training image."""
    listing = data / "fields" / "txl-pbc" / "repeats-training.txt"
    names = listing.read_text(encoding="utf-8").split() if listing.exists() else []
    return [field.path.name in names for field in fields]


def spots(data: Path, cohort: str, count: int) -> list[Spot]:
    source, split, labels = (OUTSIDE | OWN_LAB)[cohort]
    if source == "chula-rbc12":
        found = [
            Spot(field.path, (x, y))
            for field in marked_fields(data, source, split)
            for (x, y), label in zip(field.centers().tolist(), field.labels, strict=True)
            if label in labels
        ]
    else:
        found = [Spot(image.path) for image in cell_images(data, source, split) if image.label in labels]
    if not found:
        raise InputError(f"{data}: the set {source} has no cell for '{cohort}' in its split '{split}'")
    return sample(found, count)
