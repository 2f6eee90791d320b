"""Workers that each see a part of a log read it as one machine reads the whole."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_series_equal

from evenhand import EvenhandError
from evenhand.cluster import result, shuffle
from evenhand.cluster.reading import read_on_cluster
from evenhand.votes import describe
from evenhand.votes.options import ReadOptions
from evenhand.votes.read import read_votes


@pytest.fixture(autouse=True)
def small_buckets(monkeypatch):
    monkeypatch.setattr(shuffle, "_LEAST_VOTES", 1)


def written(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text.replace(" | ", "\n") + "\n")
    return folder


def assert_read_alike(source, connection, **keywords):
    options = ReadOptions(**keywords)
    spread, log = read_on_cluster(source, options, connection), read_votes(source, options)
    known, votes = spread.known, result._fetched_votes(spread, None)
    np.testing.assert_equal(votes.columns(), log.votes.columns())
    assert_series_equal(known.item_ids, log.item_ids)
    if log.user_ids is not None:
        assert_series_equal(result._user_ids(spread), log.user_ids)
    assert (known.scales, known.world_ids) == (log.scales, log.world_ids)
    assert set(known.reading.notes) == set(log.reading.notes)
    assert replace(known.reading, notes=()) == replace(log.reading, notes=())
    assert sorted(describe.sentences(known, spread.extent)) == sorted(describe.sentences(log))
    np.testing.assert_equal(vars(known.catalog), vars(log.catalog))
    return spread


LOGS = {
    "repeats across files, and unnamed voters": {
        "a.csv": "user,item,rating,time | ann,x,1,1 | bob,x,2,2 | ,y,3,3 | cy,y,,4 | dee,X,2,",
        "b.csv": "user,item,rating,time | ann,x,5,9 | bob,x,4,2 | ,x,3,3 | eve,z,4,1 | eve,z,3,2",
    },
    "a scale that no file shows alone": {
        "a.csv": "item,rating | x,0 | y,1 | x,1",
        "b.csv": "item,rating | x,7.5 | y,10 | z,-99",
    },
    "columns that some files lack": {
        "a.csv": "user,item,rating,world,weight | ann,x,1,w,2 | bob,x,2,w, | cy,y,2,v,7",
        "b.csv": "item,rating,time,aspect | x,5,9,food | y,4,2,room",
        "c.csv": "user,item,rating,weight | ann,y,4,1",
        "d.csv": "user,item,rating",
    },
    "counts in one file": {
        "a.csv": "item,rating,count | x,1,3 | y,5,0 | y,4,2",
        "b.csv": "item,rating | x,5",
    },
    "times that only look like a spreadsheet's days": {
        "a.csv": "item,rating,time | x,1,45000.5 | y,5,45001.5",
        "b.csv": "item,rating,time | x,2,70000.5",
    },
    "a spreadsheet's days": {
        "a.csv": "item,rating,time | x,1,45000.5 | y,5,45001.5",
        "b.csv": "item,rating,time | x,2,45002",
    },
    "genres beside the votes": {
        "a.csv": "item,rating,genre,location | x,1,Drama,Oslo | y,5,drama,Rome",
        "b.csv": "item,rating,genre,location | x,2,Comedy,Rome | x,3,drama,Rome",
    },
    "surveys, whose raters are their rows": {
        "a.csv": "soup,fish,cake | 1,2,3 | 4,5,1",
        "b.csv": "soup,fish,cake | 2,2,5 | 3,,1",
    },
}


@pytest.mark.parametrize("files", LOGS.values(), ids=LOGS)
def test_logs_in_several_files(files, connection, tmp_path):
    assert_read_alike(written(tmp_path, files), connection)


def test_relative_paths_and_raters_named_after_files(connection, tmp_path, monkeypatch):
    for name in "ann", "bob":
        (tmp_path / name).mkdir()
        written(tmp_path / name, {"ratings.csv": "item,rating | x,1 | y,5"})
    monkeypatch.chdir(tmp_path)
    assert_read_alike("*/ratings.csv", connection, user_from_file=True)


def test_many_raters_get_the_codes_of_one_machine(connection, tmp_path, monkeypatch):
    monkeypatch.setattr("evenhand.cluster.sources._PIECES", 1)  # cuts the one file up
    rng, size = np.random.default_rng(0), 250_000
    columns = {"user": 200_000, "item": 50, "rating": 5, "time": 10**6}
    votes = pl.DataFrame({name: rng.integers(1, top + 1, size) for name, top in columns.items()})
    votes.write_csv(tmp_path / "votes.csv")
    spread = assert_read_alike(tmp_path, connection)
    assert spread.extent.raters > 100_000
    assert max(load.rows[0] for load in spread.loads) < 1.1 * size / len(spread.loads)


FAULTS = {
    "a bad time in each of two files": {
        "a.csv": "item,rating,time | x,1,2024-01-01 | y,2,soon",
        "b.csv": "item,rating,time | x,1,later",
    },
    "a word among the ratings": {
        "a.csv": "item,rating | x,1 | y,2",
        "b.csv": "item,rating | x,5 | y,tasty",
    },
    "no votes": {"a.csv": "item,rating | x,", "b.csv": "item,rating | y,"},
    "no weight": {"a.csv": "item,rating,weight | x,1,0", "b.csv": "item,rating,weight | y,2,0"},
}


@pytest.mark.parametrize("files", FAULTS.values(), ids=FAULTS)
def test_faults_give_the_message_of_one_machine(files, connection, tmp_path):
    with pytest.raises(EvenhandError) as alone:
        read_votes(written(tmp_path, files))
    with pytest.raises(EvenhandError) as spread:
        read_on_cluster(tmp_path, ReadOptions(), connection)
    assert str(spread.value) == str(alone.value)


def test_no_worker_guesses_the_order_of_dates(connection, tmp_path):
    days = {
        f"{day}.csv": f"item,rating,time | x,1,{day}/04/2024 | y,5,{day}/04/2024" for day in (3, 23)
    }
    with pytest.raises(EvenhandError, match="--dates day-first"):
        read_on_cluster(written(tmp_path, days), ReadOptions(), connection)
    assert_read_alike(tmp_path, connection, dates="day-first")
