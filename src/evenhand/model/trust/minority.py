"""A minority taste follows quality no better than random votes do, but it agrees with itself."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.model.parts import Parts
from evenhand.model.shards import Shard
from evenhand.model.trust.habits import quality_without, rows_between, telling_rows

_LEAST_SHARED = 0.01  # of the variance of dissent
_LEAST_EVIDENCE = 7.0  # a log likelihood ratio
# The share of the doubted raters who are in the minority, and how much of the dissenters'
# consensus they follow: more than all of it where spam has diluted it.
_GUESSES = np.array(list(product(np.linspace(0.1, 1, 10) ** 0.5 - 0.02, (1, 1.5, 2.5, 4))))


class Dissent(NamedTuple):
    """What some raters' votes leave unexplained by quality, in each rater's own units."""

    doubt: Floats  # by rater: the chance that they are not honest
    rater: Ints  # by vote, counting these raters only
    item: Ints
    residual: Floats
    shared_error: float  # the part of the residuals' squares that errors in quality explain

    @classmethod
    def of(cls, shard: Shard, who: Ints, doubt: Floats, items: Floats) -> Self:
        rows = rows_between(shard.starts[who], shard.starts[who + 1])
        rater = np.repeat(np.arange(len(who)), np.diff(shard.starts)[who])
        telling = telling_rows(shard)[rows] > 0
        rows, rater = rows[telling], rater[telling]
        votes = np.bincount(rater)

        def mean(values: Floats | Ints) -> Floats:
            return (np.bincount(rater, values) / votes)[rater]

        level, quality = (v[rows] for v in (shard.level, quality_without(shard, items)))
        level, quality = level - mean(level), quality - mean(quality)
        slope = mean(level * quality) / (mean(quality**2) + 1e-6)
        residual, item = level - slope * quality, shard.votes.item[rows]
        variance = mean(residual**2) + 1e-6
        shared_error = float(np.sum(np.minimum(slope**2 / items[item, 0] / variance, 1)))
        return cls(doubt, rater, item, residual / np.sqrt(variance), shared_error)


@dataclass(frozen=True)
class Minority:
    """The dissenters' consensus."""

    total: Floats  # by item: the sum of their residuals
    votes: Floats
    shared: float  # the share of a residual's variance that is common to its item
    guess: Floats  # a row of _GUESSES

    @classmethod
    def among(cls, dissent: Parts[Dissent], n_items: int) -> Self | None:
        """None unless the doubted raters clearly follow a consensus."""
        total, votes, squares, shared_error = dissent.total(_sums, n_items)
        # Each item counts by its votes, not its pairs, lest one popular item decide.
        others = np.maximum(votes - 1, 1)
        paired = np.sum(votes[votes > 1]) + 1
        shared = (np.sum(total**2 / others) - np.sum(squares / others)) / paired
        shared -= shared_error / (votes.sum() + 1)
        if shared < _LEAST_SHARED:
            return None
        found = cls(total, votes, float(min(shared, 0.9)), _GUESSES[0])
        evidence = dissent.total(_evidence, found)
        if evidence.max() < _LEAST_EVIDENCE:
            return None
        return cls(total, votes, found.shared, _GUESSES[evidence.argmax()])

    def belonging(self, dissent: Dissent) -> Floats:
        """By rater: the chance that they share the minority's taste."""
        log_odds = self.log_odds(dissent, self.guess[None])[0]
        return np.exp(-np.logaddexp(0, -log_odds))  # type: ignore[no-any-return]

    def log_odds(self, dissent: Dissent, guesses: Floats) -> Floats:
        """(guesses, raters)."""
        total, votes = (
            by_item.take(dissent.item, mode="clip") for by_item in (self.total, self.votes)
        )
        others = (votes - 1) * (dissent.item < len(self.total))  # an update brings new items
        consensus = (
            (others > 0) * (total - dissent.residual) / (1 / self.shared + np.abs(others - 1))
        )
        following, strength = (
            np.bincount(dissent.rater, consensus * values, len(dissent.doubt))
            for values in (dissent.residual, consensus)
        )
        share, gain = guesses.T[:, :, None]
        return np.log(share / (1 - share)) + gain * (following - gain * strength / 2)  # type: ignore[no-any-return]


def _sums(dissent: Dissent, n_items: int) -> tuple[Floats, Floats, Floats, float]:
    total, votes, squares = (
        np.bincount(dissent.item, dissent.residual**k, n_items) for k in (1, 0, 2)
    )
    return total, votes, squares, dissent.shared_error


def _evidence(dissent: Dissent, minority: Minority) -> Floats:
    """For each guess, its log likelihood ratio against there being no minority."""
    doubted = dissent.doubt > 0
    log_odds = minority.log_odds(dissent, _GUESSES)[:, doubted]
    by_rater = np.logaddexp(0, log_odds) + np.log(1 - _GUESSES[:, :1])
    return np.sum(by_rater * dissent.doubt[doubted], axis=1)
