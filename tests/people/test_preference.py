import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evenhand
from evenhand import EvenhandError
from evenhand.people.sparse import Sparse


@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(-1, 3), st.integers(-5, 5)), max_size=20))
def test_a_sparse_table_agrees_with_a_dense_one(entries):
    row, column, value = np.array(entries, int).reshape(-1, 3).T
    dense = np.zeros((5, 5))
    np.add.at(dense, (row + 1, column + 1), value)
    table = Sparse.summed(row, column, value, 4)
    assert np.array_equal(table.at(*np.indices((5, 5)) - 1), dense)
    assert np.array_equal(dense[table.row + 1, table.column + 1], table.values)


def test_tastes_are_recovered(tasteful):
    made, result = tasteful
    table = result.people.preferences()
    assert table["preference"].is_between(0, 1).all()
    user = table["user"].str.slice(1).cast(int)
    truth = made.taste - made.taste.mean(axis=1, keepdims=True)
    truth = truth[user, table["genre"].str.slice(-1).cast(int) - 1]
    assert np.corrcoef(table["preference"], truth)[0, 1] > 0.8


def test_where_raters_do_not_differ_nobody_has_a_preference(plain):
    assert plain[1].people.preferences()["preference"].is_between(0.47, 0.53).all()


def test_a_taste_for_a_location_is_found(plain):
    made, _ = plain
    votes = made.votes.drop("position").join(made.site.items.select("item", "location"), on="item")
    at_home = (pl.col("user") < "u200") == (pl.col("location") == "town 1")
    people = evenhand.fit(votes.with_columns((pl.col("rating") + at_home).clip(1, 5))).people
    liking = people.preferences().filter(location="town 1")["preference"].to_numpy()
    assert liking[:200].mean() > 0.6
    assert liking[200:].mean() < 0.45  # many of the lifted votes were at the top already


def test_visits_raise_a_preference_and_only_where_they_were_made(plain):
    users = plain[1].raters["user"]
    genre = [f"genre {k % 4 + 1}" for k in range(len(users))]
    visits = pl.DataFrame({"user": users, "genre": genre, "location": "town 1", "count": 60})
    people = plain[1].people.given(visits=visits)
    there = people.preference("u000", "genre 1", "town 1")
    assert there > 0.65
    assert there > people.preference("u000", "genre 1", "town 2")
    assert people.preference("u000", "genre 2", "town 1") < 0.35
    assert plain[1].people.preference("u000", "genre 1", "town 1") == pytest.approx(0.5, abs=0.03)
    assert set(people.similarity("u000").filter(pl.col("similarity") > 0.99)["user"]) == set(
        users.gather_every(4)[1:]
    )


def test_the_most_specific_statement_wins_and_defines_similarity(plain):
    rows = [
        ("u000", "genre 1", None, 0.9),
        ("u000", "genre 1", "town 2", 0.1),
        ("u001", "genre 1", None, 0.0),
        ("stranger", "genre 1", None, 1.0),
    ]
    stated = pl.DataFrame(rows, schema=["user", "genre", "location", "preference"], orient="row")
    people = plain[1].people.given(stated=stated)
    assert people.preference("u000", "genre 1", "town 1") == 0.9
    assert people.preference("u000", "genre 1", "town 2") == 0.1
    assert people.preference("stranger", "genre 1") == 1
    assert people.similarity("u000").rows() == [("stranger", pytest.approx(0.5**0.5))]
    own = people.personal("u000")
    assert own["by_similarity"].to_numpy() == pytest.approx(own["score"].to_numpy(), abs=1e-5)


@pytest.mark.parametrize(
    ("keyword", "table", "message"),
    [
        ("stated", {"genre": ["genre 1"], "preference": [2]}, "between 0"),
        ("stated", {"genre": ["jazz"], "preference": [1]}, "no genre.*jazz"),
        ("stated", {"preference": [1]}, "a genre or a location"),
        ("stated", {"genre": ["genre 1"] * 2, "preference": [0, 1]}, "two preferences"),
        ("visits", {"item": ["nowhere"]}, "no item.*nowhere"),
        ("visits", {"item": ["i001"], "count": [-1]}, "negative"),
    ],
)
def test_unusable_side_tables_are_refused(plain, keyword, table, message):
    with pytest.raises(EvenhandError, match=message):
        plain[1].people.given(**{keyword: pl.DataFrame(table).with_columns(user=pl.lit("u000"))})


def test_reweighting_reaches_a_mix_and_favours_its_genre(tasteful):
    made, result = tasteful
    people = result.people
    now = people.reweighted({"genre 1": 1}, "town 1").mix
    mix = dict(zip(now["genre"], now["before"] * pl.Series([1.3, 1, 1, 1]), strict=True))
    items, voters, moved = people.reweighted(mix, "town 1")
    assert moved["after"].to_numpy() == pytest.approx(moved["target"].to_numpy(), abs=0.002)
    assert voters["weight"].min() > 0
    items = items.join(made.site.items, on="item").with_columns(
        rise=pl.col("reweighted") - pl.col("before")
    )
    assert set(items["location"]) == {"town 1"}
    assert items.filter(genre="genre 1")["rise"].mean() > 0.03
    with pytest.raises(EvenhandError, match="above 0"):
        people.reweighted({"genre 1": 0})
