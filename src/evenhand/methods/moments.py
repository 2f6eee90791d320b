"""Weighted sums by item or rater, which the formulas share."""

from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Floats, Ints, sums_by
from evenhand.errors import EvenhandError
from evenhand.votes.table import VoteLog, Votes


@dataclass(frozen=True)
class Moments:
    """Arrays by item code. An item with no vote has size 0, and NaN for the rest."""

    size: Floats  # Kish's effective number of votes: the count, where weights are equal
    mean: Floats
    variance: Floats  # divided by the size, not by one less

    @property
    def freedom(self) -> Floats:
        """Degrees of freedom; NaN for a single vote, also when made of rounded shares."""
        return np.where(self.size > 1 + 1e-6, self.size - 1, np.nan)

    @property
    def sample_sd(self) -> Floats:
        return np.asarray(np.sqrt(self.variance * self.size / self.freedom))


def mass(votes: Votes) -> Floats:
    """How much each row weighs, after repeats, counts and weights."""
    counted = votes.counted().astype(np.float64)
    return counted if votes.weight is None else counted * votes.weight


def ratio(above: Floats, below: Floats, otherwise: float = np.nan) -> Floats:
    quotient = np.full(len(above), otherwise, dtype=float)
    return np.asarray(np.divide(above, below, out=quotient, where=below > 0))


def average_by(codes: Ints, values: Floats, weights: Floats, groups: int) -> Floats:
    """The weighted average of each group, NaN where it has no weight."""
    return ratio(sums_by(codes, weights * values, groups), sums_by(codes, weights, groups))


def item_moments(log: VoteLog) -> Moments:
    votes, items = log.votes, log.n_items
    weights = mass(votes)
    size = total = sums_by(votes.item, weights, items)
    if votes.weight is not None:
        size = ratio(total**2, sums_by(votes.item, weights * votes.weight, items), 0)
    mean = ratio(sums_by(votes.item, weights * votes.rating, items), total)
    squares = weights * (votes.rating - mean[votes.item]) ** 2
    return Moments(size, mean, ratio(sums_by(votes.item, squares, items), total))


def rater_codes(log: VoteLog, method: str) -> Ints:
    """Rater codes by vote, with 0 for the unnamed."""
    if log.votes.user is None:
        raise EvenhandError(f"{method} needs a user column.")
    return log.votes.user.astype(np.intp) + 1
