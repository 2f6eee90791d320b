"""Knyazev and Oosterhuis's estimators, item by item, under a stated schedule.

An item's worlds are pooled, each vote with its own λ and the average it saw. A vote between the
ends of the scale counts as that fraction of an up vote. Scores are as the equations give them, so
the affine ones can leave the scale.
"""

from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Floats, Ints, sums_by
from evenhand.bandwagon import likelihood
from evenhand.bandwagon.estimators import LEAST_LAMBDA, affine_coefficients
from evenhand.bandwagon.schedules import Schedule
from evenhand.errors import EvenhandError
from evenhand.estimates import Estimates
from evenhand.methods.averages import normal_reach
from evenhand.methods.moments import item_moments, mass, ratio
from evenhand.votes.history import history
from evenhand.votes.table import VoteLog

# Votes' worth of the widest noise that the scale allows, which keeps a few agreeing votes from
# claiming certainty.
_DOUBT = 2.0


@dataclass(frozen=True)
class _Swayed:
    """The votes that count, by item, on a scale from 0 to 1."""

    item: Ints
    vote: Floats
    shown: Floats  # 0 where nothing was shown
    kept: Floats  # λ; 1 where nothing was shown
    mass: Floats
    squared_mass: Floats  # a row's part in a variance: identical votes add, weights square
    items: int

    def total(self, values: Floats) -> Floats:
        return sums_by(self.item, values, self.items)


def affine(log: VoteLog, confidence: float, schedule: Schedule) -> Estimates:
    """Equation 15 with equal weights."""
    return _affine(log, confidence, schedule, "uniform")


def affine_weighted(log: VoteLog, confidence: float, schedule: Schedule) -> Estimates:
    """Equation 15 with the weights λ."""
    return _affine(log, confidence, schedule, "lambda")


def _affine(log: VoteLog, confidence: float, schedule: Schedule, weights: str) -> Estimates:
    """The interval is Wilson's: every p from which the estimate is not too far, given the
    variance that the votes would have under that p."""
    votes = _swayed(log, schedule)
    weight, gain = affine_coefficients(votes.kept, weights, 0)
    total = votes.total(votes.mass * weight)
    terms = weight * votes.shown + gain * (votes.vote - votes.shown)
    score = ratio(votes.total(votes.mass * terms), total)

    # A vote's variance is at most μ(1 − μ), with μ = pull + λp: a quadratic in p.
    reach = normal_reach(confidence) ** 2 * _dispersion(votes, np.clip(score, 0, 1))
    part = votes.squared_mass * gain**2 * ratio(reach, total**2)[votes.item]
    pull = (1 - votes.kept) * votes.shown
    square = 1 + votes.total(part * votes.kept**2)
    middle = (score + votes.total(part * votes.kept * (0.5 - pull))) / square
    constant = (score**2 - votes.total(part * pull * (1 - pull))) / square
    half = np.sqrt(np.maximum(middle**2 - constant, 0))
    return _on_scale(log, score, *np.clip([middle - half, middle + half], 0, 1))


def mle(log: VoteLog, confidence: float, schedule: Schedule) -> Estimates:
    """The maximum of Equation 17, with the likelihood-ratio interval."""
    votes = _swayed(log, schedule)
    kept = np.maximum(votes.kept, LEAST_LAMBDA)[:, None]
    down = np.array([0.0, 1.0])
    offsets = (1 - kept) / kept * (votes.shown[:, None] - down) - down
    weights = np.abs(votes.vote[:, None] - down) * votes.mass[:, None]
    cast = weights > 0
    item = np.broadcast_to(votes.item[:, None], cast.shape)[cast]
    groups = (offsets[cast], weights[cast], np.searchsorted(item, np.arange(votes.items + 1)))
    score = likelihood.peaks_by_group(*groups)
    told = votes.kept**2
    unit = ratio(votes.total(votes.squared_mass * told), votes.total(votes.mass * told), 1)
    drops = normal_reach(confidence) ** 2 / 2 * _dispersion(votes, score) * unit
    return _on_scale(log, score, *likelihood.bounds_by_group(*groups, score, drops))


def _dispersion(votes: _Swayed, p: Floats) -> Floats:
    """The votes' variance as a part of what thumbs would have, by item: 1 for thumbs."""
    expected = votes.kept * p[votes.item] + (1 - votes.kept) * votes.shown
    counted = votes.mass**2 / votes.squared_mass
    squares = votes.total(counted * (votes.vote - expected) ** 2) + _DOUBT / 4
    return np.asarray(squares / (squares + votes.total(counted * votes.vote * (1 - votes.vote))))


def _swayed(log: VoteLog, schedule: Schedule) -> _Swayed:
    votes, low, width = log.votes, log.scale.low, log.scale.high - log.scale.low
    if schedule.herds and votes.time is None:
        raise EvenhandError(
            "Undoing herding needs a time column, since row order is not time. A counter will do."
        )
    past, masses = history(votes), mass(votes)
    rows = past.order[masses[past.order] > 0]
    shown = (past.shown[rows].astype(float) - low) / width
    return _Swayed(
        item=votes.item[rows],
        vote=(votes.rating[rows] - low) / width,
        shown=np.clip(np.nan_to_num(shown), 0, 1),
        kept=np.where(np.isnan(shown), 1, schedule.at(past.before[rows] + 1.0)),
        mass=masses[rows],
        squared_mass=masses[rows] * (1 if votes.weight is None else votes.weight[rows]),
        items=log.n_items,
    )


def _on_scale(log: VoteLog, *shares: Floats) -> Estimates:
    score, low, high = log.scale.low + (log.scale.high - log.scale.low) * np.array(shares)
    return Estimates(score, low, high, item_moments(log).sample_sd)
