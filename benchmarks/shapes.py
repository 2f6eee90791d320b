"""Write a simulated log for timing: `python -m benchmarks.shapes SHAPE VOTES FOLDER`.

The folder gets plain.csv, timed.csv (the same votes with times), items.csv (genres), today.csv
(one new vote for every hundred) and pairs.csv (users and items to predict).
"""

import sys
from collections.abc import Callable
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from evenhand.simulate import simulate_site
from evenhand.simulate.pairing import long_tail

Tables = tuple[pl.DataFrame, pl.DataFrame]  # votes, items
_VOTES_PER_ITEM = 50


def _site(votes: int, **knobs: Any) -> Tables:
    usual = {"items": votes // _VOTES_PER_ITEM, "votes_per_item": _VOTES_PER_ITEM}
    site = simulate_site(**{**usual, "popularity_sd": 1.5, "genres": 20, "days": 1000, **knobs})
    return site.votes, site.items


def _dense_panel(votes: int) -> Tables:
    raters = min(isqrt(votes), 1000)
    return _site(votes, votes_per_item=[raters] * (votes // raters), raters=raters)


def _one_item(votes: int) -> Tables:
    rest = long_tail(votes // 2 // _VOTES_PER_ITEM, _VOTES_PER_ITEM, 1.5, np.random.default_rng(0))
    return _site(votes, votes_per_item=[votes // 2, *rest])


def _one_rater(votes: int) -> Tables:
    table, items = _site(votes, items=votes // 2, votes_per_item=2)
    user = pl.when(pl.col("item").is_first_distinct()).then(pl.lit("busy")).otherwise("user")
    return table.with_columns(user=user), items


def _long_ids(votes: int) -> Tables:
    """About 50 characters each, which differ only at the end."""
    table, items = _site(votes)
    item = pl.lit("catalogue/restaurants/by-region/north-west/") + pl.col("item")
    user = pl.lit("accounts/5c28f393-b23b-b894-523a-e7126a7ae4/") + pl.col("user")
    return table.with_columns(item=item, user=user), items.with_columns(item=item)


SHAPES: dict[str, Callable[[int], Tables]] = {
    "long-tail": _site,
    "dense-panel": _dense_panel,
    "one-item": _one_item,
    "one-rater": _one_rater,
    "one-vote-each": lambda votes: _site(votes, one_vote_each=True),
    "thumbs": lambda votes: _site(votes, levels=(0, 1)),
    "101-levels": lambda votes: _site(votes, levels=range(101)),
    "long-ids": _long_ids,
}


def write_inputs(shape: str, votes: int, folder: Path) -> None:
    table, items = SHAPES[shape](votes)
    table.write_csv(folder / "timed.csv")
    table.drop("time").write_csv(folder / "plain.csv")
    items.write_csv(folder / "items.csv")
    today = table.tail(votes // 100).with_columns(pl.col("user").shuffle(seed=0))
    today.drop("time").write_csv(folder / "today.csv")
    today.select("user", "item").write_csv(folder / "pairs.csv")


if __name__ == "__main__":
    write_inputs(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
