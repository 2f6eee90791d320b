"""The shape of the prior on merit: overlapping normal bumps whose weights are learned.

The logarithms of the weights start at those of a normal curve and may bend smoothly away from it,
more freely in the tails. How far they may bend is learned too, so a small log stays near normal.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from evenhand.arrays import Floats
from evenhand.compiled import kernel
from evenhand.model.special import HALF, ONE, exp

_PLACES = 0.28 * np.arange(-10, 11)
_CENTRES = 1.1 * np.sinh(_PLACES)  # in standard deviations: close together near zero
_GAPS = np.gradient(_CENTRES)
_VARIANCES = (0.65 * _GAPS) ** 2
_STRAY = 0.002  # the share of a heavy tail in the starting weights, so that one can grow
_USUAL_BEND = 0.1
_VALUE_BINS, _DOUBT_BINS = 96, 12


class Bumps(NamedTuple):
    """A mixture of normals, in units of the prior's standard deviation."""

    weight: Floats
    centre: Floats
    variance: Floats

    def single(self) -> Floats:
        return np.array(self, np.float32)


NORMAL = Bumps(np.ones(1), np.zeros(1), np.ones(1))


def _starting_weights() -> Floats:
    weight = _GAPS * np.exp(-0.5 * _CENTRES**2 / (1 - 3 * _VARIANCES.min()))
    stray = _GAPS / (1 + _CENTRES**2) ** 1.5
    return np.log(weight / weight.sum() + _STRAY * stray / stray.sum())


def _ways_to_bend() -> Floats:
    freedom = np.sqrt(0.3 + _CENTRES**2 / (1 + np.abs(_CENTRES) / 4) ** 2)
    likeness = np.exp(-0.5 * (np.subtract.outer(_PLACES, _PLACES) / 0.8) ** 2)
    values, vectors = np.linalg.eigh(likeness)
    return freedom[:, None] * (vectors * np.sqrt(np.abs(values)))[:, -10:]  # type: ignore[no-any-return]


_START, _WAYS = _starting_weights(), _ways_to_bend()


@dataclass(frozen=True)
class Shape:
    bend: Floats  # along each of the ways
    freedom: float  # the prior variance of each entry of `bend`
    gain: float = 0.0  # in log likelihood over a normal shape, less what its freedom would explain

    @property
    def convincing(self) -> bool:
        return self.gain > 1

    @classmethod
    def normal(cls) -> Self:
        return cls(np.zeros(_WAYS.shape[1]), _USUAL_BEND)

    def bumps(self) -> Bumps:
        return Bumps(_weights(self.bend), _CENTRES, _VARIANCES)

    def improved(self, value: Floats, doubt: Floats, weight: Floats) -> Self:
        """Learn from items that each look like `value`, with variance `doubt`, in prior units."""
        count, value, doubt = _binned(value, doubt, weight)
        value, doubt = _standardised(count, value, doubt)
        total = doubt[:, None] + _VARIANCES
        fit = -0.5 * ((value[:, None] - _CENTRES) ** 2 / total + np.log(total))
        likelihood = np.exp(fit - fit.max(axis=1, keepdims=True))
        bend, freedom = self.bend, self.freedom
        for _ in range(3):
            bend, settled = _newton_step(bend, freedom, likelihood, count)
            freedom = float((bend @ bend + _USUAL_BEND) / (settled + 1))
        bent = np.log(likelihood @ _weights(bend)) + fit.max(axis=1)
        normal = -0.5 * (value**2 / (1 + doubt) + np.log(1 + doubt))
        return type(self)(bend, freedom, float(count @ (bent - normal)) - settled / 2)


def _standardised(count: Floats, value: Floats, doubt: Floats) -> tuple[Floats, Floats]:
    """Popular items have their own mean and variance. Only their shape speaks for the others."""
    mean, variance = 0.0, 1.0
    for _ in range(6):
        weight = count / (variance + doubt)
        mean = weight @ value / (weight.sum() + 1)
        seen = variance**2 * (weight / (variance + doubt)) @ (value - mean) ** 2
        variance = (seen + 1) / (variance * weight.sum() + 1)
    return (value - mean) / np.sqrt(variance), doubt / variance


