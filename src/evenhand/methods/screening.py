"""ITU-R BT.500's screening of observers, on sparse votes. Unnamed voters are never screened."""

import numpy as np

from evenhand.arrays import Bools, Ints
from evenhand.estimates import Estimates
from evenhand.methods.averages import around_mean, normal_reach
from evenhand.methods.moments import average_by, item_moments, mass, rater_codes, ratio
from evenhand.votes.table import VoteLog


def bt500(log: VoteLog, confidence: float) -> Estimates:
    """The mean after ITU-R BT.500 observer screening, with the standard's normal interval.

    An item whose voters were all screened out keeps their votes.
    """
    rater = rater_codes(log, "bt500")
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
