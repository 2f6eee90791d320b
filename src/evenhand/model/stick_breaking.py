"""The stick-breaking link of Lees and Welty, *Discovering User Bias in Ordinal Voting Systems*.

A rater climbs the scale from the bottom, and stops at level m with chance sigmoid(cut m - feeling).
The feeling is normal, and is integrated out by the trapezoid rule.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from evenhand.arrays import Floats, Ints
from evenhand.compiled import inline, kernel
from evenhand.model.cumulative import PRIOR_VOTES, improved_slip, reshaping_step
from evenhand.model.link import Feeling, Link, Surprise

SOFTNESS = 0.2  # the unit of the sigmoid, where all feelings together have variance 1
_REACH, _STEP = 8.0, 0.02  # of the feelings at which the formula is tabulated
_GRID = np.linspace(-_REACH, _REACH, round(2 * _REACH / _STEP) + 1)
_NODES = np.linspace(-4.8, 4.8, 33)  # in standard deviations


def _normal(places: Floats) -> Floats:
    density = np.exp(-(places**2) / 2)
    return density / density.sum()  # type: ignore[no-any-return]


_NODE_WEIGHTS = _normal(_NODES)


def _sigmoid(x: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -x))


def stick_breaking(z: ArrayLike, cuts: ArrayLike) -> Floats:
    """The probability of each level at the rating z, along a new last axis.

    This is the paper's formula with two corrections: the distance to a cut keeps its sign, and
    the top level takes the rest of the stick.
    """
    distance = np.append(np.asarray(cuts, float), np.inf) - np.asarray(z, float)[..., None]
    chances = _sigmoid(distance)
    chances[..., 1:] *= np.cumprod(_sigmoid(-distance[..., :-1]), axis=-1)
    return chances


@dataclass(frozen=True)
class StickBreaking(Link):
    """Its cuts need not ascend: a level that few choose has a low one."""

    name = "stick-breaking"

    @classmethod
    def matching(cls, shares: Floats, slip: float) -> Self:
        stick, cuts = _normal(_GRID), np.zeros(len(shares) - 1)
        for level in range(len(cuts)):
            for step in _REACH * 0.5 ** np.arange(1, 40):  # bisection
                taken = stick * _sigmoid((cuts[level] - _GRID) / SOFTNESS)
                cuts[level] += step if taken.sum() < shares[level] else -step
            stick = stick - taken
        return cls(cuts, slip)

    @cached_property
    def _table(self) -> Floats:
        """(grid, levels)."""
        return stick_breaking(_GRID / SOFTNESS, self.cuts / SOFTNESS)

    def surprise(self, level: Ints, feeling: Feeling, weight: Floats) -> tuple[Surprise, Floats]:
        """The sums are (levels, grid + 3): where each level's voters probably felt, then the three
        sums for the slip."""
        found, sums = Surprise.empty(len(level)), np.zeros((self.n_levels, len(_GRID) + 3))
        by_level = np.ascontiguousarray(self._table.T)
        _compare(level, weight, *feeling, by_level, float(self.slip), *found, sums)
        return found, sums

    def improved(self, sums: Floats) -> Self:
        """Given the feelings, each cut is a logistic regression of its own."""
        anyone = self._table.T * _normal(_GRID)
        felt = sums[:, :-3] + anyone / anyone.sum(axis=1)[:, None] * (PRIOR_VOTES / self.n_levels)
        reached = np.cumsum(felt[::-1], axis=0)[:0:-1]
        stops = _sigmoid((self.cuts[:, None] - _GRID) / SOFTNESS)
        gradient = (felt[:-1] - reached * stops).sum(axis=1) / SOFTNESS
        information = (reached * stops * (1 - stops)).sum(axis=1) / SOFTNESS**2
        step = reshaping_step(self.cuts, gradient, np.diag(information + 1e-9))
        slip = improved_slip(self.slip, self.n_levels, *sums[:, -3:].sum(axis=0))
        return replace(self, cuts=self.cuts + np.clip(step, -SOFTNESS, SOFTNESS), slip=slip)

    def probabilities(self, feeling: Feeling) -> Floats:
        chances = np.zeros((len(feeling.mean), self.n_levels))
        _average(*feeling, self._table, chances)
        chances = chances.T * (1 - self.slip) + self.slip / self.n_levels
        return np.ascontiguousarray(chances, np.float32)


@inline
def _on_grid(feeling: float) -> tuple[int, float]:
    """The grid point below a feeling, and how far it lies toward the next."""
    place = min(max((feeling + _REACH) / _STEP, 0.0), 2 * _REACH / _STEP - 1e-6)
    return int(place), place - int(place)


@kernel
def _compare(
    level: Ints,
    weight: Floats,
    mean: Floats,
    doubt: Floats,
    noise: Floats,
    table: Floats,
    slip: float,
    chance: Floats,
    slope: Floats,
    curvature: Floats,
    stretch: Floats,
    stiffness: Floats,
    sums: Floats,
) -> None:
    """Derivatives of a normal average are moments of the posterior over its nodes."""
    for v in range(len(level)):
        formula, felt, sd = table[level[v]], sums[level[v]], np.sqrt(doubt[v] + noise[v])
        mass, first, second, fourth = 1e-300, 0.0, 0.0, 0.0
        for k in range(len(_NODES)):
            x = _NODES[k]
            at, on = _on_grid(mean[v] + sd * x)
            part = _NODE_WEIGHTS[k] * ((1 - on) * formula[at] + on * formula[at + 1])
            mass += part
            first += part * x
            second += part * x * x
            fourth += part * x * x * x * x
        first, second, fourth = first / mass, second / mass, fourth / mass
        probability = (1 - slip) * mass + slip / len(table)
        meant = (1 - slip) * mass / probability  # as under the cumulative link
        chance[v] = max(probability, 1e-30)
        slope[v] = meant * first / sd
        curvature[v] = meant * max(1 - second + first * first, 0.0) / (sd * sd)
        stretch[v] = meant * (second - 1)
        stiffness[v] = meant * max(2 * second + second * second - fourth, 0.0)
        for k in range(len(_NODES)):
            at, on = _on_grid(mean[v] + sd * _NODES[k])
            share = weight[v] * meant * _NODE_WEIGHTS[k] / mass
            felt[at] += share * (1 - on) * formula[at]
            felt[at + 1] += share * on * formula[at + 1]
        inverse = 1.0 / chance[v]
        felt[-3] += weight[v]
        felt[-2] += weight[v] * inverse
        felt[-1] += weight[v] * inverse * inverse


@kernel
def _average(mean: Floats, doubt: Floats, noise: Floats, table: Floats, chances: Floats) -> None:
    for v in range(len(mean)):
        sd = np.sqrt(doubt[v] + noise[v])
        for k in range(len(_NODES)):
            at, on = _on_grid(mean[v] + sd * _NODES[k])
            for m in range(table.shape[1]):
                chances[v, m] += _NODE_WEIGHTS[k] * (
                    (1 - on) * table[at, m] + on * table[at + 1, m]
                )
