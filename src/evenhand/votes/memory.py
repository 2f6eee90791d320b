"""Tables in memory: polars, pandas, Arrow, arrays, and lists or mappings of cells."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from evenhand.votes.header import UNNAMED, distinct
from evenhand.votes.sheet import Sheet, sheet_of, unreadable


def read_table(table: Any) -> Sheet:
    name = "the table"
    try:
        sheet = sheet_of(name, _as_polars(table))
        # Given no names, pandas counts from 0, and polars from column_0 or column_1.
        numbers = [re.sub("^column_", "", column) for column in sheet.names]
        first = int(sheet.names[:1] == ["column_1"])
        return replace(sheet, has_header=numbers != [str(first + k) for k in range(len(numbers))])
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
        raise unreadable(name, error) from error


def _as_polars(table: Any) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table
    if isinstance(table, Mapping):
        return pl.DataFrame({str(name): cells for name, cells in table.items()}, strict=False)
    if isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
        return pl.DataFrame(table, strict=False, infer_schema_length=None)
    if isinstance(table, list | tuple) or (isinstance(table, np.ndarray) and table.ndim == 2):
        rows = table.tolist() if isinstance(table, np.ndarray) and table.dtype == object else table
        return pl.DataFrame(rows, orient="row", strict=False, infer_schema_length=None)
    if type(table).__module__.partition(".")[0] == "pandas" and hasattr(table, "columns"):
        return _from_pandas(table)
    if hasattr(table, "__arrow_c_stream__"):
        return pl.DataFrame(table)
    raise TypeError(
        f"it is a {type(table).__name__}, not a path or a pandas, polars or Arrow table"
    )


def _from_pandas(table: Any) -> pl.DataFrame:
    """Column by column, so that neither mixed types nor the lack of pyarrow stops it."""
    named_index = [name for name in table.index.names if name and name not in table.columns]
    if named_index:
        table = table.reset_index(named_index)
    elif table.index.nlevels == 1 and table.index.dtype.kind == "O":
        table = table.reset_index(names=f"{UNNAMED}0")
    named = zip(distinct([str(name) for name in table.columns]), table.items(), strict=True)
    return pl.DataFrame([_pandas_column(name, column) for name, (_, column) in named])


def _pandas_column(name: str, column: Any) -> pl.Series:
    if column.dtype.kind == "M" and column.dt.tz is not None:
        column = column.dt.tz_convert(None)
    if column.dtype.name == "category":
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        values = _pandas_column(name, column.cat.categories.to_series())
        if column.cat.ordered and values.dtype == pl.String:
            values = values.cast(pl.Enum(values))
        return values.gather(codes)
    if not hasattr(column.dtype, "na_value") and column.dtype.kind in "biufMm":
        unit = f"{column.dtype.kind}8[us]" if column.dtype.kind in "Mm" else None
        return pl.Series(name, column.to_numpy(unit))
    if (
        column.dtype.name.startswith(("Int", "UInt", "Float", "boolean"))
        and column.dtype.kind != "O"
    ):
        values = pl.Series(name, column.to_numpy(column.dtype.numpy_dtype, na_value=0))
        return values.set(pl.Series(column.isna().to_numpy()), None)
    if getattr(column.dtype, "storage", "") == "pyarrow":
        return pl.Series(name, column)
    cells = column.to_numpy(dtype=object, na_value=None).tolist()
    if column.dtype.kind in "Oc":
        cells = [c if c is None or type(c) is str else _cell_text(c) for c in cells]
    return pl.Series(name, cells)


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    is_list = isinstance(cell, list | tuple | set) or getattr(cell, "ndim", 0) == 1
    return "|".join(map(str, cell)) if is_list else str(cell)
