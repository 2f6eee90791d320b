"""Wall time and peak memory of whole processes, file to file: `python -m benchmarks.speed`.

Each figure is the median of three runs on two cores, with compiled kernels cached. Ratios are to
the floor (polars reads the same CSV, averages by item and writes) and to peers from the same run.
It needs Linux. A child's peak memory is at least its parent's, so this process loads no table.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import median
from threading import Timer

from benchmarks.tables import print_header, print_row

PARTS = ("start", "sizes", "shapes", "commands", "peers")
SIZES = {"1k": 1000, "10k": 10_000, "100k": 100_000, "1M": 1_000_000, "10M": 10_000_000}
SHAPES = (
    "long-tail",
    "dense-panel",
    "one-item",
    "one-rater",
    "one-vote-each",
    "thumbs",
    "101-levels",
    "long-ids",
)
PEERS = ("gpboost", "sureal", "crowd-kit", "surprise")
EXTRAS = {"none": "plain.csv", "times": "timed.csv", "times+genres": "timed.csv --items items.csv"}
# Each job on the command line, and from Python.
_LOAD = "evenhand.load('model.evenhand')"
COMMANDS = {
    "score": ("score plain.csv -o scores.csv", "evenhand.fit('plain.csv').items"),
    "save": (
        "score plain.csv -o scores.csv --save new.evenhand",
        "evenhand.fit('plain.csv').save('new.evenhand')",
    ),
    "report": (
        "score plain.csv --report report.html",
        "evenhand.fit('plain.csv').report('report.html')",
    ),
    "inspect": ("inspect plain.csv", None),
    "explain": ("explain model.evenhand {item}", f"str({_LOAD}.explain('{{item}}'))"),
    "predict": (
        "predict model.evenhand pairs.csv -o predicted.csv",
        f"{_LOAD}.predict('pairs.csv')",
    ),
    "update": (
        "update model.evenhand today.csv -o scores.csv",
        f"{_LOAD}.update('today.csv').items",
    ),
    "herding": ("herding timed.csv", "evenhand.fit('timed.csv').summary()"),
    "evaluate": ("evaluate plain.csv", "evenhand.evaluate('plain.csv')"),
    "simulate": (
        "simulate -o simulated.csv --items {items} --votes-per-item 50 --herding weak",
        "evenhand.simulate.simulate_herded(items={items}, votes_per_item=50, herding='weak').votes",
    ),
}
# A dense matrix of items by raters for more votes than this would exhaust the memory.
MOST_SUREAL_VOTES = 100_000
_PEER_SCRIPT = str(Path(__file__).with_name("peer.py"))


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def cells(self) -> tuple[str, str]:
        return f"{self.seconds:.2f}", f"{self.megabytes:,.0f}"


class Stopwatch:
    def __init__(self, runs: int, limit: float) -> None:
        self.runs, self.limit = runs, limit
        self.environment = {k: v for k, v in os.environ.items() if not k.endswith("_THREADS")}

    def once(self, command: Sequence[str], folder: Path, **variables: str) -> Cost | None:
        """None, with the cause on stderr, if it fails or takes too long."""
        with tempfile.TemporaryFile("w+") as errors:
            started = time.perf_counter()
            child = subprocess.Popen(
                command,
                cwd=folder,
                env=self.environment | variables,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
            timer = Timer(self.limit, os.kill, (child.pid, signal.SIGKILL))
            timer.start()
            try:
                _, status, usage = os.wait4(child.pid, 0)
            finally:
                timer.cancel()
            seconds = time.perf_counter() - started
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode:
                errors.seek(0)
                cause = f"over {self.limit:g} s" if seconds >= self.limit else errors.read()[-400:]
                print(f"{' '.join(command)}: {cause.strip()}", file=sys.stderr)
                return None
        return Cost(seconds, usage.ru_maxrss * 1024 / 1e6)

    def typical(self, command: Sequence[str], folder: Path) -> Cost | None:
        costs = []
        for _ in range(self.runs):
            if any("model.evenhand" in word for word in command):
                # An update changes the model, so every run starts from a fresh copy.
                shutil.copy(folder / "saved.evenhand", folder / "model.evenhand")
            if (cost := self.once(command, folder)) is None:
                return None
            costs.append(cost)
        return Cost(median(c.seconds for c in costs), median(c.megabytes for c in costs))


def inputs(shape: str, size: str) -> Path:
    """The folder of a generated log, which is kept for later runs."""
    folder = Path(tempfile.gettempdir(), "evenhand-speed", f"{shape}-{size}")
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        arguments = ["-m", "benchmarks.shapes", shape, str(SIZES[size]), str(partial)]
        subprocess.run([sys.executable, *arguments], check=True)
        partial.rename(folder)
    return folder


def evenhand(arguments: str) -> list[str]:
    return [sys.executable, "-m", "evenhand", *arguments.split()]


def score(extras: str = "none") -> list[str]:
    return evenhand(f"score {EXTRAS[extras]} -o scores.csv")


def peer(name: str, python: str = sys.executable, extras: str = "none") -> list[str]:
    return [python, _PEER_SCRIPT, name, EXTRAS[extras].split()[0], "scores.csv"]


def cells(cost: Cost | None) -> tuple[str, str]:
    return cost.cells() if cost else ("failed", "")


def ratio(cost: Cost | None, unit: Cost | None) -> str:
    return f"{cost.seconds / unit.seconds:.1f}" if cost and unit else ""


def time_start(watch: Stopwatch) -> None:
    folder = inputs("long-tail", "1k")
    print_header("Start-up", "Seconds", "Peak MB")
    print_row("`--help`", *cells(watch.typical(evenhand("--help"), folder)))
    with tempfile.TemporaryDirectory() as empty:
        cold = watch.once(score(), folder, NUMBA_CACHE_DIR=empty)
    print_row("`score`, 1k votes, first run (once)", *cells(cold))
    print_row("`score`, 1k votes", *cells(watch.typical(score(), folder)))
    print_row("`demo`", *cells(watch.typical(evenhand("demo"), folder)))
    print_row("`plan`", *cells(watch.typical(evenhand("plan"), folder)))


def time_scoring(
    watch: Stopwatch, shapes: Sequence[str], sizes: Sequence[str], all_extras: Sequence[str]
) -> None:
    """The last column compares each shape with the first, at the same size and extras."""
    names = ("Seconds", "Peak MB", "Floor, seconds", "Floor, MB", "× floor", f"× {shapes[0]}")
    width = len(names) if len(shapes) > 1 else -1
    print_header("Shape", "Votes", "Extras", *names[:width])
    for size in sizes:
        for extras in all_extras:
            costs = []
            for shape in shapes:
                folder = inputs(shape, size)
                floor = watch.typical(peer("floor", extras=extras), folder)
                costs.append(cost := watch.typical(score(extras), folder))
                row = (*cells(cost), *cells(floor), ratio(cost, floor), ratio(cost, costs[0]))
                print_row(shape, size, extras, *row[:width])


def time_commands(
    watch: Stopwatch, jobs: Sequence[str], shapes: Sequence[str], sizes: Sequence[str]
) -> None:
    figures = ("Seconds", "Peak MB", "× floor")
    print_header("Job", "Shape", "Votes", *figures, *(f"Python: {name}" for name in figures))
    for size, shape in product(sizes, shapes):
        folder = inputs(shape, size)
        with (folder / "pairs.csv").open() as pairs:
            item = [pairs.readline() for _ in range(2)][1].strip().split(",")[1]
        blanks = {"item": item, "items": SIZES[size] // 50}
        floor = watch.typical(peer("floor"), folder)
        saved = watch.once([*score(), "--save", "saved.evenhand"], folder)
        for job in jobs:
            line, call = COMMANDS[job]
            commands = [evenhand(line.format(**blanks))]
            if call is not None:
                commands.append([sys.executable, "-c", "import evenhand; " + call.format(**blanks)])
            able = saved or "model.evenhand" not in line
            costs = [watch.typical(command, folder) if able else None for command in commands]
            row = [cell for cost in costs for cell in (*cells(cost), ratio(cost, floor))]
            print_row(job, shape, size, *row, *[""] * (2 * len(figures) - len(row)))


def time_peers(watch: Stopwatch, python: str, names: Sequence[str], sizes: Sequence[str]) -> None:
    """A peer that fails at one size is not tried at the next."""
    print_header("Tool", "Votes", "Seconds", "Peak MB", "× evenhand")
    able = list(names)
    for size in sizes:
        folder = inputs("long-tail", size)
        ours = watch.typical(score(), folder)
        print_row("evenhand", size, *cells(ours), ratio(ours, ours))
        for name in names:
            if name not in able or (name == "sureal" and SIZES[size] > MOST_SUREAL_VOTES):
                print_row(name, size, "not run", "", "")
                continue
            cost = watch.typical(peer(name, python), folder)
            print_row(name, size, *cells(cost), ratio(cost, ours))
            if cost is None:
                able.remove(name)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--parts", nargs="+", choices=PARTS, default=PARTS)
    add("--sizes", nargs="+", choices=SIZES, default=["1k", "100k", "1M", "10M"])
    add("--shapes", nargs="+", choices=SHAPES, default=SHAPES, help="timed at the largest size")
    add("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    add("--command-shapes", nargs="+", choices=SHAPES, default=["long-tail"])
    add("--extras", nargs="+", choices=EXTRAS, default=["none", "times+genres"])
    add("--peers", type=Path, metavar="VENV", help="the environment made from peers.txt")
    add("--peer-names", nargs="+", choices=PEERS, default=PEERS)
    add("--runs", type=int, default=3)
    add("--limit", type=float, default=300, help="seconds after which a run is stopped")
    return parser.parse_args()


def main() -> None:
    given = _arguments()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    watch, sizes = Stopwatch(given.runs, given.limit), sorted(given.sizes, key=SIZES.__getitem__)
    for extras in given.extras:  # fills the cache of compiled kernels
        watch.once(score(extras), inputs("long-tail", "1k"))
    if "start" in given.parts:
        time_start(watch)
    if "sizes" in given.parts:
        time_scoring(watch, ["long-tail"], sizes, given.extras)
    if "shapes" in given.parts:
        time_scoring(watch, given.shapes, sizes[-1:], given.extras)
    if "commands" in given.parts:
        time_commands(watch, given.commands, given.command_shapes, sizes)
    if "peers" in given.parts and given.peers:
        time_peers(watch, str(given.peers.absolute() / "bin/python"), given.peer_names, sizes)


if __name__ == "__main__":
    main()
