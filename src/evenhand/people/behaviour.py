"""How each rater uses the scale, whatever they like."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from evenhand.arrays import Floats
from evenhand.model.attention import Attention, fades_of
from evenhand.model.shards import NOISE, OFFSET, SPREAD, Shard
from evenhand.people.aspects import aspect_biases
from evenhand.people.ballots import Ballots
from evenhand.people.clusters import offset_signs
from evenhand.people.side import by_group
from evenhand.people.voters import Voters, vote_range

_BANDS = ("novice", "casual", "practised", "expert")


def behaviour_tables(voters: Sequence[Voters], ballots: Sequence[Ballots]) -> list[pl.DataFrame]:
    """One for each aspect, with a row for each user code."""
    tables = [_behaviour(*pair) for pair in zip(voters, ballots, strict=True)]
    if len(voters) == 1:
        return tables
    biases = aspect_biases(*offset_signs(voters)).bias
    for table, one, bias in zip(tables, voters, biases, strict=True):
        traits = one.usual.traits + np.outer(bias, np.arange(3) == OFFSET)
        points = one.usual.vote(traits) - one.usual.vote(one.usual.traits)
        table.insert_column(2, pl.Series("aspect_bias", points))
    return tables


def _behaviour(voters: Voters, ballots: Ballots) -> pl.DataFrame:
    traits, usual, items = voters.traits[:-1], voters.usual, voters.model.prior
    signal = traits[:, SPREAD] * np.sqrt(items.variance + np.var(voters.model.items.centre))
    table = pl.DataFrame(
        {
            "votes": voters.votes[:-1],
            "optimism": usual.vote(traits) - usual.vote(usual.traits),
            "range": vote_range(voters, traits),
            "conformity": signal / np.hypot(signal, np.exp(traits[:, NOISE])),
            **_breadth(voters, ballots),
        }
    )
    breadth = [pl.col(name) for name in ("items", "genres", "locations") if name in table]
    has_votes = pl.col("votes") > 0
    ranks = pl.sum_horizontal(pl.when(has_votes).then(column).rank() for column in breadth)
    table = table.with_columns(
        expertise=(pl.when(has_votes).then(ranks).rank() - 0.5) / has_votes.sum()
    )
    found = voters.fitted.findings.get("attention")
    if isinstance(found, Attention):
        fade = np.ones(voters.n_users + 1)
        for user, own in voters.shards.collect(_fades, found):
            fade[user] = np.exp(own)
        table = table.with_columns(fade=fade[:-1])
    return table


def _fades(shard: Shard, found: Attention) -> tuple[np.ndarray, Floats]:
    return shard.users(), fades_of(shard, found)


def _breadth(voters: Voters, ballots: Ballots) -> dict[str, np.ndarray]:
    """How many different items, genres and locations each user has rated."""
    catalog, counts = voters.fitted.context.log.catalog, (ballots.user >= 0) & (ballots.weight > 0)
    user, item = ballots.user[counts], ballots.item[counts]
    vote, genre, location, _ = by_group(catalog, item)
    columns = {"items": (user, item)}
    if catalog.genre_names:
        columns["genres"] = user[vote], genre
    if catalog.location_names:
        columns["locations"] = user[vote], location
    found = {}
    for name, (who, what) in columns.items():
        pairs = pl.DataFrame({"who": who, "what": what}).filter(pl.col("what") >= 0).unique()
        found[name] = np.bincount(pairs["who"].to_numpy(), minlength=voters.n_users)
    return found


def expertise_table(behaviour: pl.DataFrame) -> pl.DataFrame:
    """Raters in four bands of expertise, from one aspect's table."""
    band = (pl.col("expertise") * len(_BANDS)).floor().clip(0, len(_BANDS) - 1).cast(pl.Int64)
    means = pl.col("items", "optimism", "range", "conformity").mean()
    table = (
        behaviour.filter(pl.col("votes") > 0).group_by(band).agg(pl.len().alias("raters"), means)
    )
    named = pl.col("expertise").replace_strict(dict(enumerate(_BANDS)))
    return table.sort("expertise").with_columns(named)
