"""Thumbs under the bandwagon (Equation 4), simulated and exactly."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from evenhand.arrays import Floats, Ints
from evenhand.bandwagon.checks import check_count, check_share, checked_stops
from evenhand.bandwagon.schedules import ScheduleLike, parse_schedule
from evenhand.compiled import kernel
from evenhand.threads import in_threads, spans

_BLOCK = 1 << 15  # random numbers drawn at a time, so that they stay in the cache
_VOTES_PER_STREAM = 1 << 20
_NEGLIGIBLE = 1e-30


def simulate(
    schedule: ScheduleLike,
    p: float,
    n: int,
    runs: int | None = None,
    *,
    seed: int | Sequence[int] = 0,
) -> Ints:
    """Votes of 0 and 1: one sequence (n,), or independent ones (runs, n)."""
    check_share("p", p)
    check_count("n", n)
    check_count("runs", 1 if runs is None else runs)
    lambdas = parse_schedule(schedule).first(n)
    votes = np.empty((runs or 1, n), np.uint8)
    groups = spans(len(votes), max(_VOTES_PER_STREAM // n, 1))
    streams = np.random.SeedSequence(seed).spawn(len(groups))

    def fill(group: int) -> None:
        rng = np.random.Generator(np.random.SFC64(streams[group]))
        flat, ups = votes[groups[group]].reshape(-1), 0
        for block in spans(len(flat), _BLOCK):
            chance = rng.random(block.stop - block.start)
            ups = _cast(lambdas, float(p), chance, block.start % n, ups, flat[block])

    list(in_threads(fill, range(len(groups))))
    return votes[0] if runs is None else votes


@kernel
def _cast(lambdas: Floats, p: float, chance: Floats, before: int, ups: int, votes: Ints) -> int:
    """Go on from `ups` of `before` votes, starting a new sequence whenever one is complete."""
    done = 0
    while done < len(votes):
        if before == 0:
            ups = 0
        size = min(len(votes) - done, len(lambdas) - before)
        kept, needed, cast = lambdas[before:], chance[done:], votes[done:]
        # How many earlier ups would turn each vote up. This does not wait for the votes, so it
        # vectorises and leaves only a comparison to be done in order.
        for k in range(size):
            share = (needed[k] - kept[k] * p) / max(1 - kept[k], 1e-18)
            needed[k] = min(max(share * max(before + k, 1) + 1, 0.0), 1e18)
        for k in range(size):
            up = ups >= int(needed[k])
            cast[k] = up
            ups += up
        done += size
        before = (before + size) % len(lambdas)
    return ups


def mean_quantiles(
    schedule: ScheduleLike, p: float, n: ArrayLike, levels: Sequence[float] = (0.05, 0.95)
) -> Floats:
    """Exact quantiles of the sample mean after n votes, shaped (*n's shape, levels).

    Each is the least mean whose cumulative chance reaches the level. The cost is up to n²/2 steps.
    """
    for share in (p, *levels):
        check_share("p and each level", share)
    stops = checked_stops(n)
    most = int(stops.max())
    ups = np.empty((most, len(levels)))
    chances = np.zeros((2, most + 2))
    _track_ups(parse_schedule(schedule).first(most), float(p), np.array(levels), chances, ups)
    return np.asarray(ups[stops - 1] / stops[..., None])


@kernel
def _track_ups(lambdas: Floats, p: float, levels: Floats, chances: Floats, ups: Floats) -> None:
    """Carry the distribution of the number of ups from vote to vote, and note its quantiles."""
    now, after = chances[0], chances[1]
    now[0], least, most = 1.0, 0, 0
    for before in range(len(lambdas)):
        own, pull = lambdas[before] * p, (1 - lambdas[before]) / max(before, 1)
        risen = 0.0
        for count in range(least, most + 1):
            rising = now[count] * (own + pull * count)
            after[count] = now[count] - rising + risen
            risen = rising
        most += 1
        after[most] = risen
        now, after = after, now
        while now[least] < _NEGLIGIBLE:
            least += 1
        while now[most] < _NEGLIGIBLE:
            most -= 1
        for k in range(len(levels)):
            count, reached = least, now[least]
            while reached < levels[k] - 1e-14 and count < most:
                count += 1
                reached += now[count]
            ups[before, k] = count
