import numpy as np
import polars as pl
import pytest

import evenhand


def test_offsets_and_spreads_are_recovered(planted):
    made, result = planted(spread_sd=0.4)
    assert np.corrcoef(result.raters["offset"], made.crowd.offset)[0, 1] > 0.8
    assert np.corrcoef(result.raters["spread"], made.crowd.spread)[0, 1] > 0.8
    assert result.people.behaviour()["optimism"].to_numpy() == pytest.approx(
        result.raters["offset"].to_numpy(), abs=0.15
    )


def test_aspect_biases_are_recovered(with_aspects):
    made, result = with_aspects
    found = result.people.behaviour().pivot("aspect", index="user", values="aspect_bias")
    assert np.corrcoef(found.drop("user").to_numpy().ravel(), made.aspect_bias.ravel())[0, 1] > 0.8


def test_a_general_offset_is_no_aspect_bias(planted):
    table = planted(aspects=("food", "service"), aspect_bias_sd=0)[1].people.behaviour()
    assert table["aspect_bias"].std() < table["optimism"].std() / 10


def test_experts_who_use_more_of_the_scale_are_seen_to(planted):
    made, _ = planted(activity_sd=1.0, spread_sd=0, shares=(1, 2, 3, 2, 1))
    is_novice = pl.len().over("user") < 25
    timid = pl.when(is_novice).then(pl.col("rating").clip(2, 4)).otherwise("rating")
    bands = evenhand.fit(made.votes.with_columns(rating=timid)).people.expertise()
    assert bands["expertise"].to_list() == ["novice", "casual", "practised", "expert"]
    assert bands["items"].is_sorted()
    assert bands["range"][-1] > 1.15 * bands["range"][0]


def test_renormalising_evens_out_raters_and_keeps_each_ones_order(plain):
    made, result = plain
    table = result.people.renormalised()
    given = made.votes.select("user", "item", pl.col("rating").cast(float))
    assert table.select(given.columns).sort("user", "item").equals(given.sort("user", "item"))
    assert table["renormalised"].is_between(1, 5).all()
    assert table["renormalised"].mean() == pytest.approx(table["rating"].mean(), abs=0.03)
    means = table.group_by("user").agg(pl.col("rating", "renormalised").mean())
    assert means["renormalised"].std() < means["rating"].std() / 2
    steps = table.sort("user", "rating").select(pl.col("renormalised").diff().over("user"))
    assert steps.to_series().min() >= 0


def test_without_users_votes_stay_as_they_are(plain):
    table = evenhand.fit(plain[0].votes.select("item", "rating")).people.renormalised()
    assert table["renormalised"].to_numpy() == pytest.approx(table["rating"].to_numpy(), abs=1e-3)


def test_replaced_and_unnamed_votes_are_exported_too():
    votes = {"user": ["a", "a", "a", None], "item": list("xxyx"), "rating": [1, 5, 3, 4]}
    table = evenhand.fit(pl.DataFrame(votes | {"time": [1, 2, 3, 4]})).people.renormalised()
    assert table.sort("time").select("user", "counted").rows() == [
        ("a", 0),
        ("a", 1),
        ("a", 1),
        (None, 1),
    ]
