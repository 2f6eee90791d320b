import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest

import evenhand
from evenhand.errors import EvenhandError
from evenhand.options import FitOptions
from evenhand.simulate.attacks import add_ring, add_spam
from evenhand.stated_trust import stated_table, stated_trust
from evenhand.votes.options import ReadOptions
from evenhand.votes.read import read_votes

VOTES = pl.DataFrame({"user": ["ann", "bo b", "007", "7"], "item": "x", "rating": [1, 2, 4, 5]})


def stated(**options):
    log = read_votes(VOTES, ReadOptions())
    trust = stated_trust(log, FitOptions(**options))
    return {user: value for user, value in zip(log.user_ids, trust, strict=True) if value >= 0}


@pytest.mark.parametrize(
    "given",
    [
        {"ann": 0.25, 7: 1},
        {"user": ["ann", "7"], "trust": [0.25, 1]},
        pl.DataFrame({"user_id": ["ann", "7", "ann"], "trust": [0.25, 1, 0.25]}),
        pd.DataFrame({"user": ["ann", "7"], "score": [0.25, 1]}),
        pd.Series({"ann": 0.25, "7": 1.0}),
    ],
    ids=["mapping", "columns", "polars", "pandas", "series"],
)
def test_scores_in_any_form(given):
    assert stated(trust=given) == {"ann": 0.25, "7": 1}


@pytest.mark.parametrize(
    "given",
    ["ann, 007", ["ann", "007"], {"ann", "007", "gone"}, pl.DataFrame({"user": ["ann", "007"]})],
)
def test_exclusions_in_any_form(given):
    assert stated(exclude=given) == {"ann": 0, "007": 0}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("list.txt", b"bo b\r\n\r\n007\r\n"),
        ("list.txt", b"bo b,007"),
        ("list.csv", b"user\nbo b\n007\n"),
        ("list.csv", b"why,user_id\nspam,bo b\nspam,007\n"),
        ("list.txt.gz", gzip.compress(b"bo b\n007\ngone\n", mtime=0)),
    ],
)
def test_exclusions_from_a_file(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert stated(exclude=str(tmp_path / name)) == {"bo b": 0, "007": 0}


def test_exclusion_wins_and_strangers_are_kept():
    table = stated_table(FitOptions(trust={"ann": 1, "new": 0.5}, exclude="ann"))
    assert dict(table.rows()) == {"ann": 0, "new": 0.5}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trust": {"ann": 80}}, "between 0 and 1, but 'ann' has 80"),
        ({"trust": {"ann": "high"}}, "not a number: 'high'"),
        ({"trust": {"ann": None}}, "has no trust"),
        ({"trust": {"user": ["ann", "ann"], "trust": [0, 1]}}, "'ann' two values"),
        ({"trust": "absent.csv"}, "no such file"),
        ({"exclude": "banned.txt"}, "names no file, and the log has no user 'banned.txt'"),
        ({"exclude": "ann,anne"}, "no user 'anne'"),
        ({"exclude": "ann,bo b,007,7"}, "no vote to score"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(EvenhandError, match=message):
        stated(**options)


def test_a_log_without_users_is_refused():
    with pytest.raises(EvenhandError, match="user column"):
        evenhand.fit(VOTES.drop("user"), exclude="ann")


def test_the_command_line(run, tmp_path):
    votes, trust, out = (tmp_path / name for name in ("votes.csv", "trust.csv", "raters.csv"))
    VOTES.write_csv(votes)
    trust.write_text("user,trust\nann,0.5\ngone,0\n")
    ran = run("score", votes, "--trust", trust, "--exclude", "7", "--raters-out", out)
    assert ran.status == 0
    assert "1 user(s) not in the log: 'gone'" in ran.err
    raters = pl.read_csv(out, infer_schema=False).drop_nulls("reason")
    assert raters["user", "reason"].rows() == [("7", "excluded"), ("ann", "stated")]

    trust.write_text("user,trust\nu_ann,0.5\n")
    assert "No user in --trust is in the log" in run("score", votes, "--trust", trust).err


@pytest.mark.parametrize("without", ["", "trust,rings"])
def test_excluding_equals_deleting(site, without):
    attack = add_spam(site.votes, "lookalike")
    deleted, excluded = (
        evenhand.fit(votes, exclude=users, without=without).items.sort("item")["score"]
        for votes, users in ((site.votes, None), (attack.votes, attack.users))
    )
    assert np.sqrt(((deleted - excluded) ** 2).mean()) < 0.01


def test_stated_trust_replaces_what_is_learned(site, noted):
    ring = add_ring(site.votes)
    spam = add_spam(ring.votes, "constant", share=0.02)
    vouched = [spam.users[0], ring.users[0]]
    result = evenhand.fit(spam.votes, trust=dict.fromkeys(vouched, 1))
    assert noted(result, vouched)["trust", "reason"].rows() == [(1, "stated")] * 2
    assert noted(result, spam.users[1:] + ring.users[1:])["trust"].max() < 0.5
