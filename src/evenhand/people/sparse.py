"""Tables by user and something else, in which most entries are zero."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evenhand.arrays import Floats, Ints


@dataclass(frozen=True)
class Sparse:
    """Row and column codes may be -1, for "unknown" or "any"."""

    keys: Ints  # ascending
    values: Floats
    columns: int

    @classmethod
    def summed(cls, row: Ints, column: Ints, values: Floats, columns: int) -> Self:
        keys, entry = np.unique(_keys(row, column, columns), return_inverse=True)
        return cls(keys, np.bincount(entry, values, len(keys)), columns)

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


def expanded(starts: Ints, owners: Ints) -> tuple[Ints, Ints]:
    """For lists stored end to end: each entry of the owners' lists, as (index into `owners`,
    index into the entries)."""
    sizes = starts[owners + 1] - starts[owners]
    index = np.repeat(np.arange(len(owners)), sizes)
    return index, np.arange(len(index)) + (starts[owners] - np.cumsum(sizes) + sizes)[index]
