"""Random logs, written in each format and read back."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from votes.files import json_lines, notes, read, refusal, rows, saved

from evenhand.output import write_table
from evenhand.votes import decoding, labels, sheet
from evenhand.votes.ids import spelled
from evenhand.votes.labels import Labels
from evenhand.votes.ordering import sort_order, sorted_with_order
from evenhand.votes.table import Votes

TIMED = "user item rating time"
ids = st.sampled_from(["007", "7", "1.10", "1.1", "=1+1", "1e3", "true", "12345678901234567"])
ids |= st.text("aé中😀 ,;|\t\n\"'\\:{0", min_size=1, max_size=14).map(
    lambda text: text.strip() or "x"
)
logs = st.lists(
    st.tuples(ids, ids, st.integers(2, 10).map(lambda k: k / 2), st.integers(10**9, 2 * 10**9)),
    min_size=1,
    max_size=15,
)
# Shrinking would read thousands of files.
few = settings(max_examples=12, phases=[Phase.generate])


def frame_of(votes):
    return pl.DataFrame(votes, TIMED.split(), orient="row")


@pytest.mark.parametrize(
    "target",
    [f"v.{end}" for end in ("csv", "tsv", "csv.gz", "json", "jsonl", "parquet", "xlsx")]
    + ["sqlite:///v.db#votes"],
)
@few
@given(votes=logs)
def test_files(target, votes):
    write_table(frame_of(votes), target)
    assert rows(read(target, keep_repeats=True), TIMED) == sorted(votes)


@few
@given(votes=logs, encoding=st.sampled_from(["utf-8-sig", "utf-16"]))
def test_csv_as_excel_saves_it(votes, encoding):
    text = frame_of(votes).write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    assert rows(read(saved(text, encoding=encoding), keep_repeats=True), TIMED) == sorted(votes)


@pytest.mark.parametrize("kind", ["lazy", "to_pandas", "to_arrow", "to_dicts"])
@few
@given(votes=logs)
def test_tables(kind, votes):
    assert rows(read(getattr(frame_of(votes), kind)(), keep_repeats=True), TIMED) == sorted(votes)


@few
@given(votes=logs, random=st.randoms())
def test_row_order_changes_nothing(votes, random):
    one, other = read(frame_of(votes)), read(frame_of(random.sample(votes, len(votes))))
    assert one.item_ids.equals(other.item_ids)
    for name, values in one.votes.columns().items():
        assert name == "line" or np.array_equal(values, getattr(other.votes, name))


def test_a_partitioned_parquet_folder():
    for item in ("007", "7"):
        Path(f"log/item={item}").mkdir(parents=True)
        pl.DataFrame({"user": [1], "rating": [4]}).write_parquet(f"log/item={item}/0.parquet")
    saved("", "log/_SUCCESS")
    assert rows(read("log")) == [("1", "007", 4), ("1", "7", 4)]


def test_pandas_types():
    table = pd.DataFrame(
        {
            "user": pd.Categorical(["a", "b", None]),
            "item": pd.array([2**60 + 1, None, 3], "Int64"),
            "rating": pd.array([True, False, False], "boolean"),
            "time": pd.to_datetime([0, 60, 120], unit="s", utc=True).tz_convert("Asia/Tokyo"),
            "genres": [["Jazz", "Folk"], [], None],
            "unused": pd.period_range("2020", periods=3),
        }
    )
    log = read(table.set_index("user"))
    assert rows(log, TIMED) == [("", "3", 0, 120), ("a", str(2**60 + 1), 1, 0)]
    assert log.catalog.genre_names == ("Folk", "Jazz")
    assert notes(log) == {"skipped: no item": 1, "kept: no user": 1}


def test_ordered_categories_are_a_scale_unless_their_order_is_known():
    def rated(answers, order):
        return read(
            pd.DataFrame({"item": ["x", "y"], "rating": pd.Categorical(answers, order, True)})
        )

    assert rated(["hot", "cold"], ["cold", "warm", "hot"]).votes.rating.tolist() == [3, 1]
    assert rated(["agree", "disagree"], ["agree", "disagree"]).votes.rating.tolist() == [4, 2]


@pytest.mark.parametrize("kind", [pd.DataFrame, np.array, list])
def test_tables_without_names(kind):
    assert rows(read(kind([(1, 8, 5), (2, 8, 3)]))) == [("1", "8", 5), ("2", "8", 3)]


def test_ids_that_floats_have_rounded_are_refused():
    table = pd.DataFrame({"user": [76561198000000001, None], "item": "x", "rating": 4})
    assert "rounded" in refusal(table)


def test_sqlite_columns_of_mixed_types():
    with closing(sqlite3.connect("votes #1.db")) as database, database:
        database.execute("CREATE TABLE reviews (user, item, rating)")
        database.execute("INSERT INTO reviews VALUES (1, '007', 4), ('b', 7, '3.5'), (1, 7, NULL)")
    assert rows(read("votes #1.db")) == [("1", "007", 4), ("b", "7", 3.5)]


@pytest.mark.parametrize("ending", ["csv", "tsv", "json", "jsonl", "parquet"])
def test_a_log_in_many_pieces(monkeypatch, ending):
    monkeypatch.setattr(decoding, "_CHUNK", 60_000)
    monkeypatch.setattr(decoding, "PIECE_ROWS", 700)
    monkeypatch.setattr(sheet, "PIECE_ROWS", 700)
    monkeypatch.setattr(labels, "MOST_SORTED", 100)
    votes = [(f"u{k // 2}", f"i{k % 7}", 1 + k % 5, 10**9 + k) for k in range(4000)]
    table = frame_of(votes).with_columns(text=pl.lit('Two "long",\nlines' + "." * 300))
    write_table(table, name := f"votes.{ending}")
    log = read(name)
    assert rows(log, TIMED) == sorted(votes)
    last = {"csv": 8000, "tsv": 8000}.get(ending, 4000)
    assert log.votes.line.max() == last
    assert read(table.reverse()).user_ids.equals(log.user_ids)
    write_table(table.with_columns(table["rating"].scatter(3999, 55)), name)
    assert f" {last}: the rating '55'" in refusal(name)


@pytest.mark.parametrize("ending", ["json", "jsonl"])
def test_long_json_with_a_field_that_starts_late(ending):
    records = [{"id": k, "item": "x", "rating": 4, "text": "." * 300} for k in range(4000)]
    for record in records[3000:]:
        record["user"] = {"id": 76561198000000001 + record["id"], "rating": 1}
    log = read(saved((json.dumps if ending == "json" else json_lines)(records), f"v.{ending}"))
    assert rows(log)[-1] == ("76561198000004000", "x", 4)
    assert notes(log) == {"kept: no user": 3000}


@given(st.lists(st.none() | ids), st.integers(0, 3))
def test_ids_with_one_hash_stay_apart(cells, bits):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(labels, "hashes", lambda cells: cells.hash().to_numpy() % 2**bits << 60)
        patch.setattr(labels, "MOST_SORTED", 0)
        found, again = (
            Labels.joined([Labels.of(pl.Series(order, dtype=pl.String))])
            for order in (cells, cells[::-1])
        )
    names = [*found.names, None]
    assert [names[code] for code in found.codes] == cells
    assert len(set(names)) == len(names)
    assert again.names.equals(found.names)


@given(st.lists(st.integers(0, 2**62)))
def test_keys_of_any_size_are_sorted(keys):
    order, ordered = sorted_with_order(np.array(keys, np.int64))
    assert [keys[row] for row in order] == ordered.tolist() == sorted(keys)


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2**31 - 3, 2**31 - 2])] * 3)))
def test_votes_sort_by_user_item_and_time_however_large_the_codes(given):
    user, item, time = np.array(given, np.int32).reshape(-1, 3).T
    same = np.ones(len(given))
    votes = Votes(item, same, same, same, same, user=user, time=time.astype(float))
    assert [given[row] for row in sort_order(votes)] == sorted(given)


def test_spelling_an_id():
    given = pl.Series([" a ", "", "e\u0301", "a  b", "A"])
    assert spelled(given).to_list() == ["a", None, "é", "a  b", "A"]


def test_a_further_batch_keeps_codes_scale_and_genres():
    log = read("user,item,rating,time,genre\nm,y,10,1400000000,Jazz\n", scale=(1, 10))
    assert json.loads(json.dumps(log.reading.stated)) == {"scale": ["1", "10"]}
    batch = read("user,item,rating,genre\na,x,2,Folk\nm,y,3,\n", known=log)
    assert (batch.item_ids.to_list(), batch.user_ids.to_list()) == (["y", "x"], ["m", "a"])
    assert rows(batch) == [("a", "x", 2), ("m", "y", 3)]
    assert (batch.scales, batch.catalog.genre_names) == (log.scales, ("Jazz", "Folk"))
    assert len(read("user,item,rating\n", known=log).votes) == 0
    assert "outside the scale" in refusal("item,rating\nx,11\n", known=log)
    assert "counter" in refusal("item,rating,time\nx,1,7\n", known=log)
