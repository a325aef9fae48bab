"""The red-cell models' examples: marked shapes, other labs' plain cells and drawn cells."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from hemoscope.core.arrays import Floats, Rgb, Rows, floats
from hemoscope.core.labels import RED_LABELS, STAGES
from hemoscope.drawing.varied import draw_varied_field
from hemoscope.film.detection import diameters, uncut
from hemoscope.film.light import density
from hemoscope.film.red import lying_free
from hemoscope.film.view import WORKING_RED_PX, View, squares_around
from hemoscope_lab.datasets.catalog import WITH_MALARIA
from hemoscope_lab.datasets.composed import view_of_drawn
from hemoscope_lab.datasets.parallel import made_in_parallel
from hemoscope_lab.datasets.surveys import SURE, Survey, nearest_cells, surveys

SIDE_PX, RED_PX = 120, 54
NOT_RED = "not red"  # the shape of a white cell, a platelet or a deposit
_PLAIN_MARKS = ("rbc", "red blood cell")  # they say nothing of a shape
SHAPE_OF_MARK = {
    "normal cell": "normal",
    "hypochromia": "hypochromic",
    "target cell": "target",
    "burr cell": "burr",
    "sickle cell": "sickle",
}
# What is known of an unmarked cell: the shapes that it is not, and the odds of any other abnormal one against normal.
_UNMARKED = {
    "unmarked": (("sickle",), 1.0),
    "plain": (("sickle", "schistocyte"), 1.0),  # whole and of full size
    "usual": (("sickle", "schistocyte"), 0.08),  # likewise, from a set not collected for its red cells
}


@dataclass(frozen=True, eq=False)
class RedExample:
    image: Rgb  # balanced
    reference: Floats  # the density of its field's red cells
    shape: str  # one of RED_LABELS or of _UNMARKED
    infected: bool
    source: str
    stage: str | None = None
    stained: bool = False  # uninfected, yet among the most stained of its field

    @property
    def label(self) -> str:
        return self.shape

    @property
    def allowed(self) -> Floats:
        if self.shape not in _UNMARKED:
            return floats(np.equal(RED_LABELS, self.shape))
        ruled_out, odds = _UNMARKED[self.shape]
        return floats([1 if label == "normal" else 0 if label in ruled_out else odds for label in RED_LABELS])


def shape_of(mark: str) -> str:
    return SHAPE_OF_MARK.get(mark.lower(), mark.lower())


def real_red(
    data: Path,
    models: Path | None,
    size: float,
    leave_out: Collection[str],
    split: str = "train",
    *,
    with_others: bool = False,
) -> list[RedExample]:
    """`with_others` adds the white cells, platelets and deposits of labs without malaria."""
    fields = surveys(data, models, size, split, leave_out=leave_out)
    made = made_in_parallel(lambda survey: _of_survey(survey, with_others), fields)
    return [example for some in made for example in some if example.shape not in leave_out]


def drawn_red(size: float, seed: int) -> list[RedExample]:
    seeds = range(seed * 100_000 + 50_000, seed * 100_000 + 50_000 + max(4, round(2400 * size)))
    return [example for some in made_in_parallel(_of_drawn_field, seeds) for example in some]


def _crops(view: View, centers: Floats, red_px: float) -> np.ndarray:
    return view.crops(squares_around(centers, SIDE_PX / RED_PX * red_px), SIDE_PX)


def _of_survey(survey: Survey, with_others: bool) -> list[RedExample]:
    view, cells, source = survey.view(), survey.cells, survey.marked.source
    centers, unmarked = cells.centers(), cells.is_kind("red") & (cells.detection > SURE)
    reference = view.red_density(centers[unmarked])
    plain = uncut(cells.box, view) & (diameters(cells.box) > 0.85 * survey.red_px)

    def example(place: Floats, shape: str, stage: str | None = None, stained: bool = False) -> RedExample:
        return RedExample(
            _crops(view, place[None], survey.red_px)[0], reference, shape, bool(stage), source, stage, stained
        )

    examples = []
    if survey.marked.labels and not survey.complete:
        rows, found = nearest_cells(survey)
        places = np.where(found[:, None], centers[rows], survey.marked.centers())
        for row, is_found, place, mark in zip(rows, found, places, map(shape_of, survey.marked.labels), strict=True):
            if mark in RED_LABELS or mark in STAGES:
                examples.append(example(place, mark) if mark in RED_LABELS else example(place, "unmarked", mark))
            if is_found and mark not in _PLAIN_MARKS:
                unmarked[row] = False
    whole = "plain" if any(each.shape in RED_LABELS for each in examples) else "usual"
    by_stain = _most_stained_first(view, centers, reference, np.flatnonzero(unmarked))
    if source in WITH_MALARIA:
        stained, others = by_stain[:0], by_stain[len(by_stain) // 8 :]
    else:
        clear = by_stain[(uncut(cells.box, view) & lying_free(cells, survey.red_px))[by_stain]]
        stained = clear[: 1 + len(clear) // 10]
        others = np.setdiff1d(by_stain, stained)
    some = np.random.default_rng(len(cells)).permutation(others)[: 30 if whole == "plain" else 4]
    for row in (*stained, *some):
        examples.append(example(centers[row], whole if plain[row] else "unmarked", stained=row in stained))
    if with_others and source not in WITH_MALARIA:
        examples += [example(place, NOT_RED) for place in centers[~cells.is_kind("red")][:8]]
    return examples


def _most_stained_first(view: View, centers: Floats, reference: Floats, rows: Rows) -> Rows:
    """By how much color they hold that is no red cell's: real platelets on cells, inclusions and deposits."""
    optical, hue = density(view.image), reference / np.linalg.norm(reference)
    departure = np.linalg.norm(optical - (optical @ hue)[..., None] * hue, axis=2)
    nearby = cv2.dilate(cv2.blur(departure, (2, 2)), np.ones((WORKING_RED_PX * 2 // 3,) * 2, np.uint8))
    return rows[np.argsort(-view.at(floats(nearby), centers[rows]))]


def _of_drawn_field(seed: int) -> list[RedExample]:
    rng = np.random.default_rng([seed, 4])
    red_px = int(rng.integers(40, RED_PX + 1))
    infected = rng.uniform(0.08, 0.3) if seed % 3 else 0
    drawn = draw_varied_field(seed, size_px=(8 * red_px,) * 2, red_px=red_px, infected=infected)
    view, reds = view_of_drawn(drawn.image, red_px), drawn.cells.where(drawn.cells.is_kind("red"))
    if reds.infected.all():
        return []
    reference = view.red_density(reds.centers()[~reds.infected])
    reds = reds.where(reds.infected | (rng.random(len(reds)) < 22 / len(reds)))
    graded = reds.whole & ~reds.infected
    shapes = [
        name if whole or name == "sickle" else "unmarked"
        for name, whole in zip(reds.label_names(), graded, strict=True)
    ]
    return [
        RedExample(crop, reference, shape, bool(sick), "drawn")
        for crop, shape, sick in zip(_crops(view, reds.centers(), red_px), shapes, reds.infected, strict=True)
    ]
