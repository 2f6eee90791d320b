"""The ITU's procedures for viewing and listening panels, on sparse votes.

Unnamed voters are never screened out, and share one bias and one inconsistency.
"""

from dataclasses import replace

import numpy as np

from evenhand.arrays import Bools, Floats, Ints
from evenhand.errors import EvenhandError
from evenhand.estimates import Estimates
from evenhand.methods.averages import around_mean, normal_reach
from evenhand.methods.moments import average_by, item_moments, mass, ratio
from evenhand.votes.table import VoteLog

_MOST_ROUNDS = 200
_TOLERANCE = 1e-7  # of the scale's range


def bt500(log: VoteLog, confidence: float) -> Estimates:
    """The mean after ITU-R BT.500 observer screening, with the standard's normal interval.

    An item whose voters were all screened out keeps their votes.
    """
    rater = _raters(log, "bt500")
    accepted = ~_screened_out(log, rater)[rater]
    left = np.bincount(log.votes.item, mass(log.votes) * accepted, log.n_items) > 0
    screened = log.select(accepted | ~left[log.votes.item])
    return around_mean(item_moments(screened), normal_reach(confidence), log.scale)


def _screened_out(log: VoteLog, rater: Ints) -> Bools:
    """Raters who stray from the panel on over 5% of their votes, about as often up as down."""
    moments, item = item_moments(log), log.votes.item
    gap = log.votes.rating - moments.mean[item]
    fourth = average_by(item, np.square(gap**2), mass(log.votes), log.n_items)
    kurtosis = ratio(fourth, moments.variance**2)
    limit = np.where((kurtosis >= 2) & (kurtosis <= 4), 2, np.sqrt(20)) * np.sqrt(moments.variance)
    # A vote exactly at the limit strays, whatever the rounding. On a unanimous item none does.
    limit = np.maximum(limit * (1 - 1e-12), 1e-9 * (log.scale.high - log.scale.low))
    counted = log.votes.counted()
    above, below = (np.bincount(rater, counted * (side >= limit[item])) for side in (gap, -gap))
    votes, strays = np.bincount(rater, counted), above + below
    rejected: Bools = (strays > 0.05 * votes) & (np.abs(above - below) < 0.3 * strays)
    rejected[:1] = False
    return rejected


def p910(log: VoteLog, confidence: float) -> Estimates:
    """ITU-T P.910's recovery of scores from biased and inconsistent subjects (Li and Bampis).

    A vote is the item's score, plus the rater's bias, plus the rater's noise. The three are found
    by alternating projection, with the biases averaging 0, so a score can lie outside the scale.
    Sparse logs need two guards. A rater's variance is at least that of rounding to a level. A
    rater of one item says nothing, and an item with only such raters keeps its mean.
    """
    rater, votes = _raters(log, "p910"), log.votes
    plain = around_mean(item_moments(log), normal_reach(confidence), log.scale)
    rows = np.flatnonzero(mass(votes) > 0)
    # Rows are sorted by rater and item, so each new pair is a change from the row before.
    pairs = rater[rows].astype(np.int64) * log.n_items + votes.item[rows]
    breadth = np.bincount(rater[rows], np.diff(pairs, prepend=-1) != 0)
    rows = rows[breadth[rater[rows]] > 1]
    if not len(rows):
        raise EvenhandError("p910 needs raters who voted on more than one item.")
    informative = replace(log, votes=votes.take(rows))
    score, error = _project(informative, np.unique(rater[rows], return_inverse=True)[1])
    reach, found = normal_reach(confidence) * error, ~np.isnan(score)
    return Estimates(
        np.where(found, score, plain.score),
        np.where(found, score - reach, plain.low),
        np.where(found, score + reach, plain.high),
        plain.disagreement,
    )


def _project(log: VoteLog, rater: Ints) -> tuple[Floats, Floats]:
    """Scores and their standard errors, for raters numbered without gaps."""
    votes, items = log.votes, log.n_items
    item, weights = votes.item.astype(np.intp), mass(votes)
    part = weights / np.bincount(rater, weights)[rater]
    least_variance = np.diff(log.scale.levels).min() ** 2 / 12
    score = average_by(item, votes.rating, weights, items)
    for _ in range(_MOST_ROUNDS):
        gap = votes.rating - score[item]
        bias = np.bincount(rater, part * gap)
        variance = np.maximum(np.bincount(rater, part * gap**2) - bias**2, least_variance)
        precision = weights / variance[rater]
        change = average_by(item, gap - bias[rater], precision, items)
        score = score + change
        if np.nanmax(np.abs(change)) < _TOLERANCE * (log.scale.high - log.scale.low):
            break
    scatter = np.bincount(item, precision * (1 if votes.weight is None else votes.weight), items)
    return score + bias.mean(), ratio(np.sqrt(scatter), np.bincount(item, precision, items))


def _raters(log: VoteLog, method: str) -> Ints:
    """Rater codes by vote, with 0 for the unnamed."""
    if log.votes.user is None:
        raise EvenhandError(f"{method} needs a user column.")
    return log.votes.user.astype(np.intp) + 1
