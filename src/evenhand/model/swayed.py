"""The likelihood of a vote that leans on the average shown.

    E[vote] = λ·(the voter's own expected vote) + (1 − λ)·shown

For thumbs that is the whole distribution, and the score below is exact. On more levels voters may
copy an earlier vote, round the average or blend with it, so only two moments are used.
"""

from collections.abc import Sequence

import numpy as np

from evenhand.arrays import Floats
from evenhand.compiled import inline, kernel
from evenhand.model.expected import ExpectedVotes, expected_vote
from evenhand.model.link import Feeling, Surprise
from evenhand.model.shards import Shard

_STEP = 0.15  # standard deviations of the feeling, for the slope of the expected vote
_LEAST_VARIANCE = 1e-4  # of the square of the scale's length
_PURITY = 8  # a vote shows the cut points and the noise as far as λ to this power


def surprise(
    shard: Shard, rows: slice, feeling: Feeling, expected: ExpectedVotes
) -> tuple[Surprise, Floats]:
    """`Link.surprise` for a shard with `own` and `shown`. `chance` is that of an unswayed vote."""
    assert shard.own is not None
    own = shard.own[rows]
    pure = own**_PURITY
    found, sums = expected.link.surprise(shard.level[rows], feeling, shard.weight[rows] * pure)
    residual, slope, *parts = predicted(shard, rows, feeling, expected)
    gain = slope / variance(parts, own, shard.conformity)
    np.copyto(found.slope, gain * residual, where=own < 1)
    np.copyto(found.curvature, gain * slope, where=own < 1)
    found.stretch[:] *= pure
    found.stiffness[:] *= pure
    return found, sums


def variance(parts: Sequence[Floats], own: Floats, conformity: float) -> Floats:
    """Of swayed votes. `conformity` is 0 if voters copy, 1 if they round and 2 if they blend."""
    forced, split, spare = parts
    return forced + split * min(2 - conformity, 1) + spare * own ** np.float32(conformity)


def predicted(shard: Shard, rows: slice, feeling: Feeling, expected: ExpectedVotes) -> Floats:
    """(5, votes): each vote less its expected value, the slope of that value in the feeling, and
    three parts of the variance: what whole levels force, what comes of some voters following and
    others not, and the rest of an own vote's."""
    assert shard.own is not None
    assert shard.shown is not None
    own, shown, rating = shard.own[rows], shard.shown[rows], shard.votes.rating[rows]
    found = np.empty((5, len(own)), np.float32)
    _predict(expected.table, expected.values.astype(float), rating, own, shown, *feeling, found)
    return found


@inline
def _rounding(levels: Floats, value: float) -> float:
    """The least variance that votes with this mean can have."""
    low, high = 0, len(levels) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if levels[middle] < value else (low, middle)
    return max((value - levels[low]) * (levels[high] - value), 0.0)


@kernel
def _predict(
    table: Floats,
    levels: Floats,
    rating: Floats,
    own: Floats,
    shown: Floats,
    mean: Floats,
    doubt: Floats,
    noise: Floats,
    found: Floats,
) -> None:
    floor = _LEAST_VARIANCE * (levels[-1] - levels[0]) ** 2
    for v in range(len(own)):
        kept, variance = np.float64(own[v]), np.float64(doubt[v] + noise[v])
        step = _STEP * np.sqrt(variance)
        # Two points a step to either side carry that much of the variance themselves.
        low, low_square = expected_vote(table, mean[v] - step, variance - step * step)
        high, high_square = expected_vote(table, mean[v] + step, variance - step * step)
        vote, seen = (low + high) / 2, np.float64(shown[v])
        forced = _rounding(levels, vote)
        found[0, v] = rating[v] - kept * vote - (1 - kept) * seen
        found[1, v] = kept * (high - low) / (2 * step)
        found[2, v] = floor + kept * forced + (1 - kept) * _rounding(levels, seen)
        found[3, v] = kept * (1 - kept) * (vote - seen) ** 2
        found[4, v] = max((low_square + high_square) / 2 - vote * vote - forced, 0.0)
