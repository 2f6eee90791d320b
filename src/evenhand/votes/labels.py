"""Columns as codes into their distinct values, so that each value is cleaned or parsed once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evenhand.arrays import Bools, Ints
from evenhand.votes.cells import text_of
from evenhand.votes.ids import positions
from evenhand.votes.ordering import gathered, sorted_with_order

# More names than this stay in the order of their hashes: sorting them would outlast the reading.
MOST_SORTED = 100_000


@dataclass(frozen=True)
class Labels:
    codes: Ints  # int32 into `names`; -1 where the cell is empty
    names: pl.Series  # text

    @classmethod
    def of(cls, cells: pl.Series, *, few: bool = False) -> Self:
        """In no set order. `few` is a hint that the cells hold few distinct values."""
        if not cells.dtype.is_numeric():
            cells = text_of(cells)
        if few and cells.dtype == pl.String:
            categories = pl.Categories.random()  # shared with nothing else in the process
            coded = cells.cast(pl.Categorical(categories))
            codes = coded.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
            return cls(codes, categories.to_series().head(int(codes.max(initial=-1)) + 1))
        codes, distinct = _factorised(cells)
        return cls(codes, text_of(distinct))

    @classmethod
    def joined(cls, parts: Sequence[Labels]) -> Self:
        """The rows of all parts. The names are distinct, not null, and in an order that
        depends on them alone.
        """
        places, names = _factorised(pl.concat([part.names for part in parts], rechunk=True))
        if len(names) <= MOST_SORTED or names.has_nulls():
            moved, names = _in_order(names, names.is_not_null().to_numpy())
            places = gathered(moved, places)
        codes = np.empty(sum(len(part.codes) for part in parts), np.int32)
        row = name = 0
        for part in parts:
            new_codes = np.append(places[name : name + len(part.names)], np.int32(-1))
            gathered(new_codes, part.codes, codes[row : row + len(part.codes)])
            row, name = row + len(part.codes), name + len(part.names)
        return cls(codes, names)

    def renamed(self, names: pl.Series) -> Self:
        """Under other names, of which some may be equal or null."""
        return self if names.equals(self.names) else self.joined([Labels(self.codes, names)])

    def only(self, rows: Bools) -> Self:
        """Without the names that none of these rows has."""
        is_used = np.zeros(len(self.names) + 1, bool)
        is_used[self.codes[rows]] = True
        moved, names = _in_order(self.names, is_used[:-1])
        return type(self)(self.spread(moved, -1), names)

    def spread(self, by_name: NDArray[Any], empty: float) -> NDArray[Any]:
        """From one value per name to one per row."""
        return gathered(np.append(by_name, np.array(empty, by_name.dtype)), self.codes)

    def where(self, is_such: pl.Series) -> Bools:
        """The rows whose name has some property."""
        return self.spread(is_such.fill_null(False).to_numpy(), False)

    def coded_as(self, ids: pl.Series) -> Ints:
        """Each row's position in `ids`, or -1."""
        return self.codes if ids.equals(self.names) else self.spread(positions(self.names, ids), -1)


def _in_order(names: pl.Series, keep: Bools) -> tuple[Ints, pl.Series]:
    """The new place of each name, or -1, and the kept names."""
    kept = names.filter(keep)
    if len(kept) <= MOST_SORTED:
        return positions(names, kept := kept.sort()), kept
    places = np.cumsum(keep, dtype=np.int32)
    places *= keep
    places -= 1
    return places, kept


def _factorised(cells: pl.Series) -> tuple[Ints, pl.Series]:
    """Each cell's code, and the distinct cells by hash and then by value.

    Sorting the hashes' first bits is several times as fast as filling a dictionary. Cells that
    share those bits are then compared, so no two are ever taken for equal by chance.
    """
    prefix: Ints = (hashes(cells) >> len(cells).bit_length() + 1).view(np.int64)
    order, prefix = sorted_with_order(prefix)
    is_first = np.ones(len(cells), bool)
    np.not_equal(prefix[1:], prefix[:-1], out=is_first[1:])
    del prefix
    # Where most cells are distinct, comparing only the repeats is quicker.
    if 2 * np.count_nonzero(is_first) > len(cells):
        at = np.flatnonzero(~is_first)
        clashes = _at(cells, order[at]).ne_missing(_at(cells, order[at - 1])).to_numpy()
        shared = np.cumsum(is_first, dtype=np.int32)[at[clashes]] - 1
    else:
        codes, distinct = _numbered(cells, order, is_first)
        shared = codes[_at(distinct, codes).ne_missing(cells).arg_true().to_numpy()]
        if not len(shared):
            return codes, distinct
    if len(shared):
        _split_runs(cells, order, is_first, shared)
    return _numbered(cells, order, is_first)


def hashes(cells: pl.Series) -> NDArray[np.uint64]:
    """Many names are in the order of these. A cluster relies on that."""
    return cells.hash(seed=0).to_numpy()


def _split_runs(cells: pl.Series, order: Ints, is_first: Bools, runs: Ints) -> None:
    """Sort afresh the runs that hold different cells."""
    starts = np.flatnonzero(np.append(is_first, True))
    at = np.concatenate([np.arange(starts[run], starts[run + 1]) for run in sorted(set(runs))])
    mixed = _at(cells, order[at])
    again = pl.DataFrame({"hash": hashes(mixed), "cell": mixed, "row": order[at]})
    again = again.sort("hash", "cell")
    order[at], is_first[at] = again["row"], again["cell"].is_first_distinct()


def _numbered(cells: pl.Series, order: Ints, is_first: Bools) -> tuple[Ints, pl.Series]:
    numbers = np.cumsum(is_first, dtype=np.int32)
    numbers -= 1
    codes = np.empty(len(cells), np.int32)
    codes[order] = numbers
    return codes, _at(cells, np.compress(is_first, order))


def _at(cells: pl.Series, rows: Ints) -> pl.Series:
    return cells.gather(pl.Series(rows.view(np.uint32)))
