"""The fitted state of a saved model: a tree of evenhand's own records, with arrays as leaves.

It spares a refit and is promised to no other release. A file can name only the records that the
modules in `_homes` define, and they are only ever given data.
"""

import pkgutil
from dataclasses import fields, is_dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Any

import numpy as np
import polars as pl

from evenhand import model
from evenhand.model.parts import LocalParts
from evenhand.options import FitOptions
from evenhand.store.archive import Archive
from evenhand.store.kept import Kept
from evenhand.votes.table import VoteLog, Votes

# Between releases, raise this when a saved number changes its meaning but not its name.
_REVISION = 1

_CONTAINERS: dict[str, type] = {kind.__name__: kind for kind in (tuple, list, frozenset)}


class OutdatedState(Exception):
    """The state was written by another release, or for other records."""


def _meaning() -> str:
    return f"{version('evenhand')} {_REVISION}"


@cache
def _homes() -> frozenset[str]:
    inside = (found.name for found in pkgutil.walk_packages(model.__path__, "evenhand.model."))
    beside = "estimates", "result.core", "store.kept", "votes.table"
    return frozenset({*inside, *(f"evenhand.{name}" for name in beside)})


def _field_names(kind: Any) -> list[str] | None:
    """None unless it is a dataclass or a named tuple."""
    if not isinstance(kind, type):
        return None
    if is_dataclass(kind):
        return [field.name for field in fields(kind) if field.init]
    return list(kind._fields) if hasattr(kind, "_fields") else None


def write(archive: Archive, kept: Kept) -> None:
    aspects = [
        _Writer(archive, f"state/{code}", scored.log).node((scored, kept.backlogs.get(code)))
        for code, scored in enumerate(kept.aspects)
    ]
    archive.put_json("state", {"meaning": _meaning(), "aspects": aspects})


def read(archive: Archive, bare: Kept) -> list[Any]:
    """For each aspect, its `Scored` and its backlog or None."""
    saved = archive.json("state")
    if saved["meaning"] != _meaning():
        raise OutdatedState
    logs = zip(bare.log.by_aspect(), saved["aspects"], strict=True)
    return [_Reader(archive, log, bare.options).value(node) for log, node in logs]


class _Writer:
    """The log, the options and the shards' votes are in the durable part, and only referred to."""

    def __init__(self, archive: Archive, folder: str, log: VoteLog) -> None:
        self.archive, self.folder, self.log = archive, folder, log
        self.rows = 0  # of the log, in the shards met so far
        self.members: dict[int, tuple[str, Any]] = {}  # by id; holding the value keeps it unique

    def node(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return {"number": value.item(), "dtype": value.dtype.name}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.ndarray):
            return {"array": self._member(value)}
        if isinstance(value, pl.DataFrame):
            return {"table": self._member(value)}
        if isinstance(value, VoteLog | FitOptions):
            return {"durable": "log" if isinstance(value, VoteLog) else "options"}
        if isinstance(value, Votes):
            self.rows += len(value)
            return {"rows": [self.rows - len(value), self.rows]}
        if isinstance(value, LocalParts):
            return {"parts": [self.node(part) for part in value.parts]}
        if isinstance(value, dict):
            return {"dict": [[self.node(key), self.node(v)] for key, v in value.items()]}
        if type(value) in _CONTAINERS.values():
            entries = sorted(value) if isinstance(value, frozenset) else value
            return {type(value).__name__: [self.node(entry) for entry in entries]}
        for kind in type(value).__mro__:
            if kind.__module__ in _homes() and (names := _field_names(kind)) is not None:
                named = {name: self.node(getattr(value, name)) for name in names}
                return {"record": f"{kind.__module__}:{kind.__name__}", "fields": named}
        raise TypeError(f"A fit cannot keep a {type(value).__name__}.")

    def _member(self, value: Any) -> str:
        if id(value) not in self.members:
            name = f"{self.folder}/{len(self.members)}"
            self.members[id(value)] = name, value
            if isinstance(value, pl.DataFrame):
                self.archive.put_table(name, value)
            else:
                self.archive.put_array(name, value)
        return self.members[id(value)][0]


class _Reader:
    def __init__(self, archive: Archive, log: VoteLog, options: FitOptions) -> None:
        self.durable = {"log": log, "options": options}
        self.votes = log.votes
        self.array, self.table = cache(archive.array), cache(archive.table)

    def value(self, node: Any) -> Any:
        match node:
            case {"number": number, "dtype": dtype}:
                return np.dtype(dtype).type(number)
            case {"array": name}:
                return self.array(name)
            case {"table": name}:
                return self.table(name)
            case {"durable": name}:
                return self.durable[name]
            case {"rows": [start, stop]}:
                return self.votes.take(slice(start, stop))
            case {"parts": parts}:
                return LocalParts([self.value(part) for part in parts])
            case {"dict": pairs}:
                return {self.value(key): self.value(entry) for key, entry in pairs}
            case {"record": name, "fields": named}:
                kind = _record(name, set(named))
                return kind(**{field: self.value(entry) for field, entry in named.items()})
            case dict():
                ((kind, entries),) = node.items()
                if kind not in _CONTAINERS:
                    raise OutdatedState
                return _CONTAINERS[kind](self.value(entry) for entry in entries)
        return node


def _record(name: str, field_names: set[str]) -> Any:
    home, _, title = name.partition(":")
    kind = vars(import_module(home)).get(title) if home in _homes() else None
    known = _field_names(kind)
    if known is None or kind.__module__ != home or set(known) != field_names:
        raise OutdatedState
    return kind
