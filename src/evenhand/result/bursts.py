"""The table of bursts."""

import numpy as np
import polars as pl

from evenhand.model import solver
from evenhand.model.bursts import Bursts, Windows, reweighted
from evenhand.model.fitting import scored
from evenhand.result.tables import DIGITS, whole
from evenhand.votes.times import with_dates
lazy from evenhand.model.fitting import Fitted


def burst_table(fitted: Fitted) -> pl.DataFrame:
    """One row for each burst, the most harmful first.

    `score` is the item's own. `score_with_burst` comes from a second fit, in which no burst is
    discounted and every rater is trusted as much as in the first.
    """
    log, found = fitted.context.log, fitted.findings.get("bursts")
    windows, score = Windows.none(), fitted.estimates.score
    with_burst = score
    if isinstance(found, Bursts):
        windows = found.windows
        model = solver.solve(reweighted(fitted.model, windows, undo=True))
        others = {stage: other for stage, other in fitted.findings.items() if other is not found}
        with_burst = scored(model, fitted.context, others).estimates.score
    table = pl.DataFrame(
        {
            "item": log.item_ids.gather(windows.item),
            "start": windows.start,
            "end": windows.end,
            "votes": whole(pl.Series(windows.votes).round(3)),
            "direction": pl.Series(np.where(windows.direction > 0, "up", "down"), dtype=pl.String),
            "over": windows.over,
            "mean": windows.mean.round(DIGITS),
            "discounted": windows.discounted.round(3),
            "score": score[windows.item].round(DIGITS),
            "score_with_burst": with_burst[windows.item].round(DIGITS),
        }
    )
    if log.world_ids:
        table.insert_column(1, pl.Series("world", log.world_ids).gather(windows.world))
    harm = (pl.col("score") - pl.col("score_with_burst")).abs()
    return with_dates(table.sort(-harm, "item", "start"), "start", "end")
