"""Raters who vote on one item again and again, far more than this log's raters do."""

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.model.shards import Shard

_LONGEST = 1000
_USUAL_QUANTILE, _TIMES_USUAL = 0.9, 3


def _runs(shard: Shard) -> tuple[Ints, Floats] | None:
    """The first row and the votes of each rater, item and world. None if all have one vote."""
    votes = shard.votes
    if votes.user is None:
        return None
    again = (votes.user[1:] == votes.user[:-1]) & (votes.item[1:] == votes.item[:-1])
    again &= votes.user[1:] >= 0
    if votes.world is not None:
        again &= votes.world[1:] == votes.world[:-1]
    if votes.count is None and not again.any():
        return None
    first = np.flatnonzero(np.append(True, ~again))
    cast = np.ones(len(votes)) if votes.count is None else np.where(votes.user < 0, 1, votes.count)
    return first, np.add.reduceat(cast, first)


def repeat_counts(shard: Shard) -> Ints:
    """How many pairs of rater and item have each number of votes."""
    runs = _runs(shard)
    if runs is None:
        return np.bincount([1], minlength=_LONGEST + 1) * len(shard.level)
    return np.bincount(np.clip(runs[1], 1, _LONGEST).astype(np.intp), minlength=_LONGEST + 1)


def allowed_repeats(counts: Ints) -> float:
    """From the sum of `repeat_counts`. A study that asks everyone four times allows twelve."""
    usual = int(np.searchsorted(np.cumsum(counts), _USUAL_QUANTILE * counts.sum()))
    return float(_TIMES_USUAL * usual) if usual < _LONGEST else np.inf


def trust_after_repeats(shard: Shard, allowed: float) -> tuple[Ints, Floats]:
    """The raters with too many repeats, and their trust."""
    runs = _runs(shard)
    if runs is None:
        return np.zeros(0, np.intp), np.zeros(0)
    first, cast = runs
    starts = np.searchsorted(first, shard.starts[:-1])
    excess = np.add.reduceat(np.maximum(cast - allowed, 0), starts)
    who = np.flatnonzero(excess)
    # Cubed, so that where repeats are kept, more of them buy less.
    return who, (1 - excess[who] / np.add.reduceat(cast, starts)[who]) ** 3
