"""λ from voters who came at the same time and saw different averages, so that drift cancels."""

from typing import NamedTuple

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.model.herding.cells import BANDS, Groups, band_of
from evenhand.model.herding.curves import Search
from evenhand.model.timeline import Timeline
from evenhand.votes.table import Scale
lazy from evenhand.bandwagon import measuring  # which imports scipy

_LEAP = 2.0  # times the most that one vote can move an average


class Contrasts(NamedTuple):
    """Sums by band of positions."""

    precision: Floats  # of the estimate of 1 − λ
    pull: Floats  # that estimate, times the precision
    before: Floats  # the votes before, times the precision

    @classmethod
    def nothing(cls) -> Contrasts:
        return cls(*np.zeros((3, BANDS)))

    def loosened(self, inflation: float) -> Contrasts:
        return Contrasts(*(sums / inflation for sums in self))

    def gains(self, floor: Floats, decay: Floats) -> Floats:
        before = self.before / np.maximum(self.precision, 1e-30)
        pull = (1 - floor[:, None]) * (1 - decay[:, None] ** before)
        return np.sum(pull * (self.pull - pull * self.precision / 2), axis=1)

    def search(self) -> Search:
        def both(floor: Floats, decay: Floats) -> Floats:
            return np.tile(self.gains(floor, decay), (2, 1))

        return Search.of(both).closer(both, 6)


def between_worlds(timeline: Timeline, scale: Scale, blind: Ints) -> Contrasts:
    is_blind = timeline.per_vote(np.isin(timeline.world, blind))
    shown = np.where(is_blind, _running_average(timeline), timeline.shown)
    length = scale.high - scale.low
    average = np.clip((shown - scale.low) / length, 0, 1)
    seen = measuring.Sightings(
        item=timeline.per_vote(timeline.item),
        world=timeline.per_vote(timeline.world),
        time=timeline.time,
        position=np.rint(timeline.before).astype(np.int64) + 1,
        vote=(timeline.rating.astype(float) - timeline.lean - scale.low) / length,
        shown=np.where(is_blind, np.nan, average),
        average=average,
        weight=timeline.weight.astype(float),
        cell=np.zeros(len(timeline), np.int64),
        lead=np.zeros(len(timeline)),
    ).take((timeline.weight > 0) & ~np.isnan(average) & ~np.isnan(timeline.time))
    if not seen.sighted.any() or not len((seen := measuring.contrasted(seen)).vote):
        return Contrasts.nothing()
    bands, band = np.unique(band_of(seen.position - 1.0), return_inverse=True)
    own, precision = measuring.by_contrast(seen, band, len(bands))
    before = np.bincount(band, seen.position - 1) / np.bincount(band)
    sums = np.zeros((3, BANDS))
    sums[:, bands] = np.diag(precision) * np.array([np.ones(len(bands)), 1 - own, before])
    return Contrasts(*sums)


def across_leaps(timeline: Timeline, scale: Scale, blind: Ints) -> Contrasts:
    """For a log that records the average shown, where that leaps in a way the votes cannot explain.

    The leap is the instrument for how a moment's votes differ from the next moment's. It is known
    before either is cast, so without herding it foretells nothing.
    """
    weight = np.where(timeline.per_vote(np.isin(timeline.world, blind)), 0, timeline.weight)
    moments = _moments(timeline)
    firsts, total = moments.starts[:-1], moments.sums(weight)
    vote, shown = (
        moments.sums(weight * values) / np.where(total > 0, total, np.nan)
        for values in (timeline.rating - timeline.lean, timeline.shown)
    )
    run = timeline.per_vote(np.arange(len(timeline.item)))[firsts]
    gap, before = shown - _running_average(timeline)[firsts], timeline.before[firsts][1:-1]
    leap, change, fall = np.diff(gap)[:-1], -np.diff(shown)[1:], -np.diff(vote)[1:]
    used = (run[:-2] == run[2:]) & np.isfinite(leap + change + fall + timeline.time[firsts][2:])
    used &= np.abs(leap) * before > _LEAP * (scale.high - scale.low) * total[:-2]
    say = leap[used]
    band = band_of(before[used])
    strength, response, noise, placed = (
        np.bincount(band, values, BANDS)
        for values in (say * change[used], say * fall[used], say**2, say**2 * before[used])
    )
    # Neighbouring pairs share a vote, which can double the variance of the sum.
    variance = 2 * noise * (np.sum((say * fall[used]) ** 2) + 1e-9) / (noise.sum() + 1e-30) + 1e-30
    precision = strength**2 / variance
    return Contrasts(
        precision, strength * response / variance, precision * placed / (noise + 1e-30)
    )


def _moments(timeline: Timeline) -> Groups:
    """The votes of one run and time."""
    opens = np.append(True, timeline.time[1:] != timeline.time[:-1])
    opens[timeline.starts[:-1]] = True
    return Groups.opened_by(opens)


def _running_average(timeline: Timeline) -> Floats:
    """Of the run's earlier votes that still count; NaN where there are none."""
    moments = _moments(timeline)
    now, start = moments.spread(moments.starts[:-1]), timeline.per_vote(timeline.starts[:-1])
    count, total = (
        np.cumsum(np.append(0.0, values))
        for values in (timeline.weight, timeline.weight * timeline.rating)
    )
    votes = count[now] - count[start]
    return (total[now] - total[start]) / np.where(votes > 1e-6, votes, np.nan)  # type: ignore[no-any-return]
