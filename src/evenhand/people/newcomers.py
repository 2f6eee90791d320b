"""Reading the few votes of somebody whom the fit has not seen."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from evenhand.errors import EvenhandError
from evenhand.people.predicting import rows_by_aspect
from evenhand.people.side import codes_of
from evenhand.people.voters import Voters
from evenhand.votes.side import read_side_table
from evenhand.votes.table import Scale, VoteLog, Votes


class Newcomer(NamedTuple):
    cluster: int  # the likeliest
    chances: dict[int, float]  # of belonging to each cluster
    traits: dict[str, Any]  # offset, spread, noise and profile, as in the table of clusters
    items: Any  # their personal scores, best first


def read_newcomer(log: VoteLog, crowd: Sequence[Voters], votes: Any) -> list[Voters | None]:
    """By aspect; None where they have no vote."""
    if isinstance(votes, Mapping):
        columns = {"item": list(map(str, votes)), "rating": list(map(str, votes.values()))}
        votes = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    if isinstance(votes, pl.DataFrame) and votes.is_empty():
        raise EvenhandError("A new rater needs at least one vote. Until then, use the scores.")
    worded = ["rating"] if any(scale.labels for scale in log.scales) else []
    table = read_side_table(votes, "item", "rating", optional=["aspect"], text=worded)
    if len(crowd) > 1 and ("aspect" not in table or table["aspect"].has_nulls()):
        raise EvenhandError(f"Each vote needs an aspect: {', '.join(log.aspect_ids)}.")
    if table.drop("rating").is_duplicated().any():
        raise EvenhandError("The new rater has two votes on one item. Keep the later one.")
    table = table.with_columns(code=codes_of("item", table["item"], log.item_ids)).sort("code")
    found: list[Voters | None] = []
    for rows, voters in zip(rows_by_aspect(log, table), crowd, strict=True):
        own = table.filter(rows)
        zeros = np.zeros(len(own), np.int32)
        cast = Votes(
            item=own["code"].to_numpy(writable=True),
            rating=_values(own["rating"], voters.model.scale),
            status=zeros.astype(np.uint8),
            share=np.ones(len(own), np.float32),
            line=zeros.astype(np.uint32),
            user=zeros,
        )
        found.append(voters.newcomer(cast) if len(own) else None)
    return found


def _values(given: pl.Series, scale: Scale) -> np.ndarray:
    values = given.cast(pl.Float64, strict=False)
    if scale.labels:
        words = dict(zip(map(str.lower, scale.labels), map(float, scale.levels), strict=True))
        values = given.str.to_lowercase().replace_strict(words, default=values)
    outside = ~values.is_between(scale.low, scale.high).fill_null(False)
    if outside.any():
        span = ", ".join(scale.labels) if scale.labels else f"{scale.low:g} to {scale.high:g}"
        raise EvenhandError(f"The vote {given.filter(outside)[0]} is not on the scale: {span}.")
    return values.to_numpy(writable=True)
