from collections import Counter

import numpy as np
import openslide
import pytest

from hemoscope.drawing.slide import TILE_PX, ZONES, draw_slide


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    path = tmp_path_factory.mktemp("slide") / "film.tiff"
    return draw_slide(path, 0, size_px=(10000, 5500), red_px=40, red_per_white=40, variety=8)


def test_openslide_reads_its_size_scale_and_levels(slide):
    with openslide.OpenSlide(slide.path) as handle:
        assert handle.dimensions == slide.size_px == (10240, 5632)
        assert float(handle.properties["openslide.mpp-x"]) == pytest.approx(7.5 / 40)
        assert handle.level_downsamples == (1, 4, 16)


def test_the_film_thins_out_from_its_thick_end(slide):
    with openslide.OpenSlide(slide.path) as handle:
        green = np.asarray(handle.get_thumbnail(slide.zones.shape[::-1]))[..., 1]
    assert np.all(np.diff([green[slide.zones == zone].mean() for zone in range(len(ZONES))]) > 0)
    middle = [slide.zone_at(x, 2816) for x in range(TILE_PX, 10240, TILE_PX)]
    assert tuple(dict.fromkeys(middle))[:4] == ZONES[:4]


@pytest.mark.parametrize("level", [0, 1])
def test_known_cells_lie_where_the_pixels_show_them(slide, level):
    cells = slide.cells_in((4400, 2000, 6000, 3600))
    lymphocytes = cells.where(cells.has_label("lymphocyte")).centers().astype(int).tolist()
    with openslide.OpenSlide(slide.path) as handle:
        colors = np.array([handle.read_region(center, level, (1, 1)).getpixel((0, 0)) for center in lymphocytes])
    assert len(colors) >= 3
    assert (colors[:, 1] < 100).all() and (colors[:, 2] > colors[:, 0]).all()


def test_counts_agree_with_the_cells(slide):
    assert slide.counts() == Counter(slide.cells_in((0, 0, *slide.size_px)).label_names())
    assert slide.counts() == sum((slide.counts(zone) for zone in ZONES), Counter())
    assert not slide.counts("glass")
    monolayer = slide.counts("monolayer")
    assert monolayer["segmented_neutrophil"] > monolayer["lymphocyte"] > monolayer["monocyte"] > 0
