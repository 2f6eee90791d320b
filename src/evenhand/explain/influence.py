"""How far single votes move scores."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from evenhand.arrays import Bools, Floats, Ints
from evenhand.model.crowd import Curve
from evenhand.model.fitting import Fitted
from evenhand.model.shards import Shard
from evenhand.model.traits import Yardstick

_ORDER = "size", "item", "rating", "user"


def telling_votes(fitted: Fitted, items: Ints, most: int) -> pl.DataFrame:
    """For each of these items, the `most` votes whose loss would move its score furthest."""
    wanted = np.zeros(len(fitted.model.quality), bool)
    wanted[items] = True
    return _strongest(_collected(fitted, _on_items, wanted, most), most)


def votes_by(fitted: Fitted, user: int) -> pl.DataFrame:
    """All the counted votes of one rater, those that move a score furthest first."""
    return _collected(fitted, _by_user, user).sort(_ORDER, descending=True)


def _collected(fitted: Fitted, task: Callable[..., pl.DataFrame], *shared: Any) -> pl.DataFrame:
    model = fitted.model
    known = model.items.for_sweep(), fitted.adjustment.shift, fitted.curve, Yardstick.of(model)
    return pl.concat(model.shards.collect(task, *shared, *known))


def _strongest(votes: pl.DataFrame, most: int) -> pl.DataFrame:
    return votes.sort(_ORDER, descending=True).filter(pl.int_range(pl.len()).over("item") < most)


def _on_items(shard: Shard, wanted: Bools, most: int, *known: Any) -> pl.DataFrame:
    return _strongest(_effects(shard, wanted[shard.votes.item], *known), most)


def _by_user(shard: Shard, user: int, *known: Any) -> pl.DataFrame:
    return _effects(shard, shard.per_vote(shard.users() == user), *known)


def _effects(
    shard: Shard, chosen: Bools, items: Floats, shift: Floats, curve: Curve, usual: Yardstick
) -> pl.DataFrame:
    """A vote's effect is the score less what it would be without that vote's site. Of a row that
    stands for many votes, one is left out."""
    rows = np.flatnonzero(chosen & (shard.votes.share > 0))
    item, rater = shard.votes.item[rows], np.searchsorted(shard.starts, rows, "right") - 1
    precision, pointing, noise, least = items[item].T.astype(np.float64)
    weight, stated = shard.weight[rows], shard.stated_weight[rows]
    one = weight if shard.votes.count is None else weight / np.maximum(shard.votes.count[rows], 1)
    own_precision, own_pointing = one * shard.sites[2:, rows]
    quality = pointing / precision
    pull = (own_pointing - own_precision * quality) / np.maximum(precision - own_precision, least)
    quality = quality + shift[item]
    effect = curve.vote(quality, noise) - curve.vote(quality - pull, noise)
    columns = {
        "item": item,
        "user": shard.users()[rater],
        "rating": shard.votes.rating[rows],
        "counts": np.divide(weight, stated, out=np.ones(len(rows)), where=stated > 0),
        "offset": usual.vote(shard.traits[rater]) - usual.vote(usual.traits),
        "effect": effect,
        "size": np.abs(effect),
    }
    return pl.DataFrame(columns)
