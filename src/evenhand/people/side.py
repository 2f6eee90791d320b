"""What the user knows of raters besides their votes: visits and stated preferences."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from evenhand.arrays import Floats, Ints
from evenhand.errors import EvenhandError
from evenhand.people.sparse import expanded
from evenhand.votes.ids import grown, positions
from evenhand.votes.sheet import listed
from evenhand.votes.side import read_side_table
from evenhand.votes.table import Catalog, VoteLog


class Marks(NamedTuple):
    """Numbers by user, genre and location. A code of -1 stands for none or any."""

    user: Ints
    genre: Ints
    location: Ints
    value: Floats

    @classmethod
    def none(cls) -> Self:
        nothing = np.zeros(0, np.int32)
        return cls(nothing, nothing, nothing, np.zeros(0))


@dataclass(frozen=True)
class Side:
    user_ids: pl.Series  # the log's, then those that only these tables name
    visits: Marks
    stated: Marks

    @classmethod
    def read(cls, log: VoteLog, visits: Any = None, stated: Any = None) -> Self:
        ids = pl.Series("user", [], pl.String) if log.user_ids is None else log.user_ids
        marks = []
        for source, read in (visits, _visits), (stated, _stated):
            if source is None:
                marks.append(Marks.none())
                continue
            names, found = read(log, source)
            ids = grown(ids, names.unique().sort())
            marks.append(found._replace(user=positions(names, ids)[found.user]))
        return cls(ids, *marks)


def by_group(catalog: Catalog, item: Ints) -> Marks:
    """Each genre of these items with its share of the item. `user` is the index into `item`."""
    index, genre, share = np.arange(len(item)), np.full(len(item), -1), np.ones(len(item))
    if catalog.genre_starts is not None and catalog.genre_codes is not None:
        sizes = np.diff(catalog.genre_starts)[item]
        owner, entry = expanded(catalog.genre_starts, item)
        index = np.append(owner, index[sizes == 0])
        genre = np.append(catalog.genre_codes[entry], genre[sizes == 0])
        share = 1 / np.maximum(sizes, 1)[index]
    location = (
        np.full(len(index), -1) if catalog.location is None else catalog.location[item[index]]
    )
    return Marks(index, genre, location, share)


def codes_of(what: str, names: pl.Series, known: pl.Series | tuple[str, ...]) -> Ints:
    """The code of each name, or -1 where it is empty. An unknown name is refused."""
    codes = positions(names, pl.Series(known, dtype=pl.String))
    strange = names.filter(codes < 0).drop_nulls().unique(maintain_order=True)
    if len(strange):
        raise EvenhandError(
            f"The log has no {what} {listed(strange.head(5).to_list())}."
            + (f" It has {listed(list(known[:10]))}." if len(known) else "")
        )
    return codes


def _groups(log: VoteLog, table: pl.DataFrame, what: str) -> tuple[Ints, Ints]:
    nothing, catalog = pl.Series([None] * len(table), dtype=pl.String), log.catalog
    genre = codes_of("genre", table.get_column("genre", default=nothing), catalog.genre_names)
    place = table.get_column("location", default=nothing)
    location = codes_of("location", place, catalog.location_names)
    if np.any((genre < 0) & (location < 0)):
        raise EvenhandError(f"Each row of {what} needs a genre or a location.")
    return genre, location


def _visits(log: VoteLog, source: Any) -> tuple[pl.Series, Marks]:
    """The user of each row, and marks whose `user` is the row."""
    optional = "item", "genre", "location", "count"
    table = read_side_table(source, "user", optional=optional, names={"count": ["visits"]})
    count = table["count"].fill_null(1).to_numpy() if "count" in table else np.ones(len(table))
    if np.any(count < 0):
        raise EvenhandError("A count of visits cannot be negative.")
    if "item" not in table:
        groups = _groups(log, table, "the visits, unless they name items,")
        return table["user"], Marks(np.arange(len(table)), *groups, count)
    if table["item"].has_nulls():
        raise EvenhandError("Some visits name an item and others do not. Fill in the item column.")
    found = by_group(log.catalog, codes_of("item", table["item"], log.item_ids))
    return table["user"], found._replace(value=found.value * count[found.user])


def _stated(log: VoteLog, source: Any) -> tuple[pl.Series, Marks]:
    table = read_side_table(source, "user", "preference", optional=["genre", "location"])
    if not table["preference"].is_between(0, 1).all():
        raise EvenhandError("A stated preference must lie between 0 (dislike) and 1.")
    if table.unique().drop("preference").is_duplicated().any():
        raise EvenhandError("A user states two preferences for the same thing. Keep one.")
    table = table.unique(maintain_order=True)
    groups = _groups(log, table, "the stated preferences")
    return table["user"], Marks(np.arange(len(table)), *groups, table["preference"].to_numpy())
