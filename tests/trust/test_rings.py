import json

import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand.model.parts import LocalParts
from evenhand.model.shards import fresh_shard, nearest_level
from evenhand.model.trust.rings import find_rings
from evenhand.simulate import simulate_site
from evenhand.simulate.attacks import add_ring, add_spam
from evenhand.votes.options import ReadOptions
from evenhand.votes.read import read_votes


def rings_in(votes, shards=1, around=None):
    """The members and items of each ring, without a fit."""
    log = read_votes(votes, ReadOptions())
    part = log.votes.user * shards // log.n_users
    parts = [fresh_shard(log.votes.take(part == k), log.scale, 1.0) for k in range(shards)]
    levels = np.bincount(nearest_level(log.votes.rating, log.scale))
    seeds = around and np.flatnonzero(log.item_ids.is_in(around))
    return [
        (set(log.user_ids.gather(ring.users)), set(log.item_ids.gather(ring.items)))
        for ring in find_rings(LocalParts(parts), levels, log.n_items, seeds)
    ]


@pytest.fixture(scope="module")
def sparse():
    return simulate_site(items=1200, votes_per_item=25, days=500, seed=1)


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"items": 5},
        {"accounts": 5},
        {"reach": 0.6},
        {"direction": "down"},
        {"mixed": True, "direction": "down"},
        {"cover": 0},
        {"accounts": 300, "items": 8},
        {"accounts": 8, "items": 70},
    ],
    ids=str,
)
def test_a_ring_is_found_whole(sparse, design):
    attack = add_ring(sparse.votes.drop("time"), **design)
    ((members, items),) = rings_in(attack.votes)
    assert members == set(attack.users)
    assert items <= set(attack.items)
    assert len(items) >= 0.8 * len(attack.items)


def test_a_ring_is_reported_and_moves_little(site, noted, shift):
    attack = add_ring(site.votes)
    result = evenhand.fit(attack.votes)
    assert set(noted(result, attack.users)["reason"]) == {"ring"}
    assert shift(result, attack.items) < 0.1
    assert shift(evenhand.fit(attack.votes, without="rings"), attack.items) > 0.25
    facts = result.summary().facts["trust"]
    assert facts["rings"] == [{"items": attack.items, "size": 15, "direction": "up", "votes": 150}]
    assert "A ring of 15 raters pushed 10 items up" in repr(result.summary())
    assert not any(f'"{user}"' in json.dumps(facts) for user in attack.users)


def test_two_rings_beside_spam(sparse):
    votes = add_ring(sparse.votes.drop("time"), name="friend").votes
    votes = add_ring(votes, 12, direction="down", name="rival", seed=1).votes
    result = evenhand.fit(add_spam(votes, "constant", level=5).votes)
    rings = result.summary().facts["trust"]["rings"]
    assert [(ring["size"], ring["direction"]) for ring in rings] == [(15, "up"), (12, "down")]


def test_times_give_small_rings_away(sparse):
    attacks = [add_ring(sparse.votes, 4, 4, within=3600, seed=seed).votes for seed in range(10)]
    timed = sum(len(rings_in(votes)) for votes in attacks)
    assert timed > sum(len(rings_in(votes.drop("time"))) for votes in attacks)


def test_shards_do_not_change_the_rings(sparse):
    votes = add_ring(sparse.votes, 100).votes
    assert rings_in(votes) == rings_in(votes, shards=5) != []


def test_the_search_can_start_from_some_items(sparse):
    attack = add_ring(sparse.votes, cover=0)
    assert len(rings_in(attack.votes, around=attack.items[:2])) == 1
    others = sparse.items["item"].filter(~sparse.items["item"].is_in(attack.items))
    assert rings_in(attack.votes, around=others.head(50).to_list()) == []


@pytest.mark.parametrize("all_top", [False, True])
def test_fans_of_a_series_are_no_ring(sparse, all_top):
    """They vote as its other voters do, or give the top vote to what others love too."""
    votes = sparse.votes.drop("time")
    series = sparse.truth.filter(pl.col("votes").is_between(15, 60)).sort("score")["item"].tail(8)
    fans = pl.concat(
        votes.filter(item=item)
        .sample(40, with_replacement=True, seed=k)
        .with_columns(user=pl.format("fan{}", pl.int_range(40)))
        for k, item in enumerate(series)
    )
    if all_top:
        fans = fans.with_columns(rating=pl.lit(5, pl.Int64))
    assert rings_in(pl.concat([votes, fans])) == []


@pytest.mark.parametrize(
    "design",
    [
        {"votes_per_item": [8] * 12, "raters": 8},
        {"votes_per_item": [30] * 60, "raters": 30},
        {"items": 30, "votes_per_item": 10},
        {"items": 100, "votes_per_item": 25, "raters": 100, "popularity_sd": 0.3},
        {"items": 200, "panels": 25, "panel_offset_sd": 1.0},
        {"items": 200, "levels": (0, 1)},
    ],
    ids=["tiny panel", "panel", "small", "quarter full", "separate audiences", "thumbs"],
)
def test_clean_logs_have_no_rings(design):
    for seed in range(8):
        assert rings_in(simulate_site(seed=seed, days=30, **design).votes) == []


def test_a_unanimous_minority_in_a_panel_is_no_ring():
    site = simulate_site(votes_per_item=[40] * 60, raters=40)
    minority = pl.col("user").is_in(site.raters["user"].head(8).to_list())
    niche = pl.col("item").is_in(site.truth.sort("score")["item"].head(10).to_list())
    assert (
        rings_in(
            site.votes.with_columns(rating=pl.when(minority, niche).then(5).otherwise("rating"))
        )
        == []
    )
