"""The table of raters, made on the workers and fetched a shard at a time."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from evenhand.cluster.reading import SpreadLog
from evenhand.cluster.shuffle import Bucket
from evenhand.model.fitting import Fitted
from evenhand.model.shards import Shard
from evenhand.model.traits import Yardstick, rater_rows
from evenhand.output.batches import Batches
from evenhand.result.tables import named_raters


def rater_batches(spread: SpreadLog, fits: list[Fitted]) -> Batches:
    """In no set order, and without clusters, which are found with all raters in one place."""
    rows = sum(fitted.model.shards.total(_count_named) for fitted in fits)
    return Batches(partial(_batches, spread, fits), rows)


def _count_named(shard: Shard) -> int:
    return int(np.count_nonzero(shard.users() >= 0))


def _batches(spread: SpreadLog, fits: list[Fitted]) -> Iterator[pl.DataFrame]:
    aspects = spread.known.aspect_ids
    for code, fitted in enumerate(fits):
        pairs = spread.buckets_with(code).beside(fitted.model.shards)
        for table in pairs.one_by_one(_table, Yardstick.of(fitted.model)):
            yield (
                table.insert_column(1, pl.lit(aspects[code]).alias("aspect")) if aspects else table
            )


def _table(pair: tuple[tuple[Bucket, int], Shard], usual: Yardstick) -> pl.DataFrame:
    (bucket, first), shard = pair
    assert bucket.user_ids is not None
    rows = rater_rows(shard, usual).with_columns(pl.col("code") - first)
    table = named_raters(rows, bucket.user_ids).drop("code")
    return table.cast({"votes": pl.Int64 if shard.votes.count is None else pl.Float64})
