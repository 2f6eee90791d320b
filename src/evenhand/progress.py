"""How long work tells whoever is watching. The library is silent unless a watcher is set."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Watcher(Protocol):
    def step(self, task: str, done: float, total: float | None) -> None: ...

    def notice(self, message: str) -> None: ...


_watchers: list[Watcher] = []


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


def step(task: str, done: float = 0, total: float | None = None) -> None:
    """Say what is being done now and, if known, how far along it is."""
    for watcher in _watchers:
        watcher.step(task, done, total)


def notice(message: str) -> None:
    """Explain a wait."""
    for watcher in _watchers:
        watcher.notice(message)
