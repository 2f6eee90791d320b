"""Putting a herding curve into the model."""

from dataclasses import replace

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.bandwagon.schedules import Schedule
from evenhand.errors import EvenhandError
from evenhand.model import solver, swayed
from evenhand.model.parts import Parts
from evenhand.model.shards import Shard
from evenhand.model.solver import Model
from evenhand.model.sweep import Broadcast, cavities
from evenhand.model.timeline import Columns, Timeline, to_shards
from evenhand.votes.table import Scale

_CONFORMITIES = np.linspace(0, 2, 5)
_SETTLING_SWEEPS = 4


def own_and_shown(
    schedule: Schedule, scale: Scale, before: Floats, shown: Floats
) -> tuple[Floats, Floats]:
    """`Shard.own` and `Shard.shown` for voters who came after so many others and saw these
    averages, NaN for none."""
    saw = ~np.isnan(shown)
    own = np.where(saw, schedule.at(before + 1.0), 1)
    shown = np.clip(np.where(saw, shown, scale.low), scale.low, scale.high)
    return own.astype(np.float32), shown.astype(np.float32)


def unswayed(model: Model) -> Model:
    """The same model without herding. It has yet to be solved."""
    return replace(model, shards=model.shards.map(_without_sway))


def swayed_by(
    model: Model, timeline: Parts[Timeline], schedule: Schedule, blind: Ints
) -> tuple[Model, float]:
    """The model refitted under this schedule, and how far voters were found to conform."""
    columns, sighted = timeline.advance(_columns, schedule, model.scale, blind)
    if not sighted:
        raise EvenhandError(
            f"--herding {schedule} cannot be applied, since no voter is known to have seen an"
            " earlier vote. It needs a time column whose times differ (a counter will do), or a"
            " shown column. Row order never stands for time."
        )
    shards = model.shards.beside(to_shards(model, timeline, columns)).map(_with_sway)
    model, conformity = replace(model, shards=shards), 0.0
    # The plain fit has the wrong noise and cut points, which a sweep's change does not show.
    for _ in range(2):
        model = solver.solve(model, 0.0, _SETTLING_SWEEPS)
        if model.link.n_levels > 2:
            conformity = _conformity(model)
            model = replace(model, shards=model.shards.map(_conforming, conformity))
    return solver.solve(replace(model, step=1.0), solver.ROUGH), conformity


def _columns(
    timeline: Timeline, schedule: Schedule, scale: Scale, blind: Ints
) -> tuple[Columns, int]:
    seen = np.where(timeline.per_vote(np.isin(timeline.world, blind)), np.nan, timeline.shown)
    own, shown = own_and_shown(schedule, scale, timeline.before, seen)
    return {"own": own, "shown": shown}, int(np.count_nonzero(~np.isnan(timeline.shown)))


def _with_sway(both: tuple[Shard, Columns]) -> Shard:
    shard, columns = both
    return replace(shard, own=columns["own"], shown=columns["shown"], conformity=0.0)


def _without_sway(shard: Shard) -> Shard:
    return replace(shard, own=None, shown=None, conformity=0.0)


def _conforming(shard: Shard, conformity: float) -> Shard:
    return replace(shard, conformity=conformity)


def _conformity(model: Model) -> float:
    """The one under which swayed votes tell as much as their scatter says that they do."""
    seen, claimed = model.shards.total(_information, model.broadcast())
    ratio = np.maximum.accumulate(np.log((seen + 1) / (claimed + 1)))
    return float(np.interp(0, ratio, _CONFORMITIES)) if ratio[0] < 0 else 0.0


def _information(shard: Shard, known: Broadcast) -> Floats:
    """(2, conformities): the swayed votes' summed squared slopes, and their summed curvatures."""
    assert shard.own is not None
    sums, traits = np.zeros((2, len(_CONFORMITIES))), np.empty_like(shard.traits)
    for who, rows in shard.blocks():
        feeling = cavities(shard, known, who, rows, traits[who])[0].feeling
        residual, slope, *parts = swayed.predicted(shard, rows, feeling, known.expected)
        own = shard.own[rows]
        variance = np.array([swayed.variance(parts, own, k) for k in _CONFORMITIES.tolist()])
        claimed = shard.weight[rows] * (own < 1) * slope**2 / variance
        sums += np.sum([claimed * residual**2 / variance, claimed], axis=2, dtype=np.float64)
    return sums