def _weights(bend: Floats) -> Floats:
    logs = _START + _WAYS @ bend
    weight = np.exp(logs - logs.max())
    return weight / weight.sum()  # type: ignore[no-any-return]


def _newton_step(
    bend: Floats, freedom: float, likelihood: Floats, count: Floats
) -> tuple[Floats, float]:
    """A better bend, and how many of its entries the data settle."""

    def evidence(bent: Floats) -> float:
        return float(count @ np.log(likelihood @ _weights(bent)) - bent @ bent / (2 * freedom))

    weight = _weights(bend)
    share = likelihood * weight
    slopes = (share / share.sum(axis=1, keepdims=True) - weight) @ _WAYS
    information = slopes.T @ (count[:, None] * slopes)
    doubt = np.linalg.inv(information + np.eye(len(bend)) / freedom)
    step, before = doubt @ (count @ slopes - bend / freedom), evidence(bend)
    better = (bend + step * size for size in 0.5 ** np.arange(8))
    best = next((bent for bent in better if evidence(bent) >= before), bend)
    return best, float(np.sum(doubt * information))


def _binned(value: Floats, doubt: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    sums = np.zeros((_VALUE_BINS * _DOUBT_BINS, 3))
    _add_to_bins(value, doubt, weight, sums)
    count, values, doubts = sums[sums[:, 0] > 0].T
    return count, values / count, doubts / count


@kernel
def _add_to_bins(value: Floats, doubt: Floats, weight: Floats, sums: Floats) -> None:
    for i in range(len(value)):
        along = int(_VALUE_BINS * 0.499 * (1 + value[i] / (3 + abs(value[i]))))
        across = int(_DOUBT_BINS * 0.999 * doubt[i] / (0.7 + doubt[i]))
        cell = along * _DOUBT_BINS + across
        sums[cell, 0] += weight[i]
        sums[cell, 1] += weight[i] * value[i]
        sums[cell, 2] += weight[i] * doubt[i]


@kernel
def weigh_bumps(
    precision: Floats,
    residual: Floats,
    width: Floats,
    centre_doubt: Floats,
    bumps: Floats,
    share: Floats,
    mean: Floats,
    variance: Floats,
) -> None:
    """Each item's posterior, bump by bump and relative to its prior's centre.

    The votes' likelihood has this `precision`, and `residual` is that precision times (its mean
    less the centre). The last three arrays are filled in, (bumps, items); shares are not yet
    scaled to sum to 1.
    """
    for k in range(bumps.shape[1]):
        weight, place, breadth = bumps[0, k], bumps[1, k], bumps[2, k]
        shares, means, variances = share[k], mean[k], variance[k]
        for i in range(len(precision)):
            prior = breadth * width[i] * width[i] + centre_doubt[i]
            kept = ONE / (ONE + precision[i] * prior)
            gap = residual[i] - precision[i] * place * width[i]
            shares[i] = weight * np.sqrt(kept) * exp(-HALF * gap * gap * kept / precision[i])
            means[i] = place * width[i] + prior * kept * gap
            variances[i] = prior * kept


@kernel
def mixture_moments(share: Floats, mean: Floats, variance: Floats, moments: Floats) -> None:
    """Fill in `moments`, (3, items): the total share, the mean and the variance."""
    total, first, second = moments[0], moments[1], moments[2]
    middle = mean[len(mean) // 2]  # sums around it keep their digits
    for i in range(len(total)):
        total[i] = first[i] = second[i] = 0
    for k in range(len(share)):
        shares, means, variances = share[k], mean[k], variance[k]
        for i in range(len(total)):
            gap = means[i] - middle[i]
            total[i] += shares[i]
            first[i] += shares[i] * gap
            second[i] += shares[i] * (gap * gap + variances[i])
    for i in range(len(total)):
        gap = first[i] / total[i]
        first[i] = middle[i] + gap
        second[i] = second[i] / total[i] - gap * gap
