"""The layout by rater: runs of whole raters, with the per-vote state that sweeps carry along."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.arrays import Floats, Ints
from evenhand.compiled import kernel
from evenhand.votes.table import Scale, Votes

_BLOCK_VOTES = 1 << 15  # a block's working arrays stay in the processor's cache
_SMALLEST_SHARD = 1 << 14
_LARGEST_SHARD = 1 << 21
_SHARDS = 8
_VOTES_PER_ITEM = 8

# Columns of Shard.traits: each rater's posterior. Noise is a logarithm.
OFFSET, SPREAD, NOISE, OFFSET_VAR, OFFSET_SPREAD_COV, SPREAD_VAR = range(6)


@dataclass(frozen=True)
class Shard:
    """All the votes of some raters. Rater r has the rows `starts[r] : starts[r + 1]`.

    An unnamed voter is a rater with one vote. In a log without users, `starts` merely cuts the
    rows into runs. Per-vote arrays are float32 unless said otherwise.
    """

    votes: Votes
    starts: Ints  # (raters + 1,) int64
    level: Ints  # uint8 index into the scale's levels
    stated_weight: Floats  # after repeats, `count` and `weight`
    weight: Floats  # what the fit uses: the stated weight, less distrust
    # What each vote says, as (precision, precision * mean): rows 0-1 of what its rater felt,
    # rows 2-3 of its item's quality.
    sites: Floats  # (4, votes)
    # What the size of a rater's surprises says about their spread and noise.
    scale_sites: Floats  # (raters, 5)
    traits: Floats  # (raters, 6)
    shift: Floats | None = None  # added to what the rater feels: taste for the genre
    blur: Floats | None = None  # added to the logarithm of the noise: fading attention
    own: Floats | None = None  # λ: the share of the vote that is the rater's own opinion
    shown: Floats | None = None  # the average that makes up the rest; finite even where λ is 1
    conformity: float = 0.0  # the power of λ by which swayed votes scatter less than own ones
    # Columns that stages keep, one entry per rater: trust, its reason.
    rater_notes: dict[str, NDArray[Any]] = field(default_factory=dict)

    @property
    def n_raters(self) -> int:
        return len(self.starts) - 1

    def users(self) -> Ints:
        """Each rater's user code, or -1."""
        if self.votes.user is None:
            return np.full(self.n_raters, -1, np.int32)
        return self.votes.user[self.starts[:-1]]

    def per_rater(self, values: NDArray[Any]) -> Floats:
        """Sum a per-vote column over each rater's votes."""
        return np.add.reduceat(values, self.starts[:-1], dtype=np.float64)

    def per_vote(self, values: NDArray[Any]) -> NDArray[Any]:
        """Repeat a per-rater column for each of the rater's votes."""
        return np.repeat(values, np.diff(self.starts))

    def blocks(self) -> Iterator[tuple[slice, slice]]:
        """Cache-sized runs of whole raters, as (raters, rows)."""
        marks = np.searchsorted(self.starts, np.arange(0, len(self.level), _BLOCK_VOTES))
        for first, last in pairwise(sorted({*marks.tolist(), self.n_raters})):
            yield slice(first, last), slice(int(self.starts[first]), int(self.starts[last]))


def split_by_rater(votes: Votes) -> list[Votes]:
    """Cut a log into runs of whole raters. The cuts depend on the log alone."""
    # Each shard returns sums for every item, so it should hold several votes for each.
    per_item = len(votes) / (votes.item.max(initial=0) + 1)
    wanted = min(max(per_item / _VOTES_PER_ITEM, 2), max(_SHARDS, len(votes) / _LARGEST_SHARD))
    count = 2 ** int(np.log2(max(min(wanted, len(votes) / _SMALLEST_SHARD), 1)))
    marks = np.linspace(0, len(votes), count + 1).astype(np.int64)
    if votes.user is not None:
        users = votes.user[marks[1:-1]]
        marks[1:-1] = np.where(users < 0, marks[1:-1], np.searchsorted(votes.user, users))
    return [votes.take(slice(*bounds)) for bounds in pairwise(sorted(set(marks.tolist())))]


def rater_starts(votes: Votes) -> Ints:
    if votes.user is None:
        return np.append(np.arange(0, len(votes), _BLOCK_VOTES // 8), len(votes))
    is_first = np.ones(len(votes) + 1, bool)
    is_first[1:-1] = (votes.user[1:] != votes.user[:-1]) | (votes.user[1:] < 0)
    return np.flatnonzero(is_first)


def fresh_shard(votes: Votes, scale: Scale, weight_unit: float) -> Shard:
    """A shard that knows nothing yet. A `weight` of `weight_unit` counts as one vote."""
    starts = rater_starts(votes)
    weight = votes.counted()
    if votes.weight is not None:
        weight = weight * votes.weight / weight_unit
    weight = weight.astype(np.float32, copy=False)
    traits = np.zeros((len(starts) - 1, 6), np.float32)
    traits[:, SPREAD] = 1
    return Shard(
        votes=votes,
        starts=starts,
        level=nearest_level(votes.rating, scale),
        stated_weight=weight,
        weight=weight,
        sites=np.zeros((4, len(votes)), np.float32),
        scale_sites=np.zeros((len(traits), 5), np.float32),
        traits=traits,
    )


def nearest_level(rating: Floats, scale: Scale) -> Ints:
    levels = np.array(scale.levels, np.float64)
    level = np.empty(len(rating), np.uint8)
    _nearest_level(rating, (levels[1:] + levels[:-1]) / 2, level)
    return level


@kernel
def _nearest_level(rating: Floats, midpoints: Floats, level: Ints) -> None:
    for v in range(len(rating)):
        below = 0
        for k in range(len(midpoints)):
            below += rating[v] > midpoints[k]
        level[v] = below
