"""Shards with patches laid over them, so that an update copies only the raters it touches.

The patches are merged in when something first needs all the votes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from evenhand.arrays import Bools, Ints
from evenhand.model.parts import LocalParts, Parts
from evenhand.model.shards import Shard, rater_starts, split_by_rater
from evenhand.result.core import Scored
from evenhand.store.deferred import deferred
from evenhand.votes.ordering import sort_order
from evenhand.votes.table import VoteLog, Votes

PER_RATER = ("scale_sites", "traits")
NOBODY: Ints = np.zeros(0, np.int32)


def per_vote(shard: Shard) -> dict[str, NDArray[Any]]:
    """A shard's arrays whose last axis runs over its votes."""
    arrays = {name: v for name, v in vars(shard).items() if isinstance(v, np.ndarray)}
    return {name: v for name, v in arrays.items() if name not in ("starts", *PER_RATER)}


class Layer(NamedTuple):
    shard: Shard
    replaces: Ints = NOBODY  # the users whose rows in earlier layers no longer count


class LayeredParts(LocalParts[Shard]):
    """To everything but an update, these are the shards of a fresh fit."""

    def __init__(self, base: Sequence[Shard], patches: Sequence[Layer] = ()) -> None:
        self._now = _Stack(tuple(base), tuple(patches), None)

    @classmethod
    def of(cls, shards: Parts[Shard]) -> Self:
        return shards if isinstance(shards, cls) else cls(shards.collect(_itself))

    @property
    def parts(self) -> list[Shard]:  # type: ignore[override]
        return list(self._merged().base)

    def votes(self) -> Votes:
        """All of them, in the order of a log."""
        return deferred(Votes, lambda: cast(Votes, self._merged().votes))

    def sample(self) -> Votes:
        """Some votes, which tell the columns of all."""
        return self._now.base[0].votes

    def rows_of(self, users: Ints) -> Shard:
        """The shard of these users, who ascend."""
        found: list[Shard] = []
        for shard, replaces in reversed(self._now.layers()):
            if len(rows := _rows_of(shard.votes, users)) or not found:
                found.append(_gathered([shard], rows))
            users = users[~is_among(users, replaces)]
        return _flattened([Layer(shard) for shard in found])

    def patched(self, patch: Layer) -> Self:
        now = self._now
        patches = list(now.patches)
        # Merging patches of like size keeps them few, at a small cost for each vote.
        while patches and len(patches[-1].shard.level) <= 2 * len(patch.shard.level):
            earlier = patches.pop()
            patch = Layer(
                _flattened([earlier, patch]), np.union1d(earlier.replaces, patch.replaces)
            )
        return type(self)(now.base, [*patches, patch])

    def _merged(self) -> _Stack:
        now = self._now
        if now.votes is None:
            whole = _flattened(now.layers())
            self._now = now = _Stack(tuple(_split(whole)), (), whole.votes)
        return now


@dataclass(frozen=True)
class _Stack:
    """Replaced in one step, so that threads that share a result never see half a merge."""

    base: tuple[Shard, ...]
    patches: tuple[Layer, ...]
    votes: Votes | None  # once merged

    def layers(self) -> list[Layer]:
        return [*map(Layer, self.base), *self.patches]


def is_among(values: Ints, few: Ints) -> Bools:
    """`np.isin`, without sorting the many."""
    few = np.sort(few)
    return np.searchsorted(few, values, "right") > np.searchsorted(few, values)


def _itself(shard: Shard) -> Shard:
    return shard


def _rows_of(votes: Votes, users: Ints) -> Ints:
    if votes.user is None:
        return NOBODY
    first, stop = (np.searchsorted(votes.user, users, side) for side in ("left", "right"))
    return runs(first, stop - first)[1]


def runs(firsts: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """Runs of rows, laid end to end: where each then starts, and all their rows."""
    starts = np.append(0, np.cumsum(sizes))
    return starts, np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], sizes)


