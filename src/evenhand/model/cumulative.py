"""The cumulative probit link: a vote is the level between whose cut points the feeling falls."""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.compiled import kernel
from evenhand.model.link import Feeling, Link, Surprise
from evenhand.model.special import FAR, ONE, TINY, ZERO, density_and_below, density_and_tail, single

PRIOR_VOTES = 2.0  # spread over all levels, so that an unused level keeps a finite place
_LEAST_GAP = 2e-4  # float32 could not tell closer cuts apart
_LEAST_SLIP, _MOST_SLIP = 1e-3, 0.2
_USUAL_SLIP = 0.02  # the mean of an exponential prior: a small log cannot tell slips from noise


@dataclass(frozen=True)
class Cumulative(Link):
    name = "cumulative"

    @classmethod
    def matching(cls, shares: Floats, slip: float) -> Self:
        return cls(np.array([NormalDist().inv_cdf(p) for p in np.cumsum(shares)[:-1]]), slip)

    def surprise(self, level: Ints, feeling: Feeling, weight: Floats) -> tuple[Surprise, Floats]:
        edges = np.concatenate([[-1e6], self.cuts, [1e6]]).astype(np.float32)
        lower, upper = np.empty((2, len(level)), np.float32)
        _look_up_edges(level, edges, lower, upper)
        found = Surprise.empty(len(level))
        floor = single(self.slip / self.n_levels)
        _compare(lower, upper, *feeling, single(1 - self.slip), floor, *found)
        sums = np.zeros((self.n_levels, 8))
        _sum_by_level(level, weight, lower, upper, found.chance, sums)
        return found, sums

    def improved(self, sums: Floats) -> Self:
        n = self.n_levels
        anyone = Feeling(*np.array([[0.0], [0.5], [0.5]], np.float32).repeat(n, axis=1))
        prior_weight = np.full(n, PRIOR_VOTES / n, np.float32)
        prior = replace(self, slip=0.0).surprise(np.arange(n, dtype=np.uint8), anyone, prior_weight)
        low, high, low2, high2, both = (sums + prior[1]).T[:5]
        information = np.diag(high2[:-1] + low2[1:] + 1e-9)
        information -= np.diag(both[1:-1], 1) + np.diag(both[1:-1], -1)
        step = reshaping_step(self.cuts, high[:-1] - low[1:], information)
        gaps = np.diff(self.cuts)
        new_gaps = np.clip(gaps + np.diff(step), np.maximum(gaps / 2, _LEAST_GAP), gaps * 2)
        cuts = np.concatenate([[0], np.cumsum(new_gaps)])
        cuts += np.average(self.cuts + step - cuts, weights=np.diag(information))
        return replace(self, cuts=cuts, slip=improved_slip(self.slip, n, *sums.sum(axis=0)[5:]))

    def probabilities(self, feeling: Feeling) -> Floats:
        below = np.ones((self.n_levels, len(feeling.mean)), np.float32)
        _below_cuts(self.cuts.astype(np.float32), *feeling, below)
        below[1:] -= below[:-1].copy()
        return np.maximum(below, 0) * (1 - self.slip) + self.slip / self.n_levels


def reshaping_step(cuts: Floats, gradient: Floats, information: Floats) -> Floats:
    """The Newton step, less the part that moves or stretches all cuts together."""
    if len(cuts) <= 2:
        return np.zeros(len(cuts))
    whole = np.stack([np.ones(len(cuts)), cuts], axis=1)
    shared = whole @ np.linalg.solve(whole.T @ information @ whole, whole.T @ gradient)
    return np.clip(np.linalg.solve(information, gradient) - shared, -0.5, 0.5)  # type: ignore[no-any-return]


def improved_slip(slip: float, levels: int, votes: float, inverse: float, inverse2: float) -> float:
    """A Newton step, from the weighted sums of 1, 1/chance and 1/chance**2."""
    if slip == 0:
        return 0.0
    gradient = inverse / levels - votes - 1 / _USUAL_SLIP
    information = inverse2 / levels**2 - 2 * inverse / levels + votes
    moved = slip + 0.7 * gradient * (1 - slip) / (information + 1 / slip)
    return float(np.clip(np.clip(moved, slip / 2, slip * 2), _LEAST_SLIP, _MOST_SLIP))


@kernel
def _look_up_edges(level: Ints, edges: Floats, lower: Floats, upper: Floats) -> None:
    for v in range(len(level)):
        lower[v] = edges[level[v]]
        upper[v] = edges[level[v] + 1]


@kernel
def _compare(
    lower: Floats,
    upper: Floats,
    mean: Floats,
    doubt: Floats,
    noise: Floats,
    keep: float,
    floor: float,
    chance: Floats,
    slope: Floats,
    curvature: Floats,
    stretch: Floats,
    stiffness: Floats,
) -> None:
    """Fill in a Surprise. `lower` and `upper` become the size of its derivative in each cut."""
    for v in range(len(mean)):
        unit = ONE / np.sqrt(doubt[v] + noise[v])
        # The near edge stops short of the far one, so that a wild vote still has some mass.
        a = min(max((lower[v] - mean[v]) * unit, -FAR), FAR - ONE)
        b = min(max((upper[v] - mean[v]) * unit, ONE - FAR), FAR)
        density_a, tail_a = density_and_tail(a)
        density_b, tail_b = density_and_tail(b)
        mass = ONE - tail_a - tail_b if a * b < ZERO else abs(tail_a - tail_b)
        mass = max(mass, TINY)
        at_a, at_b = density_a / mass, density_b / mass
        pull, widen = at_a - at_b, a * at_a - b * at_b
        bend = widen * (widen + ONE) - a * a * a * at_a + b * b * b * at_b
        # A vote counts as far as it is no slip. Exact second derivatives would not stay positive.
        chance[v] = keep * mass + floor
        meant = keep * mass / chance[v]
        slope[v] = meant * pull * unit
        curvature[v] = meant * min(max(pull * pull - widen, ZERO), ONE) * unit * unit
        stretch[v] = meant * widen
        stiffness[v] = meant * max(bend, ZERO)
        lower[v] = meant * at_a * unit
        upper[v] = meant * at_b * unit


@kernel
def _sum_by_level(
    level: Ints, weight: Floats, lower: Floats, upper: Floats, chance: Floats, sums: Floats
) -> None:
    for v in range(len(level)):
        k, w = level[v], np.float64(weight[v])
        low, high, inverse = lower[v], upper[v], ONE / chance[v]
        sums[k, 0] += w * low
        sums[k, 1] += w * high
        sums[k, 2] += w * low * low
        sums[k, 3] += w * high * high
        sums[k, 4] += w * low * high
        sums[k, 5] += w
        sums[k, 6] += w * inverse
        sums[k, 7] += w * inverse * inverse


@kernel
def _below_cuts(cuts: Floats, mean: Floats, doubt: Floats, noise: Floats, below: Floats) -> None:
    for k in range(len(cuts)):
        cut, row = cuts[k], below[k]
        for v in range(len(mean)):
            row[v] = density_and_below((cut - mean[v]) / np.sqrt(doubt[v] + noise[v]))[1]
