import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hemoscope.verification.statistics import Bias, TwoByTwo, passing_bablok, within_chance

# Peak flow by two meters, from Bland and Altman, "Statistical methods for assessing agreement between two methods of
# clinical measurement".
LARGE = [494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427]
MINI = [512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451]


def test_bias_matches_the_worked_example_and_scipy():
    differences = np.subtract(LARGE, MINI)
    bias = Bias.of(differences)
    assert (bias.mean, bias.deviation) == pytest.approx((-2.1, 38.8), abs=0.05)
    assert bias.limits == pytest.approx((-78.1, 73.9), abs=0.05)
    assert bias.interval == pytest.approx(tuple(stats.ttest_1samp(differences, 0).confidence_interval()))
    assert Bias.of([3]) == Bias(3)


# Expected: mcreg(x, y, method.reg="PaBa", method.ci="analytical", slope.measure="tangent") of R's mcr 1.3.3.1.
@pytest.mark.parametrize(
    "x, y, slope, intercept",
    [
        (
            [12.5, 18.25, 22, 25.75, 27.5, 30.25, 31, 33.5, 36.75, 38, 41.25, 44.5, 47, 52.25, 61.5, 74],
            [14.1, 16.9, 25.3, 24.2, 31.8, 28.6, 35.4, 32.2, 40.7, 36.3, 45.9, 43.1, 52.6, 50.4, 66.8, 77.7],
            (1.0332022, 0.98299971, 1.1546564),
            (1.2140047, -4.19192357, 2.7432551),
        ),
        (
            [0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 6, 8, 11, 14, 19, 3],
            [0, 1, 0, 2, 2, 3, 2, 5, 3, 7, 5, 8, 9, 10, 17, 22, 3],
            (1.121323529, 1.0, 1.3076923),
            (0.029411765, -0.92307692, 1.0),
        ),
    ],
    ids=["distinct", "ties"],
)
def test_the_line_matches_mcr(x, y, slope, intercept):
    line = passing_bablok(x, y)
    assert (line.slope, line.intercept) == pytest.approx((slope[0], intercept[0]), abs=1e-6)
    # mcr can put a bound halfway to the next slope.
    assert line.slope_interval == pytest.approx(slope[1:], abs=0.001)
    assert line.intercept_interval == pytest.approx(intercept[1:], abs=0.04)


@pytest.mark.parametrize(
    "x, y", [([1, 2], [1, 2]), ([0] * 5, [0] * 5), ([2] * 4, [1, 2, 3, 4]), ([1, 2, 3], [3, 2, 0])]
)
def test_no_line_is_drawn_where_none_can_be_told(x, y):
    assert passing_bablok(x, y) is None


@given(st.lists(st.integers(0, 100), min_size=3, max_size=30, unique=True), st.floats(0.2, 3), st.floats(-9, 9))
def test_points_on_a_line_give_that_line(x, slope, intercept):
    line = passing_bablok(x, slope * np.array(x) + intercept)
    assert (line.slope, line.intercept) == pytest.approx((slope, intercept), abs=1e-6)


@given(*[st.integers(0, 120)] * 4)
def test_binomial_limits_are_fishers_exact_test(a, b, c, d):
    sides = [stats.fisher_exact([[a, b + 1], [c, d + 1]], side).pvalue for side in ("less", "greater")]
    assert within_chance(a, a + b + 1, c, c + d + 1) == (min(sides) > 0.025)


def test_a_share_of_no_films_is_no_figure():
    table = TwoByTwo.of([(False, False), (False, True), (False, False)]).to_dict()
    assert table["sensitivity"] is None
    assert (table["specificity"]["count"], table["specificity"]["total"]) == (2, 3)
