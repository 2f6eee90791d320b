"""Local and warm updates must agree with a fresh fit, and miss no attack."""

import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand.simulate import simulate_site
from evenhand.simulate.attacks import add_ring, add_spam
from evenhand.simulate.bursts import plant_events
from evenhand.votes.ordering import settled
from evenhand.votes.read import read_votes

LATER = 6000


@pytest.fixture(scope="module")
def site():
    return simulate_site(items=2000, votes_per_item=40, genres=4, days=300, seed=2)


@pytest.fixture(scope="module")
def votes(site):
    return site.votes.sort("time", maintain_order=True)


@pytest.fixture(scope="module")
def first(votes):
    return votes[:-LATER]


@pytest.fixture(scope="module")
def result(site, first):
    return evenhand.fit(first, items=site.items)


def work(result):
    return result.news.facts["work"]


def assert_like(updated, fresh, touched, within=0.02, columns=("score", "low", "high")):
    keys = [name for name in ("item", "aspect") if name in fresh.item_table]
    both = updated.item_table.join(fresh.item_table, on=keys)
    assert len(both) == len(updated.item_table) == len(fresh.item_table)
    for column in "votes", "mean":
        np.testing.assert_allclose(both[column], both[f"{column}_right"])
    both = both.filter(pl.col("item").is_in(touched.implode()))
    for column in columns:
        assert np.sqrt(np.mean((both[column] - both[f"{column}_right"]).to_numpy() ** 2)) < within


def assert_in_order(result):
    """Whatever reads a result relies on sorted votes, and on shards that are runs of them."""
    for name, values in settled(result.log.votes).columns().items():
        np.testing.assert_array_equal(getattr(result.log.votes, name), values)
    for fitted in result.fits():
        items = np.concatenate([shard.votes.item for shard in fitted.model.shards.parts])
        np.testing.assert_array_equal(items, fitted.context.log.votes.item)


def test_local_updates_of_every_kind(site, votes, first, result, tmp_path):
    before = result.rater_table.clone(), result.fitted().model.items.quality.copy()
    new = votes[-LATER:][:100].with_columns(
        item=pl.when(pl.int_range(100) < 3).then("new " + pl.col("user")).otherwise("item"),
        user=pl.when(pl.int_range(100) < 90)
        .then("user")
        .when(pl.int_range(100) < 95)
        .then(pl.lit("x")),
    )
    changed = first.sample(30, seed=1).with_columns(
        rating=6 - pl.col("rating"), time=new["time"][0]
    )
    gone = first.sample(30, seed=2)
    updated = (
        result.update(new[:50]).update(new[50:]).update(changed).update(retract=gone.drop("time"))
    )
    assert work(updated) == "local"
    assert updated.backlogs[0].votes.sum() == 160  # none of them searched the whole log

    all_votes = pl.concat([first, new, changed], how="vertical_relaxed")
    fresh = evenhand.fit(all_votes.join(gone, on=["user", "item"], how="anti"), items=site.items)
    assert_like(updated, fresh, pl.concat([new["item"], changed["item"], gone["item"]]))
    assert_in_order(updated)
    raters = updated.rater_table.join(fresh.rater_table, on="user")
    assert raters["votes"].equals(raters["votes_right"])
    assert (raters["offset"] - raters["offset_right"]).abs().max() < 0.1
    assert result.rater_table.equals(before[0])
    np.testing.assert_array_equal(result.fitted().model.items.quality, before[1])

    updated.save(tmp_path / "model")
    loaded = evenhand.load(tmp_path / "model")
    assert loaded.summary().facts | {"update": 0} == updated.summary().facts | {"update": 0}
    more = votes[-20:]
    assert loaded.update(more).item_table.equals(updated.update(more).item_table)


def test_a_local_update_leaves_the_big_shards_alone(votes, result, monkeypatch):
    monkeypatch.setattr("evenhand.store.layers._split", None)
    updated = result.update(votes[-10:]).update(votes[-20:-10])
    item = votes["item"][-1]
    assert updated.lookup(item)["votes"] > result.lookup(item)["votes"]


@pytest.mark.parametrize("columns", [["item", "rating"], ["user", "item", "aspect", "rating"]])
def test_local_updates_without_users_and_with_aspects(votes, columns):
    votes = votes.with_columns(aspect=pl.int_range(pl.len()) % 5 > 0).select(columns)
    updated = evenhand.fit(votes[:-60]).update(votes[-60:-30]).update(votes[-30:])
    assert len(updated.backlogs) == 1
    assert_like(updated, evenhand.fit(votes), votes["item"][-60:])
    assert_in_order(updated)


