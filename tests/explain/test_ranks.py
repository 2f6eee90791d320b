import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evenhand
from evenhand.explain.posteriors import DEVIATES, Posteriors
from evenhand.explain.ranks import rank_columns
from evenhand.simulate import simulate_site


def normal(mean, sd):
    return Posteriors(mean[:, None] + sd[:, None] * DEVIATES)


@pytest.fixture(scope="module")
def site():
    return simulate_site(items=1500, votes_per_item=10, seed=3)


@pytest.fixture(scope="module")
def result(site):
    return evenhand.fit(site.votes, confidence=0.9)


@pytest.fixture(scope="module")
def ranks(site, result):
    truth = site.truth.select("item", true=pl.col("score").rank("ordinal", descending=True))
    return result.ranks(top=150).join(truth, on="item", maintain_order="left")


def test_ranges_hold_the_true_rank(ranks):
    assert 0.87 < ranks["true"].is_between(ranks["rank_low"], ranks["rank_high"]).mean() < 0.94
    assert ranks["rank"].is_between(ranks["rank_low"], ranks["rank_high"]).all()


def test_chances_of_the_top_come_true_as_often_as_they_say(ranks):
    assert ranks["top_chance"].sum() == pytest.approx(150, abs=0.01)
    for low, high in (0, 0.05), (0.05, 0.3), (0.3, 0.7), (0.7, 1):
        some = ranks.filter(pl.col("top_chance").is_between(low, high))
        chance = some["top_chance"]
        assert (
            abs((some["true"] <= 150).sum() - chance.sum())
            < 3 * (chance * (1 - chance)).sum() ** 0.5
        )


def test_the_neediest_items_have_few_votes_and_an_open_chance(ranks):
    needy = ranks.sort("need").tail(20)
    assert needy["votes"].max() < 10
    assert needy["top_chance"].is_between(0.1, 0.9).all()


def test_comparisons_come_true_as_often_as_they_say(site, result):
    ids, truth = site.truth["item"], site.truth["score"].to_numpy()
    chance = np.array([result.compare(ids[k], ids[k + 1]) for k in range(0, 400, 2)])
    sure, right = np.maximum(chance, 1 - chance), (chance > 0.5) == (truth[:400:2] > truth[1:400:2])
    assert sure.mean() > 0.7
    assert abs(right.sum() - sure.sum()) < 3 * np.sqrt(np.sum(sure * (1 - sure)))
    assert result.compare(ids[1], ids[0]) == pytest.approx(1 - chance[0])


def test_the_order_of_rows_changes_nothing():
    votes = simulate_site(items=30, raters=60, seed=1).votes
    assert evenhand.fit(votes).ranks(3).equals(evenhand.fit(votes.reverse()).ranks(3))


@settings(max_examples=6)
@given(st.integers(2, 60), st.integers(1, 70), st.integers(0, 1000))
def test_columns_agree_with_counting_over_many_rankings(count, top, seed):
    rng = np.random.default_rng(seed)
    mean, sd = rng.normal(size=count), rng.lognormal(-1, 0.7, count)
    best, worst, chance, _ = rank_columns(normal(mean, sd), np.ones(count), top, 0.9)
    rank = (-rng.normal(mean, sd, (4000, count))).argsort().argsort() + 1
    assert chance == pytest.approx((rank <= top).mean(axis=0), abs=0.04)
    assert ((best <= rank) & (rank <= worst)).mean(axis=0).min() > 0.85
    tight = np.quantile(rank, [0.02, 0.98], axis=0, method="nearest")
    assert np.all(worst - best <= tight[1] - tight[0] + 1)


def test_few_rankings_suffice_for_many_items():
    rng = np.random.default_rng(0)
    mean, sd = rng.normal(size=250_000), rng.uniform(0.05, 0.6, 250_000)
    best, worst, chance, _ = rank_columns(normal(mean, sd), np.ones(len(sd)), 1000, 0.9)
    rank = (-rng.normal(mean, sd)).argsort().argsort() + 1
    assert ((best <= rank) & (rank <= worst)).mean() == pytest.approx(0.9, abs=0.005)
    for some in chance < 0.2, chance > 0.5:
        assert (rank[some] <= 1000).sum() == pytest.approx(chance[some].sum(), rel=0.12)


def test_a_lone_item_is_first():
    votes = pl.DataFrame({"item": ["a"] * 3, "rating": [1, 4, 5]})
    row = evenhand.fit(votes).ranks().row(0, named=True)
    assert [row[name] for name in ("rank_low", "rank_high", "top_chance", "need")] == [1, 1, 1, 0]


@pytest.mark.parametrize("top", [0, -1, 2.5, "3"])
def test_a_senseless_top_is_refused(result, top):
    with pytest.raises(evenhand.EvenhandError, match="whole number"):
        result.ranks(top)
