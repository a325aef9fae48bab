"""Real fields with every cell boxed: by their publisher where that was done, else by an earlier detector."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image

from hemoscope.core.arrays import Floats
from hemoscope.core.cells import Cells
from hemoscope.film.detection import detect_at_own_scale, diameters
from hemoscope.film.light import lit_outline, thumbnail_of
from hemoscope.film.view import View
from hemoscope.images.photo import open_photo
from hemoscope.models.card import find_cards
from hemoscope.models.slots import Model
from hemoscope_lab.datasets.catalog import (
    CELL_SET_RED_PX,
    MarkedField,
    marked_fields,
    training_cells,
    training_sets,
)
from hemoscope_lab.datasets.parallel import made_in_parallel, thinned

KIND_OF_MARK = {"rbc": "red", "wbc": "white", "platelet": "platelet"}  # a set with these marks has every cell boxed
SURE = 0.4  # the detector's score from which its box counts as a label
_LOOSELY_BOXED = ("bio-net",)  # it has those marks, but some cells lack one and some marks lack a cell
_CELL_IMAGES_A_SET = 900
_BCCD_SIZES = ((640, 480), (416, 416))
CROWDED_SETS = ("mll-marrow",)  # marrow, with many unlabelled nucleated cells


@dataclass(frozen=True, eq=False)
class Survey:
    marked: MarkedField
    red_px: float
    outline: Floats | None
    cells: Cells
    complete: bool  # the boxes are the publisher's

    def view(self) -> View:
        return View.of(open_photo(self.marked.path), self.red_px, outline=self.outline)


def surveys(
    data: Path,
    models: Path | None,
    size: float,
    split: str = "train",
    only_marked: bool = False,
    for_detector: bool = False,
    leave_out: Collection[str] = (),
) -> list[Survey]:
    """Every training field and a sample of the single-cell images. The detector is the one in `models`, or shipped."""
    sets = [name for name in training_sets(data, "fields") if name not in leave_out]
    fields = [field for name in sets for field in marked_fields(data, name, split)]
    fields = [field for field in fields if for_detector or not _shows_bccd(field)]
    for name, group in groupby(training_cells(data, leave_out, split), lambda image: image.source):
        if not only_marked and name not in CROWDED_SETS:
            images = list(group)
            for image in images[:: max(1, len(images) // _CELL_IMAGES_A_SET)]:
                fields.append(MarkedField(image.path, np.empty((0, 4), np.float32), (), name))
    found = find_cards(models).get("detector")
    detector = found and Model.open(replace(found[0], thresholds=dict.fromkeys(found[0].thresholds, 0.18)), found[1], 1)
    made = made_in_parallel(lambda field: _survey(field, detector), thinned(fields, size))
    return [survey for survey in made if survey]


def _shows_bccd(field: MarkedField) -> bool:
    """txl-pbc holds the fields of the test-only bccd, which may train the detector and nothing else."""
    if field.source != "txl-pbc":
        return False
    with Image.open(field.path) as image:
        return image.size in _BCCD_SIZES


def _survey(field: MarkedField, detector: Model | None) -> Survey | None:
    is_boxed = field.labels and all(label.lower() in KIND_OF_MARK for label in field.labels)
    if is_boxed and field.source not in _LOOSELY_BOXED:
        cells = Cells.of(len(field.labels), box=field.boxes, kind=[KIND_OF_MARK[name.lower()] for name in field.labels])
        reds = diameters(cells.box[cells.is_kind("red")])
        # Many boxes are cut by the edge, so the whole cells' median lies above the middle.
        return Survey(field, float(np.percentile(reds, 72)), None, cells, True) if len(reds) else None
    if detector is None:
        return None
    picture = open_photo(field.path)
    outline = lit_outline(thumbnail_of(picture)) if field.labels else None
    _, cells, red_px = detect_at_own_scale(detector, picture, CELL_SET_RED_PX * 0.9, outline=outline)
    enough = (cells.is_kind("red") & (cells.detection > SURE)).sum() >= 3
    return Survey(field, red_px, outline, cells, False) if enough else None


def nearest_cells(survey: Survey) -> tuple[np.ndarray, np.ndarray]:
    """For each mark, the row of the nearest cell and whether that is the marked one."""
    distance = np.linalg.norm(survey.marked.centers()[:, None] - survey.cells.centers(), axis=2)
    distance[:, survey.cells.is_kind("platelet")] += 0.25 * survey.red_px
    return distance.argmin(axis=1), distance.min(axis=1) < 0.45 * survey.red_px
