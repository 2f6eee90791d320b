"""From parsed rows to coded votes, under new or given scales and ids."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from evenhand.arrays import Floats, Ints
from evenhand.errors import EvenhandError
from evenhand.threads import spans
from evenhand.votes.ids import positions
from evenhand.votes.limits import MOST_ASPECTS
from evenhand.votes.options import ReadOptions
from evenhand.votes.ordering import gathered
from evenhand.votes.parsing import ID_ROLES, Parsed
from evenhand.votes.scales import scale_stated_for, understand
from evenhand.votes.table import RowNote, Scale, Votes

NO_ASPECT = ""


def _answer_codes(parsed: Parsed) -> tuple[Ints, pl.DataFrame]:
    """A code for each row's aspect and answer, -1 if it is skipped, and what the codes mean."""
    rating, aspect = parsed.labels["rating"], parsed.labels.get("aspect")
    codes = rating.codes if parsed.keep.all() else np.where(parsed.keep, rating.codes, -1)
    if aspect is None:
        return codes, pl.DataFrame({"answer": rating.names}).with_columns(aspect=pl.lit(NO_ASPECT))
    if len(aspect.names) > MOST_ASPECTS:
        raise EvenhandError(
            f"There are {len(aspect.names):,} aspects, and the limit is {MOST_ASPECTS:,}. "
            "If that column means something else, add --columns aspect=."
        )
    width = max(len(rating.names), 1)
    pairs = pl.Series(np.where(codes < 0, -1, aspect.codes.astype(np.int64) * width + codes))
    used = pairs.unique().sort()
    used = used.filter(used >= 0)
    meanings = {
        "answer": rating.names.gather(used % width),
        "aspect": aspect.names.gather(used // width),
    }
    return positions(pairs, used), pl.DataFrame(meanings)


def histogram(parsed: Parsed) -> pl.DataFrame:
    """How often each answer was given on each aspect; see `scales`."""
    codes, meanings = _answer_codes(parsed)
    first = pl.Series(codes).arg_unique().to_numpy()
    first = first[codes[first] >= 0]
    votes = np.zeros(meanings.height + 1, np.int64)
    for span in spans(len(codes), max(1 << 16, len(votes))):  # bincount copies what it is given
        votes += np.bincount(codes[span] + 1, minlength=len(votes))
    source = pl.Series(parsed.sources).gather(np.searchsorted(parsed.starts, first, "right") - 1)
    places = source + " " + pl.Series(parsed.line[first]).cast(pl.String)
    seen: pl.DataFrame = meanings[codes[first]]
    return seen.with_columns(votes=votes[codes[first] + 1], place=places)


def interpret(
    answers: pl.DataFrame, options: ReadOptions, known: Mapping[str, Scale]
) -> tuple[pl.DataFrame, dict[str, Scale]]:
    """A whole log's histogram with each answer's `value`, or the `reason` why it has none, and
    the scales: the `known` ones, then those of any other aspects."""
    values, reasons = np.full(answers.height, np.nan), np.full(answers.height, "", object)
    scales = dict(known)
    aspects = sorted({*answers["aspect"].unique(), *known})
    for aspect in aspects:
        own = (answers["aspect"] == aspect).to_numpy()
        stated: Any = scale_stated_for(options.scale, aspect, aspects)
        meaning = understand(answers.filter(own), options, stated, known.get(aspect))
        values[own], reasons[own] = meaning.values, meaning.reasons
        if not np.isnan(meaning.values).all():
            scales[aspect] = meaning.scale
    return answers.with_columns(
        value=values, reason=pl.Series(reasons.tolist(), dtype=pl.String)
    ), scales


def rated(parsed: Parsed, interpreted: pl.DataFrame) -> Floats:
    """Each row's rating. Rows whose answer is no vote are noted in `parsed`, and no longer kept."""
    codes, meanings = _answer_codes(parsed)
    found = meanings.join(interpreted, ["aspect", "answer"], "left", maintain_order="left")
    reasons = found["reason"].fill_null("")
    for reason in sorted(set(reasons.unique()) - {""}):
        parsed.skip(reason, gathered(np.append(reasons == reason, False), codes))
    return gathered(np.append(found["value"], np.nan), codes)


def ids_in(parsed: Parsed) -> dict[str, pl.Series]:
    """The ids that the kept rows use, by role, in an order that depends on the ids alone."""
    roles = [role for role in ID_ROLES if role in parsed.labels]
    if not parsed.keep.all():
        parsed.labels |= {role: parsed.labels[role].only(parsed.keep) for role in roles}
    return {role: parsed.labels[role].names.alias(role) for role in roles}


def code(parsed: Parsed, ratings: Floats, ids: Mapping[str, pl.Series]) -> Votes:
    """The kept rows as votes, in their order, numbered by their places in `ids`."""
    columns: dict[str, Any] = {
        role: parsed.labels[role].coded_as(ids[role]) for role in ID_ROLES if role in parsed.labels
    }
    columns |= parsed.numbers
    votes = Votes(
        rating=ratings,
        status=np.broadcast_to(np.uint8(0), len(ratings)),
        share=np.broadcast_to(np.float32(1), len(ratings)),  # until repeats are resolved
        line=parsed.line,
        **columns,
    )
    return votes if parsed.keep.all() else votes.take(parsed.keep)


def merged(notes: list[RowNote]) -> tuple[RowNote, ...]:
    """One note of each kind."""
    by_kind: dict[str, RowNote] = {}
    for note in notes:
        if earlier := by_kind.get(note.kind):
            examples = (earlier.examples + note.examples)[:3]
            note = replace(note, count=earlier.count + note.count, examples=examples)
        by_kind[note.kind] = note
    return tuple(by_kind.values())
