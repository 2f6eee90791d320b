"""Updates beside fresh fits: `python -m benchmarks.updates accuracy|speed [--votes N]`."""

import argparse
import statistics
import time
from collections import Counter
from collections.abc import Callable

import polars as pl

import evenhand
from benchmarks import real_logs, shapes
from benchmarks.tables import print_header, print_row
from evenhand.result import Result
from evenhand.simulate.attacks import add_ring

UPDATES = 10
BATCH = 1000  # votes, for timing


def _work(result: Result) -> str:
    return result.summary().facts["update"]["work"]


def _tallied(kinds: list[str]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in Counter(kinds).items())


def _gap(one: Result, other: Result, items: pl.Series, column: str = "score") -> float:
    """The root mean square difference on these items."""
    both = one.item_table.join(other.item_table, on="item")
    both = both.filter(pl.col("item").is_in(items.implode()))
    return ((both[column] - both[f"{column}_right"]) ** 2).mean() ** 0.5


def _replayed(votes: pl.DataFrame, batch: int) -> tuple[Result, list[str]]:
    first = len(votes) - UPDATES * batch
    result, kinds = evenhand.fit(votes[:first]), []
    for start in range(first, len(votes), batch):
        result = result.update(votes[start : start + batch])
        kinds.append(_work(result))
    return result, kinds


def accuracy(name: str) -> None:
    votes = real_logs.LOGS[name].table().with_columns(pl.col("rating").cast(float))
    if "time" in votes:
        votes = votes.with_columns(pl.col("time").cast(int)).sort("time", maintain_order=True)
    else:
        votes = votes.sample(fraction=1, shuffle=True, seed=0)
    fresh = evenhand.fit(votes)
    print_header("Ten updates of", "work", "RMS from a fresh fit: score", "low", "high")
    for batch in len(votes) // 100, max(len(votes) // 2000, 1):
        result, kinds = _replayed(votes, batch)
        touched = votes["item"].tail(UPDATES * batch)
        gaps = (_gap(result, fresh, touched, column) for column in ("score", "low", "high"))
        print_row(f"{batch:,} votes", _tallied(kinds), *(f"{gap:.4f}" for gap in gaps))

    print_header("A ring of 15", "work", "caught", "by a fresh fit", "shift of scores", "of means")
    for direction in "up", "down":
        ring = add_ring(votes, direction=direction)
        fake, targets = ring.votes[len(votes) :], pl.Series(ring.items)
        refitted = _caught(evenhand.fit(ring.votes), ring.users)
        by_account = fake.partition_by("user", maintain_order=True)
        for manner, batches in ("at once", [fake]), ("an account at a time", by_account):
            result, kinds = fresh, []
            for batch in batches:
                result = result.update(batch)
                kinds.append(_work(result))
            shifts = (_gap(result, fresh, targets, column) for column in ("score", "mean"))
            caught = _caught(result, ring.users)
            print_row(f"{direction}, {manner}", _tallied(kinds), caught, refitted, *shifts)


def _caught(result: Result, users: list[str]) -> int:
    return result.rater_table.filter(pl.col("user").is_in(users), pl.col("trust") < 0.5).height


def _timed[Outcome](task: Callable[..., Outcome], *given: object) -> tuple[Outcome, float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    outcome = task(*given)
    return outcome, time.perf_counter() - wall, time.process_time() - cpu


def speed(size: int, shape: str, plain: bool) -> None:
    votes, items = shapes.SHAPES[shape](size + (UPDATES + 1) * BATCH)
    votes = votes.sort("time")
    if plain:
        votes, items = votes.drop("time"), None
    first = len(votes) - (UPDATES + 1) * BATCH
    evenhand.fit(votes[:60_000], items=items).update(votes[-1:])  # loads the compiled code
    fitted, fit_wall, fit_cpu = _timed(lambda: evenhand.fit(votes[:first], items=items))
    print_header(f"{first:,} votes", "work", "seconds", "CPU seconds", "of a full fit")
    print_row("full fit", "", fit_wall, fit_cpu, "")
    result, walls = fitted, []
    for start in range(first, len(votes), BATCH):
        result, wall, cpu = _timed(result.update, votes[start : start + BATCH])
        walls.append(wall)
        # Read from the news alone: a whole summary would merge the patches between updates.
        print_row(
            f"{BATCH:,} more", result.news.facts["work"], wall, cpu, f"1/{fit_wall / wall:.0f}"
        )
    median = statistics.median(walls)
    print_row("median update", "", median, "", f"1/{fit_wall / median:.0f}")

    some = votes["item"].sample(1000, seed=0).to_list()
    print_row("first look-up", "", *_timed(result.lookup, some[0])[1:], "")
    print_row("1,000 more look-ups", "", *_timed(lambda: list(map(result.lookup, some)))[1:], "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["accuracy", "speed"])
    parser.add_argument("--log", choices=real_logs.LOGS, default="movietweetings")
    parser.add_argument("--votes", type=int, default=10_000_000)
    parser.add_argument("--shape", choices=shapes.SHAPES, default="long-tail")
    parser.add_argument("--plain", action="store_true", help="without times and genres")
    asked = parser.parse_args()
    if asked.study == "accuracy":
        accuracy(asked.log)
    else:
        speed(asked.votes, asked.shape, asked.plain)
