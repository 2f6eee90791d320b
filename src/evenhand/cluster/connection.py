"""Reaching or starting a cluster, and waiting for it without hanging."""

import logging
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Self

import dask.config
import distributed

from evenhand import progress
from evenhand.errors import EvenhandError
from evenhand.threads import thread_count
from evenhand.votes import addresses

CONNECT_SECONDS = 4
WORKERLESS_SECONDS = 120
_LOOK_EVERY_SECONDS = 2
_SHARED_PACKAGES = ["evenhand", "polars"]
_LOOPBACK = "127.0.0.1"


class Connection:
    """A Dask client. What was opened for it is closed once nothing refers to it."""

    def __init__(self, client: Any, opened: ExitStack) -> None:
        self.client = client
        self.close = weakref.finalize(self, _close, opened)

    @classmethod
    def to(cls, scheduler: Any) -> Self:
        if scheduler is None:
            scheduler = _current_client() or "local"
        with ExitStack() as opened:
            if isinstance(scheduler, distributed.Client):
                client = scheduler
            else:
                place = opened.enter_context(local_cluster()) if scheduler == "local" else scheduler
                client = _connected(place)
                opened.callback(client.close)
            _check_versions(client)
            return cls(client, opened.pop_all())

    def submit(self, graph: dict[Any, Any], keys: list[Any]) -> list[Any]:
        """Futures. Earlier graphs go first, so that old parts are freed before new ones pile up."""
        self._check_open()
        # Values by item make a large graph, and belong there: the scheduler must keep them.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
            return list(self.client.get(graph, keys, sync=False, fifo_timeout="0ms"))

    def fetch(self, futures: Sequence[Any]) -> list[Any]:
        try:
            for future in futures:
                self._wait_for(future)
            return list(self.client.gather(list(futures)))
        except distributed.KilledWorker as error:
            raise EvenhandError(
                "Workers keep dying on the same task, most likely for lack of memory. "
                "Give each more, or fewer threads."
            ) from error
        except CancelledError as error:
            raise _lost() from error
        except (ImportError, MemoryError, OSError) as error:
            self._check_open()
            raise EvenhandError(f"The cluster failed with {error!r}.") from error

    def _wait_for(self, future: Any) -> None:
        staffed = time.monotonic()
        while True:
            with suppress(TimeoutError):
                future.exception(timeout=_LOOK_EVERY_SECONDS)
                return
            self._check_open()
            workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
            if any(worker["status"] == "running" for worker in workers):  # others lack memory
                staffed = time.monotonic()
            elif time.monotonic() - staffed < WORKERLESS_SECONDS:
                progress.notice("Waiting for a worker with memory to spare.")
            else:
                raise EvenhandError(
                    f"For {WORKERLESS_SECONDS} seconds the cluster has had no worker, or none with "
                    "memory to spare. Start some with: dask worker ADDRESS"
                )

    def _check_open(self) -> None:
        if self.client.status != "running":
            raise _lost()


def _lost() -> EvenhandError:
    return EvenhandError(
        "The connection to the cluster is closed or lost, and the votes were there. Fit again. "
        "To keep a result beyond its cluster, save it while the cluster runs."
    )


def _check_versions(client: Any) -> None:
    found = client.get_versions(packages=_SHARED_PACKAGES)
    for name, machine in {"the scheduler": found["scheduler"], **found["workers"]}.items():
        for package in _SHARED_PACKAGES:
            ours, theirs = (one["packages"][package] for one in (found["client"], machine))
            if theirs != ours:
                raise EvenhandError(
                    f"This machine has {package} {ours}, but {name} has {theirs or 'none'}. "
                    "Install the same for the scheduler and every worker."
                )


def _current_client() -> Any:
    with suppress(ValueError):
        return distributed.Client.current()  # type: ignore[no-untyped-call]


def _connected(place: Any) -> Any:
    try:
        return distributed.Client(  # type: ignore[no-untyped-call]
            place, timeout=CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError, TypeError) as error:
        raise EvenhandError(
            f"Cannot reach a Dask scheduler at {addresses.shown(str(place))}. Give the address "
            "that `dask scheduler` prints, such as tcp://HOST:8786, or local to start one here."
        ) from error


@contextmanager
def local_cluster(workers: int | None = None, memory: str = "auto") -> Iterator[Any]:
    """One process for each core, on loopback only, with no dashboard and no web pages."""
    progress.step("Starting workers")
    settings: dict[str, Any] = {
        f"distributed.{role}.http.routes": [] for role in ("scheduler", "worker")
    }
    with dask.config.set({**settings, "distributed.worker.profile.enabled": False}):
        cluster = distributed.LocalCluster(  # type: ignore[no-untyped-call]
            n_workers=workers or thread_count(),
            threads_per_worker=1,
            memory_limit=memory,
            host=_LOOPBACK,
            # Dask listens for HTTP even without a dashboard.
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
            dashboard_address=None,
            silence_logs=logging.CRITICAL,
            env={"EVENHAND_THREADS": "1"},
        )
    with cluster:
        yield cluster


def _close(opened: ExitStack) -> None:
    if threading.current_thread() is threading.main_thread():
        opened.close()
    else:  # garbage may be collected on Dask's own thread, which cannot wait for itself
        threading.Thread(target=opened.close).start()
