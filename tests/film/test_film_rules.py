"""The steps of the analysis that need no model."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hemoscope.core.cells import OVERRIDES, Cells
from hemoscope.core.film import Field, Film
from hemoscope.core.intervals import exact_interval
from hemoscope.film.light import density, from_density
from hemoscope.film.quality import edge_blur_px
from hemoscope.film.red import RedReading, graded, lying_free
from hemoscope.film.tiles import merged_tiles, tiles_of
from hemoscope.film.view import squares_around
from hemoscope.film.white import CLASSES, WhiteReading, evidence_inside, named
from hemoscope.screening.assess import assess
from hemoscope.store.film_format import film_from_bytes, film_to_bytes


def reading_of(**chances):
    row = np.array([[chances.get(label, 0) for label in CLASSES]], np.float32)
    model = SimpleNamespace(card=SimpleNamespace(thresholds={}, labels=list(CLASSES)))
    return named(model, Cells.of(1, box=(0, 0, 80, 80)), WhiteReading(row, None, None), 128, 40)


def test_intervals_match_the_published_ones():
    assert exact_interval(20, 100) == pytest.approx((0.127, 0.292), abs=5e-4)
    assert exact_interval(40, 200) == pytest.approx((0.147, 0.262), abs=5e-4)
    assert exact_interval(0, 0) == (0, 1)


def test_a_possible_blast_never_passes_for_a_smudge():
    assert reading_of(smudge=0.97, lymphocyte=0.03).label_names() == ["smudge"]
    assert reading_of(smudge=0.9, blast=0.1).label_names() == ["unidentified"]
    assert reading_of(smudge=0.6, blast=0.4).label_names() == ["blast"]


def test_doubt_between_two_stages_still_gives_one_of_them():
    cell = reading_of(segmented_neutrophil=0.31, band_neutrophil=0.33, monocyte=0.36)
    assert cell.label_names() == ["band_neutrophil"]
    assert reading_of(myelocyte=0.33, metamyelocyte=0.31, monocyte=0.36).label_names() == ["myelocyte"]
    assert reading_of(promyelocyte=0.32, blast=0.28, lymphocyte=0.4).label_names() == ["promyelocyte"]
    assert not reading_of(segmented_neutrophil=0.5, band_neutrophil=0.5).doubtful[0]


@pytest.mark.parametrize(
    ("chances", "model_label", "override"),
    [
        ({"smudge": 0.9, "blast": 0.1}, "smudge", "may_be_whole"),
        ({"monocyte": 0.3, "lymphocyte": 0.2, "debris": 0.5}, "monocyte", "low_confidence"),
        ({"segmented_neutrophil": 0.31, "band_neutrophil": 0.33, "monocyte": 0.36}, "monocyte", "neutrophils_together"),
        ({"blast": 0.45, "lymphocyte": 0.4, "monocyte": 0.15}, "blast", "may_be_mature"),
        ({"blast": 0.45, "lymphocyte": 0.4, "promyelocyte": 0.15}, None, None),
        ({"monocyte": 0.9, "lymphocyte": 0.1}, None, None),
    ],
)
def test_a_label_that_a_rule_set_aside_is_kept_with_the_reason(chances, model_label, override):
    stored = film_from_bytes(film_to_bytes(Film((Field("a.jpg"),), reading_of(**chances), {})))
    (cell,) = assess(stored).to_dict()["fields"][0]["cells"]
    assert (cell["model_label"], cell["override"]) == (model_label, override)


def test_a_cell_as_large_as_a_whole_one_is_no_fragment():
    model = SimpleNamespace(card=SimpleNamespace(labels=["normal", "schistocyte"]))
    reading = RedReading(np.array([[0.3, 0.7]] * 2), np.zeros(2), np.zeros(2))
    cells = graded(model, Cells.of(2, kind="red", size=[0.6, 1.1]), reading)
    assert cells.label_names() == ["schistocyte", "normal"]
    assert [OVERRIDES[code] for code in cells.override] == ["none", "too_large_for_fragment"]


def test_the_audit_measures_the_share_inside_the_cell():
    maps = np.zeros((3, 8, 8), np.float32)
    maps[0, 3:5, 3:5], maps[1, 0, 0], maps[2] = 1, 1, 1
    assert evidence_inside(maps, np.full((3, 2), 0.6)) == pytest.approx([1, 0, np.pi * 0.09], abs=0.02)


def test_overlapped_cells_are_not_graded():
    centers = np.array([[0, 0], [20, 0], [100, 0], [140, 0], [145, 5]], np.float32)
    cells = Cells.of(5, box=squares_around(centers, 40), kind=["red"] * 4 + ["platelet"])
    assert lying_free(cells, 40).tolist()[:4] == [False, False, True, True]


@pytest.mark.parametrize("sigma", [1.5, 2.5])
def test_edge_blur_recovers_a_known_blur(sigma):
    step = np.tile(np.repeat(np.float32([60, 220]), 50), (40, 1))
    assert edge_blur_px(cv2.GaussianBlur(step, (0, 0), sigma)) == pytest.approx(sigma, abs=0.3)


def test_density_is_reversible():
    every_byte = np.arange(256, dtype=np.uint8).reshape(16, 16, 1).repeat(3, axis=2)
    assert np.array_equal(from_density(density(every_byte)), every_byte)


@given(st.integers(0, 2**32 - 1), st.integers(100, 3000), st.integers(100, 3000))
def test_tiles_report_each_cell_once_though_they_disagree_on_its_place(seed, width, height):
    rng, red_px = np.random.default_rng(seed), 20
    centers = np.mgrid[8 : width - 8 : 17, 8 : height - 8 : 17].reshape(2, -1).T.astype(np.float32)
    parts = []
    for tile in tiles_of((0, 0, width, height), red_px):
        seen = np.flatnonzero(((centers >= tile.box[:2]) & (centers < tile.box[2:])).all(axis=1))
        boxes = squares_around(centers[seen] + rng.uniform(-2, 2, (len(seen), 2)), red_px)
        parts.append((tile, Cells.of(len(seen), box=boxes, field=seen)))
    assert sorted(merged_tiles(parts, red_px).field) == list(range(len(centers)))
