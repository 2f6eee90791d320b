"""The pieces of the stage, against exact answers."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.bandwagon.schedules import Schedule
from evenhand.model.herding.cells import BANDS, cells_of
from evenhand.model.herding.contrasts import Contrasts
from evenhand.model.herding.order import order_gains
from evenhand.model.herding.scatter import Scatter
from evenhand.model.timeline import Timeline

NO_WORLDS = np.zeros(0, np.int32)


def timeline_of(runs, time=None):
    """Runs of equal length, one for each item."""
    rating = np.array(runs, np.float32)
    items, votes = rating.shape
    time = np.arange(votes, dtype=float) if time is None else np.array(time, float)
    before = np.searchsorted(time, time)
    sums = np.cumsum(np.pad(rating, ((0, 0), (1, 0))), axis=1)[:, before]
    return Timeline(
        starts=np.arange(items + 1) * votes,
        item=np.arange(items, dtype=np.int32),
        world=np.zeros(items, np.int32),
        time=np.tile(time, items),
        rating=rating.ravel(),
        lean=np.zeros(rating.size, np.float32),
        weight=np.ones(rating.size, np.float32),
        before=np.tile(before, items).astype(np.float32),
        shown=(sums / np.where(before, before, np.nan)).astype(np.float32).ravel(),
        source=np.arange(rating.size, dtype=np.int32),
        pieces=np.array([0, rating.size]),
    )


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 5)), min_size=1, max_size=80))
def test_cells_keep_the_sums_and_never_part_a_tie(votes):
    time, rating = np.array(sorted(votes)).T
    cells, _ = cells_of(timeline_of([rating], time), NO_WORLDS)
    assert cells.total[-1] == len(rating)
    assert cells.average[-1] == pytest.approx(rating.mean())
    assert cells.squares.sum() == pytest.approx(rating.var() * len(rating), abs=1e-3)
    ends = cells.total[:-1].astype(int)
    assert np.all(time[ends - 1] < time[ends])


@pytest.mark.parametrize("votes", [(0, 1, 1, 0, 1, 1), (1, 5, 5, 4, 1, 2, 5)])
def test_no_curve_gains_over_all_the_orders_of_the_same_votes(votes):
    """Whatever the votes and however wrong the prior: only the charge for guessing is left."""
    cells, _ = cells_of(timeline_of(list(permutations(votes))), NO_WORLDS)
    floor, decay = np.array([0.0, 0.1, 0.6, 1.0]), np.array([0.5, 0.95, 0.9, 0.5])
    for centre in -3.0, 0.5, 9.0:
        scatter = Scatter(1.0, centre, 0.3, 1.0, np.ones(BANDS), np.ones(BANDS), np.zeros(BANDS))
        gains = order_gains(cells, scatter, floor, decay)[0]
        assert np.all(gains[:-1] < 0)
        assert gains[-1] == pytest.approx(0, abs=0.01)


def test_echo_is_the_correlation_of_neighbours():
    rng = np.random.default_rng(0)
    votes = rng.integers(1, 6, (200, 300))
    assert abs(cells_of(timeline_of(votes), NO_WORLDS)[1].correlation) < 0.015
    for k in range(1, 300):
        votes[:, k] = np.where(rng.random(200) < 0.3, votes[:, k - 1], votes[:, k])
    assert cells_of(timeline_of(votes), NO_WORLDS)[1].correlation == pytest.approx(0.3, abs=0.04)


def test_tied_votes_in_sorted_order_are_no_echo():
    votes = np.sort(np.random.default_rng(0).integers(1, 6, (50, 30, 10))).reshape(50, 300)
    assert cells_of(timeline_of(votes, np.arange(300) // 10), NO_WORLDS)[1].gain == 0


@given(st.floats(0.05, 0.8), st.floats(0.7, 0.98))
def test_the_search_finds_the_curve_behind_exact_contrasts(floor, decay):
    before, precision = np.geomspace(1, 400, BANDS), np.full(BANDS, 1e4)
    own = Schedule(floor, decay).at(before + 1)
    search = Contrasts(precision, precision * (1 - own), precision * before).search()
    np.testing.assert_allclose(search.likeliest.at(before + 1), own, atol=0.01)
    low, high = search.band(before + 1, 0.99)
    assert np.all((low - 0.005 <= own) & (own <= high + 0.005))
