"""The whole fit of one aspect: the core model, the stages between fits, then the scores."""

from dataclasses import dataclass
from functools import reduce
from importlib import import_module

from evenhand import progress
from evenhand.errors import EvenhandError
from evenhand.estimates import Estimates
from evenhand.ideal import parse_ideal
from evenhand.model import scores, solver
from evenhand.model.audience import Audience, find_audience
from evenhand.model.census import count, impossible_terms
from evenhand.model.crowd import Curve
from evenhand.model.cumulative import Cumulative
from evenhand.model.link import Link
from evenhand.model.misfit import find_misfit
from evenhand.model.panels import Panels, find_panels
from evenhand.model.parts import LocalParts, Parts, add
from evenhand.model.scores import Adjustment
from evenhand.model.shards import fresh_shard, split_by_rater
from evenhand.model.solver import Model
from evenhand.model.stages import Context, Finding, Survey
from evenhand.options import TERMS
from evenhand.votes.table import Votes
lazy from evenhand.model.stick_breaking import StickBreaking

# In order, the modules whose `screen(model, survey)` returns the model and a finding or None.
STAGES = ("trust", "bursts", "taste", "attention", "herding")


@dataclass(frozen=True)
class Fitted:
    model: Model
    context: Context
    findings: dict[str, Finding]  # by stage
    curve: Curve
    panels: Panels
    audience: Audience
    adjustment: Adjustment
    estimates: Estimates

    def terms(self) -> list[str]:
        """The terms that are switched on."""
        on = {*self.model.terms(), *(t for found in self.findings.values() for t in found.terms())}
        if self.audience.slope:
            on.add("audience")
        return [term for term in TERMS if term in on]


def fit_log(context: Context) -> Fitted:
    return fit_parts(LocalParts(split_by_rater(context.log.votes)), context)


def fit_parts(parts: Parts[Votes], context: Context) -> Fitted:
    """Fit votes that are split by rater."""
    model = solver.solve(first_model(parts, context), solver.ROUGH)
    model, findings = screened(model, context)
    return scored(solver.finish(model), context, findings)


def first_model(parts: Parts[Votes], context: Context) -> Model:
    log, options = context.log, context.options
    parse_ideal(options.ideal).shares(log.scale.levels)  # refused now rather than after the fit
    census = parts.total(count, log.scale, log.n_items)
    if not census.votes.any():
        raise EvenhandError("There are no votes to score.")
    wanted = set(TERMS) - set(options.without) - set(impossible_terms(census, log.catalog))
    shards = parts.map(fresh_shard, log.scale, census.weight_unit)
    return solver.start(shards, log.scale, census, log.catalog, wanted, link_named(options.link))


def link_named(name: str) -> type[Link]:
    if name == Cumulative.name:
        return Cumulative
    return StickBreaking


def screened(model: Model, context: Context) -> tuple[Model, dict[str, Finding]]:
    survey, findings = Survey(model, context), {}
    for stage in STAGES:
        progress.step(f"Checking {stage}")
        model, finding = import_module(f"evenhand.model.{stage}").screen(model, survey)
        if stage == "trust" and model.items is not survey.model.items:
            survey = Survey(model, context)  # so much spam was found that the fit started anew
        if finding is not None:
            findings[stage] = finding
    return model, findings


def scored(model: Model, context: Context, findings: dict[str, Finding]) -> Fitted:
    progress.step("Scoring")
    curve, panels = scores.crowd_curve(model), find_panels(model)
    audience = find_audience(model, panels)
    misfit = find_misfit(model, curve)
    core = scores.doubt_about_priors(model), misfit, panels.adjustment, audience.adjustment
    more = (finding.adjustment(model, curve) for finding in findings.values())
    adjustment = reduce(add, [*core, *filter(None, more)])
    estimates = scores.estimates(model.items, curve, adjustment, context.options.confidence)
    return Fitted(model, context, findings, curve, panels, audience, adjustment, estimates)
