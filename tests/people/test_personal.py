import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evenhand
from evenhand import EvenhandError

LEVELS = [f"p_{level}" for level in range(1, 6)]


def test_hidden_votes_are_predicted_with_honest_probabilities(tasteful):
    made, _ = tasteful
    seen, hidden = made.votes[4000:], made.votes[:4000]
    errors = {}
    for without in "taste", "":
        result = evenhand.fit(seen, items=made.site.items, without=without)
        table = result.predict(hidden)
        errors[without] = ((table["predicted"] - hidden["rating"]) ** 2).mean()
    assert errors[""] < 0.9 * errors["taste"]
    assert table["user", "item"].equals(hidden["user", "item"])
    chances = table.select(LEVELS).to_numpy()
    happened = hidden["rating"].to_numpy()[:, None] == np.arange(1, 6)
    for low in 0, 0.1, 0.3, 0.6:
        some = (low <= chances) & (chances < low + 0.2)
        assert happened[some].mean() == pytest.approx(chances[some].mean(), abs=0.04)


def test_unknown_ids_are_marked_and_get_a_typical_prediction(tasteful):
    made, result = tasteful
    pairs = pl.DataFrame({"user": ["u001", "new"] * 2, "item": ["i001", "i001", "new", "new"]})
    table = result.predict(pairs)
    assert table["unknown"].to_list() == [None, "user", "item", "both"]
    assert table["predicted"][1] == pytest.approx(result.lookup("i001")["score"], abs=0.25)
    assert table["predicted"][3] == pytest.approx(made.votes["rating"].mean(), abs=0.25)


def test_a_distrusted_rater_is_still_predicted_as_they_vote(plain):
    votes = plain[0].votes.drop("position")
    votes = votes.with_columns(rating=pl.when(user="u000").then(1).otherwise("rating"))
    result = evenhand.fit(votes, exclude=["u000"])
    assert result.predict(votes.filter(user="u000"))["predicted"].mean() < 1.4


def test_the_personal_table_the_top_items_and_predict_agree(tasteful):
    made, result = tasteful
    own = result.people.personal("u007")
    assert own["personal"].is_sorted(descending=True)
    assert own.select(result.items.columns).sort("rank").equals(result.items)
    pairs = own.select("item", user=pl.lit("u007"))
    assert np.allclose(result.predict(pairs)["predicted"], own["personal"], atol=1e-4)

    top = result.people.top_items("u007", 5, rated=True)
    assert np.allclose(top["personal"], own["personal"][:5], atol=0.005)
    rated = set(made.votes.filter(user="u007")["item"])
    assert set(result.people.top_items("u007", 400)["item"]) == set(own["item"]) - rated


def test_a_pair_without_an_aspect_gets_each(with_aspects):
    result = with_aspects[1]
    pairs = pl.DataFrame({"user": "u001", "item": ["i002", "i001"], "aspect": ["price", None]})
    assert result.predict(pairs)["aspect"].to_list() == ["price", "food", "price", "service"]
    with pytest.raises(EvenhandError, match="Unknown aspect"):
        result.predict(pairs.with_columns(aspect=pl.lit("view")))
    with pytest.raises(EvenhandError, match="Name an aspect"):
        result.people.top_items("u001")


def test_pandas_in_pandas_out_with_numbers_for_ids_and_words_for_votes():
    votes = {"user": [1, 1, 2, 2], "item": [7, 8, 7, 8], "rating": ["good", "bad", "good", "fair"]}
    result = evenhand.fit(pd.DataFrame(votes), scale="bad,fair,good")
    table = result.predict(pd.DataFrame({"user": [1], "item": [8]}))
    assert list(table.columns[-3:]) == ["p_bad", "p_fair", "p_good"]
    assert result.people.top_items(1, rated=True)["item"].tolist() == [7, 8]
    assert result.people.newcomer({7: "Good"}).items["item"].tolist() == [7, 8]


def test_what_cannot_be_known_is_refused(plain):
    made, result = plain
    with pytest.raises(EvenhandError, match="no user 'nobody'"):
        result.people.personal("nobody")
    with pytest.raises(EvenhandError, match="Only the model"):
        evenhand.fit(made.votes, method="mean").people.personal("u001")
    unnamed = evenhand.fit(made.votes.select("item", "rating"))
    with pytest.raises(EvenhandError, match="no user column"):
        unnamed.people.clusters()
    assert unnamed.predict(made.votes.head(1))["unknown"].to_list() == ["user"]


@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "b", "c", None]), st.integers(0, 4), st.integers(1, 5)),
        max_size=15,
    )
)
def test_any_small_log_gives_finite_tables(rows):
    votes = pl.DataFrame([("a", 0, 3), *rows], schema=["user", "item", "rating"], orient="row")
    votes = votes.with_columns(
        genre=pl.col("item").replace_strict({0: "x", 1: "x|y", 2: "y"}, default=None),
        location=pl.col("item").replace_strict({0: "p", 2: "q", 3: "q"}, default=None),
    )
    result = evenhand.fit(votes, scale="1..5")
    people, predicted = result.people, result.predict(votes.drop_nulls("user"))
    assert np.allclose(predicted.select(LEVELS).sum_horizontal(), 1, atol=1e-5)
    for table in (
        predicted,
        people.behaviour(),
        people.expertise(),
        people.renormalised(),
        people.preferences("a"),
        people.informed(),
        people.personal("a"),
        people.top_items("a"),
        people.clusters(),
        people.cluster_scores(),
        people.newcomer({0: 5}).items,
        *people.reweighted({"x": 1}, "p"),
    ):
        assert np.isfinite(table.select(pl.col(pl.Float64)).to_numpy()).all()
