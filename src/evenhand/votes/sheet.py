"""A table as it came from one source, before anything is known of its meaning."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import polars as pl

from evenhand.errors import EvenhandError
from evenhand.votes.limits import MOST_CELLS, MOST_COLUMNS

LINE = "__line__"  # the line or row of the source, from 1
SURPLUS = "__surplus__"  # a field beyond the header's last, which no row should have
SAMPLE_ROWS = 1000
PIECE_ROWS = 1_000_000

Piece = Callable[[], pl.LazyFrame]
Change = Callable[[pl.LazyFrame], pl.LazyFrame]


@dataclass(frozen=True)
class Sheet:
    name: str  # safe to show: it holds no password
    frame: pl.LazyFrame  # the first rows: the source's columns, LINE, and perhaps SURPLUS
    more: tuple[Piece, ...] = ()  # the rest of a long source, never all in memory at once
    unit: str = "row"  # what LINE counts
    has_header: bool = True
    assumptions: tuple[str, ...] = ()
    find_fault: Callable[[], None] | None = None  # raises a clearer error than polars did

    @cached_property
    def schema(self) -> dict[str, pl.DataType]:
        found = self.frame.collect_schema()
        return {name: kind for name, kind in found.items() if name not in (LINE, SURPLUS)}

    @property
    def names(self) -> list[str]:
        return list(self.schema)

    @cached_property
    def sample(self) -> pl.DataFrame:
        return self.collect(self.frame.head(SAMPLE_ROWS))

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return (self.frame.lazy, *self.more)

    def changed(self, change: Change) -> Sheet:
        """With a change that goes row by row made to every piece."""
        more = tuple(partial(_changed, change, piece) for piece in self.more)
        return replace(self, frame=change(self.frame), more=more)

    def collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        """Run a query on a piece of this sheet."""
        try:
            return query.collect(engine="streaming")
        except (pl.exceptions.PolarsError, OSError) as error:
            if self.find_fault:
                self.find_fault()
            raise unreadable(self.name, error) from error


def _changed(change: Change, piece: Piece) -> pl.LazyFrame:
    return change(piece())


def sheet_of(name: str, frame: pl.DataFrame | pl.LazyFrame, rows: int = 0) -> Sheet:
    """A sheet from a table whose columns have names. A lazy one is cut up if `rows` are given."""
    starts = range(0, len(frame) if isinstance(frame, pl.DataFrame) else rows, PIECE_ROWS)
    whole = unnested(frame.lazy())
    if len(starts) < 2:
        return Sheet(name, whole.with_row_index(LINE, offset=1))
    first, *more = (whole.slice(k, PIECE_ROWS).with_row_index(LINE, offset=k + 1) for k in starts)
    return Sheet(name, first, tuple(piece.lazy for piece in more))


def unnested(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Nested fields become `outer.inner`."""
    while nested := [n for n, kind in frame.collect_schema().items() if kind == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    return frame


def unreadable(name: str, error: BaseException) -> EvenhandError:
    reason = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
    return EvenhandError(f"Cannot read {name}: {reason[:300].rstrip('.')}.")


def check_width(name: str, width: int, rows: int = 0) -> None:
    if width > MOST_COLUMNS:
        raise EvenhandError(
            f"{name} has {width:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Write it with one row per vote."
        )
    if width * rows > MOST_CELLS:
        raise EvenhandError(
            f"{name} has {rows:,} records with {width:,} different fields, which is over the "
            f"limit of {MOST_CELLS:,} cells. Write it as JSON Lines or CSV, with one row per vote."
        )


def stem_of(file: str) -> str:
    return Path(file.removesuffix(".gz")).stem


def quoted(value: object) -> str:
    """A user's text as a message shows it."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: list[str], most: int = 12) -> str:
    shown = ", ".join(quoted(name) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")
