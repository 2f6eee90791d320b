import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evenhand.evaluation.measures import gain, rank_correlation, votes_to_match


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), max_size=20))
def test_rank_correlation_is_spearmans_with_ties(pairs):
    score, target = np.array([(0, 0), (1, 2), *pairs], dtype=float).T
    assert rank_correlation(score, target) == pytest.approx(stats.spearmanr(score, target)[0])


def test_constant_scores_have_no_rank_correlation():
    assert rank_correlation(np.ones(4), np.arange(4.0)) is None


def test_intervals_cover_a_known_gain_and_a_known_number_of_votes():
    """Means of 15 votes and of 5 of them, each against the mean of 20 hidden votes."""
    rng, covered = np.random.default_rng(0), []
    true_gain = 1 - np.sqrt((1 / 15 + 1 / 20) / (1 / 5 + 1 / 20))
    for _ in range(500):
        votes = rng.normal(size=(35, 150))
        ours, mean = ((votes[:n].mean(axis=0) - votes[15:].mean(axis=0)) ** 2 for n in (15, 5))
        saved, times = gain(ours, mean, 0.9), votes_to_match(ours, mean, np.full(150, 1 / 20), 0.9)
        covered.append([saved.low < true_gain < saved.high, times.low < 3 < times.high])
    assert np.mean(covered, axis=0) == pytest.approx([0.9, 0.9], abs=0.04)


def test_no_number_of_votes_cures_a_bias():
    ours, mean, floor = np.array([[0.1, 0.11, 0.12], [1.0, 1.1, 1.2], [0.5, 0.5, 0.5]])
    assert votes_to_match(ours, mean, floor, 0.9).low == np.inf
