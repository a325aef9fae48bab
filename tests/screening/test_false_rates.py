import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import betabinom

from hemoscope.screening.false_rates import chance_of_at_least


@settings(derandomize=True)
@given(st.integers(1, 5000), st.floats(0, 1), st.floats(0.0002, 0.9), st.floats(0.3, 3))
def test_the_chance_is_scipys_beta_binomial(total, share, rate, spread):
    count, alpha = round(share * total), 1 / spread**2
    expected = betabinom.sf(count - 1, total, alpha, alpha * (1 - rate) / rate)
    assert chance_of_at_least(count, total, rate, spread) == pytest.approx(expected, abs=1e-7)
