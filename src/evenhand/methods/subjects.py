"""ITU-T P.910's model of subjects. Unnamed voters share one bias and one inconsistency."""

from dataclasses import replace

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.compiled import fetch_ahead, kernel
from evenhand.errors import EvenhandError
from evenhand.estimates import Estimates
from evenhand.methods.averages import around_mean, normal_reach
from evenhand.methods.moments import average_by, item_moments, mass, rater_codes, ratio
from evenhand.votes.table import VoteLog

_MOST_ROUNDS, _LOCAL_ROUNDS = 1000, 50
_FEW = 0.01  # of the votes
_TOLERANCE = 1e-6  # of the scale's range


def p910(log: VoteLog, confidence: float) -> Estimates:
    """ITU-T P.910's recovery of scores from biased and inconsistent subjects (Li and Bampis).

    A vote is the item's score, plus the rater's bias, plus the rater's noise. The three are found
    by alternating projection, with the biases averaging 0, so a score can lie outside the scale.
    Sparse logs need two guards. A rater's variance is at least that of rounding to a level. A
    rater of one item says nothing, and an item with only such raters keeps its mean.
    """
    rater, votes = rater_codes(log, "p910"), log.votes
    plain = around_mean(item_moments(log), normal_reach(confidence), log.scale)
    rows = np.flatnonzero(mass(votes) > 0)
    # Rows are sorted by rater and item, so each new pair is a change from the row before.
    pairs = rater[rows].astype(np.int64) * log.n_items + votes.item[rows]
    breadth = np.bincount(rater[rows], np.diff(pairs, prepend=-1) != 0)
    rows = rows[breadth[rater[rows]] > 1]
    if not len(rows):
        raise EvenhandError("p910 needs raters who voted on more than one item.")
    informative = replace(log, votes=votes.take(rows))
    score, error = _project(
        informative, np.flatnonzero(np.diff(rater[rows], prepend=-1, append=-1))
    )
    reach, found = normal_reach(confidence) * error, ~np.isnan(score)
    return Estimates(
        np.where(found, score, plain.score),
        np.where(found, score - reach, plain.low),
        np.where(found, score + reach, plain.high),
        plain.disagreement,
    )


def _project(log: VoteLog, starts: Ints) -> tuple[Floats, Floats]:
    """Scores and their standard errors. Rater r has the rows from starts[r] to starts[r + 1]."""
    votes, items = log.votes, log.n_items
    item, weights = votes.item, mass(votes)
    least_variance = np.diff(log.scale.levels).min() ** 2 / 12
    score = average_by(item, votes.rating, weights, items)
    bias, variance = np.zeros((2, len(starts) - 1))
    everyone, tolerance = np.arange(len(bias)), _TOLERANCE * (log.scale.high - log.scale.low)

    def project(raters: Ints, free: Ints) -> tuple[Ints, Floats]:
        """Move the free items, whose raters these are. Which of them moved, and the precisions."""
        sums = np.zeros((items, 2))
        given = starts, item, votes.rating, weights, score, least_variance
        _round(raters, *given, bias, variance, sums)
        pull, total = sums.take(free, axis=0).T
        change = ratio(pull, total, 0)
        score[free] += change
        return free[np.abs(change) >= tolerance], total

    rounds, sizes = 0, np.bincount(item, minlength=items)
    while True:
        moving, total = project(everyone, np.arange(items))
        rounds += 1
        if not len(moving) or rounds >= _MOST_ROUNDS:
            break
        if sizes[moving].sum() < _FEW * len(item):
            # On a long tail a few items creep on for hundreds of rounds, which need no others.
            on_moving = np.isin(item, moving, kind="table")
            raters = np.flatnonzero(np.logical_or.reduceat(on_moving, starts[:-1]))
            for _ in range(min(_LOCAL_ROUNDS, _MOST_ROUNDS - rounds - 1)):
                rounds += 1
                if not len(project(raters, moving)[0]):
                    break
    precision = weights / np.repeat(variance, np.diff(starts))
    scatter = np.bincount(item, precision * (1 if votes.weight is None else votes.weight), items)
    return score + bias.mean(), ratio(np.sqrt(scatter), total)


@kernel
def _round(
    raters: Ints,
    starts: Ints,
    item: Ints,
    rating: Floats,
    weights: Floats,
    score: Floats,
    least_variance: float,
    bias: Floats,
    variance: Floats,
    sums: Floats,
) -> None:
    """Set each rater's bias and variance, and add their residuals and precisions to each item's."""
    for rater in raters:
        size = first = second = 0.0
        for row in range(starts[rater], starts[rater + 1]):
            fetch_ahead(score, item, row)
            fetch_ahead(sums, item, row)
            gap = rating[row] - score[item[row]]
            size += weights[row]
            first += weights[row] * gap
            second += weights[row] * gap * gap
        bias[rater] = first / size
        variance[rater] = max(second / size - bias[rater] ** 2, least_variance)
        for row in range(starts[rater], starts[rater + 1]):
            precision = weights[row] / variance[rater]
            sums[item[row], 0] += precision * (rating[row] - score[item[row]] - bias[rater])
            sums[item[row], 1] += precision
