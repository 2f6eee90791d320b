"""What the stages found in the whole log, applied to the few raters of a local update."""

from dataclasses import replace

import numpy as np
import polars as pl

from evenhand.arrays import Floats
from evenhand.model import attention, bursts, taste
from evenhand.model.fitting import Fitted
from evenhand.model.forecast import forecast
from evenhand.model.herding.finding import Herding
from evenhand.model.shards import Shard
from evenhand.model.solver import Model
from evenhand.model.stages import Context, Finding
from evenhand.model.sweep import Broadcast
from evenhand.model.trust import TrustFinding
from evenhand.model.trust.judge import rejudged
from evenhand.model.trust.stage import finding_from, tally
from evenhand.store.deferred import deferred
from evenhand.updating.patches import Patch


def latest_time(fitted: Fitted) -> float:
    """Of any vote. Only herding needs it, so only then is it looked for."""
    time = fitted.context.log.votes.time if _herding(fitted) else None
    return -np.inf if time is None else float(np.fmax.reduce(time, initial=-np.inf))


def _herding(fitted: Fitted) -> Herding | None:
    found = fitted.findings.get("herding")
    return found if isinstance(found, Herding) and found.corrects else None


def swayed(patch: Patch, fitted: Fitted, latest: float) -> Shard | None:
    """The patch's shard, with the pull of the crowd on its new votes. None unless they simply come
    last: anything else changes what other voters saw."""
    shard, found = patch.after, _herding(fitted)
    if found is None:
        return shard
    rows, census = np.flatnonzero(patch.is_new), fitted.model.census
    new = shard.votes.take(rows)
    if new.time is None or new.world is not None or patch.moved > len(rows):
        return None
    if not np.all(new.time >= latest):
        return None
    assert shard.own is not None
    assert shard.shown is not None
    # An item's old votes count as one row at the beginning of time.
    items = np.unique(new.item[new.item < len(census.votes)])
    columns = {
        "item": np.append(items, new.item),
        "time": np.append(np.full(len(items), -np.inf), new.time),
        "votes": np.append(census.votes[items], new.counted()),
        "total": np.append(census.total[items], new.counted() * new.rating),
    }
    sums = pl.col("votes", "total")
    moments = pl.DataFrame(columns).group_by("item", "time").agg(sums.sum()).sort("time")
    moments = moments.with_columns(sums.cum_sum().shift(fill_value=0).over("item"))
    own_rows = pl.DataFrame({"item": new.item, "time": new.time})
    seen = own_rows.join(moments, on=["item", "time"], how="left", maintain_order="left")
    average = (seen["total"] / seen["votes"]).to_numpy() if new.shown is None else new.shown
    own, shown = shard.own.copy(), shard.shown.copy()
    own[rows], shown[rows] = found.sway(fitted.model.scale, seen["votes"].to_numpy(), average)
    return replace(shard, own=own, shown=shown)


def reweighed(shard: Shard, fitted: Fitted, items: Floats, context: Context) -> Shard:
    """Each rater is judged afresh. Known rings and bursts stay discounted."""
    found = fitted.findings.get("trust")
    if isinstance(found, TrustFinding):
        shard = rejudged(shard, found.judge, items, context.stated_trust)
    elif shard.rater_notes:
        shard = rejudged(shard, None, items, context.stated_trust)
    found = fitted.findings.get("bursts")
    if isinstance(found, bursts.Bursts):
        kept = bursts.kept_shares(shard.votes, found.windows, fitted.model.scale)
        shard = replace(shard, weight=shard.weight * kept)
    return shard


def with_habits(shard: Shard, fitted: Fitted, known: Broadcast, context: Context) -> Shard:
    """Each rater's taste and fading attention, once their new votes have been swept."""
    model, found = fitted.model, fitted.findings.get("taste")
    if isinstance(found, taste.Taste):
        shard = taste.with_tastes(shard, forecast(shard, known), found, model, context.log.catalog)
    found = fitted.findings.get("attention")
    if isinstance(found, attention.Attention):
        model = replace(model, items=replace(model.items, noise=known.items[:, 2]))
        shard = attention.with_attention(shard, forecast(shard, known), found, model)
    return shard


def recounted(fitted: Fitted, model: Model) -> dict[str, Finding]:
    """The findings, with distrusted raters counted again when someone asks."""
    found = fitted.findings.get("trust")
    if not isinstance(found, TrustFinding):
        return fitted.findings
    rings, judge, shards = found.rings, found.judge, model.shards

    def counted() -> TrustFinding:
        return finding_from(shards.total(tally), rings, judge)

    return fitted.findings | {"trust": deferred(TrustFinding, counted, rings=rings, judge=judge)}
