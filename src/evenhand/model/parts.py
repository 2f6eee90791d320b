"""How the model reaches its votes: pure tasks mapped over parts, with results summed in order.

A task is a module-level function of one part and some shared values. It changes neither, since a
cluster may run it twice. The executor on this machine is here; a cluster supplies another.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, ClassVar

from evenhand.threads import in_threads


def add[Sum](left: Sum, right: Sum) -> Sum:
    """Add numbers or arrays, join lists, and do so field by field in (named) tuples."""
    if isinstance(left, tuple) and isinstance(right, tuple):
        fields = [add(a, b) for a, b in zip(left, right, strict=True)]
        return getattr(left, "_make", tuple)(fields)  # type: ignore[return-value]
    return left + right  # type: ignore[operator,no-any-return]


class Parts[Part](ABC):
    """A sequence of parts, which stay where they are. Only small results come back."""

    repeats_tasks: ClassVar[bool] = True

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def map[Other](self, task: Callable[..., Other], *shared: Any) -> Parts[Other]:
        """New parts: `task(part, *shared)` for each."""

    @abstractmethod
    def collect[Other](self, task: Callable[..., Other], *shared: Any) -> list[Other]:
        """The results of `task(part, *shared)`, in order."""

    @abstractmethod
    def total[Sum](self, task: Callable[..., Sum], *shared: Any) -> Sum:
        """The results of `task(part, *shared)`, summed by `add`."""

    @abstractmethod
    def advance[Other, Sum](
        self, task: Callable[..., tuple[Other, Sum]], *shared: Any
    ) -> tuple[Parts[Other], Sum]:
        """`map` and `total` at once, for a task that returns a new part and a summand."""

    @abstractmethod
    def regroup[Other](
        self, split: Callable[..., Sequence[Other]], count: int, *shared: Any
    ) -> Parts[list[Other]]:
        """Deal the parts out anew. `split(part, *shared)` returns `count` pieces; new part k is
        the list of every part's piece k, in order."""

    @abstractmethod
    def beside[Other](self, others: Parts[Other]) -> Parts[tuple[Part, Other]]:
        """Pair each part with its counterpart."""


class LocalParts[Part](Parts[Part]):
    """Parts in this process's memory, worked on by threads."""

    repeats_tasks = False

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = list(parts)

    def __len__(self) -> int:
        return len(self.parts)

    def map[Other](self, task: Callable[..., Other], *shared: Any) -> LocalParts[Other]:
        return LocalParts(self.collect(task, *shared))

    def collect[Other](self, task: Callable[..., Other], *shared: Any) -> list[Other]:
        return list(in_threads(lambda part: task(part, *shared), self.parts))

    def total[Sum](self, task: Callable[..., Sum], *shared: Any) -> Sum:
        return reduce(add, in_threads(lambda part: task(part, *shared), self.parts))

    def advance[Other, Sum](
        self, task: Callable[..., tuple[Other, Sum]], *shared: Any
    ) -> tuple[LocalParts[Other], Sum]:
        parts: list[Other] = []

        def keep_part(outcome: tuple[Other, Sum]) -> Sum:
            parts.append(outcome[0])
            return outcome[1]

        outcomes = in_threads(lambda part: task(part, *shared), self.parts)
        total = reduce(add, map(keep_part, outcomes))
        return LocalParts(parts), total

    def regroup[Other](
        self, split: Callable[..., Sequence[Other]], count: int, *shared: Any
    ) -> LocalParts[list[Other]]:
        pieces = self.collect(split, *shared)
        return LocalParts([[dealt[k] for dealt in pieces] for k in range(count)])

    def beside[Other](self, others: Parts[Other]) -> LocalParts[tuple[Part, Other]]:
        assert isinstance(others, LocalParts)
        return LocalParts(list(zip(self.parts, others.parts, strict=True)))
