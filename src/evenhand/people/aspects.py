"""Raters' bias per aspect: offset in an aspect = the rater's general offset + their bias there.

Arrays are (aspects, users): what votes say of each offset, as a precision and precision * value.
"""

from typing import NamedTuple

from evenhand.arrays import Floats
from evenhand.model.variances import improved_variance, marginal

_USUAL_VARIANCE = 0.25**2
_ROUNDS = 12


class Biases(NamedTuple):
    bias: Floats  # posterior means, adding up to zero for each user
    variance: float


def aspect_biases(precision: Floats, said: Floats) -> Biases:
    """Both variances are learned, so biases shrink to nothing where raters have none."""
    general = special = _USUAL_VARIANCE
    for _ in range(_ROUNDS):
        gradient, information = marginal(precision, said, special)
        common, firmness = marginal(information.sum(axis=0), gradient.sum(axis=0), general)
        doubt = general * (1 - general * firmness)
        gradient -= information * (general * common)
        information *= 1 - information * doubt
        bias = special * gradient
        general = improved_variance(general, common, firmness, _USUAL_VARIANCE)
        special = improved_variance(special, gradient.ravel(), information, _USUAL_VARIANCE)
    return Biases(bias - bias.mean(axis=0), special)
