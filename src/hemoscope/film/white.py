"""Naming white cells, and checking that each name rests on the cell itself."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from hemoscope.core.arrays import Floats, Rows
from hemoscope.core.cells import Cells
from hemoscope.core.labels import IMMATURE_GRANULOCYTES, LEUKEMIC, NEUTROPHILS, NOT_WHITE, UNIDENTIFIED, WHITE_LABELS
from hemoscope.film.detection import box_sides
from hemoscope.film.view import Crops
from hemoscope.models.model import Model
from hemoscope.models.tensors import as_batch, softmax

CLASSES = (*WHITE_LABELS, *NOT_WHITE)
_NEIGHBORING_STAGES = [np.flatnonzero(np.isin(CLASSES, stages)) for stages in (NEUTROPHILS, IMMATURE_GRANULOCYTES)]
_LEUKEMIC = np.flatnonzero(np.isin(CLASSES, LEUKEMIC))
_MATURE_LOOK_ALIKES = np.flatnonzero(np.isin(CLASSES, ("lymphocyte", "monocyte")))
_SMUDGE = CLASSES.index("smudge")
_DEFAULT_THRESHOLDS = {
    "unidentified": 0.35,
    "doubtful": 0.75,
    "sure_blast": 0.75,
    "evidence_inside": 0.3,
}
_LEAST_FOR_SMUDGE, _MOST_LEUKEMIC_IN_SMUDGE = 0.6, 0.04  # chances
_LEAST_FOR_BLAST, _CLOSE_LOOK_ALIKE = 0.5, 0.25  # chances
_CHANGED_BY_SITE = 0.15  # a chance that a site profile moves by more earns the cell a second look
_TIE_BREAK = 1e-3  # neighboring stages have one support, so their own chances choose between them
_AUDIT_GRID = 32
_AUDIT_MARGIN = 0.6  # red-cell widths added to the cell's box, since the maps are coarse
_TRUST_AFTER_SHORTCUT = 0.5


@dataclass(frozen=True, eq=False)
class WhiteReading:
    probabilities: Floats  # one column for each of CLASSES
    maps: Floats | None  # each of the card's labels' Grad-CAM, before its ReLU
    features: Floats | None


def read_white(model: Model, crops: Crops) -> WhiteReading:
    """Run the classifier. A cell whose chances a site profile has moved is also seen turned and mirrored."""
    first = model.run(image=as_batch(crops))
    unadapted, adapted = _chances(model.unadapted, first), _chances(model, first)
    if len(moved := np.flatnonzero(np.abs(_by_type(adapted) - _by_type(unadapted)).max(axis=1) > _CHANGED_BY_SITE)):
        again = crops[moved]
        views = np.concatenate([again[:, ::-1, ::-1], again.swapaxes(1, 2)[:, ::-1], again.swapaxes(1, 2)])
        others = _chances(model, model.run(image=as_batch(views))).reshape(3, len(moved), -1)
        adapted[moved] = (adapted[moved] + others.sum(axis=0)) / 4
    keep = np.isin(_best(_by_type(unadapted), unadapted), _LEUKEMIC)  # no site profile may rename these
    return WhiteReading(np.where(keep[:, None], unadapted, adapted), first.get("maps"), first.get("features"))


def named(model: Model, cells: Cells, reading: WhiteReading, crop_side: float, red_px: float) -> Cells:
    """The cells as white cells, with label, confidence and audit. `crop_side` is in the picture's pixels."""
    chances, rows = reading.probabilities[:, : len(WHITE_LABELS)], np.arange(len(cells))
    support, leukemic = _by_type(chances), chances[:, _LEUKEMIC].sum(axis=1)
    # A smudge leaves the count, so it must be beyond doubt that the cell is no blast.
    may_be_whole = (chances[:, _SMUDGE] < _LEAST_FOR_SMUDGE) | (leukemic > _MOST_LEUKEMIC_IN_SMUDGE)
    support[may_be_whole, _SMUDGE] = 0
    # A film has many lymphocytes, so a few that are nearly blasts would send every normal film to review.
    may_be_mature = (leukemic < _LEAST_FOR_BLAST) & (chances[:, _MATURE_LOOK_ALIKES].sum(axis=1) > _CLOSE_LOOK_ALIKE)
    support[np.ix_(may_be_mature, _LEUKEMIC)] = 0
    best = _best(support, chances)
    unnamed = support[rows, best] < _threshold(model, "unidentified")
    inside = np.full(len(cells), np.nan, np.float32)
    if reading.maps is not None:
        maps = reading.maps[rows, [map_index(model, CLASSES[index]) for index in best]]
        inside = evidence_inside(maps, (box_sides(cells.box) + _AUDIT_MARGIN * red_px) / crop_side)
    shortcut = (inside < _threshold(model, "evidence_inside")) & ~unnamed
    probabilities = chances / np.maximum(chances.sum(axis=1, keepdims=True), 1e-12)
    sure_blast = probabilities[:, _LEUKEMIC].sum(axis=1) >= _threshold(model, "sure_blast")
    sure = np.where(np.isin(best, _LEUKEMIC), sure_blast, support[rows, best] >= _threshold(model, "doubtful"))
    cells = cells.updated(
        slice(None),
        kind="white",
        label=np.where(unnamed, UNIDENTIFIED, np.array(WHITE_LABELS)[best]),
        confidence=chances[rows, best] * np.where(shortcut, _TRUST_AFTER_SHORTCUT, 1),
        probabilities=probabilities,
        evidence_inside=inside,
        shortcut=shortcut,
        doubtful=shortcut | unnamed | ~sure,
    )
    likeliest = chances.argmax(axis=1)
    model_labels = np.array(WHITE_LABELS)[likeliest]
    return (
        cells.overridden(best != likeliest, "neutrophils_together", model_labels)
        .overridden(unnamed, "low_confidence", model_labels)
        .overridden(may_be_whole & (likeliest == _SMUDGE), "may_be_whole", model_labels)
        .overridden(may_be_mature & np.isin(likeliest, _LEUKEMIC), "may_be_mature", model_labels)
    )


