"""Reading a log of votes, step by step.

sources.open_sheets   files, databases and tables   -> sheets
layout.arrange        a sheet                       -> a row per vote, a column per role
parsing.parse         those                         -> labels and numbers
coding.interpret      the distinct answers          -> scales, and what each answer is worth
coding.rated          answers                       -> ratings
coding.code           ids                           -> codes
ordering.settled      votes                         -> sorted, with repeats resolved
"""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from evenhand import progress
from evenhand.errors import EvenhandError
from evenhand.votes import catalog, coding
from evenhand.votes.ids import grown
from evenhand.votes.layout import Arranged, arrange
from evenhand.votes.options import DEFAULTS, ReadOptions
from evenhand.votes.ordering import gathered, sort_order, with_repeats_resolved
from evenhand.votes.parsing import Parsed, parse
from evenhand.votes.sheet import listed
from evenhand.votes.side import read_side_table
from evenhand.votes.sources import Source, open_sheets, places_in
from evenhand.votes.table import Catalog, Reading, RowNote, Status, VoteLog, Votes
from evenhand.votes.times import EARLIEST_DATE
from evenhand.words import many

__all__ = ["Source", "read_side_table", "read_votes"]


def read_votes(
    source: Source, options: ReadOptions = DEFAULTS, *, known: VoteLog | None = None
) -> VoteLog:
    """Read paths, a glob, a folder, "-", a database URL or a table in memory.

    With `known`, the source is a further batch of that log. It is read on the log's scales, and
    the result holds only the batch's votes, under the log's ids and catalog grown by any new ones.
    Such a batch may be empty.
    """
    progress.step("Reading votes")
    parsed, reading, options = _parse_source(source, options)
    known_scales = {}
    if known is not None:
        _check_aspects(parsed, known)
        _check_times(parsed, known)
        aspects = known.aspect_ids or (coding.NO_ASPECT,)
        known_scales = dict(zip(aspects, known.scales, strict=True))
    answers, scales = coding.interpret(coding.histogram(parsed), options, known_scales)
    ratings = coding.rated(parsed, answers)
    if known is None and not parsed.keep.any():
        raise no_votes(parsed.notes, reading)

    ids = _ids_of(known)
    ids |= {role: grown(ids.get(role), found) for role, found in coding.ids_in(parsed).items()}
    beside = catalog.details_beside_votes(parsed, ids["item"])
    details = catalog_of(
        beside, parsed.assumptions, ids["item"], reading.columns["item"], options, known
    )
    votes = coding.code(parsed, ratings, ids)
    del ratings
    parsed.labels, parsed.numbers = {}, {}
    progress.step("Sorting votes")
    order = sort_order(votes)
    columns = votes.columns()
    del votes
    for name in columns.keys() - {"status", "share"}:  # one at a time, to free each as it goes
        columns[name] = gathered(columns[name], order)
    keep_repeats = options.keep_repeats or (known is not None and known.reading.keep_repeats)
    votes = with_repeats_resolved(Votes(**columns), keep_repeats=keep_repeats)
    note_votes(parsed, votes, order if parsed.keep.all() else np.flatnonzero(parsed.keep)[order])
    note_lookalikes(parsed, ids["item"])

    aspect_ids = tuple(ids.get("aspect", ()))
    return VoteLog(
        votes=votes,
        scales=tuple(scales[aspect] for aspect in aspect_ids or (coding.NO_ASPECT,)),
        item_ids=ids["item"],
        user_ids=ids.get("user"),
        world_ids=tuple(ids.get("world", ())),
        aspect_ids=aspect_ids,
        catalog=details,
        reading=replace(
            reading,
            assumptions=(*reading.assumptions, *parsed.assumptions),
            notes=coding.merged(parsed.notes),
            keep_repeats=keep_repeats,
        ),
    )


def _parse_source(source: Source, options: ReadOptions) -> tuple[Parsed, Reading, ReadOptions]:
    """The sheets are held only within this call."""
    sheets = open_sheets(votes_files(source, options), options)
    parts = [arrange(sheet, options) for sheet in sheets]
    parsed = parse(parts, options)
    return parsed, *reading_of(parts, parsed, options)


def votes_files(source: Source, options: ReadOptions) -> Source:
    """A folder of votes may hold the items file too."""
    places, beside = places_in(source), places_in(options.items)
    others = {os.path.realpath(place) for place in beside}
    return [place for place in places if os.path.realpath(place) not in others] or places or source


