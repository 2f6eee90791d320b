"""More evidence from a scale of several levels, where voters copy earlier votes.

Copying herds the whole histogram, not only its mean. Split the levels in two, and each half in
two again: every split is a log of thumbs of its own, and their evidence adds up.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.model.herding.cells import Cells, cells_of
from evenhand.model.herding.scatter import Scatter
from evenhand.model.parts import Parts
from evenhand.model.shards import Shard
from evenhand.model.solver import Model
from evenhand.model.timeline import Columns, Timeline, to_shards

_HABIT = 0.3  # a generous share of a split's variance for what a rater always does
_DEPTH = 3
_LEAST_SHARE = 0.1  # of the votes, for a range to be split
_LEAST_VOTES = 16  # in a run; a shorter one shows no clinging


class _Split(NamedTuple):
    """Of the votes between `low` and `high`, those above `cut` count as up."""

    low: float
    cut: float
    high: float


def overdispersion(model: Model, timeline: Parts[Timeline]) -> float:
    """How far raters' habits could inflate the variance of this evidence.

    The splits know nothing of raters. Their habits cancel, unless the same raters keep coming
    early or late, as on a panel that votes in turn.
    """
    if not model.census.returning:
        return 1.0
    lateness = to_shards(model, timeline, timeline.map(_lateness))
    by_rater, by_vote = model.shards.beside(lateness).total(_squares)
    return float(1 + _HABIT * max(by_rater / (by_vote + 1e-9) - 1, 0))


def _lateness(timeline: Timeline) -> Columns:
    size, start = (timeline.per_vote(x) for x in (np.diff(timeline.starts), timeline.starts[:-1]))
    lateness = (np.arange(len(timeline)) - start + 0.5) / size - 0.5
    return {"lateness": (lateness * (size >= _LEAST_VOTES)).astype(np.float32)}


def _squares(both: tuple[Shard, Columns]) -> Floats:
    shard, lateness = both[0], both[1]["lateness"]
    return np.array([np.sum(shard.per_rater(lateness) ** 2), np.sum(lateness**2, dtype=float)])


def split_logs(
    model: Model, timeline: Parts[Timeline], blind: Ints
) -> list[tuple[Parts[Cells], Scatter]]:
    levels, votes = np.array(model.scale.levels), model.census.levels
    edges = np.concatenate([[-np.inf], (levels[1:] + levels[:-1]) / 2, [np.inf]])
    logs = []
    for split in _splits(edges, np.append(0, np.cumsum(votes)) / votes.sum(), _DEPTH):
        cells = timeline.map(_cells, split, blind)
        if (scatter := Scatter.of(cells)) is not None:
            logs.append((cells, scatter))
    return logs


def _splits(edges: Floats, below: Floats, depth: int) -> list[_Split]:
    """`below` is the share of the votes below each edge."""
    if depth == 0 or len(edges) < 3 or below[-1] - below[0] < _LEAST_SHARE:
        return []
    cut = 1 + int(np.abs(below[1:-1] - (below[0] + below[-1]) / 2).argmin())
    halves = slice(cut + 1), slice(cut, None)
    finer = (split for half in halves for split in _splits(edges[half], below[half], depth - 1))
    return [_Split(edges[0], edges[cut], edges[-1]), *finer]


def _cells(timeline: Timeline, split: _Split, blind: Ints) -> Cells:
    rating = timeline.rating
    used = timeline.per_vote(np.diff(timeline.starts) >= _LEAST_VOTES)
    used &= (split.low < rating) & (rating <= split.high)
    up = (rating > split.cut).astype(np.float32)
    thumbs = replace(timeline, rating=up, weight=timeline.weight * used, lean=np.zeros_like(up))
    return cells_of(thumbs, blind)[0]
