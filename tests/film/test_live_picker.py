from dataclasses import replace

import cv2
import numpy as np
import pytest
from film.stage_films import FILMING, FRAME_PX, stretch, window

from hemoscope.drawing.field import draw_field
from hemoscope.drawing.optics import Optics
from hemoscope.drawing.video import filmed
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.live.advice import advice_on, can_be_kept
from hemoscope.film.live.glance import Glance
from hemoscope.film.live.ground import Ground
from hemoscope.film.live.picker import Picker
from hemoscope.images.array import ArrayPicture


def glance_at(frame):
    return Glance.of(ArrayPicture(frame))


def picked(frames, fps=15, usable=lambda number: True):
    """The numbers of the frames kept, with their places."""
    picker = Picker(Ground())
    for number, frame in enumerate(frames):
        if picker.wants(glance_at(frame), number / fps):
            picker.offer(number, usable=usable(number))
    picker.release()
    return dict(picker.take_kept())


@pytest.mark.parametrize("seed", range(4))
def test_each_stop_gives_one_view_at_its_place_and_going_back_gives_none(seed):
    rng = np.random.default_rng(seed)
    stops = [(x + rng.uniform(0, 30), rng.uniform(0, 280)) for x in (0, 330, 660)]
    there_and_back = [*stops, stops[1], np.mean(stops[:1], axis=0) + 3]
    kept = picked(filmed(stretch(), there_and_back, replace(FILMING, refocusing=0), seed))
    corners = np.array([(place.corner.real, place.corner.imag) for place in kept.values()]) * FRAME_PX
    assert len(kept) == 3
    assert np.abs(corners - corners[0] - np.subtract(stops, stops[0])).max() < 5


def test_the_sharpest_frame_of_a_stop_is_kept():
    blurs = [4, 4, 3, 2, 1.5, 1, 0.01, 0.01, 0.01, 2, 3]
    (number,) = picked(cv2.GaussianBlur(window(0, 0), (0, 0), blur) for blur in blurs)
    assert blurs[number] == 0.01


def test_a_refused_view_leaves_its_area_to_a_later_one():
    frames = [window(0, 0)] * 5 + [window(700, 0)] * 5 + [window(0, 0)] * 5
    assert [number // 5 for number in picked(frames, usable=lambda number: number >= 5)] == [1, 2]


def test_a_view_across_the_seam_of_two_others_is_kept():
    assert len(picked(window(x, 0) for x in (0, 240, 480) for _ in range(4))) == 3
    assert len(picked(window(x, 0) for x in (0, 480, 240) for _ in range(4))) == 3


def test_smeared_frames_are_never_kept():
    assert not picked(cv2.blur(window(x, 0), (25, 1)) for x in range(0, 700, 50) for _ in range(2))


def test_a_creeping_stage_gives_few_views():
    assert len(picked(window(x, 0) for x in range(0, 700, 3))) == 3


def test_dust_and_an_eyepiece_do_not_make_two_places_one():
    y, x = np.ogrid[: FRAME_PX[1], : FRAME_PX[0]]
    passed = ((x - 240) ** 2 + (y - 180) ** 2 < 175**2) & ((x % 120 > 9) | (y % 120 > 9))
    assert len(picked(window(x, 0) * passed[..., None] for x in (0, 700, 0) for _ in range(4))) == 2


def test_a_live_view_is_let_go_while_the_stage_still_rests():
    picker = Picker(Ground(), patience_s=1)
    for number in range(20):
        if picker.wants(glance_at(window(0, 0)), number / 10):
            picker.offer(number, usable=True)
    assert len(picker.take_kept()) == 1
    assert not picker.is_holding


def drawn(**settings):
    return draw_field(1, **{"size_px": (640, 480), "red_px": 40} | settings).image


@pytest.mark.parametrize(
    ("code", "kept", "frame"),
    [
        (None, True, drawn),
        ("focus", False, lambda: drawn(optics=Optics(blur=0.14))),
        ("too_thick", True, lambda: drawn(crowding=0.95, rouleaux=0.5)),
        ("past_the_edge", True, lambda: drawn(crowding=0.03)),
        ("past_the_edge", False, lambda: drawn(crowding=0, white=(), platelets=0)),
        ("too_bright", False, lambda: cv2.convertScaleAbs(drawn(), alpha=1.6)),
        ("too_bright", False, lambda: cv2.convertScaleAbs(drawn(), alpha=4)),
        ("too_dark", False, lambda: drawn() // 100),
    ],
)
def test_the_advice_names_what_is_wrong(code, kept, frame):
    field, cells = Analyzer(threads=1).field(ArrayPicture(pixels := frame()))
    advice = advice_on(glance_at(pixels), field, cells)
    assert (advice and advice.code, can_be_kept(field, advice)) == (code, kept)
