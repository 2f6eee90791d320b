"""a(u, g, l): a user's preference for a genre in a location, from 0 to 1. The crowd's is 1/2.

    odds of a = how much more often they choose it * the odds that they like it beyond their wont

Choices are votes and visits. A stated preference replaces both.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.arrays import Floats, Ints, sums_by
from evenhand.model.shards import NOISE
from evenhand.people.ballots import Ballots
from evenhand.people.side import Marks, Side, by_group
from evenhand.people.sparse import Sparse, joined, rows_of
from evenhand.people.voters import Voters

_LOGITS_PER_SD = 1.7  # makes the logistic curve match the normal one
_LEAST_VARIANCE = 1e-3


@dataclass(frozen=True)
class Choices:
    """How much more often than the crowd each chooser picks each option: a gamma-Poisson
    estimate, which stays at 1 where choosers differ no more than by chance."""

    picked: Sparse  # by chooser and option
    total: Floats  # by chooser
    strength: float  # of the prior, in expected picks

    @classmethod
    def of(
        cls, chooser: Ints, option: Ints, picks: Floats, share: Floats, shape: tuple[int, int]
    ) -> Choices:
        """`share` is, for each pick, the crowd's share of its option."""
        picked = Sparse.summed(chooser, option, picks, shape[1])
        total = sums_by(chooser, picks, shape[0])
        # The pairs of a chooser's picks that agree, each weighed by how rare that is by chance.
        alone = picks * np.minimum(picks, 1)
        agree = np.sum((picks * picked.at(chooser, option) - alone) / np.sqrt(share))
        others = total[chooser] - np.minimum(picks, 1)
        by_chance = np.sum(picks * others * np.sqrt(share))
        return cls(picked, total, 1 / max(agree / (by_chance + 1e-9) - 1, _LEAST_VARIANCE))

    def lift(self, chooser: Ints, option: Ints, share: Floats) -> Floats:
        expected = self.total[chooser] * share
        return (self.picked.at(chooser, option) + self.strength) / (expected + self.strength)


