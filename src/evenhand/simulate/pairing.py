"""Who votes on what."""

import numpy as np

from evenhand.arrays import Floats, Ints

# Beyond one rater in this many, ranking all raters is cheaper than redrawing repeats.
_CROWDED = 8
# The busiest raters are soon used up, after which drawing by activity would rarely succeed.
_ROUNDS_BY_ACTIVITY = 12


def long_tail(items: int, average: float, log_sd: float, rng: np.random.Generator) -> Ints:
    """Votes for each item: at least one, the rest in proportion to a log-normal popularity."""
    popularity = np.cumsum(rng.lognormal(0, log_sd, items))
    spare = round(items * average) - items
    reached = np.rint(popularity / popularity[-1] * spare).astype(np.int64)
    return np.asarray(1 + np.diff(reached, prepend=0))


def choose_raters(counts: Ints, activity: Floats, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Item and rater codes: `counts[i]` different raters for item i, the active ones more often."""
    raters = len(activity)
    crowded = counts * _CROWDED > raters
    pairs = [np.empty(0, np.int64)]
    for item in np.flatnonzero(crowded):
        arrival = rng.exponential(size=raters) / activity
        pairs.append(item * raters + np.argpartition(arrival, counts[item] - 1)[: counts[item]])

    missing = np.where(crowded, 0, counts)
    rounds: list[Ints] = []
    while missing.any():
        by_activity = len(rounds) < _ROUNDS_BY_ACTIVITY
        chances = activity / activity.sum() if by_activity else np.full(raters, 1 / raters)
        drawn = rng.permutation(
            np.repeat(np.arange(raters), rng.multinomial(missing.sum(), chances))
        )
        drawn += np.repeat(np.arange(len(counts)) * raters, missing)
        drawn.sort()
        drawn = drawn[np.diff(drawn, prepend=-1) > 0]
        for earlier in rounds:
            drawn = drawn[np.searchsorted(earlier, drawn) == np.searchsorted(earlier, drawn + 1)]
        rounds.append(drawn)
        missing = missing - np.bincount(drawn // raters, minlength=len(counts))
    return np.divmod(np.concatenate(pairs + rounds), raters)
