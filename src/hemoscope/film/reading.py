"""From the boxes that the detector found in one view to cells with labels and scores."""

from collections.abc import Mapping

import numpy as np

from hemoscope.core.arrays import Floats, Mask
from hemoscope.core.cells import Cells
from hemoscope.core.labels import LEUKEMIC, NOT_WHITE, PLATELET_LABELS, UNIDENTIFIED, WHITE_LABELS
from hemoscope.film.anomaly import score_anomaly
from hemoscope.film.detection import box_sides, diameters, distinct_rows, uncut
from hemoscope.film.red import graded, lying_free, read_red, run_red
from hemoscope.film.view import View, crop_side
from hemoscope.film.white import CLASSES, named, read_white
from hemoscope.models.model import Model
from hemoscope.models.tensors import sigmoid

TYPICAL_RED_DENSITY = np.array([0.2, 0.38, 0.28], np.float32)
# How much of a cell at the edge must show for it to be listed, in red-cell widths. A cut red cell can be neither graded
# nor searched, so a field leaves it out; a close-up, where half the cells touch the edge, keeps it.
_LEAST_RED, _LEAST_RED_IN_CLOSE_UP, _LEAST_WHITE = 0.97, 0.1, 0.5
_GIANT_PLATELET, _LARGEST_INFECTED = 0.9, 1.9  # red-cell widths
_FEWEST_FOR_COLOR = 3  # red cells
# The chance of being no white cell at which a box is sent back. It rises with the detector's score for a white box.
_SENT_BACK_FROM, _SENT_BACK_PER_DETECTION, _PLATELET_STAYS_FROM = 0.6, 0.35, 0.1
_UNCLEAR_ABOVE = 0.25  # at this chance of being no white cell, the parasite expert looks too
_NEVER_INFECTED_FROM = 0.1  # the chance of a blast or a promyelocyte
# A white box may be only a dark red cell. It is compared with the field's own, if that has enough of them.
_LARGEST_DARK_RED = 1.3  # red-cell widths
_FEWEST_TO_COMPARE = 10
_SAME_HUE_DEGREES = 7
_DARKEST_PERCENTILE, _DARKER_FOLD = 95, 1.25


def reference_color(view: View, cells: Cells) -> Floats | None:
    """The density of the view's red cells, or None where it has too few."""
    reds = cells.is_kind("red")
    return view.red_density(cells.centers()[reds]) if reds.sum() >= _FEWEST_FOR_COLOR else None


def read_cells(models: Mapping[str, Model], view: View, cells: Cells, red_px: float, reference: Floats) -> Cells:
    whole, shown = uncut(cells.box, view), box_sides(cells.box).min(axis=1) / red_px
    cells = cells.updated(slice(None), whole=whole, size=diameters(cells.box) / red_px, confidence=cells.detection)
    cells = cells.updated(cells.is_kind("platelet"), label="platelet")
    least_red = _LEAST_RED_IN_CLOSE_UP if view.is_close_up(red_px) else _LEAST_RED
    sliver = shown < np.select([cells.is_kind("red"), cells.is_kind("white")], [least_red, _LEAST_WHITE], 0)
    cells = cells.where(whole | ~sliver)
    cells = cells.updated(_only_dark_red_cells(view, cells, reference), kind="red")
    # A platelet as large as a red cell may be a clump or a small lymphocyte, which the white-cell classifier can tell.
    nucleated = cells.is_kind("white") | (cells.is_kind("platelet") & (cells.size >= _GIANT_PLATELET))
    if nucleated.any():
        decided = _white_or_sent_back(models, view, cells.where(nucleated), red_px, reference)
        cells = Cells.joined([decided, cells.where(~nucleated)])
        cells = cells.where(distinct_rows(cells))  # a platelet that proved a red cell may have had a red box too
    reds = cells.is_kind("red")
    if not reds.any():
        return cells
    cells = cells.updated(reds, whole=(cells.whole & lying_free(cells, red_px))[reds])
    return Cells.joined([cells.where(~reds), _red_cells(models, view, cells.where(reds), red_px, reference)])


