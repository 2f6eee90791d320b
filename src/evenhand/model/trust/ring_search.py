"""Suspects: raters whose hits fall on the same items far more often than chance has it.

From each item in turn, a block grows by alternating between raters and items. The graph of hits
is capped for each item and each rater, so the work is linear on any log.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.compiled import inline, kernel
from evenhand.model.trust.ballots import Ballots, Side, Totals
from evenhand.model.trust.habits import GOLDEN

LEAST_MEMBERS, LEAST_ITEMS = 3, 2
_MOST_BY_ITEM, _MOST_BY_RATER = 64, 48
_EXPECTED_ANYWAY = 0.6  # the chance that a rater votes on an item, from activity alone
_MOST_HABIT = 1.5  # times the hits of an average rater with as many votes
_ROUNDS = 3
_LEAST_FILL = 0.35  # of a block's row or column
_LEAST_EXCESS = 1.3  # of a row or column, over chance
MOST_RATE = 0.6  # of hits among an item's other voters
_LEAST_SCORE = 8.0


class Graph(NamedTuple):
    """Hits by rater."""

    user: Ints
    hits: Ints  # before the caps
    votes: Ints
    length: Ints  # hits after the caps
    item: Ints


def limits_for(totals: Totals) -> Floats:
    """(items, 2): the share of its hits that the graph keeps, and the votes of a rater so busy
    that finding them on this item says nothing."""
    limits = np.empty((len(totals.hits), 2), np.float32)
    limits[:, 0] = (totals.hits >= LEAST_MEMBERS) * _MOST_BY_ITEM / np.maximum(totals.hits, 1)
    limits[:, 1] = _EXPECTED_ANYWAY * totals.all_votes / np.maximum(totals.votes, 1)
    return limits


def graph_of(ballots: Ballots, side: Side, limits: Floats) -> Graph:
    """A popular item keeps a sample of its raters. All items prefer the same raters, so that a
    ring shrinks but stays dense."""
    shard, rows = ballots.shard, np.flatnonzero(side.hits(ballots.zone))
    graph = Graph(*np.empty((5, len(rows) + 1), np.int32))
    raters, size = _list_hits(rows, shard.starts, ballots.user, shard.votes.item, limits, *graph)
    return Graph._make(
        [*(column[:raters].copy() for column in graph[:-1]), graph.item[:size].copy()]
    )


@kernel
def _list_hits(
    rows: Ints,
    starts: Ints,
    users: Ints,
    items: Ints,
    limits: Floats,
    user: Ints,
    hits: Ints,
    votes: Ints,
    length: Ints,
    item: Ints,
) -> tuple[int, int]:
    raters = size = hit = 0
    for r in range(len(users)):
        draw, cast = users[r] * GOLDEN, starts[r + 1] - starts[r]
        draw -= int(draw)
        first, kept = hit, 0
        while hit < len(rows) and rows[hit] < starts[r + 1]:
            i = item[size + kept] = items[rows[hit]]
            kept += (draw < limits[i, 0]) & (cast < limits[i, 1]) & (kept < _MOST_BY_RATER)
            hit += 1
        if kept >= LEAST_ITEMS and users[r] >= 0:
            user[raters], hits[raters] = users[r], hit - first
            votes[raters], length[raters] = cast, kept
            raters += 1
            size += kept
    return raters, size


class Search(NamedTuple):
    """A graph from both ends, and a score for the block that grows from each item."""

    user: Ints
    arrays: tuple[Any, ...]  # the arguments of `_grow` from `by_rater` to `rater_tally`
    member: Ints  # these two hold the block that was grown last
    block: Ints
    score: Floats

    @classmethod
    def of(cls, parts: list[Graph], totals: Totals, seeds: Ints) -> Self:
        user, hits, votes, length, item = (np.concatenate(c) for c in zip(*parts, strict=True))
        # A rater's share of the hits. A ring that makes most of them must not excuse itself.
        activity = np.minimum(hits / totals.all_hits, _MOST_HABIT * votes / totals.all_votes)
        n_items, n_raters = len(totals.hits), len(user)
        degree = np.bincount(item, minlength=n_items)
        by_rater, by_item = (np.cumsum(np.append(0, links)) for links in (length, degree))
        rater = np.empty_like(item)
        _transpose(by_rater, item, by_item[:-1].copy(), rater)
        graph = by_rater, item, by_item, rater, activity
        tallies = np.zeros(n_items + 1, np.int32), np.zeros(n_raters + 1, np.int32)
        member, block = np.empty(n_raters + 1, np.int32), np.empty(n_items + 1, np.int32)
        arrays = *graph, totals.hits, totals.votes, *tallies
        search = cls(user, arrays, member, block, np.zeros(n_items))
        search._grown(seeds[degree[seeds] >= LEAST_MEMBERS], totals)
        return search

    def _grown(self, seeds: Ints, totals: Totals) -> tuple[int, int]:
        log_items = float(np.log(totals.items))
        arrays: tuple[Any, ...] = *self.arrays, self.member, self.block, self.score
        return _grow(seeds, log_items, *arrays)

    def suspects(self, totals: Totals) -> Iterator[Ints]:
        """User codes, block by block, the best first."""
        seeds = np.flatnonzero(self.score > _LEAST_SCORE)
        done: set[int] = set()
        for seed in seeds[np.argsort(-self.score[seeds], kind="stable")].tolist():
            if seed not in done:
                members, items = self._grown(np.array([seed]), totals)
                block = self.block[:items].tolist()
                if 2 * len(done.intersection(block)) <= items:
                    yield np.sort(self.user[self.member[:members]])
                done.update(block)


@kernel
def _transpose(by_rater: Ints, item: Ints, place: Ints, rater: Ints) -> None:
    for r in range(len(by_rater) - 1):
        for e in range(by_rater[r], by_rater[r + 1]):
            rater[place[item[e]]] = r
            place[item[e]] += 1


@inline
def _neighbours(
    some: Ints, n: int, starts: Ints, ends: Ints, least: int, tally: Ints, found: Ints
) -> tuple[int, int]:
    """List whatever has `least` links to the first `n` of `some`. Returns how many, and the base
    above which `tally` counts their links. Raising the base saves clearing the tally."""
    if tally[-1] > 1 << 30:
        for k in range(len(tally)):
            tally[k] = 0
    size, base = 0, tally[-1]
    tally[-1] += n
    # Touching every list first lets the cache misses overlap.
    touched = 0
    for k in range(n):
        node = np.uint32(some[k])
        touched ^= ends[np.uint64(starts[node])] ^ ends[np.uint64(starts[node + 1] - 1)]
    found[-1] = touched  # a spare place; a result that is never stored would not be loaded
    for k in range(n):
        node = np.uint32(some[k])
        for e in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
            other = np.uint32(ends[e])
            links = tally[other] = max(tally[other], base) + 1
            if links == base + least:
                found[size] = other
                size += 1
    return size, base


@kernel
def _grow(
    seeds: Ints,
    log_items: float,
    by_rater: Ints,
    item: Ints,
    by_item: Ints,
    rater: Ints,
    activity: Floats,
    hits: Floats,
    votes: Floats,
    item_tally: Ints,
    rater_tally: Ints,
    member: Ints,
    block: Ints,
    score: Floats,
) -> tuple[int, int]:
    """Score each seed's block by how far its hits exceed those of the items' other voters.
    Returns the size of the last block."""
    members = items = 0
    for seed in seeds:
        block[0], items, pull, gain, crowd = seed, 1, 0.0, 0.0, 0.0
        for turn in range(_ROUNDS):
            least = int(np.ceil(max(_LEAST_FILL * items, min(items, LEAST_ITEMS))))
            members, load = 0, 0.0
            if turn == 0:
                for e in range(by_item[seed], by_item[seed + 1]):
                    member[members] = rater[e]
                    members += 1
            else:
                reached, base = _neighbours(
                    block, items, by_item, rater, least, rater_tally, member
                )
                for k in range(reached):
                    r = member[members] = member[k]
                    members += rater_tally[r] - base >= _LEAST_EXCESS * pull * activity[r]
            for k in range(members):
                load += activity[np.uint32(member[k])]
            # An item's own raters are a mixed lot, so the first turn asks for surprise instead.
            fill, bar = (_LEAST_FILL, 0.0) if turn else (0.0, log_items)
            least = int(np.ceil(max(fill * members, LEAST_MEMBERS)))
            reached, base = _neighbours(member, members, by_rater, item, least, item_tally, block)
            items, pull, gain, crowd = 0, 0.0, 0.0, 0.0
            for k in range(reached):
                i = np.uint32(block[k])
                count = item_tally[i] - base
                chance = load * hits[i]
                if (
                    count < _LEAST_EXCESS * chance
                    or count * (np.log(count / chance) - 1) + chance < bar
                ):
                    continue
                others = hits[i] * (1 - count / (by_item[i + 1] - by_item[i]))
                rate, fill = (others + 0.5) / (others + votes[i] - hits[i] + 2), count / members
                if turn == 0 or rate < min(MOST_RATE, fill):
                    block[items] = i
                    items += 1
                    pull += hits[i]
                    crowd += votes[i]
                    gain += count * np.log(fill / rate)
                    gain += (members - count) * np.log((1.001 - fill) / (1 - rate))
            if items < LEAST_ITEMS:
                break
        if items >= LEAST_ITEMS:
            score[seed] = gain - members * np.log(1 + crowd / items / members)
    return members, items
