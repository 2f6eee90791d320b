"""Frozen records whose fields are worked out when one is first read."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, cast


def deferred[Record](kind: type[Record], make: Callable[[], Record], **known: Any) -> Record:
    """A stand-in for the dataclass that `make` returns. The `known` fields replace its own."""
    record: Any = object.__new__(_stand_in(cast(type, kind)))
    vars(record).update(known, _make=make)
    return cast(Record, record)


@dataclass(frozen=True)
class _Field:
    """Consulted only while the record lacks the value."""

    name: str

    def __get__(self, record: Any, owner: type | None = None) -> Any:
        if record is None:
            return self
        values = vars(record)
        if (make := values.get("_make")) is not None:
            made = make()
            for field in fields(made):
                values.setdefault(field.name, getattr(made, field.name))
            values.pop("_make", None)  # frees whatever it was made from
        return values[self.name]


@cache
def _stand_in(kind: type) -> type:
    names = [field.name for field in fields(kind)]

    def reduce(record: Any) -> tuple[type, tuple[Any, ...]]:
        return kind, tuple(getattr(record, name) for name in names)

    return type(kind.__name__, (kind,), {"__reduce__": reduce} | {n: _Field(n) for n in names})
