"""The population of raters: a normal prior on offset, spread and log noise, learned from the log.

Its mean moves with the logarithm of a rater's number of votes, since practised raters differ from
novices. A trait that is switched off has no variance.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from evenhand.arrays import Bools, Floats, Ints
from evenhand.compiled import kernel
from evenhand.model.shards import (
    NOISE,
    OFFSET,
    OFFSET_SPREAD_COV,
    OFFSET_VAR,
    SPREAD,
    SPREAD_VAR,
)
from evenhand.model.special import ONE, single
from evenhand.model.variances import PRIOR_MEMBERS, Support

TRAITS = ("offset", "spread", "noise")

# Weak beliefs, in units where feelings have variance 1. They matter only on tiny logs.
_USUAL_MEAN = np.array([[0.0, 1.0, np.log(0.75)], [0.0, 0.0, 0.0]])
_MEAN_DOUBT = np.array([[0.5, 0.25, 0.7], [0.1, 0.1, 0.1]])
_USUAL_SD = np.array([0.35, 0.2, 0.2])
_LARGEST_SD = np.array([1.5, 0.7, 1.0])  # reached only under a stated herding that the votes deny
# The items' prior answers the same residuals in the same sweep, so a full step would overshoot.
_MEAN_STEP = 0.6
_TYPICAL_VOTES = 10.0


class RaterSums(NamedTuple):
    """Sums over raters of the derivatives of the evidence in the prior's mean."""

    gradient: Floats  # (2, 3): times 1 and activity
    information: Floats  # (3, 3, 3): times 1, activity and its square
    outer: Floats  # (3, 3): the gradient's outer product
    squared: Floats  # (3,): the information's diagonal, squared

    @classmethod
    def zeros(cls) -> Self:
        return cls(np.zeros((2, 3)), np.zeros((3, 3, 3)), np.zeros((3, 3)), np.zeros(3))


@dataclass(frozen=True)
class RaterPrior:
    mean: Floats  # (2, 3): at typical activity, and per unit of activity
    covariance: Floats  # (3, 3)

    @classmethod
    def usual(cls, active: Bools) -> Self:
        return cls(_USUAL_MEAN.copy(), np.diag((_USUAL_SD * active) ** 2))

    @property
    def active(self) -> Bools:
        return np.diag(self.covariance) > 0

    def joined_by(self, traits: Bools) -> Self:
        """Switch these traits on, at their usual size."""
        new = np.diag((_USUAL_SD * (traits & ~self.active)) ** 2)
        return replace(self, covariance=self.covariance + new)

    def only(self, keep: Bools) -> Self:
        mean = self.mean * np.array([np.ones(3), keep])
        return replace(self, mean=mean, covariance=self.covariance * np.outer(keep, keep))

    def improved(self, sums: RaterSums, learn_noise: bool, learn_spread: bool) -> Self:
        mean = self._improved_mean(sums, learn_noise, learn_spread)
        return type(self)(mean, self._improved_covariance(sums))

    def support(self, sums: RaterSums) -> list[Support]:
        """How strongly the log speaks for each trait."""
        rows = np.diag(self.covariance), np.diag(sums.outer), np.diag(sums.information[0])
        return [Support.of(*trait) for trait in zip(*rows, sums.squared, strict=True)]

    def _improved_mean(self, sums: RaterSums, learn_noise: bool, learn_spread: bool) -> Floats:
        free = np.tile(self.active, 2)
        free[NOISE] = learn_noise
        free[SPREAD] &= learn_spread
        plain, by_activity, by_square = sums.information
        belief = _MEAN_DOUBT.ravel() ** -2
        information = np.block([[plain, by_activity], [by_activity, by_square]]) + np.diag(belief)
        gradient = sums.gradient.ravel() - belief * (self.mean - _USUAL_MEAN).ravel()
        step = np.zeros(6)
        step[free] = np.linalg.solve(information[np.ix_(free, free)], gradient[free])
        return self.mean + np.clip(_MEAN_STEP * step, -0.3, 0.3).reshape(2, 3)

    def _improved_covariance(self, sums: RaterSums) -> Floats:
        """The matrix form of `variances.improved_variance`."""
        on = np.ix_(self.active, self.active)
        root = np.linalg.cholesky(self.covariance[on])
        usual = np.linalg.solve(root, np.diag(_USUAL_SD)[on])
        seen = root.T @ sums.outer[on] @ root + PRIOR_MEMBERS * usual @ usual.T
        expected = root.T @ sums.information[0][on] @ root + PRIOR_MEMBERS * np.eye(len(root))
        values, vectors = np.linalg.eigh(expected)
        whiten = (vectors / np.sqrt(np.maximum(values, PRIOR_MEMBERS))) @ vectors.T
        ratios, axes = np.linalg.eigh(whiten @ seen @ whiten)
        covariance = np.zeros((3, 3))
        covariance[on] = root @ (axes * np.clip(ratios, 0.25, 4)) @ axes.T @ root.T
        held = _LARGEST_SD / np.maximum(np.sqrt(np.diag(covariance)), _LARGEST_SD)
        return np.asarray(covariance * np.outer(held, held))


