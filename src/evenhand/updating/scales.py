"""Scales that new votes have outgrown. Words keep their scale."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from evenhand.arrays import Floats
from evenhand.errors import EvenhandError
from evenhand.votes import ranges
from evenhand.votes.coding import NO_ASPECT
from evenhand.votes.options import DEFAULTS
from evenhand.votes.scales import scale_stated_for, understand
from evenhand.votes.table import MOST_LEVELS, Scale, VoteLog, Votes


def restated(log: VoteLog, given: Any) -> VoteLog:
    """The log on the scales of a `--scale`, which must hold its votes."""
    scales, aspects = list(log.scales), log.aspect_ids or (NO_ASPECT,)
    for code, (aspect, scale) in enumerate(zip(aspects, log.scales, strict=True)):
        if (stated := scale_stated_for(given, aspect, aspects)) is None:
            continue
        values, counts = np.unique(_ratings(log.votes, code), return_counts=True)
        answers = [repr(value) for value in values.tolist()]
        if scale.labels is not None:
            answers = [scale.labels[scale.levels.index(value)] for value in values]
        histogram = pl.DataFrame({"answer": answers, "votes": counts})
        histogram = histogram.with_columns(aspect=pl.lit(aspect), place=pl.lit("The model"))
        meaning = understand(histogram, DEFAULTS, stated)
        if not np.array_equal(meaning.values, values):
            raise EvenhandError("That --scale would change earlier votes. Score the log afresh.")
        scales[code] = meaning.scale
    return replace(log, scales=tuple(scales))


def refined(batch: VoteLog) -> tuple[Scale, ...]:
    """With finer levels where a vote falls between two, as the first half star does."""
    scales = list(batch.scales)
    for code, scale in enumerate(batch.scales):
        values = np.union1d(scale.levels, _ratings(batch.votes, code))
        if scale.labels is None and len(values) > len(scale.levels) < MOST_LEVELS:
            coarsest = max(np.diff(scale.levels).min(), 1)
            levels = ranges.levels_between(scale.low, scale.high, values, coarsest)
            scales[code] = replace(scale, levels=levels)
    return tuple(scales)


def _ratings(votes: Votes, aspect: int) -> Floats:
    return votes.rating if votes.aspect is None else votes.rating[votes.aspect == aspect]
