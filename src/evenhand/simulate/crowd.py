"""How simulated raters turn quality into votes, and what a crowd of them would say."""

from dataclasses import dataclass

import numpy as np
from scipy import special
lazy from scipy.interpolate import RectBivariateSpline

from evenhand.arrays import Floats, Ints

_LOGISTIC_SD = np.pi / np.sqrt(3)
# Grid sizes that keep the crowd's expected vote within about 0.01% of the scale's range.
_THRESHOLD_NODES, _NOISE_NODES, _QUALITY_NODES, _POLARISATION_NODES = 400, 24, 96, 7


@dataclass(frozen=True)
class Crowd:
    """Traits by rater code. A rater feels `spread * (quality + offset + noise * chance)`."""

    offset: Floats
    spread: Floats
    noise: Floats


@dataclass(frozen=True)
class Response:
    """The vote is the level whose cut points enclose what the rater feels."""

    levels: Floats  # (M,)
    cut_points: Floats  # (M - 1,)
    link: str  # the distribution of chance, which has variance 1 under either link

    def vote(
        self,
        crowd: Crowd,
        user: Ints,
        quality: Floats,
        polarisation: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        """Draw votes. `user`, `quality` and `polarisation` have one entry for each."""
        if self.link == "probit":
            felt = rng.standard_normal(len(user))
        else:
            felt = rng.logistic(scale=1 / _LOGISTIC_SD, size=len(user))
        felt *= crowd.noise[user] * polarisation
        felt += quality + crowd.offset[user]
        felt *= crowd.spread[user]
        return self.levels[np.searchsorted(self.cut_points, felt)]

    def chance_below(self, bound: Floats) -> Floats:
        probit = self.link == "probit"
        return np.asarray(special.ndtr(bound) if probit else special.expit(bound * _LOGISTIC_SD))

    def crowd_vote(
        self, crowd: Crowd, weight: Floats, quality: Floats, polarisation: Floats
    ) -> tuple[Floats, Floats]:
        """Mean and standard deviation of the vote on each item, over raters drawn by `weight`.

        A vote is a sum of steps, one for each cut point passed. All raters' steps are pooled on a
        grid of thresholds and noise, so the cost is raters + items, not their product.
        """
        thresholds, noises, steps = self._pooled_steps(crowd, weight / weight.sum())
        qualities = np.sinh(_nodes(np.arcsinh(quality), _QUALITY_NODES))
        widths = np.exp(_nodes(np.log(polarisation), _POLARISATION_NODES))
        bounds = ((qualities[:, None] - thresholds)[..., None] / noises).reshape(len(qualities), -1)
        table = np.stack([self.chance_below(bounds / width) @ steps for width in widths], axis=1)
        first, second = (
            RectBivariateSpline(qualities, np.log(widths), table[..., power]).ev(
                quality, np.log(polarisation)
            )
            for power in range(2)
        )
        mean = np.clip(self.levels[0] + first, self.levels[0], self.levels[-1])
        return mean, np.sqrt(np.maximum(second - first**2, 0))

    def _pooled_steps(self, crowd: Crowd, weight: Floats) -> tuple[Floats, Floats, Floats]:
        """Thresholds (T,), noises (N,), and the steps (T * N, 2) in the vote and its square."""
        outermost = self.cut_points[[0, -1], None] / crowd.spread - crowd.offset
        thresholds = _nodes(outermost, _THRESHOLD_NODES)
        log_noises = _nodes(np.log(crowd.noise), _NOISE_NODES)
        column, right = _between(log_noises, np.log(crowd.noise))
        rises = np.diff((self.levels[:, None] - self.levels[0]) ** [1, 2], axis=0)
        steps = np.zeros((_THRESHOLD_NODES * _NOISE_NODES, 2))
        for cut, rise in zip(self.cut_points, rises, strict=True):
            row, up = _between(thresholds, cut / crowd.spread - crowd.offset)
            for rows, row_weight in ((row, weight * (1 - up)), (row + 1, weight * up)):
                for columns, part in ((column, 1 - right), (column + 1, right)):
                    mass = np.bincount(rows * _NOISE_NODES + columns, row_weight * part, len(steps))
                    steps += mass[:, None] * rise
        return thresholds, np.exp(log_noises), steps


def _nodes(values: Floats, count: int) -> Floats:
    """An even grid that covers the values, also when they are all equal."""
    return np.linspace(values.min(), values.max() + 0.01, count)


def _between(nodes: Floats, values: Floats) -> tuple[Ints, Floats]:
    """The node of an even grid below each value, and how far the value lies toward the next."""
    place = (values - nodes[0]) / (nodes[1] - nodes[0])
    below = np.clip(place.astype(np.int64), 0, len(nodes) - 2)
    return below, place - below
