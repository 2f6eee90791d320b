"""Raters' traits in units that people can read."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from evenhand.arrays import Floats
from evenhand.model.crowd import crowd_sums
from evenhand.model.expected import ExpectedVotes
from evenhand.model.shards import NOISE, OFFSET, SPREAD, Shard
from evenhand.model.solver import Model
from evenhand.model.trust import trust_columns


class Yardstick(NamedTuple):
    """The crowd's average rater, in front of the average item."""

    traits: Floats  # offset, spread, log noise
    quality: float
    variance: float  # of feelings around that rater's mean, over all items
    expected: ExpectedVotes

    @classmethod
    def of(cls, model: Model) -> Self:
        sums = model.shards.total(crowd_sums, model.raters).sum(axis=0)
        traits, prior = sums[1:4] / sums[0], model.prior
        variance = traits[SPREAD] ** 2 * prior.variance + np.exp(2 * traits[NOISE])
        return cls(traits, prior.overall, float(variance), model.expected)

    def vote(self, traits: Floats) -> Floats:
        mean = traits[..., OFFSET] + traits[..., SPREAD] * self.quality
        return self.expected.moments(mean, np.array(self.variance))[0]  # type: ignore[no-any-return]


def rater_rows(shard: Shard, usual: Yardstick) -> pl.DataFrame:
    """The offset is in points of the scale. Spread and noise are multiples of the crowd's."""
    columns = {
        "code": shard.users(),
        "votes": shard.per_rater(shard.votes.counted()),
        "offset": usual.vote(shard.traits) - usual.vote(usual.traits),
        "spread": shard.traits[:, SPREAD] / usual.traits[SPREAD],
        "noise": np.exp(shard.traits[:, NOISE] - usual.traits[NOISE]),
    }
    return pl.DataFrame(columns).hstack(trust_columns(shard))
