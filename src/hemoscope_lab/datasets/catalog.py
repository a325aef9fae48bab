"""What a data folder holds: `cells/SET/SPLIT/LABEL/*`, and `fields/SET/images/*` with `cells.csv`."""

import csv
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hemoscope.core.arrays import Floats, Rgb
from hemoscope.core.errors import InputError
from hemoscope.images.sources import find_sources

# These stand for unseen labs: no image of theirs trains weights.
TEST_ONLY = frozenset({"bccd", "jtsc", "bcisc", "bbbc041", "rv-pbs", "yale"})
WITH_MALARIA = ("bbbc041", "iml", "uganda-sickle")  # an unmarked, stained cell there is no sure negative
CUT_OUT_SETS = ("nih-malaria",)  # cells on black, at another scale
_TYPED_FIELDS = ("bcisc", "rv-pbs")  # their marks are white-cell types
CELL_SET_RED_PX = 48  # the width of a red cell in `cells/`


@dataclass(frozen=True)
class CellImage:
    path: Path
    label: str
    source: str


@dataclass(frozen=True, eq=False)
class MarkedField:
    path: Path
    boxes: Floats  # (n, 4); a point is a box without area
    labels: tuple[str, ...]
    source: str

    def centers(self) -> Floats:
        return np.asarray((self.boxes[:, :2] + self.boxes[:, 2:]) / 2, np.float32)


def training_sets(data: Path, group: str) -> list[str]:
    """The sets under `cells` or `fields` that may train a model."""
    return sorted(path.name for path in (data / group).glob("*/") if path.name not in TEST_ONLY)


def white_cell_sets(data: Path) -> list[str]:
    """The sets that name white cells' types, as single cells or as marks in fields."""
    singles = [path.name for path in (data / "cells").glob("*/") if path.name not in CUT_OUT_SETS]
    return sorted(singles + [name for name in _TYPED_FIELDS if (data / "fields" / name).is_dir()])


def cell_images(data: Path, source: str, split: str) -> list[CellImage]:
    files = sorted((data / "cells" / source / split).glob("*/[!.]*.*"))
    return [CellImage(path, path.parent.name, source) for path in files]


def training_cells(data: Path, leave_out: Collection[str], split: str = "train") -> list[CellImage]:
    """The single white cells that may train a model. `leave_out` names labels or sets."""
    sets = [name for name in training_sets(data, "cells") if name not in (*CUT_OUT_SETS, *leave_out)]
    return [image for name in sets for image in cell_images(data, name, split) if image.label not in leave_out]


def marked_fields(data: Path, source: str, split: str) -> list[MarkedField]:
    folder = data / "fields" / source
    if not (folder / "cells.csv").is_file():
        raise InputError(f"{folder}: no cells.csv")
    marks = defaultdict(list)
    with (folder / "cells.csv").open(newline="", encoding="utf-8-sig") as table:
        for row in csv.DictReader(table):
            if row["split"] == split:
                marks[row["image"]].append(row)
    return [
        MarkedField(folder / "images" / image, _boxes(rows), tuple(row["label"] for row in rows), source)
        for image, rows in sorted(marks.items())
    ]


def read_rgb(path: Path) -> Rgb:
    picture = find_sources([path])[0].open()
    return picture.read(picture.size_px)


def _boxes(rows: list[dict[str, str]]) -> Floats:
    columns = ("x0", "y0", "x1", "y1") if "x0" in rows[0] else ("x", "y", "x", "y")
    return np.array([[float(row[column]) for column in columns] for row in rows], np.float32)
