"""Trust from a rater's own history."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.model.parts import Parts
from evenhand.model.shards import Shard
from evenhand.model.trust.habits import GOLDEN, Habits, habits_of
from evenhand.model.trust.minority import Dissent, Minority
from evenhand.model.trust.notes import Notes, Reason, stated_notes
from evenhand.model.trust.population import HONEST, REASONS, Population
from evenhand.model.trust.repeats import allowed_repeats, repeat_counts, trust_after_repeats

_SAMPLE = 8000  # raters from whom the population is learned
_SURE = 0.9  # a rater this likely to be honest keeps full trust
_LEAST_DOUBTED = 0.002  # of the votes, before a minority is looked for


class Charges(NamedTuple):
    """The raters of a shard who are in doubt, or who follow quality only weakly."""

    shard: Shard
    who: Ints
    doubt: Floats  # the trust that they would lose
    reason: Ints

    @classmethod
    def of(cls, part: tuple[Shard, Habits], population: Population) -> Self:
        shard, habits = part
        kinds = population.kinds(habits)
        some = np.flatnonzero((kinds[HONEST] < _SURE) | population.dissents(habits))
        doubt = np.maximum(1 - kinds[HONEST, some] / np.float64(_SURE), 0)
        return cls(shard, habits.rater[some], doubt, REASONS[1 + kinds[1:, some].argmax(axis=0)])

    @property
    def of_taste(self) -> Ints:
        """The charges that taste could answer."""
        return np.flatnonzero(self.reason != Reason.CONSTANT)

    def dissent(self, items: Floats) -> Dissent:
        return Dissent.of(self.shard, self.who[self.of_taste], self.doubt[self.of_taste], items)

    def doubted_votes(self) -> tuple[float, int]:
        votes = np.diff(self.shard.starts)[self.who] * self.doubt
        return float(votes[self.of_taste].sum()), len(self.shard.level)


@dataclass(frozen=True)
class Judge:
    """What was learned of the whole log. With it, any shard can be judged alone."""

    n_levels: int
    population: Population
    minority: Minority | None
    allowed_repeats: float

    def notes(self, charges: Charges, items: Floats, stated: Floats | None) -> Notes:
        shard, doubt = charges.shard, charges.doubt.copy()
        if self.minority is not None:
            innocent = self.minority.belonging(charges.dissent(items))
            doubt[charges.of_taste] *= np.maximum(1 - innocent / _SURE, 0)
        notes = stated_notes(shard, stated).lowered(charges.who, 1 - doubt, charges.reason)
        repeaters, trust = trust_after_repeats(shard, self.allowed_repeats)
        return notes.lowered(repeaters, trust, Reason.REPEAT_VOTING)


def hearing(
    shards: Parts[Shard], items: Floats, n_levels: int, stated: Floats | None
) -> tuple[Judge, Parts[Charges]]:
    """Learn how to judge this log. `items` is `Items.for_sweep()`."""
    habits = shards.map(_open_habits, items, n_levels, stated)
    (raters, reach), histories = habits.total(_size), shards.beside(habits)
    sample = Habits.joined(histories.collect(_sample, _SAMPLE / reach if raters > _SAMPLE else 1.0))
    population = Population.of(sample, n_levels)
    charges, minority = histories.map(Charges.of, population), None
    doubted, votes = charges.total(Charges.doubted_votes)
    if doubted > _LEAST_DOUBTED * votes:
        minority = Minority.among(charges.map(Charges.dissent, items), len(items))
    allowed = allowed_repeats(shards.total(repeat_counts))
    return Judge(n_levels, population, minority, allowed), charges


def _open_habits(shard: Shard, items: Floats, n_levels: int, stated: Floats | None) -> Habits:
    """Of the raters whose trust was not stated."""
    habits = habits_of(shard, items, n_levels)
    if stated is None:
        return habits
    return habits.take(np.flatnonzero(stated_notes(shard, stated).reason[habits.rater] == 0))


def _size(habits: Habits) -> tuple[int, int]:
    return len(habits.rater), int(np.sqrt(habits.votes).astype(np.int64).sum())


def _sample(part: tuple[Shard, Habits], rate: float) -> Habits:
    """The busier raters say more, and are likelier to be taken."""
    shard, habits = part
    draw = shard.users()[habits.rater] * GOLDEN % 1
    return habits.take(np.flatnonzero(draw < rate * np.sqrt(habits.votes)))


def rejudged(shard: Shard, judge: Judge | None, items: Floats, stated: Floats | None) -> Shard:
    """Judge a few raters afresh, as after new votes. `items` is `Items.for_sweep()`.

    Whoever is noted as a member of a ring stays one.
    """
    before = Notes.of(shard)
    if judge is None:
        notes = stated_notes(shard, stated)
    else:
        charges = Charges.of((shard, habits_of(shard, items, judge.n_levels)), judge.population)
        notes = judge.notes(charges, items, stated)
    members = np.flatnonzero(before.ring)
    return notes.in_rings(members, before.trust[members], before.ring[members]).written_to(shard)
