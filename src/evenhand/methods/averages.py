"""Formulas that look at one item at a time."""

from statistics import NormalDist

import numpy as np
lazy from scipy.special import stdtrit

from evenhand.arrays import Floats
from evenhand.estimates import Estimates
from evenhand.methods.moments import Moments, item_moments, mass, ratio
from evenhand.votes.table import Scale, VoteLog


def mean(log: VoteLog, confidence: float) -> Estimates:
    """The mean opinion score, with Student's t interval."""
    moments = item_moments(log)
    freedoms, which = np.unique(moments.freedom, return_inverse=True)
    return around_mean(moments, stdtrit(freedoms, (1 + confidence) / 2)[which], log.scale)


def around_mean(moments: Moments, standard_errors: Floats | float, scale: Scale) -> Estimates:
    """The mean, give or take, within the scale. A single vote gets the whole scale."""
    reach = standard_errors * ratio(moments.sample_sd, np.sqrt(moments.size))
    reach[np.isnan(reach)] = np.inf
    low, high = np.clip([moments.mean - reach, moments.mean + reach], scale.low, scale.high)
    return Estimates(moments.mean, low, high, moments.sample_sd)


def normal_reach(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)


def plurality(log: VoteLog, confidence: float) -> Estimates:
    """The level chosen most often. A tie goes to the level nearest the mean, then the lower.

    It has no interval, so `confidence` is unused.
    """
    moments, levels = item_moments(log), np.array(log.scale.levels, dtype=float)
    level = np.searchsorted((levels[1:] + levels[:-1]) / 2, log.votes.rating)
    keys = log.votes.item.astype(np.int64) * len(levels) + level
    cells, cell = np.unique(keys, return_inverse=True)
    support = np.bincount(cell, mass(log.votes))
    item, level = np.divmod(cells, len(levels))
    most = np.zeros(log.n_items)
    np.maximum.at(most, item, support)
    leading = support > most[item] * (1 - 1e-6)
    item, value = item[leading], levels[level[leading]]
    order = np.lexsort((value, np.abs(value - moments.mean[item]).round(9), item))
    winners = order[np.diff(item[order], prepend=-1) > 0]
    score, low, high = np.full((3, log.n_items), np.nan)
    score[item[winners]] = value[winners]
    return Estimates(score, low, high, moments.sample_sd)


def wilson(log: VoteLog, confidence: float) -> Estimates:
    """Wilson's (1927) interval for the share of up votes. As on sites, its low end is the score.

    A vote between the ends of the scale counts as that fraction of an up vote.
    """
    moments, scale = item_moments(log), log.scale
    width, z = scale.high - scale.low, normal_reach(confidence)
    share, size = np.clip((moments.mean - scale.low) / width, 0, 1), moments.size
    centre = (size * share + z**2 / 2) / (size + z**2)
    reach = z * np.sqrt(size * share * (1 - share) + z**2 / 4) / (size + z**2)
    low, high = scale.low + width * np.clip([centre - reach, centre + reach], 0, 1)
    return Estimates(low, low, high, moments.sample_sd)
