from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.simulate.herded import simulate_herded
from evenhand.votes.history import history
from evenhand.votes.table import Votes


def table(rows):
    """Votes from (user, item, world, time, rating), with the latest repeats counted."""
    rows = sorted(rows)
    latest = [max(other[3] for other in rows if other[:3] == row[:3]) for row in rows]
    share = [
        (row[3] == last) / sum(other[:4] == row[:4] for other in rows)
        for row, last in zip(rows, latest, strict=True)
    ]
    user, item, world, time, rating = np.array(rows, float).reshape(-1, 5).T.copy()
    return Votes(
        item=item.astype(np.int32),
        rating=rating,
        status=(np.array(share) == 0).astype(np.uint8),
        share=np.array(share, np.float32),
        line=np.arange(len(rows), dtype=np.uint32),
        user=user.astype(np.int32),
        time=time,
        world=world.astype(np.int32),
    )


def standing_before(rows, item, world, time):
    earlier = [row for row in rows if row[1:3] == (item, world) and row[3] < time]
    for user in {row[0] for row in earlier}:
        own = [row for row in earlier if row[0] == user]
        yield np.mean([row[4] for row in own if row[3] == max(other[3] for other in own)])


small = [st.integers(0, top) for top in (3, 1, 1, 4, 5)]


@given(st.lists(st.tuples(*small), max_size=80))
def test_agrees_with_replaying_the_log_by_hand(rows):
    seen = history(table(rows))
    for k, row in enumerate(sorted(rows)):
        standing = list(standing_before(rows, *row[1:4]))
        assert seen.before[k] == pytest.approx(len(standing), abs=1e-5)
        expected = np.mean(standing) if standing else np.nan
        assert seen.shown[k] == pytest.approx(expected, abs=1e-5, nan_ok=True)


def four_votes(**columns):
    votes = table([(k, 0, 0, k, k + 1) for k in range(4)])
    return replace(votes, **{name: np.array(values, float) for name, values in columns.items()})


def test_a_vote_of_unknown_time_neither_sees_nor_is_seen():
    seen = history(four_votes(time=[np.nan, 7, 5, np.nan]))
    assert seen.order.tolist() == [2, 1, 0, 3]
    assert seen.before.tolist() == [0, 1, 0, 0]
    np.testing.assert_array_equal(seen.shown, [np.nan, 3, np.nan, np.nan])


def test_a_count_stands_for_many_votes():
    seen = history(four_votes(count=[3, 1, 6, 1]))
    assert seen.before.tolist() == [0, 3, 4, 10]
    np.testing.assert_allclose(seen.shown, [np.nan, 1, 1.25, 2.3])


def test_a_shown_column_wins():
    seen = history(four_votes(shown=[4.5, np.nan, 2, 2], time=[0, 1, 2, np.nan]))
    np.testing.assert_array_equal(seen.shown, [4.5, np.nan, 2, 2])
    assert seen.before.tolist() == [1, 1, 2, 2]


@pytest.mark.parametrize("threads", ["1", "3"])
def test_recovers_what_simulated_voters_saw(monkeypatch, threads):
    monkeypatch.setenv("EVENHAND_THREADS", threads)
    knobs = {"popularity_sd": 1.5, "offset_sd": 0.5, "worlds": 3, "whole_days": True}
    votes = simulate_herded(items=700, herding="weak", shown=True, **knobs).log.votes
    seen = history(replace(votes, shown=None))
    np.testing.assert_allclose(seen.shown, votes.shown, rtol=1e-6)
    expected = np.lexsort((votes.time, votes.world, votes.item))
    np.testing.assert_array_equal(seen.order, expected)
    assert len(seen.starts) - 1 == len(np.unique(votes.item * 3 + votes.world))


def test_close_times_stay_apart_beside_a_distant_one():
    assert history(four_votes(time=[3e-9, 2e-9, 1e18, 1e-9])).order.tolist() == [3, 1, 0, 2]
