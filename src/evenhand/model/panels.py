"""Panels: groups of raters and items that share no vote with the rest.

Within a panel, generous raters and good items look the same. The sweeps split a panel's level
between the two as if its members were independent, and are too sure of the split. Here the split
follows how much raters and items each vary, and what stays unknown goes into the intervals.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.compiled import inline, kernel
from evenhand.model.raters import RaterPrior, activity
from evenhand.model.scores import Adjustment
from evenhand.model.shards import OFFSET, SPREAD, Shard
from evenhand.model.solver import Model


@dataclass(frozen=True)
class Forest:
    """Each item's link toward the first item of its panel. Adding two joins their panels."""

    parent: Ints

    def __add__(self, other: Self) -> Self:
        parent = self.parent.copy()
        pairs = np.stack([np.arange(len(parent), dtype=np.int32), other.parent], axis=1).ravel()
        _join(np.arange(0, len(pairs) + 1, 2), pairs, np.ones(len(pairs), np.float32), parent)
        return type(self)(parent)


def _forest(shard: Shard, n_items: int) -> Forest:
    parent = np.arange(n_items, dtype=np.int32)
    _join(shard.starts, shard.votes.item, shard.weight, parent)
    return Forest(parent)


@inline
def _root(parent: Ints, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@kernel
def _join(starts: Ints, item: Ints, weight: Floats, parent: Ints) -> None:
    """Join the items within each run of rows, then point every item at its root."""
    for r in range(len(starts) - 1):
        first = -1
        for v in range(starts[r], starts[r + 1]):
            if weight[v] > 0:
                other = _root(parent, item[v])
                first = other if first < 0 else first
                if first != other:
                    parent[max(first, other)] = min(first, other)
                    first = min(first, other)
    for i in range(len(parent)):
        parent[i] = parent[parent[i]]


def generosity(shard: Shard, prior: RaterPrior, quality: float) -> Floats:
    """By rater, in units of quality: how much more than their like they give such an item."""
    typical, by_activity = prior.mean[:, OFFSET] + quality * prior.mean[:, SPREAD]
    felt = shard.traits[:, OFFSET] + quality * shard.traits[:, SPREAD]
    usual = typical + by_activity * activity(np.diff(shard.starts))
    return (felt - usual) / prior.mean[0, SPREAD]  # type: ignore[no-any-return]


def rater_variance(model: Model) -> float:
    """Of generosity toward the average item."""
    toward = np.array([1, model.prior.overall, 0]) / model.raters.mean[0, SPREAD]
    return float(toward @ model.raters.covariance @ toward)


def _rater_sums(shard: Shard, panel: Ints, prior: RaterPrior, quality: float) -> Floats:
    """(3, panels): raters, their votes, and their generosity toward an item of this quality."""
    votes, home = shard.per_rater(shard.weight), panel[shard.votes.item[shard.starts[:-1]]]
    columns = np.minimum(votes, 1), votes, generosity(shard, prior, quality)
    return np.array([np.bincount(home, column, panel.max() + 1) for column in columns])


@dataclass(frozen=True)
class Panels:
    panel: Ints  # by item
    count: int  # panels with votes
    largest_share: float  # of the votes
    adjustment: Adjustment


def find_panels(model: Model) -> Panels:
    n_items, raters = len(model.quality), model.raters
    if not model.census.returning:
        return Panels(np.zeros(n_items, np.intp), 1, 1.0, Adjustment.none(n_items))
    parent = model.shards.total(_forest, n_items).parent
    panel = (np.cumsum(parent == np.arange(n_items)) - 1)[parent]
    votes = np.bincount(panel, model.census.votes)
    count, largest = int(np.count_nonzero(votes)), float(votes.max() / votes.sum())
    if count == 1 or not raters.active[OFFSET]:
        return Panels(panel, count, largest, Adjustment.none(n_items))
    return Panels(panel, count, largest, _adjustment(model, panel))


def _adjustment(model: Model, panel: Ints) -> Adjustment:
    overall = model.prior.overall
    n_raters, votes, generous = model.shards.total(_rater_sums, panel, model.raters, overall)
    n_items, n_raters = np.bincount(panel), np.maximum(n_raters, 1)
    share = votes / votes.sum()
    # The sweeps are exact where votes form no loop.
    loops = np.clip(1 - (n_items + n_raters - 1) / np.maximum(votes, 1), 0, 1)
    by_item, by_rater = model.prior.variance, rater_variance(model)

    quality = np.bincount(panel, model.quality) / n_items
    quality -= share @ quality
    level = quality + generous / n_raters
    level -= share @ level
    of_items, of_raters = by_item / n_items, by_rater / n_raters
    # Panels may differ by more than their members explain: then the members are alike.
    say = loops * (1 - share)
    excess = level**2 / np.maximum(1 - share, 0.1) - of_items - of_raters
    shared = max(say @ excess, 0) / (say.sum() + 1e-9) / (by_item + by_rater)
    own = of_items + of_raters
    of_items, of_raters = of_items + shared * by_item, of_raters + shared * by_rater

    to_items = of_items / (of_items + of_raters)
    shift = loops * (to_items * level - quality)
    known = np.bincount(panel, model.items.doubt) / n_items**2
    # What members share may be all the raters' doing or all the items', in every panel alike.
    alike = 1 - own / (of_items + of_raters)
    one_sided = np.maximum(to_items, 1 - to_items) ** 2 * (level**2 + of_items + of_raters) / 2
    doubt = (1 - alike) * to_items * of_raters + alike * one_sided
    doubt = np.sqrt(loops) * np.maximum(doubt - known, 0)
    # Scores are relative to the whole crowd, of which each panel is a part.
    doubt = doubt * (1 - 2 * share) + share**2 @ doubt
    by_panel = np.array([shift - share @ shift, np.maximum(doubt, 0)], np.float32)
    return Adjustment(*by_panel[:, panel])
