import polars as pl
import pytest

import evenhand
from evenhand import EvenhandError
from evenhand.simulate import simulate_site


def test_a_lookup_is_the_row_of_the_table():
    site = simulate_site(items=30, genres=2)
    result = evenhand.fit(site.votes, items=site.items)
    for row in result.items.iter_rows(named=True):
        assert result.lookup(row["item"]) == row
    with pytest.raises(EvenhandError, match="no votes on the item 'zz'"):
        result.lookup("zz")


def test_numbers_and_aspects():
    votes = {"item": [7, 7, 10], "aspect": ["food", "view", "food"], "rating": [1, 5, 3]}
    result = evenhand.fit(pl.DataFrame(votes), method="mean", scale="1..5")
    for spelling in 7, 7.0, "7", " 7":
        found = result.lookup(spelling, aspect="view")
        assert (found["item"], found["score"]) == (7, 5)
    with pytest.raises(EvenhandError, match="Name an aspect"):
        result.lookup(7)
    with pytest.raises(EvenhandError, match="for the aspect 'view'"):
        result.lookup(10, aspect="view")
