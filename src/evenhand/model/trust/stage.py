"""The trust stage: what the user stated, then each rater's history, then rings."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.model import solver
from evenhand.model.shards import Shard
from evenhand.model.solver import Model
from evenhand.model.stages import Survey
from evenhand.model.trust.finding import Ring, TrustFinding
from evenhand.model.trust.judge import Charges, Judge, hearing
from evenhand.model.trust.notes import DISTRUSTED, Notes, Reason, stated_notes
from evenhand.model.trust.rings import find_rings, with_rings

_MUCH = 0.03  # of the votes' weight: a fit that was wrong about this much is a poor yardstick
_SWEEPS_BETWEEN = 4


def screen(model: Model, survey: Survey) -> tuple[Model, TrustFinding | None]:
    stated, judge = survey.context.stated_trust, None
    if "trust" in model.wanted:
        model, judge, moved = _judged(model, stated)
        if moved > _MUCH:
            model = solver.solve(model, solver.ROUGH, _SWEEPS_BETWEEN)
            model, judge, _ = _judged(model, stated)
    else:
        model = replace(model, shards=model.shards.map(_as_stated, stated))
    rings: tuple[Ring, ...] = ()
    if "rings" in model.wanted:
        found = find_rings(model.shards, model.census.levels, len(model.quality))
        rings = tuple(map(Ring.of, found))
        if found:
            model = replace(model, shards=model.shards.map(with_rings, found))
    if judge is None and stated is None and not rings:
        return model, None
    return model, finding_from(model.shards.total(tally), rings, judge)


def _as_stated(shard: Shard, stated: Floats | None) -> Shard:
    return stated_notes(shard, stated).written_to(shard)


def _judged(model: Model, stated: Floats | None) -> tuple[Model, Judge, float]:
    """Also returns the share of the weight whose trust has changed."""
    items = model.items.for_sweep()
    judge, charges = hearing(model.shards, items, len(model.scale.levels), stated)
    shards, (moved, weight) = charges.advance(_judged_shard, judge, items, stated)
    return replace(model, shards=shards), judge, moved / max(weight, 1e-9)


def _judged_shard(
    charges: Charges, judge: Judge, items: Floats, stated: Floats | None
) -> tuple[Shard, tuple[float, float]]:
    shard = charges.shard
    notes, weight = judge.notes(charges, items, stated), shard.per_rater(shard.stated_weight)
    moved = np.sum(weight * np.abs(notes.trust - Notes.of(shard).trust))
    return notes.written_to(shard), (float(moved), float(weight.sum()))


class Tally(NamedTuple):
    raters: int
    distrusted: Ints  # by reason
    weight: float
    lost: float


def tally(shard: Shard) -> Tally:
    notes, weight = Notes.of(shard), shard.per_rater(shard.stated_weight)
    distrusted = np.bincount(notes.reason[notes.trust < DISTRUSTED], minlength=len(Reason))
    raters = int(np.count_nonzero(shard.users() >= 0))
    return Tally(raters, distrusted, float(weight.sum()), float(np.sum(weight * (1 - notes.trust))))


def finding_from(sums: Tally, rings: tuple[Ring, ...], judge: Judge | None) -> TrustFinding:
    counts = {reason.words: int(n) for reason, n in zip(Reason, sums.distrusted, strict=True) if n}
    return TrustFinding(sums.raters, counts, sums.lost / max(sums.weight, 1e-9), rings, judge)
