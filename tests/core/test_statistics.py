import pytest
from hypothesis import given
from hypothesis import strategies as st

from gensearch_core.statistics import wilson_interval


@given(st.integers(0, 500), st.integers(1, 500))
def test_each_end_is_where_the_score_test_just_rejects(successes, failures):
    trials = successes + failures
    low, high = wilson_interval(successes, trials)
    for end in (low, high):
        assert (successes / trials - end) ** 2 == pytest.approx(1.959964**2 * end * (1 - end) / trials, rel=1e-5)
    assert 0 <= low < high <= 1


def test_the_extremes():
    assert wilson_interval(0, 0) == pytest.approx((0, 1))
    assert wilson_interval(10, 10) == pytest.approx((0.7225, 1), abs=1e-4)
