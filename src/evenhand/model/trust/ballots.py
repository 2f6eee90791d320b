"""The votes as the search for rings sees them: how near each is to an end of the scale.

The search counts votes and uses no fitted quality, since a large ring bends the fit its way.
"""

from typing import NamedTuple, Self

import numpy as np

from evenhand.arrays import Bools, Floats, Ints
from evenhand.compiled import fetch_ahead, kernel
from evenhand.model.shards import Shard
from evenhand.model.trust.habits import telling_rows
from evenhand.model.trust.notes import DISTRUSTED, Notes, Reason

IGNORED, BOTTOM, LOW, MIDDLE, HIGH, TOP = range(6)  # zones of the scale
_ZONES = 6


class Side(NamedTuple):
    """A vote in these zones is a hit."""

    direction: str
    first: int
    last: int

    def hits(self, zone: Ints) -> Bools:
        return (zone >= self.first) & (zone <= self.last)


OUTERMOST = Side("up", TOP, TOP), Side("down", BOTTOM, BOTTOM)
OUTER = Side("up", HIGH, TOP), Side("down", BOTTOM, LOW)


def zones(n_levels: int) -> Ints:
    """By level. The outer fifth of the scale, or two levels, and within it the outer twentieth."""
    outermost = max(round(n_levels / 20), 1)
    outer = max(round(n_levels / 5), 2) if n_levels > 3 else outermost
    zone = np.full(n_levels, MIDDLE, np.uint8)
    zone[:outer], zone[-outer:] = LOW, HIGH
    zone[:outermost], zone[-outermost:] = BOTTOM, TOP
    return zone


class Ballots(NamedTuple):
    shard: Shard
    zone: Ints  # by vote; IGNORED for repeats and for raters who are distrusted already
    user: Ints  # by rater: their code, or -1 if they cannot be accused

    @classmethod
    def of(cls, shard: Shard, n_levels: int) -> Self:
        notes, user = Notes.of(shard), shard.users()
        counts = telling_rows(shard).view(bool)
        if (user < 0).any():
            counts = counts | (shard.per_vote(user < 0) & (shard.stated_weight > 0))
        # Its hits can make a member look random, so such raters stay in.
        erratic = (notes.reason == Reason.RANDOM) | (notes.reason == Reason.REVERSED_SCALE)
        if (settled := (notes.trust < DISTRUSTED) & ~erratic).any():
            counts = counts & shard.per_vote(~settled)
        zone = zones(n_levels).take(shard.level) * counts
        return cls(shard, zone, np.where(notes.reason < Reason.STATED, user, -1))


class Counts(NamedTuple):
    by_item: Ints  # (items, zones)
    raters: int


def count_zones(ballots: Ballots, n_items: int) -> Counts:
    by_item = np.zeros((n_items, _ZONES), np.int32)
    _count(ballots.shard.votes.item, ballots.zone, by_item)
    return Counts(by_item, int(np.count_nonzero(ballots.user >= 0)))


@kernel
def _count(item: Ints, zone: Ints, by_item: Ints) -> None:
    for v in range(len(item)):
        fetch_ahead(by_item, item, v)
        by_item[item[v], zone[v]] += 1


class Totals(NamedTuple):
    """Of the whole log, for one side."""

    side: Side
    hits: Floats  # by item
    votes: Floats  # by item
    all_hits: float
    all_votes: float
    items: int  # with votes
    raters: int

    @classmethod
    def for_sides(cls, counts: Counts) -> list[Self]:
        """The sides on which hits could stand out."""
        by_zone = counts.by_item.T

        def summed(first: int, last: int) -> tuple[Floats, float]:
            by_item = sum(by_zone[first : last + 1], np.zeros(by_zone.shape[1]))
            return by_item, float(by_item.sum())

        votes, all_votes = summed(BOTTOM, TOP)
        whole = int(np.count_nonzero(votes)), counts.raters
        found: list[Self] = []
        for narrow, wide in zip(OUTERMOST, OUTER, strict=True):
            hits, few = summed(narrow.first, narrow.last)
            if few:
                found.append(cls(narrow, hits, votes, few, all_votes, *whole))
            hits, more = summed(wide.first, wide.last)
            if few < more < 0.6 * all_votes:
                found.append(cls(wide, hits, votes, more, all_votes, *whole))
        return found
