"""Reading a batch under a log's codes, at a cost that hardly grows with the log."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evenhand.arrays import Ints
from evenhand.errors import EvenhandError
from evenhand.store.layers import runs
from evenhand.votes.ids import positions
from evenhand.votes.options import ReadOptions
from evenhand.votes.ordering import sort_order
from evenhand.votes.read import read_votes
from evenhand.votes.side import read_side_table
from evenhand.votes.table import Catalog, VoteLog, Votes

_MOST_CHUNKS = 64
_NO_RETRACTIONS = pl.DataFrame(schema={"retraction": pl.UInt32, "user": pl.Int32, "item": pl.Int32})


def reading_options(log: VoteLog, keywords: dict[str, Any]) -> ReadOptions:
    """Those that the log was read with, except where the keywords say otherwise."""
    names = [field.name for field in fields(ReadOptions)]
    given = {name: keywords[name] for name in names if name in keywords}
    return ReadOptions(**log.reading.stated | given)


def read_batch(source: Any, options: ReadOptions, log: VoteLog) -> VoteLog:
    """Like `read_votes(source, options, known=log)`, which hashes every id of the log."""
    options = replace(options, keep_repeats=log.reading.keep_repeats)
    if options.items is not None:  # it may speak of any item
        return _read(source, options, log)
    groups = Catalog(genre_names=log.catalog.genre_names, location_names=log.catalog.location_names)
    bare = replace(log, item_ids=log.item_ids.clear(), user_ids=None, catalog=groups)
    batch = _read(source, options, bare)
    item_ids, items = _grown(log.item_ids, batch.item_ids)
    user_ids, votes = log.user_ids, replace(batch.votes, item=items[batch.votes.item])
    if batch.user_ids is not None and votes.user is not None:
        known = batch.user_ids.clear() if user_ids is None else user_ids
        user_ids, users = _grown(known, batch.user_ids)
        votes = replace(votes, user=np.append(users, np.int32(-1))[votes.user])
    return replace(
        batch,
        votes=votes.take(sort_order(votes)),
        item_ids=item_ids,
        user_ids=user_ids,
        catalog=_spliced(log.catalog, batch.catalog, items, len(item_ids)),
    )


def _read(source: Any, options: ReadOptions, known: VoteLog) -> VoteLog:
    """The log's `--columns` may not suit the batch, and must not swap its columns unseen."""
    earlier = known.reading
    if options.columns is None or options.columns is not earlier.stated.get("columns"):
        return read_votes(source, options, known=known)
    hint = f"The model reads votes with --columns {options.columns}; give --columns to change that."
    try:
        batch = read_votes(source, options, known=known)
    except EvenhandError as error:
        raise EvenhandError(f"{error} {hint}") from error
    roles = {role: role for role in batch.reading.columns}
    roles |= {name.lower(): role for role, name in earlier.columns.items()}
    for role, name in batch.reading.columns.items():
        if roles.get(name.lower(), role) != role:
            raise EvenhandError(f"The column {name!r} would be taken for the {role}. {hint}")
    return batch


def _codes(few: pl.Series, among: pl.Series) -> Ints:
    """`ids.positions`, hashing only the few."""
    found = among.is_in(few.implode()).arg_true()
    return np.append(found.to_numpy(), -1).astype(np.int32)[positions(few, among.gather(found))]


def _grown(known: pl.Series, found: pl.Series) -> tuple[pl.Series, Ints]:
    """All ids, and the codes of those found."""
    codes = _codes(found, known)
    new = codes < 0
    if not new.any():
        return known, codes
    codes[new] = len(known) + np.arange(new.sum())
    rechunk = known.n_chunks() >= _MOST_CHUNKS
    return pl.concat([known, found.filter(new).alias(known.name)], rechunk=rechunk), codes


def padded(values: NDArray[Any], length: int, fill: float = 0) -> NDArray[Any]:
    """A copy, filled up to this length."""
    return np.concatenate([values, np.full(length - len(values), fill, values.dtype)])


