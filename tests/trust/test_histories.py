import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evenhand
from benchmarks.spam import distrusted, raters_of, with_unusual_raters
from evenhand.model.shards import fresh_shard
from evenhand.model.trust.habits import habits_of
from evenhand.model.trust.judge import rejudged
from evenhand.model.trust.notes import Notes
from evenhand.model.trust.population import _log_polya
from evenhand.simulate import simulate_site
from evenhand.simulate.attacks import add_spam
from evenhand.votes.options import ReadOptions
from evenhand.votes.read import read_votes


@pytest.mark.parametrize(
    ("kind", "reason", "most_shift"),
    [
        ("random", "random", 0.3),
        ("lookalike", "random", 0.4),
        ("constant", "constant", 0.2),
        ("reversed", "reversed scale", 0.2),
    ],
)
def test_spam_is_named_and_moves_little(site, noted, shift, kind, reason, most_shift):
    attack = add_spam(site.votes, kind)
    result = evenhand.fit(attack.votes)
    caught = noted(result, attack.users).filter(pl.col("trust") < 0.5, reason=reason)
    assert len(caught) > 0.85 * len(attack.users)
    assert distrusted(noted(result, site.raters["user"].to_list())) < 0.02
    assert shift(result) < most_shift
    assert result.summary().facts["trust"]["distrusted"][reason] >= len(caught)
    assert "trust" in result.summary().facts["corrections"]


def test_without_trust_spam_counts(site, shift):
    result = evenhand.fit(add_spam(site.votes, "constant").votes, without="trust,rings")
    assert (result.rater_table["trust"] == 1).all()
    assert shift(result) > 0.3


def test_a_clean_log_keeps_its_trust(clean):
    raters = clean.rater_table
    assert distrusted(raters.filter(pl.col("votes") >= 10)) < 0.01
    assert (raters["trust"] == 1).mean() > 0.97
    assert raters.filter(trust=1)["reason"].is_null().all()


@pytest.mark.parametrize("kind", ["harsh", "taste, none shared", "taste, half opposed"])
def test_unusual_raters_keep_their_trust(kind):
    votes, users = with_unusual_raters(kind, seed=0)
    assert distrusted(raters_of(votes).filter(pl.col("user").is_in(users))) <= 0.02


def test_a_minority_does_not_shelter_spam(noted):
    votes, users = with_unusual_raters("taste, none shared", seed=1)
    attack = add_spam(votes, "random", share=0.1)
    result = evenhand.fit(attack.votes)
    assert distrusted(noted(result, attack.users)) > 0.7
    assert distrusted(noted(result, users)) < 0.1


def test_skipping_half_stars_is_no_fault(noted):
    site = simulate_site(items=300, votes_per_item=40, raters=200, levels=range(1, 11), seed=1)
    whole = site.raters["user"].head(70).to_list()
    rating = pl.col("rating")
    rounded = pl.when(pl.col("user").is_in(whole)).then(rating + rating % 2).otherwise(rating)
    assert distrusted(noted(evenhand.fit(site.votes.with_columns(rating=rounded)), whole)) == 0


def test_the_published_outliers_are_least_trusted(real_logs):
    raters = evenhand.fit(real_logs / "netflix-panel/votes.csv").rater_table.sort("trust")
    assert sorted(raters["user"].cast(int).head(4)) == [26, 27, 28, 29]
    assert raters["trust"][3] < 0.5 < raters["trust"][4]


@pytest.mark.parametrize("keep_repeats", [False, True])
def test_stuffing_the_ballot(site, noted, shift, keep_repeats):
    item = site.truth.filter(pl.col("votes").is_between(10, 40)).sort("score")["item"][0]
    stuffed = pl.DataFrame([("friend", item, 5)] * 50, site.votes.schema, orient="row")
    result = evenhand.fit(pl.concat([site.votes, stuffed]), keep_repeats=keep_repeats)
    assert noted(result, ["friend"])["reason"].to_list() == ["repeat voting"]
    assert shift(result, [item]) < 0.1


def test_a_study_that_repeats_its_questions_is_not_stuffed():
    panel = simulate_site(votes_per_item=[12] * 20, raters=12).votes
    result = evenhand.fit(pl.concat([panel] * 5), keep_repeats=True)
    assert "repeat voting" not in result.rater_table["reason"].to_list()


@pytest.mark.parametrize("praise", [3, 5, 8])
def test_one_angry_vote_cannot_sink_a_well_liked_item(site, praise):
    fans = site.raters["user"].head(praise).to_list()
    rows = [(user, item, 5) for user in fans for item in ("calm", "hit")] + [("angry", "hit", 1)]
    added = pl.DataFrame(rows, site.votes.schema, orient="row")
    items = evenhand.fit(pl.concat([site.votes, added])).items
    calm, hit = (items.filter(item=name).row(0, named=True) for name in ("calm", "hit"))
    assert calm["score"] - hit["score"] < (calm["mean"] - hit["mean"]) / 2
    assert hit["score"] > items["score"].median()


def test_a_shard_can_be_judged_alone(site):
    fitted = evenhand.fit(add_spam(site.votes, "constant", share=0.05).votes).fitted()
    (shard,) = fitted.model.shards.parts
    judge, items = fitted.findings["trust"].judge, fitted.model.items.for_sweep()
    again = Notes.of(rejudged(Notes.blank(shard.n_raters).written_to(shard), judge, items, None))
    assert np.count_nonzero(again.trust < 0.5) >= 15
    assert np.mean((again.trust < 0.5) != (Notes.of(shard).trust < 0.5)) < 0.005


@given(st.lists(st.integers(1, 5), min_size=5, max_size=30).filter(lambda v: len(set(v)) > 1))
def test_agreement_is_the_correlation_of_ranks_with_quality(ratings):
    table = pl.DataFrame({"user": "u", "item": range(len(ratings)), "rating": ratings})
    log = read_votes(table, ReadOptions(scale="1..5"))
    items = np.ones((log.n_items, 4), np.float32)
    items[:, 1] = np.random.default_rng(0).normal(size=log.n_items)
    habits = habits_of(fresh_shard(log.votes, log.scale, 1.0), items, 5)
    expected = stats.pearsonr(stats.rankdata(log.votes.rating), items[log.votes.item, 1])[0]
    found = np.tanh(habits.agreement[0]) / (1 - 0.5 / len(ratings))
    assert found == pytest.approx(expected, abs=1e-4)


@given(st.lists(st.integers(0, 60), min_size=4, max_size=4).filter(any))
def test_histograms_have_the_dirichlet_multinomial_chance(counts):
    weights, total = np.array([0.5, 2, 7, 1]), sum(counts)
    orders = stats.multinomial.logpmf(counts, total, [0.25] * 4) + total * np.log(4)
    expected = stats.dirichlet_multinomial.logpmf(counts, weights, total) - orders
    found = _log_polya(np.array(counts)[:, None], np.array([total]), weights)
    assert found[0] == pytest.approx(expected, abs=1e-3)


@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "b", "c", None]), st.integers(0, 9), st.integers(1, 5)),
        min_size=1,
        max_size=40,
    ).filter(lambda rows: any(user for user, _, _ in rows))
)
def test_any_small_log_gets_trust_between_0_and_1(rows):
    table = pl.DataFrame(rows, {"user": pl.String, "item": int, "rating": int}, orient="row")
    result = evenhand.fit(table, scale="1..5")
    assert result.rater_table["trust"].is_between(0, 1).all()
    assert result.item_table["score"].is_between(1, 5).all()
