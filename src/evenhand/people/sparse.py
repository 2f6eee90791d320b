"""Tables by user and something else, in which most entries are zero."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, sums_by


@dataclass(frozen=True)
class Sparse:
    """Row and column codes may be -1, for "unknown" or "any"."""

    keys: Ints  # ascending
    values: Floats
    columns: int

    @classmethod
    def summed(cls, row: Ints, column: Ints, values: Floats, columns: int) -> Self:
        keys, entry = np.unique(_keys(row, column, columns), return_inverse=True)
        return cls(keys, sums_by(entry, values, len(keys)), columns)

    @property
    def row(self) -> Ints:
        return self.keys // (self.columns + 1)

    @property
    def column(self) -> Ints:
        return self.keys % (self.columns + 1) - 1

    def at(self, row: Ints, column: Ints, absent: float = 0.0) -> Floats:
        wanted = _keys(row, column, self.columns)
        if not len(self.keys):
            return np.full(wanted.shape, absent)
        found = np.minimum(np.searchsorted(self.keys, wanted), len(self.keys) - 1)
        return np.where(self.keys[found] == wanted, self.values[found], absent)


def _keys(row: Ints, column: Ints, columns: int) -> Ints:
    return np.asarray(row, np.int64) * (columns + 1) + column + 1


def rows_of[Columns: tuple[Any, ...]](table: Columns, rows: Bools | Ints) -> Columns:
    return type(table)(*(column[rows] for column in table))


def joined[Columns: tuple[Any, ...]](tables: Sequence[Columns]) -> Columns:
    return type(tables[0])(*(np.concatenate(column) for column in zip(*tables, strict=True)))


def expanded(starts: Ints, owners: Ints) -> tuple[Ints, Ints]:
    """For lists stored end to end: each entry of the owners' lists, as (index into `owners`,
    index into the entries)."""
    sizes = starts[owners + 1] - starts[owners]
    index = np.repeat(np.arange(len(owners)), sizes)
    return index, np.arange(len(index)) + (starts[owners] - np.cumsum(sizes) + sizes)[index]