def evidence_inside(maps: Floats, cell_sides: Floats) -> Floats:
    """The share of each Grad-CAM map inside an ellipse at its middle, whose axes are fractions of the map's side."""
    size = (_AUDIT_GRID, _AUDIT_GRID)
    evidence = np.stack([cv2.resize(np.maximum(one, 0), size, interpolation=cv2.INTER_LINEAR) for one in maps])
    axis = (np.arange(_AUDIT_GRID) + 0.5) / _AUDIT_GRID * 2 - 1
    inside = (axis / cell_sides[:, :1, None]) ** 2 + (axis[:, None] / cell_sides[:, 1:, None]) ** 2 <= 1
    return np.asarray((evidence * inside).sum(axis=(1, 2)) / (evidence.sum(axis=(1, 2)) + 1e-9), np.float32)


def map_index(model: Model, label: str) -> int:
    return model.card.labels.index(label) if label in model.card.labels else 0


def _by_type(chances: Floats) -> Floats:
    """Doubt between stages, such as band and segmented, is no doubt that the cell is one of them."""
    support = chances.copy()
    for stages in _NEIGHBORING_STAGES:
        support[:, stages] = chances[:, stages].sum(axis=1, keepdims=True)
    # Doubt between blast and promyelocyte is no doubt that the cell must be seen.
    support[:, _LEUKEMIC] = np.maximum(support[:, _LEUKEMIC], chances[:, _LEUKEMIC].sum(axis=1, keepdims=True))
    return support


def _best(support: Floats, chances: Floats) -> Rows:
    return np.asarray((support + _TIE_BREAK * chances).argmax(axis=1))


def _chances(model: Model, outputs: Mapping[str, Floats]) -> Floats:
    """One column for each of CLASSES. A class that the card lacks has no chance."""
    return np.asarray(softmax(model.logits(outputs)) @ np.equal.outer(model.card.labels, CLASSES), np.float32)


def _threshold(model: Model, name: str) -> float:
    return model.card.thresholds.get(name, _DEFAULT_THRESHOLDS[name])
