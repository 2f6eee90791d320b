"""A mixture of normal clusters, for raters whose features are measured with known error.

This is extreme deconvolution, with one covariance for all clusters: full among the three traits,
and diagonal for the other features. A rater of two votes thus counts as little known, where
clustering shrunk estimates would make a cluster of such raters.

The other features come in families, such as the tastes for genres. Only differences within a family
count, since what they share is the rater's offset. Counting it twice would invent clusters.
"""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.model.raters import RaterPrior, RaterSums
from evenhand.model.variances import PRIOR_MEMBERS, marginal
from evenhand.people.signs import TRAITS, precisions, weighed
from evenhand.threads import spans

MOST_CLUSTERS = 8
_LEAST_SHARE = 0.02
_LEAST_GAIN = 0.01  # in log likelihood a rater, beyond BIC's price: no cluster is quite normal
_USUAL_VARIANCE = 0.2**2
_MOST_ROUNDS, _SETTLED = 60, 0.3  # the gain in log likelihood at which to stop
_PATIENCE = 2  # splits that may fail to pay before the search ends
_BLOCK = 1 << 15
_TINY = 1e-6


class Sample(NamedTuple):
    signs: Floats  # (8, raters)
    precision: Floats  # (raters, other features)
    said: Floats  # the precision times the value


class Entries(NamedTuple):
    """The same for the other features of many raters, where the precision is above zero."""

    rater: Ints
    feature: Ints
    precision: Floats
    said: Floats


@dataclass(frozen=True)
class Mixture:
    shares: Floats  # by cluster, the largest first
    centres: Floats  # (clusters, features): the traits come first
    covariance: Floats  # of the traits within a cluster
    variance: Floats  # of each other feature within a cluster
    family: Ints  # of each other feature

    def root(self) -> Floats:
        """The Cholesky factor of the covariance of all features."""
        root = np.diag(np.append(np.zeros(TRAITS), np.sqrt(self.variance)))
        root[:TRAITS, :TRAITS] = np.linalg.cholesky(self.covariance)
        return root

    def distances(self) -> Floats:
        """Between centres, in standard deviations within a cluster."""
        places = np.linalg.solve(self.root(), self.centres.T).T
        return np.linalg.norm(places[:, None] - places, axis=2)  # type: ignore[no-any-return]

    def log_odds(self, signs: Floats, entries: Entries) -> Floats:
        """(clusters, raters)."""
        raters, traits = signs.shape[1], self.centres[:, :TRAITS]
        odds = np.empty((len(self.shares), raters), np.float32)
        for some in spans(raters, _BLOCK):
            gradient, information = weighed(signs[:, some], self.covariance)
            penalty = np.einsum("kij,rij->kr", traits[:, None] * traits[..., None], information)
            odds[:, some] = np.einsum("ki,ri->kr", traits, gradient) - penalty / 2
        variance = self.variance.astype(np.float32)[entries.feature]
        gradient, information = marginal(entries.precision, entries.said, variance)
        odds += np.log(self.shares)[:, None]
        for family in np.unique(self.family):
            own = self.family[entries.feature] == family
            rater, feature, firmness = entries.rater[own], entries.feature[own], information[own]
            total = np.bincount(rater, firmness, raters) + _TINY
            level = np.bincount(rater, gradient[own], raters) / total
            pull = gradient[own] - firmness * level[rater].astype(np.float32)
            for cluster, centre in enumerate(self.centres[:, TRAITS:].astype(np.float32)):
                weighted = firmness * (at := centre[feature])
                odds[cluster] += np.bincount(rater, at * (pull - weighted / 2), raters)
                odds[cluster] += np.bincount(rater, weighted, raters) ** 2 / (2 * total)
        return odds

    def posterior(self, signs: Floats, entries: Entries) -> tuple[Floats, Floats]:
        """One rater's chance of belonging to each cluster, and their expected features."""
        chances = chances_from(self.log_odds(signs, entries).astype(np.float64))[:, 0]
        dense = np.zeros((2, 1, len(self.variance)))
        dense[:, 0, entries.feature] = entries.precision, entries.said
        centre, root = chances @ self.centres, self.root()
        strays = _Pull.of(Sample(signs, *dense), self).strays(centre)[0]
        return chances, centre + root @ root.T @ strays


