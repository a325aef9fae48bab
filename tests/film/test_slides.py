import json
import shutil

import numpy as np
import pytest
from scipy.spatial import KDTree

import hemoscope
from hemoscope.drawing.slide import draw_slide
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.slides import reader
from hemoscope.film.slides.monolayer import monolayer_first
from hemoscope.images.sources import find_sources
from hemoscope.images.window import Window


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    path = tmp_path_factory.mktemp("slide") / "film.tiff"
    return draw_slide(path, 0, size_px=(7168, 2048), red_per_white=100, variety=8)


@pytest.fixture(scope="module")
def analysis(drawn):
    return hemoscope.analyze_film(drawn.path, whole_slide=True)


def test_the_monolayer_is_read_at_the_files_scale(drawn, analysis):
    (field,) = analysis.film.fields
    assert (field.size_px, field.um_per_px, field.scale_assumed) == (drawn.size_px, pytest.approx(0.25), False)
    zones = [drawn.zone_at(x, y) for x, y in analysis.film.cells.centers().tolist()]
    assert zones.count("monolayer") > 0.8 * len(zones)
    assert "thick" not in zones


def test_the_counts_are_the_known_ones_and_no_cell_is_doubled(drawn, analysis):
    cells = analysis.film.cells
    for kind in ("red", "white"):
        known = sum(drawn.cells_in(region).is_kind(kind).sum() for region in analysis.film.fields[0].regions)
        assert cells.is_kind(kind).sum() == pytest.approx(known, rel=0.06)
    red = cells.centers()[cells.is_kind("red")]
    assert len(KDTree(red).query_pairs(6)) <= 0.005 * len(red)  # a doubled seam would give ten times as many


def test_the_counts_are_those_of_the_same_area_as_one_image(drawn, analysis):
    regions = np.array(analysis.film.fields[0].regions)
    corner = np.maximum(regions[:, :2].min(axis=0) - 200, 0)
    box = (*corner.tolist(), *np.minimum(regions[:, 2:].max(axis=0) + 200, drawn.size_px).tolist())
    _, cells = Analyzer().field(Window(find_sources(drawn.path)[0].open(), box).loaded())
    centers = cells.centers()[:, None] + corner
    inside = ((centers >= regions[:, :2]) & (centers < regions[:, 2:])).all(axis=2).any(axis=1)
    assert len(analysis.film.cells) == pytest.approx(inside.sum(), rel=0.01)


def test_it_stops_once_there_are_enough_white_cells(drawn, analysis, monkeypatch):
    monkeypatch.setattr(reader, "ENOUGH_WHITE", 10)
    field, cells = reader.read_slide(find_sources(drawn.path)[0].open(), Analyzer(), workers=1)
    assert 10 <= cells.is_kind("white").sum() < 30
    assert field.regions == analysis.film.fields[0].regions[: len(field.regions)]


def test_the_report_has_a_map_and_qupath_gets_every_cell(analysis, tmp_path):
    paths = analysis.write(tmp_path)
    assert "of the slide" in paths["html"].read_text()
    features = json.loads(paths["film.hemoscope.geojson"].read_text())["features"]
    detections = [feature for feature in features if feature["properties"]["objectType"] == "detection"]
    assert len(features) - len(detections) == len(analysis.film.fields[0].regions)
    assert len(detections) == len(analysis.film.cells)
    (ring,) = detections[0]["geometry"]["coordinates"]
    assert ring[0] == ring[-1]
    assert ring[0] + ring[2] == analysis.to_dict()["fields"][0]["cells"][0]["box"]


def test_reading_a_region_from_any_level(drawn):
    slide = find_sources(drawn.path)[0].open()
    box = (4000, 1000, 4640, 1480)
    expected = Window(slide, box).loaded().read((80, 60))
    assert np.abs(slide.read((80, 60), box).astype(int) - expected).mean() < 4


@pytest.mark.parametrize(
    ("cover", "chosen"),
    [([0, 1.5, 0.8, 0.55, 0.4, 0.1, 0], [4, 3]), ([0, 1.5, 0.15, 0.04], [2]), ([0, 1.5], [])],
    ids=["usual", "anemic", "all thick"],
)
def test_the_best_tiles_come_first(cover, chosen):
    boxes = [(80 * n, 0, 80 * n + 80, 80) for n in range(len(cover))]
    assert monolayer_first(np.array([cover], np.float32), (80 * len(cover), 80), 10, boxes) == chosen


def test_slides_of_other_things_open_and_are_refused(data, tmp_path):
    for name in ("tissue-not-blood.svs", "boxes.tiff", "boxes_0.dcm", "boxes_1.dcm"):
        shutil.copy(data / "originals" / name, tmp_path)
    (tmp_path / "cut.svs").write_bytes((tmp_path / "tissue-not-blood.svs").read_bytes()[:100_000])
    codes = {
        field.file.rpartition("/")[2]: field.refusal.code for field in hemoscope.analyze_film(tmp_path).film.fields
    }
    assert (codes.pop("cut.svs"), codes.pop("boxes_1.dcm")) == ("unreadable", "same_slide")
    assert codes["tissue-not-blood.svs"] == "not_blood"
    assert "unreadable" not in codes.values()
