"""The layout by item, world and time, and the way between it and the shards."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evenhand.arrays import Floats, Ints
from evenhand.model.expected import ExpectedVotes
from evenhand.model.forecast import Forecast
from evenhand.model.parts import Parts
from evenhand.model.raters import RaterPrior
from evenhand.model.shards import Shard
from evenhand.model.solver import Model
from evenhand.votes.history import history
from evenhand.votes.table import Votes

Columns = dict[str, NDArray[Any]]  # per-vote arrays by name

_SMALLEST_PART, _LARGEST_PART = 1 << 18, 1 << 21
_PARTS = 24  # every part reads a little of every shard, so more would be slower
_ABOUT_REPEATS = ("user", "status", "share")  # not worth gathering from a log without any


@dataclass(frozen=True)
class Timeline:
    """All the votes on a range of items. A run is the votes on one item in one world.

    Run k has the rows `starts[k] : starts[k + 1]`, earliest first and unknown times last. Runs
    ascend by item and world, and none is empty. The order of tied times means nothing.
    Replaced votes are here too, with a weight of 0. Per-vote arrays are float32, but for `time`.
    """

    starts: Ints  # (runs + 1,) int64
    item: Ints  # by run
    world: Ints  # by run; 0 in a log without worlds
    time: Floats  # NaN if unknown
    rating: Floats
    lean: Floats  # the part of the rating that its rater's habits explain
    weight: Floats  # as the model had it when the timeline was made
    before: Floats  # the votes standing when this one was cast, whatever their weight
    shown: Floats  # the average that the voter saw; NaN if none
    source: Ints  # where each row stands among the pieces that the shards dealt to this part
    pieces: Ints  # (shards + 1,) where each shard's piece starts

    def __len__(self) -> int:
        return len(self.time)

    def per_run(self, values: NDArray[Any]) -> Floats:
        """Sum a per-vote column over each run."""
        return np.add.reduceat(values, self.starts[:-1], dtype=np.float64)

    def per_vote(self, values: NDArray[Any]) -> NDArray[Any]:
        """Repeat a per-run column for each of the run's votes."""
        return np.repeat(values, np.diff(self.starts))


def by_item_and_time(model: Model, forecasts: Parts[Forecast]) -> Parts[Timeline]:
    """No part is empty, and the parts depend on the log alone."""
    route, votes = _Route.of(model), model.shards.beside(forecasts)
    unused = ("line", "position") + (() if model.shards.total(_repeats) else _ABOUT_REPEATS)
    pieces = votes.regroup(_deal_votes, route.count, route, unused, model.raters, model.expected)
    return pieces.map(_timeline)


def to_shards(model: Model, timeline: Parts[Timeline], columns: Parts[Columns]) -> Parts[Columns]:
    """Per-vote columns of each part of the timeline, in the order of each shard's rows."""
    pieces = timeline.beside(columns).regroup(_deal_back, len(model.shards))
    return model.shards.beside(pieces).map(_in_shard_order, _Route.of(model))


def from_shards(model: Model, timeline: Parts[Timeline], columns: Parts[Columns]) -> Parts[Columns]:
    """Per-vote columns of each shard, in the order of each part of the timeline."""
    route = _Route.of(model)
    pieces = model.shards.beside(columns).regroup(_deal_columns, route.count, route)
    return timeline.beside(pieces).map(_in_time_order)