class _Pull(NamedTuple):
    """The derivatives of each rater's evidence in a centre at zero."""

    gradient: Floats  # (raters, features)
    of_traits: Floats  # the information: (raters, 3, 3)
    of_others: Floats  # (raters, other features), before the families' levels are taken out
    levels: list[Floats]  # by family, like `of_others`: the outer product is what its level takes
    fit: float  # the log likelihood of all raters

    @classmethod
    def of(cls, sample: Sample, mixture: Mixture) -> _Pull:
        traits, of_traits = weighed(sample.signs, mixture.covariance)
        others, of_others = marginal(sample.precision, sample.said, mixture.variance)
        widening = np.eye(TRAITS) + precisions(sample.signs) @ mixture.covariance
        fit = np.einsum("ir,ij,rj", sample.signs[5:], mixture.covariance, traits)
        fit += np.einsum("rf,rf,f", others, sample.said, mixture.variance)
        fit -= np.linalg.slogdet(widening)[1].sum()
        fit -= np.log1p(sample.precision * mixture.variance).sum()
        levels = []
        for family in np.unique(mixture.family):
            own = mixture.family == family
            root = np.sqrt(of_others[:, own].sum(axis=1, keepdims=True) + _TINY)
            level = others[:, own].sum(axis=1, keepdims=True) / root
            levels.append(of_others * own / root)
            others -= levels[-1] * level
            fit += np.sum(level**2 - 2 * np.log(root))
        return cls(np.hstack([traits, others]), of_traits, of_others, levels, float(fit) / 2)

    def strays(self, centre: Floats) -> Floats:
        """The gradient at another centre."""
        traits = np.einsum("rij,j->ri", self.of_traits, centre[:TRAITS])
        others = self.of_others * centre[TRAITS:]
        for level in self.levels:
            others -= level * np.einsum("rf,f", level, centre[TRAITS:])[:, None]
        return self.gradient - np.hstack([traits, others])

    def information(self, weight: Floats) -> Floats:
        """Summed over raters, as a full matrix."""
        matrix = np.diag(np.append(np.zeros(TRAITS), np.einsum("r,rf", weight, self.of_others)))
        matrix[:TRAITS, :TRAITS] = np.einsum("r,rij", weight, self.of_traits)
        for level in self.levels:
            matrix[TRAITS:, TRAITS:] -= np.einsum("rf,rg", level * weight[:, None], level)
        return matrix


def chances_from(log_odds: Floats) -> Floats:
    odds = np.exp(log_odds - log_odds.max(axis=0))
    return odds / odds.sum(axis=0)  # type: ignore[no-any-return]


def fit_mixture(sample: Sample, family: Ints) -> Mixture:
    """Split clusters one at a time, and keep the best by BIC whose clusters are distinct."""
    raters, others = sample.precision.shape
    within = _USUAL_VARIANCE * np.eye(TRAITS), np.full(others, _USUAL_VARIANCE)
    mixture = Mixture(np.ones(1), np.zeros((1, TRAITS + others)), *within, family)
    free = sample.signs[5:].any(axis=1).sum() + sample.precision.any(axis=0).sum()
    best, highest, failures = mixture, -np.inf, 0
    while raters and free:
        mixture, chances, fit = _settled(mixture, sample)
        merit = fit - len(chances) * ((free + 1) * np.log(raters) / 2 + _LEAST_GAIN * raters)
        if merit > highest and _distinct(mixture):
            best, highest, failures = mixture, merit, 0
        else:
            failures += 1
        if failures == _PATIENCE or len(chances) == MOST_CLUSTERS:
            break
        mixture = _split(mixture, chances, _Pull.of(sample, mixture))
    order = np.argsort(-best.shares, kind="stable")
    return replace(best, shares=best.shares[order], centres=best.centres[order])