def activity(votes: Ints) -> Floats:
    return np.log(votes.astype(np.float32) / np.float32(_TYPICAL_VOTES))


@kernel
def gather_evidence(
    starts: Ints,
    quality: Floats,
    quality_doubt: Floats,
    felt_precision: Floats,
    felt_shift: Floats,
    weight: Floats,
    traits: Floats,
    scale_sites: Floats,
    evidence: Floats,
) -> None:
    """Regress what each rater felt on the quality of what they rated.

    The two `felt` arrays are loosened in place by the doubt about each quality. `evidence` is
    (8, raters): the precision's entries oo, os, ss, sn, nn, then precision times mean.
    """
    for r in range(len(starts) - 1):
        spread2 = traits[r, SPREAD] * traits[r, SPREAD] + traits[r, SPREAD_VAR]
        oo = os = ss = o = s = 0.0
        for v in range(np.uint64(starts[r]), np.uint64(starts[r + 1])):
            loosen = ONE / (ONE + felt_precision[v] * spread2 * quality_doubt[v])
            felt_precision[v] *= loosen
            felt_shift[v] *= loosen
            precision, shift = weight[v] * felt_precision[v], weight[v] * felt_shift[v]
            oo += precision
            os += precision * quality[v]
            ss += precision * quality[v] * quality[v]
            o += shift
            s += shift * quality[v]
        evidence[0, r] = oo
        evidence[1, r] = os
        evidence[2, r] = ss + scale_sites[r, 0]
        evidence[3, r] = scale_sites[r, 1]
        evidence[4, r] = scale_sites[r, 2]
        evidence[5, r] = o
        evidence[6, r] = s + scale_sites[r, 3]
        evidence[7, r] = scale_sites[r, 4]


