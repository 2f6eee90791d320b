"""A fit on a cluster is the fit of one machine."""

import json
import os
import pickle
import signal
from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evenhand
from evenhand import EvenhandError, progress
from evenhand.cluster.connection import Connection
from evenhand.output import write_table
from evenhand.simulate import restaurant_site, simulate_site
from evenhand.simulate.attacks import add_ring, add_spam
from evenhand.simulate.bursts import plant_events


def herded(votes, rng):
    """The later a voter, the likelier they are to round the average so far, up or down."""
    votes = votes.sort("item", "time")
    rating = votes["rating"].to_numpy().copy()
    place = votes.select(pl.int_range(pl.len()).over("item")).to_series().to_numpy()
    for row in np.flatnonzero(rng.random(len(votes)) < 0.7 * (1 - 0.9**place)):
        rating[row] = np.floor(rating[row - place[row] : row].mean() + rng.random())
    return votes.with_columns(rating=rating)


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """The files and the keywords of a log that needs every stage, and its fit on one machine."""
    site = simulate_site(items=1200, votes_per_item=90, raters=11_000, genres=5, days=700, seed=3)
    votes = herded(site.votes, np.random.default_rng(0))
    votes = add_ring(add_spam(votes, "random", share=0.05).votes, accounts=25).votes
    votes = plant_events(votes, "bomb", items=4, fewest_votes=100, size=0.8).votes
    votes = votes.select(site.votes.columns).cast(site.votes.schema).sort("time")
    folder = tmp_path_factory.mktemp("votes")
    for k, part in enumerate(votes.iter_slices(len(votes) // 5 + 1)):
        part.write_parquet(folder / f"{k}.parquet")
    files, keywords = f"{folder}/*.parquet", {"items": site.items}
    return files, keywords, evenhand.fit(files, **keywords)


def assert_same(found, expected, key="item"):
    """A thousandth may swap two ranks, or move an item across a displayed level."""
    tables = (table.drop("rank", "display", strict=False).sort(key) for table in (found, expected))
    assert_frame_equal(*tables, rel_tol=0, abs_tol=1e-3)


def test_every_stage_gives_the_scores_of_one_machine(client, troubled, monkeypatch):
    files, keywords, alone = troubled
    assert {"genre", "trust", "rings", "bursts", "herding"} <= set(alone.fitted().terms())
    for fetch in "_user_ids", "_fetched_votes":
        monkeypatch.setattr(f"evenhand.cluster.result.{fetch}", lambda *_: pytest.fail("fetched"))

    result = evenhand.fit(files, scheduler=client, **keywords)

    assert len(result.model.shards) != len(alone.model.shards)
    assert_same(result.items, alone.items)
    assert_same(result.bursts, alone.bursts)
    assert_same(result.groups, alone.groups, "genre")
    assert result.summary().sentences == alone.summary().sentences


class Killer:
    """Kills a worker that holds parts, as each of some steps begins."""

    def __init__(self, client, *steps):
        self.client, self.steps = client, list(steps)

    def step(self, task, done, total):
        if self.steps and self.steps[0] == (task, done):
            self.steps.pop(0)
            holdings = self.client.has_what()
            worker = max(holdings, key=lambda address: len(holdings[address]))
            assert holdings[worker]
            os.kill(self.client.run(os.getpid, workers=[worker])[worker], signal.SIGKILL)

    def notice(self, message):
        pass


def test_the_fit_survives_killed_workers(client, troubled):
    files, keywords, alone = troubled
    killer = Killer(client, ("Fitting", 3), ("Checking herding", 0))
    with progress.watched_by(killer):
        result = evenhand.fit(files, scheduler=client, **keywords)
    assert not killer.steps
    assert_same(result.items, alone.items)
    client.wait_for_workers(2)


def test_nothing_that_grows_with_the_votes_reaches_the_client(client, tmp_path, monkeypatch):
    fetch, sizes = Connection.fetch, []

    def measured(connection, futures):
        fetched = fetch(connection, futures)
        sizes.append(len(pickle.dumps(fetched, protocol=5)))
        return fetched

    votes = simulate_site(items=100, votes_per_item=6000, raters=150_000, days=300).votes
    votes.write_parquet(tmp_path / "votes.parquet")
    monkeypatch.setattr(Connection, "fetch", measured)
    result = evenhand.fit(tmp_path, scheduler=client)
    assert result.summary().facts["raters"] == votes["user"].n_unique() > 100_000
    assert len(result.items) == 100
    assert max(sizes) < len(votes)  # bytes; the largest is a sample of raters, of a fixed size


@pytest.fixture(scope="module")
def small(client, tmp_path_factory):
    site, path = restaurant_site(), tmp_path_factory.mktemp("small") / "votes.csv"
    site.votes.write_csv(path)
    trust = dict.fromkeys(site.votes["user"].unique().sort()[:20], 0.3)
    keywords = {"items": site.items, "trust": trust, "exclude": site.votes["user"][-1]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evenhand.cluster.shuffle._LEAST_VOTES", 2500)
        result = evenhand.fit(path, scheduler=client, **keywords)
    return site, result, evenhand.fit(path, **keywords)


def test_raters_and_stated_trust(small):
    _, result, alone = small
    assert_same(result.items, alone.items)
    assert_same(result.raters, alone.raters, "user")
    assert {"stated", "excluded"} <= set(result.raters["reason"])


@pytest.mark.parametrize("ending", ["csv", "tsv.gz", "parquet", "jsonl", "json"])
def test_very_many_raters_are_written_a_shard_at_a_time(small, ending, tmp_path, monkeypatch):
    _, result, alone = small
    monkeypatch.setattr("evenhand.cluster.result.MOST_FETCHED_RATERS", 10)
    batches, expected = result.raters_to_write(), alone.rater_table.drop("cluster")
    assert len(batches) == len(expected) > 2 * max(map(len, batches.read()))
    write_table(batches, path := tmp_path / f"raters.{ending}")
    readers = {"parquet": pl.read_parquet, "tsv.gz": partial(pl.read_csv, separator="\t")}
    readers |= {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "json": pl.read_json}
    written = readers[ending](path, **({} if ending == "parquet" else {"schema": expected.schema}))
    assert_same(written, expected, "user")


def test_questions_fetch_what_they_need(small, tmp_path):
    site, result, alone = small
    user, item = site.votes.select("user", "item").row(0)
    assert str(result.explain(item)) == str(alone.explain(item))
    assert str(result.explain(user=user)) == str(alone.explain(user=user))
    pairs = site.votes.select("user", "item").head(20)
    assert_same(result.predict(pairs), alone.predict(pairs), ["user", "item"])
    result.report(tmp_path / "report.html")
    assert site.items["title"][0] in (tmp_path / "report.html").read_text()


def test_a_saved_result_needs_no_cluster(small, tmp_path):
    site, result, alone = small
    with pytest.raises(EvenhandError, match=r"result\.save"):
        pickle.dumps(result.model)
    result.save(tmp_path / "model.evenhand")
    more = site.votes.head(5).with_columns(user=pl.lit("newcomer"))
    loaded = evenhand.load(tmp_path / "model.evenhand")
    assert_same(loaded.update(more).items, alone.update(more).items)


def test_aspects_without_users_from_a_dask_dataframe(client):
    import dask.dataframe

    votes = pl.concat(
        simulate_site(items=60, seed=seed).votes.drop("user").with_columns(aspect=pl.lit(aspect))
        for seed, aspect in enumerate(["food", "service"])
    ).to_pandas()
    with client.as_current():
        result = evenhand.fit(dask.dataframe.from_pandas(votes, npartitions=3))
    alone = evenhand.fit(votes)
    assert result.fitted("food").model.shards.connection.client is client
    assert_same(pl.from_pandas(result.items), pl.from_pandas(alone.items), ["item", "aspect"])
    with pytest.raises(EvenhandError, match="no user column"):
        _ = result.raters


def test_a_table_in_memory_is_sent_to_the_workers(client):
    votes = simulate_site(items=60).votes
    result = evenhand.fit(votes, scheduler=client.scheduler.address)
    assert_same(result.items, evenhand.fit(votes).items)


def test_the_command(client, run, tmp_path):
    simulate_site(items=60).votes.write_csv(votes := tmp_path / "votes.csv")
    outputs = "-o", tmp_path / "scores.csv", "--raters-out", tmp_path / "raters.csv", "--json"
    ran = run("score", votes, "--scheduler", client.scheduler.address, *outputs)
    assert (ran.status, ran.err) == (0, "")
    assert len(pl.read_csv(tmp_path / "scores.csv")) == 60
    assert len(pl.read_csv(tmp_path / "raters.csv")) == json.loads(ran.out)["raters"]
