"""Ids: always text, spelled one way, and numbered."""

import polars as pl

from evenhand.arrays import Ints
from evenhand.votes.cells import text_of
from evenhand.votes.table import Reading

_EDGES = " \t\n\r\u00a0\u202f\u2009\u3000\u200b\ufeff"


def positions(values: pl.Series, among: pl.Series) -> Ints:
    """The index of each value in a series of distinct values, or -1."""
    index = among.to_frame("value").with_row_index()
    found = values.to_frame("value").join(index, on="value", how="left", maintain_order="left")
    return found["index"].cast(pl.Int32).fill_null(-1).to_numpy()


def spelled(ids: pl.Series) -> pl.Series:
    """Ids as a log spells them: trimmed, with plain spaces and composed accents, or null."""
    text = text_of(ids).alias(ids.name)
    if not text.str.contains("^[^!-~]|[^ -~]| $|^$").any():
        return text
    text = text.str.strip_chars(_EDGES)
    if text.str.len_bytes().sum() != text.str.len_chars().sum():
        text = text.str.normalize("NFC").str.replace_all("[\u00a0\u202f]", " ")
    return text.replace("", None)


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
