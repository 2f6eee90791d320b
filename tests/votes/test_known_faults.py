"""Inputs on which other tools have gone wrong, from the file to the scores."""

import numpy as np
import polars as pl
import pytest
from votes.files import notes, read, refusal, rows, saved

import evenhand
from evenhand.errors import EvenhandError

HEADER = "user,item,rating\n"


def csv(votes, header=HEADER):
    return header + "".join(",".join(map(str, vote)) + "\n" for vote in votes)


def crowd(items="abc", raters=range(12)):
    return [(f"u{u}", item, 1 + (u + k) % 3 + k) for u in raters for k, item in enumerate(items)]


def scores(text, **options):
    table = evenhand.fit(saved(text), **options).items
    assert np.isfinite(table.select("score", "low", "high").to_numpy()).all()
    assert (table["low"] < table["high"]).all()
    return {row["item"]: row for row in table.iter_rows(named=True)}


def test_the_latest_of_fifteen_votes_counts(run):
    votes = [("fan", "x", 2, 99), *(("fan", "x", 5, time) for time in range(14))]
    text = csv(votes, "user,item,rating,time\n")
    assert rows(read(text)) == [("fan", "x", 2)]
    assert "14 rows replaced" in run("score", saved(text)).out
    assert scores(text)["x"]["votes"] == 1
    assert scores(text, keep_repeats=True)["x"]["votes"] == 15


def test_zero_among_stars():
    text = csv([("a", "x", 0), ("b", "x", 5), ("c", "x", 3)])
    assert "line 2" in refusal(text)
    assert "--scale 1..5" in refusal(text)
    assert notes(read(text, scale="1..5")) == {"skipped: 0 means unrated": 1}
    assert scores(text, scale="1..5")["x"]["mean"] == 4
    assert len(rows(read(text, scale="0..5"))) == 3


def test_minus_one_for_unrated_is_not_averaged_in():
    text = csv((f"u{k}", "x", [-1, 6, 8, 10][k % 4]) for k in range(20))
    assert "--missing=-1" in refusal(text)
    assert set(read(text, missing="-1").votes.rating) == {6, 8, 10}


@pytest.mark.parametrize("scale", [None, "1..5"])
def test_a_typo_is_named(scale):
    message = refusal(csv([*crowd(), ("z", "a", 55)]), scale=scale)
    assert message.startswith("votes.csv line 38: the rating '55'")


def test_an_empty_rating_is_skipped_and_counted():
    text = csv([*crowd(), ("z", "a", "")])
    assert notes(read(text)) == {"skipped: no rating": 1}
    assert scores(text) == scores(csv(crowd()))


def test_one_five_star_vote_is_not_the_top():
    loved = [(f"v{k}", "loved", 5 if k % 5 else 4) for k in range(300)]
    found = scores(csv([*crowd(), *loved, ("z", "new", 5)]))
    assert found["loved"]["mean"] == pytest.approx(4.8)
    assert found["loved"]["rank"] < found["new"]["rank"]


def test_an_item_with_no_votes_has_no_score():
    items = saved("item,title\na,A\nunseen,U\n", "items.csv")
    assert set(scores(csv([*crowd(), ("z", "blank", "")]), items=items)) == set("abc")


def test_a_constant_judge_a_unanimous_item_and_an_unused_level():
    votes = [(user, item, 1 if rating < 3 else 4) for user, item, rating in crowd()]
    votes += [(f"u{k}", "best", 5) for k in range(12)] + [("same", item, 4) for item in "abc"]
    assert scores(csv(votes))["best"]["rank"] == 1


def test_everyone_votes_once():
    text = csv((f"v{k}", item, rating) for k, (_, item, rating) in enumerate(crowd()))
    found = scores(text)
    assert [found[item]["rank"] for item in "abc"] == [3, 2, 1]
    anonymous = scores(text, columns="user=")
    for item in "abc":
        assert found[item]["score"] == pytest.approx(anonymous[item]["score"], abs=0.02)


def test_panels_that_share_no_rater_leave_more_doubt():
    random = np.random.default_rng(0)
    quality, leniency = random.normal(5.5, 1.2, (40, 1)), np.array([-1.5, 0, 1.5])
    ratings = np.clip(quality + leniency + random.normal(0, 0.5, (40, 3)), 1, 10).round()

    def width(panel_of):
        votes = [(f"{panel_of(k)}/{u}", k, rating) for (k, u), rating in np.ndenumerate(ratings)]
        return np.mean([row["high"] - row["low"] for row in scores(csv(votes)).values()])

    assert width(lambda item: item // 4) > width(lambda item: "all")


def test_ids_are_text_everywhere(run):
    votes = [(user, {"a": "196", "b": "0196", "c": "196.0"}[i], r) for user, i, r in crowd()]
    assert run("score", saved(csv(votes)), "-o", "scores.csv").status == 0
    written = pl.read_csv("scores.csv", infer_schema=False)
    assert sorted(written["item"]) == ["0196", "196", "196.0"]
    result = evenhand.fit("votes.csv")
    assert result.explain(196) == result.explain("196")
    with pytest.raises(EvenhandError, match="197"):
        result.explain(197)


@pytest.mark.parametrize("shape", ["columns", "rows", "survey"])
def test_five_and_ten_point_questions_keep_their_scales(shape):
    answers = [(f"u{k}", 1 + k % 5, 1 + k % 10) for k in range(20)]
    if shape == "columns":
        text = csv(((u, "x", a, b) for u, a, b in answers), "user,item,food_rating,value_rating\n")
    elif shape == "rows":
        votes = [(u, "x", q, r) for u, a, b in answers for q, r in (("food", a), ("value", b))]
        text = csv(votes, "user,item,question,rating\n")
    else:
        text = csv(answers, "respondent,Food,Would recommend\n")
    assert sorted(scale.high for scale in read(text).scales) == [5, 10]
    assert sorted(evenhand.fit("votes.csv").items["mean"]) == [3, 5.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (HEADER, "no votes"),
        ("user,item,colour\na,x,red\n", "no rating column"),
        ("user,rating\na,5\n", "no item column"),
        (HEADER + "a,x,4\nb,x,fourish\n", "line 3: the rating 'fourish'"),
    ],
)
def test_bad_input_gives_one_message(run, text, cause):
    ran = run("score", saved(text), "-o", "scores.csv")
    assert (ran.status, ran.out) == (1, "")
    assert cause in ran.err
    assert ran.err.count("\n") == 1
