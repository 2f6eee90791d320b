"""Logs whose voters follow the average they see, and logs that only look as if they did."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from evenhand.arrays import Floats, Ints
from evenhand.bandwagon.checks import check_count
from evenhand.bandwagon.schedules import ScheduleLike, parse_schedule
from evenhand.compiled import kernel
from evenhand.errors import EvenhandError, check_choice
from evenhand.simulate.pairing import choose_raters, long_tail
from evenhand.simulate.site import _OPENING_DAY, _VOTES_PER_RATER, _ids
from evenhand.votes.table import Scale, VoteLog, Votes

# Even mixtures of Beta distributions.
PRIORS = {"beta": [(3, 2)], "bimodal": [(3, 12), (12, 3)], "peaked": [(60, 40), (60, 40), (3, 2)]}
WAYS_TO_FOLLOW = ("copy", "round", "blend", "nearest")
_COPY, _ROUND, _BLEND, _NEAREST = range(4)
_DAY = 86_400
_FANS_FADE = 0.9  # by each vote
_JUMP_SD = 0.6
_POLARISED_NOISE = 3.0


@dataclass(frozen=True)
class HerdedDesign:
    """What kind of log to simulate. Effects are in units of a vote's noise, and 0 removes one.

    Voter i of a world follows with chance 1 − λᵢ: by copying an earlier vote (`copy`), or by
    rounding the average up or down at random (`round`). Under `blend` everyone rounds
    λᵢ·own + (1 − λᵢ)·average at random. For thumbs all three are Equation 4. `nearest` takes the
    level nearest to the average, which that equation does not describe.
    """

    items: int = 1500
    votes_per_item: int = 200  # over all its worlds
    popularity_sd: float = 0.0  # of the logarithm; 1.2 is a long tail
    levels: Sequence[float] = (0, 1)
    prior: str = "beta"  # of p, the chance of an unswayed vote above the middle of the scale
    p: float | None = None  # the same for every item, instead

    herding: ScheduleLike = "none"
    follow: str = "copy"
    worlds: int = 1  # voters are dealt evenly and at random among them
    blind_worlds: int = 0  # how many of the worlds show no average

    offset_sd: float | None = None  # gives the votes named raters, with offsets
    drift_sd: float = 0.0  # of a random walk over an item's life; 0.5 is plain to see
    trend: float = 0.0  # a steady change over every item's life
    fans: float = 0.0  # the first voter's extra liking, on average over items; it fades
    jumps: float = 0.0  # the share of items whose quality changes at one moment
    polarising: float = 0.0  # the share of items whose votes pile up at both ends

    days: int = 365
    whole_days: bool = False  # votes of one day are simultaneous
    shown: bool = False  # record the average that each voter saw

    def __post_init__(self) -> None:
        check_choice("prior", self.prior, PRIORS)
        check_choice("way to follow", self.follow, WAYS_TO_FOLLOW)
        parse_schedule(self.herding)
        sizes = (self.popularity_sd, self.offset_sd or 0, self.drift_sd, self.fans)
        rules = {
            "items, votes, worlds and days must be 1 or more": (
                min(self.items, self.votes_per_item, self.worlds, self.days) >= 1
            ),
            "the votes must number under 2 billion": self.items * self.votes_per_item < 2e9,
            "levels must be two or more ascending numbers": (
                len(self.levels) > 1
                and np.isfinite(self.levels).all()
                and np.all(np.diff(self.levels) > 0)
            ),
            "p must lie strictly between 0 and 1": self.p is None or 0 < self.p < 1,
            "blind worlds must number between 0 and the worlds": (
                0 <= self.blind_worlds <= self.worlds
            ),
            "standard deviations and fans must be 0 or more": all(0 <= x < np.inf for x in sizes),
            "the trend must be a number": np.isfinite(self.trend),
            "jumps and polarising are shares, between 0 and 1": (
                0 <= self.jumps <= 1 and 0 <= self.polarising <= 1
            ),
        }
        for rule, holds in rules.items():
            if not holds:
                raise EvenhandError(f"Cannot simulate this log: {rule}.")

    @property
    def world_ids(self) -> tuple[str, ...]:
        """The blind ones come first."""
        blind, sighted = self.blind_worlds, self.worlds - self.blind_worlds
        return (*_ids("blind", blind), *_ids("world", sighted))


@dataclass(frozen=True)
class HerdedLog:
    """`truth` has a row for each item code: item, votes, score and recent.

    `score` is the expected unswayed vote, averaged over the item's votes. `recent` is the same at
    its last vote.
    """

    design: HerdedDesign
    log: VoteLog
    truth: pl.DataFrame

    @property
    def blind(self) -> tuple[str, ...]:
        return self.design.world_ids[: self.design.blind_worlds]

    @property
    def votes(self) -> pl.DataFrame:
        """The log as a site would export it, in the order of time."""
        log, votes = self.log, self.log.votes
        whole = all(level % 1 == 0 for level in log.scale.levels)
        columns: dict[str, Any] = {"item": log.item_ids.gather(votes.item)}
        if log.user_ids is not None and votes.user is not None:
            columns["user"] = log.user_ids.gather(votes.user)
        columns["rating"] = votes.rating.astype(np.int64) if whole else votes.rating
        columns["time"] = pl.Series(votes.time).cast(pl.Int64)
        if votes.world is not None:
            columns["world"] = pl.Series(log.world_ids).gather(votes.world)
        if votes.shown is not None:
            columns["shown"] = pl.Series(votes.shown, nan_to_null=True)
        return pl.DataFrame(columns).sort("time", maintain_order=True)


def simulate_herded(
    design: HerdedDesign | None = None, *, seed: int = 0, **knobs: Any
) -> HerdedLog:
    """Simulate a log. Keywords set the fields of `HerdedDesign`."""
    design = replace(design or HerdedDesign(), **knobs)
    check_count("The seed", seed, least=0)
    rng = np.random.default_rng(seed)
    counts = long_tail(design.items, design.votes_per_item, design.popularity_sd, rng)
    item = np.repeat(np.arange(design.items, dtype=np.int32), counts)
    first = np.cumsum(counts) - counts
    place = np.arange(len(item)) - first[item]

    def sorted_by_item(fractions: Floats) -> Ints:
        return np.argsort(item + fractions)

    age = rng.random(len(item))
    age = age[sorted_by_item(age)]
    if design.whole_days:
        time = _OPENING_DAY + np.floor(age * design.days) * _DAY
    else:
        time = _OPENING_DAY + np.floor(age * design.days * _DAY) + place
    user, offset = _raters(design, counts, rng)
    if user is not None:
        shuffled = sorted_by_item(rng.random(len(item)))
        user, offset = user[shuffled], offset[shuffled]
    own, expected = _unswayed_votes(design, item, place, age, offset, rng)

    world = np.zeros(len(item), np.int32)
    if design.worlds > 1:
        dealt = place + rng.integers(design.worlds, size=design.items)[item]
        world[sorted_by_item(rng.random(len(item)))] = dealt % design.worlds
    rating, shown = _herd(design, item, world, time, own, rng)

    votes = Votes(
        item=item,
        rating=rating,
        status=np.zeros(len(item), np.uint8),
        share=np.ones(len(item), np.float32),
        line=np.arange(1, len(item) + 1, dtype=np.uint32),
        user=user,
        time=time,
        world=world if design.worlds > 1 else None,
        shown=shown if design.shown else None,
    )
    keys = (rating, time, world, item) if user is None else (item, user)
    log = VoteLog(
        votes.take(np.lexsort(keys)),
        (Scale(tuple(map(float, design.levels)), stated=True),),
        _ids("i", design.items),
        None if user is None else _ids("u", int(user.max()) + 1),
        design.world_ids if design.worlds > 1 else (),
    )
    truth = {
        "item": log.item_ids,
        "votes": counts,
        "score": np.bincount(item, expected) / counts,
        "recent": expected[first + counts - 1],
    }
    return HerdedLog(design, log, pl.DataFrame(truth))


def _raters(
    design: HerdedDesign, counts: Ints, rng: np.random.Generator
) -> tuple[Ints | None, Floats]:
    """Rater codes and offsets by vote, grouped by item."""
    if design.offset_sd is None:
        return None, np.zeros(counts.sum())
    activity = rng.lognormal(size=max(int(counts.sum()) // _VOTES_PER_RATER, int(counts.max()), 2))
    item, user = choose_raters(counts, activity, rng)
    user = np.unique(user[np.argsort(item, kind="stable")], return_inverse=True)[1]
    offset = rng.standard_normal(len(activity))[user]
    # The truth speaks for this crowd, so give it exactly the stated mean and spread.
    offset = (offset - offset.mean()) / (offset.std() or 1)
    return user.astype(np.int32), design.offset_sd * offset


def _unswayed_votes(
    design: HerdedDesign,
    item: Ints,
    place: Ints,
    age: Floats,
    offset: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Each voter's own vote, and what the whole crowd would give at that moment.

    Votes come by item and `age`, which runs from 0 to 1. `place` counts them within the item.
    """
    items, offset_sd, levels = design.items, design.offset_sd or 0, np.array(design.levels, float)
    shapes = rng.choice(PRIORS[design.prior], items)
    p = rng.beta(*shapes.T) if design.p is None else np.full(items, design.p)
    quality = special.ndtri(p)[item] * np.hypot(1, offset_sd) + design.trend * (age - 0.5)
    if design.drift_sd:
        elapsed = np.where(place > 0, np.diff(age, prepend=0), 0)
        walk = np.cumsum(rng.normal(0, design.drift_sd * np.sqrt(np.abs(elapsed))))
        quality += walk - (np.bincount(item, walk) / np.bincount(item))[item]
    if design.fans:
        quality += rng.exponential(design.fans, items)[item] * _FANS_FADE**place
    if design.jumps:
        jump = rng.normal(0, _JUMP_SD, items) * (rng.random(items) < design.jumps)
        quality += jump[item] * (age > rng.random(items)[item])

    noise = np.where(rng.random(items) < design.polarising, _POLARISED_NOISE, 1)[item]
    cut_points = 1.3 * special.ndtri(np.arange(1, len(levels)) / len(levels))
    felt = quality + offset + noise * rng.standard_normal(len(item))
    expected, crowd_sd = np.full(len(item), levels[0]), np.hypot(noise, offset_sd)
    for cut, rise in zip(cut_points, np.diff(levels), strict=True):
        expected += rise * special.ndtr((quality - cut) / crowd_sd)
    return levels[np.searchsorted(cut_points, felt)], expected


