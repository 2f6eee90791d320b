"""How many votes an estimate needs, and how large an experiment must be to measure λ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from evenhand.bandwagon import theory
from evenhand.bandwagon.checks import check_count, check_share
from evenhand.bandwagon.measuring import SMALLEST_CELL
from evenhand.bandwagon.schedules import ScheduleLike, parse_schedule
from evenhand.errors import EvenhandError

ESTIMATORS = {"affine": "uniform", "affine-weighted": "lambda", "affine-lambda2": "lambda2"}
VOTES_PER_BIN = (25, 50, 100, 200, 500, 1000)
_MOST_VOTES_PER_BIN = 10**6
# With fewer bins to set against another, their averages may happen not to differ at all.
_LEAST_CONTRASTS = 10


@dataclass(frozen=True)
class VotesNeeded:
    """None where no number up to 10¹⁵ will do."""

    estimator: str
    votes: int | None  # from the exact variance and a normal error, for this and all larger n
    guaranteed: int | None  # by Theorem A.14, for every p; only for the affine estimators


@dataclass(frozen=True)
class Experiment:
    votes_per_bin: int
    bins: int  # for each item
    votes: int  # in all


def votes_needed(
    schedule: ScheduleLike, error: float, *, p: float = 0.5, confidence: float = 0.95
) -> list[VotesNeeded]:
    """The votes that put each estimator within ±`error` of p, with the schedule known.

    The MLE is listed with the variance of the weights λ², which it approaches.
    """
    check_share("error", error)
    check_share("confidence", confidence)
    allowed = (error / NormalDist().inv_cdf((1 + confidence) / 2)) ** 2
    counts = theory.horizon(theory.MOST_VOTES)

    def enough(weights: str, assumed: ScheduleLike) -> int | None:
        variance = theory.affine_variance(
            schedule, p, counts, weights, assumed=assumed, clip=1e-100
        )
        short = np.flatnonzero(variance > allowed)
        if not len(short):
            return 1
        return int(counts[short[-1] + 1]) if short[-1] + 1 < len(counts) else None

    affine = [
        VotesNeeded(
            name,
            enough(weights, schedule),
            theory.guaranteed_votes(schedule, error, confidence, weights),
        )
        for name, weights in ESTIMATORS.items()
    ]
    mean = VotesNeeded("mean", enough("uniform", "none"), None)
    return [mean, *affine, VotesNeeded("mle", affine[-1].votes, None)]


def experiment_needed(
    schedule: ScheduleLike,
    error: float,
    *,
    items: int = 1,
    votes_per_bin: Sequence[int] = VOTES_PER_BIN,
    p: float = 0.5,
    confidence: float = 0.95,
) -> list[Experiment]:
    """The bins for each item that put the fitted curve within ±`error` at each position seen.

    This is the precision of `measure_herding`'s contrast. A vote tells the more about λ, the more
    the averages shown differ between bins, and Theorem A.4 gives that variance.
    """
    check_share("error", error)
    check_share("confidence", confidence)
    check_count("items", items)
    schedule = parse_schedule(schedule)
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    plans = []
    for n in votes_per_bin:
        check_count("votes for each bin", n, least=3)
        if n > _MOST_VOTES_PER_BIN:
            raise EvenhandError(f"Cannot plan for more than {_MOST_VOTES_PER_BIN:,} votes a bin.")
        before, pull = np.arange(1, n), 1 - schedule.first(n)[1:]
        spread = theory.mean_variance(schedule, p, before)
        information = spread / np.maximum(p * (1 - p) - pull**2 * spread, 1e-12)
        # The curve can move in depth and in pace. Without herding it has no pace to find.
        if pull.any():
            moves = np.column_stack([pull, before * np.gradient(np.append(0, pull))[1:]])
        else:
            moves = np.ones((n - 1, 1))
        covariance = np.linalg.pinv(moves.T * information @ moves)
        variance = np.sum(moves @ covariance * moves, axis=1).max()
        needed = variance * (z / error) ** 2 / items
        # Comparing within cells costs one bin's worth of votes, and one vote in each cell.
        bins = max(math.floor(needed) + 2, math.ceil(_LEAST_CONTRASTS / items) + 1)
        while (bins - 1) * (1 - 1 / max(bins, SMALLEST_CELL)) < needed:
            bins += 1
        plans.append(Experiment(n, bins, n * bins * items))
    return plans
