"""The shipped models on drawn fields, whose cells are known."""

import cv2
import numpy as np
import pytest

from hemoscope.core.errors import InputError
from hemoscope.drawing.field import draw_field
from hemoscope.drawing.optics import Optics
from hemoscope.drawing.unusable import draw_empty_field, draw_thick_film
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.evidence import cell_evidence, overlay
from hemoscope.images.array import ArrayPicture


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer(threads=1)


def analyzed(analyzer, image):
    return analyzer.field(ArrayPicture(image))


def whole_reds(cells):
    return cells.where(cells.is_kind("red") & cells.whole)


def distances(cells, to):
    return np.linalg.norm(cells.centers()[:, None] - to.centers(), axis=2)


@pytest.mark.parametrize("red_px", [20, 45, 110, 300])
def test_finds_the_scale_and_the_cells(analyzer, red_px):
    across = 26 if red_px < 50 else 8
    drawn = draw_field(red_px, size_px=(across * red_px, across * red_px * 3 // 4), red_px=red_px)
    field, cells = analyzed(analyzer, drawn.image)
    assert field.red_px == pytest.approx(red_px, rel=0.1)
    assert field.scale_assumed
    assert (distances(whole_reds(drawn.cells), cells).min(axis=1) < 0.25 * red_px).mean() > 0.97
    assert (distances(whole_reds(cells), drawn.cells).min(axis=1) < 0.4 * red_px).mean() > 0.95
    assert cells.is_kind("white").sum() == 1


def test_names_the_common_white_cells(analyzer):
    labels = ("segmented_neutrophil", "lymphocyte", "monocyte", "eosinophil", "basophil", "blast")
    drawn = draw_field(1, size_px=(960, 720), red_px=48, white=labels)
    cells = analyzed(analyzer, drawn.image)[1]
    truth, white = (each.where(each.is_kind("white")) for each in (drawn.cells, cells))
    assert white.where(distances(truth, white).argmin(axis=1)).label_names() == truth.label_names()
    assert white.probabilities.sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert np.isfinite(white.anomaly).all()
    assert not white.shortcut.any()


def test_a_normal_field_has_no_parasites_and_a_malarial_one_has(analyzer):
    assert not analyzed(analyzer, draw_field(2, platelets=20).image)[1].infected.any()
    drawn = draw_field(3, infected=0.15)
    cells = analyzed(analyzer, drawn.image)[1]
    infected = drawn.cells.where(drawn.cells.infected & drawn.cells.whole)
    assert cells.infected[distances(infected, cells).argmin(axis=1)].mean() > 0.7


def test_sickle_cells_are_named_and_score_as_unusual(analyzer):
    drawn = draw_field(4, shapes={"sickle": 0.2})
    cells, truth = analyzed(analyzer, drawn.image)[1], whole_reds(drawn.cells)
    found, sickle = cells.where(distances(truth, cells).argmin(axis=1)), truth.has_label("sickle")
    assert found.has_label("sickle")[sickle].mean() > 0.8
    assert not found.has_label("sickle")[~sickle].any()
    assert np.nanmedian(found.anomaly[sickle]) > np.nanmedian(found.anomaly[~sickle]) + 2


def test_nothing_is_counted_outside_the_eyepiece(analyzer):
    drawn = draw_field(5, size_px=(900, 1200), red_px=36, optics=Optics(eyepiece=0.95, vignette=0.3))
    field, cells = analyzed(analyzer, drawn.image)
    assert field.usable
    assert np.linalg.norm(cells.centers() - (450, 600), axis=1).max() < 0.97 * 450
    assert (
        0.8 < cells.is_kind("red").sum() / drawn.cells.is_kind("red").sum() <= 1
    )  # those that the rim cuts are left out


def test_a_dim_yellow_lamp_changes_no_count(analyzer):
    image = draw_field(6).image
    dim = (image * (0.5, 0.42, 0.22)).astype(np.uint8)
    assert len(analyzed(analyzer, dim)[1]) == pytest.approx(len(analyzed(analyzer, image)[1]), rel=0.04)


@pytest.mark.parametrize("crowding", [0.02, 0.65])
def test_sparse_and_crowded_fields_are_usable(analyzer, crowding):
    drawn = draw_field(7, red_px=50, crowding=crowding, white=())
    field, cells = analyzed(analyzer, drawn.image)
    assert field.usable
    assert cells.is_kind("red").sum() == pytest.approx(drawn.cells.is_kind("red").sum(), rel=0.12, abs=2)


def test_a_large_image_loses_and_doubles_nothing_at_the_seams(analyzer):
    drawn = draw_field(8, size_px=(2300, 1300), red_px=24, white=("lymphocyte",) * 10, platelets=0)
    cells = analyzed(analyzer, drawn.image)[1]
    nearby = (distances(whole_reds(drawn.cells), cells.where(cells.is_kind("red"))) < 7).sum(axis=1)
    assert len(nearby) > 1200
    assert (nearby == 1).mean() > 0.995
    assert cells.is_kind("white").sum() == 10


@pytest.mark.parametrize(
    ("make", "codes"),
    [
        (lambda: cv2.GaussianBlur(draw_field(9).image, (0, 0), 9), {"blurred"}),
        (lambda: draw_empty_field(9), {"empty"}),
        (lambda: np.zeros((480, 640, 3), np.uint8), {"empty"}),
        (lambda: draw_thick_film(9), {"thick_film"}),
        (lambda: np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8), {"not_blood"}),
        (lambda: np.zeros((3, 5000, 3), np.uint8), {"too_small"}),
    ],
)
def test_refusals_give_a_reason(analyzer, make, codes):
    field, cells = analyzed(analyzer, make())
    assert field.refusal.code in codes
    assert len(cells) == 0


def test_a_stated_scale_is_used_unless_the_cells_contradict_it():
    picture = ArrayPicture(draw_field(10, size_px=(640, 480), red_px=50).image)
    stated, wrong = (Analyzer(um_per_px=scale, threads=1).field(picture)[0] for scale in (0.14, 0.9))
    assert (stated.um_per_px, stated.scale_assumed) == (0.14, False)
    assert wrong.scale_assumed
    assert wrong.um_per_px == pytest.approx(0.15, rel=0.1)
    with pytest.raises(InputError, match="no microscope"):
        Analyzer(um_per_px=-1)


@pytest.mark.parametrize("red_px", [30, 48, 130])
def test_a_single_cell_is_named_at_any_scale(analyzer, red_px):
    drawn = draw_field(11, size_px=(12 * red_px,) * 2, red_px=red_px, white=("eosinophil",))
    center = drawn.cells.centers()[drawn.cells.is_kind("white")][0].tolist()
    field, cell = analyzer.single_cell(ArrayPicture(cv2.getRectSubPix(drawn.image, (4 * red_px,) * 2, center)))
    assert cell.label_names() == ["eosinophil"]
    assert field.red_px == pytest.approx(red_px, rel=0.25)


def test_heat_maps_peak_on_the_cell(analyzer):
    picture = ArrayPicture(draw_field(12, white=("blast",)).image)
    field, cells = analyzer.field(picture)
    white, red = cell_evidence(
        analyzer, picture, field, cells.where(np.array([cells.is_kind(k).argmax() for k in ("white", "red")]))
    )
    peak = np.array(np.unravel_index(white.gradcam.argmax(), white.gradcam.shape))
    assert np.linalg.norm(peak - 64) < 48
    assert red.gradcam is None
    assert white.anomaly.shape == red.anomaly.shape == red.crop.shape[:2]
    assert overlay(white.crop, white.gradcam).shape == white.crop.shape
