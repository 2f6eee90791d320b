"""Running pieces of work on all cores. Pieces never depend on the number of threads."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor


def thread_count() -> int:
    """`EVENHAND_THREADS`, or else the cores this process may use."""
    stated = os.environ.get("EVENHAND_THREADS", "")
    if stated.isdecimal():
        return max(int(stated), 1)
    return os.process_cpu_count() or 1


def in_threads[Piece, Outcome](
    task: Callable[[Piece], Outcome], pieces: Iterable[Piece]
) -> Iterator[Outcome]:
    """Like `map`, in order. No pool outlives the call, so a later fork is safe."""
    work = list(pieces)
    threads = min(thread_count(), len(work))
    if threads <= 1:
        yield from map(task, work)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(task, work)


def spans(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