def _spliced(known: Catalog, said: Catalog, items: Ints, n_items: int) -> Catalog:
    """`said` is about the items with these codes, and wins where it is not silent."""
    catalog = known
    if known.titles is not None or said.titles is not None:
        titles = pl.Series("title", [], pl.String) if known.titles is None else known.titles
        titles = titles.extend_constant(None, n_items - len(titles))
        if said.titles is not None:
            titled = said.titles.is_not_null().to_numpy()
            titles = titles.scatter(items[titled], said.titles.filter(titled))
        catalog = replace(catalog, titles=titles)
    if known.location is not None or said.location is not None:
        location = np.zeros(0, np.int32) if known.location is None else known.location
        catalog = replace(catalog, location=(location := padded(location, n_items, -1)))
        if said.location is not None:
            location[items[said.location >= 0]] = said.location[said.location >= 0]
            catalog = replace(catalog, location_names=said.location_names)
    starts = np.zeros(1, np.int64) if known.genre_starts is None else known.genre_starts
    starts = padded(starts, n_items + 1, starts[-1])
    if said.genre_starts is not None and said.genre_codes is not None:
        codes = said.genre_codes[:0] if known.genre_codes is None else known.genre_codes
        firsts, sizes, new_sizes = starts[:-1].copy(), np.diff(starts), np.diff(said.genre_starts)
        some = np.flatnonzero(new_sizes)
        firsts[items[some]], sizes[items[some]] = (
            len(codes) + said.genre_starts[some],
            new_sizes[some],
        )
        starts, rows = runs(firsts, sizes)
        codes = np.append(codes, said.genre_codes)[rows]
        catalog = replace(catalog, genre_names=said.genre_names, genre_codes=codes)
    return catalog if catalog.genre_codes is None else replace(catalog, genre_starts=starts)


def regroups(known: VoteLog, catalog: Catalog) -> bool:
    """Whether an item that was there has other genres or another location now."""
    for name in "genre_starts", "genre_codes", "location":
        before, now = getattr(known.catalog, name), getattr(catalog, name)
        if now is not before and (before is None or not np.array_equal(now[: len(before)], before)):
            return True
    return False


def with_columns(votes: Votes, like: Votes, log: VoteLog) -> tuple[Votes, VoteLog]:
    """Fill in the columns that only `like` has, as the reader fills empty cells."""
    filled = {}
    for name, values in like.columns().items():
        if getattr(votes, name) is not None:
            continue
        empty = {"user": -1, "count": 1}.get(name, np.nan)
        if name == "weight":
            empty = np.median(values) if len(values) else 1
        elif name == "aspect":  # only a batch without votes can lack it
            empty = 0
        elif name == "world":
            log = replace(log, world_ids=tuple(dict.fromkeys([*log.world_ids, "(no world)"])))
            empty = log.world_ids.index("(no world)")
        filled[name] = np.full(len(votes), empty, values.dtype)
    return replace(votes, **filled), log


def read_retractions(source: Any, options: ReadOptions, log: VoteLog) -> pl.DataFrame:
    """A `retraction` number, the codes of user and item, and any of aspect, world and time.

    An id that the log lacks has the code -2, which no vote has. Null stands for any.
    """
    if source is None or (isinstance(source, list | tuple) and not source):
        return _NO_RETRACTIONS
    if log.user_ids is None:
        raise EvenhandError("The log has no user column, so no vote can be named to retract it.")
    if isinstance(source, list | tuple) and isinstance(source[0], list | tuple):
        if any(not isinstance(pair, list | tuple) or len(pair) != 2 for pair in source):
            raise EvenhandError("Give the votes to retract as (user, item) pairs, or as a table.")
        users, items = ([str(one) for one in ids] for ids in zip(*source, strict=True))
        source = pl.DataFrame({"user": users, "item": items})
    table = read_side_table(
        source,
        "user",
        "item",
        optional=("aspect", "world", "time"),
        names={role: [name] for role, name in log.reading.columns.items()},
        options=ReadOptions(encoding=options.encoding, dates=options.dates),
    )
    named = {"aspect": log.aspect_ids, "world": log.world_ids}
    ids = {role: pl.Series(names, dtype=pl.String) for role, names in named.items()}
    for role, known in (ids | {"user": log.user_ids, "item": log.item_ids}).items():
        if role in table:
            codes = pl.Series(role, _codes(table[role], known)).replace(-1, -2)
            table = table.with_columns(codes.set(table[role].is_null(), None))
    return table.with_row_index("retraction")
