"""The trust stage: what the user stated, then each rater's history, then rings."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.model import solver
from evenhand.model.shards import Shard, fresh_shard
from evenhand.model.solver import Model
from evenhand.model.stages import Context, Survey
from evenhand.model.trust.finding import Ring, TrustFinding
from evenhand.model.trust.judge import Charges, Judge, hearing
from evenhand.model.trust.notes import DISTRUSTED, Notes, Reason, stated_notes
from evenhand.model.trust.rings import find_rings, with_rings
from evenhand.votes.table import Scale

_MUCH = 0.03  # of the votes' weight: a fit that was wrong about this much is a poor yardstick


def screen(model: Model, survey: Survey) -> tuple[Model, TrustFinding | None]:
    stated = survey.context.stated_trust
    model, judge, moved = _judged(model, stated)
    if moved > _MUCH:
        model, judge, _ = _judged(_refitted(model, survey.context), stated)
    rings: tuple[Ring, ...] = ()
    if "rings" in model.wanted:
        found = find_rings(model.shards, model.census.levels, len(model.quality))
        rings = tuple(map(Ring.of, found))
        if found:
            model = replace(model, shards=model.shards.map(with_rings, found))
    if judge is None and stated is None and not rings:
        return model, None
    return model, finding_from(model.shards.total(tally), rings, judge)


def _refitted(model: Model, context: Context) -> Model:
    """A rough fit from the start, since fake votes also decided which terms are on."""
    shards = model.shards.map(_forgetful, model.scale, model.census.weight_unit)
    known = model.scale, model.census, context.log.catalog, model.wanted, type(model.link)
    return solver.solve(solver.start(shards, *known), solver.ROUGH)


def _forgetful(shard: Shard, scale: Scale, weight_unit: float) -> Shard:
    return Notes.of(shard).written_to(fresh_shard(shard.votes, scale, weight_unit))


def _judged(model: Model, stated: Floats | None) -> tuple[Model, Judge | None, float]:
    """Also returns the share of the weight whose trust has changed."""
    if "trust" in model.wanted:
        items = model.items.for_sweep()
        judge, charges = hearing(model.shards, items, len(model.scale.levels), stated)
        shards, sums = charges.advance(_as_judged, judge, items, stated)
    else:
        judge = None
        shards, sums = model.shards.advance(_as_stated, stated)
    moved, weight = sums
    return replace(model, shards=shards), judge, moved / max(weight, 1e-9)


def _as_judged(
    charges: Charges, judge: Judge, items: Floats, stated: Floats | None
) -> tuple[Shard, Floats]:
    return _noted(charges.shard, judge.notes(charges, items, stated))


def _as_stated(shard: Shard, stated: Floats | None) -> tuple[Shard, Floats]:
    if stated is None and not shard.rater_notes:
        return replace(shard, weight=shard.stated_weight), np.zeros(2)
    return _noted(shard, stated_notes(shard, stated))


def _noted(shard: Shard, notes: Notes) -> tuple[Shard, Floats]:
    """Also returns the weight whose trust has changed, and all the weight."""
    weight = shard.per_rater(shard.stated_weight)
    moved = np.sum(weight * np.abs(notes.trust - Notes.of(shard).trust))
    return notes.written_to(shard), np.array([moved, weight.sum()])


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
