"""Reweighting a location's voters, so that their preferences add up to a given mix of genres."""

from typing import NamedTuple

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.people.preference import Preferences

_ROUNDS, _CLOSE = 200, 1e-4
_FURTHEST = 10.0  # times more or less than before that a voter may count


class Reweighting(NamedTuple):
    user: Ints
    weight: Floats  # by voter; 1 on average over the votes
    before: Floats  # by genre
    after: Floats
    say: Floats  # by vote; 0 outside the location


def reweight(preferences: Preferences, location: int, target: Floats) -> Reweighting:
    """Raking. A mix that these voters cannot make is approached as far as bounded weights allow."""
    ballots = preferences.ballots
    places = preferences.voters.fitted.context.log.catalog.location
    here = np.ones(len(ballots.item), bool)
    if location >= 0 and places is not None:
        here = places[ballots.item] == location
    user, voter = np.unique(ballots.user[here], return_inverse=True)
    votes = np.bincount(voter, (ballots.weight * ballots.trust)[here], len(user)) + 1e-9
    votes /= votes.sum()

    # A voter's own mix is the location's, tilted by the odds of their preferences.
    own = np.empty((len(target), len(user)))
    for genre, share in enumerate(preferences.genre_shares(location)):
        codes = (np.full(len(user), code) for code in (genre, location))
        liking = np.clip(preferences.of(user, *codes), 0.01, 0.99)
        own[genre] = (share + 1e-9) * liking / (1 - liking)
    own /= own.sum(axis=0)

    weight = np.ones(len(user))
    before = after = np.einsum("gu,u", own, votes)
    for _ in range(_ROUNDS):
        if np.abs(after - target).max() < _CLOSE:
            break
        weight = np.clip(weight * np.einsum("gu,g", own, target / after), 1 / _FURTHEST, _FURTHEST)
        weight /= np.sum(weight * votes)
        after = np.einsum("gu,u", own, weight * votes)
    say = np.zeros(len(here))
    say[here] = weight[voter]
    return Reweighting(user, weight, before, after, say)
