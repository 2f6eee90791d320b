"""The Bayesian average, with its weight learned from the log."""

import numpy as np
from scipy import optimize, special

from evenhand.arrays import Floats
from evenhand.estimates import Estimates
from evenhand.methods.moments import item_moments
from evenhand.votes.table import VoteLog

_LOG_WEIGHT_BOUNDS = (-15.0, 20.0)


def bayesian_average(log: VoteLog, confidence: float) -> Estimates:
    """Each item's votes, plus m imagined votes at the centre of all items.

    m is the variance within items over the variance between them, in a one-way normal model. It
    maximises the restricted likelihood, under a flat prior on the share of variance between items.
    The interval is that model's, with the doubt about m and the centre added.
    """
    moments, scale = item_moments(log), log.scale
    voted = moments.size > 0
    score, low, high = np.full((3, log.n_items), np.nan)
    if not voted.any():
        return Estimates(score, low, high, moments.sample_sd)
    size, mean = moments.size[voted], moments.mean[voted]
    # An imagined deviation of a quarter of the scale keeps a unanimous log from being certain.
    within = float(size @ moments.variance[voted]) + ((scale.high - scale.low) / 4) ** 2

    def cost(log_weight: float) -> float:
        precision, _, variance = _pool(np.exp(log_weight), size, mean, within)
        deviance = size.sum() * np.log(variance) - np.log(precision).sum() + np.log(precision.sum())
        return float(deviance / 2 + 2 * np.logaddexp(0, log_weight) - log_weight)

    best = optimize.minimize_scalar(cost, bounds=_LOG_WEIGHT_BOUNDS, method="bounded").x
    step = 0.1
    curvature = (cost(best - step) - 2 * cost(best) + cost(best + step)) / step**2
    weight = np.exp(best)
    precision, centre, variance = _pool(weight, size, mean, within)
    pull = weight / (size + weight)
    doubt = variance / (size + weight) + pull**2 * variance / precision.sum()
    doubt += (pull * (1 - pull) * (mean - centre)) ** 2 / max(curvature, 0.5)  # 0.5: the prior's
    reach = special.stdtrit(size.sum(), (1 + confidence) / 2) * np.sqrt(doubt)
    shrunk = mean + pull * (centre - mean)
    score[voted], low[voted], high[voted] = np.clip(
        [shrunk, shrunk - reach, shrunk + reach], scale.low, scale.high
    )
    return Estimates(score, low, high, moments.sample_sd)


def _pool(weight: float, size: Floats, mean: Floats, within: float) -> tuple[Floats, float, float]:
    """Given m: each mean's precision about the centre (in votes), the centre, a vote's variance."""
    precision = size * weight / (size + weight)
    centre = float(precision @ mean / precision.sum())
    return precision, centre, float((within + precision @ (mean - centre) ** 2) / size.sum())
