"""Red-cell shapes and parasite suspects: a small net screens every cell, and a larger one sees the hard ones."""

from dataclasses import dataclass

import numpy as np

from hemoscope.core.arrays import Floats, Mask
from hemoscope.core.cells import Cells
from hemoscope.core.labels import LABELS, UNIDENTIFIED
from hemoscope.film.detection import box_sides
from hemoscope.film.view import WORKING_RED_PX, Crops, View
from hemoscope.models.model import Model
from hemoscope.models.tensors import as_batch, sigmoid, softmax

_OVERLAP_BELOW = 0.78  # of the distance at which two cells touch
_LARGEST_FRAGMENT = 0.97  # of a red cell's width
_MONOLAYER_FREE_SHARE = 0.3  # with fewer free cells than this, the field is too thick to grade shapes
_EXPERT_SHARE, _SCREEN_SHARE = 0.7, 0.3  # of a shape's chance, where both have looked
_UNIDENTIFIED_BELOW, _DOUBTFUL_BELOW = 0.2, 0.6  # a shape's chance


@dataclass(frozen=True, eq=False)
class RedReading:
    probabilities: Floats
    parasite: Floats  # a first score, which picks the suspects
    features: Floats  # the screen's, which the anomaly scorer reads


def run_red(model: Model, crops: Crops, reference: Floats) -> dict[str, Floats]:
    """`reference` is the red cells' density, one for all the crops or one for each."""
    return model.run(image=as_batch(crops), reference=np.ascontiguousarray(np.broadcast_to(reference, (len(crops), 3))))


def screen_crops(screen: Model, view: View, centers: Floats, red_px: float) -> Crops:
    wanted = screen.card.input
    return view.small_crops(centers, wanted["size_px"], wanted["red_px"] / WORKING_RED_PX * view.red_px / red_px)


def read_red(screen: Model, expert: Model, view: View, cells: Cells, red_px: float, reference: Floats) -> RedReading:
    centers = cells.centers()
    first = run_red(screen, screen_crops(screen, view, centers, red_px), reference)
    chances, parasite = softmax(screen.logits(first)), sigmoid(first["parasite"])
    suspect = parasite > screen.card.thresholds["parasite"]
    unsure = cells.whole & (chances.max(axis=1) < screen.card.thresholds.get("second_look", 0.0))
    if len(rows := np.flatnonzero(suspect | unsure)):
        second = run_red(expert, view.crops_for(expert.card, centers[rows], red_px), reference)
        chances[rows] = _EXPERT_SHARE * softmax(expert.logits(second)) + _SCREEN_SHARE * chances[rows]
        parasite[rows] = sigmoid((first["parasite"][rows] + second["parasite"]) / 2)
    return RedReading(chances, parasite, first["features"])


def graded(screen: Model, cells: Cells, reading: RedReading) -> Cells:
    too_large = np.outer(cells.size > _LARGEST_FRAGMENT, np.equal(screen.card.labels, "schistocyte"))
    chances = np.where(too_large, 0, reading.probabilities)
    confidence = chances.max(axis=1)
    codes = np.array([LABELS.index(label) for label in screen.card.labels])
    labels, model_labels = codes[chances.argmax(axis=1)], codes[reading.probabilities.argmax(axis=1)]
    unnamed = confidence < _UNIDENTIFIED_BELOW
    cells = cells.updated(
        slice(None),
        label=np.where(unnamed, LABELS.index(UNIDENTIFIED), labels),
        confidence=confidence,
        doubtful=confidence < _DOUBTFUL_BELOW,
    )
    cells = cells.overridden(unnamed, "low_confidence", model_labels)
    return cells.overridden(labels != model_labels, "too_large_for_fragment", model_labels)


def lying_free(cells: Cells, red_px: float) -> Mask:
    """Which cells no other red or white cell overlaps; none, where the film is too thick to be a monolayer."""
    x, y = cells.centers().T
    radius = box_sides(cells.box).min(axis=1) / 2
    radius = np.where(cells.is_kind("red"), np.minimum(radius, red_px / 2), radius)  # a slanted cell's box is loose
    overlap = (x[:, None] - x) ** 2 + (y[:, None] - y) ** 2 < (_OVERLAP_BELOW * (radius[:, None] + radius)) ** 2
    np.fill_diagonal(overlap, False)
    free = ~overlap[:, ~cells.is_kind("platelet")].any(axis=1)
    reds = cells.is_kind("red")
    return np.asarray(free & (free[reds].sum() >= _MONOLAYER_FREE_SHARE * reds.sum()))
