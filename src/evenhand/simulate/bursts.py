"""Bursts, and the honest events that resemble them, planted in any log with times."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from evenhand.arrays import Floats
from evenhand.errors import EvenhandError, check_choice

# Bursts, then look-alikes: a rush of ordinary votes, a change that lasts, and early fans.
EVENTS = ("bomb", "friends", "rush", "change", "fans")
ACCOUNTS = ("fresh", "old")
_DAY = 86_400


@dataclass(frozen=True)
class Disturbed:
    votes: pl.DataFrame  # with the column `planted`, true for added votes
    events: pl.DataFrame  # item, start, end, votes


def plant_events(
    votes: pl.DataFrame,
    event: str = "bomb",
    *,
    items: int = 20,
    fewest_votes: int = 20,
    size: float = 0.4,
    days: float = 2,
    extreme: float = 0.85,
    accounts: str = "fresh",
    seed: int = 0,
) -> Disturbed:
    """Add a rush of votes to random items of a table with item, rating, time and perhaps user.

    Each rush lasts `days`, and adds `size` times the item's votes, but at least ten.

    - bomb, friends: a share `extreme` of them is at the bottom or the top of the scale, and the
      others are one level in (but thumbs are unanimous). Friends choose the weaker items.
    - rush: they are drawn from the item's own votes.
    - change: the same, and then they and all later votes fall by 40% of the scale.
    - fans: they precede the item's first vote, and each is the better of two of its own.

    Old accounts are raters of the log who have not voted on the item. Times are in seconds.
    """
    check_choice("event", event, EVENTS)
    check_choice("kind of account", accounts, ACCOUNTS)
    rng = np.random.default_rng(seed)
    votes = votes.with_columns(pl.col("rating", "time").cast(pl.Float64), planted=False)
    votes = votes.with_columns(pl.col("^(user|item)$").cast(pl.String))
    levels = votes["rating"].unique().sort().to_numpy()
    targets = votes.group_by("item").agg(pl.len(), pl.mean("rating")).sort("item")
    targets = targets.filter(pl.col("len") >= fewest_votes)
    if event == "friends":
        targets = targets.filter(pl.col("rating") <= pl.median("rating"))
    if len(targets) < items:
        raise EvenhandError(f"Only {len(targets)} items have enough votes. Ask for fewer.")

    added, events = [], []
    for item in targets["item"].gather(rng.choice(len(targets), items, replace=False)):
        own = votes.filter(pl.col("item") == item)
        count, times = max(round(size * len(own)), 10), own["time"].drop_nulls().to_numpy()
        start = times.min() - days * _DAY if event == "fans" else _moment(times, event, rng)
        time = np.sort(start + rng.random(count) * days * _DAY)
        rating = _ratings(event, own["rating"].to_numpy(), levels, count, extreme, rng)
        rush = pl.DataFrame({"item": item, "rating": rating, "time": time, "planted": True})
        if "user" in votes.columns:
            rush = rush.with_columns(user=_voters(votes, own, count, accounts, rng))
        added.append(rush)
        events.append({"item": item, "start": time[0], "end": time[-1], "votes": count})
    planted = Disturbed(pl.concat([votes, *added], how="diagonal"), pl.DataFrame(events))
    return _worse_for_good(planted, levels) if event == "change" else planted


def _moment(times: Floats, event: str, rng: np.random.Generator) -> float:
    """Any time in the item's life. A change needs votes on both sides to be one."""
    if event == "change":
        return float(np.quantile(times, rng.uniform(0.3, 0.7)))
    return float(rng.uniform(times.min(), times.max()))


def _ratings(
    event: str, own: Floats, levels: Floats, count: int, extreme: float, rng: np.random.Generator
) -> Floats:
    if event in ("bomb", "friends"):
        inward = (rng.random(count) >= extreme) * int(len(levels) > 2)
        return levels[inward if event == "bomb" else -1 - inward]
    return np.asarray(rng.choice(own, (2 if event == "fans" else 1, count)).max(axis=0))


def _voters(
    votes: pl.DataFrame, own: pl.DataFrame, count: int, accounts: str, rng: np.random.Generator
) -> pl.Series:
    if accounts == "fresh":
        return pl.Series([f"new {own['item'][0]} {k}" for k in range(count)])
    users = votes["user"].drop_nulls().unique().sort()
    users = users.filter(~users.is_in(own["user"].implode()))
    if len(users) < count:
        raise EvenhandError("The log has too few raters for a rush from old accounts.")
    return users.gather(rng.choice(len(users), count, replace=False))


def _worse_for_good(planted: Disturbed, levels: Floats) -> Disturbed:
    votes, events = planted.votes, planted.events
    since = votes["item"].replace_strict(events["item"], events["start"], default=None)
    level = np.searchsorted(levels, votes["rating"].to_numpy())
    level -= (votes["time"] >= since).fill_null(False).to_numpy() * round(0.4 * len(levels))
    return Disturbed(votes.with_columns(rating=levels[np.maximum(level, 0)]), events)
