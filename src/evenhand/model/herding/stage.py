"""The stage that looks for herding and drift, and corrects for herding where it is known."""

from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.bandwagon.schedules import Schedule, parse_schedule
from evenhand.errors import EvenhandError, check_choice
from evenhand.model.herding import contrasts, finding
from evenhand.model.herding.cells import Cells, Echo, cells_of
from evenhand.model.herding.doubt import doubt_among, doubt_from_echo
from evenhand.model.herding.drift import Drift
from evenhand.model.herding.finding import Herding
from evenhand.model.herding.scatter import Scatter
from evenhand.model.herding.sway import swayed_by, unswayed
from evenhand.model.herding.verdict import CONVINCING, weigh
from evenhand.model.parts import Parts
from evenhand.model.shards import Shard
from evenhand.model.solver import Model
from evenhand.model.stages import Context, Survey
from evenhand.model.timeline import Columns, Timeline, from_shards

_NOTICEABLE = 1.03  # an explanation that widens a typical interval by less is as good as none
_CURVE_POINTS = 24


@dataclass(frozen=True)
class _Order:
    """The votes in order, at each level of detail."""

    timeline: Parts[Timeline]
    blind: Ints
    cells: Parts[Cells]
    echo: Echo
    scatter: Scatter | None


def screen(model: Model, survey: Survey) -> tuple[Model, Herding | None]:
    stated, blind = _stated_schedule(survey.context), _blind_worlds(survey.context)
    applies = stated is not None and stated.herds
    searches = stated is None and "herding" in model.wanted
    if not (applies or searches or "drift" in model.wanted):
        return unswayed(model), None
    timeline = _with_current_weights(model, survey)
    cells, echo = timeline.advance(cells_of, blind)
    order = _Order(timeline, blind, cells, echo, Scatter.of(cells))
    model, found, drift = unswayed(model), Herding(finding.BLIND), None
    if searches:
        model, found, drift = _searched(model, order, survey.context)
    elif stated is not None and applies:
        model, conformity = swayed_by(model, timeline, stated, blind)
        position = _positions(timeline)
        own = stated.at(position)
        found = Herding(finding.STATED, schedule=str(stated), conformity=conformity)
        found = replace(found, position=position, own=own, own_low=own, own_high=own)

    if "drift" in model.wanted and order.scatter is not None:
        if drift is None or found.corrects:
            drift = Drift.of(cells, order.scatter, parse_schedule(found.schedule))
        if drift.found:
            error = 1 / np.sqrt(np.maximum(model.items.evidence.precision, 0.1))
            found = replace(found, moved=drift.latest(len(error)) * error)
    return model, found


def _searched(model: Model, order: _Order, context: Context) -> tuple[Model, Herding, Drift | None]:
    cells, scatter, none = order.cells, order.scatter, Schedule()
    if scatter is None:
        return model, Herding(finding.NONE_FOUND), None
    drift = Drift.of(cells, scatter, none)
    verdict = weigh(cells, scatter, order.echo, drift.gain, _experiments(model, order, context))
    search, confidence = verdict.search, context.options.confidence
    name, schedule, conformity = finding.CAUSE_OPEN, none, 0.0
    doubt = np.zeros(len(model.quality), np.float32)
    if verdict.grounds is not None:
        name, schedule = finding.ESTABLISHED, search.likeliest
        model, conformity = swayed_by(model, order.timeline, schedule, order.blind)
        doubt = doubt_among(search.rivals(), schedule, model.items, cells, scatter)
    else:
        if verdict.suspected:
            schedule = search.likeliest
            doubt = doubt_among(search.rivals(), none, model.items, cells, scatter)
        if order.echo.gain >= CONVINCING:
            echoed = doubt_from_echo(order.echo.correlation, model.items, model.census.votes)
            doubt = np.maximum(doubt, echoed)
    widening = float(np.average(np.sqrt(1 + doubt / model.items.doubt), weights=model.census.votes))
    if name == finding.CAUSE_OPEN and widening < _NOTICEABLE:
        name, schedule, doubt, widening = finding.NONE_FOUND, none, doubt[:0], 1.0

    position = _positions(order.timeline)
    own, (low, high) = schedule.at(position), search.band(position, confidence)
    found = Herding(
        verdict=name,
        grounds=verdict.grounds,
        evidence=verdict.evidence,
        echo=order.echo.correlation,
        narrowing=scatter.narrowing,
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
    return model, found, drift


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


def _experiments(model: Model, order: _Order, context: Context) -> dict[str, contrasts.Contrasts]:
    tasks = {}
    if len(context.log.world_ids) > 1:
        tasks["worlds"] = contrasts.between_worlds
    if model.shards.total(_records_shown):
        tasks["shown"] = contrasts.across_leaps
    found = {name: order.timeline.total(t, model.scale, order.blind) for name, t in tasks.items()}
    return {name: sums for name, sums in found.items() if sums.precision.sum() > 1}


def _records_shown(shard: Shard) -> int:
    return int(shard.votes.shown is not None)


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
