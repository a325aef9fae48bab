"""From the boxes that the detector found in one view to cells with labels and scores."""

from collections.abc import Mapping

import numpy as np

from hemoscope.core.arrays import Floats, Mask
from hemoscope.core.cells import Cells
from hemoscope.core.labels import LEUKEMIC, NORMAL_WHITE, NOT_WHITE, PLATELET_LABELS
from hemoscope.film.anomaly import score_anomaly
from hemoscope.film.detection import box_sides, diameters, distinct_rows, uncut
from hemoscope.film.parasites import is_infected, is_plainly_infected, judged
from hemoscope.film.red import graded, lying_free, read_red
from hemoscope.film.spreading import without_artifacts
from hemoscope.film.view import View, crop_side
from hemoscope.film.white import CLASSES, named, read_white
from hemoscope.models.model import Model

TYPICAL_RED_DENSITY = np.array([0.2, 0.38, 0.28], np.float32)
# How much of a cell at the edge must show for it to be listed, in red-cell widths. A cut red cell can be neither graded
# nor searched, so a field leaves it out; a close-up, where half the cells touch the edge, keeps it.
_LEAST_RED, _LEAST_RED_IN_CLOSE_UP, _LEAST_WHITE = 0.97, 0.1, 0.5
_GIANT_PLATELET, _SWOLLEN, _LARGEST_INFECTED = 0.9, 1.35, 2.0  # red-cell widths
_FEWEST_FOR_COLOR = 3  # red cells
# The chance of being no white cell at which a box is sent back. It rises with the detector's score for a white box.
_SENT_BACK_FROM, _SENT_BACK_PER_DETECTION, _PLATELET_STAYS_FROM = 0.6, 0.35, 0.1
_UNCLEAR_ABOVE = 0.25  # at this chance of being no white cell, a cell's name counts for nothing
_SUSPECT_ABOVE = 0.5  # a red cell's first parasite score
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
        cells = _white_or_sent_back(models, view, cells, nucleated, red_px, reference)
        # A platelet that proved a red cell may have had a red box too. The box that showed a parasite stays.
        cells = cells.where(distinct_rows(cells.updated(cells.infected, detection=1)))
    reds = cells.is_kind("red")
    if not reds.any():
        return cells
    cells = cells.updated(reds, whole=(cells.whole & lying_free(cells, red_px))[reds])
    return _with_red_cells_read(models, view, cells, red_px, reference)


def white_cells(models: Mapping[str, Model], view: View, cells: Cells, red_px: float) -> tuple[Cells, Floats]:
    """The cells read as white cells, and each one's chance of being each of NOT_WHITE instead."""
    model = models["white"]
    reading = read_white(model, view.crops_for(model.card, cells.centers(), red_px))
    cells = named(model, cells, reading, crop_side(model.card, red_px), red_px)
    if scores := score_anomaly(models.get("white_anomaly"), model, reading.features, view, cells.box):
        cells = cells.updated(cells.whole, anomaly=scores["score"][cells.whole])
    return cells, reading.probabilities[:, CLASSES.index(NOT_WHITE[0]) :]


def _white_or_sent_back(
    models: Mapping[str, Model], view: View, cells: Cells, nucleated: Mask, red_px: float, reference: Floats
) -> Cells:
    """Name the white cells among the nucleated ones, and send back what is none."""
    found, judge = cells.where(nucleated), models["parasite"]
    white, instead = white_cells(models, view, found, red_px)
    white_limit = _SENT_BACK_FROM + _SENT_BACK_PER_DETECTION * found.detection
    is_white = instead.sum(axis=1) < np.where(found.is_kind("white"), white_limit, _PLATELET_STAYS_FROM)
    what = np.where(is_white, "white", np.array(NOT_WHITE)[instead.argmax(axis=1)])

    # Late stages pass for nucleated cells. It takes a plain parasite to overrule a name that a white cell was given.
    leukemic = white.chance_of(*LEUKEMIC) * (1 - instead.sum(axis=1))
    plain = is_white & white.has_label(*NORMAL_WHITE) & ~white.doubtful
    suspects = nucleated.copy()
    suspects[nucleated] = ~plain & (found.size < _LARGEST_INFECTED) & (leukemic < _NEVER_INFECTED_FROM)
    reds = judged(judge, view, cells, suspects, red_px, reference).where(nucleated)
    is_named = is_white & white.has_label(*NORMAL_WHITE) & (instead.sum(axis=1) < _UNCLEAR_ABOVE)
    infected = np.where(is_named, is_plainly_infected(judge, reds), is_infected(judge, reds))
    named_as = np.where(np.isin(what, PLATELET_LABELS), what, white.label_names())
    reds = reds.overridden(infected & (what != "red_cell"), "holds_a_parasite", named_as)
    what = np.where(infected, "red_cell", what)

    large = np.where(found.size >= _GIANT_PLATELET, "giant_platelet", "platelet")
    platelets = found.updated(slice(None), kind="platelet", label=np.where(what == "platelet_clump", what, large))
    return Cells.joined(
        [
            white.where(what == "white"),
            reds.updated(slice(None), kind="red", infected=infected).where(what == "red_cell"),
            platelets.where(np.isin(what, ("platelet", "platelet_clump"))),
            cells.where(~nucleated),
        ]
    )


def _only_dark_red_cells(view: View, cells: Cells, reference: Floats) -> Mask:
    """Which white boxes have the size and hue of this field's red cells, and are no darker than the darkest of them."""
    small, reds = cells.is_kind("white") & (cells.size < _LARGEST_DARK_RED), cells.is_kind("red")
    if not small.any() or reds.sum() < _FEWEST_TO_COMPARE:
        return np.zeros(len(cells), bool)
    colors = view.densities(cells.centers())
    depth = np.linalg.norm(colors, axis=1)
    same_hue = colors @ reference > np.cos(np.radians(_SAME_HUE_DEGREES)) * depth * np.linalg.norm(reference)
    return np.asarray(small & same_hue & (depth < _DARKER_FOLD * np.percentile(depth[reds], _DARKEST_PERCENTILE)))


def _with_red_cells_read(
    models: Mapping[str, Model], view: View, found: Cells, red_px: float, reference: Floats
) -> Cells:
    screen, judge, is_red = models["red"], models["parasite"], found.is_kind("red")
    reading = read_red(screen, models["red_expert"], view, found.where(is_red), red_px, reference)
    reds = without_artifacts(view, graded(screen, found.where(is_red), reading))
    if reds.whole.any():
        features, boxes = reading.features[reds.whole], reds.box[reds.whole]
        if scores := score_anomaly(models.get("red_anomaly"), screen, features, view, boxes):
            reds = reds.updated(reds.whole, anomaly=scores["score"])
    unjudged = np.isnan(reds.parasite)
    suspects = unjudged & ((reading.parasite > _SUSPECT_ABOVE) | (reds.size > _SWOLLEN))
    cells = Cells.joined([found.where(~is_red), reds.updated(unjudged, parasite=reading.parasite[unjudged])])
    cells = judged(judge, view, cells, np.pad(suspects, (len(cells) - len(reds), 0)), red_px, reference)
    infected = is_infected(judge, cells)
    return cells.updated(infected, infected=True, doubtful=~is_plainly_infected(judge, cells)[infected])
