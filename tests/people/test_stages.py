from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand.model import attention, taste
from evenhand.model.forecast import forecast
from evenhand.model.stages import Survey


def column(model, name):
    return np.concatenate([getattr(shard, name) for shard in model.shards.parts])


def error(made, result):
    return 1 - np.corrcoef(result.model.quality, made.site.planted.quality)[0, 1]


@pytest.fixture(scope="module")
def fading(planted):
    return planted(fade=0.8, fade_sd=1.0)


def test_a_log_without_tastes_or_fading_gets_neither_term(plain):
    fitted = plain[1].fitted()
    assert {"taste", "attention"} <= fitted.model.wanted
    assert not {"taste", "attention"} & set(fitted.terms())
    assert all(shard.shift is None and shard.blur is None for shard in fitted.model.shards.parts)


def test_tastes_are_found_and_improve_the_qualities(tasteful):
    made, result = tasteful
    without = evenhand.fit(made.votes, items=made.site.items, without="taste")
    assert "taste" in result.fitted().terms()
    assert "taste" not in without.fitted().terms()
    assert error(made, result) < error(made, without)
    assert "tastes for genres" in str(result.summary())


def test_a_shift_is_the_taste_that_the_other_votes_show():
    """Against a direct fit of the offset without each vote in turn."""
    rng = np.random.default_rng(0)
    genre, felt, precision = rng.integers(3, size=12), rng.normal(size=12), rng.uniform(1, 2, 12)
    offsets, variance = 0.3, np.array([0.1, 0.2, 0.3])

    def pulls(weight):
        return weight * (felt - np.sum(weight * felt) / (1 / offsets + weight.sum()))

    expected = []
    for vote in range(12):
        others = precision * (np.arange(12) != vote)
        same, free = genre == genre[vote], variance[genre[vote]]
        expected.append(pulls(others)[same].sum() / (1 / free + others[same].sum()))

    shift = np.empty(12, np.float32)
    taste._leave_each_out(
        np.array([0, 12]),
        np.arange(12, dtype=np.int32),
        np.arange(13),
        genre.astype(np.int32),
        precision.astype(np.float32),
        pulls(precision).astype(np.float32),
        np.array([1 / (1 / offsets + precision.sum())]),
        variance,
        True,
        np.full((3, 4), -1.0),
        shift,
        np.zeros((3, 2)),
    )
    assert shift == pytest.approx(expected, abs=1e-5)


def test_fading_is_measured_and_improves_the_qualities(fading):
    made, result = fading
    found = result.fitted().findings["attention"]
    assert np.log(found.growth) == pytest.approx(made.fade.mean(), abs=0.25)
    assert found.fade_variance**0.5 == pytest.approx(1.0, abs=0.2)
    assert np.corrcoef(result.people.behaviour()["fade"].log(), made.fade)[0, 1] > 0.8
    assert error(made, result) < error(made, evenhand.fit(made.votes, without="attention"))


def test_fading_is_found_without_users_and_with_positions_missing(fading):
    known = pl.when(pl.int_range(pl.len()) % 5 > 0).then("position")
    votes = fading[0].votes.drop("user").with_columns(known)
    found = evenhand.fit(votes).fitted().findings["attention"]
    assert found.growth > 1.4
    assert found.fade_variance == 0


def test_one_position_for_all_votes_shows_no_fading(fading):
    votes = fading[0].votes.head(3000).with_columns(position=1)
    assert "attention" not in evenhand.fit(votes).fitted().terms()


@pytest.mark.parametrize(
    ("log", "stage", "name"), [("tasteful", taste, "shift"), ("fading", attention, "blur")]
)
def test_screening_again_finds_the_same(request, log, stage, name):
    fitted = request.getfixturevalue(log)[1].fitted()
    again, _ = stage.screen(fitted.model, Survey(fitted.model, fitted.context))
    before = column(fitted.model, name)
    assert np.corrcoef(column(again, name), before)[0, 1] > 0.95
    # A second look starts from a smaller noise, so it shrinks less.
    assert 0.9 < column(again, name).std() / before.std() < 1.3


def test_one_shard_can_be_redone_under_an_earlier_finding(tasteful, fading):
    model, found = tasteful[1].model, tasteful[1].fitted().findings["taste"]
    shard = model.shards.parts[0]
    catalog = tasteful[1].log.catalog
    redone = taste.with_tastes(shard, forecast(shard, model.broadcast()), found, model, catalog)
    assert np.corrcoef(redone.shift, shard.shift)[0, 1] > 0.97

    model, found = fading[1].model, fading[1].fitted().findings["attention"]
    bare = replace(model.shards.parts[0], blur=None)
    redone = attention.with_attention(bare, forecast(bare, model.broadcast()), found, model)
    assert np.corrcoef(redone.blur, model.shards.parts[0].blur)[0, 1] > 0.97
