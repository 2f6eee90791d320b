"""From whatever the user points at to sheets."""

import glob
import io
import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, unquote

import polars as pl

from evenhand.errors import EvenhandError
from evenhand.votes import addresses
from evenhand.votes.decoding import Opener, blocks_of, unpacked
from evenhand.votes.delimited import read_delimited
from evenhand.votes.memory import read_table
from evenhand.votes.options import ReadOptions
from evenhand.votes.sheet import Sheet, sheet_of, unreadable
lazy from evenhand.votes.database import read_database
lazy from evenhand.votes.records import read_json
lazy from evenhand.votes.workbook import read_workbook

# A path, glob, folder, "-" or database URL; a list of those; or a table in memory.
type Source = Any

_TABLE_ENDINGS = {".csv", ".tsv", ".tab", ".dat", ".json", ".jsonl", ".ndjson", ".xlsx", ".parquet"}
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_sheets(source: Source, options: ReadOptions) -> list[Sheet]:
    if not _names_places(source):
        return [read_table(source)]
    sheets = []
    for place in places_in(source):
        if addresses.is_database(place):
            sheets.append(read_database(place, options))
        else:
            sheets.append(_from_file(place, options))
    return sheets


def _names_places(source: Source) -> bool:
    given = source if isinstance(source, list | tuple) else [source]
    return bool(given) and all(isinstance(one, str | os.PathLike) for one in given)


def places_in(source: Source) -> list[str]:
    """Each file or database that a source stands for, once. A table in memory has none."""
    if not _names_places(source):
        return []
    given = source if isinstance(source, list | tuple) else [source]
    found = [place for one in given for place in _expanded(os.fspath(one))]
    return list({os.path.realpath(place): place for place in found}.values())


def _expanded(place: str) -> list[str]:
    if place == "-" or addresses.is_database(place):
        return [place]
    if "://" in place:
        raise EvenhandError(
            f"Cannot read a {place.partition('://')[0]}:// address. "
            "Give a file, or a sqlite:// or postgresql:// URL."
        )
    path = Path(os.path.expanduser(place))  # noqa: PTH111 (Path's raises for an unknown user)
    if os.path.isdir(path):  # noqa: PTH112 (Path's raises for a name that is too long)
        return _tables_in(path)
    if os.path.exists(path):  # noqa: PTH110
        return [str(path)]
    matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207 (may be absolute)
    if files := [match for match in matches if Path(match).is_file()]:
        return files
    raise EvenhandError(f"Cannot read {addresses.shown(place)}: there is no such file.")


def _tables_in(folder: Path) -> list[str]:
    tables = [
        str(path)
        for path in sorted(folder.rglob("*"))
        if Path(path.name.lower().removesuffix(".gz")).suffix in _TABLE_ENDINGS
        and not any(part.startswith((".", "_", "~$")) for part in path.relative_to(folder).parts)
        and path.is_file()
    ]
    if not tables:
        raise EvenhandError(f"The folder {folder} holds no CSV, JSON, xlsx or Parquet file.")
    return tables


def _from_file(place: str, options: ReadOptions) -> Sheet:
    name = "standard input" if place == "-" else place
    try:
        path = Path(place)
        if place == "-" or not path.is_file():  # a pipe can be read only once
            data = sys.stdin.buffer.read() if place == "-" else path.read_bytes()
            return _from_bytes(name, partial(io.BytesIO, data), options)
        opener = partial(_opened, path.absolute())
        if _start_of(opener).startswith(b"PAR1"):
            return _from_parquet(path)
        if _start_of(opener).startswith(addresses.SQLITE_MARK):
            return read_database(f"sqlite:///{quote(place)}", options)
        return _from_bytes(name, opener, options)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise unreadable(name, error) from error


def _from_parquet(path: Path) -> Sheet:
    frame = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    # A partitioned folder keeps a column in its folders' names. Left to polars, 007 would be 7.
    stored = frame.collect_schema()
    for key, equals, value in (part.partition("=") for part in path.parent.parts):
        if equals and key not in stored:
            text = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            frame = frame.with_columns(pl.lit(text, pl.String).alias(key))
    return sheet_of(str(path), frame, frame.select(pl.len()).collect().item())


def _opened(path: Path) -> BinaryIO:
    return path.open("rb")


def _start_of(opener: Opener, size: int = 16) -> bytes:
    with opener() as file:
        return file.read(size)


def _from_bytes(name: str, opener: Opener, options: ReadOptions) -> Sheet:
    if _start_of(opener).startswith(b"\x1f\x8b"):
        opener = unpacked(name, opener)
    if _start_of(opener).startswith(b"PAR1"):
        return sheet_of(name, pl.scan_parquet(_start_of(opener, -1)))
    if _start_of(opener).startswith(_WORKBOOK_MARKS):
        return read_workbook(name, _start_of(opener, -1), options)
    if name.endswith(".py"):
        raise EvenhandError(f"{name} is a program, and is never run. Save its data as JSON or CSV.")
    blocks, assumptions = blocks_of(name, opener, options.encoding)
    start = b"".join(replace(blocks[0], size=4096).read().split())
    is_json = Path(name.lower().removesuffix(".gz")).suffix in (".json", ".jsonl", ".ndjson")
    if is_json or start.startswith((b'{"', b"[{", b"[[", b"[]", b"{}")):
        sheet = read_json(name, blocks, options)
    else:
        sheet = read_delimited(name, blocks, options)
    return replace(sheet, assumptions=(*assumptions, *sheet.assumptions))
