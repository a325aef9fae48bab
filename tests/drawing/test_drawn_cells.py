import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hemoscope.core.labels import PLATELET_LABELS, RED_LABELS, STAGES, WHITE_LABELS
from hemoscope.drawing.dirt import ARTIFACTS, artifact
from hemoscope.drawing.malaria import infected_red_cell, parasite
from hemoscope.drawing.platelets import platelet
from hemoscope.drawing.red import red_cell
from hemoscope.drawing.sprite import stamp
from hemoscope.drawing.stain import Stain
from hemoscope.drawing.white import white_cell

CELLS = [
    *((red_cell, label) for label in RED_LABELS),
    *((white_cell, label) for label in WHITE_LABELS),
    *((platelet, label) for label in PLATELET_LABELS),
    *((infected_red_cell, stage) for stage in STAGES),
]
seeds = st.integers(0, 2**32)


def median_of(measure, draw, label, red_px=40):
    rng = np.random.default_rng(0)
    return np.median([measure(draw(rng, red_px, Stain(), label)) for _ in range(25)])


def diameter_px(sprite):
    return 2 * np.sqrt(sprite.mask.sum() / np.pi)


def elongation(sprite):
    short, long = np.linalg.eigvalsh(np.cov(np.nonzero(sprite.mask > 0.5)))
    return np.sqrt(long / short)


def solidity(sprite):
    (outline, *_), _ = cv2.findContours((sprite.mask > 0.5).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return cv2.contourArea(outline) / cv2.contourArea(cv2.convexHull(outline))


def pale_share(sprite):
    green = sprite.density[sprite.mask > 0.99, 1]
    return np.mean(green < 0.6 * np.percentile(green, 90))


@pytest.mark.parametrize(("draw", "label"), CELLS)
@given(seed=seeds, red_px=st.floats(16, 150))
def test_every_cell_draws_at_any_size_in_any_stain(draw, label, seed, red_px):
    rng = np.random.default_rng(seed)
    sprite = draw(rng, red_px, Stain.random(rng), label)
    assert sprite.density.shape == (*sprite.mask.shape, 3)
    assert sprite.density.dtype == sprite.mask.dtype == np.float32
    assert sprite.mask.min() >= 0 and 0.5 < sprite.mask.max() <= 1.001
    assert 0.01 < sprite.density[sprite.mask > 0.5].mean() < 4


@pytest.mark.parametrize("kind", ARTIFACTS)
def test_artifacts_can_be_seen(kind):
    assert 0.03 < median_of(lambda sprite: np.abs(sprite.density).max(), artifact, kind) < 4


@pytest.mark.parametrize("red_px", [16, 23.5, 40, 150])
def test_a_normal_red_cell_is_as_wide_as_asked(red_px):
    assert median_of(diameter_px, red_cell, "normal", red_px) == pytest.approx(red_px, rel=0.04)


@pytest.mark.parametrize(
    ("measure", "draw", "rising"),
    [
        (diameter_px, red_cell, ["schistocyte", "spherocyte", "normal", "macrocyte"]),
        (diameter_px, red_cell, ["microcyte", "normal"]),
        (elongation, red_cell, ["normal", "ovalocyte", "elliptocyte", "sickle"]),
        (solidity, red_cell, ["sickle", "elliptocyte"]),
        (solidity, red_cell, ["burr", "normal"]),
        (pale_share, red_cell, ["spherocyte", "normal", "hypochromic"]),
        (diameter_px, white_cell, ["lymphocyte", "segmented_neutrophil", "monocyte", "promyelocyte"]),
        (diameter_px, platelet, ["platelet", "giant_platelet"]),
        (diameter_px, infected_red_cell, ["ring", "trophozoite"]),
    ],
)
def test_labels_differ_as_their_names_say(measure, draw, rising):
    assert np.all(np.diff([median_of(measure, draw, label) for label in rising]) > 0)


@pytest.mark.parametrize("stage", STAGES)
@given(seed=seeds)
def test_a_parasite_shows_and_stays_inside_any_host(stage, seed):
    host = cv2.circle(np.zeros((64, 81), np.uint8), (50, 30), 20, 1, -1)
    drawn = parasite(np.random.default_rng(seed), 40, Stain(), stage, host.astype(bool))
    assert drawn.density.shape == (64, 81, 3)
    assert drawn.density.max() > 0.15
    assert not drawn.density[cv2.dilate(host, np.ones((7, 7))) == 0].any()


@pytest.mark.parametrize(("x", "y", "pixels"), [(5, 5, 16), (0, 0, 4), (10, 5, 8), (-2, 5, 0), (5, 40, 0), (-40, 5, 0)])
def test_a_stamp_is_cut_by_the_edges(x, y, pixels):
    canvas = np.zeros((10, 10), np.float32)
    stamp(canvas, np.ones((4, 4), np.float32), x, y)
    assert canvas.sum() == pixels
