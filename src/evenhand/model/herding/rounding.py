"""Followers who give the level nearest to the average, and so pull it toward a whole level.

Their votes obey the usual equation once the average shown is replaced by that level. The order of
the votes then says little of λ, but the share of votes that miss the level says much.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.model.herding.cells import BANDS, band_of
from evenhand.model.herding.curves import Search
from evenhand.model.herding.scatter import Scatter
from evenhand.model.parts import Parts
from evenhand.model.shards import nearest_level
from evenhand.model.timeline import Timeline
from evenhand.votes.table import Scale

_LEAST_PULL, _LEAST_GAIN = 0.08, 18.0  # the gain is generous, since an item's votes are alike
_HITS = np.linspace(0.02, 0.9, 89)  # chances that an own vote is the level nearest to the truth
_ROUGHNESS = 0.015  # the relative error of the model of misses


def nearest(shown: Floats, scale: Scale) -> Floats:
    level = np.array(scale.levels, np.float32)[nearest_level(shown.astype(np.float64), scale)]
    return np.where(np.isnan(shown), shown, level)


def with_nearest_shown(timeline: Timeline, scale: Scale) -> Timeline:
    return replace(timeline, shown=nearest(timeline.shown, scale))


@dataclass(frozen=True)
class Rounding:
    gain: float  # of the pull toward the nearest level
    # By band, where votes were cast:
    votes: Floats
    missed: Floats  # the share that differ from the nearest level
    before: Floats

    @classmethod
    def of(
        cls, timeline: Parts[Timeline], blind: Ints, scale: Scale, scatter: Scatter, drift: float
    ) -> Self | None:
        """None unless votes close in on the nearest level, with more gain than `drift` has."""
        if len(scale.levels) == 2 or not scatter.narrowed:
            return None
        products, by_band = timeline.total(_sums, blind, scale, scatter)
        doubt = np.linalg.inv(products[:2, :2] + np.eye(2))
        pull = (doubt @ products[:2, 2])[0]
        gain = pull**2 / (2 * doubt[0, 0] * scatter.variance)
        if pull < _LEAST_PULL or gain < max(_LEAST_GAIN, drift):
            return None
        votes, *sums = by_band[:, by_band[0] > 0]
        return cls(float(gain), votes, sums[0] / votes, sums[1] / votes)

    def search(self) -> Search:
        return Search.of(self._gains).closer(self._gains, 6)

    def _gains(self, floor: Floats, decay: Floats) -> Floats:
        """Only own votes miss. They hit a little less often while the average is still unsure."""
        own = floor[:, None] + (1 - floor[:, None]) * decay[:, None] ** self.before
        misses = 1 - _HITS[:, None, None] / np.sqrt(1 + self.before**-0.5)
        variance = (self.missed * (1 - self.missed) + 1 / self.votes) / self.votes
        variance += (_ROUGHNESS * self.missed) ** 2

        def fit(expected: Floats) -> Floats:
            return -np.sum((self.missed - expected) ** 2 / variance, axis=2).min(axis=0) / 2

        return np.tile(fit(own * misses) - fit(misses), (2, 1))


def _sums(timeline: Timeline, blind: Ints, scale: Scale, scatter: Scatter) -> tuple[Floats, Floats]:
    """The products for regressing a vote's step from the average on the way to the nearest level
    and on the way to the middle of the log; and by band the votes, misses and votes before."""
    saw = ~np.isnan(timeline.shown) & ~timeline.per_vote(np.isin(timeline.world, blind))
    shown, rating, weight = timeline.shown[saw], timeline.rating[saw], timeline.weight[saw]
    level, before = nearest(shown, scale), timeline.before[saw]
    # An average of few votes falls back toward the middle, and one of many does not. With one
    # slope for both, a single busy item would make up the difference with a false pull.
    unsure = scatter.variance / (scatter.variance + scatter.spread * before)
    ways = level - shown, unsure * (scatter.centre - shown), rating - shown
    products = [[np.sum(weight * a * b, dtype=float) for b in ways] for a in ways[:2]]
    columns = weight, weight * (nearest(rating, scale) != level), weight * before
    return np.array(products), np.array([np.bincount(band_of(before), x, BANDS) for x in columns])
