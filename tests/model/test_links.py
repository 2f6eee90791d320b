import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evenhand
from evenhand.model.cumulative import Cumulative
from evenhand.model.link import Feeling
from evenhand.model.stick_breaking import SOFTNESS, StickBreaking, stick_breaking
from evenhand.simulate import simulate_site

SHARES = np.array([0.05, 0.1, 0.25, 0.4, 0.2])
both_links = pytest.mark.parametrize("kind", [Cumulative, StickBreaking])


def feeling(mean, sd):
    mean, sd = (np.array(v, np.float32).ravel() for v in np.broadcast_arrays(mean, sd))
    return Feeling(mean, sd**2 / 4, 3 * sd**2 / 4)


def surprise(link, level, mean, sd):
    level = np.broadcast_to(level, np.shape(mean)).astype(np.uint8)
    return link.surprise(level, feeling(mean, sd), np.ones(len(level), np.float32))


def exact(link, mean, sd):
    """Each level's probability, (levels, means), in double precision."""
    if isinstance(link, Cumulative):
        return np.diff(stats.norm.cdf(link.cuts[:, None], mean, sd), axis=0, prepend=0, append=1)
    z = np.linspace(-14, 14, 2801)
    chances = stick_breaking(z / SOFTNESS, link.cuts / SOFTNESS)
    return chances.T @ stats.norm.pdf(z[:, None], mean, sd) * (z[1] - z[0])


def test_the_stick_breaks_as_the_formula_says():
    stop = 1 / (1 + np.exp(-(np.array([1.5, 2.5]) - 2.2)))
    expected = [stop[0], (1 - stop[0]) * stop[1], (1 - stop[0]) * (1 - stop[1])]
    assert stick_breaking(2.2, [1.5, 2.5]) == pytest.approx(expected)


@given(st.floats(-800, 800), st.lists(st.floats(-20, 20), min_size=1, max_size=12))
def test_the_whole_stick_is_used_and_higher_ratings_go_higher(z, cuts):
    chances = stick_breaking([z, z + 1], cuts)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert np.all(np.diff(np.cumsum(chances, axis=1), axis=0) <= 1e-12)


@pytest.mark.parametrize(("mean", "sd"), [(0, 1), (-2, 0.3), (1.5, 1.5)])
def test_quadrature_agrees_with_a_fine_integral(mean, sd):
    link = StickBreaking.matching(SHARES, 0.0)
    assert link.probabilities(feeling(mean, sd)) == pytest.approx(exact(link, [mean], sd), abs=5e-4)


@both_links
@pytest.mark.parametrize("shares", [SHARES, np.array([0.3, 0.7]), np.full(101, 1 / 101)])
def test_a_matching_link_gives_each_level_its_share(kind, shares):
    chances = kind.matching(shares, 0.0).probabilities(feeling(0, 1))
    assert chances[:, 0] == pytest.approx(shares, rel=0.01)


@both_links
@pytest.mark.parametrize("level", range(5))
@pytest.mark.parametrize("sd", [0.6, 1.2])
def test_derivatives_match_differences(kind, level, sd):
    link, mean, h = kind.matching(SHARES, 0.0), np.linspace(-0.8, 0.6, 8), 1e-3
    found = surprise(link, level, mean, sd)[0]
    assert found.chance == pytest.approx(link.probabilities(feeling(mean, sd))[level], abs=1e-5)
    for moved, first, second in (
        (lambda step: (mean + step, sd), found.slope, found.curvature),
        (lambda step: (mean, sd * np.exp(step)), found.stretch, found.stiffness),
    ):
        below, at, above = (np.log(exact(link, *moved(step))[level]) for step in (-h, 0, h))
        assert first == pytest.approx((above - below) / (2 * h), rel=0.005, abs=0.002)
        bend = np.maximum((2 * at - above - below) / h**2, 0)
        assert second == pytest.approx(bend, rel=0.02, abs=0.05)  # quadrature ends at 4.8 sd


@both_links
@pytest.mark.parametrize("slip", [0.0, 0.01])
def test_wild_votes_stay_finite(kind, slip):
    level, mean, sd = (a.ravel() for a in np.meshgrid(range(5), [-50, -6, 6, 50], [0.02, 1, 20]))
    found, sums = surprise(kind.matching(SHARES, slip), level, mean, sd)
    assert np.isfinite(found).all()
    assert np.isfinite(sums).all()
    assert np.all(found.chance > 0)
    assert np.all((found.curvature >= 0) & (found.curvature * sd**2 <= 1.001))


@both_links
def test_cuts_and_slip_are_learned(kind):
    rng, true = np.random.default_rng(0), kind.matching(SHARES, 0.03)
    mean = rng.normal(0, 0.8, 20_000)
    below = np.cumsum(true.probabilities(feeling(mean, 0.5)), axis=0)
    level = (rng.random(len(mean)) > below[:-1]).sum(axis=0)
    link = kind(true.cuts + np.array([0.1, -0.15, 0.1, -0.05]), 0.005)
    for _ in range(12):
        link = link.improved(surprise(link, level, mean, 0.5)[1])
    # A link leaves the cuts' common shift and stretch to the rest of the model.
    aligned = np.polyval(np.polyfit(link.cuts, true.cuts, 1), link.cuts)
    assert aligned == pytest.approx(true.cuts, abs=0.03)
    assert link.slip == pytest.approx(0.03, abs=0.01)


@pytest.mark.parametrize("levels", [(0, 1), (1, 2, 3, 4, 5), range(101)])
def test_stick_breaking_scores_a_site_as_well(levels):
    site = simulate_site(items=200, levels=tuple(levels))
    errors = []
    for link in "cumulative", "stick-breaking":
        items = evenhand.fit(site.votes, link=link).items.join(site.truth, on="item")
        errors.append((items["score"] - items["score_right"]).pow(2).mean() ** 0.5)
        assert items["score_right"].is_between(items["low"], items["high"]).mean() > 0.88
    assert errors[0] != errors[1]
    assert errors[1] < 1.05 * errors[0]
