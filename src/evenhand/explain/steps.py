"""The way from every item's plain mean to its score.

Each stop is a score that the item would have if only some things were known, so the steps between
stops add up by construction. The first stops know a mean and a count: of all votes, then of the
votes as weighted, trusted, cleared of bursts and corrected for their raters. The rest are the model
itself, with herding, audiences and groups put back in turn.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from evenhand.arrays import Floats
from evenhand.model import scores
from evenhand.model.crowd import Curve
from evenhand.model.fitting import Fitted
from evenhand.model.forecast import forecast
from evenhand.model.herding.sway import unswayed
from evenhand.model.items import BLOCK_ITEMS, Items, Mixture
from evenhand.model.shape import Shape, mixture_moments, weigh_bumps
from evenhand.model.shards import Shard
from evenhand.model.solver import Model
from evenhand.model.sweep import Broadcast, sweep
from evenhand.model.trust.notes import Notes
from evenhand.threads import spans

_RATER_TERMS = {"offset", "spread", "noise", "taste", "attention"}
_GROUP_TERMS = {"genre", "location"}
_NEGLIGIBLE = 0.01  # a shift of quality, where feelings have variance 1
_SWEEPS = 4


class Tally(NamedTuple):
    """By item: the worth of its votes, and their weighted sum."""

    worth: Floats
    total: Floats

    @classmethod
    def of(cls, shard: Shard, weight: Floats, value: Floats, n_items: int) -> Self:
        sums = (np.bincount(shard.votes.item, by, n_items) for by in (weight, weight * value))
        return cls._make(sums)


class Tallies(NamedTuple):
    stated: Tally
    trusted: Tally
    counted: Tally  # by the weights that the fit used
    generosity: Tally  # of the raters, in points above the crowd's vote on the same item


@dataclass(frozen=True)
class Steps:
    """Arrays by item code."""

    changes: dict[str, Floats]  # by cause, in order; they add up to the score less the mean
    tallies: Tallies
    typical: float  # the score of an item without votes, of no particular genre or location
    typical_in_groups: Floats  # the same, for the item's own genres and location


def item_steps(fitted: Fitted) -> Steps:
    """A few passes over the votes, for all items at once."""
    model, curve, terms = fitted.model, fitted.curve, set(fitted.terms())
    items, census = model.items, model.census
    by_raters = bool(terms & _RATER_TERMS)
    tallies = model.shards.total(
        _tallies, model.broadcast(), curve, by_raters, "bursts" in fitted.findings
    )
    prior = _VotePrior.of(fitted)
    stops = {
        "few_votes": prior.shrunk(Tally(census.votes, census.total)),
        "weights": prior.shrunk(tallies.stated),
        "distrust": prior.shrunk(tallies.trusted),
        "bursts": prior.shrunk(tallies.counted),
    }
    worth, total = tallies.counted
    stops["raters"] = prior.shrunk(Tally(worth, total - tallies.generosity.total))
    stops |= _model_stops(fitted)

    changes = np.diff([census.mean, *stops.values()], axis=0)
    in_groups = _VotePrior.mean_vote(curve, items.centre, items.width)
    return Steps(dict(zip(stops, changes, strict=True)), tallies, prior.mean, in_groups)


def _model_stops(fitted: Fitted) -> dict[str, Floats]:
    """Backward from the score, taking out one thing after another."""
    terms, items, adjustment = set(fitted.terms()), fitted.model.items, fitted.adjustment
    votes, confidence = fitted.model.census.votes, fitted.context.options.confidence

    def score(items: Items, adjustment: scores.Adjustment) -> Floats:
        items = _without_groups(items, votes) if terms & _GROUP_TERMS else items
        return scores.estimates(items, fitted.curve, adjustment, confidence).score

    stop = groups = fitted.estimates.score
    if terms & _GROUP_TERMS:
        stop = score(items, adjustment)
    audience, shift = stop, fitted.panels.adjustment.shift + fitted.audience.adjustment.shift
    if "audience" in terms or np.abs(shift).max() > _NEGLIGIBLE:
        adjustment = adjustment._replace(shift=adjustment.shift - shift)
        stop = score(items, adjustment)
    herding = stop
    if "herding" in terms:
        stop = score(_without_herding(fitted.model), adjustment)
    return {"pattern": stop, "herding": herding, "audience": audience, "groups": groups}


def _generosity(shard: Shard, known: Broadcast, curve: Curve) -> Floats:
    """By vote: how much more than the crowd its rater would give, judging by their other votes."""
    ahead = forecast(shard, known)
    variance = np.maximum(ahead.variance - ahead.spread**2 * ahead.quality_doubt, 1e-6)
    theirs = known.expected.moments(ahead.mean, variance)[0]
    return theirs - curve.vote(ahead.quality, known.items[shard.votes.item, 2])  # type: ignore[no-any-return]


def _tallies(
    shard: Shard, known: Broadcast, curve: Curve, by_raters: bool, bursts: bool
) -> Tallies:
    rating, n_items = shard.votes.rating, len(known.items)
    before_bursts = Notes.of(shard).written_to(shard).weight if bursts else shard.weight
    weights = shard.stated_weight, before_bursts, shard.weight
    extra = _generosity(shard, known, curve) if by_raters else np.zeros(len(rating))
    stated, trusted, counted = (Tally.of(shard, weight, rating, n_items) for weight in weights)
    return Tallies(stated, trusted, counted, Tally.of(shard, shard.weight, extra, n_items))


def _pooled(items: Items, votes: Floats) -> tuple[float, float]:
    """The centre and the width of quality over all groups."""
    centre, width = (values[votes > 0].astype(np.float64) for values in (items.centre, items.width))
    return float(centre.mean()), float(np.sqrt(np.mean(width**2) + centre.var()))


@dataclass(frozen=True)
class _VotePrior:
    """The model's prior carried over to the votes' scale, for a Bayesian average that keeps its
    shape: where some items are known to be dreadful, a dreadful mean is believed sooner."""

    bumps: Floats  # (3, bumps): weight, distance from `mean`, variance
    mean: float
    scores: Floats  # ascending
    noise: Floats  # the variance of one vote on an item with each of these scores

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        model = fitted.model
        centre, width = _pooled(model.items, model.census.votes)
        weight, place, variance = (model.prior.shape or Shape.normal()).bumps()
        low, high = (
            fitted.curve.vote(centre + width * (place + side * np.sqrt(variance)))
            for side in (-1, 1)
        )
        mean, span = float(weight @ (low + high) / 2), model.scale.high - model.scale.low
        # Bumps that the end of the scale squeezes flat must still give way to many votes.
        breadth = np.maximum((high - low) / 2, 0.02 * span)
        bumps = np.array([weight, (low + high) / 2 - mean, breadth**2], np.float32)
        vote, square = fitted.curve.table[len(fitted.curve.table) // 2].T
        return cls(bumps, mean, vote, np.maximum(square - vote**2, (0.02 * span) ** 2))

    @staticmethod
    def mean_vote(curve: Curve, centre: Floats, width: Floats) -> Floats:
        return (curve.vote(centre - width) + curve.vote(centre + width)) / 2

    def shrunk(self, tally: Tally) -> Floats:
        """The score of items of which only this much is known."""
        # Votes scatter less near the ends of the scale. The fewer they are, the nearer to a typical
        # item is the score whose scatter applies.
        guess = (tally.total + self.mean) / (tally.worth + 1)
        guess += (self.mean - guess) / np.sqrt(tally.worth + 1)
        noise = np.interp(guess, self.scores, self.noise)
        precision = np.maximum(tally.worth, 1e-9) / noise
        residual = (tally.total - tally.worth * self.mean) / noise
        found = np.empty((3, len(precision)), np.float32)
        for some in spans(len(precision), BLOCK_ITEMS):
            ones = np.ones(some.stop - some.start, np.float32)
            evidence = precision[some].astype(np.float32), residual[some].astype(np.float32)
            mixture = Mixture(*np.empty((3, self.bumps.shape[1], len(ones)), np.float32))
            moments = np.empty((3, len(ones)), np.float32)
            weigh_bumps(*evidence, ones, 0 * ones, self.bumps, *mixture)
            mixture_moments(*mixture, moments)
            found[:, some] = moments
        return self.mean + found[1].astype(np.float64)  # type: ignore[no-any-return]


def _without_groups(items: Items, votes: Floats) -> Items:
    centre, width = (np.full_like(items.centre, value) for value in _pooled(items, votes))
    return replace(items, centre=centre, width=width, centre_doubt=np.zeros_like(centre))


def _without_herding(model: Model) -> Items:
    """What the votes say if each is taken for its rater's own opinion, under the same priors."""
    model = unswayed(model)
    votes = model.census.votes.astype(np.float32)
    for _ in range(_SWEEPS):
        shards, sums = model.shards.advance(sweep, model.broadcast())
        evidence = model.items.new_evidence(sums.items, votes, model.step)
        model = replace(model, shards=shards, items=Items.believed(model.prior, evidence))
    return model.items
