"""One pass over each item's votes, for stretches that lean toward an end of the scale.

It lets many through. `judge` decides which are bursts.
"""

from typing import NamedTuple

import numpy as np

from evenhand.arrays import Bools, Floats, Ints
from evenhand.compiled import kernel
from evenhand.votes.table import Scale

FEWEST_VOTES = 5.0  # in a burst
_LEAN = 0.45  # of the way from an item's usual vote to the end of the scale
# A stretch needs this much log likelihood ratio if its votes come quickly, or if they do not.
_QUICK_SCORE, _SLOW_SCORE = 2.0, 10.0
_GIVE_UP = 8.0  # the fall from its peak that ends a stretch
_LONG_GAP = 10.0  # times the usual one: rare even among thousands of evenly random arrivals


class Runs(NamedTuple):
    """Timed votes that count, by item and world. Run k has the rows `starts[k] : starts[k + 1]`,
    earliest first. A run may be empty."""

    starts: Ints
    time: Floats
    rating: Floats  # float32
    weight: Floats  # float32


class Stretches(NamedTuple):
    """Ranges of rows, none of which parts votes with the same time."""

    run: Ints
    first: Ints
    stop: Ints
    direction: Ints  # 1 toward the top of the scale, -1 toward the bottom

    def take(self, some: Bools | Ints) -> Stretches:
        return Stretches(*(column[some] for column in self))


def expand(first: Ints, stop: Ints) -> tuple[Ints, Ints]:
    """Every row of these ranges, and the range that it belongs to."""
    sizes = stop - first
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return np.arange(len(owner)) + (stop - np.cumsum(sizes))[owner], owner


def leaning_stretches(runs: Runs, scale: Scale) -> tuple[Stretches, Floats]:
    """Also returns each run's tick: the least step between its times."""
    found, tick = np.empty((2 * len(runs.time), 4), np.int64), np.empty(len(runs.starts) - 1)
    count = _scan(*runs, float(scale.low), float(scale.high), tick, found)
    stretches = Stretches(*found[:count].T)
    for _ in range(2):  # the second time, the longest gaps no longer blur what is usual
        stretches = _cut_at_long_gaps(runs, stretches, tick)
    return stretches, tick


def _cut_at_long_gaps(runs: Runs, stretches: Stretches, tick: Floats) -> Stretches:
    """Part a rush from ordinary votes that happen to agree with it, and from the next rush."""
    (run, first, stop, _), time = stretches, runs.time
    if not len(run):
        return stretches
    rows, owner = expand(first, stop)
    opens = rows == first[owner]
    gap = np.maximum(time[rows] - time[rows - 1], (tick[run] / 8)[owner])
    logs = np.bincount(owner, np.log(gap) * ~opens) / np.maximum(stop - first - 1, 1)
    inside = np.exp(logs + np.euler_gamma)  # the mean, were the gaps exponential
    start, end = runs.starts[run], runs.starts[run + 1]
    outside = time[end - 1] - time[stop - 1] + time[first] - time[start]
    outside /= np.maximum(end - start - (stop - first), 1)
    long = np.maximum(_LONG_GAP * inside, np.sqrt(2 * inside * outside))
    cuts = np.flatnonzero(opens | (gap > long[owner]))
    last = np.append(cuts[1:], len(rows)) - 1
    pieces = stretches.take(owner[cuts])._replace(first=rows[cuts], stop=rows[last] + 1)
    return pieces.take(np.add.reduceat(runs.weight[rows], cuts) >= FEWEST_VOTES)


@kernel
def _scan(
    starts: Ints,
    time: Floats,
    rating: Floats,
    weight: Floats,
    low: float,
    high: float,
    tick: Floats,
    found: Ints,
) -> int:
    """Page's cumulative sum test, in each direction. Returns how many rows of `found` it filled."""
    count = 0
    for run in range(len(tick)):
        start, end = starts[run], starts[run + 1]
        if end - start < 3 or time[end - 1] == time[start]:
            continue
        times, votes, weights = time[start:end], rating[start:end], weight[start:end]
        n = len(times)
        usual_gap = least_gap = times[n - 1] - times[0]
        usual_gap /= n
        # Votes count by the time that they took to arrive, so a burst cannot become the usual.
        total = first = second = tied = tied_first = tied_second = 0.0
        for v in range(n):
            vote = votes[v] - low
            tied += weights[v]
            tied_first += weights[v] * vote
            tied_second += weights[v] * vote * vote
            gap = times[v + 1] - times[v] if v + 1 < n else usual_gap
            if gap > 0:
                least_gap = min(least_gap, gap) if v + 1 < n else least_gap
                share = min(gap / (usual_gap * tied), 1.0) + 0.01
                total += share * tied
                first += share * tied_first
                second += share * tied_second
                tied = tied_first = tied_second = 0.0
        tick[run], mean = least_gap, first / total
        variance = second / total - mean * mean + (0.1 * (high - low)) ** 2

        for direction in range(-1, 2, 2):
            reach = (high - low if direction > 0 else 0.0) - mean
            even, worth = low + mean + _LEAN * reach, reach / variance
            score = size = quick = peak = 0.0
            opened = closed = 0
            for v in range(n):
                score += weights[v] * (votes[v] - even) * worth
                gap = times[v + 1] - times[v] if v + 1 < n else usual_gap
                size += weights[v]
                quick += weights[v] * (gap < usual_gap / 3)
                if gap == 0:
                    continue
                if score > _QUICK_SCORE and score > peak:
                    peak = score
                    if size >= FEWEST_VOTES and (2 * quick > size or score > _SLOW_SCORE):
                        closed = v + 1
                goes_on = (score > max(peak - _GIVE_UP, 0.0)) & (v + 1 < n)
                if peak > 0 and not goes_on:
                    peak = 0.0
                    if closed > opened:
                        found[count, 0], found[count, 1] = run, start + opened
                        found[count, 2], found[count, 3] = start + closed, direction
                        count += 1
                opened = opened if goes_on else v + 1
                score = score if goes_on else 0.0
                size = size if goes_on else 0.0
                quick = quick if goes_on else 0.0
    return count
