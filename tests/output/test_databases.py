"""The PostgreSQL tests need a server: run them under `.ci/postgres`."""

import os
import secrets
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from votes.files import at, read, refusal, rows

from evenhand.errors import EvenhandError
from evenhand.output import database as writing
from evenhand.output import shown, write_table
from evenhand.output.options import WriteOptions

OLD = pl.DataFrame(
    {"item": ["007", 'a "b",\nc', ""], "votes": [1, 2, 3], "score": [1.5, None, 3]}, strict=False
)
NEW = pl.DataFrame({"item": ["x", "y"], "votes": [4, 5], "score": [4.0, 5.0]})
ODD_NAME = 'my "scores"; DROP TABLE reviews; -- 100%s'


@dataclass
class Database:
    url: str
    connection: Any

    def rows(self, query):
        return self.connection.execute(query).fetchall()


def with_reviews(url, connection):
    connection.execute(
        "CREATE TABLE reviews (user_id bigint, item text, stars numeric, created_at timestamptz)"
    )
    connection.execute(
        "INSERT INTO reviews VALUES (76561198000000001, '007', 4.5, '2024-01-31 19:30:00+01'), "
        "(2, '7', 3, '2024-02-01 00:00:00+00')"
    )
    return Database(url, connection)


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "site.db", isolation_level=None)) as connection:
        yield with_reviews(f"sqlite:///{tmp_path}/site.db", connection)


@pytest.fixture
def postgres():
    """A schema of its own, on the test server."""
    server = os.environ.get("EVENHAND_TEST_POSTGRES") or pytest.skip("no PostgreSQL server")
    import psycopg

    schema = f"test_{secrets.token_hex(6)}"
    url = f"{server}{'&' if '?' in server else '?'}options=-csearch_path%3D{schema}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        yield with_reviews(url, connection)
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


def test_reading_a_table_or_a_query(database):
    votes = [
        ("2", "7", 3, at(2024, 2, 1)),
        ("76561198000000001", "007", 4.5, at(2024, 1, 31, 18, 30)),
    ]
    for log in (
        read(database.url),
        read(database.url + "#reviews"),
        read(database.url, table="reviews"),
    ):
        assert rows(log, "user item rating time") == votes
    query = "SELECT item, stars > 4 AS liked FROM reviews WHERE item LIKE '%7';"
    assert rows(read(database.url, query=query), "item rating") == [("007", 1), ("7", 0)]
    assert "no votes" in refusal(database.url, query="SELECT * FROM reviews WHERE 1 = 0")
    assert "absent" in refusal(database.url, table="absent")
    database.connection.execute("CREATE TABLE other (a text)")
    assert "--table" in refusal(database.url)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM reviews RETURNING *",
        "SELECT 1; DELETE FROM reviews",
        "SELECT 1) AS a; COMMIT; DELETE FROM reviews; SELECT * FROM (SELECT 1",
    ],
)
def test_a_query_changes_nothing(database, query):
    refusal(database.url, query=query)
    assert database.rows("SELECT count(*) FROM reviews") == [(2,)]


def test_scoring_from_and_to_one_database(database, run):
    for _ in range(2):
        assert run("score", database.url, "-o", database.url).status == 0
    joined = "SELECT item, mean FROM scores JOIN reviews USING (item) ORDER BY 1"
    assert database.rows(joined) == [("007", 4.5), ("7", 3)]


def test_two_tables_go_to_one_url(database, run):
    assert run("score", database.url, "-o", database.url, "--raters-out", database.url).status == 0
    assert database.rows("SELECT count(*) FROM raters, scores") == [(4,)]


def test_our_table_is_replaced_and_keeps_its_views(database):
    write_table(OLD, database.url)
    assert database.rows("SELECT * FROM scores ORDER BY votes") == OLD.rows()
    database.connection.execute("CREATE VIEW best AS SELECT item FROM scores WHERE score = 5")
    write_table(NEW, database.url)
    assert database.rows("SELECT * FROM best") == [("y",)]
    database.connection.execute("DROP VIEW best")
    write_table(NEW.drop("votes"), database.url)
    assert database.rows("SELECT * FROM scores ORDER BY 1") == [("x", 4), ("y", 5)]


def test_another_table_is_replaced_only_on_request(database):
    with pytest.raises(EvenhandError, match="--replace-table"):
        write_table(NEW, database.url + "#reviews")
    assert database.rows("SELECT count(stars) FROM reviews") == [(2,)]
    write_table(NEW, database.url + "#reviews", WriteOptions(replace_table=True))
    assert database.rows("SELECT * FROM reviews ORDER BY 1") == NEW.rows()


def test_the_table_of_votes_is_never_replaced(database, run):
    table = database.url + "#reviews"
    ran = run("score", table, "-o", table, "--replace-table")
    assert "is an input" in ran.err
    ran = run("score", database.url, "--table", "reviews", "-o", table, "--replace-table")
    assert "is an input" in ran.err
    assert database.rows("SELECT count(stars) FROM reviews") == [(2,)]


def test_names_are_quoted(database):
    write_table(NEW.rename({"votes": ODD_NAME, "score": "rating"}), f"{database.url}#{ODD_NAME}")
    assert rows(read(database.url, table=ODD_NAME), "item rating") == [("x", 4), ("y", 5)]
    assert database.rows("SELECT count(*) FROM reviews") == [(2,)]


def test_readers_see_the_old_table_until_the_new_is_whole(database, monkeypatch):
    write_table(OLD, database.url)
    seen = []
    slices = writing._slices

    def interrupted(frame):
        yield from slices(frame.head(1))
        seen.append(database.rows("SELECT * FROM scores ORDER BY votes"))
        raise KeyboardInterrupt

    monkeypatch.setattr(writing, "_slices", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_table(NEW, database.url)
    assert seen == [OLD.rows()]
    assert database.rows("SELECT * FROM scores ORDER BY votes") == OLD.rows()


def test_reading_makes_no_database(tmp_path):
    assert "absent.db" in refusal(f"sqlite:///{tmp_path}/absent.db")
    assert not list(tmp_path.iterdir())


def test_no_password_is_shown_or_kept(postgres, run, tmp_path):
    password = postgres.connection.info.password or pytest.skip("the server needs no password")
    url, model = postgres.url, tmp_path / "model"
    assert password not in repr(read(url).reading)
    runs = [
        run("inspect", url, "--json"),
        run("score", url, "-o", url, "--save", model),
        run("inspect", url, "--table", "absent"),
        run("score", url, "-o", url + "#reviews"),
        run("inspect", url.replace(password, password + "wrong")),
        run("inspect", url.replace(password, password + "%")),
        run("inspect", url.replace(":" + password, "") + f"&password={password}&sslmode=odd"),
    ]
    assert [ran.status for ran in runs] == [0, 0, 1, 1, 1, 1, 1]
    assert not any(password in ran.out + ran.err for ran in runs)
    assert password.encode() not in Path(model).read_bytes()


@given(
    st.text("@:/?#&=% a", max_size=4), st.sampled_from(["postgresql", "postgres+psycopg", "mysql"])
)
def test_no_part_of_any_password_is_shown(middle, scheme):
    password = f"left{middle}right"
    for url in (f"{scheme}://me:{password}@db/site#t", f"{scheme}://db/site?password={password}"):
        assert "left" not in shown(url)
        assert "right" not in shown(url)
