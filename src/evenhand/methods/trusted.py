"""Lees and Welty's weighted formulas. Trust and the rest come from a fit of the model.

An item on which nobody has a say keeps the model's score, and gets no interval.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evenhand.arrays import Floats
from evenhand.estimates import Estimates
from evenhand.methods import averages
from evenhand.model.fitting import Fitted
from evenhand.model.shards import Shard
from evenhand.people.ballots import Ballots, trust_by_vote
from evenhand.people.preference import Preferences
from evenhand.people.side import Side
from evenhand.people.voters import Voters
from evenhand.votes.table import VoteLog, Votes

Formula = Callable[[VoteLog, float], Estimates]


def trust_weighted_mean(fitted: Fitted, confidence: float) -> Estimates:
    """Σ t · r / Σ t."""
    return _applied(averages.mean, fitted, _trusted_votes(fitted), confidence)


def trust_weighted_plurality(fitted: Fitted, confidence: float) -> Estimates:
    """The level with the most trust behind it."""
    return _applied(averages.plurality, fitted, _trusted_votes(fitted), confidence)


def informed(fitted: Fitted, confidence: float) -> Estimates:
    """Σ b(r) · a · t / Σ a · t: renormalised votes, weighted by preference and trust."""
    voters = Voters.of(fitted)
    ballots = Ballots.of(voters)
    liking = Preferences(voters, ballots, Side.read(fitted.context.log)).by_vote()
    votes = _weighted(_trusted_votes(fitted), liking)
    votes = replace(votes, rating=ballots.renormalised.astype(np.float64))
    return _applied(averages.mean, fitted, votes, confidence)


def _trusted_votes(fitted: Fitted) -> Votes:
    return Votes.concatenate(fitted.model.shards.collect(_by_trust))


def _by_trust(shard: Shard) -> Votes:
    return _weighted(shard.votes, trust_by_vote(shard))


def _weighted(votes: Votes, weight: Floats) -> Votes:
    weight = weight.astype(np.float64)
    return replace(votes, weight=weight if votes.weight is None else weight * votes.weight)


def _applied(formula: Formula, fitted: Fitted, votes: Votes, confidence: float) -> Estimates:
    found = formula(replace(fitted.context.log, votes=votes), confidence)
    unheard = np.isnan(found.score) & (fitted.model.census.votes > 0)
    return replace(found, score=np.where(unheard, fitted.estimates.score, found.score))
