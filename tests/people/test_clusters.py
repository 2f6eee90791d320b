import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand import EvenhandError


def agreement(found, truth):
    """The share of raters in the commonest true cluster of their found one."""
    return sum(np.bincount(truth[found == k]).max() for k in set(found)) / len(truth)


def test_raters_of_one_kind_make_one_cluster(plain, planted):
    assert set(plain[1].raters["cluster"]) == {1}
    varied = planted(genres=6, taste_sd=0.6, activity_sd=1.2, raters=1500)[1]
    assert len(varied.people.clusters()) == 1


def test_clusters_of_taste_are_found_and_described(tasteful):
    made, result = tasteful
    found, table = result.raters["cluster"].to_numpy(), result.people.clusters()
    assert table["cluster"].to_list() == [1, 2, 3]
    assert table["raters"].to_list() == np.bincount(found)[1:].tolist()
    assert table["votes"].sum() == len(made.votes)
    assert agreement(found, made.cluster) > 0.9
    for row in table.iter_rows(named=True):
        members = found == row["cluster"]
        liked = next(part for part in row["profile"].split("; ") if part.startswith("likes"))
        assert liked.startswith(f"likes genre {made.taste[members].mean(axis=0).argmax() + 1}")
        assert row["offset"] == pytest.approx(
            result.raters["offset"].filter(members).mean(), abs=0.1
        )


def test_clusters_of_aspect_bias_are_found(with_aspects):
    made, result = with_aspects
    assert agreement(result.people.cluster_codes(), made.cluster) > 0.9
    assert result.people.clusters()["profile"].str.contains("hard on").to_list() == [True, True]


def test_clusters_do_not_depend_on_row_order_ids_or_threads(tasteful, monkeypatch):
    made, result = tasteful
    monkeypatch.setenv("EVENHAND_THREADS", "1")
    backwards = pl.col("user").str.reverse()
    votes = made.votes.sample(fraction=1, shuffle=True, seed=0).with_columns(backwards)
    again = evenhand.fit(votes, items=made.site.items).raters.with_columns(backwards).sort("user")
    assert again["cluster"].equals(result.raters["cluster"])


def test_a_clusters_scores_suit_its_members_better_than_the_overall_ones(tasteful):
    made, result = tasteful
    scores = result.people.cluster_scores()
    assert len(scores) == 3 * 400
    votes = made.votes.join(result.raters["user", "cluster"], on="user")
    votes = votes.join(scores, on=["item", "cluster"])
    errors = votes.select(
        (pl.col("score", "personal", "by_cluster") - pl.col("rating")).pow(2).mean()
    )
    assert max(errors["personal"][0], errors["by_cluster"][0]) < 0.9 * errors["score"][0]


def test_a_newcomer_is_placed_and_served_from_a_few_votes(tasteful):
    made, _ = tasteful
    is_new = pl.col("user") < "u020"
    result = evenhand.fit(made.votes.filter(~is_new), items=made.site.items)
    found, truth = result.raters["cluster"].to_numpy(), made.cluster[20:]
    right, errors = 0, np.zeros(2)
    for code in range(20):
        own = made.votes.filter(user=f"u{code:03}").select("item", "rating")
        new = result.people.newcomer(dict(own.head(15).rows()))
        assert sum(new.chances.values()) == pytest.approx(1)
        right += np.bincount(truth[found == new.cluster]).argmax() == made.cluster[code]
        later = own[15:].join(new.items, on="item")
        errors += [((later[name] - later["rating"]) ** 2).sum() for name in ("personal", "score")]
    assert right >= 15
    assert errors[0] < 0.8 * errors[1]


def test_a_newcomer_who_rated_one_aspect_gets_scores_for_all(with_aspects):
    made, result = with_aspects
    own = made.votes.filter(user="u000", aspect="food").drop("user")
    assert len(result.people.newcomer(own).items) == 3 * 400
    with pytest.raises(EvenhandError, match="needs an aspect"):
        result.people.newcomer(own.drop("aspect"))


@pytest.mark.parametrize(
    ("votes", "message"),
    [({}, "at least one"), ({"i001": 6}, "not on the scale"), ({"nowhere": 3}, "no item")],
)
def test_unusable_votes_of_a_newcomer_are_refused(tasteful, votes, message):
    with pytest.raises(EvenhandError, match=message):
        tasteful[1].people.newcomer(votes)
