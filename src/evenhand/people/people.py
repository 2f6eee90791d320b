"""`result.people`. Methods that end in `_table` return polars with ids as text; the others hand
tables back in the kind that the votes came in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from evenhand.arrays import Floats, Ints
from evenhand.errors import EvenhandError
from evenhand.people import personal, similarity, tables
from evenhand.people.ballots import Ballots
from evenhand.people.behaviour import behaviour_tables, expertise_table
from evenhand.people.clusters import Clusters
from evenhand.people.mix import reweight
from evenhand.people.mixture import chances_from
from evenhand.people.newcomers import Newcomer, read_newcomer
from evenhand.people.preference import Preferences
from evenhand.people.profiles import profile, profile_table
from evenhand.people.side import Side, codes_of
from evenhand.people.voters import Voters
from evenhand.result import Result
from evenhand.result.tables import stacked
from evenhand.votes.ids import spelled


class Reweighted(NamedTuple):
    items: Any  # item, score, and the weighted mean before and after
    voters: Any  # user, weight
    mix: Any  # genre, before, target, after


@dataclass(frozen=True, eq=False, repr=False)
class People:
    """Behaviour, preferences, personal scores and clusters, each computed on first use."""

    result: Result
    visits: Any = None
    stated: Any = None

    def given(self, *, visits: Any = None, stated: Any = None) -> People:
        """The same people, with more known of them. This changes preferences and similarity.

        `visits` has user, then item or else genre and location, and perhaps count. `stated` has
        user, preference (0 to 1), and genre, location or both.
        """
        people = People(self.result, visits, stated)
        vars(people).update(voters=self.voters, _side=Side.read(self.result.log, visits, stated))
        return people

    # Behaviour

    def behaviour(self) -> Any:
        """For each rater and aspect: optimism, range, conformity, breadth and expertise, and
        where the log has them, the bias in that aspect and the fading of attention."""
        return self._handed(self.behaviour_table())

    def behaviour_table(self) -> pl.DataFrame:
        ids = self._user_ids().alias("user").to_frame()
        parts = (ids.hstack(part).filter(pl.col("votes") > 0) for part in self._behaviour)
        return self._stacked([part.sort("user") for part in parts])

    def expertise(self) -> Any:
        """How novices and experts differ in optimism, range and conformity."""
        return self._handed(self.expertise_table())

    def expertise_table(self) -> pl.DataFrame:
        self._user_ids()
        return self._stacked([expertise_table(part) for part in self._behaviour])

    def renormalised(self) -> Any:
        """Every vote, with b: what it comes to in the crowd's use of the scale."""
        return self._handed(self.renormalised_table())

    def renormalised_table(self) -> pl.DataFrame:
        pairs = zip(self.voters, self._ballots, strict=True)
        return self._stacked([tables.vote_table(*pair) for pair in pairs])

    # Preference

    def preference(
        self,
        user: object,
        genre: str | None = None,
        location: str | None = None,
        *,
        aspect: str | None = None,
    ) -> float:
        """a(u, g, l), from 0 to 1. The crowd's is 0.5."""
        codes = self._code(user, self._side.user_ids), *self._group_codes(genre, location)
        return float(self._preferences[self._aspect(aspect)].of(*np.array(codes)[:, None])[0])

    def preferences(self, user: object = None) -> Any:
        """a for all that users have rated, visited or spoken of. For one user, every genre too."""
        return self._handed(self.preference_table(user))

    def preference_table(self, user: object = None) -> pl.DataFrame:
        self._user_ids()
        code = None if user is None else self._code(user, self._side.user_ids)
        return self._stacked([tables.preference_table(one, code) for one in self._preferences])

    def informed(self) -> Any:
        """Each item's mean of renormalised votes, weighted by preference and trust."""
        return self._handed(self.informed_table())

    def informed_table(self) -> pl.DataFrame:
        parts = []
        for one in self._preferences:
            informed = one.ballots.weighted_mean(one.by_vote(), one.voters.fitted.estimates.score)
            parts.append(tables.scores_beside(one.voters, {"informed": informed}))
        return self._stacked(parts)

    def reweighted(
        self, mix: Mapping[str, float], location: str | None = None, *, aspect: str | None = None
    ) -> Reweighted:
        """Weight a location's voters so that their preferences add up to this mix of genres."""
        return Reweighted(*map(self._handed, self.reweighted_tables(mix, location, aspect=aspect)))

    def reweighted_tables(
        self, mix: Mapping[str, float], location: str | None = None, *, aspect: str | None = None
    ) -> Reweighted:
        self._user_ids()
        one, names = self._preferences[self._aspect(aspect)], self.result.log.catalog.genre_names
        target = np.zeros(len(names))
        target[codes_of("genre", pl.Series(list(mix), dtype=pl.String), names)] = list(mix.values())
        if not (np.all(target >= 0) and 0 < target.sum() < np.inf):
            raise EvenhandError("A mix needs shares of 0 or more, and at least one above 0.")
        target /= target.sum()
        found = reweight(one, self._group_codes(None, location)[1], target)
        return Reweighted(*tables.reweighted_tables(one, found, target))

    # Personal scores

    def personal(self, user: object) -> Any:
        """The item table with this user's own scores, ordered by the model's prediction."""
        return self._handed(self.personal_table(user))

    def personal_table(self, user: object) -> pl.DataFrame:
        code, parts = self._code(user, self._user_ids()), []
        chances = chances_from(self._clusters.log_odds[:, code].astype(np.float64))
        for aspect, voters in enumerate(self.voters):
            alike = np.append(self._similarity(code, aspect), 0)
            alike[code] = 0
            ballots, score = self._ballots[aspect], voters.fitted.estimates.score
            formulas = {
                "by_similarity": ballots.weighted_mean(alike[ballots.user], score),
                "by_cluster": self._by_likeness(chances, aspect),
            }
            parts.append(personal.columns(voters, voters.person(code), formulas))
        return personal.beside_items(self.result, parts)

    def top_items(
        self, user: object, n: int = 10, *, aspect: str | None = None, rated: bool = False
    ) -> Any:
        """The items that this user would rate highest. `rated` lets in those that they have."""
        return self._handed(self.top_table(user, n, aspect=aspect, rated=rated))

    def top_table(
        self, user: object, n: int = 10, *, aspect: str | None = None, rated: bool = False
    ) -> pl.DataFrame:
        voters = self.voters[self._aspect(aspect)]
        return personal.top_table(voters, self._code(user, self._user_ids()), n, rated)

    def similarity(self, user: object, *, aspect: str | None = None) -> Any:
        """S: the other users who resemble this one at all, the most alike first."""
        return self._handed(self.similarity_table(user, aspect=aspect))

    def similarity_table(self, user: object, *, aspect: str | None = None) -> pl.DataFrame:
        ids = self._side.user_ids
        alike = self._similarity(code := self._code(user, ids), self._aspect(aspect))
        alike[code] = 0
        table = tables.rounded(pl.DataFrame({"user": ids, "similarity": alike}))
        return table.filter(alike > 0).sort("similarity", "user", descending=[True, False])

    # Clusters

    def cluster_codes(self) -> Ints:
        """By user code: the number of the likeliest cluster, from 1."""
        return (self._clusters.nearest + 1).astype(np.int32)

    def clusters(self) -> Any:
        """One row for each cluster, the commonest first, with a profile in words."""
        return self._handed(self.cluster_table)

    @cached_property
    def cluster_table(self) -> pl.DataFrame:
        self._user_ids()
        return profile_table(self._clusters, self.result.log.aspect_ids)

    def cluster_scores(self) -> Any:
        """For each cluster and item: the vote of a typical member, and the mean of the votes
        weighted by the likeness of each voter's cluster."""
        return self._handed(self.cluster_score_table)

    @cached_property
    def cluster_score_table(self) -> pl.DataFrame:
        self._user_ids()
        clusters, parts = self._clusters, []
        for aspect, voters in enumerate(self.voters):
            own = []
            for number, centre in enumerate(clusters.mixture.centres):
                scores = {
                    "personal": voters.expected(clusters.person(centre, aspect)),
                    "by_cluster": self._by_likeness(np.eye(len(clusters))[number], aspect),
                }
                table = tables.scores_beside(voters, scores)
                own.append(table.insert_column(1, pl.lit(number + 1, pl.Int64).alias("cluster")))
            parts.append(pl.concat(own))
        return self._stacked(parts)

    def newcomer(self, votes: Any) -> Newcomer:
        """Place a new rater by a few votes: a table of item and rating, or such a mapping."""
        found = self.newcomer_tables(votes)
        return found._replace(items=self._handed(found.items))

    def newcomer_tables(self, votes: Any) -> Newcomer:
        self._user_ids()
        clusters, log, parts = self._clusters, self.result.log, []
        chances, features = clusters.placed(read_newcomer(log, self.voters, votes))
        for aspect, voters in enumerate(self.voters):
            formulas = {"by_cluster": self._by_likeness(chances, aspect)}
            parts.append(personal.columns(voters, clusters.person(features, aspect), formulas))
        return Newcomer(
            cluster=int(chances.argmax()) + 1,
            chances=dict(enumerate(chances.tolist(), 1)),
            traits=profile(clusters, features, log.aspect_ids),
            items=personal.beside_items(self.result, parts),
        )

    # What the above share

    @cached_property
    def voters(self) -> list[Voters]:
        """By aspect."""
        return [Voters.of(fitted) for fitted in self.result.fits("anything about raters")]

    @cached_property
    def _ballots(self) -> list[Ballots]:
        return [Ballots.of(voters) for voters in self.voters]

    @cached_property
    def _behaviour(self) -> list[pl.DataFrame]:
        return behaviour_tables(self.voters, self._ballots)

    @cached_property
    def _side(self) -> Side:
        return Side.read(self.result.log, self.visits, self.stated)

    @cached_property
    def _preferences(self) -> list[Preferences]:
        pairs = zip(self.voters, self._ballots, strict=True)
        return [Preferences(*pair, self._side) for pair in pairs]

    @cached_property
    def _clusters(self) -> Clusters:
        return Clusters.of(self.voters)

    @cached_property
    def _cluster_sums(self) -> list[Floats]:
        return [self._clusters.vote_sums(ballots) for ballots in self._ballots]

    def _by_likeness(self, chances: Floats, aspect: int) -> Floats:
        say = chances @ self._clusters.likeness()
        total, weight = np.einsum("k,ski->si", say, self._cluster_sums[aspect])
        pooled = self.voters[aspect].fitted.estimates.score.copy()
        return np.divide(total, weight, out=pooled, where=weight > 0)  # type: ignore[no-any-return]

    def _similarity(self, code: int, aspect: int) -> Floats:
        """By the side tables if they name this user, or else by votes."""
        side = self._side
        if code in side.visits.user or code in side.stated.user:
            return similarity.by_side_tables(self._preferences[aspect], code)
        score = self.voters[aspect].fitted.estimates.score
        return similarity.by_votes(self._ballots[aspect], score, code, len(side.user_ids))

    def _user_ids(self) -> pl.Series:
        if self.result.log.user_ids is None:
            raise EvenhandError("The log has no user column, so nothing is known of its raters.")
        return self.result.log.user_ids

    def _code(self, user: object, ids: pl.Series) -> int:
        name = spelled(pl.Series([user]))[0]
        code = ids.index_of(name)
        if code is None:
            self._user_ids()
            raise EvenhandError(f"The log has no user {name!r}. Place a new one as a newcomer.")
        return code

    def _group_codes(self, genre: str | None, location: str | None) -> tuple[int, int]:
        catalog = self.result.log.catalog
        given = (
            ("genre", genre, catalog.genre_names),
            ("location", location, catalog.location_names),
        )
        first, second = (codes_of(w, spelled(pl.Series([n])), known)[0] for w, n, known in given)
        return int(first), int(second)

    def _aspect(self, aspect: str | None) -> int:
        self.result.fitted(aspect)
        return 0 if aspect is None else self.result.log.aspect_ids.index(aspect)

    def _stacked(self, parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
        return tables.rounded(stacked(self.result, parts))

    def _handed(self, table: pl.DataFrame) -> Any:
        return self.result.style.handed_back(table)
