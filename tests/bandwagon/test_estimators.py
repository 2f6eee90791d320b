"""The estimators against their definitions, worked out the slow way."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evenhand
from evenhand import EvenhandError, bandwagon
from evenhand.simulate import simulate_herded

GRID = (np.arange(20_000) + 0.5) / 20_000
thumbs = st.lists(st.integers(0, 1), min_size=1, max_size=60).map(np.array)
schedules = st.builds(bandwagon.Schedule, st.floats(0.05, 1), st.floats(0, 1))
FORMULAS = {
    "affine": bandwagon.affine,
    "affine-weighted": lambda votes, schedule, **at: bandwagon.affine(
        votes, schedule, "lambda", **at
    ),
    "mle": bandwagon.mle,
}


def shown(votes):
    return np.array([votes[:i].mean() if i else 0 for i in range(len(votes))])


def likelihood(votes, schedule):
    """Equation 17 on the grid."""
    kept = schedule.first(len(votes))
    up = kept * GRID[:, None] + (1 - kept) * shown(votes)
    return np.where(votes, up, 1 - up).prod(axis=1)


@given(thumbs, schedules, st.floats(0, 1))
def test_affine_is_equation_15(votes, schedule, clip):
    kept = np.maximum(schedule.first(len(votes)), clip)
    terms = (votes - (1 - kept) * shown(votes)) / kept
    for name, weights in {"uniform": kept**0, "lambda": kept, "lambda2": kept**2}.items():
        expected = pytest.approx(np.average(terms, weights=weights), abs=1e-9)
        assert bandwagon.affine(votes, schedule, name, clip=clip) == expected
        assert bandwagon.affine(votes, schedule, weights, clip=clip) == expected


@given(thumbs, schedules)
def test_mle_and_posterior_match_a_grid(votes, schedule):
    density = likelihood(votes, schedule)
    density /= density.sum()
    assert bandwagon.mle(votes, schedule) == pytest.approx(GRID[density.argmax()], abs=1e-4)
    found = bandwagon.posterior(votes, schedule, confidence=0.9)
    expected = [density @ GRID, *np.interp([0.05, 0.95], density.cumsum(), GRID)]
    assert [found.mean, found.low, found.high] == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize(
    "estimate",
    [
        *FORMULAS.values(),
        lambda votes, _, **at: bandwagon.sample_mean(votes, **at),
        lambda *given, **at: bandwagon.posterior(*given, **at).mean,
    ],
)
def test_many_sequences_at_every_n_equal_one_at_a_time(estimate):
    runs = bandwagon.simulate("strong", 0.4, 70, 4)
    expected = np.array([[estimate(run[:n], "strong") for n in range(1, 71)] for run in runs])
    assert estimate(runs, "strong", at="all") == pytest.approx(expected, abs=1e-7)
    assert estimate(runs, "strong", at=[50, 3]) == pytest.approx(expected[:, [49, 2]], abs=1e-7)


def test_the_posterior_covers_under_strong_herding():
    truth = np.random.default_rng(0).uniform(size=600)
    runs = [bandwagon.simulate("strong", p, 300, seed=seed) for seed, p in enumerate(truth)]
    found = bandwagon.posterior(runs, "strong", confidence=0.9)
    assert 0.86 < np.mean((found.low < truth) & (truth < found.high)) < 0.94


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: bandwagon.mle([1, 2], "weak"), "0 or 1"),
        (lambda: bandwagon.mle([], "weak"), "at least one"),
        (lambda: bandwagon.mle([[1], [0, 1]], "weak"), "equally long"),
        (lambda: bandwagon.mle([1, 0], "weak", at=3), "only 2"),
        (lambda: bandwagon.mle([1, 0], "mild"), "Unknown herding"),
        (lambda: bandwagon.affine([1, 1], "list:1,0"), "divides by"),
        (lambda: bandwagon.affine([1, 0], "weak", [1, 0]), "above 0"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(EvenhandError, match=words):
        call()


@pytest.mark.parametrize("method", FORMULAS)
def test_a_log_is_scored_item_by_item_in_the_order_of_time(method):
    votes = simulate_herded(items=30, votes_per_item=40, popularity_sd=1, herding="strong").votes
    shuffled = votes.sample(fraction=1, shuffle=True, seed=0)
    found = evenhand.fit(shuffled, method=method, herding="strong").items.sort("item")
    runs = votes.group_by("item").agg("rating").sort("item")["rating"].to_list()
    expected = [FORMULAS[method](run, "strong") for run in runs]
    assert found["score"].to_numpy() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("method", FORMULAS)
@pytest.mark.parametrize("levels", [(0, 1), (1, 2, 3, 4, 5)])
def test_the_intervals_of_a_log_cover(method, levels):
    made = simulate_herded(
        items=1000, votes_per_item=100, herding="strong", levels=levels, worlds=2
    )
    found = evenhand.fit(made.log, method=method, herding="strong", confidence=0.9).items
    both = found.join(made.truth.select("item", truth="score"), on="item")
    assert 0.86 < both["truth"].is_between(both["low"], both["high"]).mean() < 0.96


def test_a_log_needs_a_schedule_and_times():
    votes = pl.DataFrame({"item": ["a", "a"], "rating": [0, 1]})
    with pytest.raises(EvenhandError, match="stated --herding"):
        evenhand.fit(votes, method="mle")
    with pytest.raises(EvenhandError, match="time column"):
        evenhand.fit(votes, method="mle", herding="weak")
