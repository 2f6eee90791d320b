"""From posteriors of quality to scores and intervals on the votes' own scale."""

from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from evenhand.arrays import Floats
from evenhand.compiled import kernel
from evenhand.estimates import Estimates
from evenhand.model.crowd import Curve, crowd_sums, on_curve
from evenhand.model.items import BLOCK_ITEMS, Items, Mixture
from evenhand.model.raters import RaterPrior
from evenhand.model.shape import mixture_moments
from evenhand.model.shards import NOISE, SPREAD, SPREAD_VAR, Shard
from evenhand.model.solver import Model
from evenhand.model.special import ONE, density_and_below, single
from evenhand.model.variances import PRIOR_MEMBERS, marginal, square_sum
from evenhand.threads import in_threads, spans

_NEWTON_STEPS = 6
_SLIGHT = 1e-4  # a bump with less of the posterior adds nothing to the mean


class Adjustment(NamedTuple):
    """What the sweeps cannot see, by item and in units of quality. Adjustments add up."""

    shift: Floats
    doubt: Floats  # a variance

    @classmethod
    def none(cls, n_items: int) -> Self:
        return cls(np.zeros(n_items, np.float32), np.zeros(n_items, np.float32))


def crowd_curve(model: Model) -> Curve:
    sums = model.shards.total(crowd_sums, model.raters)
    prior, votes = model.prior, model.expected
    return Curve.of(sums, votes, prior.overall, np.sqrt(prior.variance), prior.noise_variance > 0)


def doubt_about_priors(model: Model) -> Adjustment:
    """A small log leaves open how hard to shrink, and how noisy a vote is."""
    items, precision = model.items, model.items.evidence.precision
    variance = items.width**2
    residual = items.evidence.shift - precision * items.centre
    gradient, information = marginal(precision, residual, variance)
    reliability = information * variance
    by_log_variance = variance * gradient * (1 - reliability)
    of_log_variance = 2 / (square_sum(reliability) + PRIOR_MEMBERS)
    # The second part: a variance may lie much further above its estimate than below it.
    doubt = (by_log_variance**2 + 2 * (1 - reliability) * items.doubt) * of_log_variance
    spare_votes = max(model.census.votes.sum() - reliability.sum(), 0)
    of_raters = model.shards.total(_unsettled_raters, model.raters) / model.census.votes.sum()
    of_noises = model.prior.noise_variance
    of_item = of_noises / (1 + of_noises * items.evidence.noise_information)
    doubt += items.doubt * (single(3 / (spare_votes + 3) + of_raters) + of_item)
    return Adjustment(np.zeros_like(doubt), doubt)


def _unsettled_raters(shard: Shard, prior: RaterPrior) -> float:
    """Summed over votes: the relative variance of the rater's spread and noise. Votes are weighted
    as if these were known, so a score is less sure than the sweeps think."""
    noise = prior.covariance[NOISE, NOISE]
    unsettled = shard.traits[:, SPREAD_VAR] / prior.mean[0, SPREAD] ** 2
    unsettled += noise / (1 + noise * shard.scale_sites[:, 2])
    return float(np.sum(shard.per_rater(shard.weight) * unsettled))


def estimates(items: Items, curve: Curve, adjustment: Adjustment, confidence: float) -> Estimates:
    found = np.empty((4, len(items.quality)))

    def fill_in(some: slice) -> None:
        mixture = items.mixture(some)
        mixture.mean[:] += items.centre[some] + adjustment.shift[some]
        mixture.variance[:] += adjustment.doubt[some]
        moments = np.empty((3, some.stop - some.start), np.float32)
        mixture_moments(*mixture, moments)
        mixture.share[:] /= moments[0]
        noise, voted = items.noise[some], np.empty((2, moments.shape[1]))
        _average_votes(*mixture, noise, curve.table, curve.centre, curve.knee, voted)
        low, high = (
            curve.vote(_quantile(mixture, moments, (1 + side * confidence) / 2), noise)
            for side in (-1, 1)
        )
        found[:, some] = voted[0], low, high, np.sqrt(voted[1])

    for _ in in_threads(fill_in, spans(len(items.quality), BLOCK_ITEMS)):
        pass
    score, low, high, disagreement = found
    # A mean can lie outside a narrow interval of a lopsided posterior.
    return Estimates(score, np.minimum(low, score), np.maximum(high, score), disagreement)


def _quantile(mixture: Mixture, moments: Floats, below: float) -> Floats:
    mean, sd = moments[1], np.sqrt(np.maximum(moments[2], 1e-12))
    guess = mean + single(NormalDist().inv_cdf(below)) * sd
    if len(mixture.share) == 1:
        return guess  # type: ignore[no-any-return]
    # Cantelli's inequality brackets the quantile of any distribution.
    least = mean - sd * single(np.sqrt((1 - below) / below))
    most = mean + sd * single(np.sqrt(below / (1 - below)))
    per_sd = 1 / np.sqrt(mixture.variance)
    for _ in range(_NEWTON_STEPS):
        density, mass = np.zeros((2, len(guess)), np.float32)
        _mixture_at(mixture.share, mixture.mean, per_sd, guess, density, mass)
        too_low = mass < below
        least, most = np.where(too_low, guess, least), np.where(too_low, most, guess)
        guess = guess + (single(below) - mass) / (density + single(1e-20))
        guess = np.where((least <= guess) & (guess <= most), guess, (least + most) / 2)
        if np.abs(mass - below).max() < 0.02 * min(below, 1 - below):
            break
    return guess  # type: ignore[no-any-return]


@kernel
def _mixture_at(
    share: Floats, mean: Floats, per_sd: Floats, place: Floats, density: Floats, mass: Floats
) -> None:
    for k in range(len(share)):
        shares, means, units = share[k], mean[k], per_sd[k]
        for i in range(len(place)):
            height, below = density_and_below((place[i] - means[i]) * units[i])
            density[i] += shares[i] * height * units[i]
            mass[i] += shares[i] * below


@kernel
def _average_votes(
    share: Floats,
    mean: Floats,
    variance: Floats,
    noise: Floats,
    table: Floats,
    centre: float,
    knee: float,
    voted: Floats,
) -> None:
    """The posterior means of the crowd's mean vote and of its variance, by Gauss-Hermite rules."""
    for i in range(len(noise)):
        total = first = second = 0.0
        for k in range(len(share)):
            if share[k, i] < _SLIGHT:
                continue
            # Two points suffice for one of many narrow bumps; a broad one gets three.
            broad = share[k, i] > 0.5
            step = np.sqrt(variance[k, i] * (single(3) if broad else ONE))
            for point in range(-1, 2, 1 if broad else 2):
                weight = share[k, i] * ((4 - 3 * abs(point)) / 6 if broad else 0.5)
                vote, square = on_curve(table, centre, knee, mean[k, i] + point * step, noise[i])
                total += weight
                first += weight * vote
                second += weight * (square - vote * vote)
        voted[0, i], voted[1, i] = first / total, max(second / total, 0.0)
