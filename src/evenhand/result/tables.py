"""The item table and the rater table."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from evenhand.arrays import Floats
from evenhand.errors import EvenhandError
lazy from evenhand.model.fitting import Fitted
lazy from evenhand.model.traits import Yardstick, rater_rows
lazy from evenhand.result.core import Result, Scored
lazy from evenhand.result.merit import merit_and_display

DIGITS = 6  # the fit is in float32, so more would be rounding error, and would break ties


def stacked(result: Result, by_aspect: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One table from one for each aspect, with the aspect as its second column."""
    if not result.log.aspect_ids:
        return by_aspect[0]
    named = zip(by_aspect, result.log.aspect_ids, strict=True)
    table = pl.concat(
        [part.with_columns(aspect=pl.lit(name)) for part, name in named], how="diagonal"
    )
    return table.select(pl.first(), "aspect", pl.exclude(table.columns[0], "aspect"))


def item_table(result: Result) -> pl.DataFrame:
    return stacked(result, [_items(scored) for scored in result.aspects])


def item_columns(scored: Scored) -> dict[str, Floats]:
    """The numeric columns but for the rank, by item code."""
    columns = {"votes": scored.votes, "mean": scored.mean, **vars(scored.estimates)}
    if scored.fitted is not None:
        columns |= merit_and_display(scored.fitted)
        columns["recent"] = _recent(scored.fitted)
    return columns


def _items(scored: Scored) -> pl.DataFrame:
    log = scored.log
    table = pl.DataFrame(item_columns(scored), nan_to_null=True)
    table = table.with_columns(pl.exclude("mean").round(DIGITS)).insert_column(
        0, log.item_ids.alias("item")
    )
    if log.catalog.titles is not None:
        table.insert_column(1, log.catalog.titles.alias("title"))
    table = table.filter(pl.col("votes") > 0)
    # Sorting by the score alone first leaves little for the slow comparison of ids.
    order = table.select("score", "item").with_row_index()
    order = order.sort("score", descending=True, nulls_last=True)
    table = table[order.sort("score", "item", descending=[True, False], nulls_last=True)["index"]]
    table.insert_column(
        table.columns.index("high") + 1, pl.int_range(1, pl.len() + 1).alias("rank")
    )
    return table.with_columns(whole(table["votes"].round(3)))


def whole(counts: pl.Series) -> pl.Series:
    """As integers, unless a `count` column made fractions."""
    return counts.cast(pl.Int64) if (counts % 1 == 0).all() else counts


def _recent(fitted: Fitted) -> Floats:
    model, score = fitted.model, fitted.estimates.score
    for finding in fitted.findings.values():
        moved = finding.recent(model)
        if moved is not None:
            quality, noise = model.quality + fitted.adjustment.shift, model.items.noise
            change = fitted.curve.vote(quality + moved, noise) - fitted.curve.vote(quality, noise)
            return np.clip(score + change, model.scale.low, model.scale.high)
    return score


def rater_table(result: Result) -> pl.DataFrame:
    if result.log.user_ids is None:
        raise EvenhandError("The log has no user column, so there is no table of raters.")
    table = stacked(result, [_raters(fitted) for fitted in result.fits("a table of raters")])
    clusters = result.people.cluster_codes()
    return table.with_columns(cluster=pl.Series(clusters).gather(table["code"])).drop("code")


def _raters(fitted: Fitted) -> pl.DataFrame:
    ids, shards = fitted.context.log.user_ids, fitted.model.shards
    assert ids is not None
    return named_raters(pl.concat(shards.collect(rater_rows, Yardstick.of(fitted.model))), ids)


def named_raters(rows: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    table = rows.filter(pl.col("code") >= 0, pl.col("votes") > 0)
    table = table.with_columns(pl.col(pl.Float32, pl.Float64).cast(pl.Float64).round(DIGITS))
    table.insert_column(0, ids.gather(table["code"]).alias("user"))
    return table.with_columns(whole(table["votes"].round(3))).sort("user")
