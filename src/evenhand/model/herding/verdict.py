"""Weighing the evidence for herding. Every gain is a log-likelihood ratio against no herding."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.bandwagon.schedules import NAMED
from evenhand.model.herding import contrasts, copying
from evenhand.model.herding.cells import Cells, Echo
from evenhand.model.herding.curves import CLINGING_BOX, Search
from evenhand.model.herding.drift import DRIFTS
from evenhand.model.herding.order import order_gains
from evenhand.model.herding.rounding import Rounding
from evenhand.model.herding.scatter import Scatter
from evenhand.model.parts import Parts
from evenhand.model.shards import Shard
from evenhand.model.solver import Model
from evenhand.model.timeline import Timeline

CONVINCING = 5.0  # chance gives a test this gain in fewer than one log of 200
_WORTH_A_LOOK = 1.0
_TOO_INFLATED = 3.0  # beyond it the levels tell no more than the means
_REFUTED = 15.0


class Ordered(NamedTuple):
    """The votes in order, at each level of detail."""

    timeline: Parts[Timeline]
    blind: Ints
    cells: Parts[Cells]
    echo: Echo
    scatter: Scatter
    rounding: Rounding | None


@dataclass(frozen=True)
class Verdict:
    evidence: dict[str, float]
    search: Search  # the curves, as the best evidence weighs them
    grounds: str | None  # on which herding is established
    suspected: bool  # whether some curve explains the order of the votes
    unexplained: bool = False  # whether order matters, and no experiment tells why


def weigh(model: Model, votes: Ordered, has_worlds: bool, drift: float) -> Verdict:
    """`drift` is the gain of the best drift."""
    if votes.rounding is not None and (search := votes.rounding.search()).gain > CONVINCING:
        found = {"rounding": votes.rounding.gain, "drift": drift, "echo": votes.echo.gain}
        return Verdict(found, search, "rounding", True)
    experiments = _experiments(model, votes, has_worlds)
    evidence = {name: max(search.gain, 0.0) for name, (_, search) in experiments.items()}
    settled = max(evidence, key=evidence.__getitem__, default=None)
    if settled is not None and evidence[settled] < CONVINCING:
        settled = None

    narrowed = votes.scatter.narrowed
    limits = [] if settled else [(sums, evidence[name]) for name, (sums, _) in experiments.items()]
    means = _Gains([(votes.cells, votes.scatter)], limits, not votes.scatter.widened)
    search, suspected = Search.of(means), False
    if settled is None:
        if search.gain > _WORTH_A_LOOK:
            search = search.closer(means, 3 if search.gain > drift else 1)
        if _may_be_clinging(means, search):
            sharpest = means if narrowed else _by_level(model, votes, means) or means
            close = Search.of(sharpest, CLINGING_BOX)
            # These curves are the hardest to see and do the most harm unseen, so slight evidence
            # widens the intervals. Chance gives that much in about one log of 50.
            if close.favoured:
                close, suspected = close.closer(sharpest, 3), True
                search = search if search.gain > max(close.gain, CONVINCING) else close

    order = max(search.gain, 0.0)
    clinging = min(max(search.clinging, 0.0), order)
    evidence |= {"order": order, "clinging": clinging, "drift": drift, "echo": votes.echo.gain}
    if settled is not None:
        return Verdict(evidence, experiments[settled][1], settled, True)
    clings, grounds = clinging > min(order / 2, CONVINCING), None
    if order > max(drift, CONVINCING):
        grounds = "clinging" if clings else "narrowing" if narrowed else None
    suspected |= order > (_WORTH_A_LOOK if narrowed else CONVINCING)
    matters = narrowed or drift >= DRIFTS or votes.echo.gain >= CONVINCING
    cleared = any(sums.gains(*_named("weak"))[0] < -CONVINCING for sums, _ in limits)
    return Verdict(evidence, search, grounds, suspected, matters and not cleared)


@dataclass(frozen=True)
class _Gains:
    """The gains of the order, summed over some logs."""

    logs: list[tuple[Parts[Cells], Scatter]]
    experiments: list[tuple[contrasts.Contrasts, float]]  # each with its best gain
    may_cling: bool  # herding never widens the scatter, while late outliers can pass for clinging
    inflation: float = 1.0

    def __call__(self, floor: Floats, decay: Floats) -> Floats:
        each = [cells.total(order_gains, scatter, floor, decay) for cells, scatter in self.logs]
        found: Floats = np.sum(each, axis=0) / self.inflation
        if not self.may_cling:
            found -= np.maximum(found[1], 0)
        for sums, best in self.experiments:  # what they refute, drift must not bring back
            found[0, sums.gains(floor, decay) < best - CONVINCING] = -1e30
        return found


def _may_be_clinging(means: _Gains, search: Search) -> bool:
    """Most large logs refute it at once, which spares them a closer look."""
    if not means.may_cling or search.gain - search.clinging > CONVINCING:
        return False
    return bool(means(*_named("strong"))[0, 0] > -_REFUTED)


def _named(name: str) -> tuple[Floats, Floats]:
    return np.array([NAMED[name].floor]), np.array([NAMED[name].decay])


def _by_level(model: Model, votes: Ordered, means: _Gains) -> _Gains | None:
    if np.count_nonzero(model.census.levels) <= 2:
        return None
    inflation = copying.overdispersion(model, votes.timeline)
    if inflation > _TOO_INFLATED:
        return None
    logs = copying.split_logs(model, votes.timeline, votes.blind)
    return replace(means, logs=logs, inflation=inflation) if logs else None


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
