"""The search among the curves λᵢ = a + (1 − a)·b^(i−1)."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from evenhand.arrays import Floats
from evenhand.bandwagon.schedules import Schedule

# A curve is a point: a^(2/3), since low floors differ most, and log(−log b).
_LIMITS = np.array([[0.0, 1.0], [np.log(0.002), np.log(1.5)]])
_FIRST_BOX = np.array([[0.0, 0.95], [np.log(0.004), np.log(0.8)]])
# The curves that make votes cling lie in a valley too narrow for that grid.
CLINGING_BOX = np.array([[0.0, 0.36], [np.log(0.027), np.log(0.12)]])
_POINTS = (9, 7)  # with λ = 1 they fill eight vector registers
_SUSPICIOUS = 2.2
_PLAUSIBLE = 5.0  # the gain that a curve may lack and still be searched around

# From floors and decays to (2, curves): each gain, and the part of it that drift cannot mimic.
Gains = Callable[[Floats, Floats], Floats]


def _floor_and_decay(points: Floats) -> tuple[Floats, Floats]:
    return points[0] ** 1.5, np.exp(-np.exp(points[1]))


def _schedule(point: Floats) -> Schedule:
    floor, decay = _floor_and_decay(np.clip(point, *_LIMITS.T))
    return Schedule(round(float(floor), 4), round(float(decay), 5))


@dataclass(frozen=True)
class Search:
    """An even grid of curves, each with its gain: the log-likelihood ratio against λ = 1."""

    box: Floats  # (2, 2): the ends of each axis
    points: Floats  # (2, curves)
    gains: Floats
    clinging: float  # the part of the best gain that drift cannot mimic

    @classmethod
    def of(cls, gains: Gains, box: Floats = _FIRST_BOX) -> Self:
        axes = (
            np.linspace(ends[0], ends[1], count) for ends, count in zip(box, _POINTS, strict=True)
        )
        points = np.array(np.meshgrid(*axes)).reshape(2, -1)
        found, part = gains(*_floor_and_decay(np.column_stack([points, [1, 0]])))
        # Noise that changes with position can give even λ = 1 a gain, which is no sign of herding.
        return cls(box, points, found[:-1] - max(found[-1], 0), float(part[found[:-1].argmax()]))

    def closer(self, gains: Gains, rounds: int) -> Self:
        """Search again around the plausible curves, until the grid resolves them."""
        search = self
        for _ in range(rounds):
            near = search.points[:, search.gains >= search.gain - _PLAUSIBLE]
            step = np.diff(search.box)[:, 0] / (np.array(_POINTS) - 1)
            box = np.column_stack([near.min(axis=1) - step, near.max(axis=1) + step])
            box = np.clip(box, _LIMITS[:, :1], _LIMITS[:, 1:])
            if np.prod(np.diff(box) / np.diff(search.box)) > 0.8:
                break
            search = self.of(gains, box)
        return search

    @property
    def gain(self) -> float:
        return float(self.gains.max())

    @property
    def favoured(self) -> bool:
        """Whether the average curve is likelier than no herding, and the best one clearly so.
        In a log that tells nothing, the first alone would hold half of the time."""
        average = np.logaddexp.reduce(self.gains) - np.log(len(self.gains))
        return bool(average > 0 and self.gain > _SUSPICIOUS)

    def _moments(self) -> tuple[Floats, Floats]:
        belief = np.exp(self.gains - self.gain)
        mean = self.points @ belief / belief.sum()
        gaps = self.points - mean[:, None]
        return mean, gaps * belief @ gaps.T / belief.sum()

    @property
    def likeliest(self) -> Schedule:
        """The posterior mean."""
        return _schedule(self._moments()[0])

    def rivals(self) -> list[Schedule]:
        """Four curves with the posterior's mean and covariance."""
        mean, covariance = self._moments()
        values, vectors = np.linalg.eigh(covariance)
        steps = (vectors * np.sqrt(2 * np.maximum(values, 0))).T
        return [_schedule(mean + side * step) for step in steps for side in (-1, 1)]

    def band(self, positions: Floats, confidence: float) -> tuple[Floats, Floats]:
        """The least and the greatest λ of the curves that the votes do not rule out."""
        least = max(self.gain, 0) - NormalDist().inv_cdf((1 + confidence) / 2) ** 2 / 2
        curves = [_schedule(point).at(positions) for point in self.points.T[self.gains >= least]]
        if least <= 0:
            curves.append(np.ones(len(positions)))
        return np.min(curves, axis=0), np.max(curves, axis=0)
