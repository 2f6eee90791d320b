import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evenhand import EvenhandError, fit, methods
from evenhand.options import FitOptions
from evenhand.simulate import simulate_site
from evenhand.votes.options import ReadOptions
from evenhand.votes.read import read_votes

FORMULAS = ["mean", "plurality", "bayesian-average", "wilson", "bt500", "p910"]


def scores(method, votes, scale="1..5", confidence=0.95):
    table = pl.DataFrame(votes) if isinstance(votes, dict) else votes
    log = read_votes(table, ReadOptions(scale=scale))
    found = methods.apply(method, log, FitOptions(confidence=confidence))
    return pl.DataFrame({"item": log.item_ids, **vars(found)}).sort("item")


def figures(table):
    return table.drop("item").to_numpy()


def test_mean_has_students_interval():
    ratings = [2, 3, 3, 4, 3, 2, 5]
    row = scores("mean", {"item": ["a"] * 7, "rating": ratings}, confidence=0.9).row(0)
    low, high = stats.ttest_1samp(ratings, 0).confidence_interval(0.9)
    assert row[1:] == pytest.approx((np.mean(ratings), low, high, np.std(ratings, ddof=1)))


def test_one_vote_leaves_the_whole_scale_open():
    assert scores("mean", {"item": ["a"], "rating": [4]}).row(0)[1:4] == (4, 1, 5)


def test_weights_count_only_as_ratios():
    votes = {"item": ["a"] * 3, "rating": [2, 3, 5]}
    small, large = (scores("mean", votes | {"weight": [k, k, 2 * k]}) for k in (1, 50))
    assert small["score"][0] == pytest.approx(3.75)
    assert figures(small) == pytest.approx(figures(large))


@pytest.mark.parametrize(
    ("ratings", "winner"), [([1, 1, 4, 5], 1), ([1, 1, 4, 4, 5], 4), ([2, 4], 2)]
)
def test_plurality_breaks_ties_toward_the_mean_then_down(ratings, winner):
    votes = {"item": ["a"] * len(ratings), "rating": ratings}
    assert scores("plurality", votes)["score"][0] == winner


@given(ups=st.integers(0, 30), downs=st.integers(1, 30))
def test_wilson_agrees_with_scipy(ups, downs):
    votes = {"item": ["a"] * (ups + downs), "rating": [1] * ups + [0] * downs}
    low, high = stats.binomtest(ups, ups + downs).proportion_ci(method="wilson")
    assert scores("wilson", votes, "0..1").row(0)[1:4] == pytest.approx((low, low, high), abs=1e-9)


def test_bayesian_average_learns_the_weight_that_anova_gives():
    site = simulate_site(votes_per_item=[6] * 800, one_vote_each=True)
    by_item = site.votes.group_by("item").agg(
        mean=pl.col("rating").mean(), variance=pl.col("rating").var()
    )
    means = by_item.sort("item")["mean"].to_numpy()
    kept = 1 - by_item["variance"].mean() / 6 / means.var(ddof=1)
    expected = means.mean() + kept * (means - means.mean())
    found = scores("bayesian-average", site.votes, confidence=0.9)
    assert found["score"].to_numpy() == pytest.approx(expected, abs=0.005)
    assert 0.86 < site.truth["score"].is_between(found["low"], found["high"]).mean() < 0.94


@pytest.mark.parametrize("method", ["bt500", "p910"])
def test_panel_methods_agree_with_sureal(method, real_logs):
    stored = json.loads((Path(__file__).parent / "sureal/values.json").read_text())
    found = scores(method, real_logs / "netflix-panel/votes.csv").sort(pl.col("item").cast(int))
    assert found["item"].cast(int).to_list() == stored["items"]
    score, reach = (np.array(stored[f"{method}_{part}"]) for part in ("score", "reach"))
    expected = np.column_stack([score, score - reach, score + reach])
    if method == "bt500":
        expected = expected.clip(1, 5)  # sureal lets an interval leave the scale
    # The stored values have five decimals.
    assert figures(found)[:, :3] == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize("method", ["bt500", "p910"])
def test_panel_methods_resist_a_rater_who_votes_upside_down(method):
    site = simulate_site(
        votes_per_item=[20] * 120, raters=20, merit_sd=2, shares=[1] * 5, offset_sd=0.1
    )
    rating = pl.when(pl.col("user") == "u00").then(6 - pl.col("rating")).otherwise("rating")
    spoiled = site.votes.with_columns(rating=rating)

    def shift(name):
        return (scores(name, spoiled)["score"] - scores(name, site.votes)["score"]).abs().mean()

    assert shift(method) < 0.6 * shift("mean")


@pytest.mark.parametrize(
    ("method", "votes", "message"),
    [
        ("bt500", {"item": ["a", "b"], "rating": [1, 2]}, "user column"),
        ("p910", {"item": ["a", "b"], "rating": [1, 2]}, "user column"),
        ("p910", {"user": ["x", "y"], "item": ["a", "b"], "rating": [1, 2]}, "more than one item"),
        ("median", {"item": ["a"], "rating": [1]}, "Choose from: mean"),
    ],
)
def test_a_method_that_cannot_apply_says_why(method, votes, message):
    with pytest.raises(EvenhandError, match=message):
        scores(method, votes)


@pytest.mark.parametrize("method", FORMULAS[:4])
def test_a_histogram_scores_like_its_votes(method):
    votes = simulate_site(items=12).votes.drop("user")
    histogram = votes.group_by("item", "rating").len("count")
    expected = figures(scores(method, votes))
    assert figures(scores(method, histogram)) == pytest.approx(expected, abs=1e-5, nan_ok=True)


_votes = st.dictionaries(
    st.tuples(st.sampled_from("uvwxy"), st.sampled_from("abcd")), st.integers(1, 5), max_size=20
).map(lambda given: {("u", "a"): 3, ("u", "b"): 3} | given)


def _table(votes):
    rows = [(*pair, rating) for pair, rating in votes.items()]
    return pl.DataFrame(rows, schema=["user", "item", "rating"], orient="row")


@pytest.mark.parametrize("method", FORMULAS)
@given(votes=_votes)
def test_any_small_log_gets_finite_scores_inside_their_intervals(method, votes):
    score, low, high, _ = figures(scores(method, _table(votes))).T
    assert np.isfinite(score).all()
    assert method == "plurality" or np.all((low <= score + 1e-9) & (score <= high + 1e-9))


@pytest.mark.parametrize("method", ["mean", "bayesian-average", "bt500", "p910"])
@given(votes=_votes)
def test_reversing_the_scale_reverses_the_scores(method, votes):
    table = _table(votes)
    mirrored = scores(method, table.with_columns(rating=6 - pl.col("rating")))
    expected = 6 - scores(method, table)["score"].to_numpy()
    assert mirrored["score"].to_numpy() == pytest.approx(expected, abs=1e-4)


def test_p910_settles_alike_with_and_without_local_rounds(monkeypatch):
    votes = simulate_site(items=2000, votes_per_item=20, popularity_sd=1.5).votes
    quick = fit(votes, method="p910").item_table.sort("item")
    monkeypatch.setattr("evenhand.methods.subjects._FEW", 0)
    plain = fit(votes, method="p910").item_table.sort("item")
    assert not quick.equals(plain)  # or no local round ran
    for column in "score", "low":
        assert quick[column].to_numpy() == pytest.approx(plain[column].to_numpy(), abs=1e-3)
