from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hemoscope.core.errors import InputError
from hemoscope.core.labels import WHITE_LABELS
from hemoscope.drawing.field import draw_field
from hemoscope.drawing.marks import MARKS, marked
from hemoscope.drawing.optics import Optics
from hemoscope.drawing.unusable import draw_empty_field, draw_thick_film
from hemoscope.drawing.varied import draw_varied_field

SMALL = {"size_px": (480, 360), "red_px": 24}


def test_the_seed_decides_everything():
    first, again, other = (draw_varied_field(seed, **SMALL) for seed in (1, 1, 2))
    assert np.array_equal(first.image, again.image) and np.array_equal(first.cells.box, again.cells.box)
    assert not np.array_equal(first.image, other.image)


def test_the_default_field_is_a_normal_one():
    field = draw_field(0)
    red = field.cells.where(field.cells.is_kind("red"))
    assert field.image.shape == (960, 1280, 3)
    assert 95 <= len(red) <= 125 and not red.infected.any()
    assert set(field.cells.label_names()) == {"normal", "segmented_neutrophil", "platelet"}
    assert np.median(red.size) == pytest.approx(1, abs=0.03)


def test_boxes_are_tight_around_what_the_picture_shows():
    field = draw_field(3, **SMALL, crowding=0.05, clustering=0, platelets=0, contained=True)
    _, _, stats, _ = cv2.connectedComponentsWithStats((field.image[..., 1] < 195).view(np.uint8))
    seen = np.hstack([stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]])
    assert len(seen) == len(field.cells) > 10
    assert np.abs(seen[:, None] - field.cells.box).max(2).min(0).max() <= 1


def test_what_is_asked_for_is_there():
    cells = draw_field(
        1, size_px=(900, 700), red_px=20, white=WHITE_LABELS, shapes={"sickle": 0.2}, platelets=7, clumps=2
    ).cells
    counts = Counter(cells.label_names())
    assert [counts[label] for label in WHITE_LABELS] == [1] * len(WHITE_LABELS)
    assert cells.whole[cells.is_kind("white")].all()
    assert (counts["platelet"], counts["platelet_clump"]) == (7, 2)
    assert counts["sickle"] / cells.is_kind("red").sum() == pytest.approx(0.2, abs=0.05)


def test_infected_cells_are_red_cells():
    cells = draw_field(2, **SMALL, infected=0.3).cells
    assert cells.is_kind("red")[cells.infected].all()
    assert cells.infected[cells.is_kind("red")].mean() == pytest.approx(0.3, abs=0.12)


def test_cut_and_overlapped_cells_are_not_whole():
    sparse = draw_field(4, **SMALL, crowding=0.2, clustering=0, white=(), cut_white=["monocyte"]).cells
    at_edge = (sparse.box == [0, 0, 480, 360]).any(1)
    assert sparse.whole[~at_edge].all() and sparse.whole[at_edge].mean() < 0.3
    assert sparse.whole[sparse.is_kind("white")].tolist() == [False]
    assert draw_field(4, **SMALL, crowding=0.9, rouleaux=0.8).cells.whole.mean() < 0.3


def test_nothing_is_listed_in_the_black_surround():
    field = draw_field(5, **SMALL, optics=Optics(eyepiece=0.9))
    assert field.image[:20, :20].max() < 15
    assert np.hypot(*(field.cells.centers() - [240, 180]).T).max() < 0.9 * 180
    assert field.cells.whole[field.cells.is_kind("white")].tolist() == [True]


@given(seed=st.integers(0, 2**32), width=st.integers(40, 300), height=st.integers(40, 300), red_px=st.floats(16, 150))
def test_any_field_has_its_boxes_inside_it(seed, width, height, red_px):
    field = draw_varied_field(seed, size_px=(width, height), red_px=red_px)
    box = field.cells.box
    assert field.image.shape == (height, width, 3) and field.image.dtype == np.uint8
    assert (box >= 0).all() and (box[:, 2:] <= [width, height]).all() and (box[:, 2:] > box[:, :2]).all()


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"white": ["neutrophil"]}, "Cannot draw neutrophil"),
        ({"shapes": {"square": 0.1}}, "Cannot draw square"),
        ({"shapes": {"burr": 0.7, "target": 0.7}}, "more than 1"),
    ],
)
def test_a_wrong_request_names_its_cause(wrong, message):
    with pytest.raises(InputError, match=message):
        draw_field(0, **wrong)


@pytest.mark.parametrize("kind", MARKS)
def test_a_mark_covers_a_little_of_a_copy(kind):
    blank = np.full((300, 400, 3), 128, np.uint8)
    assert 0 < (marked(blank, np.random.default_rng(0), 30, kind) != 128).mean() < 0.1
    assert (blank == 128).all()


def test_an_empty_field_is_bare_and_a_thick_film_is_covered():
    def stained(image):
        return (image[..., 1] < 222).mean()

    assert stained(draw_empty_field(0, **SMALL)) < 0.05
    assert stained(draw_thick_film(0, **SMALL)) > 0.8
