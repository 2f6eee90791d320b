import json
import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evenhand
from evenhand.explain.steps import item_steps
from evenhand.simulate import restaurant_site, simulate_herded, simulate_site


@pytest.fixture(scope="module")
def site():
    return restaurant_site()


@pytest.fixture(scope="module")
def result(site):
    return evenhand.fit(site.votes, items=site.items)


def changes(result):
    return item_steps(result.fitted()).changes


def score(result):
    return result.fitted().estimates.score


def step(explanation, cause):
    return next(step for step in explanation.steps if step.cause == cause)


def assert_adds_up(explanation):
    total = explanation.mean + sum(step.change for step in explanation.steps)
    assert total == pytest.approx(explanation.score, abs=1e-9)
    *printed, end = (float(number) for number, _, _ in explanation.ledger())
    assert sum(printed) == pytest.approx(end, abs=1e-9)
    assert not re.search(r"\b(nan|inf)\b", str(explanation))
    json.dumps(explanation.to_dict(), allow_nan=False)


def test_steps_lead_from_the_tables_mean_to_its_score(result):
    for row in result.items.gather_every(10).iter_rows(named=True):
        explanation = result.explain(row["item"])
        assert_adds_up(explanation)
        assert explanation.mean == pytest.approx(row["mean"])
        assert explanation.score == pytest.approx(row["score"], abs=1e-6)


@settings(max_examples=12)
@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3), st.integers(0, 1)), min_size=1),
    st.sampled_from([(0, 1), (1, 5), (-10, 10), (0, 100)]),
)
def test_steps_add_up_on_any_small_log(rows, ends):
    votes = pl.DataFrame(
        [(u, i, ends[up]) for u, i, up in rows], ["user", "item", "rating"], orient="row"
    )
    result = evenhand.fit(votes, scale=f"{ends[0]}..{ends[1]}")
    for item in result.items["item"]:
        assert_adds_up(result.explain(item))
    assert_adds_up(result.explain(user=rows[0][0]))


def test_a_term_that_is_off_has_no_step(site):
    moved = changes(evenhand.fit(site.votes.select("item", "rating")))
    assert [cause for cause, change in moved.items() if change.any()] == ["few_votes", "pattern"]
    assert moved["pattern"].std() < 0.3 * moved["few_votes"].std()


def test_the_step_for_few_votes_fades_with_more(result):
    votes, size = result.model.census.votes, np.abs(changes(result)["few_votes"])
    assert size[votes > 100].max() < 0.05
    assert size[votes < 3].mean() > 0.3


@pytest.mark.parametrize(
    ("cause", "terms", "agreement"),
    [
        ("distrust", "trust,rings", 0.85),
        ("bursts", "bursts", 0.9),
        ("groups", "genre,location", 0.9),
        ("raters", "offset", 0.7),
    ],
)
def test_a_step_is_about_what_a_fit_without_its_term_would_miss(
    site, result, cause, terms, agreement
):
    without = evenhand.fit(site.votes, items=site.items, without=terms)
    missed, change = score(result) - score(without), changes(result)[cause]
    assert np.corrcoef(missed, change)[0, 1] > agreement
    assert 0.6 < missed.std() / change.std() < 1.5
    assert cause == "raters" or not changes(without)[cause].any()


def test_the_herding_step_undoes_a_bandwagon():
    site = simulate_herded(items=300, votes_per_item=40, herding="strong", seed=0)
    result = evenhand.fit(site.log, herding="strong")
    change, both = changes(result)["herding"], result.items.join(site.truth, on="item").sort("item")
    error = (both["score"] - both["score_right"]).to_numpy()
    assert np.mean(error**2) < 0.9 * np.mean((error - change) ** 2)
    missed = score(result) - score(evenhand.fit(site.log, herding="none"))
    assert np.corrcoef(missed, change)[0, 1] > 0.8
    assert "echoed the average" in str(result.explain(both["item"][int(np.argmax(change))]))


def test_a_ring_is_told_in_numbers_that_can_be_checked(site, result):
    target = result.log.item_ids[int(np.argmin(changes(result)["distrust"]))]
    words = step(result.explain(target), "distrust").words
    aside, of, rest = map(float, re.findall(r"\d+(?:\.\d+)?", words))
    votes = site.votes.filter(item=target)
    honest = votes.filter(pl.col("user").str.starts_with("u"))["rating"]
    assert (aside, of) == (pytest.approx(len(votes) - len(honest), abs=1), len(votes))
    assert rest == pytest.approx(honest.mean(), abs=0.1)


def test_stated_weights_have_their_own_step():
    votes = simulate_site(items=40, raters=90, seed=1).votes
    votes = votes.with_columns(weight=pl.when(rating=5).then(0.1).otherwise(1.0))
    liked = votes.filter(rating=5)["item"].mode().min()
    assert step(evenhand.fit(votes).explain(liked), "weights").change < -0.05


def test_a_telling_vote_moves_the_score_as_said(site, result):
    said, found = [], []
    for item in result.items.filter(pl.col("votes").is_between(3, 8))["item"].gather_every(45):
        explanation = result.explain(item)
        vote = explanation.votes[0]
        assert abs(vote.effect) == max(abs(other.effect) for other in explanation.votes)
        refit = evenhand.fit(site.votes.remove(item=item, user=vote.user), items=site.items)
        said.append(vote.effect)
        found.append(explanation.score - refit.items.filter(item=item)["score"].item())
    assert said == pytest.approx(found, rel=0.25, abs=0.03)


def test_a_raters_steps_lead_to_their_offset(site, result):
    raters = result.raters.filter(pl.col("trust") > 0.9, pl.col("votes") > 5).sort("offset")
    harsh, generous = (result.explain(user=user) for user in raters["user"][[0, -1]])
    assert generous.score - harsh.score == pytest.approx(np.ptp(raters["offset"].to_numpy()), 1e-4)
    assert harsh.mean == pytest.approx(site.votes.filter(user=harsh.id)["rating"].mean())
    assert ("harsh" in harsh.headline, "generous" in generous.headline) == (True, True)
    assert_adds_up(harsh)


def test_a_distrusted_rater_is_told_why(result):
    explanation = result.explain(user="constant1")
    assert "the same vote for everything" in str(explanation)
    assert step(explanation, "distrust").change > 1


def test_aspects_are_explained_one_at_a_time():
    votes = simulate_site(items=20, raters=60, seed=1).votes
    flipped = votes.with_columns(rating=6 - pl.col("rating"), aspect=pl.lit("service"))
    result = evenhand.fit(pl.concat([votes.with_columns(aspect=pl.lit("food")), flipped]))
    food, service = (result.explain("i03", aspect=name) for name in ("food", "service"))
    assert food.mean + service.mean == pytest.approx(6)
    assert result.ranks(3).group_by("aspect").agg(pl.sum("top_chance"))[
        "top_chance"
    ].to_list() == pytest.approx([3, 3], abs=0.05)
    with pytest.raises(evenhand.EvenhandError, match="Name an aspect with --aspect: food, service"):
        result.explain("i03")


def test_an_id_that_lost_its_zeros_is_suggested():
    result = evenhand.fit(pl.DataFrame({"item": ["007", "8"], "rating": [1, 5]}))
    with pytest.raises(evenhand.EvenhandError, match="Did you mean '007'"):
        result.explain(7)
    with pytest.raises(evenhand.EvenhandError, match="no user column"):
        result.explain(user="anyone")


def test_a_formula_has_no_explanation(site):
    with pytest.raises(evenhand.EvenhandError, match="Leave out --method mean"):
        evenhand.fit(site.votes, method="mean").explain("i001")
