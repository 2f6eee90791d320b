"""Plain counts of a log, which decide what can be fitted at all."""

from typing import NamedTuple

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.compiled import fetch_ahead, kernel
from evenhand.model.shards import nearest_level
from evenhand.votes.table import Catalog, Scale, Votes

RATER_TERMS = frozenset({"offset", "spread", "noise", "audience", "rings", "taste"})


class Census(NamedTuple):
    """Sums over the votes, after repeats and before trust."""

    votes: Floats  # by item
    total: Floats  # by item: the sum of its votes
    levels: Floats  # votes by level
    weights: Floats  # the sum of the stated weights, and of their squares
    returning: int  # rows that follow another row of the same rater
    timed: int  # rows with a time
    placed: int  # rows with a position in a questionnaire

    @property
    def mean(self) -> Floats:
        nothing = np.full(len(self.votes), np.nan)
        return np.asarray(np.divide(self.total, self.votes, out=nothing, where=self.votes > 0))

    @property
    def weight_unit(self) -> float:
        """The stated weight that counts as one vote. Uneven weights then add up to Kish's
        effective number of votes, whatever their unit."""
        return float(self.weights[1] / self.weights[0]) if self.weights[0] > 0 else 1.0


def count(votes: Votes, scale: Scale, n_items: int) -> Census:
    counted = votes.counted().astype(np.float64)
    by_item, levels = np.zeros((n_items, 2)), np.zeros(len(scale.levels))
    _tally(votes.item, votes.rating, nearest_level(votes.rating, scale), counted, by_item, levels)
    weights = np.zeros(2)
    if votes.weight is not None:
        weights = np.array([np.sum(counted * votes.weight.astype(np.float64) ** k) for k in (1, 2)])
    returning = 0
    if votes.user is not None:
        same = (votes.user[1:] == votes.user[:-1]) & (votes.user[1:] >= 0)
        returning = int(np.count_nonzero(same & (votes.item[1:] != votes.item[:-1])))
    timed, placed = (
        0 if column is None else int(np.count_nonzero(column == column))
        for column in (votes.time, votes.position)
    )
    return Census(by_item[:, 0], by_item[:, 1], levels, weights, returning, timed, placed)


@kernel
def _tally(
    item: Ints, rating: Floats, level: Ints, counted: Floats, by_item: Floats, levels: Floats
) -> None:
    for v in range(len(item)):
        fetch_ahead(by_item, item, v)
        by_item[item[v], 0] += counted[v]
        by_item[item[v], 1] += counted[v] * rating[v]
        levels[level[v]] += counted[v]


def impossible_terms(census: Census, catalog: Catalog) -> dict[str, str]:
    """The terms that this log has nothing to fit with, each with the reason."""
    reasons: dict[str, str] = {}
    if np.count_nonzero(census.levels) <= 2:
        reasons |= dict.fromkeys(("noise", "disagreement"), "votes take only two levels")
    if not census.returning:
        reasons |= dict.fromkeys(RATER_TERMS | {"trust"}, "no named rater voted on two items")
    if not census.timed:
        reasons |= dict.fromkeys(("bursts", "herding", "drift"), "no times")
    if not census.placed:
        reasons["attention"] = "no positions"
    if len(catalog.genre_names) < 2:
        reasons |= dict.fromkeys(("genre", "taste"), "no genres to compare")
    if len(catalog.location_names) < 2:
        reasons["location"] = "no locations to compare"
    return reasons
