"""An update that sweeps only the touched raters, against what all other votes say of the items.

The priors, the cut points and the reference crowd stay as they are: a few votes cannot move them.
"""

from dataclasses import replace

import numpy as np

from evenhand.estimates import Estimates
from evenhand.model import scores
from evenhand.model.fitting import Fitted
from evenhand.model.forecast import forecast
from evenhand.model.items import Items
from evenhand.model.panels import Panels, find_panels
from evenhand.model.scores import Adjustment
from evenhand.model.stages import Context
from evenhand.model.sweep import Broadcast, sweep
from evenhand.store.deferred import deferred
from evenhand.store.kept import Backlog
from evenhand.updating import company, stages, watch
from evenhand.updating.batches import padded
from evenhand.updating.nearby import Nearby, some_of
from evenhand.updating.patches import Patch

_SWEEPS = 3
_MOST_APART = 0.05  # doubt between audiences, as a share of the items' variances


def swept_locally(
    fitted: Fitted, patch: Patch, context: Context, backlog: Backlog | None
) -> tuple[Fitted, Backlog] | str:
    """The new fit and backlog, or else the reason why all votes must be gone over."""
    model, n_items = fitted.model, context.log.n_items
    backlog = backlog or watch.no_backlog(stages.latest_time(fitted), company.sums_of(fitted))
    if (shard := stages.swayed(patch, fitted, backlog.latest)) is None:
        return "under herding, these changes bear on other votes"
    if n_items > len(model.quality) and _has_separate_audiences(fitted):
        return "new items need the doubt between separate audiences"
    nearby = Nearby(model, patch, context.log)
    known = Broadcast(model.link, model.raters, nearby.table, model.expected)
    ahead = forecast(shard, known)
    backlog = watch.noted(backlog, patch, ahead, n_items)
    if (reason := watch.alarm(backlog, patch, ahead)) is not None:
        return reason
    if len(shard.level):
        shard = stages.reweighed(shard, fitted, nearby.table, context)
        nearby.hear(shard)
        for done in range(_SWEEPS):
            if done == 1:
                shard = stages.with_habits(shard, fitted, known, context)
            shard, _ = sweep(shard, known)
            nearby.hear(shard)

    shards, (items, moved) = patch.laid_over(model, shard), nearby.settled(patch)
    model = replace(model, shards=shards, census=patch.census, prior=nearby.prior, items=items)
    sums, lean = company.moved(fitted, model, backlog.company, (patch.before, shard), nearby.codes)
    adjustment, of_audience = (
        _adjustment(fitted, items),
        _padded(fitted.audience.adjustment, n_items),
    )
    for shift in adjustment.shift, of_audience.shift:
        shift += lean
    moved = np.union1d(moved, np.flatnonzero(lean)) if fitted.audience.slope else moved
    theirs = Adjustment(*(column[moved] for column in adjustment))
    found = scores.estimates(
        some_of(items, moved), fitted.curve, theirs, context.options.confidence
    )
    columns = [padded(column, n_items) for column in vars(fitted.estimates).values()]
    for column, values in zip(columns, vars(found).values(), strict=True):
        column[moved] = values
    of_panels = _padded(fitted.panels.adjustment, n_items)
    updated = replace(
        fitted,
        model=model,
        context=replace(context, log=replace(context.log, votes=shards.votes())),
        findings=stages.recounted(fitted, model),
        panels=deferred(Panels, lambda: find_panels(model), adjustment=of_panels),
        audience=replace(fitted.audience, adjustment=of_audience),
        adjustment=adjustment,
        estimates=Estimates(*columns),
    )
    return updated, replace(backlog, company=sums)


def _padded(adjustment: Adjustment, n_items: int) -> Adjustment:
    return Adjustment(*(padded(column, n_items) for column in adjustment))


def _adjustment(fitted: Fitted, items: Items) -> Adjustment:
    """Old items keep theirs. A new item's interval widens by as much as the average one does."""
    old, adjustment = len(fitted.model.quality), _padded(fitted.adjustment, len(items.quality))
    widening = np.mean(fitted.adjustment.doubt / fitted.model.items.doubt)
    adjustment.doubt[old:] = widening * items.doubt[old:]
    return adjustment


def _has_separate_audiences(fitted: Fitted) -> bool:
    doubt = fitted.panels.adjustment.doubt + fitted.audience.adjustment.doubt
    return bool(np.mean(doubt / fitted.model.items.doubt) > _MOST_APART)
