"""Rings: accounts that push the same items one way, whatever they vote elsewhere."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from evenhand.arrays import Bools, Floats, Ints
from evenhand.model.parts import Parts
from evenhand.model.shards import Shard
from evenhand.model.trust.ballots import IGNORED, Ballots, Side, Totals, count_zones
from evenhand.model.trust.habits import rows_between
from evenhand.model.trust.notes import Notes
from evenhand.model.trust.ring_search import LEAST_ITEMS, Graph, Search, graph_of, limits_for
from evenhand.model.trust.ring_trial import LEAST_FILL, Rows, Verdict, usual_rates, verdict_on
from evenhand.threads import in_threads

# Blocks on trial at once. Trials go on for as long as they find rings.
_LEAST_BATCH, _VOTES_PER_TRIAL = 12, 100_000
_MOST_OUTNUMBERED = 100  # an item with more votes for each suspect is beyond their reach


def find_rings(
    shards: Parts[Shard], level_counts: Floats, n_items: int, around: Ints | None = None
) -> list[Verdict]:
    """The rings among raters who still have trust, the largest first.

    `level_counts` is `Census.levels`. With `around`, blocks grow from those items only.
    """
    ballots = shards.map(Ballots.of, len(level_counts))
    sides = Totals.for_sides(ballots.total(count_zones, n_items))
    seeds = np.arange(n_items) if around is None else np.asarray(around, np.intp)
    graphs = zip(*ballots.collect(_graphs, [(t.side, limits_for(t)) for t in sides]), strict=True)
    searches = in_threads(
        lambda given: Search.of(list(given[0]), given[1], seeds),
        list(zip(graphs, sides, strict=True)),
    )
    levels = np.arange(len(level_counts))
    level_sd = float(np.sqrt(np.cov(levels, aweights=level_counts, ddof=0)))
    found = [
        verdict
        for search, totals in zip(list(searches), sides, strict=True)
        for verdict in _tried(ballots, search.suspects(totals), totals, level_sd)
    ]
    return _distinct(found)


def _graphs(ballots: Ballots, sides: list[tuple[Side, Floats]]) -> list[Graph]:
    return [graph_of(ballots, *side) for side in sides]


def _tried(
    ballots: Parts[Ballots], blocks: Iterator[Ints], totals: Totals, level_sd: float
) -> Iterator[Verdict]:
    size = _LEAST_BATCH + int(totals.all_votes / _VOTES_PER_TRIAL)
    while batch := list(islice(blocks, size)):
        histories = _sorted(ballots.collect(_histories, np.concatenate(batch), totals.side))
        cases = [_case(suspects, _among(histories, suspects), totals) for suspects in batch]
        cases = [case for case in cases if len(case.items) >= LEAST_ITEMS]
        if not cases:
            return
        wanted = np.concatenate([case.items for case in cases])
        rows = _sorted(ballots.collect(_rows_on, wanted, totals))
        verdicts = [
            verdict_on(suspects, _among(rows, items), shared, totals, level_sd)
            for suspects, items, shared in cases
        ]
        if not any(verdicts):
            return
        yield from filter(None, verdicts)


class _Histories(NamedTuple):
    user: Ints
    item: Ints
    hit: Bools


class _Case(NamedTuple):
    suspects: Ints
    items: Ints  # that they hit together
    shared_items: int  # on which they meet, with any vote


def _case(suspects: Ints, histories: _Histories, totals: Totals) -> _Case:
    items, item, votes = np.unique(histories.item, return_inverse=True, return_counts=True)
    hits, least = np.bincount(item, histories.hit), max(LEAST_FILL * len(suspects), 2)
    together = (hits >= least) & (
        totals.votes[items] <= _MOST_OUTNUMBERED * np.maximum(hits, totals.hits[items] / 10)
    )
    return _Case(suspects, items[together], int(np.count_nonzero(votes >= least)))


def _histories(ballots: Ballots, users: Ints, side: Side) -> _Histories:
    shard, who = ballots.shard, np.flatnonzero(np.isin(ballots.user, users))
    rows = rows_between(shard.starts[who], shard.starts[who + 1])
    rows = rows[ballots.zone[rows] != IGNORED]
    user = ballots.user[np.searchsorted(shard.starts, rows, "right") - 1]
    return _Histories(user, shard.votes.item[rows], side.hits(ballots.zone[rows]))


def _rows_on(ballots: Ballots, items: Ints, totals: Totals) -> Rows:
    shard, votes = ballots.shard, ballots.shard.votes
    counts, hit = ballots.zone != IGNORED, totals.side.hits(ballots.zone)
    wanted = np.zeros(len(totals.hits), bool)
    wanted[items] = True
    rows = np.flatnonzero(wanted[votes.item] & counts)
    rater = np.searchsorted(shard.starts, rows, "right") - 1
    who, place = np.unique(rater, return_inverse=True)
    theirs = rows_between(shard.starts[who], shard.starts[who + 1])
    owner = np.repeat(np.arange(len(who)), np.diff(shard.starts)[who])
    columns = counts[theirs], hit[theirs], usual_rates(totals, votes.item[theirs]) * counts[theirs]
    habits = np.array([np.bincount(owner, column)[place] for column in columns], float)
    time = np.full(len(rows), np.nan) if votes.time is None else votes.time[rows]
    return Rows(votes.item[rows], ballots.user[rater], shard.level[rows], hit[rows], time, *habits)


def _sorted[Table: (_Histories, Rows)](parts: list[Table]) -> Table:
    """One table, in the order of its first column."""
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    return type(parts[0])._make(column[order] for column in columns)


def _among[Table: (_Histories, Rows)](table: Table, keys: Ints) -> Table:
    rows = rows_between(np.searchsorted(table[0], keys), np.searchsorted(table[0], keys, "right"))
    return type(table)._make(column[rows] for column in table)


def _distinct(verdicts: list[Verdict]) -> list[Verdict]:
    """A ring may be found from several items, and with both widths of its side."""
    rings: list[Verdict] = []
    known: set[tuple[str, int]] = set()
    for verdict in sorted(verdicts, key=lambda verdict: -verdict.votes):
        members = {(verdict.direction, user) for user in verdict.users.tolist()}
        if 2 * len(members & known) <= len(members):
            rings.append(verdict)
            known |= members
    return rings


def with_rings(shard: Shard, rings: list[Verdict]) -> Shard:
    """Take the members' trust. A member of two rings is noted under the first."""
    numbers = np.repeat(np.arange(len(rings), dtype=np.int32) + 1, [len(r.users) for r in rings])
    trust = np.concatenate([ring.trust for ring in rings])
    members, first = np.unique(np.concatenate([ring.users for ring in rings]), return_index=True)
    users = shard.users()
    who = np.flatnonzero(np.isin(users, members))
    entry = first[np.searchsorted(members, users[who])]
    return Notes.of(shard).in_rings(who, trust[entry], numbers[entry]).written_to(shard)
