"""The checked, coded table of votes that everything else reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evenhand.arrays import Bools, Floats, Ints
from evenhand.errors import EvenhandError, check_choice

MOST_LEVELS = 101


@dataclass(frozen=True)
class Scale:
    """The ordered levels that votes can take.

    `levels` ascends, has at least two entries and includes levels that nobody used. A scale finer
    than `MOST_LEVELS` gets that many evenly spaced levels; its votes keep their exact values.
    """

    levels: tuple[float, ...]
    labels: tuple[str, ...] | None = None  # where votes were words
    stated: bool = False  # by the user, not inferred

    @property
    def low(self) -> float:
        return self.levels[0]

    @property
    def high(self) -> float:
        return self.levels[-1]


class Status(IntEnum):
    COUNTED = 0
    REPLACED = 1  # by a later vote of the same user; others may still have seen it


@dataclass(frozen=True)
class Votes:
    """Columns with one entry per vote, or None where the log lacks them.

    Rows are sorted by user, item, aspect, world and time, then by the remaining values, so
    nothing downstream can depend on the order of the source.
    """

    item: Ints  # int32 codes
    rating: Floats  # float64, on the votes' own scale
    status: Ints  # uint8 Status
    share: Floats  # float32: 1, or 0 if replaced, or 1/k for k repeats that share one vote
    line: Ints  # uint32 line or row of the source, from 1
    user: Ints | None = None  # int32 codes; -1 (sorted first) where the voter is unnamed
    time: Floats | None = None  # float64 seconds since 1970, or a plain counter; NaN if unknown
    world: Ints | None = None  # int32 codes
    aspect: Ints | None = None  # int32 codes
    shown: Floats | None = None  # float32, the average this voter saw; NaN if none
    position: Floats | None = None  # float32 place in a questionnaire; NaN if unknown
    weight: Floats | None = None  # float32, at least 0; only ratios between weights matter
    count: Floats | None = None  # float64, how many identical votes the row stands for

    def __len__(self) -> int:
        return len(self.item)

    def columns(self) -> dict[str, NDArray[Any]]:
        """The columns that are present, by name."""
        named = {column.name: getattr(self, column.name) for column in fields(self)}
        return {name: values for name, values in named.items() if values is not None}

    def take(self, rows: slice | Ints | Bools) -> Self:
        return type(self)(**{name: values[rows] for name, values in self.columns().items()})

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Stack parts that have the same columns, without sorting them."""
        names = parts[0].columns()
        return cls(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in names})

    def counted(self) -> Floats:
        """How many votes each row counts as, after repeats and before weights and trust."""
        return self.share if self.count is None else self.share * self.count


@dataclass(frozen=True)
class Catalog:
    """What is known of the items besides their votes, by item code."""

    titles: pl.Series | None = None
    genre_names: tuple[str, ...] = ()
    # Item i has the genres genre_codes[genre_starts[i] : genre_starts[i + 1]], ascending.
    genre_starts: Ints | None = None  # int64
    genre_codes: Ints | None = None  # int32
    location_names: tuple[str, ...] = ()
    location: Ints | None = None  # int32 codes; -1 where unknown


@dataclass(frozen=True)
class RowNote:
    """One kind of row that was skipped or replaced."""

    kind: str  # in plain words, such as "skipped: no rating"
    count: int
    examples: tuple[str, ...] = ()  # places, such as "votes.csv line 12"


@dataclass(frozen=True)
class Reading:
    """What was understood of the source. It holds no password and no user id."""

    sources: tuple[str, ...] = ()
    rows: int = 0
    columns: dict[str, str] = field(default_factory=dict)  # role -> its name in the source
    assumptions: tuple[str, ...] = ()  # whole sentences
    notes: tuple[RowNote, ...] = ()
    # role -> the polars type, such as "Int64", of ids that were numbers; see `ids.as_given`
    id_types: dict[str, str] = field(default_factory=dict)
    keep_repeats: bool = False
    # The ReadOptions that were set and that a further batch needs too, ready for JSON
    stated: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class VoteLog:
    """Votes with the ids behind their codes.

    A freshly read log numbers its ids in an order that depends on the ids alone. Codes only ever
    grow, so an id may have no votes left.
    """

    votes: Votes
    scales: tuple[Scale, ...]  # one per aspect, or just one
    item_ids: pl.Series
    user_ids: pl.Series | None = None
    world_ids: tuple[str, ...] = ()
    aspect_ids: tuple[str, ...] = ()
    catalog: Catalog = field(default_factory=Catalog)
    reading: Reading = field(default_factory=Reading)

    @property
    def scale(self) -> Scale:
        """The scale of a log with one aspect."""
        (scale,) = self.scales
        return scale

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    @property
    def n_users(self) -> int:
        return 0 if self.user_ids is None else len(self.user_ids)

    def aspect_code(self, aspect: str | None) -> int:
        """The aspect may go unnamed where there is only one."""
        names = self.aspect_ids
        if aspect is None:
            if len(names) > 1:
                raise EvenhandError(f"Name an aspect with --aspect: {', '.join(names)}.")
            return 0
        if not names:
            raise EvenhandError("The log has no aspects.")
        check_choice("aspect", str(aspect), names)
        return names.index(str(aspect))

    def select(self, keep: Bools) -> Self:
        """Some of the votes, under the same codes."""
        return replace(self, votes=self.votes.take(keep))

    def by_aspect(self) -> list[Self]:
        """One log for each aspect, under the same item and user codes."""
        if self.votes.aspect is None:
            return [self]
        plain = replace(self.votes, aspect=None)
        return [
            replace(
                self, votes=plain.take(self.votes.aspect == code), scales=(scale,), aspect_ids=()
            )
            for code, scale in enumerate(self.scales)
        ]
