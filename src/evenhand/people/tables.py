"""From arrays by code to tables with ids."""

import numpy as np
import polars as pl

from evenhand.arrays import Floats, Ints
from evenhand.model.shards import Shard
from evenhand.people.ballots import Ballots
from evenhand.people.mix import Reweighting
from evenhand.people.preference import Preferences
from evenhand.people.side import Marks
from evenhand.people.sparse import joined, rows_of
from evenhand.people.voters import Voters
from evenhand.result.tables import DIGITS, whole
from evenhand.votes.times import with_dates

_AS_GIVEN = "rating", "time"


def rounded(table: pl.DataFrame) -> pl.DataFrame:
    floats = [c.name for c in table if c.dtype.is_float() and c.name not in _AS_GIVEN]
    table = table.with_columns(pl.col(floats).cast(pl.Float64).round(DIGITS))
    return table.with_columns(whole(table["votes"].round(3))) if "votes" in table else table


def _named(names: pl.Series | tuple[str, ...], codes: Ints) -> pl.Series:
    """Null for the code -1."""
    return pl.concat([pl.Series(names, dtype=pl.String), pl.Series([None], dtype=pl.String)])[codes]


def scores_beside(
    voters: Voters, scores: dict[str, Floats], items: Ints | None = None
) -> pl.DataFrame:
    """Some items, or all that have votes, ordered by the first of `scores`."""
    log, votes = voters.fitted.context.log, voters.model.census.votes
    items = np.flatnonzero(votes > 0) if items is None else items
    names = {"item": log.item_ids, "title": log.catalog.titles}
    numbers = {"votes": votes, "score": voters.fitted.estimates.score, **scores}
    table = pl.DataFrame(
        {name: column[items] for name, column in (names | numbers).items() if column is not None}
    )
    return rounded(table).sort(next(iter(scores)), "item", descending=[True, False])


def vote_table(voters: Voters, ballots: Ballots) -> pl.DataFrame:
    """`counted` is 0 for a vote that a later one replaced."""
    log, given = voters.fitted.context.log, pl.concat(voters.shards.collect(_as_given))
    table = given.with_columns(renormalised=ballots.renormalised, trust=ballots.trust)
    if "world" in table:
        table = table.with_columns(world=_named(log.world_ids, table["world"].to_numpy()))
    table.insert_column(0, log.item_ids[ballots.item].alias("item"))
    if log.user_ids is not None:
        table.insert_column(0, _named(log.user_ids, ballots.user).alias("user"))
    return with_dates(table, "time") if "time" in table else table


def _as_given(shard: Shard) -> pl.DataFrame:
    votes = shard.votes
    columns = {"world": votes.world, "time": votes.time, "counted": votes.counted()}
    present = {name: values for name, values in columns.items() if values is not None}
    return pl.DataFrame({**present, "rating": votes.rating}, nan_to_null=True)


def preference_table(preferences: Preferences, user: int | None) -> pl.DataFrame:
    catalog = preferences.voters.fitted.context.log.catalog
    marks = joined([preferences.history, preferences.side.stated])
    if user is not None:
        genres = np.arange(len(catalog.genre_names))
        every = Marks(np.full(len(genres), user), genres, np.full(len(genres), -1), genres * 0.0)
        marks = joined([rows_of(marks, marks.user == user), every])
    rows = pl.DataFrame(marks[:3], schema=["user", "genre", "location"], orient="col").unique()
    rows = rows.filter(pl.max_horizontal("genre", "location") >= 0)
    codes = [column.to_numpy() for column in rows]

    table = pl.DataFrame(
        {
            "user": _named(preferences.side.user_ids, codes[0]),
            "genre": _named(catalog.genre_names, codes[1]),
            "location": _named(catalog.location_names, codes[2]),
            "preference": preferences.of(*codes),
            "taste": preferences.taste(*codes),
            "lift": preferences.lift(*codes),
        }
    )
    return table.sort("user", "genre", "location")


def reweighted_tables(
    preferences: Preferences, found: Reweighting, target: Floats
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    voters, ballots = preferences.voters, preferences.ballots
    score, genres = voters.fitted.estimates.score, voters.fitted.context.log.catalog.genre_names
    means = {
        "reweighted": ballots.weighted_mean(found.say, score),
        "before": ballots.weighted_mean(1.0, score),
    }
    items = scores_beside(voters, means, np.unique(ballots.item[found.say > 0]))
    weights = {"user": _named(preferences.side.user_ids, found.user), "weight": found.weight}
    mix = {"genre": genres, "before": found.before, "target": target, "after": found.after}
    return items, rounded(pl.DataFrame(weights).sort("user")), rounded(pl.DataFrame(mix))
