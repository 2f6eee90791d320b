"""What is known of each rater in one aspect, and what they would feel for any item."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.model import raters
from evenhand.model.fitting import Fitted
from evenhand.model.forecast import forecast
from evenhand.model.link import Feeling
from evenhand.model.parts import LocalParts, Parts
from evenhand.model.shards import (
    NOISE,
    OFFSET,
    OFFSET_SPREAD_COV,
    OFFSET_VAR,
    SPREAD,
    SPREAD_VAR,
    Shard,
    fresh_shard,
)
from evenhand.model.solver import Model
from evenhand.model.sweep import Broadcast, sweep
from evenhand.model.taste import Residuals, offset_variance, residuals
from evenhand.model.traits import Yardstick
from evenhand.people.signs import of_offset, signs_of
from evenhand.people.sparse import Sparse, joined, rows_of
from evenhand.people.tastes import Likings, Tags, learn_variances, likings
from evenhand.votes.table import Votes

_SWEEPS_AFTER_A_FIT, _SWEEPS_AFRESH = 2, 6


class Person(NamedTuple):
    """One rater, or the typical member of a cluster."""

    traits: Floats  # a row of `Shard.traits`
    liking: Floats  # by item: what tastes add to their feeling


@dataclass(frozen=True, eq=False)
class Voters:
    """Arrays by user code end in a row for a stranger, so that the code -1 finds it."""

    fitted: Fitted
    shards: Parts[Shard]
    n_users: int
    crowd: Voters | None = None  # the log's raters, where these are newcomers

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        """Distrusted raters are taken at their word here, since it is they who are described."""
        model = fitted.model
        shards = model.shards.map(_at_their_word, model.broadcast(), _SWEEPS_AFTER_A_FIT)
        return cls(fitted, shards, fitted.context.log.n_users)

    def newcomer(self, votes: Votes) -> Voters:
        """One rater, with the code 0, whose votes had no part in the fit."""
        shard = fresh_shard(votes, self.model.scale, 1.0)
        shard = replace(shard, weight=np.zeros_like(shard.weight))
        shard = _at_their_word(shard, self.model.broadcast(), _SWEEPS_AFRESH)
        return Voters(self.fitted, LocalParts([shard]), 1, self)

    @property
    def model(self) -> Model:
        return self.fitted.model

    @cached_property
    def usual(self) -> Yardstick:
        return self.crowd.usual if self.crowd else Yardstick.of(self.model)

    @cached_property
    def _taste_prior(self) -> tuple[Tags, Floats]:
        if self.crowd:
            return self.crowd._taste_prior
        possible = Tags.of(self.fitted)
        variance = learn_variances(self.left, possible, self.model.census.returning + 1)
        return Tags.among(possible.layout, variance > 0), variance

    @property
    def tags(self) -> Tags:
        """The genres, locations and pairs for which raters' tastes differ."""
        return self._taste_prior[0]

    @property
    def taste_variance(self) -> Floats:
        return self._taste_prior[1]

    @cached_property
    def _read(self) -> tuple[Parts[tuple[Shard, Residuals]], Floats, Floats]:
        """What the core model leaves unexplained, then traits and signs by user code."""
        model, prior = self.model, self.model.raters
        left, found = self.shards.advance(
            _read_shard, model.broadcast(), offset_variance(model), self.usual
        )
        # A stranger is taken for one of the least practised raters that the log has.
        fewest = np.array([min(self.shards.collect(_fewest_rows))])
        mean = prior.mean[0] + prior.mean[1] * raters.activity(fewest)
        stranger = [*mean, *prior.covariance[[OFFSET, OFFSET, SPREAD], [OFFSET, SPREAD, SPREAD]], 0]
        traits = np.tile(np.array(stranger, np.float32), (self.n_users + 1, 1))
        signs = np.zeros((8, self.n_users + 1), np.float32)
        for user, own, said in found:
            traits[user], signs[:, user] = own, said
        traits[-1] = stranger
        return left, traits, signs[:, :-1]

    @property
    def left(self) -> Parts[tuple[Shard, Residuals]]:
        return self._read[0]

    @property
    def traits(self) -> Floats:
        return self._read[1][:, :-1]

    @property
    def votes(self) -> Floats:
        return self._read[1][:, -1]

    @property
    def signs(self) -> Floats:
        """See `people.signs`. There is no column for a stranger."""
        return self._read[2]

    def offset_signs(self) -> Floats:
        return of_offset(self.signs, self.model.raters.covariance[SPREAD, SPREAD])

    @cached_property
    def _tastes(self) -> tuple[Likings, Floats]:
        moved = np.zeros(self.n_users + 1, np.float32)
        found = [Likings(*np.zeros((2, 0), np.int32), *np.zeros((3, 0), np.float32))]
        if self.taste_variance.any() or "taste" in self.fitted.findings:
            for user, some, offset in self.left.collect(_likings, self.tags, self.taste_variance):
                moved[user] = offset
                found.append(some)
        moved[-1] = 0
        return joined(found), moved

    @property
    def likings(self) -> Likings:
        """With user codes for raters."""
        return self._tastes[0]

    @cached_property
    def tastes(self) -> Sparse:
        """By user and effect of `tags`."""
        found = self.likings
        return Sparse.summed(found.rater, found.effect, found.taste, len(self.taste_variance))

    def person(self, user: int) -> Person:
        effects = np.arange(len(self.taste_variance))
        liking = self.tags.by_item(self.tastes.at(np.array(user), effects))
        return Person(self.traits[user], liking + self._tastes[1][user])

    def liking(self, user: Ints, item: Ints) -> Floats:
        """For pairs of codes. Either may be -1."""
        index, effect, share = self.tags.of_items(np.maximum(item, 0))
        liked = np.bincount(index, share * self.tastes.at(user[index], effect), len(item))
        return liked * (item >= 0) + self._tastes[1][user]

    @cached_property
    def _items(self) -> Floats:
        """Quality, doubt and log noise by item code, and last those of an unknown item."""
        items, prior = self.model.items, self.model.prior
        unknown = [[prior.overall], [prior.variance + np.var(items.centre)], [0]]
        return np.append([items.quality, items.doubt, items.noise], unknown, axis=1)

    def feeling(self, traits: Floats, liking: Floats, item: Ints) -> Feeling:
        """Of one rater or of one for each item."""
        quality, doubt, log_noise = self._items[:, item]
        return feeling_of(traits, quality, doubt, log_noise, liking)

    def chances(self, feeling: Feeling) -> Floats:
        """(levels, votes), adding up to 1."""
        chances = self.model.link.probabilities(feeling).astype(np.float64)
        return chances / chances.sum(axis=0)

    def expected(self, person: Person) -> Floats:
        """By item code: the vote that this person would give."""
        mean, doubt, noise = self.feeling(*person, np.arange(len(person.liking)))
        return self.usual.expected.moments(mean, doubt + noise)[0]  # type: ignore[no-any-return]