def reading_of(
    parts: Sequence[Arranged], parsed: Parsed, options: ReadOptions
) -> tuple[Reading, ReadOptions]:
    """What was understood, and the options with any scale that the kind of source settles."""
    columns = {role: name for part in reversed(parts) for role, name in part.columns.items()}
    if options.user_from_file or parts[0].is_one_rater:
        columns["user"] = "the file name"
    said = [line for part in parts for line in (*part.sheet.assumptions, *part.assumptions)]
    reading = Reading(
        sources=tuple(part.sheet.name for part in parts),
        rows=len(parsed.line),
        columns={r: n for r, n in columns.items() if r in parsed.labels or r in parsed.numbers},
        assumptions=tuple(dict.fromkeys(said)),
        id_types=parsed.id_types,
        stated=options.lasting(),
    )
    if options.scale is None and all(part.scale == parts[0].scale for part in parts):
        options = replace(options, scale=parts[0].scale)
    return reading, options


def no_votes(notes: list[RowNote], reading: Reading) -> EvenhandError:
    why = "".join(f" {many(note.count, 'row')} {note.kind}." for note in coding.merged(notes))
    return EvenhandError(f"There are no votes in {', '.join(reading.sources[:3])}.{why}")


def _check_aspects(parsed: Parsed, known: VoteLog) -> None:
    if parsed.keep.any() and ("aspect" in parsed.labels) != bool(known.aspect_ids):
        has, lacks = ("earlier", "new") if known.aspect_ids else ("new", "earlier")
        raise EvenhandError(f"The {has} votes have aspects, but the {lacks} votes have none.")


def _check_times(parsed: Parsed, known: VoteLog) -> None:
    if "time" in parsed.numbers and known.votes.time is not None and len(known.votes):
        old, new = np.fmax.reduce(known.votes.time), np.fmax.reduce(parsed.numbers["time"])
        if min(old, new) < EARLIEST_DATE / 2 and max(old, new) > 2 * EARLIEST_DATE:
            dated, counted = ("earlier", "new") if old > new else ("new", "earlier")
            raise EvenhandError(
                f"The {dated} votes have dates, but the times of the {counted} votes are a "
                "counter, so the two cannot be put in order. Write both the same way."
            )


def _ids_of(log: VoteLog | None) -> dict[str, pl.Series]:
    if log is None:
        return {}
    named = {"world": log.world_ids, "aspect": log.aspect_ids}
    ids = {role: pl.Series(role, names) for role, names in named.items() if names}
    return ids | {"item": log.item_ids} | ({} if log.user_ids is None else {"user": log.user_ids})


def catalog_of(
    beside: catalog.Details,
    assumptions: list[str],
    item_ids: pl.Series,
    column: str,
    options: ReadOptions,
    known: VoteLog | None,
) -> Catalog:
    """From what was known, what stood `beside` the votes, and --items. Adds to `assumptions`."""
    earlier = Catalog() if known is None else known.catalog
    layers = [catalog.details_of(earlier), beside]
    if options.items is not None:
        details, said = catalog.details_from(options, item_ids, column, must_match=known is None)
        layers.append(details)
        assumptions += said
    return catalog.build_catalog(len(item_ids), layers, earlier)


def note_votes(parsed: Parsed, votes: Votes, rows: np.ndarray) -> None:
    """`rows` holds each vote's row in `parsed`."""
    parsed.note("replaced: the user voted again later", rows[votes.status == Status.REPLACED])
    shared = (votes.share > 0) & (votes.share < 1)
    parsed.note("shared: repeats in no known order count as one vote together", rows[shared])
    if votes.user is not None:
        parsed.note("kept: no user", rows[votes.user < 0])
    if votes.time is not None:
        parsed.note("kept: no time", rows[np.isnan(votes.time)])


def note_lookalikes(parsed: Parsed, item_ids: pl.Series) -> None:
    lower = item_ids.str.to_lowercase()
    if not lower.equals(item_ids) and (alike := lower.is_duplicated()).any():
        pair = item_ids.filter(lower == lower.filter(alike).min()).sort().to_list()
        parsed.assumptions.append(
            f"Ids that differ only in case, such as {listed(pair)}, are different items."
        )
