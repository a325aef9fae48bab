import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hemoscope.images.array import ArrayPicture
from hemoscope.images.window import Window

Y, X = np.mgrid[:251, :253]
RAMP = np.dstack([X, Y, X * 0]).astype(np.uint8)  # each pixel holds its own position


@given(st.integers(0, 100), st.integers(0, 100), st.integers(60, 150), st.integers(10, 300))
def test_each_pixel_comes_from_the_right_place(x0, y0, side, size):
    found = ArrayPicture(RAMP).read((size, size), (x0, y0, x0 + side, y0 + side))
    centers = ((np.arange(size) + 0.5) * side / size - 0.5)[2:-2]
    assert np.abs(found[size // 2, 2:-2, 0] - (x0 + centers)).max() <= 1.5
    assert np.abs(found[2:-2, size // 2, 1] - (y0 + centers)).max() <= 1.5


@pytest.mark.parametrize("size", [(100, 100), (77, 77), (13, 13), (200, 20), (1, 1)])
def test_fine_detail_averages_out(size):
    checks = np.dstack([(X + Y) % 2 * 255] * 3).astype(np.uint8)
    assert np.abs(ArrayPicture(checks).read(size).astype(int) - 128).max() < 15


def test_a_window_has_coordinates_of_its_own():
    window = Window(ArrayPicture(RAMP, "ramp"), (40, 60, 140, 110))
    assert (window.name, window.size_px) == ("ramp", (100, 50))
    assert (window.read((10, 5), (20, 30, 30, 35)) == RAMP[90:95, 60:70]).all()


def test_a_read_cannot_spoil_later_ones_nor_lock_the_callers_array():
    assert not ArrayPicture(RAMP).read((253, 251)).flags.writeable
    assert RAMP.flags.writeable
