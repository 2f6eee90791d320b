"""What each voter could see: the votes before theirs on the same item, in the same world."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.compiled import kernel
from evenhand.threads import in_threads
from evenhand.votes.table import Status, Votes

_PIECE = 1 << 16  # votes; small enough to be sorted within the cache


@dataclass(frozen=True)
class History:
    """A run is the votes on one item (and aspect) in one world.

    Run k holds the rows `order[starts[k] : starts[k + 1]]`, earliest first and unknown times
    last. Runs ascend by item, aspect and world, and none is empty. Tied votes keep the table's
    order, which can follow their ratings: it must never be read as time.
    `before` and `shown` may be strided views.
    """

    order: Ints  # int32 rows of the table
    starts: Ints  # int64 (runs + 1,)
    before: Floats  # float32 by row: the votes standing just before this one, so λ is at before + 1
    shown: Floats  # float32 by row: their plain average; NaN if the voter saw none


def history(votes: Votes) -> History:
    """Replay the log.

    Votes at the same time do not see each other. A replaced vote stands until its successor is
    cast. A vote of unknown time neither sees nor is seen. Weights play no part. A `shown` column
    overrides the average, and implies at least one vote before.
    """
    order, starts = _group_rows(votes)
    time = np.full(len(votes), np.nan) if votes.time is None else votes.time
    added_count, added_sum = _changes(votes)
    seen = np.empty((len(votes), 2), np.float32)  # side by side: one cache miss for both

    def replay(runs: tuple[int, int]) -> None:
        bounds = starts[runs[0] : runs[1] + 1]
        rows, bounds = order[bounds[0] : bounds[-1]], bounds - bounds[0]
        by_time, times = _sort_runs(time.take(rows), bounds)
        rows[:] = rows.take(by_time)
        counts = np.ones(len(rows)) if added_count is None else added_count.take(rows)
        _accumulate(times, rows, bounds, counts, added_sum.take(rows), seen)

    cuts = np.unique(np.searchsorted(starts, [*range(0, len(votes), _PIECE), len(votes)])).tolist()
    list(in_threads(replay, pairwise(cuts)))
    before, shown = seen.T
    if votes.shown is not None:
        shown = votes.shown
        # Someone who saw an average at an unknown time is taken to have come halfway through.
        halfway = np.empty_like(before)
        halfway[order] = np.repeat(np.diff(starts) // 2, np.diff(starts))
        at_least = np.maximum(np.where(np.isnan(time), halfway, before), 1)
        before = np.where(np.isnan(shown), before, at_least)
    return History(order, starts, before, shown)


def _group_rows(votes: Votes) -> tuple[Ints, Ints]:
    """Rows by run, in the table's order within each, and where the runs start."""
    run = votes.item
    for codes in (votes.aspect, votes.world):
        if codes is not None and len(codes):
            run = run.astype(np.int64) * (int(codes.max()) + 1) + codes
            if run.max() > min(4 * len(run), np.iinfo(np.int32).max):
                run = np.unique(run, return_inverse=True)[1]
    run = np.ascontiguousarray(run, np.int32)
    ends, order = np.zeros(int(run.max(initial=0)) + 2, np.int64), np.empty(len(run), np.int32)
    _counting_sort(run, ends, order)
    ends = ends[:-1]
    return order, np.concatenate([[0], ends[np.diff(ends, prepend=0) > 0]])


def _sort_runs(times: Floats, bounds: Ints) -> tuple[Ints, Floats]:
    """The stable order by time within each run, and the times in it, with infinity for unknown.

    Run, rounded time and place are packed into one integer, which sorts several times faster.
    """
    place_bits, run_bits = len(times).bit_length(), len(bounds).bit_length()
    time_bits = min(63 - place_bits - run_bits, 50)
    earliest, latest = np.fmin.reduce(times), np.fmax.reduce(times)
    span = latest - earliest if latest > earliest else 1.0
    run = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    keys = np.fmin((times - earliest) / span * (2**time_bits - 2), 2**time_bits - 1).astype(
        np.int64
    )
    keys |= run << time_bits
    keys <<= place_bits
    keys |= np.arange(len(times))
    keys.sort()
    keys &= (1 << place_bits) - 1
    times = np.fmin(times.take(keys), np.inf, dtype=np.float64)
    falls = times[1:] < times[:-1]
    falls[bounds[1:-1] - 1] = False
    if falls.any():  # rounding tied some times; nearly sorted pairs are quick to finish
        exact = np.argsort(np.column_stack([run, times]).view(complex).ravel(), kind="stable")
        return keys[exact], times[exact]
    return keys, times


def _changes(votes: Votes) -> tuple[Floats | None, Floats]:
    """What each row adds to the number of standing votes (None for always 1) and to their sum."""
    rating = np.asarray(votes.rating, np.float64)
    replaced = np.flatnonzero(votes.status == Status.REPLACED)
    if votes.count is None and not len(replaced) and votes.share.min(initial=1) == 1:
        return None, rating
    count = votes.counted().astype(np.float64)
    total = count * rating
    if not len(replaced) or votes.time is None:
        return count, total

    # The table holds one user's repeats together, oldest first. Those of one time share a vote.
    same_voter = np.ones(len(replaced), bool)
    following = np.minimum(replaced + 1, len(votes) - 1)
    for codes in (votes.user, votes.item, votes.aspect, votes.world):
        if codes is not None:
            same_voter &= codes[replaced] == codes[following]
    same_voter &= following > replaced
    tied = same_voter & (votes.time[replaced] == votes.time[following])
    last = ~(tied & (votes.status[following] == Status.REPLACED))
    moment = np.cumsum(last) - last
    count[replaced] = 1 / np.bincount(moment)[moment]
    if votes.count is not None:
        count[replaced] *= votes.count[replaced]
    total[replaced] = count[replaced] * rating[replaced]
    for change in (count, total):
        withdrawn = np.bincount(moment, change[replaced])
        change[following[last & same_voter]] -= withdrawn[same_voter[last]]
    return count, total


@kernel
def _counting_sort(run: Ints, ends: Ints, order: Ints) -> None:
    """Fill `order`, and leave in `ends[k]`, which starts at 0, where run k ends."""
    for row in range(len(run)):
        ends[run[row] + 1] += 1
    for code in range(1, len(ends)):
        ends[code] += ends[code - 1]
    for row in range(len(run)):
        order[ends[run[row]]] = row
        ends[run[row]] += 1


@kernel
def _accumulate(
    times: Floats, rows: Ints, bounds: Ints, counts: Floats, sums: Floats, seen: Floats
) -> None:
    for run in range(len(bounds) - 1):
        count = total = before = 0.0
        shown = now = np.nan
        for k in range(bounds[run], bounds[run + 1]):
            if times[k] != now:
                now = times[k]
                visible = now < np.inf and count > 1e-6
                before = count if visible else 0.0
                shown = total / count if visible else np.nan
            seen[rows[k], 0], seen[rows[k], 1] = before, shown
            count += counts[k]
            total += sums[k]
