"""Tables out to files and databases, whole or not at all.

Commands import `output.options` for `--help`, so the writers load only when called.
"""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

lazy import polars as pl

from evenhand.errors import EvenhandError
from evenhand.output.options import DEFAULTS, WriteOptions
from evenhand.votes import addresses
lazy from evenhand.output.batches import Batches
lazy from evenhand.output.database import write_database
lazy from evenhand.output.formats import write_file
lazy from evenhand.votes.sources import places_in

# A path, "-" for standard output, or a database URL with perhaps "#table" at its end.
type Target = str | os.PathLike[str]

ENDINGS = (".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson", ".xlsx", ".csv.gz", ".tsv.gz")


def write_table(
    frame: pl.DataFrame | Batches,
    target: Target,
    options: WriteOptions = DEFAULTS,
    *,
    name: str = "scores",
) -> None:
    """Write in the format of the target's ending. `name` is the default table or sheet."""
    place = os.fspath(target)
    if addresses.is_database(place):
        write_database(frame.whole() if isinstance(frame, Batches) else frame, place, name, options)
    else:
        write_file(frame, place, _ending(place), name)


def shown(target: Target) -> str:
    """A target as a message may name it: without any password."""
    return addresses.shown(os.fspath(target))


def check_targets(
    targets: Iterable[Target | None], inputs: Iterable[Any], *, others: Iterable[Target | None] = ()
) -> None:
    """Refuse, before any work is done, targets that could not or must not be written.

    `targets` are for `write_table`, and `others` are files of any ending, such as a report.
    `inputs` are sources as `read_votes` takes them. None is passed over everywhere.
    """
    tables = [os.fspath(target) for target in targets if target is not None]
    files = [os.fspath(target) for target in others if target is not None]
    sources = [place for source in inputs for place in places_in(source)]
    read = {_identity(_file_of(place)) for place in sources if place != "-"}
    if "-" in sources:
        with suppress(OSError, ValueError):  # standard input may be no file at all
            found = os.fstat(sys.stdin.fileno())
            read.add((found.st_dev, found.st_ino))
    read_tables = {_table_identity(place) for place in sources if addresses.is_database(place)}
    written = set()
    for place in tables + files:
        if addresses.is_database(place) and place in tables:
            address, identity = addresses.parse(place), _table_identity(place)
            if address.file:
                _check_folder(str(address.file))
            if address.table is None:  # each output then has a table of its own name
                continue
            is_input = identity in read_tables
        else:
            if place in tables:
                _ending(place)
            if place != "-":
                _check_folder(place)
            identity = _identity(place)
            is_input = identity in read
        if is_input:
            raise EvenhandError(f"{shown(place)} is an input, and is never written over.")
        if identity in written:
            raise EvenhandError(f"Two outputs would both go to {shown(place)}.")
        written.add(identity)


def _ending(place: str) -> str:
    if place == "-":
        return ".csv"
    if "://" not in place:
        for ending in ENDINGS:
            if place.lower().endswith(ending):
                return ending
    raise EvenhandError(
        f"Cannot tell the format of {shown(place)}. End it in {', '.join(ENDINGS)}, "
        "or give a sqlite:// or postgresql:// URL, or - for standard output."
    )


def _file_of(place: str) -> str:
    return str(addresses.parse(place).file or place) if addresses.is_database(place) else place


def _identity(place: str) -> tuple[object, object]:
    """Equal for two names of one file, by link or by case."""
    try:
        found = Path(place).stat()
    except OSError:
        return os.path.realpath(place), ""
    return found.st_dev, found.st_ino


def _table_identity(url: str) -> tuple[object, object]:
    address = addresses.parse(url)
    return _identity(str(address.file)) if address.file else address.url, address.table


def _check_folder(place: str) -> None:
    path = Path(os.path.realpath(place))
    if os.path.isdir(path):  # noqa: PTH112 (Path's raises for a name that is too long)
        problem = "it is a folder"
    elif not os.path.isdir(path.parent):  # noqa: PTH112
        problem = "its folder does not exist"
    elif not os.access(path.parent, os.W_OK):
        problem = "its folder is not writable"
    else:
        return
    raise EvenhandError(f"Cannot write {shown(place)}: {problem}.")
