"""Parts as futures on a Dask cluster.

The scheduler remembers how each part was made, but the workers keep only the parts that something
still refers to. What a dead worker held is made again from the source, by the same pure tasks, so
a loss costs at most one repeat of the work so far.
"""

import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any, NoReturn
from uuid import uuid4

import cloudpickle
from dask.task_spec import DataNode, Task, TaskRef

from evenhand.cluster.connection import Connection
from evenhand.cluster.held import Held, detached
from evenhand.errors import EvenhandError
from evenhand.model.parts import Parts, add

type Place = Any  # a future, or a list or pair of places

_SUMMED_AT_ONCE = 4


class DaskParts[Part](Parts[Part]):
    """`map` and `regroup` return at once. Their faults surface with the next result."""

    def __init__(self, connection: Connection, places: Sequence[Place]) -> None:
        self.connection = connection
        self._places = list(places)

    @classmethod
    def of(cls, connection: Connection, parts: Sequence[Part]) -> DaskParts[Part]:
        """Unlike scattered data, these outlive a worker: the scheduler has a copy."""
        graph = _Graph()
        return cls(connection, graph.run(connection, [graph.data(Held(part)) for part in parts]))

    def __len__(self) -> int:
        return len(self._places)

    def __reduce__(self) -> NoReturn:
        raise EvenhandError("What is on a cluster cannot be pickled. Use result.save(path).")

    def only(self, wanted: Sequence[int]) -> DaskParts[Part]:
        return DaskParts(self.connection, [self._places[k] for k in wanted])

    def map[Other](self, task: Callable[..., Other], *shared: Any) -> DaskParts[Other]:
        graph = _Graph()
        made = graph.each(self._places, task, shared)
        return DaskParts(self.connection, graph.run(self.connection, made))

    def collect[Other](self, task: Callable[..., Other], *shared: Any) -> list[Other]:
        return [held.opened() for held in self.connection.fetch(self.map(task, *shared)._places)]

    def one_by_one[Other](self, task: Callable[..., Other], *shared: Any) -> Iterator[Other]:
        """`collect`, for results that are too large to hold together."""
        for future in self.map(task, *shared)._places:
            yield self._fetch(future)

    def total[Sum](self, task: Callable[..., Sum], *shared: Any) -> Sum:
        graph = _Graph()
        (total,) = graph.run(self.connection, [graph.sum(graph.each(self._places, task, shared))])
        return self._fetch(total)  # type: ignore[no-any-return]

    def advance[Other, Sum](
        self, task: Callable[..., tuple[Other, Sum]], *shared: Any
    ) -> tuple[DaskParts[Other], Sum]:
        graph = _Graph()
        outcomes = graph.each(self._places, task, shared)
        parts, summands = ([graph.task(_pick, both, k) for both in outcomes] for k in (0, 1))
        *futures, total = graph.run(self.connection, [*parts, graph.sum(summands)])
        return DaskParts(self.connection, futures), self._fetch(total)

    def regroup[Other](
        self, split: Callable[..., Sequence[Other]], count: int, *shared: Any
    ) -> DaskParts[list[Other]]:
        graph = _Graph()
        dealt = graph.each(self._places, _deal, (split, *shared))
        pieces = [graph.task(_pick, hand, k) for hand in dealt for k in range(count)]
        futures = graph.run(self.connection, pieces)
        return DaskParts(self.connection, [futures[k::count] for k in range(count)])

    def beside[Other](self, others: Parts[Other]) -> DaskParts[tuple[Part, Other]]:
        assert isinstance(others, DaskParts)
        return DaskParts(self.connection, list(zip(self._places, others._places, strict=True)))

    def _fetch(self, future: Place) -> Any:
        return self.connection.fetch([future])[0].opened()


class _Graph:
    """The tasks of one call, which reach the scheduler in one message."""

    def __init__(self) -> None:
        self._token = uuid4().hex
        self._nodes: dict[Any, Any] = {}

    def _key(self, name: str) -> tuple[str, int]:
        return f"{name.strip('_')}-{self._token}", len(self._nodes)

    def data(self, value: Any) -> TaskRef:
        key = self._key("shared")
        self._nodes[key] = DataNode(key, value)
        return TaskRef(key)

    def task(self, function: Callable[..., Held], *arguments: Any, name: str = "") -> TaskRef:
        key = self._key(name or function.__name__)
        self._nodes[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def each(
        self, places: list[Place], task: Callable[..., Any], shared: Sequence[Any]
    ) -> list[TaskRef]:
        # One node for all the tasks, so that each worker receives the shared values once.
        call = self.data(cloudpickle.dumps((task, shared)))
        name = getattr(shared[0] if task is _deal else task, "__name__", "task")
        return [self.task(_apply, call, _argument(place), name=name) for place in places]

    def sum(self, summands: list[TaskRef]) -> TaskRef:
        """In a tree that depends on their number alone, not on which is ready first."""
        while len(summands) > 1:
            starts = range(0, len(summands), _SUMMED_AT_ONCE)
            summands = [self.task(_sum, *summands[k : k + _SUMMED_AT_ONCE]) for k in starts]
        return summands[0]

    def run(self, connection: Connection, wanted: list[TaskRef]) -> list[Place]:
        return connection.submit(self._nodes, [reference.key for reference in wanted])


def _argument(place: Place) -> Any:
    if isinstance(place, list | tuple):
        return Task(None, _packed_as, type(place), *map(_argument, place))
    return TaskRef(place.key)


# The rest runs on the workers.


def _packed_as(kind: type, *members: Any) -> Any:
    return kind(members)


def _opened(given: Any) -> Any:
    if isinstance(given, list | tuple):
        return type(given)(map(_opened, given))
    return given.opened() if isinstance(given, Held) else given


def _apply(call: bytes, given: Any) -> Held:
    task, shared = pickle.loads(call)
    try:
        return Held(task(_opened(given), *shared))
    except EvenhandError as error:
        return Held(None, str(error))


def _deal(part: Any, split: Callable[..., Sequence[Any]], *shared: Any) -> list[Any]:
    return [detached(piece) for piece in split(part, *shared)]


def _pick(several: Held, k: int) -> Held:
    return several if several.refusal is not None else Held(several.value[k])


def _sum(*summands: Held) -> Held:
    for summand in summands:
        if summand.refusal is not None:
            return summand
    return Held(reduce(add, (summand.value for summand in summands)))
