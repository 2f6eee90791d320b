"""What the user may say about the input. This module stays light: `--help` imports it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote

from cyclopts import Parameter

from evenhand.errors import check_choice
from evenhand.options import names_in
from evenhand.votes.addresses import is_database

LAYOUTS = ("auto", "long", "survey", "matrix", "histogram")
DATE_ORDERS = ("auto", "day-first", "month-first")

_LASTING = "columns scale layout missing user_from_file separator encoding decimal dates"
_MAY_START_WITH_MINUS = Parameter(allow_leading_hyphen=True)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read the votes.

    Parameters
    ----------
    items
        A second file or table, with each item's title, genres and location.
    columns
        What the columns are, in order (item,user,-,rating) or by name (item=Film,rating=Stars).
        time= leaves a column out.
    scale
        The range of the ratings, such as 1..5, or the answers from worst to best, such as
        cold,warm,hot. For each aspect: "food=1..5;service=0..10".
    keep_repeats
        Count every vote of a user on an item, not only the latest.
    layout
        What a row is: a vote (long), a rater (survey), an item with a column per rater (matrix),
        or an item with a count per level (histogram).
    missing
        More answers that mean no rating, such as 99,skipped.
    user_from_file
        Take each file for one rater, named after the file.
    separator
        What stands between the fields of a text file, such as ; or tab or space.
    encoding
        The encoding of a text file, such as cp1251.
    decimal
        The decimal mark: point or comma.
    dates
        How to read 03/04/2024: day-first or month-first.
    sheet
        The sheet of a workbook, by name.
    table
        The table or view of a database.
    query
        A query that returns the votes from a database. It runs read-only.
    """

    # From Python, `items` may be a table, `columns` a list or mapping, `scale` a pair or list.
    items: Any = None
    columns: Annotated[Any, _MAY_START_WITH_MINUS] = None
    scale: Annotated[Any, _MAY_START_WITH_MINUS] = None
    keep_repeats: bool = False
    layout: str = "auto"
    missing: Annotated[tuple[str, ...], _MAY_START_WITH_MINUS] = ()
    user_from_file: bool = False
    separator: str | None = None
    encoding: str | None = None
    decimal: str = "auto"
    dates: str = "auto"
    sheet: str | None = None
    table: str | None = None
    query: str | None = None

    def __post_init__(self) -> None:
        listed = self.missing if isinstance(self.missing, list | tuple) else [self.missing]
        object.__setattr__(self, "missing", names_in([str(answer) for answer in listed]))
        check_choice("layout", self.layout, LAYOUTS)
        check_choice("decimal mark", self.decimal, ("auto", "point", "comma"))
        check_choice("order of dates", self.dates, DATE_ORDERS)

    def places(self, votes: list[str]) -> list[Any]:
        """All that is read along with these sources, and so must not be written over."""
        tables = [f"{url}#{quote(self.table)}" for url in votes if self.table and is_database(url)]
        return [votes, tables, self.items]

    def lasting(self) -> dict[str, Any]:
        """What was set that holds for any batch of the same log, ready for JSON."""
        given = {name: _for_json(getattr(self, name)) for name in _LASTING.split()}
        return {n: value for n, value in given.items() if value != _for_json(getattr(DEFAULTS, n))}


def _for_json(value: Any) -> Any:
    if isinstance(value, str | bool | None):
        return value
    if isinstance(value, Mapping):
        return {str(key): _for_json(inner) for key, inner in value.items()}
    if hasattr(value, "levels"):  # a Scale
        value = value.labels or value.levels
    return list(map(_for_json, value)) if isinstance(value, Iterable) else str(value)


DEFAULTS = ReadOptions()
