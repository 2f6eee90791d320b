"""Kinds of raters, by behaviour, aspect bias and taste.

The features are the offset, spread and log noise, then the bias in each aspect, then the
tastes for the commonest genres. The mixture is learned from a sample, and then places everyone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.model.groups import GENRE
from evenhand.model.shards import OFFSET, SPREAD
from evenhand.people import aspects
from evenhand.people.ballots import Ballots
from evenhand.people.mixture import Entries, Mixture, Sample, fit_mixture
from evenhand.people.signs import TRAITS, loosened
from evenhand.people.sparse import Sparse, joined, rows_of
from evenhand.people.voters import Person, Voters

_MOST_GENRES = 24
_SAMPLE = 2000
_TELLING_VOTES = 5  # with fewer, the evidence is too far from normal to show a shape


@dataclass(frozen=True, eq=False)
class Clusters:
    """Clusters are indexed from 0 here, and numbered from 1 for users."""

    voters: Sequence[Voters]  # by aspect
    genres: Ints  # the codes of those that are features
    bias_variance: float  # of a rater's offset in one aspect around their general one
    mixture: Mixture
    log_odds: Floats  # (clusters, users)

    @classmethod
    def of(cls, voters: Sequence[Voters]) -> Self:
        genres, variance = _commonest_genres(voters), 0.0
        if len(voters) > 1:
            variance = aspects.aspect_biases(*offset_signs(voters)).variance
        signs, entries = _evidence(voters, genres, variance)
        votes = np.array([one.votes[:-1] for one in voters]).max(axis=0)
        family = np.repeat([0, 1], [_aspect_features(voters), len(genres)])
        mixture = fit_mixture(_sample(signs, entries, votes, len(family)), family)
        if len(mixture.shares) == 1:
            return cls(voters, genres, variance, mixture, np.zeros((1, len(votes)), np.float32))
        return cls(voters, genres, variance, mixture, mixture.log_odds(signs, entries))

    def __len__(self) -> int:
        return len(self.mixture.shares)

    @cached_property
    def nearest(self) -> Ints:
        return self.log_odds.argmax(axis=0)

    def likeness(self) -> Floats:
        """Between clusters, from 0 to 1: Bhattacharyya's overlap of their distributions."""
        return np.exp(-(self.mixture.distances() ** 2) / 8)

    def vote_sums(self, ballots: Ballots) -> Floats:
        """(2, clusters, items): the sum of the renormalised votes by trust, and of the trust."""
        n_items = len(self.voters[0].model.quality)
        cell = np.append(self.nearest, 0)[ballots.user] * n_items + ballots.item
        weight = ballots.weight * ballots.trust
        sums = [
            np.bincount(cell, column, len(self) * n_items)
            for column in (weight * ballots.renormalised, weight)
        ]
        return np.reshape(sums, (2, len(self), n_items))

    def placed(self, newcomer: Sequence[Voters | None]) -> tuple[Floats, Floats]:
        """A new rater's chance of belonging to each cluster, and their features under that.

        An aspect in which they have not voted is None.
        """
        return self.mixture.posterior(*_evidence(newcomer, self.genres, self.bias_variance))

    def aspect_biases(self, features: Floats) -> Floats:
        count = _aspect_features(self.voters)
        return features[TRAITS : TRAITS + count] if count else np.zeros(1)

    def tastes(self, features: Floats) -> Floats:
        """For each of `genres`."""
        return features[len(features) - len(self.genres) :]

    def person(self, features: Floats, aspect: int) -> Person:
        """A member of a cluster with this centre, as uncertain as its members are varied."""
        voters = self.voters[aspect]
        usual, active = voters.usual, voters.model.raters.active
        to_traits = np.diag(active.astype(float))
        to_traits[OFFSET, SPREAD] = -usual.quality * active[SPREAD]
        mean = usual.traits + to_traits @ features[:TRAITS]
        mean[OFFSET] += self.aspect_biases(features)[aspect]
        doubt = to_traits @ self.mixture.covariance @ to_traits.T
        traits = np.append(mean, doubt[[OFFSET, OFFSET, SPREAD], [OFFSET, SPREAD, SPREAD]])
        layout = voters.tags.layout
        by_genre = np.zeros(len(voters.fitted.context.log.catalog.genre_names) + 1)
        by_genre[self.genres] = self.tastes(features)
        return Person(
            traits, voters.tags.by_item(by_genre[layout.genre] * (layout.family == GENRE))
        )


def _aspect_features(voters: Sequence[Voters | None]) -> int:
    return len(voters) if len(voters) > 1 else 0


def _genre_of_effect(voters: Voters) -> Ints:
    layout = voters.tags.layout
    return np.where(layout.family == GENRE, layout.genre, -1)


def _commonest_genres(voters: Sequence[Voters]) -> Ints:
    size = len(voters[0].fitted.context.log.catalog.genre_names) + 1
    raters = sum(np.bincount(_genre_of_effect(v)[v.likings.effect] + 1, None, size) for v in voters)
    raters = np.asarray(raters)[1:]
    chosen = np.argsort(-raters, kind="stable")[:_MOST_GENRES]
    return np.sort(chosen[raters[chosen] > 0])


def offset_signs(voters: Sequence[Voters | None]) -> Floats:
    """(2, aspects, users): the precision of each offset, and that times its value."""
    return np.stack([one.offset_signs() if one else np.zeros((2, 1)) for one in voters], axis=1)


def _evidence(
    voters: Sequence[Voters | None], genres: Ints, bias_variance: float
) -> tuple[Floats, Entries]:
    present = [one for one in voters if one]
    parts = [_tastes(one, genres, _aspect_features(voters)) for one in present]
    if len(voters) == 1:
        return present[0].signs, parts[0]
    signs = np.sum([loosened(one.signs, bias_variance) for one in present], axis=0)
    precision, said = offset_signs(voters)
    feature, user = np.nonzero(precision > 1e-4)
    parts.append(Entries(user, feature, precision[feature, user], said[feature, user]))
    every, features = joined(parts), len(voters) + len(genres)
    merged = [Sparse.summed(every.rater, every.feature, sums, features) for sums in every[2:]]
    return signs, Entries(merged[0].row, merged[0].column, merged[0].values, merged[1].values)


def _tastes(voters: Voters, genres: Ints, first: int) -> Entries:
    of_genre = np.full(len(voters.fitted.context.log.catalog.genre_names) + 1, -1, np.int32)
    of_genre[genres] = first + np.arange(len(genres))
    found = voters.likings
    feature = of_genre[_genre_of_effect(voters)][found.effect]
    return rows_of(Entries(found.rater, feature, found.precision, found.said), feature >= 0)


def _sample(signs: Floats, entries: Entries, votes: Floats, features: int) -> Sample:
    """Some raters, spaced evenly by how well they are known, so that ids play no part."""
    pool = np.flatnonzero(votes >= _TELLING_VOTES)
    if len(pool) > _SAMPLE:
        order = np.argsort(signs[[0, 2, 4]][:, pool].sum(axis=0), kind="stable")
        pool = pool[order[np.linspace(0, len(pool) - 1, _SAMPLE).astype(int)]]
    row = np.full(len(votes), -1, np.int32)
    row[pool] = np.arange(len(pool))
    chosen = rows_of(entries, row[entries.rater] >= 0)
    dense = np.zeros((2, len(pool), features))
    dense[:, row[chosen.rater], chosen.feature] = chosen.precision, chosen.said
    return Sample(signs[:, pool].astype(np.float64), dense[0], dense[1])
