"""What the rest of the log predicts for each vote. The stages judge votes against this."""

from typing import NamedTuple

import numpy as np

from evenhand.arrays import Floats
from evenhand.model.shards import Shard
from evenhand.model.sweep import Broadcast, cavities


class Forecast(NamedTuple):
    """One float32 entry per vote of a shard, each made without that vote."""

    quality: Floats  # of the item
    quality_doubt: Floats
    spread: Floats  # of the rater
    mean: Floats  # of what the rater feels
    variance: Floats  # of that feeling: doubt and noise together
    chance: Floats  # the probability of the level that was chosen
    slope: Floats  # of its logarithm, in the mean
    curvature: Floats  # minus its second derivative


def forecast(shard: Shard, known: Broadcast) -> Forecast:
    columns = np.empty((len(Forecast._fields), len(shard.level)), np.float32)
    traits = np.empty_like(shard.traits)
    for who, rows in shard.blocks():
        cavity, _ = cavities(shard, known, who, rows, traits[who])
        feeling = cavity.feeling
        found, _ = known.link.surprise(shard.level[rows], feeling, shard.weight[rows])
        block = *cavity[:3], feeling.mean, feeling.doubt + feeling.noise, *found[:3]
        for column, values in zip(columns, block, strict=True):
            column[rows] = values
    return Forecast(*columns)
