"""Fitting λᵢ = a + (1 − a)·b^(i−1) to estimates by position."""

from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from evenhand.arrays import Floats
from evenhand.bandwagon.schedules import Schedule

_DECAYS = 1500


@dataclass(frozen=True)
class Curve:
    """The best curve, and every curve that the votes do not rule out (by profile likelihood)."""

    schedule: Schedule
    p_value: float  # against λ = 1 throughout, allowing for the search over b
    # (3, curves): each plausible b, with the least and the greatest a that goes with it
    plausible: Floats = field(repr=False)

    @property
    def floor_range(self) -> tuple[float, float]:
        return float(self.plausible[1].min()), float(self.plausible[2].max())

    @property
    def decay_range(self) -> tuple[float, float]:
        return float(self.plausible[0].min()), float(self.plausible[0].max())

    def band(self, position: ArrayLike) -> tuple[Floats, Floats]:
        """The interval for λ at each position, also beyond those observed."""
        decay, least, greatest = self.plausible
        fallen = 1 - decay ** (np.asarray(position, dtype=float)[..., None] - 1)
        return (1 - (1 - least) * fallen).min(axis=-1), (1 - (1 - greatest) * fallen).max(axis=-1)


def fit_curve(position: Floats, lambdas: Floats, precision: Floats, confidence: float) -> Curve:
    """Generalised least squares. For a given b the curve is linear in a, so only b is searched."""
    slowest = 1e-3 / position.max()
    decay = np.concatenate([[0], np.exp(-np.geomspace(6, slowest, _DECAYS))])
    fallen = 1 - decay[:, None] ** (np.maximum(position, 1 + 1e-9) - 1)
    weighted = fallen @ precision
    information, evidence = np.sum(weighted * fallen, axis=1), weighted @ (1 - lambdas)
    free_depth = evidence / information  # of 1 − a
    depth = np.clip(free_depth, 0, 1)
    gain = depth * (2 * evidence - depth * information)  # twice the log-likelihood ratio
    best = gain.argmax()

    threshold = gain[best] - NormalDist().inv_cdf((1 + confidence) / 2) ** 2
    room = np.sqrt(np.maximum(evidence * free_depth - threshold, 0) / information)
    floors = 1 - np.clip([free_depth + room, free_depth - room], 0, 1)
    plausible = np.vstack([decay, floors])[:, gain >= threshold]

    # Davies (1987) bounds the chance that a smooth Gaussian process reaches z, by its length.
    alike = np.sum(weighted[1:] * fallen[:-1], axis=1) / np.sqrt(information[1:] * information[:-1])
    length, z = np.arccos(np.clip(alike, -1, 1)).sum(), np.sqrt(max(gain[best], 0))
    p_value = NormalDist().cdf(-z) + length * np.exp(-(z**2) / 2) / (2 * np.pi) if z else 1.0
    schedule = Schedule(float(1 - depth[best]), float(decay[best])) if z else Schedule()
    return Curve(schedule, min(float(p_value), 1.0), plausible)
