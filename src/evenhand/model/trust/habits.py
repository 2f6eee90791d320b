"""Each rater's history in a few numbers: the levels they use, and how those follow quality."""

from typing import NamedTuple, Self

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.compiled import kernel
from evenhand.model.shards import Shard

LEAST_VOTES = 5  # a shorter history is not judged
MOST_COUNT = 250  # the counts of a longer history are scaled down to this
_MOST_BINS = 21
GOLDEN = 0.6180339887498949  # times a user code, its fraction draws an even sample of raters


class Habits(NamedTuple):
    """One entry per rater with enough votes. An item counts once, however often it was rated."""

    rater: Ints  # index in the shard
    votes: Floats
    agreement: Floats  # Fisher's z of the correlation between their ranks and the items' quality
    signal: Floats  # the spread of that quality, less what ties among their votes hide of it
    counts: Ints  # (bins, raters): votes by level

    def take(self, who: Ints) -> Self:
        return type(self)._make(column[..., who] for column in self)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate(columns, axis=-1) for columns in zip(*parts, strict=True)))


def level_bins(n_levels: int) -> Ints:
    """The bin of each level: its own, unless the scale is very fine."""
    top = min(n_levels, _MOST_BINS) - 1
    return np.rint(np.linspace(0, top, n_levels)).astype(np.uint8)


def rows_between(starts: Ints, stops: Ints) -> Ints:
    lengths = stops - starts
    return np.arange(lengths.sum()) + np.repeat(stops - np.cumsum(lengths), lengths)  # type: ignore[no-any-return]


def telling_rows(shard: Shard) -> Ints:
    """1 for one counted row of each named rater and item, else 0."""
    votes = shard.votes
    if votes.user is None:
        return np.zeros(len(votes), np.uint8)
    telling = (shard.stated_weight > 0) & (votes.user >= 0)
    if ((votes.item[1:] == votes.item[:-1]) & (votes.user[1:] == votes.user[:-1])).any():
        rows = np.flatnonzero(telling)
        first = np.flatnonzero(_changes(votes.item[rows]) | _changes(votes.user[rows]))
        telling[:] = False
        telling[rows[(first + np.append(first[1:], len(rows))) // 2]] = True
    return telling.view(np.uint8)


def _changes(codes: Ints) -> Ints:
    return np.diff(codes, prepend=-2) != 0  # type: ignore[no-any-return]


def quality_without(shard: Shard, items: Floats) -> Floats:
    """For each vote, its item's quality as the other votes have it. See `Broadcast.items`."""
    quality = np.empty(len(shard.level), np.float32)
    _leave_out(shard.votes.item, shard.weight, shard.sites[2], shard.sites[3], items, quality)
    return quality


@kernel
def _leave_out(
    item: Ints, weight: Floats, precision: Floats, shift: Floats, items: Floats, quality: Floats
) -> None:
    for v in range(len(item)):
        i = np.uint32(item[v])
        left = max(items[i, 0] - weight[v] * precision[v], items[i, 3])
        quality[v] = (items[i, 1] - weight[v] * shift[v]) / left


def habits_of(shard: Shard, items: Floats, n_levels: int) -> Habits:
    who = np.flatnonzero(np.diff(shard.starts) >= LEAST_VOTES)
    bins = level_bins(n_levels)
    counts, sums = np.zeros((len(who), bins[-1] + 1), np.int32), np.empty((5, len(who)))
    if len(who):
        columns = telling_rows(shard), shard.level, quality_without(shard, items)
        _correlate(who, shard.starts, *columns, bins, np.empty(counts.shape[1]), counts, sums)
    enough = sums[0] >= LEAST_VOTES
    votes, total, squares, rank_squares, products = sums[:, enough]
    squares = np.maximum(squares - total**2 / votes, 0)
    correlation = products / np.sqrt((squares + 1e-6) * (rank_squares + 1e-12))
    # Few votes can be in perfect order by luck.
    agreement = np.arctanh(np.clip(correlation, -1, 1) * (1 - 0.5 / votes))
    signal = np.sqrt(squares * 12 * rank_squares) / votes
    counts = counts[enough]
    long = np.flatnonzero(votes > MOST_COUNT)
    counts[long] = np.rint(counts[long] * (MOST_COUNT / votes[long, None]))
    votes, agreement, signal = np.array([votes, agreement, signal], np.float32)
    return Habits(who[enough], votes, agreement, signal, np.ascontiguousarray(counts.T, np.uint8))


@kernel
def _correlate(
    who: Ints,
    starts: Ints,
    telling: Ints,
    level: Ints,
    quality: Floats,
    bins: Ints,
    by_bin: Floats,
    counts: Ints,
    sums: Floats,
) -> None:
    """Ranks run from -1/2 to 1/2 within each rater's own votes, so harshness drops out."""
    for r in range(len(who)):
        for k in range(len(by_bin)):
            by_bin[k] = 0.0
        votes = total = squares = 0.0
        for v in range(np.uint64(starts[who[r]]), np.uint64(starts[who[r] + 1])):
            if telling[v]:
                own, value = bins[level[v]], np.float64(quality[v])
                counts[r, own] += 1
                by_bin[own] += value
                votes += 1
                total += value
                squares += value * value
        below = rank_squares = products = 0.0
        for k in range(len(by_bin)):
            rank = (below + counts[r, k] / 2) / votes - 0.5
            below += counts[r, k]
            rank_squares += counts[r, k] * rank * rank
            products += rank * by_bin[k]
        sums[0, r], sums[1, r], sums[2, r] = votes, total, squares
        sums[3, r], sums[4, r] = rank_squares, products
