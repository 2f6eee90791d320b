"""The stage that looks for herding and drift, and corrects for herding where it is known."""

from dataclasses import replace

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.bandwagon.schedules import Schedule, parse_schedule
from evenhand.errors import EvenhandError, check_choice
from evenhand.model.herding import finding
from evenhand.model.herding.cells import cells_of
from evenhand.model.herding.doubt import doubt_among, doubt_from_echo
from evenhand.model.herding.drift import Drift
from evenhand.model.herding.finding import Herding
from evenhand.model.herding.rounding import Rounding, with_nearest_shown
from evenhand.model.herding.scatter import Scatter
from evenhand.model.herding.sway import swayed_by, unswayed
from evenhand.model.herding.verdict import CONVINCING, Ordered, Verdict, weigh
from evenhand.model.parts import Parts
from evenhand.model.shards import Shard
from evenhand.model.solver import Model
from evenhand.model.stages import Context, Survey
from evenhand.model.timeline import Columns, Timeline, from_shards

_NOTICEABLE = 1.03  # an explanation that widens a typical interval by less is as good as none
_CURVE_POINTS = 20
_LEAST_PRECISION = 0.1
_NONE = Schedule()


def screen(model: Model, survey: Survey) -> tuple[Model, Herding | None]:
    stated, blind = _stated_schedule(survey.context), _blind_worlds(survey.context)
    applies = stated is not None and stated.herds
    searches = stated is None and "herding" in model.wanted
    if not (applies or searches or "drift" in model.wanted):
        return unswayed(model), None
    timeline = _with_current_weights(model, survey)
    cells, echo = timeline.advance(cells_of, blind)
    scatter = Scatter.of(cells)
    drift = None if scatter is None else Drift.of(cells, scatter, _NONE)
    rounding = None
    if scatter is not None and drift is not None and (applies or searches):
        rounding = Rounding.of(timeline, blind, model.scale, scatter, drift.gain)
    if rounding is not None:
        timeline = timeline.map(with_nearest_shown, model.scale)
        cells, _ = timeline.advance(cells_of, blind)
    model, found = unswayed(model), Herding(finding.NONE_FOUND if searches else finding.BLIND)
    if stated is not None and applies:
        model, conformity = swayed_by(model, timeline, stated, blind)
        position = _positions(timeline)
        own = stated.at(position)
        found = Herding(finding.STATED, schedule=str(stated), conformity=conformity)
        found = replace(found, position=position, own=own, own_low=own, own_high=own)
    if scatter is None or drift is None:
        return model, found

    if searches:
        votes = Ordered(timeline, blind, cells, echo, scatter, rounding)
        model, found = _searched(model, votes, drift, survey.context)
    if found.corrects:
        drift = Drift.of(cells, scatter, parse_schedule(found.schedule))
    if "drift" in model.wanted and drift.found:
        error = 1 / np.sqrt(np.maximum(model.items.evidence.precision, _LEAST_PRECISION))
        found = replace(found, moved=drift.latest(len(error)) * error)
    return model, replace(found, rounds=rounding is not None)


def _searched(
    model: Model, votes: Ordered, drift: Drift, context: Context
) -> tuple[Model, Herding]:
    verdict = weigh(model, votes, len(context.log.world_ids) > 1, drift.gain)
    search, confidence = verdict.search, context.options.confidence
    schedule, conformity = search.likeliest if verdict.suspected else _NONE, 0.0
    if verdict.grounds is not None:
        name = finding.ESTABLISHED
        model, conformity = swayed_by(model, votes.timeline, schedule, votes.blind)
        doubt = doubt_among(search.rivals(), schedule, model.items, votes.cells, votes.scatter)
    else:
        name, doubt = finding.CAUSE_OPEN, _doubt_about_the_cause(model, votes, verdict, drift)
    widening = float(np.average(np.sqrt(1 + doubt / model.items.doubt), weights=model.census.votes))
    if name == finding.CAUSE_OPEN and widening < _NOTICEABLE:
        schedule, doubt, widening = _NONE, doubt[:0], 1.0
        if not verdict.unexplained:
            name = finding.NONE_FOUND

    position = _positions(votes.timeline)
    own, (low, high) = schedule.at(position), search.band(position, confidence)
    return model, Herding(
        verdict=name,
        grounds=verdict.grounds,
        evidence=verdict.evidence,
        echo=votes.echo.correlation,
        narrowing=votes.scatter.narrowing,
        schedule=str(schedule),
        conformity=conformity,
        confidence=confidence,
        position=position,
        own=own,
        own_low=np.minimum(low, own),
        own_high=np.maximum(high, own),
        widening=widening,
        doubt=doubt.astype(np.float32),
    )


def _doubt_about_the_cause(model: Model, votes: Ordered, verdict: Verdict, drift: Drift) -> Floats:
    items, evidence = model.items, verdict.evidence
    doubt = np.zeros_like(items.doubt)
    if verdict.suspected:
        # Where drift explains more than any curve does, the best curve is partly drift itself.
        share = min(evidence["order"] / max(drift.walk_gain, 1e-9), 1)
        rivals = verdict.search.rivals()
        doubt = share**2 * doubt_among(rivals, _NONE, items, votes.cells, votes.scatter)
    if evidence["echo"] >= CONVINCING:
        doubt = np.maximum(doubt, doubt_from_echo(votes.echo.inflation, items, model.census.votes))
    return doubt


def _stated_schedule(context: Context) -> Schedule | None:
    given = context.options.herding
    if isinstance(given, str) and given.strip().lower() == "auto":
        return None
    schedule = parse_schedule(given)
    if schedule.herds and "herding" in context.options.without:
        raise EvenhandError(f"--herding {schedule} and --without herding conflict. Leave one out.")
    return schedule


def _blind_worlds(context: Context) -> Ints:
    names, worlds = context.options.blind, context.log.world_ids
    if names and not worlds:
        raise EvenhandError("--blind names worlds, but the log has no world column.")
    for name in names:
        check_choice("world", name, worlds)
    return np.array([worlds.index(name) for name in names], np.int32)


def _with_current_weights(model: Model, survey: Survey) -> Parts[Timeline]:
    """A ring or a burst that was discounted since the survey must not pass for herding."""
    if not model.shards.beside(survey.model.shards).total(_reweighed):
        return survey.timeline
    weights = from_shards(model, survey.timeline, model.shards.map(_weights))
    return survey.timeline.beside(weights).map(_with_weights)


def _reweighed(both: tuple[Shard, Shard]) -> int:
    return int(not np.array_equal(both[0].weight, both[1].weight))


def _weights(shard: Shard) -> Columns:
    return {"weight": shard.weight}


def _with_weights(both: tuple[Timeline, Columns]) -> Timeline:
    return replace(both[0], weight=both[1]["weight"])


def _positions(timeline: Parts[Timeline]) -> Floats:
    last = max(*timeline.collect(_most_before), 1) + 1
    return np.unique(np.rint(np.geomspace(1, last, _CURVE_POINTS)))


def _most_before(timeline: Timeline) -> float:
    return float(timeline.before.max())
