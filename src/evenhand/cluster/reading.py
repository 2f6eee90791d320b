"""The steps of `votes.read`, with the rows on the workers and the decisions made here."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from evenhand import progress
from evenhand.cluster import shuffle
from evenhand.cluster.columns import Columns
from evenhand.cluster.connection import Connection
from evenhand.cluster.parts import DaskParts
from evenhand.cluster.shuffle import Bucket, Dealer, Load, Piece
from evenhand.cluster.sources import is_dask, parse_files, parse_partitions
from evenhand.model.parts import Parts
from evenhand.votes import catalog, coding, read
from evenhand.votes.describe import Extent
from evenhand.votes.labels import MOST_SORTED, Labels
from evenhand.votes.options import ReadOptions
from evenhand.votes.parsing import Parsed
from evenhand.votes.table import RowNote, VoteLog


@dataclass(frozen=True)
class SpreadLog:
    """A log whose votes and user ids are on the workers."""

    known: VoteLog  # with no votes and no user ids
    extent: Extent
    buckets: DaskParts[tuple[Bucket, int]]  # each with the code of its first rater
    loads: list[Load]

    def buckets_with(self, aspect: int) -> DaskParts[tuple[Bucket, int]]:
        """One for each shard of this aspect's model."""
        return self.buckets.only([k for k, load in enumerate(self.loads) if load.rows[aspect]])


def read_on_cluster(source: Any, options: ReadOptions, connection: Connection) -> SpreadLog:
    progress.step("Reading votes")
    for_workers = replace(options, items=None)
    if is_dask(source):
        parts, heads = parse_partitions(source, for_workers, connection)
    else:
        parts, heads = parse_files(read.votes_files(source, options), for_workers, connection)
    columns = Columns.of(parts, next((h.columns["time"] for h in heads if "time" in h.columns), ""))
    outline = columns.without_rows()
    reading, options = read.reading_of(heads, outline, options)
    sources = ("the table",) if is_dask(source) else reading.sources
    reading = replace(reading, rows=columns.rows, sources=sources)

    answers, scales = coding.interpret(parts.total(_answers, columns).table, options, {})
    found = parts.total(_contents, columns, answers)
    if not found.votes:
        raise read.no_votes(found.notes, reading)
    ids = found.ids.by_role
    said, beside = outline.assumptions, _details(parts, columns, ids["item"])
    details = read.catalog_of(beside, said, ids["item"], reading.columns["item"], options, None)
    read.note_lookalikes(outline, ids["item"])

    progress.step("Sorting votes")
    dealer = Dealer.of(found.votes, found.users.table)
    pieces = parts.regroup(_deal, dealer.count, columns, answers, ids, dealer)
    del parts
    aspect_ids = tuple(ids.get("aspect", ()))
    buckets, loads = pieces.advance(shuffle.settle, dealer, len(aspect_ids), options.keep_repeats)
    firsts = np.cumsum([0, *(load.raters for load in loads)]).tolist()
    notes = shuffle.merged_notes(loads, [head.sheet.name for head in heads])
    known = VoteLog(
        votes=loads[0].no_votes,
        scales=tuple(scales[aspect] for aspect in aspect_ids or (coding.NO_ASPECT,)),
        item_ids=ids["item"],
        world_ids=tuple(ids.get("world", ())),
        aspect_ids=aspect_ids,
        catalog=details,
        reading=replace(
            reading,
            assumptions=(*reading.assumptions, *said),
            notes=(*coding.merged(found.notes), *notes),
            keep_repeats=options.keep_repeats,
        ),
    )
    extent = Extent(
        sum(load.extent.votes for load in loads),
        firsts[-1] if "user" in columns.labels else None,
        np.fmin.reduce([load.extent.first for load in loads]),
        np.fmax.reduce([load.extent.last for load in loads]),
    )
    return SpreadLog(known, extent, buckets.beside(DaskParts.of(connection, firsts[:-1])), loads)


@dataclass(frozen=True)
class _Tally:
    """A table that counts something. Adding two adds the counts of like rows."""

    table: pl.DataFrame
    keys: tuple[str, ...]
    count: str

    def __add__(self, other: Self) -> Self:
        alike = pl.concat([self.table, other.table]).group_by(self.keys, maintain_order=True)
        rest = pl.exclude(*self.keys, self.count).first()
        return replace(self, table=alike.agg(pl.sum(self.count), rest).select(self.table.columns))


def _answers(part: Parsed, columns: Columns) -> _Tally:
    return _Tally(coding.histogram(columns.completed(part)), ("aspect", "answer"), "votes")


@dataclass(frozen=True)
class _Ids:
    by_role: dict[str, pl.Series]

    def __add__(self, other: Self) -> Self:
        def united(role: str) -> pl.Series:
            both = [Labels(np.zeros(0, np.int32), one.by_role[role]) for one in (self, other)]
            return Labels.joined(both).names.alias(role)

        return type(self)({role: united(role) for role in self.by_role})


@dataclass(frozen=True)
class _FewUsers:
    """`user` and `rows`, for as long as they are few enough to be numbered alphabetically."""

    table: pl.DataFrame | None

    @classmethod
    def of(cls, labels: Labels | None) -> Self:
        if labels is None or len(labels.names) > MOST_SORTED:
            return cls(None)
        rows = np.bincount(labels.codes + 1, minlength=len(labels.names) + 1)[1:]
        return cls(pl.DataFrame({"user": labels.names, "rows": rows}))

    def __add__(self, other: Self) -> Self:
        if self.table is None or other.table is None:
            return type(self)(None)
        table = pl.concat([self.table, other.table]).group_by("user").sum()
        return type(self)(table if len(table) <= MOST_SORTED else None)


class _Contents(NamedTuple):
    votes: int
    ids: _Ids  # of all but the users
    users: _FewUsers
    notes: list[RowNote]


def _contents(part: Parsed, columns: Columns, answers: pl.DataFrame) -> _Contents:
    parsed = columns.completed(part)
    coding.rated(parsed, answers)
    ids = {role: names for role, names in coding.ids_in(parsed).items() if role != "user"}
    users = _FewUsers.of(parsed.labels.get("user"))
    return _Contents(int(parsed.keep.sum()), _Ids(ids), users, parsed.notes)


def _details(parts: Parts[Parsed], columns: Columns, item_ids: pl.Series) -> catalog.Details:
    roles = [role for role in catalog.DETAILS if role in columns.labels]
    tallies = parts.total(_details_beside, columns, item_ids) if roles else ()
    return {role: tally.table for role, tally in zip(roles, tallies, strict=True)}


def _details_beside(part: Parsed, columns: Columns, item_ids: pl.Series) -> tuple[_Tally, ...]:
    details = catalog.details_beside_votes(columns.completed(part), item_ids)
    return tuple(_Tally(table, ("item", "value"), "rows") for table in details.values())


def _deal(
    part: Parsed, columns: Columns, answers: pl.DataFrame, ids: dict[str, pl.Series], dealer: Dealer
) -> list[Piece]:
    parsed = columns.completed(part)
    ratings = coding.rated(parsed, answers)
    return dealer.pieces(parsed, coding.code(parsed, ratings, coding.ids_in(parsed) | ids))
