"""The cost of reading and coding votes, and of writing scores: `python -m benchmarks.reading`.

Each figure is the least of a few whole processes on two cores. The floor is polars reading the
same votes from CSV, averaging them by item and writing that. It needs Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed import SIZES, inputs, peer
from benchmarks.tables import print_header, print_row

# name -> the shape of the log, and which of its files is read
LOGS = {
    "plain": ("long-tail", "none"),
    "times": ("long-tail", "times"),
    "long-ids": ("long-ids", "none"),
    "one-vote-each": ("one-vote-each", "none"),
}
# name -> how to save `votes`, the log with times, in that format
FORMATS = {
    "iso.csv": "dated('%Y-%m-%dT%H:%M:%SZ').write_csv(file)",
    "us-dates.csv": "dated('%m/%d/%Y %I:%M %p').write_csv(file)",
    "quoted.csv": "votes.write_csv(file, quote_style='non_numeric', line_terminator='\\r\\n')",
    "votes.csv.gz": "write_table(votes, file)",
    "votes.parquet": "write_table(votes, file)",
    "votes.jsonl": "write_table(votes, file)",
    "votes.json": "write_table(votes, file)",
    "votes.db": "write_table(votes, f'sqlite:///{file}#votes')",
    "votes.xlsx": "write_table(votes.head(2**20 - 1), file)",
}
TARGETS = ("s.csv", "s.csv.gz", "s.parquet", "s.jsonl", "s.json", "sqlite:///s.db", "s.xlsx")

_READ = "import sys; from evenhand.votes.read import read_votes; read_votes(sys.argv[1])"
_SAVE = """
import sys, polars as pl
from evenhand.output import write_table
votes, file = pl.read_csv(sys.argv[1]), sys.argv[2]
dated = lambda way: votes.with_columns(pl.from_epoch(pl.col("time").cast(int)).dt.strftime(way))
"""
_WRITE = """
import sys, numpy as np, polars as pl
from evenhand.output import write_table
rows = min(int(sys.argv[1]), 10**6)
numbers = np.random.default_rng(0).uniform(1, 5, (5, rows)).round(6)
scores = pl.DataFrame(dict(zip(["mean", "score", "low", "high", "disagreement"], numbers)))
scores = scores.with_row_index("rank").with_columns(item=pl.format("i{}", "rank"), votes="rank")
write_table(scores, sys.argv[2])
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def measure(command: list[str], folder: Path, runs: int) -> Cost:
    costs = []
    for _ in range(runs):
        started = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            sys.exit(f"This failed: {command}")
        cpu = usage.ru_utime + usage.ru_stime
        costs.append((time.perf_counter() - started, cpu, usage.ru_maxrss * 1024 / 1e6))
    return Cost(*map(min, zip(*costs, strict=True)))


def python(program: str, *arguments: object) -> list[str]:
    return [sys.executable, "-c", program, *map(str, arguments)]


def start_table(subject: str, unit: str) -> None:
    print_header(subject, "Seconds", "CPU seconds", "Peak MB", f"× {unit}", f"× {unit}, CPU")


def report(name: str, cost: Cost, unit: Cost) -> None:
    figures = (f"{cost.wall:.2f}", f"{cost.cpu:.2f}", f"{cost.megabytes:,.0f}")
    print_row(name, *figures, f"{cost.wall / unit.wall:.1f}", f"{cost.cpu / unit.cpu:.1f}")


def time_logs(names: list[str], size: str, runs: int) -> None:
    start_table(f"CSV, {size} votes", "floor")
    for name in names:
        shape, extras = LOGS[name]
        folder, floor = inputs(shape, size), peer("floor", extras=extras)
        cost = measure(python(_READ, floor[-2]), folder, runs)
        report(name, cost, measure(floor, folder, runs))


def time_formats(names: list[str], size: str, runs: int, scratch: Path) -> None:
    start_table(f"Format, {size} votes with times", "floor")
    folder = inputs("long-tail", size)
    floor = measure(peer("floor", extras="times"), folder, runs)
    for name in names:
        measure(python(_SAVE + FORMATS[name], folder / "timed.csv", name), scratch, 1)
        report(name, measure(python(_READ, name), scratch, runs), floor)


def time_writing(targets: list[str], size: str, runs: int, scratch: Path) -> None:
    start_table(f"Writing {size} scores", "CSV")
    costs = {
        target: measure(python(_WRITE, SIZES[size], target), scratch, runs)
        for target in dict.fromkeys([TARGETS[0], *targets])
    }
    for target, cost in costs.items():
        report(target, cost, costs[TARGETS[0]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--logs", nargs="*", choices=LOGS, default=list(LOGS))
    add("--formats", nargs="*", choices=FORMATS, default=list(FORMATS))
    add("--targets", nargs="*", choices=TARGETS, default=list(TARGETS))
    add("--size", choices=SIZES, default="10M", help="of the logs")
    add("--other-size", choices=list(SIZES)[:-1], default="1M", help="of formats and targets")
    add("--runs", type=int, default=3)
    given = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as scratch:
        if given.logs:
            time_logs(given.logs, given.size, given.runs)
        if given.formats:
            time_formats(given.formats, given.other_size, given.runs, Path(scratch))
        if given.targets:
            time_writing(given.targets, given.other_size, given.runs, Path(scratch))


if __name__ == "__main__":
    main()
