import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand import EvenhandError
from evenhand.evaluation.folds import Hiding, hide_votes, plan_hiding
from evenhand.votes.options import ReadOptions
from evenhand.votes.read import read_votes


def log_with(counts, as_histogram=False):
    item = np.repeat(np.arange(len(counts)), counts)
    rating = np.random.default_rng(0).integers(1, 6, len(item))
    votes = pl.DataFrame({"item": item, "rating": rating})
    table = votes.group_by("item", "rating").len("count") if as_histogram else votes
    return read_votes(table, ReadOptions(scale="1..5"))


def totals(log, values=1):
    return np.bincount(log.votes.item, log.votes.counted() * values, log.n_items)


@given(
    counts=st.lists(st.integers(1, 12), max_size=12),
    keep=st.integers(1, 5),
    as_histogram=st.booleans(),
)
def test_each_item_is_tested_once_against_exactly_the_votes_taken_away(counts, keep, as_histogram):
    log = log_with([6, 7, 30, *counts], as_histogram)
    folds = list(hide_votes(log, Hiding(keep, 6), np.random.default_rng(1)))
    tested = np.concatenate([fold.items for fold in folds])
    assert sorted(tested) == list(np.flatnonzero(totals(log) >= 6))
    for fold in folds:
        expected = totals(log)
        expected[fold.items] = keep
        assert totals(fold.log) == pytest.approx(expected)
        taken = totals(log, log.votes.rating) - totals(fold.log, fold.log.votes.rating)
        assert fold.target == pytest.approx(taken[fold.items] / (totals(log)[fold.items] - keep))


def test_every_vote_is_as_likely_to_be_kept():
    log, rng = log_with([6] * 3), np.random.default_rng(0)
    kept = [
        fold.log.votes.line[np.isin(fold.log.votes.item, fold.items)]
        for _ in range(300)
        for fold in hide_votes(log, Hiding(2, 6), rng)
    ]
    assert np.unique(np.concatenate(kept), return_counts=True)[1] == pytest.approx(
        [100] * 18, abs=30
    )


@pytest.mark.parametrize("timed", [False, True])
def test_a_repeat_never_gives_away_its_hidden_twin(timed):
    rows = [(user, item, 1 + user) for item in "abc" for user in range(5) for _ in range(2)]
    table = pl.DataFrame(rows, schema=["user", "item", "rating"], orient="row")
    log = read_votes(table.with_row_index("time") if timed else table, ReadOptions())
    for fold in hide_votes(log, Hiding(4, 5), np.random.default_rng(0)):
        seen = set(fold.log.votes.rating[fold.log.votes.item == fold.items[0]])
        assert {1, 2, 3, 4, 5} - seen == set(fold.target)


@pytest.mark.parametrize(
    ("counts", "stated", "planned"),
    [
        ([200] * 150 + [1] * 500, {}, Hiding(5, 50)),
        ([26] * 79, {}, Hiding(5, 26)),
        ([3] * 100, {}, Hiding(2, 3)),
        ([2] * 10, {}, Hiding(1, 2)),
        ([200] * 150, {"keep": 10}, Hiding(10, 100)),
        ([200] * 150, {"enough": 7}, Hiding(3, 7)),
    ],
)
def test_the_plan_suits_the_log(counts, stated, planned):
    assert plan_hiding(log_with(counts), **stated) == planned


@pytest.mark.parametrize(
    ("counts", "stated", "message"),
    [
        ([1] * 50, {}, "--truth"),
        ([9] * 50, {"keep": 9}, "10 or more votes"),
        ([9] * 50, {"keep": 0}, "at least 1"),
        ([9] * 50, {"keep": 4, "enough": 4}, "some are hidden"),
    ],
)
def test_an_impossible_plan_is_refused(counts, stated, message):
    with pytest.raises(EvenhandError, match=message):
        plan_hiding(log_with(counts), **stated)
