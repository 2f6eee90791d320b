"""What the model's curve misses of an item's votes.

A quality and a noise cannot match every histogram: some items collect ones and tens besides their
bell of sevens. With few votes that is lost in chance. With many, the score would settle beside the
crowd's true mean, inside a narrow interval. So the mean of what the model leaves unexplained is
added back, as far as it stands out from chance.
"""

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.compiled import fetch_ahead, kernel
from evenhand.model.crowd import Curve
from evenhand.model.expected import ExpectedVotes, expected_vote
from evenhand.model.scores import Adjustment
from evenhand.model.shards import (
    NOISE,
    OFFSET,
    OFFSET_SPREAD_COV,
    OFFSET_VAR,
    SPREAD,
    SPREAD_VAR,
    Shard,
)
from evenhand.model.solver import Model
from evenhand.model.special import TWO, exp
from evenhand.model.variances import marginal, square_sum

_FEWEST_VOTES = 30
_UNFITTED = 0.25  # at most this share of a mean vote's variance is left after fitting a quality
_STANDS_OUT = 3.0  # standard errors


def find_misfit(model: Model, curve: Curve) -> Adjustment:
    items, adjustment = model.items, Adjustment.none(len(model.quality))
    busy = np.flatnonzero(model.census.votes >= _FEWEST_VOTES)
    if len(busy) == 0:
        return adjustment
    row = np.full(len(model.quality), -1, np.int32)
    row[busy] = np.arange(len(busy))
    beliefs = np.stack([items.quality[busy], items.doubt[busy], items.noise[busy]], axis=1)
    sums = model.shards.total(_residual_sums, row, beliefs, model.expected)
    enough = sums[:, 0] >= _FEWEST_VOTES
    busy, (votes, total, squares) = busy[enough], sums[enough].T

    quality, noise = items.quality[busy].astype(np.float64), items.noise[busy]
    # What the prior holds back is no misfit.
    unshrunk = items.evidence.shift[busy] / items.evidence.precision[busy]
    fitted = curve.vote(quality, noise)
    missed = total / votes - (curve.vote(unshrunk, noise) - fitted)
    step = np.diff(model.scale.levels).min()
    chance = _UNFITTED * (squares + step**2) / votes**2
    variance = np.maximum(_variance(missed, chance), missed**2 - _STANDS_OUT**2 * chance)
    kept = variance / (variance + chance)

    # Half a vote keeps the target inside the scale, where some quality reaches it.
    margin, error = step / (2 * votes), np.sqrt(kept * chance)
    room = (
        np.minimum(fitted, model.scale.low + margin),
        np.maximum(fitted, model.scale.high - margin),
    )
    below, moved, above = (
        curve.quality(np.clip(fitted + kept * missed + side * error, *room), noise)
        for side in (-1, 0, 1)
    )
    adjustment.shift[busy] = moved - curve.quality(fitted, noise)
    adjustment.doubt[busy] = np.minimum(above - moved, moved - below) ** 2
    return adjustment


def _variance(missed: Floats, chance: Floats) -> float:
    """Of true misfits. Each item counts once when sure, so that a single wild one sets no rule."""
    variance = float(np.median(missed**2)) if len(missed) else 0.0
    for _ in range(10):
        gradient, information = marginal(1 / chance, missed / chance, variance)
        gradient = np.clip(gradient, *np.outer([-_STANDS_OUT, _STANDS_OUT], np.sqrt(information)))
        variance *= square_sum(gradient) / (float(information.sum()) + 1e-30)
    return variance


def _residual_sums(shard: Shard, row: Ints, beliefs: Floats, expected: ExpectedVotes) -> Floats:
    """(rows, 3): the weight, and weighted sums of the residuals and of their squares."""
    sums = np.zeros((len(beliefs), 3))
    if shard.own is not None:  # swayed votes are fitted through their mean already
        return sums
    nothing = np.zeros(len(shard.level), np.float32)
    shift, blur = (nothing if column is None else column for column in (shard.shift, shard.blur))
    votes = row[shard.votes.item], shard.votes.rating, shard.weight, shift, blur
    _add_residuals(shard.starts, shard.traits, *votes, beliefs, expected.table, sums)
    return sums


@kernel
def _add_residuals(
    starts: Ints,
    traits: Floats,
    row: Ints,
    rating: Floats,
    weight: Floats,
    shift: Floats,
    blur: Floats,
    beliefs: Floats,
    table: Floats,
    sums: Floats,
) -> None:
    for r in range(len(starts) - 1):
        offset, spread, noise = traits[r, OFFSET], traits[r, SPREAD], traits[r, NOISE]
        oo, os, ss = traits[r, OFFSET_VAR], traits[r, OFFSET_SPREAD_COV], traits[r, SPREAD_VAR]
        for v in range(starts[r], starts[r + 1]):
            fetch_ahead(beliefs, row, v)
            fetch_ahead(sums, row, v)
            i = row[v]
            if i < 0:
                continue
            quality = beliefs[i, 0]
            variance = oo + (TWO * os + ss * quality) * quality + spread * spread * beliefs[i, 1]
            variance += exp(TWO * (noise + beliefs[i, 2] + blur[v]))
            mean = offset + spread * quality + shift[v]
            residual = rating[v] - expected_vote(table, mean, variance)[0]
            sums[i, 0] += weight[v]
            sums[i, 1] += weight[v] * residual
            sums[i, 2] += weight[v] * residual * residual
