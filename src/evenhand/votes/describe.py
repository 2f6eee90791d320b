"""What was understood of a log, as data and in plain words."""

from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, Self

import numpy as np

from evenhand.votes.table import MOST_LEVELS, Scale, VoteLog
from evenhand.votes.times import are_dates
from evenhand.words import many


class Extent(NamedTuple):
    """All that is needed of the votes themselves, which may be on a cluster."""

    votes: float
    raters: int | None
    first: float  # NaN without times
    last: float

    @classmethod
    def of(cls, log: VoteLog) -> Self:
        times = np.zeros(0) if log.votes.time is None else log.votes.time
        first, last = (float(pick.reduce(times, initial=np.nan)) for pick in (np.fmin, np.fmax))
        votes = float(log.votes.counted().sum(dtype=np.float64))
        return cls(votes, None if log.user_ids is None else log.n_users, first, last)


def facts(log: VoteLog, extent: Extent | None = None) -> dict[str, Any]:
    """Ready for JSON. It holds no user id and no password."""
    reading, extent = log.reading, extent or Extent.of(log)
    return {
        "sources": list(reading.sources),
        "rows": reading.rows,
        "votes": round(extent.votes),
        "items": log.n_items,
        "raters": extent.raters,
        "worlds": len(log.world_ids),
        "genres": len(log.catalog.genre_names),
        "locations": len(log.catalog.location_names),
        "columns": dict(reading.columns),
        "scales": [
            {
                "aspect": aspect,
                "low": scale.low,
                "high": scale.high,
                "levels": len(scale.levels),
                "labels": None if scale.labels is None else list(scale.labels),
                "stated": scale.stated,
            }
            for aspect, scale in zip(log.aspect_ids or (None,), log.scales, strict=True)
        ],
        "times": _times(extent.first, extent.last),
        "assumptions": list(reading.assumptions),
        "notes": [
            {"kind": note.kind, "count": note.count, "examples": list(note.examples)}
            for note in reading.notes
        ],
    }


def _times(first: float, last: float) -> dict[str, Any] | None:
    if np.isnan(first):
        return None
    if not are_dates(first, last):
        return {"kind": "counter", "first": first, "last": last}
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    start, end = ((epoch + timedelta(seconds=t)).isoformat("T", "seconds") for t in (first, last))
    return {"kind": "dates", "first": start, "last": end}


def sentences(log: VoteLog, extent: Extent | None = None) -> list[str]:
    """What was read, its scale and times, what was assumed, and which rows did not count."""
    known = facts(log, extent)
    read = f"Read {many(known['votes'], 'vote')} on {many(known['items'], 'item')}"
    if known["raters"] is not None:
        read += f" by {many(known['raters'], 'rater')}"
    if sources := known["sources"]:
        read += f" from {sources[0] if len(sources) == 1 else many(len(sources), 'source')}"
    said = [f"{read}."]
    for aspect, scale in zip(log.aspect_ids or ("",), log.scales, strict=True):
        said.append(f"The scale{f' of {aspect}' if aspect else ''} is {scale_in_words(scale)}.")
    groups = [many(known[f"{g}s"], g) for g in ("genre", "location", "world") if known[f"{g}s"]]
    if groups:
        said.append(f"The log has {' and '.join(groups)}.")
    if times := known["times"]:
        said.append(
            f"The votes run from {times['first'][:10]} to {times['last'][:10]}."
            if times["kind"] == "dates"
            else f"Time is a counter, from {times['first']:g} to {times['last']:g}."
        )
    said += known["assumptions"]
    for note in log.reading.notes:
        fate, _, reason = note.kind.partition(": ")
        example = f" (first at {note.examples[0]})" if note.examples else ""
        said.append(f"{many(note.count, 'row')} {fate}: {reason}{example}.")
    if any(note.kind.startswith(("replaced", "shared")) for note in log.reading.notes):
        said.append("If the repeats are deliberate, --keep-repeats counts them all.")
    return said


def scale_in_words(scale: Scale) -> str:
    if scale.labels is not None:
        pairs = zip(scale.labels, scale.levels, strict=True)
        return ", ".join(f"{label} = {level:g}" for label, level in pairs)
    steps = np.diff(scale.levels)
    words = f"{scale.low:g} to {scale.high:g}"
    if not np.allclose(steps, steps[0]):
        words = ", ".join(f"{level:g}" for level in scale.levels)
    elif steps[0] != 1 and 2 < len(scale.levels) < MOST_LEVELS:
        words += f" in steps of {steps[0]:g}"
    return words if scale.stated else f"{words}, judging by the votes"
