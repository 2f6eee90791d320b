"""Bursts: review bombs and friends of the owner. Their votes are found by time, and discounted."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from evenhand.arrays import Bools, Floats, Ints
from evenhand.model.bursts.judge import BANDS, band, judge
from evenhand.model.bursts.scan import Runs, expand, leaning_stretches
from evenhand.model.crowd import Curve
from evenhand.model.scores import Adjustment
from evenhand.model.shards import Shard
from evenhand.model.solver import Model
from evenhand.model.stages import Finding, Survey
from evenhand.votes.table import Scale, VoteLog, Votes
from evenhand.words import many
lazy from evenhand.model.timeline import Timeline

_MOST_ASKED = 1.0  # in units of quality: any more doubt would move the score itself


class Windows(NamedTuple):
    """One entry per burst. Those of one item, world and direction do not overlap."""

    item: Ints
    world: Ints
    start: Floats  # the times of its first and last vote
    end: Floats
    direction: Ints  # 1 up, -1 down
    votes: Floats  # all in the window, by their stated weight
    mean: Floats
    discounted: Floats  # the weight taken from them
    kept: Floats  # (bursts, bands): the share of its weight that a vote keeps
    over: Bools  # later votes are ordinary again; if not, it may yet prove a lasting change

    @classmethod
    def none(cls) -> Self:
        codes, numbers = np.zeros(0, np.int32), np.zeros(0)
        kept, over = np.zeros((0, BANDS)), np.zeros(0, bool)
        return cls(codes, codes, numbers, numbers, codes, numbers, numbers, numbers, kept, over)

    def take(self, some: Bools | Ints) -> Windows:
        return Windows._make(np.asarray(column)[some] for column in self)

    def joined(self, others: Windows) -> Windows:
        return Windows._make(map(np.concatenate, zip(self, others, strict=True)))


@dataclass(frozen=True)
class Bursts(Finding):
    windows: Windows

    def terms(self) -> tuple[str, ...]:
        return ("bursts",)

    def facts(self, log: VoteLog) -> dict[str, Any]:
        windows = self.windows
        return {
            "count": len(windows.item),
            "up": int(np.sum(windows.direction > 0)),
            "down": int(np.sum(windows.direction < 0)),
            "not_over": int(np.sum(~windows.over)),
            "items": len(np.unique(windows.item)),
            "votes": float(windows.votes.sum()),
            "discounted": float(windows.discounted.sum()),
        }

    def sentences(self, log: VoteLog) -> list[str]:
        facts = self.facts(log)
        bursts, items = many(facts["count"], "burst"), many(facts["items"], "item")
        return [
            f"Found {bursts} on {items} ({facts['up']:,} up, {facts['down']:,} down), and"
            f" discounted {facts['discounted']:,.0f} of the {facts['votes']:,.0f} votes cast then."
        ]

    def adjustment(self, model: Model, curve: Curve) -> Adjustment:
        """Until a burst is over, its item's interval reaches toward the score that it asks for."""
        windows, found = self.windows.take(~self.windows.over), Adjustment.none(len(model.quality))
        quality, noise = model.quality[windows.item], model.items.noise[windows.item]
        vote = curve.vote(quality, noise)
        share = windows.discounted / np.maximum(model.census.votes[windows.item], windows.votes)
        per_quality = np.abs(curve.vote(quality + windows.direction, noise) - vote) + 1e-9
        asked = np.minimum(share * np.abs(windows.mean - vote) / per_quality, _MOST_ASKED)
        np.add.at(found.doubt, windows.item, (asked / 2) ** 2)
        return found


def screen(model: Model, survey: Survey) -> tuple[Model, Finding | None]:
    if "bursts" not in model.wanted:
        return model, None
    now = max(model.shards.collect(_latest))
    windows = reduce(Windows.joined, survey.timeline.collect(search, model.scale, now))
    if not len(windows.item):
        return model, None
    return reweighted(model, windows), Bursts(windows)


def search(timeline: Timeline, scale: Scale, now: float) -> Windows:
    """The bursts on some items. Each item's depend on its own votes alone, and on `now`, the time
    of the log's latest vote. Reads no column that comes from a fit."""
    runs = Runs(timeline.starts, timeline.time, timeline.rating, timeline.weight)
    usable = (runs.weight > 0) & ~np.isnan(runs.time)
    if not usable.all():
        left = np.flatnonzero(usable)
        runs = Runs(np.searchsorted(left, runs.starts), *(column[left] for column in runs[1:]))
    stretches, tick = leaning_stretches(runs, scale)
    if not len(stretches.run):
        return Windows.none()
    (run, first, stop, direction), kept, over = judge(runs, stretches, tick, scale, now)
    rows, owner = expand(first, stop)
    rating, weight = runs.rating[rows], runs.weight[rows].astype(np.float64)
    lost = 1 - kept[owner, band(rating, direction[owner], scale)]
    sums: list[Any] = [np.bincount(owner, weight * by) for by in (1, rating, lost)]
    votes, total, discounted = sums
    window = timeline.item[run], timeline.world[run], runs.time[first], runs.time[stop - 1]
    return Windows(*window, direction, votes, total / votes, discounted, kept, over)


def kept_shares(votes: Votes, windows: Windows, scale: Scale) -> Floats:
    """The share of its weight that each vote keeps, float32."""
    assert votes.time is not None
    kept = np.ones(len(votes), np.float32)
    rows = np.flatnonzero(np.isin(votes.item, windows.item, kind="table"))
    worlds = 1 + max(windows.world.max(initial=0), 0 if votes.world is None else votes.world.max())
    run = votes.item[rows] * np.int64(worlds) + (0 if votes.world is None else votes.world[rows])
    time = votes.time[rows]
    for direction in np.unique(windows.direction):
        some = windows.take(windows.direction == direction)
        some = some.take(np.lexsort((some.start, some.world, some.item)))
        its_run = some.item * np.int64(worlds) + some.world
        # Complex numbers sort by their real part, then by the other.
        at = np.searchsorted(its_run + 1j * some.start, run + 1j * time, side="right") - 1
        within = (at >= 0) & (its_run[at] == run) & (time <= some.end[at])
        bands = band(votes.rating[rows[within]], direction, scale)
        kept[rows[within]] *= some.kept[at[within], bands]
    return kept


def reweighted(model: Model, windows: Windows, *, undo: bool = False) -> Model:
    """The model with these bursts discounted, or with their discount taken back. Solve it next."""
    return replace(model, shards=model.shards.map(_reweigh, windows, model.scale, undo))


def _reweigh(shard: Shard, windows: Windows, scale: Scale, undo: bool) -> Shard:
    kept = kept_shares(shard.votes, windows, scale)
    return replace(shard, weight=shard.weight / kept if undo else shard.weight * kept)


def _latest(shard: Shard) -> float:
    assert shard.votes.time is not None
    return float(np.fmax.reduce(shard.votes.time, initial=-np.inf))
