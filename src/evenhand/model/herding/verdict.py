"""Weighing the evidence for herding. Every gain is a log-likelihood ratio against no herding."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.bandwagon.schedules import NAMED
from evenhand.model.herding import contrasts, copying
from evenhand.model.herding.cells import Cells, Echo
from evenhand.model.herding.curves import Search
from evenhand.model.herding.order import order_gains
from evenhand.model.herding.scatter import Scatter
from evenhand.model.parts import Parts
from evenhand.model.shards import Shard
from evenhand.model.solver import Model
from evenhand.model.timeline import Timeline

CONVINCING = 5.0  # chance gives a test this gain in fewer than one log of 200
# Curves that make votes cling are the hardest to see and do the most harm unseen, so less
# evidence widens the intervals. Chance gives this much in about one log of 50.
_SUSPICIOUS = 2.5
_WORTH_A_LOOK = 1.0
_TOO_INFLATED = 3.0  # beyond it the levels tell no more than the means
_REFUTED = 15.0
# Late variance over early. Herding never widens it, and late outliers can pass for clinging.
_NARROWED, _WIDENED = 0.75, 1.15


class Ordered(NamedTuple):
    """The votes in order, at each level of detail."""

    timeline: Parts[Timeline]
    blind: Ints
    cells: Parts[Cells]
    echo: Echo
    scatter: Scatter


@dataclass(frozen=True)
class Verdict:
    evidence: dict[str, float]
    search: Search  # the curves, as the best evidence weighs them
    grounds: str | None  # on which herding is established
    suspected: bool  # whether some curve explains the order of the votes


def weigh(model: Model, votes: Ordered, has_worlds: bool, drift: float) -> Verdict:
    """`drift` is the gain of the best drift."""
    experiments = _experiments(model, votes, has_worlds)
    evidence = {name: max(search.gain, 0.0) for name, (_, search) in experiments.items()}
    settled = max(evidence, key=evidence.__getitem__, default=None)
    if settled is not None and evidence[settled] < CONVINCING:
        settled = None

    narrowed = votes.scatter.narrowing < _NARROWED
    limits = [] if settled else [(sums, evidence[name]) for name, (sums, _) in experiments.items()]
    means = _Gains([(votes.cells, votes.scatter)], limits, votes.scatter.narrowing < _WIDENED)
    search = Search.of(means)
    if settled is None:
        if search.gain > _WORTH_A_LOOK:
            search = search.closer(means, 3 if search.gain > drift else 1)
        copied = None if narrowed else _copying(model, votes, means, search)
        if copied is not None and (copied.gain > search.gain or search.gain < CONVINCING):
            search = copied

    order = max(search.gain, 0.0)
    clinging = min(max(search.clinging, 0.0), order)
    evidence |= {"order": order, "clinging": clinging, "drift": drift, "echo": votes.echo.gain}
    if settled is not None:
        return Verdict(evidence, experiments[settled][1], settled, True)
    grounds = None
    if order > max(drift, CONVINCING):
        grounds = "clinging" if clinging >= CONVINCING else "narrowing" if narrowed else None
    return Verdict(evidence, search, grounds, order >= CONVINCING or clinging >= _SUSPICIOUS)


@dataclass(frozen=True)
class _Gains:
    """The gains of the order, summed over some logs."""

    logs: list[tuple[Parts[Cells], Scatter]]
    experiments: list[tuple[contrasts.Contrasts, float]]  # each with its best gain
    may_cling: bool
    inflation: float = 1.0

    def __call__(self, floor: Floats, decay: Floats) -> Floats:
        each = [cells.total(order_gains, scatter, floor, decay) for cells, scatter in self.logs]
        found: Floats = np.sum(each, axis=0) / self.inflation
        if not self.may_cling:
            found -= np.maximum(found[1], 0)
        for sums, best in self.experiments:  # what they refute, drift must not bring back
            found[0, sums.gains(floor, decay) < best - CONVINCING] = -1e30
        return found


def _copying(model: Model, votes: Ordered, means: _Gains, search: Search) -> Search | None:
    """The search level by level, where the means leave open that votes cling."""
    if np.count_nonzero(model.census.levels) <= 2 or search.gain - search.clinging > CONVINCING:
        return None
    strong = NAMED["strong"]
    if means(np.array([strong.floor]), np.array([strong.decay]))[0, 0] < -_REFUTED:
        return None
    inflation = copying.overdispersion(model, votes.timeline)
    logs = (
        copying.split_logs(model, votes.timeline, votes.blind) if inflation < _TOO_INFLATED else []
    )
    if not logs:
        return None
    copies = replace(means, logs=logs, inflation=inflation)
    return Search.of(copies).closer(copies, 3)


def _experiments(
    model: Model, votes: Ordered, has_worlds: bool
) -> dict[str, tuple[contrasts.Contrasts, Search]]:
    tasks = {"worlds": contrasts.between_worlds} if has_worlds else {}
    if model.shards.total(_records_shown):
        tasks["shown"] = contrasts.across_leaps
    found = {
        name: votes.timeline.total(task, model.scale, votes.blind).loosened(votes.echo.inflation)
        for name, task in tasks.items()
    }
    return {name: (sums, sums.search()) for name, sums in found.items() if sums.precision.sum() > 1}


def _records_shown(shard: Shard) -> int:
    return int(shard.votes.shown is not None)
