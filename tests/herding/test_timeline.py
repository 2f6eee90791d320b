import pickle

import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand.model import timeline as layout
from evenhand.model.stages import Survey
from evenhand.simulate.herded import simulate_herded
from evenhand.votes.history import history


@pytest.fixture(scope="module")
def fitted():
    made = simulate_herded(
        items=900, votes_per_item=40, popularity_sd=1, offset_sd=0.7, worlds=2, whole_days=True
    )
    return evenhand.fit(made.log, herding="none").fitted()


@pytest.fixture
def timeline(fitted, monkeypatch):
    monkeypatch.setattr(layout, "_SMALLEST_PART", 5000)
    timeline = Survey(fitted.model, fitted.context).timeline
    assert len(timeline) > 3
    assert len(fitted.model.shards) > 1
    return timeline


def test_parts_hold_whole_items_in_time_order(fitted, timeline):
    votes = fitted.context.log.votes
    past = history(votes)
    for name, expected in {"time": votes.time, "before": past.before, "shown": past.shown}.items():
        found = np.concatenate([getattr(part, name) for part in timeline.parts])
        np.testing.assert_array_equal(found, expected[past.order])
    items = np.concatenate([np.unique(part.item) for part in timeline.parts])
    np.testing.assert_array_equal(items, np.arange(900))


def test_columns_travel_to_the_shards_and_back(fitted, timeline):
    model = fitted.model
    there = layout.to_shards(model, timeline, timeline.map(lambda part: {"time": part.time}))
    for shard, columns in zip(model.shards.parts, there.parts, strict=True):
        np.testing.assert_array_equal(columns["time"], shard.votes.time)
    back = layout.from_shards(model, timeline, there)
    for part, columns in zip(timeline.parts, back.parts, strict=True):
        np.testing.assert_array_equal(columns["time"], part.time)


def test_lean_explains_part_of_each_vote(timeline):
    part = timeline.parts[0]
    centred = part.rating - part.per_vote(part.per_run(part.rating) / np.diff(part.starts))
    assert np.polyfit(part.lean, centred, 1)[0] == pytest.approx(1, abs=0.2)


def test_a_piece_ships_only_its_own_rows():
    piece = layout._Piece({"x": np.arange(100_000.0)}, np.array([7, 3], np.int32))
    sent = pickle.dumps(piece)
    assert len(sent) < 1000
    assert layout._joined([pickle.loads(sent)])["x"].tolist() == [7, 3]


def test_a_replaced_vote_was_seen_but_has_no_weight():
    votes = pl.DataFrame(
        {"user": [*"abac"], "item": ["x"] * 4, "rating": [1, 3, 5, 2], "time": [1, 2, 3, 4]}
    )
    fitted = evenhand.fit(votes).fitted()
    (part,) = Survey(fitted.model, fitted.context).timeline.parts
    np.testing.assert_array_equal(part.shown, [np.nan, 1, 2, 4])
    assert (part.weight > 0).tolist() == [False, True, True, True]
