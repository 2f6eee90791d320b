"""From files, or the partitions of a Dask DataFrame, to parsed rows on the workers."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from evenhand.cluster.connection import Connection
from evenhand.cluster.parts import DaskParts
from evenhand.errors import EvenhandError
from evenhand.threads import spans
from evenhand.votes.layout import Arranged, arrange
from evenhand.votes.memory import read_table
from evenhand.votes.options import ReadOptions
from evenhand.votes.parsing import Parsed, parse
from evenhand.votes.sheet import Sheet
from evenhand.votes.sources import open_sheets, places_in

# One task parses up to this many pieces of a long file, or this many bytes of short ones.
_PIECES, _BYTES = 4, 16 << 20
_LEAST_TASKS, _MOST_OPENING_TASKS = 8, 256


class _File(NamedTuple):
    name: str  # as the user gave it
    path: Path  # a worker has its own working directory
    size: int

    def arranged(self, options: ReadOptions) -> Arranged:
        if not self.path.is_file() or self.path.stat().st_size != self.size:
            raise EvenhandError(
                f"A worker cannot see {self.path}, or it has changed. Every worker needs the "
                "files under the same path, unchanged for as long as the result is in use."
            )
        is_near = Path(self.name).absolute() == self.path
        (sheet,) = open_sheets(self.name if is_near else self.path, options)
        return arrange(replace(sheet, name=self.name), options)


def is_dask(source: Any) -> bool:
    return type(source).__module__.startswith("dask.")


def workers_can_read(source: Any) -> bool:
    """Not so a table in this process, a pipe or a database."""
    places = places_in(source)
    return is_dask(source) or (bool(places) and all(p != "-" and Path(p).is_file() for p in places))


def parse_files(
    names: list[str], options: ReadOptions, connection: Connection
) -> tuple[DaskParts[Parsed], list[Arranged]]:
    """The rows in the order of the files, and how each file was understood."""
    files = [_File(name, Path(name).absolute(), Path(name).stat().st_size) for name in names]
    lots = [files[span] for span in spans(len(files), len(files) // _MOST_OPENING_TASKS + 1)]
    opened = DaskParts.of(connection, lots).total(_opened, options)
    shares = _shares(files, [pieces for _, pieces in opened])
    parsed = DaskParts.of(connection, shares).map(_parse_share, options, names)
    return parsed, [head for head, _ in opened]


def _opened(files: list[_File], options: ReadOptions) -> list[tuple[Arranged, int]]:
    parts = (file.arranged(options) for file in files)
    return [(_without_rows(part), len(part.sheet.pieces)) for part in parts]


def _without_rows(part: Arranged) -> Arranged:
    sheet = Sheet(part.sheet.name, pl.LazyFrame(), assumptions=part.sheet.assumptions)
    return replace(part, sheet=sheet)


def _shares(files: list[_File], pieces: list[int]) -> list[list[tuple[_File, slice]]]:
    """What each task parses."""
    enough = min(_BYTES, sum(file.size for file in files) / _LEAST_TASKS)
    shares: list[list[tuple[_File, slice]]] = []
    room = 0.0
    for file, count in zip(files, pieces, strict=True):
        for span in spans(count, _PIECES):
            if room <= 0 or count > _PIECES:
                shares.append([])
                room = enough
            shares[-1].append((file, span))
            room -= file.size
    return shares


def _parse_share(
    share: list[tuple[_File, slice]], options: ReadOptions, names: list[str]
) -> Parsed:
    parts = []
    for file, span in share:
        part = file.arranged(options)
        first, *more = part.sheet.pieces[span]
        parts.append(replace(part, sheet=replace(part.sheet, frame=first(), more=tuple(more))))
    return parse(parts, options, among=names)


def parse_partitions(
    frame: Any, options: ReadOptions, connection: Connection
) -> tuple[DaskParts[Parsed], list[Arranged]]:
    if not hasattr(frame, "columns"):
        raise EvenhandError(f"Cannot read a Dask {type(frame).__name__}. Give a Dask DataFrame.")
    tables: DaskParts[Any] = DaskParts(connection, connection.client.compute(frame.to_delayed()))
    names = [f"partition {k}" for k in range(len(tables))]
    named = tables.beside(DaskParts.of(connection, names))
    return named.advance(_parse_partition, options, names)


def _parse_partition(
    named: tuple[Any, str], options: ReadOptions, names: list[str]
) -> tuple[Parsed, list[Arranged]]:
    table, name = named
    part = arrange(replace(read_table(table), name=name), options)
    return parse([part], options, among=names), [_without_rows(part)]
