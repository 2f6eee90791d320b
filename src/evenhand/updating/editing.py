"""What a batch and some retractions do to the votes that are there."""

from typing import NamedTuple

import numpy as np
import polars as pl

from evenhand.arrays import Bools, Ints
from evenhand.store.layers import is_among
from evenhand.updating.ledger import marks
from evenhand.votes.ordering import sort_order, with_repeats_resolved
from evenhand.votes.table import Votes

_KEY = ("user", "item", "aspect", "world")
_VALUES = ("rating", "time", "shown", "position", "weight", "count")


class Tally(NamedTuple):
    """Rows of the batch by their fate, and the rows that retractions took away."""

    new: int = 0
    changed: int = 0  # the user had voted on the item before
    known: int = 0  # the log had the very same row
    retracted: int = 0


class Edit(NamedTuple):
    votes: Votes  # sorted, with repeats resolved
    origin: Ints  # each vote's row among the old ones, or -1
    tally: Tally
    heeded: Ints  # the retractions, by row, that found a vote


def users_in(batch: Votes, retractions: pl.DataFrame) -> Ints:
    """The named users whose rows may change, ascending."""
    users = retractions["user"].to_numpy()
    users = np.unique(users if batch.user is None else np.append(users, batch.user))
    return users[users >= 0]


def edited(old: Votes, batch: Votes, retractions: pl.DataFrame, keep_repeats: bool) -> Edit:
    """`old` holds at least all rows of the users concerned, and has the columns of `batch`."""
    stays = np.ones(len(old), bool)
    twin, again = np.full(len(batch), -1), np.zeros(len(batch), bool)
    if old.user is not None and not keep_repeats:
        rows = np.flatnonzero(np.isin(old.item, batch.item, kind="table"))
        rows = rows[is_among(old.user[rows], users_in(batch, retractions))]
        if len(rows):
            superseded, twin, again = _compared(old.take(rows), batch)
            stays[rows[superseded]] = False
            twin = np.where(twin < 0, -1, rows[twin])
    votes = Votes.concatenate([old, batch])
    stays = np.append(stays, np.ones(len(batch), bool))
    retracted, heeded = _retracted(votes, stays, retractions)
    stays[retracted] = False
    order = sort_order(votes)
    order = order[stays[order]]
    votes = with_repeats_resolved(votes.take(order), keep_repeats=keep_repeats)
    repeats, known = int(again.sum()), int((twin >= 0).sum())
    tally = Tally(len(batch) - repeats, repeats - known, known, len(retracted))
    return Edit(votes, np.append(np.arange(len(old)), twin)[order], tally, heeded)


def _compared(old: Votes, batch: Votes) -> tuple[Bools, Ints, Bools]:
    """Which old rows the batch supersedes; and for each row of the batch, the old row that it
    equals or -1, and whether it is a repeat.

    The batch came later, so it supersedes a repeat unless times put the two in order. Then both
    stay, and the later one counts.
    """

    def marked(votes: Votes, *names: str) -> Ints:
        columns = votes.columns()
        return marks(columns[name] for name in (*_KEY, *names) if name in columns)

    old_key, key = marked(old), marked(batch)
    superseded = is_among(old_key, key)
    if old.time is not None and batch.time is not None:
        superseded &= np.isnan(old.time) | is_among(old_key, key[np.isnan(batch.time)])
        superseded |= is_among(marked(old, "time"), marked(batch, "time"))
    rows = np.flatnonzero(superseded)
    twin = np.full(len(batch), -1)
    _, theirs, ours = np.intersect1d(
        marked(old.take(rows), *_VALUES), marked(batch, *_VALUES), return_indices=True
    )
    twin[ours] = rows[theirs]
    return superseded, twin, is_among(key, old_key)


def _retracted(votes: Votes, among: Bools, retractions: pl.DataFrame) -> tuple[Ints, Ints]:
    """The rows that are retracted, and the retractions that found any."""
    if votes.user is None or retractions.is_empty():
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    rows = np.flatnonzero(among & np.isin(votes.user, retractions["user"].to_numpy()))
    columns = votes.take(rows).columns()
    shared = [name for name in (*_KEY, "time") if name in columns and name in retractions]
    table = pl.DataFrame(
        {"row": rows, **{name: columns[name] for name in shared}}, nan_to_null=True
    )
    pairs = table.join(retractions, on=["user", "item"], suffix=" given")
    for name in shared[2:]:
        own, given = pl.col(name), pl.col(f"{name} given")
        pairs = pairs.filter((own <= given if name == "time" else own == given).fill_null(True))
    return np.unique(pairs["row"].to_numpy()), pairs["retraction"].to_numpy()
