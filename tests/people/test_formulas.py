import numpy as np
import polars as pl
import pytest

import evenhand

VOTES = pl.DataFrame({"user": list("abcdd"), "item": list("xxxxy"), "rating": [5, 2, 2, 1, 1]})
TRUST = {"a": 1.0, "b": 0.25, "c": 0.5, "d": 0.0}


def scores(method):
    return dict(evenhand.fit(VOTES, method=method, trust=TRUST).items["item", "score"].rows())


def weighted_mean(table, say):
    weight = say * pl.col("trust")
    return table.group_by("item").agg(
        by_hand=(weight * pl.col("renormalised")).sum() / weight.sum()
    )


def test_the_trust_weighted_formulas_by_hand():
    assert scores("trust-weighted-mean")["x"] == pytest.approx((5 + 0.5 + 1) / 1.75)
    assert scores("trust-weighted-plurality")["x"] == 5
    assert scores("plurality")["x"] == 2


@pytest.mark.parametrize("method", ["trust-weighted-mean", "trust-weighted-plurality", "informed"])
def test_an_item_with_no_trusted_voter_keeps_the_pooled_score(method):
    assert scores(method)["y"] == scores("model")["y"]
    with pytest.raises(evenhand.EvenhandError, match="user column"):
        evenhand.fit(VOTES.drop("user"), method=method)


def test_informed_is_the_papers_formula(tasteful):
    made, result = tasteful
    votes = result.people.renormalised().join(made.site.items, on="item")
    votes = votes.join(result.people.preferences(), on=["user", "genre", "location"])
    table = weighted_mean(votes, pl.col("preference")).join(result.people.informed(), on="item")
    by_method = evenhand.fit(made.votes, items=made.site.items, method="informed").items
    table = table.join(by_method.select("item", by_method="score"), on="item")
    assert len(table) == 400
    assert np.allclose(table["by_hand"], table["informed"], atol=1e-4)
    assert np.allclose(table["by_hand"], table["by_method"], atol=1e-4)


def test_similarity_and_its_weighted_mean_agree_with_dense_matrices(tasteful):
    people, items = tasteful[1].people, tasteful[1].items
    votes = people.renormalised().join(items["item", "score"], on="item").sort("user")
    wide = votes.with_columns(left=pl.col("renormalised") - pl.col("score"))
    wide = wide.pivot("item", index="user", values="left").fill_null(0)
    unit = wide.drop("user").to_numpy()
    unit = unit / np.linalg.norm(unit, axis=1, keepdims=True)
    alike = wide.select("user", dense=np.maximum(unit @ unit[0], 0))[1:]
    both = alike.join(people.similarity("u000"), on="user", how="left").fill_null(0)
    assert np.allclose(both["dense"], both["similarity"], atol=1e-4)

    table = weighted_mean(votes.join(alike, on="user"), pl.col("dense")).drop_nans()
    table = table.join(people.personal("u000"), on="item")
    assert len(table) > 390
    assert np.allclose(table["by_hand"], table["by_similarity"], atol=1e-3)
