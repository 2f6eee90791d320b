"""The vote that a user would give to an item, with a probability for each level."""

from typing import Any

import numpy as np
import polars as pl

from evenhand.arrays import Floats, Ints
from evenhand.errors import EvenhandError, check_choice
from evenhand.people.voters import Voters
from evenhand.result.tables import DIGITS
from evenhand.threads import in_threads, spans
from evenhand.votes.ids import positions
from evenhand.votes.side import read_side_table
from evenhand.votes.table import Scale, VoteLog
lazy from evenhand.result import Result

_BLOCK = 1 << 16
_UNKNOWN = pl.Series("unknown", [None, "user", "item", "both"])


def predict(result: Result, pairs: Any) -> Any:
    """`prediction_table`, in the kind that the votes came in."""
    return result.style.handed_back(prediction_table(result, pairs))


def prediction_table(result: Result, pairs: Any) -> pl.DataFrame:
    """One row for each pair of user and item, in their order.

    A pair that names no aspect gets a row for each. A user or item without votes is taken for a
    typical new one, and `unknown` says so.
    """
    log, by_aspect = result.log, result.people.voters
    table = read_side_table(pairs, "user", "item", optional=["aspect"]).with_row_index("row")
    user, item = user_codes(log, table["user"]), positions(table["item"], log.item_ids)
    parts = []
    for rows, name, voters in zip(
        rows_by_aspect(log, table), log.aspect_ids or [None], by_aspect, strict=True
    ):
        part = table.filter(rows).select("row", "user", "item")
        if name is not None:
            part = part.with_columns(aspect=pl.lit(name))
        parts.append(part.hstack(_predicted(voters, user[rows], item[rows])))
    return pl.concat(parts, how="diagonal").sort("row", maintain_order=True).drop("row")


def user_codes(log: VoteLog, ids: pl.Series) -> Ints:
    return np.full(len(ids), -1) if log.user_ids is None else positions(ids, log.user_ids)


def rows_by_aspect(log: VoteLog, table: pl.DataFrame) -> list[Any]:
    """For each aspect, the rows that name it or name none."""
    named = (
        table["aspect"] if "aspect" in table else pl.Series([None] * len(table), dtype=pl.String)
    )
    for name in named.drop_nulls().unique().sort():
        if not log.aspect_ids:
            raise EvenhandError(f"The votes have no aspects, so {name!r} is none. Drop the column.")
        check_choice("aspect", name, log.aspect_ids)
    return [(named == name).fill_null(True).to_numpy() for name in log.aspect_ids or [""]]


def _predicted(voters: Voters, user: Ints, item: Ints) -> pl.DataFrame:
    traits, scale = voters.traits, voters.model.scale
    chances = np.empty((len(user), len(scale.levels)))
    by_user = pl.Series(user).arg_sort().to_numpy()  # look-ups in that order stay in the cache
    voters.liking(user[:0], item[:0])  # so that threads find the tastes made

    def fill_in(some: slice) -> None:
        rows = by_user[some]
        who, what = user[rows], item[rows]
        chances[rows] = voters.chances(
            voters.feeling(traits[who], voters.liking(who, what), what)
        ).T

    for _ in in_threads(fill_in, spans(len(user), _BLOCK)):
        pass
    new_item = np.append(voters.model.census.votes, 0)[item] == 0
    unknown = _UNKNOWN.gather((voters.votes[user] == 0) + 2 * new_item)
    return level_table(scale, chances.T, "predicted").insert_column(1, unknown)


def level_table(scale: Scale, chances: Floats, name: str) -> pl.DataFrame:
    """The expected vote under `name`, then `p_1` and so on."""
    labels = scale.labels or [f"{level:.10g}" for level in scale.levels]
    columns = {name: np.einsum("l,lv->v", np.array(scale.levels, float), chances)}
    columns |= {f"p_{label}": chance for label, chance in zip(labels, chances, strict=True)}
    return pl.DataFrame(columns).with_columns(pl.all().round(DIGITS))
