"""The model beside simulated truth, and beside the hidden votes of real logs."""

import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand.simulate import simulate_site

ALIKE = {"polarisation_sd": 0, "spread_sd": 0, "noise_sd": 0}


def beside_truth(site, votes=None, **keywords):
    result = evenhand.fit(site.votes if votes is None else votes, confidence=0.9, **keywords)
    return result.items.join(site.truth.select("item", truth="score"), on="item")


def error(items, column="score"):
    return float(np.sqrt(((items[column] - items["truth"]) ** 2).mean()))


def coverage(items):
    return items.select(pl.col("truth").is_between("low", "high").mean()).item()


def corrections(site, **keywords):
    return set(evenhand.fit(site.votes, **keywords).summary().facts["corrections"])


@pytest.mark.parametrize(
    "knobs",
    [{}, {"link": "logistic", "prior": "skewed"}, {"levels": (0, 1)}, {"levels": range(101)}],
    ids=["stars", "another generator", "thumbs", "slider"],
)
def test_intervals_cover_and_scores_beat_the_mean(knobs):
    items = beside_truth(simulate_site(items=3000, votes_per_item=12, **knobs))
    assert 0.87 < coverage(items) < 0.93
    assert error(items) < 0.75 * error(items, "mean")


def test_intervals_cover_for_papers_with_three_reviews():
    knobs = {"votes_per_item": [3] * 100, "raters": 50, "activity_sd": 0.3}
    items = pl.concat(beside_truth(simulate_site(seed=seed, **knobs)) for seed in range(15))
    assert coverage(items) > 0.85


@pytest.mark.parametrize("bridged", [False, True])
def test_intervals_cover_where_audiences_are_separate(bridged):
    logs = []
    for seed in range(5):
        site = simulate_site(
            items=240, votes_per_item=15, raters=320, panels=8, panel_offset_sd=0.6, seed=seed
        )
        traveller = site.truth.head(8).select(user=pl.lit("far"), item="item", rating=4)
        votes = pl.concat([site.votes, traveller], how="vertical_relaxed") if bridged else None
        logs.append(beside_truth(site, votes))
    assert coverage(pl.concat(logs)) > 0.85


def test_terms_switch_themselves_on_and_off():
    finer = {"spread", "noise", "disagreement", "genre"}
    varied = simulate_site(items=600, votes_per_item=40, genres=6, polarisation_sd=0.3)
    assert finer <= corrections(varied, items=varied.items)
    alike = simulate_site(items=600, votes_per_item=40, genres=6, genre_sd=0, **ALIKE)
    assert not corrections(alike) & {*finer, "audience", "shape"}


def test_without_switches_a_term_off():
    site = simulate_site(items=300)
    assert corrections(site) - corrections(site, without="offset,noise") >= {"offset", "noise"}
    assert error(beside_truth(site, without="offset")) > error(beside_truth(site))


def test_a_learned_shape_lets_outliers_stand():
    site = simulate_site(items=2000, votes_per_item=10, prior="heavy-tailed", merit_sd=0.5)
    assert "shape" in corrections(site)
    learned, normal = (
        beside_truth(site, without=off).bottom_k(15, by="truth") for off in ("", "shape")
    )
    assert error(learned) < 0.9 * error(normal)


def test_the_audience_helps_where_raters_choose_what_to_rate():
    site = simulate_site(items=1500, votes_per_item=16, raters=1200)
    merit, rng = site.planted.merit[site.planted.item], np.random.default_rng(0)
    taste = rng.normal(size=len(site.raters))[site.planted.user]
    chosen = site.votes.filter(taste * merit + rng.normal(0, 0.3, len(merit)) > 0)
    with_it, without_it = (beside_truth(site, chosen, without=off) for off in ("", "audience"))
    assert error(with_it) < 0.97 * error(without_it)


@pytest.mark.parametrize("name", ["movietweetings/ratings.dat", "bitcoin-alpha/votes.csv"])
def test_real_logs_converge(real_logs, name):
    facts = evenhand.fit(real_logs / name).summary().facts
    assert facts["converged"]
    assert {"offset", "spread", "noise", "shape"} <= set(facts["corrections"])


def test_fraudsters_keep_their_low_scores(real_logs):
    items = evenhand.fit(real_logs / "bitcoin-alpha/votes.csv").items
    fraudsters = items.filter(pl.col("mean") < -5, pl.col("votes") >= 5)
    assert fraudsters["score"].mean() < 0.6 * fraudsters["mean"].mean()