@kernel
def infer_traits(
    evidence: Floats,
    practice: Floats,
    mean: Floats,
    covariance: Floats,
    traits: Floats,
    derivatives: Floats,
) -> None:
    """Combine evidence and prior. With A = inverse(I + precision @ covariance), which exists even
    where a trait is off, the gradient is A @ residual and the information is A @ precision.

    `derivatives` is (9, raters): the gradient, then the information's upper triangle.
    """
    c00, c01, c02 = covariance[0, 0], covariance[0, 1], covariance[0, 2]
    c11, c12, c22 = covariance[1, 1], covariance[1, 2], covariance[2, 2]
    for r in range(len(practice)):
        oo, os, ss = evidence[0, r], evidence[1, r], evidence[2, r]
        sn, nn = evidence[3, r], evidence[4, r]
        m0 = mean[0, 0] + mean[1, 0] * practice[r]
        m1 = mean[0, 1] + mean[1, 1] * practice[r]
        m2 = mean[0, 2] + mean[1, 2] * practice[r]
        e0 = evidence[5, r] - oo * m0 - os * m1
        e1 = evidence[6, r] - os * m0 - ss * m1 - sn * m2
        e2 = evidence[7, r] - sn * m1 - nn * m2

        b00, b01, b02 = 1 + oo * c00 + os * c01, oo * c01 + os * c11, oo * c02 + os * c12
        b10 = os * c00 + ss * c01 + sn * c02
        b11 = 1 + os * c01 + ss * c11 + sn * c12
        b12 = os * c02 + ss * c12 + sn * c22
        b20, b21, b22 = sn * c01 + nn * c02, sn * c11 + nn * c12, 1 + sn * c12 + nn * c22
        a00, a01, a02 = b11 * b22 - b12 * b21, b02 * b21 - b01 * b22, b01 * b12 - b02 * b11
        a10, a11, a12 = b12 * b20 - b10 * b22, b00 * b22 - b02 * b20, b02 * b10 - b00 * b12
        a20, a21, a22 = b10 * b21 - b11 * b20, b01 * b20 - b00 * b21, b00 * b11 - b01 * b10
        k = 1 / (b00 * a00 + b01 * a10 + b02 * a20)

        g0 = k * (a00 * e0 + a01 * e1 + a02 * e2)
        g1 = k * (a10 * e0 + a11 * e1 + a12 * e2)
        g2 = k * (a20 * e0 + a21 * e1 + a22 * e2)
        traits[r, OFFSET] = single(m0 + c00 * g0 + c01 * g1 + c02 * g2)
        traits[r, SPREAD] = single(m1 + c01 * g0 + c11 * g1 + c12 * g2)
        traits[r, NOISE] = single(m2 + c02 * g0 + c12 * g1 + c22 * g2)
        traits[r, OFFSET_VAR] = single(k * (c00 * a00 + c01 * a10 + c02 * a20))
        traits[r, OFFSET_SPREAD_COV] = single(k * (c00 * a01 + c01 * a11 + c02 * a21))
        traits[r, SPREAD_VAR] = single(k * (c01 * a01 + c11 * a11 + c12 * a21))
        derivatives[0, r], derivatives[1, r], derivatives[2, r] = g0, g1, g2
        derivatives[3, r] = k * (a00 * oo + a01 * os)
        derivatives[4, r] = k * (a00 * os + a01 * ss + a02 * sn)
        derivatives[5, r] = k * (a01 * sn + a02 * nn)
        derivatives[6, r] = k * (a10 * os + a11 * ss + a12 * sn)
        derivatives[7, r] = k * (a11 * sn + a12 * nn)
        derivatives[8, r] = k * (a21 * sn + a22 * nn)


_UPPER_TRIANGLE = np.array([[3, 4, 5], [4, 6, 7], [5, 7, 8]])


def summed_derivatives(derivatives: Floats, practice: Floats) -> RaterSums:
    moments = np.empty((3, 9))
    products = np.empty((4, 3))
    _sum_derivatives(derivatives, practice, moments, products)
    return RaterSums(moments[:2, :3], moments[:, _UPPER_TRIANGLE], products[:3], products[3])


@kernel
def _sum_derivatives(
    derivatives: Floats, practice: Floats, moments: Floats, products: Floats
) -> None:
    for row in range(9):
        plain = once = twice = 0.0
        for r in range(len(practice)):
            plain += derivatives[row, r]
            once += derivatives[row, r] * practice[r]
            twice += derivatives[row, r] * practice[r] * practice[r]
        moments[0, row], moments[1, row], moments[2, row] = plain, once, twice
    for i in range(4):
        for j in range(3):
            left, right = (i, j) if i < 3 else (_UPPER_TRIANGLE[j, j], _UPPER_TRIANGLE[j, j])
            total = 0.0
            for r in range(len(practice)):
                total += derivatives[left, r] * derivatives[right, r]
            products[i, j] = total
