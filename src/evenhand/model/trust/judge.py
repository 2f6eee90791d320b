"""Trust from a rater's own history."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evenhand.arrays import Floats
from evenhand.model.parts import Parts
from evenhand.model.shards import Shard
from evenhand.model.trust.habits import Habits, habits_of
from evenhand.model.trust.notes import Notes, Reason, stated_notes
from evenhand.model.trust.population import HONEST, REASONS, Population
from evenhand.model.trust.repeats import allowed_repeats, repeat_counts, trust_after_repeats

_SAMPLE = 8000  # raters from whom the population is learned
_SURE = 0.9  # a rater this likely to be honest keeps full trust


@dataclass(frozen=True)
class Judge:
    """What was learned of the whole log. With it, any shard can be judged alone."""

    n_levels: int
    population: Population
    allowed_repeats: float

    @classmethod
    def of(
        cls, shards: Parts[Shard], habits: Parts[Habits], n_levels: int, stated: Floats | None
    ) -> Self:
        each = -(-_SAMPLE // len(shards))
        sample = Habits.joined(shards.beside(habits).collect(_sample, each, stated))
        allowed = allowed_repeats(shards.total(repeat_counts))
        return cls(n_levels, Population.of(sample, n_levels), allowed)

    def notes(self, shard: Shard, habits: Habits, stated: Floats | None) -> Notes:
        kinds = self.population.kinds(habits)
        doubted = np.flatnonzero(kinds[HONEST] < _SURE)
        kinds = kinds[:, doubted]
        reason = REASONS[1 + kinds[1:].argmax(axis=0)]
        notes = stated_notes(shard, stated)
        notes = notes.lowered(habits.rater[doubted], kinds[HONEST] / _SURE, reason)
        return notes.lowered(
            *trust_after_repeats(shard, self.allowed_repeats), Reason.REPEAT_VOTING
        )


def _sample(part: tuple[Shard, Habits], most: int, stated: Floats | None) -> Habits:
    """Raters whose trust is open. If they are too many, the busier are likelier to be taken."""
    shard, habits = part
    who = np.flatnonzero(stated_notes(shard, stated).reason[habits.rater] == Reason.NONE)
    if len(who) > most:
        reach = np.cumsum(np.sqrt(habits.votes[who]), dtype=np.float64)
        who = who[np.diff(np.floor(reach * (most / reach[-1])), prepend=0) > 0]
    return habits.take(who)


def rejudged(shard: Shard, judge: Judge | None, items: Floats, stated: Floats | None) -> Shard:
    """Judge a few raters afresh, as after new votes. `items` is `Items.for_sweep()`.

    Whoever is noted as a member of a ring stays one.
    """
    before = Notes.of(shard)
    if judge is None:
        notes = stated_notes(shard, stated)
    else:
        notes = judge.notes(shard, habits_of(shard, items, judge.n_levels), stated)
    members = np.flatnonzero(before.ring)
    notes = notes.lowered(members, before.trust[members], Reason.RING)
    return notes._replace(ring=before.ring).written_to(shard)
