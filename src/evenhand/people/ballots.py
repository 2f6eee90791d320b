"""Every vote with its rater's trust, and b: the vote as the crowd would have put it.

A rater's level covers some quantiles of the votes that they would give to all items. b is the
crowd's mean vote over the same quantiles. It stays on the scale, keeps the order of a rater's
votes, and gives every rater the crowd's mean.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.methods.moments import average_by
from evenhand.model.link import Link
from evenhand.model.shards import Shard
from evenhand.model.trust.notes import Notes
from evenhand.people.sparse import joined
from evenhand.people.voters import Voters, feeling_of


class _Menu(NamedTuple):
    """The items that votes went to."""

    link: Link
    quality: float
    variance: float


class Ballots(NamedTuple):
    """One entry for each vote of an aspect, in the order of the shards."""

    user: Ints  # -1 where the voter is unnamed
    item: Ints
    renormalised: Floats
    weight: Floats  # after repeats, `count` and `weight`
    trust: Floats

    @staticmethod
    def of(voters: Voters) -> Ballots:
        model = voters.model
        quality, votes = model.quality.astype(np.float64), model.census.votes
        mean = np.average(quality, weights=votes)
        variance = np.average((quality - mean) ** 2 + model.items.doubt, weights=votes)
        menu = _Menu(model.link, float(mean), float(variance))
        shares = voters.shards.total(_crowd_shares, menu) + 1e-9
        levels = np.array(model.scale.levels, float)
        return joined(voters.shards.collect(_ballots, menu, shares / shares.sum(), levels))

    def weighted_mean(self, say: Floats | float, fallback: Floats) -> Floats:
        """By item: Σ b · say · t / Σ say · t, or the fallback where nobody has a say."""
        weight = self.weight * self.trust * np.asarray(say, np.float64)
        mean = average_by(self.item, self.renormalised, weight, len(fallback))
        return np.where(np.isnan(mean), fallback, mean)


def trust_by_vote(shard: Shard) -> Floats:
    return shard.per_vote(Notes.of(shard).trust)


def _level_shares(shard: Shard, menu: _Menu) -> Iterator[tuple[slice, slice, Floats]]:
    """For each block of raters: how often each would choose each level, (levels, raters)."""
    for who, rows in shard.blocks():
        feeling = feeling_of(shard.traits[who], menu.quality, menu.variance)
        shares = menu.link.probabilities(feeling).astype(np.float64) + 1e-7
        yield who, rows, shares / shares.sum(axis=0)


def _crowd_shares(shard: Shard, menu: _Menu) -> Floats:
    weight = shard.per_rater(shard.weight * trust_by_vote(shard))
    blocks = _level_shares(shard, menu)
    return np.sum([np.einsum("lr,r", shares, weight[who]) for who, _, shares in blocks], axis=0)


def _ballots(shard: Shard, menu: _Menu, crowd: Floats, levels: Floats) -> Ballots:
    quantiles, area = (np.append(0, np.cumsum(steps)) for steps in (crowd, crowd * levels))
    renormalised = np.empty(len(shard.level), np.float32)
    for who, rows, shares in _level_shares(shard, menu):
        rater = np.repeat(
            np.arange(shares.shape[1]), np.diff(shard.starts[who.start : who.stop + 1])
        )
        level = shard.level[rows]
        width, top = shares[level, rater], np.cumsum(shares, axis=0)[level, rater]
        mean = (np.interp(top, quantiles, area) - np.interp(top - width, quantiles, area)) / width
        between_levels = shard.votes.rating[rows] - levels[level]
        renormalised[rows] = np.clip(mean + between_levels, levels[0], levels[-1])
    user = shard.per_vote(shard.users())
    return Ballots(user, shard.votes.item, renormalised, shard.weight, trust_by_vote(shard))
