"""How a worker keeps a part: with its true size, so that Dask knows when to spill it."""

import pickle
from dataclasses import dataclass, is_dataclass
from typing import Any

import cloudpickle
import numpy as np
import polars as pl
from numpy.typing import NDArray

from evenhand.errors import EvenhandError


@dataclass(frozen=True)
class Held:
    """The outcome of a task. Bad input is an outcome too: raised on a worker, it would fill the
    worker's log, and the user would get whichever fault happened to be found first."""

    value: Any
    refusal: str | None = None

    def opened(self) -> Any:
        if self.refusal is not None:
            raise EvenhandError(self.refusal)
        return self.value

    def __sizeof__(self) -> int:
        return _size(self.value, set())

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (*_packed(self.value), self.refusal)


def detached(value: Any) -> Any:
    """A copy that keeps no larger array alive."""
    return _restored(*_packed(value), None).value


def _packed(value: Any) -> tuple[bytes, list[NDArray[np.uint8]]]:
    buffers: list[pickle.PickleBuffer] = []
    header = cloudpickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    return header, [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]


def _restored(header: bytes, buffers: list[NDArray[np.uint8]], refusal: str | None) -> Held:
    # Dask hands over unaligned slices of one block, which any one array would keep alive.
    own = [buffer.copy().data for buffer in buffers]
    return Held(pickle.loads(header, buffers=own), refusal)


def _size(value: Any, seen: set[int]) -> int:
    if id(value) in seen:
        return 0
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, pl.Series | pl.DataFrame):
        return int(value.estimated_size())
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        value = list(value.values())
    return sum(_size(inner, seen) for inner in value) if isinstance(value, list | tuple) else 0
