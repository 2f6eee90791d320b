"""A table that is too long to hold, and is written a batch at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Batches:
    read: Callable[[], Iterator[pl.DataFrame]]  # at least one, all with the same schema
    rows: int

    def __len__(self) -> int:
        return self.rows

    def whole(self) -> pl.DataFrame:
        return pl.concat(self.read())