def white_cells(models: Mapping[str, Model], view: View, cells: Cells, red_px: float) -> tuple[Cells, Floats]:
    """The cells read as white cells, and each one's chance of being each of NOT_WHITE instead."""
    model = models["white"]
    reading = read_white(model, view.crops_for(model.card, cells.centers(), red_px))
    cells = named(model, cells, reading, crop_side(model.card, red_px), red_px)
    if scores := score_anomaly(models.get("white_anomaly"), model, reading.features, view, cells.box):
        cells = cells.updated(cells.whole, anomaly=scores["score"][cells.whole])
    return cells, reading.probabilities[:, CLASSES.index(NOT_WHITE[0]) :]


def _white_or_sent_back(
    models: Mapping[str, Model], view: View, found: Cells, red_px: float, reference: Floats
) -> Cells:
    """Name the white cells, and send back what is none."""
    white, instead = white_cells(models, view, found, red_px)
    white_limit = _SENT_BACK_FROM + _SENT_BACK_PER_DETECTION * found.detection
    is_white = instead.sum(axis=1) < np.where(found.is_kind("white"), white_limit, _PLATELET_STAYS_FROM)
    what = np.where(is_white, "white", np.array(NOT_WHITE)[instead.argmax(axis=1)])
    leukemic = white.probabilities[:, np.isin(WHITE_LABELS, LEUKEMIC)].sum(axis=1) * (1 - instead.sum(axis=1))
    unclear = ~is_white | white.has_label(UNIDENTIFIED) | (instead.sum(axis=1) > _UNCLEAR_ABOVE)
    unclear &= (what != "red_cell") & (found.size < _LARGEST_INFECTED) & (leukemic < _NEVER_INFECTED_FROM)
    reds = found.updated(slice(None), kind="red")
    if unclear.any():
        infected = unclear.copy()
        infected[unclear] = _holds_a_parasite(models["red_expert"], view, found.where(unclear), red_px, reference)
        named_as = np.where(np.isin(what, PLATELET_LABELS), what, white.label_names())
        reds, what = reds.overridden(infected, "holds_a_parasite", named_as), np.where(infected, "red_cell", what)
    large = np.where(found.size >= _GIANT_PLATELET, "giant_platelet", "platelet")
    platelets = found.updated(slice(None), kind="platelet", label=np.where(what == "platelet_clump", what, large))
    return Cells.joined(
        [
            white.where(what == "white"),
            reds.where(what == "red_cell"),
            platelets.where(np.isin(what, ("platelet", "platelet_clump"))),
        ]
    )


def _holds_a_parasite(expert: Model, view: View, cells: Cells, red_px: float, reference: Floats) -> Mask:
    """Late stages pass for nucleated cells."""
    outputs = run_red(expert, view.crops_for(expert.card, cells.centers(), red_px), reference)
    return np.asarray(sigmoid(expert.parasite_logit(outputs)) > expert.card.thresholds["parasite"])


def _only_dark_red_cells(view: View, cells: Cells, reference: Floats) -> Mask:
    """Which white boxes have the size and hue of this field's red cells, and are no darker than the darkest of them."""
    small, reds = cells.is_kind("white") & (cells.size < _LARGEST_DARK_RED), cells.is_kind("red")
    if not small.any() or reds.sum() < _FEWEST_TO_COMPARE:
        return np.zeros(len(cells), bool)
    colors = view.densities(cells.centers())
    depth = np.linalg.norm(colors, axis=1)
    same_hue = colors @ reference > np.cos(np.radians(_SAME_HUE_DEGREES)) * depth * np.linalg.norm(reference)
    return np.asarray(small & same_hue & (depth < _DARKER_FOLD * np.percentile(depth[reds], _DARKEST_PERCENTILE)))


def _red_cells(models: Mapping[str, Model], view: View, cells: Cells, red_px: float, reference: Floats) -> Cells:
    screen, expert = models["red"], models["red_expert"]
    reading = read_red(screen, expert, view, cells, red_px, reference)
    cells = graded(screen, expert, cells, reading)
    if cells.whole.any():
        features, boxes = reading.features[cells.whole], cells.box[cells.whole]
        if scores := score_anomaly(models.get("red_anomaly"), screen, features, view, boxes):
            cells = cells.updated(cells.whole, anomaly=scores["score"])
    return cells
