"""True scores that the user supplies."""

import numpy as np
import polars as pl

from evenhand.arrays import Floats
from evenhand.errors import EvenhandError
from evenhand.votes.ids import positions
from evenhand.votes.options import ReadOptions
from evenhand.votes.read import Source, read_side_table
from evenhand.votes.table import VoteLog

# A measured truth may overshoot the scale a little. Beyond this share of it, it is in other units.
_OVERSHOOT = 0.1


def read_truth(source: Source, log: VoteLog, reading: ReadOptions) -> list[Floats]:
    """For each aspect, true scores by item code; NaN where there is none."""
    keys = ("item", "aspect") if log.aspect_ids else ("item",)
    options = ReadOptions(encoding=reading.encoding, decimal=reading.decimal)
    table = read_side_table(source, *keys, "truth", options=options).unique(maintain_order=True)
    twice = table.filter(table.select(keys).is_duplicated())
    if len(twice):
        raise EvenhandError(f"The item {twice['item'][0]!r} has more than one true score.")
    parts = [table.filter(pl.col("aspect") == name) for name in log.aspect_ids] or [table]
    by_aspect = []
    for part, scale in zip(parts, log.scales, strict=True):
        row = positions(log.item_ids, part["item"])
        truth = np.append(part["truth"].to_numpy(), np.nan)[row]
        margin = _OVERSHOOT * (scale.high - scale.low)
        outside = (truth < scale.low - margin) | (truth > scale.high + margin)
        if outside.any():
            code = int(outside.argmax())
            raise EvenhandError(
                f"The true score of {log.item_ids[code]!r} is {truth[code]:g}, but votes run"
                f" from {scale.low:g} to {scale.high:g}. Give true scores on the votes' scale, or"
                " state it with --scale."
            )
        by_aspect.append(truth)
    return by_aspect
