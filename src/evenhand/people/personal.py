"""One person's scores for all items."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from evenhand.arrays import Floats, Ints
from evenhand.errors import EvenhandError
from evenhand.model.shards import Shard
from evenhand.people.predicting import level_table
from evenhand.people.tables import rounded, scores_beside
from evenhand.people.voters import Person, Voters
from evenhand.result.tables import stacked
lazy from evenhand.result import Result


def columns(voters: Voters, person: Person, formulas: dict[str, Floats]) -> pl.DataFrame:
    """By item code: the model's prediction, the formulas' values and each level's probability."""
    log = voters.fitted.context.log
    chances = voters.chances(voters.feeling(*person, np.arange(log.n_items)))
    table = level_table(log.scale, chances, "personal").with_columns(item=log.item_ids, **formulas)
    return table.select("item", "personal", *formulas, "^p_.*$")


def beside_items(result: Result, parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The item table with those columns, by aspect and then by the prediction."""
    own = rounded(stacked(result, [p.with_columns(order=k) for k, p in enumerate(parts)]))
    table = result.item_table.join(own, on=[key for key in ("item", "aspect") if key in own])
    return table.sort("order", "personal", "rank", descending=[False, True, False]).drop("order")


def top_table(voters: Voters, user: int, n: int, rated: bool) -> pl.DataFrame:
    if n < 1:
        raise EvenhandError(f"Ask for at least one top item, not {n}.")
    expected, eligible = voters.expected(voters.person(user)), voters.model.census.votes > 0
    if not rated:
        eligible[np.concatenate(voters.shards.collect(_items_of, user))] = False
    if eligible.sum() > n:
        eligible &= expected >= np.partition(expected[eligible], -n)[-n]
    return scores_beside(voters, {"personal": expected}, np.flatnonzero(eligible)).head(n)


def _items_of(shard: Shard, user: int) -> Ints:
    assert shard.votes.user is not None
    bounds = np.array([user, user + 1], shard.votes.user.dtype)
    return shard.votes.item[slice(*np.searchsorted(shard.votes.user, bounds))]