def vote_range(voters: Voters, traits: Floats) -> Floats:
    """The standard deviation of their votes over all items, as a multiple of the usual rater's."""

    def sd(of: Floats) -> Floats:
        certain = np.pad(of[..., :3], [(0, 0)] * (of.ndim - 1) + [(0, 3)])
        mean, doubt, noise = voters.feeling(certain, np.zeros(()), np.array(-1))
        first, second = voters.usual.expected.moments(mean, doubt + noise)
        return np.sqrt(np.maximum(second - first**2, 1e-12))  # type: ignore[no-any-return]

    return sd(traits) / sd(voters.usual.traits)


def feeling_of(
    traits: Floats,
    quality: Floats | float,
    doubt: Floats | float,
    log_noise: Floats | float = 0.0,
    liking: Floats | float = 0.0,
) -> Feeling:
    spread = traits[..., SPREAD]
    mean = traits[..., OFFSET] + spread * quality + liking
    doubt = _doubt(traits, quality) + (spread**2 + traits[..., SPREAD_VAR]) * doubt
    noise = np.exp(2 * (traits[..., NOISE] + log_noise))
    return Feeling(*np.array(np.broadcast_arrays(mean, np.maximum(doubt, 0), noise), np.float32))


def _doubt(traits: Floats, quality: Floats | float) -> Floats:
    """About what raters feel for an item of this quality."""
    lever = 2 * traits[..., OFFSET_SPREAD_COV] + traits[..., SPREAD_VAR] * quality
    return traits[..., OFFSET_VAR] + lever * quality


def _at_their_word(shard: Shard, known: Broadcast, sweeps: int) -> Shard:
    """Settle the raters on their stated weights, while the items stay as they are."""
    if np.array_equal(shard.weight, shard.stated_weight):
        return shard
    # A cavity must take out of an item only as much as the vote put in.
    in_items = np.minimum(shard.weight, 1) / np.clip(shard.stated_weight, 1e-6, 1)
    put_in = shard.sites[2:] * in_items
    shard = replace(shard, weight=shard.stated_weight, sites=np.vstack([shard.sites[:2], put_in]))
    for _ in range(sweeps):
        shard, _sums = sweep(shard, replace(known, step=1.0))
        shard.sites[2:] = put_in
    return shard


def _fewest_rows(shard: Shard) -> int:
    return int(np.diff(shard.starts).min())


def _read_shard(
    shard: Shard, known: Broadcast, offsets: float, usual: Yardstick
) -> tuple[tuple[Shard, Residuals], list[tuple[Ints, Floats, Floats]]]:
    foreseen = forecast(shard, known)
    signs = signs_of(shard, foreseen, usual, known.raters.active).astype(np.float32)
    traits = np.c_[shard.traits, shard.per_rater(shard.votes.counted()).astype(np.float32)]
    return (shard, residuals(shard, foreseen, offsets)), [(shard.users(), traits, signs)]


def _likings(
    part: tuple[Shard, Residuals], tags: Tags, variance: Floats
) -> tuple[Ints, Likings, Floats]:
    """User codes, their likings, and what moves each offset from the fit's shifts to these."""
    (shard, left), user = part, part[0].users()
    found, taken = likings(part, tags, variance)
    if shard.shift is not None:
        taken -= left.offset_doubt * shard.per_rater(left.precision * shard.shift)
    found = found._replace(rater=user[found.rater])
    return user, rows_of(found, found.rater >= 0), -taken