@dataclass(frozen=True, eq=False)
class Preferences:
    voters: Voters
    ballots: Ballots
    side: Side

    @cached_property
    def _shape(self) -> tuple[int, int]:
        catalog = self.voters.fitted.context.log.catalog
        return len(catalog.genre_names), len(catalog.location_names)

    @cached_property
    def _by_vote(self) -> Marks:
        return by_group(self.voters.fitted.context.log.catalog, self.ballots.item)

    @cached_property
    def history(self) -> Marks:
        """Named users' votes and visits."""
        vote, genre, location, share = self._by_vote
        votes = Marks(self.ballots.user[vote], genre, location, share * self.ballots.weight[vote])
        marks = joined([votes, self.side.visits])
        return rows_of(marks, (marks.user >= 0) & (marks.value > 0))

    def _with(self, *known: Ints) -> Marks:
        keep = np.all([codes >= 0 for codes in known], axis=0)
        return rows_of(self.history, keep)

    @cached_property
    def _shares(self) -> tuple[Floats, Floats, Sparse]:
        """The crowd's choices: by genre, by location, and by genre within a location."""
        _, genre, location, picks = self.history
        overall = [
            np.bincount(codes + 1, picks, size + 1)[1:]
            for codes, size in zip((genre, location), self._shape, strict=True)
        ]
        both = self._with(genre, location)
        pairs = Sparse.summed(both.location, both.genre, both.value, self._shape[0])
        within = pairs.values / np.bincount(pairs.row, pairs.values)[pairs.row]
        genres, locations = (np.append(sums / (sums.sum() + 1e-9), 0) for sums in overall)
        return genres, locations, Sparse(pairs.keys, within, pairs.columns)

    def genre_shares(self, location: int) -> Floats:
        """By genre: the crowd's choices in a location, or everywhere for -1."""
        if location < 0:
            return self._shares[0][:-1]
        return self._shares[2].at(np.array(location), np.arange(self._shape[0]))

    @cached_property
    def _choices(self) -> list[Choices]:
        """Of genres, then of locations."""
        found = []
        options = self.history.genre, self.history.location
        for option, shares, size in zip(options, self._shares[:2], self._shape, strict=True):
            marks, option = self._with(option), option[option >= 0]
            shape = len(self.side.user_ids) + 1, size
            found.append(Choices.of(marks.user, option, marks.value, shares[option], shape))
        return found

    @cached_property
    def _local_choices(self) -> tuple[Sparse, Choices]:
        """Of genres, with a user in one location as the chooser. Also the choosers' numbers."""
        user, genre, location, picks = self._with(self.history.genre, self.history.location)
        pairs = Sparse.summed(user, location, picks, self._shape[1])
        numbers = Sparse(pairs.keys, np.arange(len(pairs.keys)), pairs.columns)  # type: ignore[arg-type]
        share = self._shares[2].at(location, genre) * self._genre_lift(user, genre)
        chooser, shape = (
            numbers.at(user, location).astype(int),
            (len(pairs.keys) + 1, self._shape[0]),
        )
        return numbers, Choices.of(chooser, genre, picks, share, shape)

    def _genre_lift(self, user: Ints, genre: Ints) -> Floats:
        return self._choices[0].lift(user, genre, self._shares[0][genre])

    def lift(self, user: Ints, genre: Ints, location: Ints) -> Floats:
        """Of the genre, there. That a user lives in a location counts only where no genre is
        named, since it would drown their preference among genres."""
        lift = self._genre_lift(user, genre)
        numbers, local = self._local_choices
        share = self._shares[2].at(location, genre) * lift
        lift *= local.lift(numbers.at(user, location, -1).astype(int), genre, share)
        of_place = self._choices[1].lift(user, location, self._shares[1][location])
        return np.where(genre >= 0, lift, of_place)

    def taste(self, user: Ints, genre: Ints, location: Ints) -> Floats:
        """In units of a typical vote's noise."""
        layout, anything = self.voters.tags.layout, np.full(len(user), -1)
        numbers = np.arange(len(layout.genre), dtype=float)
        effects = Sparse.summed(layout.location, layout.genre, numbers, self._shape[0])
        both = (genre >= 0) & (location >= 0)
        total = np.zeros(len(user))
        for place, kind, counts in (
            (anything, genre, 1),
            (location, anything, 1),
            (location, genre, both),
        ):
            total += counts * self.voters.tastes.at(user, effects.at(place, kind, -1).astype(int))
        return total / np.exp(self.voters.usual.traits[NOISE])  # type: ignore[no-any-return]

    def of(self, user: Ints, genre: Ints, location: Ints) -> Floats:
        """a, for arrays of codes."""
        odds = self.lift(user, genre, location)
        odds *= np.exp(_LOGITS_PER_SD * self.taste(user, genre, location))
        liking, said = odds / (1 + odds), self.side.stated
        if len(said.user):
            columns = (self._shape[0] + 1) * (self._shape[1] + 1)
            stated = Sparse.summed(
                said.user, self.cell(said.genre, said.location), said.value, columns
            )
            for cell in self.cell(-1, location), self.cell(genre, -1), self.cell(genre, location):
                own = stated.at(user, cell, np.nan)
                liking = np.where(np.isnan(own), liking, own)
        return liking

    def cell(self, genre: Ints | int, location: Ints | int) -> Ints:
        return (np.asarray(location, np.int64) + 1) * (self._shape[0] + 1) + genre + 1

    def by_vote(self) -> Floats:
        """Each voter's preference for their item, averaged over its genres."""
        vote, genre, location, share = self._by_vote
        liking = self.of(self.ballots.user[vote], genre, location)
        return sums_by(vote, share * liking, len(self.ballots.user))