def test_warm_updates_then_a_fresh_fit(site, votes, result):
    updated = result.update(votes[-LATER:-3000]).update(votes[-3000:])
    assert work(updated) == "warm"
    fresh = evenhand.fit(votes, items=site.items)
    assert_like(updated, fresh, votes["item"], within=0.01)
    assert_in_order(updated)
    assert_like(updated.update(refit=True), fresh, votes["item"], within=0.001)
    many = votes[:25_000].with_columns(user="other " + pl.col("user"))
    assert work(updated.update(many)) == "refit"


def test_a_replay_does_no_work(votes, result):
    once = result.update(votes[-10:])
    for again in votes[-10:], votes[-5:]:
        twice = once.update(again)
        assert work(twice) == "none"
        assert twice.item_table.equals(once.item_table)


def test_a_new_genre_for_an_old_item_goes_over_all_votes(site, first, result):
    items = site.items.with_columns(pl.col("genre").shuffle(seed=0))
    updated = result.update(items=items)
    assert work(updated) == "warm"
    assert_like(updated, evenhand.fit(first, items=items), first["item"], within=0.04)


@pytest.mark.parametrize("batches", [1, 15])
def test_a_new_ring_is_caught_and_stays_so(first, result, batches):
    ring = add_ring(first, cover=10)
    fake, updated = ring.votes[len(first) :].sort("user"), result
    for batch in fake.iter_slices(len(fake) // batches):
        updated = updated.update(batch)
    updated = updated.update(first[:1].with_columns(user=pl.lit(ring.users[0])))
    assert work(updated) == "local"
    members = updated.rater_table.filter(pl.col("user").is_in(ring.users))
    assert members["reason"].to_list() == ["ring"] * 15


def test_a_small_ring_on_popular_items_leads_to_a_search(first, result):
    ring = add_ring(first, accounts=6, direction="down", cover=5, target_votes=(150, 2000))
    assert work(result.update(ring.votes[len(first) :])) == "warm"


def test_a_new_burst_is_caught(first, result):
    bombed = plant_events(first, "bomb", items=1, fewest_votes=60)
    updated = result.update(bombed.votes.filter("planted").drop("planted"))
    assert bombed.events["item"][0] in updated.burst_table["item"]


def test_a_local_update_judges_new_raters(first):
    spam = add_spam(first, "constant", share=0.03, votes_each=60, popular=False)
    is_late = pl.col("user") == spam.users[0]
    updated = evenhand.fit(spam.votes.filter(~is_late)).update(spam.votes.filter(is_late))
    assert work(updated) == "local"
    assert updated.rater_table.filter(is_late)["trust"].item() < 0.5


def test_under_herding_only_the_latest_votes_are_added_locally(votes):
    plain = {"herding": "weak", "without": "bursts,rings"}
    result = evenhand.fit(votes[:-200], **plain)
    updated = result.update(votes[-200:-100]).update(votes[-100:])
    assert updated.backlogs[0].votes.sum() == 200
    fresh = evenhand.fit(votes, **plain)
    assert_like(updated, fresh, votes["item"][-200:])
    for column in "own", "shown":
        ours, theirs = (
            np.concatenate([getattr(shard, column) for shard in one.model.shards.parts])
            for one in (updated, fresh)
        )
        np.testing.assert_allclose(np.sort(ours), np.sort(theirs), atol=1e-4)
    assert work(updated.update(votes[:1].with_columns(user=pl.lit("early")))) == "warm"


@pytest.fixture(scope="module")
def tweets(real_logs):
    log = read_votes(real_logs / "movietweetings/ratings.dat")
    ids = {"user": log.user_ids[log.votes.user], "item": log.item_ids[log.votes.item]}
    votes = pl.DataFrame({**ids, "rating": log.votes.rating, "time": log.votes.time})
    return votes.sort("time", maintain_order=True), evenhand.fit(votes)


@pytest.mark.parametrize(("batch", "kind"), [(1000, "warm"), (50, "local")])
def test_ten_updates_of_movietweetings(tweets, batch, kind):
    """The local ones fail without the audience term, which is strong in this log."""
    votes, fresh = tweets
    updated, later = evenhand.fit(votes[: -10 * batch]), votes[-10 * batch :]
    for some in later.iter_slices(batch):
        updated = updated.update(some)
    assert work(updated) == kind
    assert_like(updated, fresh, later["item"], within=0.03, columns=["score"])