def _starts(votes: Votes) -> Ints:
    return rater_starts(votes) if len(votes) else np.zeros(1, np.int64)


def _gathered(shards: Sequence[Shard], rows: Ints) -> Shard:
    """Some rows of the shards laid end to end, each with its rater's state."""

    def gather(columns: list[Any], places: Ints, axis: int) -> NDArray[Any]:
        whole = columns[0] if len(columns) == 1 else np.concatenate(columns, axis)
        return whole.take(places, axis)

    names = shards[0].votes.columns()
    votes = Votes(**{n: gather([getattr(s.votes, n) for s in shards], rows, 0) for n in names})
    starts = _starts(votes)
    before = accumulate((len(shard.level) for shard in shards), initial=0)
    firsts = [shard.starts[:-1] + offset for shard, offset in zip(shards, before, strict=False)]
    raters = np.searchsorted(np.concatenate(firsts), rows[starts[:-1]], "right") - 1
    state: dict[str, Any] = {
        n: gather([getattr(s, n) for s in shards], raters, 0) for n in PER_RATER
    }
    state |= {n: gather([getattr(s, n) for s in shards], rows, -1) for n in per_vote(shards[0])}
    notes = {
        n: gather([s.rater_notes[n] for s in shards], raters, 0) for n in shards[0].rater_notes
    }
    return replace(shards[0], votes=votes, starts=starts, rater_notes=notes, **state)


def _flattened(layers: Sequence[Layer]) -> Shard:
    """One shard of the rows that still count."""
    shards, replaced, counting = [layer.shard for layer in layers], NOBODY, []
    for shard, replaces in reversed(layers):
        counts = np.ones(len(shard.level), bool)
        counts[_rows_of(shard.votes, replaced)] = False
        counting.append(counts)
        replaced = np.union1d(replaced, replaces)
    rows = np.flatnonzero(np.concatenate(counting[::-1]))
    unnamed = len(rows)
    if shards[0].votes.user is not None:
        user = np.concatenate([cast(Ints, shard.votes.user) for shard in shards])
        # Each named user's rows come from one layer, where they are in order already.
        rows = rows[np.argsort(user[rows], kind="stable")]
        unnamed = int(np.count_nonzero(user < 0))
    if unnamed:
        ends = [len(s.level) if s.votes.user is None else (s.votes.user < 0).sum() for s in shards]
        theirs = [shard.votes.take(slice(end)) for shard, end in zip(shards, ends, strict=True)]
        rows[:unnamed] = rows[:unnamed][sort_order(Votes.concatenate(theirs))]
    return _gathered(shards, rows)


def _split(whole: Shard) -> list[Shard]:
    """Cut where a fresh fit would cut."""
    shards, row = [], 0
    for votes in split_by_rater(whole.votes):
        rows, starts = slice(row, row + len(votes)), rater_starts(votes)
        raters = np.searchsorted(whole.starts, starts[:-1] + row, "right") - 1
        state = {name: getattr(whole, name)[raters] for name in PER_RATER}
        state |= {n: np.ascontiguousarray(v[..., rows]) for n, v in per_vote(whole).items()}
        notes = {name: values[raters] for name, values in whole.rater_notes.items()}
        shards.append(replace(whole, votes=votes, starts=starts, rater_notes=notes, **state))
        row = rows.stop
    return shards


def whole_log(log: VoteLog, aspects: Sequence[Scored]) -> VoteLog:
    """`log` with the votes of these aspects."""
    if not log.aspect_ids:
        return replace(log, votes=aspects[0].log.votes)
    parts = [scored.log.votes for scored in aspects]

    def stacked() -> Votes:
        votes = Votes.concatenate(parts)
        codes = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part) for part in parts])
        votes = replace(votes, aspect=codes)
        return votes.take(sort_order(votes))

    return replace(log, votes=deferred(Votes, stacked))
