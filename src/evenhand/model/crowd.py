"""The reference crowd, and the vote it would give an item of any quality.

The crowd is the log's raters, weighted by trust times votes. Raters with like traits are pooled
into cells, each a normal distribution that keeps their doubts and differences.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evenhand.arrays import Floats
from evenhand.compiled import inline, kernel
from evenhand.model.expected import ExpectedVotes, between
from evenhand.model.raters import RaterPrior
from evenhand.model.shards import (
    NOISE,
    OFFSET,
    OFFSET_SPREAD_COV,
    OFFSET_VAR,
    SPREAD,
    SPREAD_VAR,
    Shard,
)

_BINS = (9, 5, 5)  # of offset, spread and noise
_REACH = 2.5  # standard deviations of a trait that the bins span, either way
_QUALITIES = 257
_NOISES = np.linspace(-1.5, 1.5, 13)
_KNEE = 4.0  # item standard deviations within which half of the grid lies


def crowd_sums(shard: Shard, prior: RaterPrior) -> Floats:
    """(cells, 8): the weight, and weighted sums of the traits and their products."""
    sums = np.zeros((int(np.prod(_BINS)), 8))
    per_bin = np.array(_BINS) / (2 * _REACH * np.sqrt(np.diag(prior.covariance) + 1e-4))
    weight = shard.per_rater(shard.weight)
    # Tastes for genres scatter a rater's votes as doubt about their offset would.
    tastes = 0 * weight if shard.shift is None else shard.per_rater(shard.weight * shard.shift**2)
    _pool(shard.traits, weight, tastes, prior.mean[0], per_bin, sums)
    return sums


@kernel
def _pool(
    traits: Floats, weight: Floats, tastes: Floats, usual: Floats, per_bin: Floats, sums: Floats
) -> None:
    for r in range(len(weight)):
        cell = 0
        for k in range(3):
            place = (traits[r, k] - usual[k]) * per_bin[k] + _BINS[k] / 2
            cell = cell * _BINS[k] + int(min(max(place, 0), _BINS[k] - 1))
        w, offset, spread = weight[r], traits[r, OFFSET], traits[r, SPREAD]
        sums[cell, 0] += w
        sums[cell, 1] += w * offset
        sums[cell, 2] += w * spread
        sums[cell, 3] += w * traits[r, NOISE]
        sums[cell, 4] += w * (offset * offset + traits[r, OFFSET_VAR]) + tastes[r]
        sums[cell, 5] += w * (offset * spread + traits[r, OFFSET_SPREAD_COV])
        sums[cell, 6] += w * (spread * spread + traits[r, SPREAD_VAR])
        sums[cell, 7] += w * traits[r, NOISE] ** 2


@dataclass(frozen=True)
class Curve:
    """The crowd's mean vote and mean squared vote, by an item's log noise and quality."""

    table: Floats  # (noises, qualities, 2)
    centre: float
    knee: float

    @classmethod
    def of(cls, sums: Floats, votes: ExpectedVotes, centre: float, sd: float, noisy: bool) -> Self:
        """From `crowd_sums`. `noisy` says whether items have a noise of their own."""
        cells = sums[sums[:, 0] > 0]
        weight = cells[:, 0] / cells[:, 0].sum()
        offset, spread, noise, oo, os, ss, nn = (cells[:, 1:] / cells[:, :1]).T
        place = np.linspace(-1, 1, _QUALITIES)[:, None] * (1 - 1 / _QUALITIES)
        quality = centre + _KNEE * sd * place / (1 - np.abs(place))
        mean = offset + spread * quality
        doubt = np.maximum(oo + (2 * os + ss * quality) * quality - mean**2, 0)
        noise = np.broadcast_to(noise + (nn - noise**2) / 2, mean.shape)
        own = _NOISES[:, None, None] if noisy else np.zeros((1, 1, 1))
        voted = votes.moments(mean, doubt + np.exp(2 * (noise + own)))
        table = np.einsum("mnqc,c->nqm", voted, weight)
        # Far out, the doubt about spreads could bend the curve back.
        table[:, _QUALITIES // 2 :, 0] = np.maximum.accumulate(table[:, _QUALITIES // 2 :, 0], 1)
        table[:, _QUALITIES // 2 :: -1, 0] = np.minimum.accumulate(
            table[:, _QUALITIES // 2 :: -1, 0], 1
        )
        table = np.broadcast_to(table, (len(_NOISES), _QUALITIES, 2))
        return cls(np.array(table, np.float64, order="C"), centre, _KNEE * sd)

    def vote(self, quality: Floats, noise: Floats | float = 0.0) -> Floats:
        """The crowd's mean vote on items of this quality and log noise, of any shape."""
        quality, noise = np.broadcast_arrays(quality, noise)
        voted = np.empty(quality.size)
        qualities, noises = (np.array(values, np.float64).ravel() for values in (quality, noise))
        _votes(self.table, self.centre, self.knee, qualities, noises, voted)
        return voted.reshape(quality.shape)

    def quality(self, vote: Floats, noise: Floats) -> Floats:
        """The inverse of `vote`, for one entry per item."""
        quality = np.empty(len(vote))
        _qualities(self.table, self.centre, self.knee, vote, noise.astype(np.float64), quality)
        return quality


@inline
def on_curve(
    table: Floats, centre: float, knee: float, quality: float, noise: float
) -> tuple[float, float]:
    place = (quality - centre) / (knee + abs(quality - centre)) / (1 - 1 / _QUALITIES)
    row = (noise - _NOISES[0]) / (_NOISES[1] - _NOISES[0])
    return between(table, row, (place + 1) * ((_QUALITIES - 1) / 2))


@kernel
def _votes(
    table: Floats, centre: float, knee: float, quality: Floats, noise: Floats, voted: Floats
) -> None:
    for i in range(len(quality)):
        voted[i] = on_curve(table, centre, knee, quality[i], noise[i])[0]


@kernel
def _qualities(
    table: Floats, centre: float, knee: float, vote: Floats, noise: Floats, quality: Floats
) -> None:
    for i in range(len(vote)):
        row = (noise[i] - _NOISES[0]) / (_NOISES[1] - _NOISES[0])
        column, stride = 0, (_QUALITIES - 1) // 2
        while stride:
            column += stride * (between(table, row, float(column + stride))[0] < vote[i])
            stride //= 2
        low, high = between(table, row, float(column))[0], between(table, row, column + 1.0)[0]
        further = min(max((vote[i] - low) / (high - low + 1e-30), 0.0), 1.0)
        place = (2 * (column + further) / (_QUALITIES - 1) - 1) * (1 - 1 / _QUALITIES)
        quality[i] = centre + knee * place / (1 - abs(place))
