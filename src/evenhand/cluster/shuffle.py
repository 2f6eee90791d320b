"""Bringing each rater's votes together, without the user ids ever being in one place.

`votes.labels` numbers many users in the order of their ids' hashes, and few alphabetically. Each
bucket takes a range of that order, so every rater gets the code that one machine would give them.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from evenhand.arrays import Ints
from evenhand.errors import EvenhandError
from evenhand.votes import coding, read
from evenhand.votes.describe import Extent
from evenhand.votes.labels import MOST_SORTED, Labels, hashes
from evenhand.votes.ordering import sort_order, with_repeats_resolved
from evenhand.votes.parsing import Parsed
from evenhand.votes.table import RowNote, VoteLog, Votes

# Each bucket answers every sweep with sums for all items, so they are as large as is comfortable.
_MOST_VOTES = 1 << 22
_LEAST_VOTES, _LEAST_BUCKETS = 1 << 14, 8


class Piece(NamedTuple):
    """What one part of the source has for one bucket, in the order of the source."""

    votes: Votes
    user_ids: pl.Series | None  # behind this piece's own user codes
    sources: tuple[str, ...]
    starts: Ints  # the first row of each source


class Bucket(NamedTuple):
    """All the votes of some raters, sorted, with repeats resolved. User codes start at 0."""

    votes: Votes
    user_ids: pl.Series | None


class Load(NamedTuple):
    """What the client learns of a bucket."""

    raters: int
    rows: Ints  # by aspect
    extent: Extent
    notes: list[RowNote]
    no_votes: Votes  # shows the columns


@dataclass(frozen=True)
class Dealer:
    """Which bucket a vote goes to. That depends on the log alone, not on the cluster."""

    count: int
    bounds: pl.Series | None  # among few users, the first of each bucket but the first
    stamp: int

    @classmethod
    def of(cls, votes: int, few_users: pl.DataFrame | None) -> Self:
        count = max(min(votes // _LEAST_VOTES, _LEAST_BUCKETS), -(-votes // _MOST_VOTES))
        if few_users is None or few_users.is_empty():
            return cls(count, None, _stamp())
        users = few_users.sort("user")
        ends = np.cumsum(users["rows"].to_numpy())
        firsts = np.searchsorted(ends, np.arange(1, count) * ends[-1] / count)
        return cls(count, users["user"].gather(firsts), _stamp())

    def pieces(self, parsed: Parsed, votes: Votes) -> list[Piece]:
        """`votes` are the kept rows of `parsed`, under its own user codes."""
        if _stamp() != self.stamp:
            raise EvenhandError(
                "A worker has another build of polars. Install the same everywhere."
            )
        user_ids: list[pl.Series | None] = [None] * self.count
        if votes.user is None:
            bucket = self._of_unnamed(votes)
        else:
            names = parsed.labels["user"].names
            of_name, within = self._of_users(names), np.full(len(names) + 1, -1, np.int32)
            for k, members in enumerate(self._grouped(of_name)):
                user_ids[k], within[members] = names.gather(members), np.arange(len(members))
            bucket, unnamed = np.append(of_name, 0)[votes.user], np.flatnonzero(votes.user < 0)
            bucket[unnamed] = self._of_unnamed(votes.take(unnamed))
            votes = replace(votes, user=within[votes.user])
        starts = np.searchsorted(np.flatnonzero(parsed.keep), parsed.starts)
        return [
            Piece(votes.take(rows), ids, parsed.sources, np.searchsorted(rows, starts))
            for rows, ids in zip(self._grouped(bucket), user_ids, strict=True)
        ]

    def _of_users(self, names: pl.Series) -> Ints:
        if self.bounds is None:
            return self._of_hashes(names)
        return self.bounds.search_sorted(names, "right").to_numpy()

    def _of_unnamed(self, votes: Votes) -> Ints:
        """By time too, since one item may have most of the votes."""
        time = 0.0 if votes.time is None else np.nan_to_num(votes.time)
        return self._of_hashes(pl.Series(votes.item + votes.rating / np.pi + time))

    def _of_hashes(self, values: pl.Series) -> Ints:
        return ((hashes(values) >> 32) * self.count >> 32).astype(np.int64)

    def _grouped(self, bucket: Ints) -> list[Ints]:
        small = bucket.astype(np.min_scalar_type(self.count))  # sorted by radix
        order = np.argsort(small, kind="stable")
        ends = np.searchsorted(small[order], np.arange(self.count + 1))
        return [order[start:stop] for start, stop in pairwise(ends)]


def _stamp() -> int:
    """polars does not promise the same hashes across versions."""
    return int(hashes(pl.Series(["user"]))[0])


def settle(
    pieces: list[Piece], dealer: Dealer, aspects: int, keep_repeats: bool
) -> tuple[Bucket, list[Load]]:
    votes, user_ids = Votes.concatenate([piece.votes for piece in pieces]), None
    if votes.user is not None:
        user, user_ids = _numbered(pieces, by_hash=dealer.bounds is None)
        votes = replace(votes, user=user)
    before = np.cumsum([0, *(len(piece.votes) for piece in pieces)])
    places = Parsed(
        sources=tuple(source for piece in pieces for source in piece.sources),
        starts=np.concatenate([p.starts + rows for p, rows in zip(pieces, before, strict=False)]),
        line=votes.line,
    )
    order = sort_order(votes)
    votes = with_repeats_resolved(votes.take(order), keep_repeats=keep_repeats)
    read.note_votes(places, votes, order)
    rows = [len(votes)] if votes.aspect is None else np.bincount(votes.aspect, minlength=aspects)
    log = VoteLog(votes, (), pl.Series(), user_ids)
    no_votes = votes.take(np.zeros(0, np.intp))
    load = Load(log.n_users, np.asarray(rows), Extent.of(log), places.notes, no_votes)
    return Bucket(votes, user_ids), [load]


def _numbered(pieces: list[Piece], *, by_hash: bool) -> tuple[Ints, pl.Series]:
    labels = Labels.joined(
        [
            Labels(piece.votes.user, piece.user_ids)
            for piece in pieces
            if piece.votes.user is not None and piece.user_ids is not None
        ]
    )
    ids = labels.names.alias("user")
    if by_hash and len(ids) <= MOST_SORTED:  # few here, but many in all
        ids = ids.gather(np.argsort(hashes(ids), kind="stable"))
    return labels.coded_as(ids), ids


def merged_notes(loads: list[Load], sources: list[str]) -> tuple[RowNote, ...]:
    """One note of each kind, whose examples are the first in the source."""
    rank = {name: k for k, name in enumerate(sources)}

    def position(place: str) -> tuple[int, int]:
        name, _, line = place.rsplit(" ", 2)
        return rank[name], int(line)

    notes = [note for load in loads for note in load.notes]
    merged = []
    for whole in coding.merged(notes):
        places = {place for note in notes if note.kind == whole.kind for place in note.examples}
        first = sorted(places, key=position)[: len(whole.examples)]
        merged.append(replace(whole, examples=tuple(first)))
    return tuple(merged)