def _herd(
    design: HerdedDesign,
    item: Ints,
    world: Ints,
    time: Floats,
    own: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The votes as cast, and the average each voter saw."""
    run = item.astype(np.int64) * design.worlds + world
    order = np.argsort(run, kind="stable")
    cast, seen = own[order], np.full(len(own), np.nan, np.float32)
    _follow(
        np.where(world < design.blind_worlds, -1, run)[order],
        time[order],
        parse_schedule(design.herding).first(int(np.bincount(run).max())),
        np.array(design.levels, float),
        WAYS_TO_FOLLOW.index(design.follow),
        rng.random((len(own), 2)),
        cast,
        seen,
    )
    rating, shown = np.empty_like(cast), np.empty_like(seen)
    rating[order], shown[order] = cast, seen
    return rating, shown


@kernel
def _follow(
    run: Ints,
    time: Floats,
    lambdas: Floats,
    levels: Floats,
    way: int,
    chance: Floats,
    vote: Floats,
    shown: Floats,
) -> None:
    """Turn own votes into cast votes, in place. Run -1 is blind."""
    start = before = 0
    total = average = 0.0
    for k in range(len(vote)):
        if k == 0 or run[k] != run[k - 1]:
            start, before, total = k, 0, 0.0
        elif time[k] != time[k - 1]:
            before, average = k - start, total / (k - start)
        if before and run[k] >= 0:
            shown[k], kept = average, lambdas[before]
            follows = chance[k, 0] >= kept
            if way == _COPY and follows:
                vote[k] = vote[start + int(chance[k, 1] * before)]
            elif way == _BLEND or follows:
                aim = kept * vote[k] + (1 - kept) * average if way == _BLEND else average
                up = 1
                while up < len(levels) - 1 and levels[up] < aim:
                    up += 1
                part = (aim - levels[up - 1]) / (levels[up] - levels[up - 1])
                if way == _NEAREST and part != 0.5:
                    part = 1.0 if part > 0.5 else 0.0
                vote[k] = levels[up] if chance[k, 1] < part else levels[up - 1]
        total += vote[k]
