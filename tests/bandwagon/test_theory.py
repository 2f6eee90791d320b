"""The theorems against every possible sequence of a few votes."""

import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand import EvenhandError, bandwagon

N = 8
SEQUENCES = np.array(list(product((0, 1), repeat=N)))
MEANS = SEQUENCES.cumsum(axis=1) / np.arange(1, N + 1)
shares = st.floats(0.05, 0.95)
schedules = st.lists(st.floats(0.05, 1), min_size=N - 1, max_size=N - 1).map(
    lambda values: np.array([1, *sorted(values, reverse=True)])
)


def chances(lambdas, p):
    """Equation 4, for each sequence."""
    up = lambdas * p + (1 - lambdas) * np.pad(MEANS[:, :-1], [(0, 0), (1, 0)])
    return np.where(SEQUENCES, up, 1 - up).prod(axis=1)


@given(schedules, shares)
def test_variance_of_the_mean(lambdas, p):
    found = bandwagon.mean_variance(lambdas, p, np.arange(1, N + 1))
    assert found == pytest.approx(chances(lambdas, p) @ (MEANS - p) ** 2)


@given(
    schedules,
    schedules,
    shares,
    st.sampled_from(["uniform", "lambda", "lambda2", np.arange(1.0, N + 1)]),
    st.sampled_from([0, 0.5]),
)
def test_affine_estimates_are_unbiased_with_the_stated_variance(true, assumed, p, weights, clip):
    for used in (true, assumed):
        estimates = bandwagon.affine(SEQUENCES, used, weights, clip=clip)
        variance = bandwagon.affine_variance(true, p, N, weights, assumed=used, clip=clip)
        assert chances(true, p) @ estimates == pytest.approx(p)
        assert chances(true, p) @ (estimates - p) ** 2 == pytest.approx(variance)


@given(schedules, schedules, shares)
def test_conditional_biases(true, assumed, p):
    weight = chances(true, p) * (SEQUENCES[:, :3].sum(axis=1) == 1)
    weight, given_error = weight / weight.sum(), (true, 1 / 3 - p, 3, np.arange(4, N + 1))
    terms = bandwagon.affine_terms(SEQUENCES, assumed)
    for values, found in (
        (MEANS, bandwagon.conditional_mean_bias(*given_error)),
        (SEQUENCES, bandwagon.conditional_vote_bias(*given_error)),
        (terms, bandwagon.conditional_vote_bias(*given_error, assumed=assumed)),
    ):
        assert found == pytest.approx(weight @ values[:, 3:] - p, abs=1e-9)


@pytest.mark.parametrize("schedule", ["strong", "list:1,0.5,0.2", "geometric:0.5"])
def test_simulation_draws_each_sequence_as_often_as_equation_4(schedule):
    runs = 100_000
    codes = bandwagon.simulate(schedule, 0.4, N, runs) @ 2 ** np.arange(N)[::-1]
    expected = runs * chances(bandwagon.parse_schedule(schedule).first(N), 0.4)
    misfit = np.mean((np.bincount(codes, minlength=2**N) - expected) ** 2 / expected)
    assert misfit < 1.3  # chi-squared for each sequence: 1, give or take 0.09


def test_simulation_ignores_the_threads(monkeypatch):
    found = []
    for threads in "13":
        monkeypatch.setenv("EVENHAND_THREADS", threads)
        found.append(bandwagon.simulate("weak", 0.4, 50_000, 50))
    assert np.array_equal(*found)


def test_the_limit_of_the_variance():
    far = bandwagon.mean_variance("geometric:0.9", 0.4, 10**6)
    assert bandwagon.limit_variance("geometric:0.9", 0.4) == pytest.approx(far, rel=1e-4)
    assert bandwagon.limit_variance("power:0.5", 0.4) == pytest.approx(0.0308, abs=1e-4)
    assert bandwagon.limit_variance("list:1,0", 0.4) == pytest.approx(0.24)
    assert bandwagon.limit_variance("strong", 0.4) == 0


def test_squared_weights_do_best_beyond_the_votes_followed_one_by_one():
    weights = ("uniform", "lambda", "lambda2")
    found = [bandwagon.affine_variance("power:0.5", 0.4, 10**7, w) for w in weights]
    assert found == pytest.approx([0.105, 0.052, 0.013], abs=6e-4)


@given(shares, shares)
def test_the_lerch_bound_is_its_series_and_a_lower_bound(c, p):
    k = np.arange(2000)
    exponent = c * np.sum(c**k / (2 + k)) + c**2 * np.sum(c ** (2 * k) / (2 + k) ** 2)
    bound = bandwagon.lerch_bound(c, p)
    assert bound == pytest.approx(2 * p * (1 - p) * np.exp(-exponent))
    assert bound**2 < bandwagon.mean_variance(f"geometric:{c}", p, 10**4)


def test_the_guarantee_is_the_first_n_that_meets_theorem_a14():
    assert bandwagon.guaranteed_votes("none", 0.05) == math.ceil(math.log(40) / (2 * 0.05**2))
    n = np.arange(1, 10**5)
    needed = math.log(40) / (2 * 0.05**2) * np.cumsum(bandwagon.Schedule(0.1, 0.95).at(n) ** -2)
    assert bandwagon.guaranteed_votes("strong", 0.05) == n[n**2 >= needed][0]
    assert bandwagon.guaranteed_votes("geometric:0.9", 0.05) is None


@pytest.mark.parametrize(
    ("schedule", "mean", "affine", "squares"),
    [
        ("strong", True, True, True),
        ("power:0.3", False, True, True),
        ("power:0.5", False, False, True),
        ("power:1", False, False, False),
        ("geometric:0.99", False, False, False),
    ],
)
def test_consistency(schedule, mean, affine, squares):
    verdict = bandwagon.consistency(schedule)
    assert (verdict.mean, verdict.affine, verdict.squares_diverge) == (mean, affine, squares)
    assert (bandwagon.limit_variance(schedule, 0.4) == 0) == mean


@pytest.mark.parametrize(
    "schedule", ["1.5,0.9", "0.5,1.1", "nan,0.5", "power:-1", [0.9, 0.8], [1, 0.5, 0.6], [1, -0.1]]
)
def test_a_schedule_that_breaks_equation_5_is_refused(schedule):
    with pytest.raises(EvenhandError, match="Equation 5"):
        bandwagon.parse_schedule(schedule)


@pytest.mark.parametrize("text", ["weak", "0.3,0.9", "geometric:0.9", "power:0.5", "list:1,0.5"])
def test_a_schedule_reads_back(text):
    schedule = bandwagon.parse_schedule(text)
    assert bandwagon.parse_schedule(str(schedule)) == schedule
