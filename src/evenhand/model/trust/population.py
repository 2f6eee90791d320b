"""The kinds of rater in a log, as a mixture learned from the log itself.

A history is a histogram of levels and an arrangement of those levels over the items. An honest
rater may have almost any histogram, so harshness and skipped levels cost nothing, but the
arrangement follows quality.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np

from evenhand.arrays import Bools, Floats, Ints
from evenhand.model.trust.habits import MOST_COUNT, Habits, level_bins
from evenhand.model.trust.notes import Reason

# The kinds: honest; random with even chances, with the crowd's chances, or with any; and so on.
REASONS = np.array(
    [Reason.NONE, *[Reason.RANDOM] * 3, Reason.CONSTANT, Reason.REVERSED_SCALE], np.uint8
)
HONEST, CONSTANT = 0, 4

_BANDS = 8  # of activity, each twice the last: fake accounts tend to be alike in size
_LEAST_SHARE = 0.001  # of each dishonest kind
_LEAST_CONSTANT = 0.006  # divided among the levels
_HONEST_RATERS = 10.0  # added to each band
# A kind grows only if it explains its members this much better than honesty does.
_BENEFIT_OF_DOUBT = 1.5
_MISFIT = 0.1  # a share well below this may be honest oddity, and is marked down
# Honest histograms are like the crowd's, loosely like it, anything at all, or harsher by so many
# standard deviations, or kinder.
_HISTOGRAM_SHARES = np.array([0.75, 0.1, 0.05, 0.04, 0.04, 0.01, 0.01], np.float32)[:, None]
_HARSHNESS = 0.9, -0.9, 1.7, -1.7
_ODD_LOOSENESS = 4.0
_STRAY = 0.02  # of a constant rater's votes
_CONCENTRATIONS = 2.0 ** np.arange(0, 8.5, 0.5)
_USUAL_VARIETY, _MOST_VARIETY = 0.3, 0.45
_ROUNDS, _STEPS = 4, 5


@dataclass(frozen=True)
class Population:
    even: Floats  # by bin: its share of the scale
    usual: Floats  # by bin: its share of an honest rater's votes
    concentration: float  # of honest histograms around `usual`, as in a Dirichlet distribution
    acuity: float  # an honest rater's slope on quality, over their noise
    variety: float  # the standard deviation of that, as a share of it
    shares: Floats  # (kinds, bands)

    @classmethod
    def of(cls, sample: Habits, n_levels: int) -> Self:
        even = np.bincount(level_bins(n_levels)) / n_levels
        shares = np.full((len(REASONS), _BANDS), 0.02)
        shares[HONEST] = 1 - shares[1:].sum(axis=0)
        found = cls(even, even, 1.0, 1.0, _USUAL_VARIETY, shares)
        honest = np.where(sample.signal > 0, np.where(sample.agreement > 0, 1.0, 0.5), 0.1)
        band = _band(sample)
        for _ in range(_ROUNDS):
            found = found._with_histograms(sample, honest)._with_acuity(sample, honest)
            likelihood = found.likelihoods(sample)
            likelihood[HONEST] *= _BENEFIT_OF_DOUBT
            for _ in range(_STEPS):
                kinds = _normalised(likelihood * found.shares.take(band, axis=1))
                raters = np.array([np.bincount(band, kind, _BANDS) for kind in kinds], float)
                raters[HONEST] += _HONEST_RATERS
                found = replace(found, shares=np.maximum(_normalised(raters), _LEAST_SHARE))
            honest = kinds[HONEST]
        shares = found.shares**2 / (found.shares + _MISFIT)
        # A few raters cannot show that a kind is rare.
        least = np.maximum(0.2 / (len(band) + 20), _LEAST_SHARE)
        shares = np.maximum(shares, least)
        shares[CONSTANT] = np.maximum(shares[CONSTANT], _LEAST_CONSTANT)
        return replace(found, shares=shares)

    def kinds(self, habits: Habits) -> Floats:
        """(kinds, raters): the probability that each rater is of each kind."""
        return _normalised(self.likelihoods(habits) * self.shares.take(_band(habits), axis=1))

    def dissents(self, habits: Habits) -> Bools:
        """Who follows quality less than half as well as is usual."""
        return habits.agreement < self._expected_agreement(habits)[0] / 2

    def likelihoods(self, habits: Habits) -> Floats:
        """(kinds, raters), up to a factor for each rater."""
        counts, bins = habits.counts, len(self.even)
        total = counts.sum(axis=0, dtype=np.intp)
        expected, variance = self._expected_agreement(habits)
        honest = _log_normal(habits.agreement - expected, variance)
        backward = _log_normal(habits.agreement + expected, variance)
        blind = _log_normal(habits.agreement, _chance_variance(habits))

        def polya(weights: Floats) -> Floats:
            return _log_polya(counts, total, weights)

        typical = self.concentration * self.usual
        anything = polya(np.full(bins, 0.5))
        harsh = (polya(self.concentration * _lowered(self.usual, by)) for by in _HARSHNESS)
        histograms = np.array([polya(typical), polya(typical / _ODD_LOOSENESS), anything, *harsh])
        best = histograms.max(axis=0)
        mixed = np.sum(_HISTOGRAM_SHARES * np.exp(np.maximum(histograms - best, -60)), axis=0)
        most = counts.max(axis=0)
        constant = most * np.log(1 - _STRAY) + (total - most) * np.log(_STRAY / (bins - 1))
        logs = np.array(
            [
                honest + best + np.log(mixed),
                blind + polya(self.even * 1e6),
                blind + polya(self.usual * max(self.concentration, MOST_COUNT)),
                blind + anything,
                blind + constant - np.log(bins),
                backward + polya(typical[::-1]),
            ],
            np.float32,
        )
        return np.exp(np.maximum(logs - logs.max(axis=0), -60))  # type: ignore[no-any-return]

    def _expected_agreement(self, habits: Habits) -> tuple[Floats, Floats]:
        expected = np.arcsinh(np.float32(self.acuity) * habits.signal)
        spread = np.float32(self.variety) * np.tanh(expected)
        return expected, _chance_variance(habits) + spread * spread

    def _with_histograms(self, sample: Habits, honest: Floats) -> Self:
        total = sample.counts.sum(axis=0, dtype=np.intp)
        usual = _normalised((sample.counts * (honest / total)).sum(axis=1) + self.even)
        # How many honest raters have each count, so that the search does not grow with them.
        longest = MOST_COUNT + len(usual)
        by_count = np.array([np.bincount(row, honest, longest) for row in (*sample.counts, total)])
        by_count[-1] *= -1
        weights = np.append(usual, 1)
        fits = [np.sum(by_count * _log_rising(c * weights, longest)) for c in _CONCENTRATIONS]
        return replace(self, usual=usual, concentration=float(_CONCENTRATIONS[np.argmax(fits)]))

    def _with_acuity(self, sample: Habits, honest: Floats) -> Self:
        found = self
        for _ in range(3):
            expected, variance = found._expected_agreement(sample)
            slope, error = sample.signal / np.cosh(expected), sample.agreement - expected
            weight = honest / variance
            information = np.sum(weight * slope**2) + 0.1
            acuity = max(found.acuity + np.sum(weight * slope * error) / information, 0.01)
            lever = np.tanh(expected) ** 2
            weight = weight * lever / variance
            excess = np.sum(weight * (error**2 - _chance_variance(sample)))
            belief = 2 / _USUAL_VARIETY**4  # as of two raters with endless histories
            square = (excess + belief * _USUAL_VARIETY**2) / (np.sum(weight * lever) + belief)
            square = np.clip(square, 0, _MOST_VARIETY**2) + 1 / (information * acuity**2)
            found = replace(found, acuity=float(acuity), variety=float(min(np.sqrt(square), 1)))
        return found


def _band(habits: Habits) -> Ints:
    return np.minimum(np.log2(habits.votes / 4.5).astype(np.intp), _BANDS - 1)


def _lowered(shares: Floats, by: float) -> Floats:
    normal = NormalDist()
    below = [normal.cdf(normal.inv_cdf(share) + by) for share in np.cumsum(shares)[:-1]]
    return np.diff([0, *below, 1]) + 1e-9  # type: ignore[no-any-return]


def _normalised(weights: Floats) -> Floats:
    return weights / weights.sum(axis=0)


def _chance_variance(habits: Habits) -> Floats:
    return 1 / (habits.votes - 2.5)


def _log_normal(error: Floats, variance: Floats) -> Floats:
    return -(error * error / variance + np.log(variance)) / 2


def _log_rising(weights: Floats, longest: int) -> Floats:
    """(weights, longest): the logarithm of w (w + 1) ... (w + n - 1), for n from 0."""
    logs = np.log(weights[:, None] + np.arange(longest))
    return np.cumsum(logs, axis=1) - logs


def _log_polya(counts: Ints, total: Ints, weights: Floats) -> Floats:
    """The log probability of one sequence with these counts, under a Dirichlet prior."""
    table = _log_rising(np.append(weights, weights.sum()), MOST_COUNT + len(weights))
    table = table.astype(np.float32)
    found = -table[-1].take(total)
    for row, count in zip(table, counts, strict=False):
        found += row.take(count)
    return found  # type: ignore[no-any-return]
