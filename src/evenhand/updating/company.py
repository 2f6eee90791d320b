"""The audience term of a local update: new votes change the company that their items keep."""

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.model.audience import company_sums
from evenhand.model.fitting import Fitted
from evenhand.model.shards import Shard
from evenhand.model.solver import Model
from evenhand.model.variances import marginal
from evenhand.updating.batches import padded


def sums_of(fitted: Fitted) -> Floats:
    """(2, items): the summed merit of each item's company, and its size. Empty if it has no say."""
    if not fitted.audience.slope:
        return np.zeros((2, 0))
    return fitted.model.shards.total(_sums, fitted.model, _merit(fitted.model))


def moved(
    fitted: Fitted, model: Model, sums: Floats, shards: tuple[Shard, Shard], near: Ints
) -> tuple[Floats, Floats]:
    """The new sums, and the change in each item's shift, once one shard has replaced the other."""
    old, n_items = fitted.model, len(model.quality)
    change = np.zeros(n_items, np.float32)
    if not fitted.audience.slope:
        return sums, change
    now = np.array([padded(row, n_items) for row in sums])
    for shard, sign, by in zip(shards, (-1, 1), (old, model), strict=True):
        if len(shard.level):
            now[:, : len(by.quality)] += sign * _sums(shard, by, _merit(by))
    items = old.items
    information = marginal(items.evidence.precision, items.evidence.shift, items.width**2)[1]
    usual = np.average(sums[0] / (sums[1] + 1), weights=information * (sums[1] > 0) + 1e-12)

    def lean(by: Model, of: Floats, some: Ints) -> Floats:
        total, size = of[:, some]
        company = (total / (size + 1) - usual) * (size > 1e-6)
        return company / (1 + by.items.evidence.precision[some] * by.items.width[some] ** 2)  # type: ignore[no-any-return]

    known = near[near < len(old.quality)]
    change[near] = lean(model, now, near)
    change[known] -= lean(old, sums, known)
    return now, change * np.float32((1 - fitted.audience.apart) * fitted.audience.slope)


def _merit(model: Model) -> Floats:
    merit = model.quality - model.items.centre
    return merit - np.float32(np.average(merit, weights=model.census.votes))


def _sums(shard: Shard, model: Model, merit: Floats) -> Floats:
    return company_sums(shard, merit, model.raters, model.prior.overall).T[[0, 2]]
