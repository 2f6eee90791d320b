"""Handing tables back in the kind that the votes came in."""

from dataclasses import dataclass, field
from typing import Any, Self

import polars as pl
lazy import pandas as pd

from evenhand.votes.ids import as_given
from evenhand.votes.table import Reading, VoteLog

_KINDS = {"pandas": "pandas", "dask": "pandas", "pyarrow": "arrow"}


@dataclass(frozen=True)
class Style:
    kind: str = "polars"  # or pandas, or arrow
    reading: Reading = field(default_factory=Reading)  # knows which ids came as numbers

    @classmethod
    def of(cls, source: object, log: VoteLog) -> Self:
        kind = _KINDS.get(type(source).__module__.partition(".")[0], "polars")
        return cls(kind, log.reading)

    def handed_back(self, table: pl.DataFrame) -> Any:
        table = as_given(table, self.reading)
        if self.kind == "arrow":
            return table.to_arrow()
        if self.kind == "pandas":
            # Column by column, since `to_pandas` would need pyarrow.
            return pd.DataFrame({column.name: column.to_numpy() for column in table})
        return table
