"""How far scores lie from their targets, and how sure a difference is."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import special

from evenhand.arrays import Floats


@dataclass(frozen=True)
class Span:
    """A figure with its interval."""

    value: float
    low: float
    high: float


def rmse(score: Floats, target: Floats) -> float:
    return float(np.sqrt(np.mean((score - target) ** 2)))


def rank_correlation(score: Floats, target: Floats) -> float | None:
    """Spearman's, with ties sharing their rank. None if either side is constant."""
    ranks = [pl.Series(values.round(9)).rank().to_numpy() for values in (score, target)]
    return float(np.corrcoef(ranks)[0, 1]) if np.ptp(ranks, axis=1).all() else None


def coverage(low: Floats, high: Floats, truth: Floats) -> float:
    return float(np.mean((low <= truth) & (truth <= high)))


def gain(squares: Floats, rival: Floats, confidence: float) -> Span | None:
    """The share of the rival's RMSE that is saved, from both squared errors by item.

    The interval treats the items as a sample, by the delta method on the log of the ratio. None
    where either makes no error at all.
    """
    if not (squares.any() and rival.any()):
        return None
    log_ratio = np.log(squares.mean() / rival.mean())
    reach = _reach(squares / squares.mean() - rival / rival.mean(), confidence)
    return Span(*(float(1 - np.exp((log_ratio + side) / 2)) for side in (0, reach, -reach)))


def votes_to_match(squares: Floats, mean: Floats, floor: Floats, confidence: float) -> Span | None:
    """How many times as many votes the plain mean needs to get these squared errors, by item.

    The mean's squared error above the floor falls in proportion to its votes. The answer is
    infinite where the errors are at or below the floor, and None where the mean's already are.
    """
    if np.isnan(floor).any():
        return None
    if floor.mean() < 0:  # an estimate of the squared bias can be negative by chance
        floor = np.zeros_like(floor)
    ours, theirs = squares - floor, mean - floor
    if theirs.mean() <= 0:
        return None
    share = ours.mean() / theirs.mean()
    reach = _reach((ours - share * theirs) / theirs.mean(), confidence)
    return Span(*(float(1 / s) if s > 0 else np.inf for s in (share, share + reach, share - reach)))


def _reach(influence: Floats, confidence: float) -> float:
    """Half the width of the t interval for an average."""
    items = len(influence)
    t = special.stdtrit(items - 1, (1 + confidence) / 2)
    return float(t * influence.std(ddof=1) / items**0.5)
