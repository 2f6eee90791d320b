"""What must not change the scores."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evenhand
from evenhand.simulate import simulate_site


@pytest.fixture(scope="module")
def site():
    """Large enough for several shards."""
    return simulate_site(items=1200, votes_per_item=30, genres=5, locations=4, days=300, seed=3)


@pytest.fixture(scope="module")
def plain(site):
    return evenhand.fit(site.votes, items=site.items)


def scores_by_item(result):
    return result.item_table.sort("item").select("score", "low", "high").to_numpy()


def test_row_order(site, plain):
    votes, items = (t.sample(fraction=1, shuffle=True, seed=1) for t in (site.votes, site.items))
    shuffled = evenhand.fit(votes, items=items)
    assert_frame_equal(shuffled.items, plain.items, check_exact=True)
    assert_frame_equal(shuffled.raters, plain.raters, check_exact=True)


@pytest.mark.parametrize("threads", ["1", "5"])
def test_thread_count(site, plain, monkeypatch, threads):
    assert len(plain.model.shards) > 1
    monkeypatch.setenv("EVENHAND_THREADS", threads)
    again = evenhand.fit(site.votes, items=site.items)
    assert_frame_equal(again.items, plain.items, check_exact=True)


def test_renamed_raters(site, plain):
    renamed = site.votes.with_columns(pl.col("user").str.reverse())
    again = evenhand.fit(renamed, items=site.items)
    assert scores_by_item(again) == pytest.approx(scores_by_item(plain), abs=1e-3)


def test_reversed_scale(site, plain):
    mirrored = evenhand.fit(site.votes.with_columns(rating=6 - pl.col("rating")), items=site.items)
    # Where zero lies on the hidden scale differs, and the weak priors notice.
    assert 6 - scores_by_item(mirrored)[:, [0, 2, 1]] == pytest.approx(
        scores_by_item(plain), abs=0.02
    )


def test_stretched_scale(site, plain):
    stretched = site.votes.with_columns(rating=10 * pl.col("rating"))
    again = evenhand.fit(stretched, items=site.items, scale="10,20,30,40,50")
    assert scores_by_item(again) / 10 == pytest.approx(scores_by_item(plain), abs=1e-3)


def test_the_unit_of_weights(site):
    weight = np.random.default_rng(0).choice([1.0, 3.0], len(site.votes))
    small, large = (evenhand.fit(site.votes.with_columns(weight=weight * k)) for k in (1, 64))
    assert scores_by_item(large) == pytest.approx(scores_by_item(small), abs=1e-3)


def test_a_histogram_scores_as_its_votes(site):
    votes = site.votes.select("item", "rating")
    counted = evenhand.fit(votes.group_by("item", "rating").len("count"))
    assert scores_by_item(counted) == pytest.approx(scores_by_item(evenhand.fit(votes)), abs=2e-3)
