"""Suspects: raters whose hits fall on the same items far more often than chance has it.

From each item in turn, a block grows by alternating between raters and items. The graph of hits
is capped for each item and each rater, so the work is linear on any log.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.compiled import inline, kernel
from evenhand.model.trust.ballots import Ballots, Totals

LEAST_MEMBERS, LEAST_ITEMS = 3, 2
_MOST_BY_ITEM, _MOST_BY_RATER = 64, 48
_ROUNDS = 3
_LEAST_FILL = 0.35  # of a block's row or column
_MOST_RATE = 0.55  # of hits among an item's other voters
_LEAST_SCORE = 8.0
_GOLDEN = 0.6180339887498949


class Graph(NamedTuple):
    """Hits by rater."""

    user: Ints
    activity: Ints  # the rater's hits before the caps
    length: Ints  # and after
    item: Ints


def graph_of(ballots: Ballots, totals: Totals) -> Graph:
    """A popular item keeps a sample of its raters. All items prefer the same raters, so that a
    ring shrinks but stays dense."""
    keep = np.where(totals.hits < LEAST_MEMBERS, 0, _MOST_BY_ITEM / np.maximum(totals.hits, 1))
    shard, is_hit = ballots.shard, totals.side.hits(ballots.zone)
    activity, length = np.zeros((2, shard.n_raters), np.int32)
    item = np.empty(np.count_nonzero(is_hit) + 1, np.int32)
    size = _list_hits(
        ballots.user, shard.starts, shard.votes.item, is_hit, keep, activity, length, item
    )
    who = np.flatnonzero(length)
    return Graph(ballots.user[who], activity[who], length[who], item[:size].copy())


@kernel
def _list_hits(
    user: Ints,
    starts: Ints,
    item: Ints,
    is_hit: Ints,
    keep: Floats,
    activity: Ints,
    length: Ints,
    listed: Ints,
) -> int:
    size = 0
    for r in range(len(user)):
        draw, hits, kept = user[r] * _GOLDEN, 0, 0
        draw -= int(draw)
        for v in range(np.uint64(starts[r]), np.uint64(starts[r + 1])):
            listed[size + kept] = item[v]
            hits += is_hit[v]
            kept += is_hit[v] & (draw < keep[np.uint32(item[v])]) & (kept < _MOST_BY_RATER)
        if kept >= LEAST_ITEMS and user[r] >= 0:
            activity[r], length[r] = hits, kept
            size += kept
    return size


class Search(NamedTuple):
    """A graph from both ends, and a score for the block that grows from each item."""

    user: Ints
    arrays: tuple[Ints | Floats, ...]  # the arguments of `_grow` that never change
    member: Ints  # these two hold the block that was grown last
    block: Ints
    score: Floats

    @classmethod
    def of(cls, parts: list[Graph], totals: Totals, seeds: Ints) -> Self:
        user, activity, length, item = (np.concatenate(c) for c in zip(*parts, strict=True))
        n_items, n_raters = len(totals.hits), len(user)
        by_rater, by_item = (
            np.append(0, np.cumsum(n, dtype=np.int64))
            for n in (length, np.bincount(item, minlength=n_items))
        )
        rater = np.empty_like(item)
        _transpose(by_rater, item, by_item[:-1].copy(), rater)
        graph = by_rater, item, by_item, rater, activity
        tallies = np.zeros(n_items, np.int32), np.zeros(n_raters, np.int32)
        member, block = np.empty(n_raters + 1, np.int32), np.empty(n_items + 1, np.int32)
        arrays = *graph, totals.hits, totals.votes, *tallies
        search = cls(user, arrays, member, block, np.zeros(n_items))
        search._grown(seeds, totals)
        return search

    def _grown(self, seeds: Ints, totals: Totals) -> tuple[int, int]:
        constants = totals.all_hits, float(np.log(totals.items))
        return _grow(seeds, *constants, *self.arrays, self.member, self.block, self.score)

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
def _neighbours(some: Ints, n: int, starts: Ints, ends: Ints, tally: Ints, found: Ints) -> int:
    """List the neighbours of the first `n` of `some`, and count their links in `tally`."""
    size = 0
    for k in range(n):
        node = np.uint32(some[k])
        for e in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
            other = np.uint32(ends[e])
            found[size] = other
            size += tally[other] == 0
            tally[other] += 1
    return size


@kernel
def _grow(
    seeds: Ints,
    all_hits: float,
    log_items: float,
    by_rater: Ints,
    item: Ints,
    by_item: Ints,
    rater: Ints,
    activity: Ints,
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
            reached = _neighbours(block, items, by_item, rater, rater_tally, member)
            members, load = 0, 0.0
            for k in range(reached):
                r = member[k]
                if turn == 0 or rater_tally[r] >= max(
                    _LEAST_FILL * items, 2 * pull * activity[r], 2
                ):
                    member[members] = r
                    members += 1
                    load += activity[r] / all_hits
                rater_tally[r] = 0
            reached = _neighbours(member, members, by_rater, item, item_tally, block)
            # An item's own raters are a mixed lot, so the first turn asks for surprise instead.
            least, bar = (_LEAST_FILL * members, 0.0) if turn else (0.0, log_items)
            items, pull, gain, crowd = 0, 0.0, 0.0, 0.0
            for k in range(reached):
                i = np.uint32(block[k])
                count, item_tally[i] = item_tally[i], 0
                if count < LEAST_MEMBERS or count < least:
                    continue
                chance = load * hits[i]
                if count < 1.5 * chance or count * (np.log(count / chance) - 1) + chance < bar:
                    continue
                others = hits[i] * (1 - count / (by_item[i + 1] - by_item[i]))
                rate, fill = (others + 0.5) / (others + votes[i] - hits[i] + 2), count / members
                if turn == 0 or rate < min(_MOST_RATE, fill):
                    block[items] = i
                    items += 1
                    pull += hits[i] / all_hits
                    crowd += votes[i]
                    gain += count * np.log(fill / rate)
                    gain += (members - count) * np.log((1.001 - fill) / (1 - rate))
            if items < LEAST_ITEMS:
                break
        if items >= LEAST_ITEMS:
            score[seed] = gain - members * np.log(1 + crowd / items / members)
    return members, items
