"""What a link is: the way from what a rater feels to the level they choose."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from evenhand.arrays import Floats, Ints


class Feeling(NamedTuple):
    """What raters are expected to feel, one float32 entry per vote."""

    mean: Floats
    doubt: Floats  # the variance of that expectation
    noise: Floats  # the variance of the feeling around it


class Surprise(NamedTuple):
    """How each vote's log probability changes with the feeling, one float32 entry per vote."""

    chance: Floats  # the probability itself
    slope: Floats  # first derivative in the mean
    curvature: Floats  # minus the second derivative in the mean, at least 0
    stretch: Floats  # first derivative in the logarithm of the total standard deviation
    stiffness: Floats  # minus the second derivative in that logarithm, at least 0

    @classmethod
    def empty(cls, votes: int) -> Self:
        return cls(*np.empty((5, votes), np.float32))


@dataclass(frozen=True)
class Link(ABC):
    """Cut points between levels. With probability `slip` a vote is any level at all."""

    name: ClassVar[str]
    cuts: Floats  # (levels - 1,)
    slip: float = 0.0

    @property
    def n_levels(self) -> int:
        return len(self.cuts) + 1

    @classmethod
    @abstractmethod
    def matching(cls, shares: Floats, slip: float) -> Self:
        """The link under which standard normal feelings give each level its share."""

    @abstractmethod
    def surprise(self, level: Ints, feeling: Feeling, weight: Floats) -> tuple[Surprise, Floats]:
        """Compare votes with expectations. Also returns the sums that `improved` needs."""

    @abstractmethod
    def improved(self, sums: Floats) -> Self:
        """One Newton step on the link's own parameters. It neither moves nor stretches the cuts
        as a whole: the mean quality and the noise do that."""

    @abstractmethod
    def probabilities(self, feeling: Feeling) -> Floats:
        """The probability of each level, (levels, votes)."""
