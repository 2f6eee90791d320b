import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evenhand.errors import EvenhandError
from evenhand.ideal import parse_ideal

STARS = (1, 2, 3, 4, 5)


@pytest.mark.parametrize(
    ("given", "distribution"),
    [
        ("normal", stats.norm(3, 5 / 3)),
        (" Normal: 3.5, 1", stats.norm(3.5, 1)),
        ("gamma", stats.gamma(3, 0.5, 5 / 8)),
        ("gamma:2,0.7", stats.gamma(2, 0.5, 0.7)),
    ],
)
def test_a_distribution_is_truncated_half_a_level_beyond_the_scale(given, distribution):
    masses = np.diff(distribution.cdf(np.arange(6) + 0.5))
    assert parse_ideal(given).shares(STARS) == pytest.approx(masses / masses.sum())


@given(st.lists(st.floats(0, 1e308), min_size=2, max_size=11).filter(any))
def test_shares_may_come_in_any_unit(shares):
    found = parse_ideal(shares).shares(range(len(shares)))
    assert sum(found) == pytest.approx(1)
    assert found[np.argmax(shares)] == max(found)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("uniform", "Cannot read"),
        (None, "Cannot read"),
        ("", "two or more shares"),
        ("1,-1,1,1,1", "none below 0"),
        ("0,0,0,0,0", "not all 0"),
        ("normal:3", "two numbers"),
        ("normal:3,0", "SD must"),
        ("normal:nan,1", "finite"),
        ("gamma:0,1", "SHAPE and SCALE"),
        ("1,2,1", "3 shares, but the scale has 5"),
        ("normal:50,1", "next to nothing"),
    ],
)
def test_a_bad_ideal_is_refused_with_its_cause(given, cause):
    with pytest.raises(EvenhandError, match=cause):
        parse_ideal(given).shares(STARS)
