"""Windows, captions, dust and fills are no part of the film, and a photo without color says what it cannot tell."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import tifffile

import hemoscope
from hemoscope.core.cells import Cells
from hemoscope.core.film import Field
from hemoscope.drawing.field import draw_field
from hemoscope.drawing.optics import Optics, as_jpeg
from hemoscope.drawing.unusable import draw_thick_film
from hemoscope.film import analyzer as analyzer_module
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.detection import lie_in
from hemoscope.film.frame import photo_box
from hemoscope.film.ink import find_ink
from hemoscope.film.light import thumbnail_of
from hemoscope.film.platelets import without_false_platelets
from hemoscope.film.repeats import mark_repeats
from hemoscope.film.scale import ScaleGuess
from hemoscope.film.view import View
from hemoscope.images.array import ArrayPicture
from hemoscope.screening.assess import assess
from hemoscope.store.film_format import film_from_bytes, film_to_bytes

SIZE, RED_PX = (640, 480), 32
DUST = [(70 + 110 * (n % 5), 60 + 170 * (n // 5)) for n in range(15)]


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer(threads=1)


@pytest.fixture(scope="module")
def photos():
    return [draw_field(seed, size_px=SIZE, red_px=RED_PX, crowding=0.35).image for seed in range(6)]


def analyzed(analyzer, image):
    return analyzer.field(ArrayPicture(image))


def film_of(analyzer, readings):
    fields = [field for field, _ in readings]
    cells = Cells.joined([cells.updated(slice(None), field=n) for n, (_, cells) in enumerate(readings)])
    return analyzer.film(fields, mark_repeats(fields, cells))


def jpeg(image):
    return cv2.imdecode(np.frombuffer(as_jpeg(image, 85), np.uint8), cv2.IMREAD_COLOR_RGB)


def gray(image):
    return np.repeat(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None], 3, axis=2)


def brighter(image, gain):
    return np.clip(image * gain, 0, 255).astype(np.uint8)


def stamped(image, places, radius, passed):
    """With spots that pass these shares of red, green and blue."""
    spots = np.zeros(image.shape[:2], np.float32)
    for place in places:
        cv2.circle(spots, place, radius, 1, -1)
    spots = cv2.GaussianBlur(spots, (0, 0), 0.8)[..., None]
    return (image * (1 - spots * np.subtract(1, passed))).astype(np.uint8)


@pytest.mark.parametrize("window", [(240, 240, 240), (255, 255, 255), (45, 45, 48), (0, 0, 0), (200, 220, 250)])
def test_a_screenshot_gives_the_bare_photos_cells(analyzer, photos, window):
    screen = np.full((720, 1100, 3), window, np.uint8)
    screen[:24] = (0, 90, 170)
    for y in range(60, 700, 24):
        cv2.putText(screen, "Exposure & gain 2048", (10, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (128, 128, 128))
    screen[100:580, 300:940] = photos[0]
    (field, cells), (_, bare) = analyzed(analyzer, jpeg(screen)), analyzed(analyzer, photos[0])
    assert field.size_px == (1100, 720)
    assert field.photo_box == pytest.approx((300, 100, 940, 580), abs=3)
    assert len(cells) == pytest.approx(len(bare), rel=0.04)
    apart = np.linalg.norm((cells.centers() - (300, 100))[:, None] - bare.centers(), axis=2).min(axis=1)
    assert (apart < 4).mean() > 0.96


@pytest.mark.parametrize("crowding", [0.02, 0.1, 0.5])
def test_a_photo_on_spotless_white_glass_has_no_frame_and_no_ink(crowding):
    spotless = Optics(noise=0, vignette=0, haze=0, lamp=(255, 255, 255))
    picture = ArrayPicture(draw_field(1, size_px=SIZE, red_px=RED_PX, crowding=crowding, optics=spotless).image)
    assert photo_box(picture, thumbnail_of(picture)) == (0, 0, *SIZE)
    assert not len(find_ink(picture))


@pytest.mark.parametrize("ink", [(0, 0, 0), (255, 255, 255), (0, 0, 255), (255, 0, 0), (255, 0, 255), (90, 20, 130)])
def test_no_cell_lies_on_a_caption_or_a_scale_bar(analyzer, photos, ink):
    image = brighter(photos[1], 0.85)
    cv2.putText(image, "2024-01-01 10:15:30 100x", (10, 26), cv2.FONT_HERSHEY_SIMPLEX, 0.55, ink, 1, cv2.LINE_AA)
    cv2.putText(image, "20 um", (530, 445), cv2.FONT_HERSHEY_SIMPLEX, 0.55, ink, 1, cv2.LINE_AA)
    cv2.rectangle(image, (510, 456), (610, 459), ink, -1)
    cells, bare = analyzed(analyzer, jpeg(image))[1], analyzed(analyzer, photos[1])[1]
    written = np.array([[12, 15, 200, 26], [532, 435, 572, 445], [510, 456, 610, 459]], np.float32)
    assert not lie_in(cells.centers(), written).any()
    assert not cells.infected.any()
    assert len(cells) > 0.9 * len(bare)


def test_the_color_of_a_slides_unscanned_area_changes_nothing(photos, tmp_path):
    def red_cells(color):
        pixels = np.full((3584, 4096, 3), color, np.uint8)
        pixels[1024:1984, 1024:2304] = np.vstack([np.hstack(photos[:2]), np.hstack(photos[2:4])])
        with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
            writer.write(pixels, tile=(256, 256), compression="jpeg")
            writer.write(pixels[::8, ::8], tile=(256, 256), compression="jpeg", subfiletype=1)
        return hemoscope.analyze_film(tmp_path / "a.tif", whole_slide=True).red_cells.counted

    on_white = red_cells((255, 255, 255))
    assert on_white > 350
    assert [red_cells(fill) for fill in ((0, 0, 0), (0, 160, 0))] == pytest.approx([on_white] * 2, rel=0.03)


@pytest.fixture(scope="module")
def dusty(analyzer, photos):
    return [analyzed(analyzer, stamped(photo, DUST, 4, (0.55, 0.3, 0.65))) for photo in photos]


def test_what_recurs_at_one_place_is_not_counted(analyzer, photos, dusty):
    film, clean = film_of(analyzer, dusty), film_of(analyzer, [analyzed(analyzer, photo) for photo in photos])
    result, expected = assess(film), assess(clean).platelets.count
    assert film.cells.is_kind("platelet").sum() > 1.5 * expected
    assert result.platelets.count == pytest.approx(expected, rel=0.15)
    assert result.red_cells.infected.count <= clean.cells.infected.sum()
    assert "dust" in [note.code for note in result.notes]
    assert sum(len(field["cells"]) for field in result.to_dict()["fields"]) == film.cells.listed.sum()
    assert not film.cells.repeat.any()
    assert clean.cells.dust.sum() <= 1


def test_dust_is_found_in_a_stored_film_that_grows_a_photo_at_a_time(analyzer, dusty):
    film = film_of(analyzer, dusty[:1])
    for number, (field, cells) in enumerate(dusty[1:], 1):
        film = film_from_bytes(film_to_bytes(film))
        fields, cells = (*film.fields, field), Cells.joined([film.cells, cells.updated(slice(None), field=number)])
        film = replace(film, fields=fields, cells=mark_repeats(fields, cells))
    assert film.cells.dust.any()
    assert (film.cells.dust == film_of(analyzer, dusty).cells.dust).all()


def test_a_person_outweighs_the_rule(analyzer, dusty):
    cells = film_of(analyzer, dusty).cells
    assert cells.updated(cells.dust, reviewed=True).counted.all()


def test_one_view_taken_again_and_again_has_no_dust(analyzer, photos):
    image = draw_field(9, size_px=SIZE, red_px=RED_PX, infected=0.1).image
    again = [image, image, jpeg(image), brighter(image, 0.9), np.roll(image, 2, axis=1), image[::-1], *photos[:2]]
    film = film_of(analyzer, [analyzed(analyzer, np.ascontiguousarray(each)) for each in again])
    assert film.cells.infected.any()
    assert not film.cells.dust.any()


def test_shadows_and_grains_are_no_platelets_and_a_crenated_cell_is_red():
    image = np.full((240, 480, 3), 235, np.uint8)
    image = stamped(image, [(60, 120)], 8, (0.6, 0.35, 0.7))  # a platelet
    image = stamped(image, [(160, 120)], 8, (0.7, 0.7, 0.68))  # the shadow of dust
    image = stamped(image, [(260, 120)], 2, (0.5, 0.2, 0.6))  # a grain of stain
    image = stamped(image, [(380, 120)], 20, (0.8, 0.6, 0.68))  # a small red cell
    view = View.of(ArrayPicture(image), 48)
    boxes = [(x - half, 120 - half, x + half, 120 + half) for x, half in ((60, 9), (160, 9), (260, 7), (380, 21))]
    found = Cells.of(4, box=boxes, kind="platelet", detection=0.8)
    kept = without_false_platelets(view, found, view.red_density(found.centers()[3:]))
    assert list(zip(kept.centers()[:, 0].tolist(), kept.kind_names(), strict=True)) == [(60, "platelet"), (380, "red")]


def test_clumps_and_giant_platelets_are_told_from_crenated_cells(analyzer):
    drawn = draw_field(3, size_px=(800, 600), red_px=40, giant_platelets=3, clumps=3, shapes={"burr": 0.5})
    cells, truth = analyzed(analyzer, drawn.image)[1], drawn.cells
    large = cells.has_label("giant_platelet", "platelet_clump")
    assert lie_in(cells.centers()[large], truth.box[truth.is_kind("platelet")]).any(axis=0).all()
    assert large.sum() >= 4
    known = truth.centers()[truth.has_label("giant_platelet", "platelet_clump")]
    assert np.linalg.norm(cells.centers()[cells.has_label("burr")][:, None] - known, axis=2).min() > 12


def test_platelets_among_the_cut_red_cells_stay_out_of_the_ratio(analyzer):
    cells = Cells.joined([Cells.of(1000, kind="red", label="normal"), Cells.of(60, kind="platelet", label="platelet")])
    platelets = assess(analyzer.film([Field("a")], cells.updated(slice(1050, None), whole=False))).platelets
    assert (platelets.count, platelets.per_1000) == (60, 50)


@pytest.mark.parametrize(
    ("spoil", "loss"),
    [
        (gray, "gray"),
        (lambda image: jpeg((gray(image) * (0.8, 0.8, 0.7) + (45, 20, 0)).astype(np.uint8)), "gray"),
        (lambda image: brighter(image, 1.5), "burnt_out"),
        (lambda image: brighter(image, 2.2), "burnt_out"),
    ],
)
def test_a_photo_without_color_cannot_tell(spoil, loss):
    image = draw_field(4, size_px=SIZE, red_px=RED_PX, infected=0.1, shapes={"schistocyte": 0.2}).image
    result = hemoscope.analyze_film(spoil(image))
    assert result.film.fields[0].no_color == loss
    assert result.level == "insufficient"
    assert "no_color" in [finding.code for finding in result.findings]
    assert not result.red_cells.infected.total
    assert not result.red_cells.graded
    assert result.platelets.per_1000 is None
    assert "none seen" not in result.to_html()


def test_gray_photos_do_not_dilute_what_the_others_show(analyzer, photos):
    colored = [analyzed(analyzer, photo) for photo in photos[:5]]
    alone = assess(film_of(analyzer, colored))
    # The first view is there in gray before it is taken again in color.
    mixed = assess(film_of(analyzer, [*(analyzed(analyzer, gray(photos[n])) for n in (0, 5)), *colored]))
    assert mixed.platelets.per_1000 == alone.platelets.per_1000 > 0
    assert mixed.red_cells.infected.total == alone.red_cells.infected.total
    assert mixed.red_cells.counted > alone.red_cells.counted
    assert [finding.level for finding in mixed.findings if finding.code == "no_color"] == ["insufficient"]


@pytest.mark.parametrize("seed", range(3))
def test_a_thick_film_is_refused_even_where_the_scale_network_sees_a_thin_one(analyzer, monkeypatch, seed):
    monkeypatch.setattr(analyzer_module, "guess_scale", lambda *_: ScaleGuess(30, (320, 240), "thin_film", 0))
    field, cells = analyzed(analyzer, draw_thick_film(seed, size_px=SIZE, red_px=36))
    assert field.refusal.code == "thick_film"
    assert not len(cells)


def cut_out(kind, **drawing):
    drawn = draw_field(5, size_px=(600, 600), red_px=48, **drawing)
    centers = drawn.cells.centers()[drawn.cells.is_kind(kind)]
    return cv2.getRectSubPix(drawn.image, (150, 150), centers[np.abs(centers - 300).max(axis=1).argmin()].tolist())


def tissue():
    rng = np.random.default_rng(0)
    fibers = cv2.GaussianBlur(rng.random((300, 300), np.float32), (0, 0), 2, sigmaY=8)
    pink = 240 * np.exp(-np.clip(1 + (fibers - 0.5) * 30, 0, 2)[..., None] * (0.1, 0.6, 0.25))
    return stamped(pink, [(150, 150), *rng.integers(0, 300, (60, 2)).tolist()], 9, (0.5, 0.4, 0.75))


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda: cut_out("white"), None),
        (lambda: cut_out("white", crowding=0), None),
        (lambda: gray(cut_out("white")), "gray"),
        (lambda: cut_out("red", white=()), "no_white_cell"),
        (lambda: cut_out("platelet", white=()), "no_white_cell"),
        (tissue, "no_white_cell"),
        (
            lambda: cv2.resize(np.random.default_rng(1).integers(0, 256, (5, 5, 3), np.uint8), (200, 200)),
            "no_white_cell",
        ),
    ],
)
def test_a_single_cell_must_be_a_white_cell_in_color(analyzer, make, code):
    field, cells = analyzer.single_cell(ArrayPicture(make()))
    assert (field.refusal and field.refusal.code, len(cells)) == (code, int(code is None))