class _Route(NamedTuple):
    """Which part each item belongs to."""

    part: Ints
    count: int  # type: ignore[assignment]

    @classmethod
    def of(cls, model: Model) -> _Route:
        votes = model.census.votes
        ends = np.cumsum(votes)
        wanted = np.ceil(ends[-1] / np.clip(ends[-1] / _PARTS, _SMALLEST_PART, _LARGEST_PART))
        voted = np.flatnonzero(votes)
        firsts = voted[np.unique((ends - votes)[voted] * wanted // ends[-1], return_index=True)[1]]
        part = np.searchsorted(firsts[1:], np.arange(len(votes)), side="right")
        return cls(part.astype(np.min_scalar_type(len(firsts))), len(firsts))

    def rows(self, shard: Shard) -> list[Ints]:
        """The shard's rows that go to each part."""
        part = self.part.take(shard.votes.item)
        order = np.argsort(part, kind="stable").astype(np.int32)  # a radix sort, for small integers
        return np.split(order, np.searchsorted(part.take(order), np.arange(1, self.count)))


@dataclass(frozen=True)
class _Piece:
    """Some rows of a shard's columns. They are copied out late, to keep the peak of memory low."""

    columns: Columns
    rows: Ints

    def __reduce__(self) -> tuple[Any, ...]:
        return _Piece, (_joined([self]), np.arange(len(self.rows), dtype=np.int32))


def _joined(pieces: list[_Piece]) -> Columns:
    ends = np.cumsum([len(piece.rows) for piece in pieces])
    joined = {name: np.empty(ends[-1], like.dtype) for name, like in pieces[0].columns.items()}
    for piece, end in zip(pieces, ends, strict=True):
        rows = piece.rows.astype(np.intp)
        for name, values in piece.columns.items():  # by default, `take` would buffer its output
            values.take(rows, out=joined[name][end - len(rows) : end], mode="clip")
    return joined


def _deal_columns(both: tuple[Shard, Columns], route: _Route) -> list[_Piece]:
    shard, columns = both
    return [_Piece(columns, rows) for rows in route.rows(shard)]


def _repeats(shard: Shard) -> int:
    return int(shard.votes.share.min() < 1)


def _deal_votes(
    both: tuple[Shard, Forecast],
    route: _Route,
    unused: tuple[str, ...],
    raters: RaterPrior,
    expected: ExpectedVotes,
) -> list[_Piece]:
    shard, forecast = both
    columns = {name: values for name, values in shard.votes.columns().items() if name not in unused}
    columns |= {"weight": shard.weight, "lean": _lean(shard, forecast, raters, expected)}
    return _deal_columns((shard, columns), route)


def _lean(shard: Shard, forecast: Forecast, raters: RaterPrior, expected: ExpectedVotes) -> Floats:
    lean = np.zeros(len(shard.level), np.float32)
    offset, spread = raters.mean[0, :2].astype(np.float32)
    for _, rows in shard.blocks() if raters.active.any() else ():
        usual = offset + spread * forecast.quality[rows]
        voted = expected.moments(np.array([forecast.mean[rows], usual]), forecast.variance[rows])
        lean[rows] = voted[0, 0] - voted[0, 1]
    return lean


def _timeline(pieces: list[_Piece]) -> Timeline:
    columns = _joined(pieces)
    lean = columns.pop("lean")
    if "share" not in columns:
        columns |= {"status": np.zeros(len(lean), np.uint8), "share": np.ones_like(lean)}
    votes = Votes(line=columns["item"], **columns)  # nothing here reads the lines
    past = history(votes)
    order = past.order.astype(np.intp)
    firsts = order[past.starts[:-1]]
    return Timeline(
        starts=past.starts,
        item=votes.item[firsts],
        world=np.zeros(len(firsts), np.int32) if votes.world is None else votes.world[firsts],
        time=np.full(len(order), np.nan) if votes.time is None else votes.time.take(order),
        rating=votes.rating.astype(np.float32).take(order),
        lean=lean.take(order),
        weight=columns["weight"].take(order),
        before=past.before[order],
        shown=past.shown[order],
        source=past.order,
        pieces=np.cumsum([0, *(len(piece.rows) for piece in pieces)]),
    )


def _in_time_order(both: tuple[Timeline, list[_Piece]]) -> Columns:
    timeline, pieces = both
    return {name: values.take(timeline.source) for name, values in _joined(pieces).items()}


def _deal_back(both: tuple[Timeline, Columns]) -> list[Columns]:
    timeline, columns = both
    dealt = {name: _placed(values, timeline.source) for name, values in columns.items()}
    return [
        {name: values[start:stop] for name, values in dealt.items()}
        for start, stop in pairwise(timeline.pieces)
    ]


def _in_shard_order(both: tuple[Shard, list[Columns]], route: _Route) -> Columns:
    shard, pieces = both
    rows = np.concatenate(route.rows(shard))
    return {
        name: _placed(np.concatenate([piece[name] for piece in pieces]), rows) for name in pieces[0]
    }


def _placed(values: NDArray[Any], rows: Ints) -> NDArray[Any]:
    placed = np.empty_like(values)
    placed[rows] = values
    return placed
