"""An update that goes over all votes: the steps of a fresh fit, but from the last solution."""

from dataclasses import replace

from evenhand.model import fitting, solver
from evenhand.model.census import count
from evenhand.model.fitting import Fitted
from evenhand.model.items import Items
from evenhand.model.shards import Shard, fresh_shard
from evenhand.model.solver import Model
from evenhand.model.stages import Context
from evenhand.updating.patches import Patch, evidence_for, regrouped
from evenhand.votes.table import Scale, Votes


def swept_again(model: Model, patch: Patch, context: Context) -> Fitted:
    """`context.log` has the new ids and catalog, and gets its votes here."""
    shards = patch.laid_over(model, patch.after)
    log = replace(context.log, votes=shards.votes())
    census = shards.map(_votes).total(count, model.scale, log.n_items)
    prior = regrouped(model, log.catalog, log.n_items)
    model = replace(
        model,
        shards=shards.map(_unscreened, model.scale, census.weight_unit),
        census=census,
        step=min(2 * model.step, 1.0),  # or else it could only ever shrink
        prior=prior,
        items=Items.believed(prior, evidence_for(model.items, log.n_items)),
    )
    context = replace(context, log=log)
    model, findings = fitting.screened(solver.solve(model, solver.ROUGH), context)
    return fitting.scored(solver.solve(model), context, findings)


def _votes(shard: Shard) -> Votes:
    return shard.votes


def _unscreened(shard: Shard, scale: Scale, weight_unit: float) -> Shard:
    """Without the marks of the stages, so that no earlier verdict outlives its evidence."""
    fresh = fresh_shard(shard.votes, scale, weight_unit)
    return replace(fresh, sites=shard.sites, scale_sites=shard.scale_sites, traits=shard.traits)
