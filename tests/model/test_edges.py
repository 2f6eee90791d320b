"""Logs at the edge of what can be fitted still get finite, sensible scores."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evenhand


def scores(rows, **keywords):
    table = pl.DataFrame(rows, schema=["user", "item", "rating"], orient="row")
    return checked(evenhand.fit(table, **{"scale": "1..5", **keywords}))


def checked(result):
    items, scale = result.item_table, result.log.scale
    assert np.isfinite(items.drop("item").to_numpy()).all()
    for lower, upper in ("low", "score"), ("score", "high"):
        assert (items[lower] <= items[upper]).all()
    for column in "low", "high", "merit", "display", "recent":
        assert items[column].is_between(scale.low, scale.high).all()
    assert items["rank"].to_list() == list(range(1, len(items) + 1))
    return {row["item"]: row for row in items.iter_rows(named=True)}


def test_one_vote_leans_its_way_with_a_wide_interval():
    top, bottom = (scores([("ann", "a", rating)])["a"] for rating in (5, 1))
    assert 3 < top["score"] < 5
    assert top["score"] == pytest.approx(6 - bottom["score"], abs=0.01)
    assert top["high"] - top["low"] > 1.5


def test_one_item_scores_near_its_mean():
    ratings = [5, 4, 4, 3, 5, 2, 4, 4] * 10
    item = scores([(f"u{n}", "a", rating) for n, rating in enumerate(ratings)])["a"]
    assert item["score"] == pytest.approx(np.mean(ratings), abs=0.05)
    assert item["high"] - item["low"] == pytest.approx(3.92 * np.std(ratings) / 80**0.5, rel=0.25)
    assert item["disagreement"] == pytest.approx(np.std(ratings), rel=0.1)


def test_no_user_column_scores_as_everyone_voting_once():
    rng = np.random.default_rng(0)
    item = rng.integers(40, size=800)
    rating = np.clip(np.rint(2 + item / 20 + rng.normal(size=800)), 1, 5)
    table = pl.DataFrame({"user": np.arange(800), "item": item, "rating": rating})
    named, unnamed = (checked(evenhand.fit(votes)) for votes in (table, table.drop("user")))
    for name, row in named.items():
        assert row["score"] == pytest.approx(unnamed[name]["score"], abs=0.005)
    assert np.corrcoef([named[str(i)]["score"] for i in range(40)], range(40))[0, 1] > 0.9


@pytest.mark.parametrize("rating", [1, 3, 5])
def test_unanimous_votes(rating):
    items = scores([(f"u{u}", f"i{i}", rating) for u in range(20) for i in range(10)])
    for item in items.values():
        assert item["score"] == pytest.approx(rating, abs=0.1)
    assert list(items) == sorted(items)  # ties go by id


def test_a_constant_rater_leaves_the_order_alone():
    honest = [(f"u{u}", f"i{i}", i + 1 + (u % 3 == 0)) for u in range(9) for i in range(4)]
    items = scores(honest + [("same", f"i{i}", 5) for i in range(4)])
    assert list(items) == ["i3", "i2", "i1", "i0"]


def test_an_unused_level():
    rng = np.random.default_rng(1)
    rows = [
        (f"u{u}", f"i{i}", int(rng.choice([1, 2, 4, 5], p=np.roll([0.7, 0.1, 0.1, 0.1], i))))
        for u in range(150)
        for i in range(4)
    ]
    for item in scores(rows).values():
        assert item["score"] == pytest.approx(item["mean"], abs=0.15)


def test_disconnected_panels_are_named_and_doubted():
    def panel(name, raters, lift):
        rng = np.random.default_rng(2)
        return [
            (f"{raters}{u}", f"{name}{i}", int(np.clip(rng.normal(2.5 + lift + u % 2, 0.7), 1, 5)))
            for u in range(12)
            for i in range(8)
        ]

    apart = panel("a", "x", 0) + panel("b", "y", 1)
    table = pl.DataFrame(apart, schema=["user", "item", "rating"], orient="row")
    result = evenhand.fit(table)
    assert "2 disconnected panels" in str(result.summary())
    doubted, compared = checked(result), scores(panel("a", "x", 0) + panel("b", "x", 1))
    assert doubted["b0"]["score"] > doubted["a0"]["score"]
    width = [items["a0"]["high"] - items["a0"]["low"] for items in (doubted, compared)]
    assert width[0] > 1.2 * width[1]


def test_huge_counts_pin_the_score():
    table = pl.DataFrame(
        {"item": list("aabbc"), "rating": [5, 4, 1, 5, 3], "count": [3e8, 1e8, 5e6, 5e6, 2]}
    )
    items = checked(evenhand.fit(table, scale="1..5"))
    assert items["a"]["score"] == pytest.approx(4.75, abs=0.02)
    assert items["b"]["score"] == pytest.approx(3.0, abs=0.02)
    assert items["b"]["disagreement"] > 3 * items["a"]["disagreement"]


@given(
    st.sampled_from([1, 2, 4, 10, 100]).flatmap(
        lambda top: st.tuples(
            st.just(top),
            st.lists(
                st.tuples(st.sampled_from("uvwxy"), st.sampled_from("abcd"), st.integers(0, top)),
                min_size=1,
                max_size=25,
            ),
        )
    )
)
def test_any_small_log_gets_finite_scores(drawn):
    top, rows = drawn
    assert set(scores(rows, scale=f"0..{top}")) == {item for _, item, _ in rows}
