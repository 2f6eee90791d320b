"""Ids: always text, spelled one way, and numbered."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from evenhand.arrays import Bools, Ints
from evenhand.votes.cells import text_of
from evenhand.votes.table import Reading

_EDGES = " \t\n\r\u00a0\u202f\u2009\u3000\u200b\ufeff"


@dataclass(frozen=True)
class Labels:
    """A column with few distinct values, so that each is cleaned or parsed only once."""

    codes: Ints  # int32 into `names`; -1 where the cell is empty
    names: pl.Series  # text; may hold repeats, nulls and names that no row uses

    @classmethod
    def of(cls, cells: pl.Series) -> Self:
        if cells.dtype.is_numeric():
            distinct = cells.drop_nulls().unique()
            return cls(positions(cells, distinct), text_of(distinct))
        if not isinstance(cells.dtype, pl.Categorical) or cells.dtype.categories.is_global():
            cells = text_of(cells).cast(own_categories())
        assert isinstance(cells.dtype, pl.Categorical)
        codes = cells.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return cls(codes, cells.dtype.categories.to_series().head(int(codes.max(initial=-1)) + 1))

    def take(self, rows: Bools | Ints) -> Self:
        return type(self)(self.codes[rows], self.names)

    def spread(self, by_name: np.ndarray, empty: float) -> np.ndarray:
        """From one value per name to one per row."""
        return np.append(by_name, np.array(empty, by_name.dtype))[self.codes]  # type: ignore[no-any-return]

    def where(self, is_such: pl.Series, *, empty: bool = False) -> Bools:
        """The rows whose name has some property."""
        return self.spread(is_such.fill_null(empty).to_numpy(), empty)

    def used(self) -> pl.Series:
        """The distinct names that rows have, sorted."""
        seen = np.zeros(len(self.names) + 1, bool)
        seen[self.codes] = True
        return self.names.filter(seen[:-1]).drop_nulls().unique().sort()

    def coded_as(self, ids: pl.Series) -> Ints:
        """Each row's position in `ids`, or -1."""
        return self.spread(positions(self.names, ids), -1)


def own_categories() -> pl.Categorical:
    """A dictionary type that shares no names with the rest of the process."""
    return pl.Categorical(pl.Categories.random())


def positions(values: pl.Series, among: pl.Series) -> Ints:
    """The index of each value in a series of distinct values, or -1."""
    index = among.to_frame("value").with_row_index()
    found = values.to_frame("value").join(index, on="value", how="left", maintain_order="left")
    return found["index"].cast(pl.Int32).fill_null(-1).to_numpy()


def spelled(ids: pl.Series) -> pl.Series:
    """Ids as a log spells them: text, trimmed, accents composed, null if empty."""
    text = text_of(ids).str.strip_chars(_EDGES)
    if text.str.len_bytes().sum() != text.str.len_chars().sum():
        text = text.str.normalize("NFC")
    return text.replace("", None).alias(ids.name)


def grown(known: pl.Series | None, found: pl.Series) -> pl.Series:
    """The known ids under their old codes, then the new ones."""
    if known is None:
        return found
    return pl.concat([known, found.filter(positions(found, known) < 0).alias(known.name)])


def as_given(table: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Turn the id columns of a result back into numbers, where the source had numbers."""
    for role, kind in reading.id_types.items():
        if role in table.columns and table[role].dtype == pl.String:
            numbers = table[role].cast(getattr(pl, kind), strict=False)
            if text_of(numbers).equals(table[role]):  # an update may have added other ids
                table = table.with_columns(numbers)
    return table
