"""Trust that the user states: a table of scores, and a list of users to exclude."""

import csv
import io
import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from evenhand import progress
from evenhand.arrays import Floats
from evenhand.errors import EvenhandError
from evenhand.options import FitOptions, names_in
from evenhand.votes.addresses import is_database
from evenhand.votes.decoding import Opener, blocks_of, unpacked
from evenhand.votes.ids import positions, spelled
from evenhand.votes.roles import NAMES, key_of
from evenhand.votes.sheet import listed, quoted, unreadable
from evenhand.votes.side import read_side_table
from evenhand.votes.table import VoteLog

_NOBODY = pl.DataFrame(schema={"user": pl.String, "trust": pl.Float64})
_NOT_LISTS = (".parquet", ".xlsx", ".json", ".jsonl", ".ndjson", ".sqlite", ".db")
_MOST_NAMED = 5


def stated_trust(log: VoteLog, options: FitOptions) -> Floats:
    """By user code; NaN where none was stated."""
    if log.user_ids is None:
        raise EvenhandError("--trust and --exclude need a log with a user column.")
    scores, excluded = _scores(options.trust), _excluded(options.exclude)
    stated = np.full(log.n_users, np.nan)
    for option, given, table in (
        ("--trust", options.trust, scores),
        ("--exclude", options.exclude, excluded),
    ):
        codes = positions(table["user"], log.user_ids)
        _check_unknown(option, given, table["user"].filter(codes < 0), bool((codes >= 0).any()))
        stated[codes[codes >= 0]] = table["trust"].to_numpy()[codes >= 0]
    user = log.votes.user
    if user is not None and len(user) and user.min() >= 0 and not stated[user].any():
        raise EvenhandError("--trust and --exclude leave no vote to score.")
    return stated


def stated_table(options: FitOptions) -> pl.DataFrame:
    """`user` and `trust`, whether or not a log has those users. Exclusion wins over a score."""
    both = pl.concat([_scores(options.trust), _excluded(options.exclude)])
    return both.unique("user", keep="last", maintain_order=True)


def file_in(exclude: Any) -> Any:
    """The file or database that `exclude` names, or None if it lists ids."""
    return exclude if _is_place(exclude) else None


def _check_unknown(option: str, given: Any, unknown: pl.Series, any_known: bool) -> None:
    """A site's list may name users who have not voted. An id typed in, or a file that matches
    nobody, is more likely a mistake."""
    if unknown.is_empty():
        return
    names = listed(unknown.to_list(), _MOST_NAMED)
    if option == "--exclude" and isinstance(given, str) and not _is_place(given):
        raise EvenhandError(f"--exclude names no file, and the log has no user {names}.")
    if isinstance(given, str | os.PathLike) and not any_known:
        raise EvenhandError(
            f"No user in {option} is in the log. It lists {names}: check how ids are spelled."
        )
    progress.notice(f"{option} lists {len(unknown):,} user(s) not in the log: {names}.")


def _scores(given: Any) -> pl.DataFrame:
    if _is_pandas_series(given):
        given = given.to_dict()
    if isinstance(given, Mapping) and not any(map(np.ndim, given.values())):
        given = pl.DataFrame({"user": _ids(given), "trust": _texts(given.values())})
    if given is None or (isinstance(given, pl.DataFrame) and given.is_empty()):
        return _NOBODY
    table = read_side_table(given, "user", "trust").unique(maintain_order=True)
    if len(outside := table.filter(~pl.col("trust").is_between(0, 1))):
        user, trust = outside.row(0)
        raise EvenhandError(f"Trust must lie between 0 and 1, but {quoted(user)} has {trust:g}.")
    if len(twice := table.filter(pl.col("user").is_duplicated())):
        raise EvenhandError(f"--trust gives {quoted(twice['user'][0])} two values. Keep one.")
    return table


def _excluded(given: Any) -> pl.DataFrame:
    if given is None:
        return _NOBODY
    if _is_place(given):
        users = _users_in(os.fspath(given))
    elif isinstance(given, str):
        users = _ids(names_in(given))
    elif hasattr(given, "columns"):
        users = read_side_table(given, "user")["user"]
    else:
        users = _ids(given if isinstance(given, Iterable) else [given])
    return users.drop_nulls().unique(maintain_order=True).to_frame("user").with_columns(trust=0.0)


def _is_place(given: Any) -> bool:
    if isinstance(given, str):
        return is_database(given) or os.path.isfile(os.path.expanduser(given))  # noqa: PTH111, PTH113
    return isinstance(given, os.PathLike)


def _users_in(place: str) -> pl.Series:
    """A table with a user column, or bare ids. The first of those would pass for a header."""
    if is_database(place) or place.lower().removesuffix(".gz").endswith(_NOT_LISTS):
        return read_side_table(place, "user")["user"]
    is_packed = place.lower().endswith(".gz")
    try:
        opener: Opener = partial(io.BytesIO, Path(place).expanduser().read_bytes())
        blocks, _ = blocks_of(place, unpacked(place, opener) if is_packed else opener, None)
        text = b"".join(block.read() for block in blocks).decode()
        lines = io.StringIO(text.replace("\t", ",").replace(";", ","))
        rows = [row for row in csv.reader(lines, skipinitialspace=True) if row]
    except (OSError, csv.Error) as error:
        raise unreadable(place, error) from error
    if rows and any(key_of(cell) in (*NAMES["user"], "id") for cell in rows[0]):
        if len(rows[0]) > 1 and rows[1:]:
            return read_side_table(place, "user")["user"]
        rows = rows[1:]
    if len(rows) > 1 and any(len(row) > 1 for row in rows):
        raise EvenhandError(
            f"{place} has several columns. Name one of them user, or list one id on each line."
        )
    return _ids(cell for row in rows for cell in row)


def _is_pandas_series(given: Any) -> bool:
    return type(given).__module__.startswith("pandas") and getattr(given, "ndim", 0) == 1


def _texts(values: Iterable[Any]) -> pl.Series:
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def _ids(values: Iterable[Any]) -> pl.Series:
    whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in values)
    return spelled(_texts(whole))
