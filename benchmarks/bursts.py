"""Bursts found, and honest events left alone: `python -m benchmarks.bursts`.

Each kind of event is planted on 40 items of a log (see `plant_events`). One is flagged if a
reported window on its item overlaps it. "Shift left" is the RMS change in those items' scores from
the clean log, as a share of the change in their plain means.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

import evenhand
from benchmarks import real_logs
from benchmarks.tables import print_header, print_row
from evenhand.evaluation.measures import rmse
from evenhand.result import Result
from evenhand.simulate import simulate_site
from evenhand.simulate.bursts import Disturbed, plant_events

EVENTS: dict[str, dict[str, Any]] = {
    "Bomb, fresh accounts": {"event": "bomb"},
    "Bomb, old accounts": {"event": "bomb", "accounts": "old"},
    "Friends, fresh accounts": {"event": "friends"},
    "Friends, old accounts": {"event": "friends", "accounts": "old"},
    "Bomb over 14 days": {"event": "bomb", "days": 14},
    "Honest rush": {"event": "rush"},
    "Lasting change": {"event": "change"},
    "Early fans": {"event": "fans"},
}


def _simulated(levels: tuple[int, ...] = (1, 2, 3, 4, 5)) -> pl.DataFrame:
    return simulate_site(items=400, votes_per_item=40, days=365, levels=levels).votes


def _real(name: str) -> pl.DataFrame:
    table = real_logs.LOGS[name].table().select("user", "item", "rating", "time")
    return table.unique(["user", "item"], keep="last", maintain_order=True)


LOGS: dict[str, Callable[[], pl.DataFrame]] = {
    "stars": _simulated,
    "stars, no users": lambda: _simulated().drop("user"),
    "thumbs": partial(_simulated, (0, 1)),
    **{name: partial(_real, name) for name in ("movietweetings", "movielens", "bitcoin-alpha")},
}


def flagged(planted: Disturbed, result: Result) -> float:
    """The share of the planted events that a reported window overlaps."""
    found = result.bursts.select("item", first="start", last="end")
    found = found.with_columns(pl.col("first", "last").dt.epoch("us") / 1e6)
    overlaps = (pl.col("first") <= pl.col("end") + 1) & (pl.col("last") >= pl.col("start") - 1)
    hits = planted.events.join(found, on="item").filter(overlaps)
    return hits["item"].n_unique() / len(planted.events)


def shift_left(planted: Disturbed, clean: Result, result: Result) -> float:
    before, after = (
        planted.events.select("item").join(fit.item_table, on="item").sort("item")
        for fit in (clean, result)
    )
    score, mean = (rmse(before[c].to_numpy(), after[c].to_numpy()) for c in ("score", "mean"))
    return score / mean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--logs", nargs="+", choices=LOGS, default=list(LOGS))
    given = parser.parse_args()
    print_header("Log", "Flagged when clean", *EVENTS, "Shift left")
    for name in given.logs:
        votes = LOGS[name]()
        clean, shares, shifts = evenhand.fit(votes), [], []
        for knobs in EVENTS.values():
            found = []
            for seed in range(given.seeds):
                planted = plant_events(votes, items=40, seed=seed, **knobs)
                result = evenhand.fit(planted.votes.drop("planted"))
                found.append(flagged(planted, result))
                if knobs["event"] in ("bomb", "friends"):
                    shifts.append(shift_left(planted, clean, result))
            shares.append(f"{np.mean(found):.0%}")
        alarms = f"{clean.bursts['item'].n_unique()} of {len(clean.items):,} items"
        print_row(name, alarms, *shares, f"{np.mean(shifts):.2f}")


if __name__ == "__main__":
    main()
