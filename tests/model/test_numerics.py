"""The fast kernels beside slow, exact answers."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evenhand
from evenhand.model import special
from evenhand.model.raters import infer_traits
from evenhand.model.shards import OFFSET, OFFSET_SPREAD_COV, OFFSET_VAR, SPREAD_VAR
from evenhand.options import TERMS
from evenhand.simulate import simulate_site


@given(st.floats(-11, 11, width=32))
def test_the_normal_curve_holds_far_into_the_tail(x):
    density, tail = special.density_and_tail(np.float32(x))
    assert density == pytest.approx(stats.norm.pdf(x), rel=3e-5, abs=0)
    assert tail == pytest.approx(stats.norm.sf(abs(x)), rel=3e-5, abs=0)


@given(st.integers(0, 10_000))
def test_traits_match_the_textbook_posterior(seed):
    rng = np.random.default_rng(seed)
    root, prior_mean, shift = rng.normal(size=(3, 3)), rng.normal(size=(2, 3)), rng.normal(size=3)
    covariance = root @ root.T + 0.1 * np.eye(3)
    (oo, ss, nn), (os, sn) = 2 + rng.random(3), rng.random(2)
    precision = np.array([[oo, os, 0], [os, ss, sn], [0, sn, nn]])
    evidence, traits = np.array([[oo, os, ss, sn, nn, *shift]]).T, np.empty((1, 6), np.float32)
    practice = np.array([0.5], np.float32)
    infer_traits(evidence, practice, prior_mean, covariance, traits, np.empty((9, 1)))

    doubt = np.linalg.inv(precision + np.linalg.inv(covariance))
    mean = doubt @ (shift + np.linalg.solve(covariance, prior_mean[0] + 0.5 * prior_mean[1]))
    assert traits[0, OFFSET:OFFSET_VAR] == pytest.approx(mean, abs=1e-5)
    assert traits[0, [OFFSET_VAR, OFFSET_SPREAD_COV, SPREAD_VAR]] == pytest.approx(
        doubt[[0, 0, 1], [0, 1, 1]], abs=1e-5
    )


def test_posteriors_match_integration_on_a_grid():
    """Without raters, and given the learned prior, each item's posterior is one integral."""
    votes = simulate_site(items=400, votes_per_item=6, seed=5).votes.drop("user")
    result = evenhand.fit(votes, without=TERMS, confidence=0.9)
    found = result.model.parameters()
    quality = np.linspace(-6, 6, 2001) * found["item_sd"]
    edges = np.array([-np.inf, *found["cut_points"], np.inf])
    chance = np.diff(stats.norm.cdf(edges[:, None] - quality), axis=0) + 1e-300
    vote = np.arange(1, 6) @ chance
    rated = votes.group_by("item").agg(pl.col("rating"))
    for row in result.items.join(rated, on="item").iter_rows(named=True):
        logs = np.log(chance[np.array(row["rating"]) - 1]).sum(axis=0)
        posterior = np.exp(logs - logs.max()) * stats.norm.pdf(quality, scale=found["item_sd"])
        posterior /= posterior.sum()
        assert row["score"] == pytest.approx(posterior @ vote, abs=0.02)
        # Ours also hold the doubt about the prior, which the integral takes as known.
        ends = np.interp([0.05, 0.95], np.cumsum(posterior), vote)
        assert [row["low"], row["high"]] == pytest.approx(ends, abs=0.04)
