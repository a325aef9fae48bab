import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hemoscope.film import mef


def cell(tint=(1.0, 1.0, 1.0)):
    image = np.full((96, 96, 3), (230, 220, 215), np.uint8)
    cv2.circle(image, (48, 48), 30, (190, 150, 170), -1)
    cv2.circle(image, (48, 48), 16, (90, 40, 140), -1)
    return (image * np.array(tint)).astype(np.uint8)


def test_the_mask_is_the_cell_under_any_exposure():
    for exposure in (1.0, 0.4):
        assert mef.tissue_mask(cell((exposure,) * 3)).sum() == pytest.approx(np.pi * 30.5**2, rel=0.05)


def test_tissue_and_plasma_take_the_template():
    image = cell((0.7, 0.8, 0.6))
    tissue, lab = mef.tissue_mask(image), cv2.cvtColor(mef.mef_filter(image), cv2.COLOR_RGB2LAB)
    assert lab[tissue].mean(axis=0)[1:] == pytest.approx(mef.TISSUE_AB_MEAN, abs=1.5)
    assert lab[tissue].std(axis=0)[1:] == pytest.approx(mef.TISSUE_AB_STD, rel=0.1)
    assert lab[~tissue].mean(axis=0) == pytest.approx((mef.PLASMA_LIGHTNESS, *mef.PLASMA_AB_MEAN), abs=1.5)


def test_two_stains_come_closer():
    first, second = cell(), cell((0.7, 0.8, 0.6))
    assert cv2.absdiff(mef.mef_filter(first), mef.mef_filter(second)).mean() < cv2.absdiff(first, second).mean() / 5


@pytest.mark.filterwarnings("error")
@given(arrays(np.uint8, st.tuples(st.integers(1, 20), st.integers(1, 20), st.just(3))))
def test_any_image_keeps_its_shape_and_is_left_alone(image):
    before = image.copy()
    filtered = mef.mef_filter(image)
    assert (filtered.shape, filtered.dtype) == (image.shape, np.uint8)
    assert np.array_equal(image, before)
