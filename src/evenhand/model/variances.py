"""Learning how far the members of a population differ, which is how hard each is shrunk.

Each member brings the gradient of the evidence in its prior mean, and the matching information.
At the right variance, the squared gradients and the informations have the same sum.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from evenhand.arrays import Floats

PRIOR_MEMBERS = 1.0  # imagined members of usual size, which keep a variance away from zero
_CONVINCING = 1.64  # standard errors: a one-sided test at 5%


class Support(NamedTuple):
    """An estimate of a variance that may be zero or below, with its standard error."""

    variance: float
    error: float

    @classmethod
    def of(cls, variance: float, seen: float, expected: float, information2: float) -> Self:
        """From the sums of squared gradients, of informations and of squared informations."""
        if information2 < 1e-12:
            return cls(0.0, math.inf)
        return cls(variance + (seen - expected) / information2, math.sqrt(2 / information2))

    @classmethod
    def of_members(cls, variance: float, gradient: Floats, information: Floats) -> Self:
        return cls.of(
            variance, square_sum(gradient), float(information.sum()), square_sum(information)
        )

    @property
    def convincing(self) -> bool:
        return self.variance > _CONVINCING * self.error

    @property
    def at_most(self) -> float:
        return self.variance + _CONVINCING * self.error


def square_sum(values: Floats) -> float:
    # Not `values @ values`, whose rounding depends on the threads of the BLAS library.
    return float(np.einsum("i,i", values, values))


def marginal(
    precision: Floats, residual: Floats, variance: Floats | float
) -> tuple[Floats, Floats]:
    """Each member's gradient and information, from a likelihood with this precision and this
    precision times (its mean less the prior's)."""
    kept = 1 / (1 + precision * variance)
    return residual * kept, precision * kept


def improved_variance(
    variance: float, gradient: Floats, information: Floats, usual: float
) -> float:
    """The update of Fellner and Schall, which stays positive."""
    seen = variance**2 * square_sum(gradient) + PRIOR_MEMBERS * usual
    expected = variance * information.sum() + PRIOR_MEMBERS
    return float(np.clip(seen / expected, variance / 4, variance * 4))
