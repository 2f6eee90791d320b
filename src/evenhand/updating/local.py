"""An update that sweeps only the touched raters, against what all other votes say of the items.

The priors, the cut points and the reference crowd stay as they are: a few votes cannot move them.
"""

from dataclasses import fields, replace

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.estimates import Estimates
from evenhand.model import scores
from evenhand.model.fitting import Fitted
from evenhand.model.forecast import forecast
from evenhand.model.items import Evidence, ItemPrior, Items
from evenhand.model.panels import Panels, find_panels
from evenhand.model.scores import Adjustment
from evenhand.model.shards import Shard
from evenhand.model.stages import Context
from evenhand.model.sweep import Broadcast, sweep
from evenhand.store.deferred import deferred
from evenhand.store.kept import Backlog
from evenhand.updating import company, stages, watch
from evenhand.updating.batches import padded
from evenhand.updating.patches import Patch, evidence_for, with_new_items

_SWEEPS = 3
_MOST_APART = 0.05  # doubt between audiences, as a share of the items' variances


class _Neighbourhood:
    """The items that a patch has votes on, and any new ones. Its arrays are its own."""

    def __init__(self, fitted: Fitted, patch: Patch, context: Context) -> None:
        model, n_items = fitted.model, context.log.n_items
        is_near = np.arange(n_items) >= len(model.quality)
        is_near[patch.before.votes.item] = is_near[patch.after.votes.item] = True
        self.codes: Ints = np.flatnonzero(is_near)
        self.place: Ints = np.cumsum(is_near) - 1
        self.prior = with_new_items(model, context.log)
        self.evidence = evidence_for(model.items, n_items)
        near = Evidence(*(column[self.codes] for column in self.evidence))
        precision, shift = np.array(near[:2]) - self._said(patch.before)
        self.standing = near._replace(precision=precision, shift=shift)
        self.table = np.zeros((n_items, 4), np.float32)  # only the near rows are ever read
        self.known = Broadcast(model.link, model.raters, self.table, model.expected)

    def _said(self, shard: Shard) -> Floats:
        place, size = self.place[shard.votes.item], len(self.codes)
        return np.array([np.bincount(place, shard.weight * row, size) for row in shard.sites[2:]])

    def settle(self, shard: Shard) -> Items:
        """The near items' posteriors with this shard's votes, which the next sweep will see."""
        precision, shift = (np.array(self.standing[:2]) + self._said(shard)).astype(np.float32)
        least = Evidence.nothing(1).precision
        evidence = self.standing._replace(
            precision=np.maximum(precision, least), shift=shift * (precision > 10 * least)
        )
        items = Items.believed(self._near_prior(), evidence)
        self.table[self.codes] = items.for_sweep()
        return items

    def _near_prior(self) -> ItemPrior:
        layout = self.prior.layout
        return replace(self.prior, layout=replace(layout, cell=layout.cell[self.codes]))

    def put(self, everywhere: Floats, near: Floats) -> Floats:
        values = padded(everywhere, len(self.place))
        values[self.codes] = near
        return values

    def all_items(self, old: Items, near: Items) -> Items:
        names = (field.name for field in fields(Items) if field.name not in ("evidence", "bumps"))
        columns = {name: self.put(getattr(old, name), getattr(near, name)) for name in names}
        return replace(
            old, evidence=Evidence(*map(self.put, old.evidence, near.evidence)), **columns
        )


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
    around = _Neighbourhood(fitted, patch, context)
    items = around.settle(shard)
    model = replace(model, prior=around.prior, items=around.all_items(model.items, items))
    ahead = forecast(shard, around.known)
    backlog = watch.noted(backlog, patch, ahead, n_items)
    if (reason := watch.alarm(backlog, patch, ahead)) is not None:
        return reason
    if len(shard.level):
        shard = stages.reweighed(shard, fitted, around.table, context)
        for done in range(_SWEEPS):
            if done == 1:
                shard = stages.with_habits(shard, fitted, model, around.known, context)
            shard, _ = sweep(shard, around.known)
            items = around.settle(shard)

    shards = patch.laid_over(model, shard)
    model = replace(
        model, shards=shards, census=patch.census, items=around.all_items(model.items, items)
    )
    sums, lean = company.moved(fitted, model, backlog.company, (patch.before, shard), around.codes)
    adjustment, of_audience = (
        _adjustment(fitted, model.items),
        _padded(fitted.audience.adjustment, n_items),
    )
    for shift in adjustment.shift, of_audience.shift:
        shift += lean
    near = Adjustment(*(column[around.codes] for column in adjustment))
    found = scores.estimates(items, fitted.curve, near, context.options.confidence)
    columns = map(around.put, vars(fitted.estimates).values(), vars(found).values())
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
