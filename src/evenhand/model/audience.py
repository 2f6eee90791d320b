"""The company an item keeps: its raters, and the other items that they chose to rate.

Where people pick what they rate, the merit of that company says something of an item whose own
votes are few, and the log shows how much. Where audiences hardly overlap, a generous audience and
a good set of items look alike. Their level is then split as between panels, and with like doubt.
"""

from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.compiled import fetch_ahead, kernel
from evenhand.model.panels import Panels, generosity, rater_variance
from evenhand.model.raters import RaterPrior
from evenhand.model.scores import Adjustment
from evenhand.model.shards import Shard
from evenhand.model.solver import Model
from evenhand.model.variances import marginal

_SURE = 3.0  # standard errors: neighbours share their errors, so the usual test would be too eager
_UNSEEN_ITEMS = 3.0  # a rater with this many other items has half a say


@dataclass(frozen=True)
class Audience:
    slope: float  # of merit on the merit of its company; 0 where the log shows none
    apart: float  # from 0 to 1: how far audiences are too separate to be compared by their votes
    adjustment: Adjustment


def find_audience(model: Model, panels: Panels) -> Audience:
    items, votes = model.items, model.census.votes
    if "audience" not in model.wanted:
        return Audience(0.0, 0.0, Adjustment.none(len(votes)))
    precision, variance = items.evidence.precision, items.width**2

    def centred(values: Floats, weight: Floats) -> Floats:
        """Whole panels are compared elsewhere."""
        if not panels.panel.any():
            return values - np.sum(weight * values) / max(float(weight.sum()), 1e-9)
        total, size = (np.bincount(panels.panel, part) for part in (weight * values, weight))
        return values - (total / np.maximum(size, 1e-9))[panels.panel]

    def in_company(values: Floats) -> tuple[Floats, Floats, Floats]:
        shared = centred(values, votes).astype(np.float32), model.raters, model.prior.overall
        total, generous, size = model.shards.total(company_sums, *shared).T
        return total / (size + 1e-9), generous / (size + 1e-9), size

    merit, generous, size = in_company(model.quality - items.centre)
    say = size / (size + 1)
    residual = items.evidence.shift - precision * items.centre
    gradient, information = marginal(precision, residual, variance)
    company = centred(say * merit, information)
    seen, expected = np.sum(gradient * company), np.sum(information * company**2)
    slope = float(seen / expected - _SURE**2 / seen) if seen > _SURE * np.sqrt(expected) else 0.0

    # An audience is closed as far as the company of its company has the same level again.
    level = centred(merit + generous, size)
    echo = in_company(level)[0]
    agreement = size * echo * level
    closed = np.sum(size * echo**2) * agreement.sum() / (np.abs(agreement).sum() ** 2 + 1e-18)
    closed = np.clip(closed, 0, 1)
    crossing = (1 - closed) * precision.sum() / np.sum((votes > 0) / variance)
    # In a sparse log chance alone makes audiences look half closed, which the power discounts.
    apart = float(closed**4 / (1 + crossing))
    to_items = model.prior.variance / (model.prior.variance + rater_variance(model))
    shift = (1 - apart) * slope * company / (1 + precision * variance)
    shift += apart * say * (to_items * echo - merit)
    typical = np.sum(size * echo**2) / (size.sum() + 1e-9)
    doubt = apart * (say * max(to_items, 1 - to_items)) ** 2 * (echo**2 + typical) / 2
    return Audience(slope, apart, Adjustment(*np.array([shift, doubt], np.float32)))


def company_sums(shard: Shard, values: Floats, prior: RaterPrior, quality: float) -> Floats:
    """(items, 3), summed over each item's raters by their say: the average of `values` over their
    other items, their generosity, and 1."""
    sums, generous = np.zeros((len(values), 3)), generosity(shard, prior, quality)
    _add_company(shard.starts, shard.votes.item, shard.weight, values, generous, sums)
    return sums


@kernel
def _add_company(
    starts: Ints, item: Ints, weight: Floats, values: Floats, generous: Floats, sums: Floats
) -> None:
    for r in range(len(starts) - 1):
        total = size = 0.0
        for v in range(starts[r], starts[r + 1]):
            fetch_ahead(values, item, v)
            fetch_ahead(sums, item, v)
            total += weight[v] * values[item[v]]
            size += weight[v]
        for v in range(starts[r], starts[r + 1]):
            i, others = item[v], size - weight[v]
            per_other = weight[v] / (others + _UNSEEN_ITEMS)
            sums[i, 0] += per_other * (total - weight[v] * values[i])
            sums[i, 1] += per_other * others * generous[r]
            sums[i, 2] += per_other * others
