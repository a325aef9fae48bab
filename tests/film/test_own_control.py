"""The other cells and the bare glass of a field say what is an artifact."""

import cv2
import numpy as np
import pytest

from hemoscope.core.labels import STAGES
from hemoscope.drawing.field import draw_field
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.deposits import specks_per_cell
from hemoscope.film.spreading import without_artifacts
from hemoscope.film.view import View
from hemoscope.images.array import ArrayPicture

RED_PX = 48


def drawn(**options):
    field = draw_field(3, size_px=(640, 480), red_px=RED_PX, white=(), **options)
    reds = field.cells.where(field.cells.is_kind("red")).updated(slice(None), size=0.9)
    return field, View.of(ArrayPicture(field.image), RED_PX), reds


@pytest.mark.parametrize(("share", "stay"), [(0.4, True), (1.0, False)])
def test_spherocytes_count_only_beside_cells_with_a_pale_center(share, stay):
    _, view, reds = drawn(shapes={"spherocyte": share})
    assert without_artifacts(view, reds).has_label("spherocyte").any() == stay


@pytest.mark.parametrize(("burrs", "label"), [(0.0, "schistocyte"), (0.5, "burr")])
def test_a_round_fragment_among_crenated_cells_is_one_of_them(burrs, label):
    _, view, reds = drawn(shapes={"burr": burrs})
    reds = reds.updated([0], label="schistocyte", box=(100, 100, 143, 143))
    reds = reds.updated([1], label="schistocyte", box=(200, 200, 243, 220))
    assert without_artifacts(view, reds).label_names()[:2] == [label, "schistocyte"]


def test_specks_on_the_glass_are_counted():
    field, view, reds = drawn()
    dirty = field.image.copy()
    for x, y in np.random.default_rng(0).integers((640, 480), size=(170, 2)).tolist():  # one for each cell's area
        cv2.circle(dirty, (x, y), 2, (110, 40, 140), -1)
    reference = view.red_density(reds.centers())
    assert specks_per_cell(view, field.cells, reference) < 0.1
    assert 0.5 < specks_per_cell(View.of(ArrayPicture(dirty), RED_PX), field.cells, reference) < 1.5


@pytest.mark.parametrize("stage", STAGES[:3])
def test_an_infected_cell_is_red_and_has_its_stage(stage):
    field = drawn(infected=0.25, stages=(stage,))[0]
    cells = Analyzer().field(ArrayPicture(field.image))[1]
    stages = [name for name in cells.stage_names() if name]
    assert len(stages) == cells.infected.sum() >= 0.7 * (field.cells.infected & field.cells.whole).sum() > 3
    assert max(set(stages), key=stages.count) == stage
    assert not cells.is_kind("white").any()
