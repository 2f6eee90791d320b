"""Score a large simulated log through Dask: `python -m benchmarks.cluster [--votes N]`.

The votes have text ids, times and genres. They are written as Parquet files to a temporary folder,
which takes about 15 bytes a vote, and the workers may spill 300 bytes a vote beside it.
"""

import argparse
import multiprocessing
import os
import resource
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import distributed
import numpy as np
import polars as pl
import psutil

import evenhand
from benchmarks.tables import print_header, print_row
from evenhand import progress
from evenhand.cluster.connection import local_cluster
from evenhand.evaluation.measures import coverage, rmse
from evenhand.model.sweep import sweep
from evenhand.simulate import Crowd, simulate_site

_FILE_VOTES = 2_000_000
_VOTES_PER_ITEM, _VOTES_PER_RATER = 200, 25
_FIRST_TIME, _SECONDS = 1_600_000_000, 1000 * 86_400
_SWEEPS = 3


def write_log(votes: int, folder: Path) -> None:
    """A file at a time. Items and raters both have long tails, and a few votes are repeats."""
    site = simulate_site(items=votes // _VOTES_PER_ITEM, votes_per_item=2, genres=20)
    design, planted, rng = site.design, site.planted, np.random.default_rng(1)
    n_items, n_raters = len(site.items), votes // _VOTES_PER_RATER
    crowd = Crowd(
        rng.normal(0, design.offset_sd, n_raters),
        rng.lognormal(0, design.spread_sd, n_raters),
        rng.lognormal(0, design.noise_sd, n_raters),
    )
    popularity = rng.lognormal(0, design.popularity_sd, n_items)
    activity = rng.lognormal(0, design.activity_sd, n_raters)

    def drawn(weights: np.ndarray, size: int) -> np.ndarray:
        counts = rng.multinomial(size, weights / weights.sum())
        return rng.permutation(np.repeat(np.arange(len(weights)), counts))

    (folder / "votes").mkdir()
    for start in range(0, votes, _FILE_VOTES):
        size = min(_FILE_VOTES, votes - start)
        user, item = drawn(activity, size), drawn(popularity, size)
        quality, polarisation = planted.quality[item], planted.polarisation[item]
        columns = {
            "user": "u" + pl.Series(user).cast(pl.String),
            "item": site.items["item"].gather(item),
            "rating": planted.response.vote(crowd, user, quality, polarisation, rng),
            "time": _FIRST_TIME + (start + np.arange(size)) * _SECONDS // votes,
        }
        pl.DataFrame(columns).write_parquet(folder / "votes" / f"{start:012}.parquet")
    site.items.write_parquet(folder / "items.parquet")
    truth, _ = planted.response.crowd_vote(crowd, activity, planted.quality, planted.polarisation)
    site.items.select("item", truth=truth).write_parquet(folder / "truth.parquet")


class Stopwatch:
    """Seconds by step, and the most that was on disk as one began."""

    def __init__(self, client: Any) -> None:
        self.client, self.spilled = client, 0
        self.seconds: Counter[str] = Counter()
        self.task, self.since = "Starting", time.perf_counter()

    def step(self, task: str, done: float = 0, total: float | None = None) -> None:
        now = time.perf_counter()
        self.seconds[self.task] += now - self.since
        self.task, self.since = task, now
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        spilled = sum(worker["metrics"]["spilled_bytes"]["disk"] for worker in workers)
        self.spilled = max(self.spilled, spilled)

    def notice(self, message: str) -> None:
        pass


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if psutil.MACOS else 1024)


def _processor_seconds() -> float:
    return time.process_time()


def _loopback_bytes() -> int:
    counters = psutil.net_io_counters(pernic=True)
    return sum(counter.bytes_sent for name, counter in counters.items() if name.startswith("lo"))


def measure(folder: Path, client: Any) -> None:
    workers, stopwatch = set(client.run(os.getpid).values()), Stopwatch(client)
    with progress.watched_by(stopwatch):
        result = evenhand.fit(folder / "votes", items=folder / "items.parquet", scheduler=client)
        result.item_table.write_parquet(folder / "scores.parquet")
        print(result.summary())
    stopwatch.step("")
    busy, peak = sum(client.run(_processor_seconds).values()), _peak_bytes()

    model, sent, start = result.model, _loopback_bytes(), time.perf_counter()
    shards = model.shards
    for _ in range(_SWEEPS):
        shards, _ = shards.advance(sweep, model.broadcast())
    traffic, seconds = _loopback_bytes() - sent, time.perf_counter() - start

    table = result.item_table.join(pl.read_parquet(folder / "truth.parquet"), on="item")
    mean, score, low, high, truth = table.select("mean", "score", "low", "high", "truth")
    mean, score, low, high, truth = (c.to_numpy() for c in (mean, score, low, high, truth))
    print_header("measure", "value")
    print_row("wall time", f"{stopwatch.seconds.total():.0f} s")
    for task, spent in stopwatch.seconds.items():
        print_row(f"- {task.lower()}", f"{spent:.0f} s")
    print_row("processor time of the workers", f"{busy:.0f} s")
    print_row("processor time of client and scheduler", f"{time.process_time():.0f} s")
    print_row("peak memory of client and scheduler", f"{peak / 1e9:.2f} GB")
    for worker_peak in client.run(_peak_bytes).values():
        print_row("peak memory of a worker", f"{worker_peak / 1e9:.2f} GB")
    print_row("workers restarted", len(workers - set(client.run(os.getpid).values())))
    print_row("spilled to disk", f"{stopwatch.spilled / 1e9:.1f} GB")
    print_row("shards", len(shards))
    print_row("one sweep", f"{seconds / _SWEEPS:.1f} s")
    print_row("traffic of one sweep", f"{traffic / _SWEEPS / 1e6:.0f} MB")
    print_row("RMSE of the plain mean", rmse(mean, truth))
    print_row("RMSE of the score", rmse(score, truth))
    print_row("coverage of 95% intervals", coverage(low, high, truth))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--votes", type=lambda text: int(float(text)), default=100_000_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--memory", default="4GB", help="the cap on each worker")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, so that it is no part of the client's peak.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(write_log, given.votes, Path(folder)).result()
        with (
            local_cluster(given.workers, given.memory) as cluster,
            distributed.Client(cluster) as client,
        ):
            measure(Path(folder), client)


if __name__ == "__main__":
    main()