def _distinct(mixture: Mixture) -> bool:
    """Whether the density dips between every two clusters. BIC alone would also split a single
    hump that is merely not normal."""
    distances, shares, way = mixture.distances(), mixture.shares, np.linspace(0, 1, 50)
    for a, b in combinations(range(len(shares)), 2):
        humps = np.exp(-((distances[a, b] * np.array([way, 1 - way])) ** 2) / 2)
        rises = np.diff(shares[[a, b]] @ humps) > 0
        if not np.any(rises[1:] & ~rises[:-1]):
            return False
    return bool(shares.min() >= _LEAST_SHARE)


def _settled(mixture: Mixture, sample: Sample) -> tuple[Mixture, Floats, float]:
    """Expectation-maximisation. Also returns the memberships and the log likelihood."""
    fit = -np.inf
    for _ in range(_MOST_ROUNDS):
        pull = _Pull.of(sample, mixture)
        odds = np.array(
            [np.einsum("rf,f", pull.gradient + pull.strays(at), at / 2) for at in mixture.centres]
        )
        odds += np.log(mixture.shares)[:, None]
        chances, before = chances_from(odds), fit
        fit = float(np.sum(odds.max(axis=0) - np.log(chances.max(axis=0)))) + pull.fit
        if abs(fit - before) < _SETTLED:
            break
        mixture = _improved(mixture, chances, pull)
    return mixture, chances, fit


def _improved(mixture: Mixture, chances: Floats, pull: _Pull) -> Mixture:
    """An imagined member of usual size keeps each centre and variance from running away."""
    root = mixture.root()
    belief, expected = np.linalg.inv(root @ root.T) * PRIOR_MEMBERS, np.zeros_like(root)
    centres, outer, seen = [], np.zeros((TRAITS, TRAITS)), np.zeros(len(mixture.variance))
    for member in chances:
        information, pulled = pull.information(member), np.einsum("r,rf", member, pull.gradient)
        centres.append(np.linalg.solve(information + belief, pulled))
        strays = pull.strays(centres[-1]) * np.sqrt(member)[:, None]
        outer += np.einsum("ri,rj", strays[:, :TRAITS], strays[:, :TRAITS])
        seen += np.einsum("rf,rf->f", strays[:, TRAITS:], strays[:, TRAITS:])
        expected += information
    sums = RaterSums.zeros()._replace(outer=outer)
    sums.information[0] = expected[:TRAITS, :TRAITS]
    prior = RaterPrior(np.zeros((2, TRAITS)), mixture.covariance).improved(sums, False, False)
    variance = mixture.variance**2 * seen + PRIOR_MEMBERS * _USUAL_VARIANCE
    variance /= mixture.variance * np.diag(expected)[TRAITS:] + PRIOR_MEMBERS
    sizes = chances.sum(axis=1) + PRIOR_MEMBERS
    shares = sizes / sizes.sum()
    return Mixture(shares, np.array(centres), prior.covariance, variance, mixture.family)


def _split(mixture: Mixture, chances: Floats, pull: _Pull) -> Mixture:
    """Halve the cluster with the most scatter to spare, along the axis of that scatter."""
    root, options = mixture.root(), []
    for cluster, (member, centre) in enumerate(zip(chances, mixture.centres, strict=True)):
        strays = np.einsum("rf,fg->rg", pull.strays(centre), root)
        excess = np.einsum("rf,rg", strays * member[:, None], strays)
        sizes, axes = np.linalg.eigh(excess - root.T @ pull.information(member) @ root)
        options.append((sizes[-1] / np.sqrt(member.sum() + 1), cluster, axes[:, -1]))
    _, cluster, axis = max(options, key=lambda option: option[0])
    centres = np.vstack([mixture.centres, mixture.centres[cluster] + root @ axis])
    centres[cluster] -= root @ axis
    shares = np.append(mixture.shares, mixture.shares[cluster] / 2)
    shares[cluster] /= 2
    return replace(mixture, shares=shares, centres=centres)
