"""S(u, u′) for one u′ at a time: a cosine, with no negative values and no user-by-user matrix."""

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.people.ballots import Ballots
from evenhand.people.preference import Preferences
from evenhand.people.sparse import Sparse


def by_votes(ballots: Ballots, score: Floats, target: int, n_users: int) -> Floats:
    """By user code, between the ways in which two users' votes depart from the scores."""
    counts = (ballots.user >= 0) & (ballots.weight > 0)
    user, item, weight = ballots.user[counts], ballots.item[counts], ballots.weight[counts]
    departure = (ballots.renormalised[counts] - score[item]) * np.minimum(weight, 1)
    return _cosines(user, item, departure, target, n_users)


def by_side_tables(preferences: Preferences, target: int) -> Floats:
    """The same between their visits and between their stated preferences, averaged over those of
    the two tables that name the target."""
    side, found = preferences.side, []
    for marks, neutral in (side.visits, 0.0), (side.stated, 0.5):
        if np.any(marks.user == target):
            _, cell = np.unique(preferences.cell(marks.genre, marks.location), return_inverse=True)
            sums = Sparse.summed(marks.user, cell, marks.value - neutral, int(cell.max()) + 1)
            found.append(_cosines(sums.row, sums.column, sums.values, target, len(side.user_ids)))
    return np.mean(found, axis=0)


def _cosines(user: Ints, column: Ints, value: Floats, target: int, n_users: int) -> Floats:
    own = user == target
    wanted = np.bincount(column[own], value[own], int(column.max(initial=0)) + 1)
    length = np.sqrt(np.bincount(user, value * value, n_users))
    cosine = np.bincount(user, value * wanted[column], n_users) / (length * length[target] + 1e-12)
    return np.clip(cosine, 0, 1)  # type: ignore[no-any-return]
