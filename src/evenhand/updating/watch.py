"""When local updates must stop, and the whole log be searched for rings and bursts.

Either can harm a score only through several votes on one item. So each item keeps a backlog of the
votes that no search has seen, however many updates brought them. A false alarm costs only time.
"""

import numpy as np

from evenhand.arrays import Bools, Floats
from evenhand.model.forecast import Forecast
from evenhand.store.kept import Backlog
from evenhand.updating.batches import padded
from evenhand.updating.patches import Patch

_SEVERAL = 3  # votes on an item, or items of a rater
_MANY = 10
_UNLIKELY = 0.15  # of the chance that a level has under random voting
_ODD, _VERY_ODD, _UNHEARD_OF = 2.0, 3.5, 5.0  # standard errors


def no_backlog(latest: float, company: Floats) -> Backlog:
    return Backlog(latest, company, *np.zeros((4, 0), np.float32))


def noted(backlog: Backlog, patch: Patch, ahead: Forecast, n_items: int) -> Backlog:
    """`ahead` is the forecast of `patch.after`, made before it was swept."""
    new, is_gone = patch.is_new, patch.is_gone
    item, weight, spread = patch.after.votes.item[new], patch.after.weight[new], ahead.spread[new]
    columns = backlog.votes, backlog.unlikely, backlog.pull, backlog.information
    votes, unlikely, pull, information = (padded(column, n_items) for column in columns)
    np.add.at(votes, patch.before.votes.item[is_gone], patch.before.votes.counted()[is_gone])
    np.add.at(votes, item, patch.after.votes.counted()[new])
    np.add.at(unlikely, item, _is_unlikely(patch, ahead)[new] * patch.after.votes.counted()[new])
    np.add.at(pull, item, weight * spread * ahead.slope[new])
    np.add.at(information, item, weight * spread**2 * ahead.curvature[new])
    time = patch.after.votes.time
    latest = backlog.latest if time is None else np.fmax.reduce(time, initial=backlog.latest)
    return Backlog(float(latest), backlog.company, votes, unlikely, pull, information)


def _is_unlikely(patch: Patch, ahead: Forecast) -> Bools:
    """Such a vote passes for a slip, and so has little pull."""
    return ahead.chance * len(patch.census.levels) < _UNLIKELY


def alarm(backlog: Backlog, patch: Patch, ahead: Forecast) -> str | None:
    """The reason to search now, if there is one."""
    shard, rows = patch.after, np.flatnonzero(patch.is_new)
    gone, votes = patch.before.votes.item[patch.is_gone], patch.census.votes
    if np.any(backlog.votes[gone] > np.maximum(votes[gone], _MANY)):
        return "most votes on an item have changed"
    rows = rows[backlog.votes[shard.votes.item[rows]] >= _SEVERAL]
    item, doubt = shard.votes.item[rows], ahead.quality_doubt[rows]
    pull, information = backlog.pull[item], backlog.information[item] + 1e-9
    surprise = np.abs(pull) / np.sqrt(information * (1 + information * doubt))
    moves_score = np.abs(pull) > np.sqrt(1 / doubt + information)  # by a standard deviation
    unlikely = backlog.unlikely[item] * (backlog.unlikely[item] > backlog.votes[item] / 4)
    if np.any(
        (surprise > np.where(moves_score, _VERY_ODD, _UNHEARD_OF)) | (unlikely > 2 * _SEVERAL)
    ):
        return "an item's latest votes are unlike its others"
    are_most = backlog.votes[item] > votes[item] / 2
    if np.any(are_most & (backlog.votes[item] >= _MANY)):
        return "most votes on an item are new"
    pushes = are_most | ((surprise > _ODD) & (pull * ahead.slope[rows] > 0))
    pushes |= (unlikely >= _SEVERAL) & _is_unlikely(patch, ahead)[rows]
    if shard.votes.user is not None:
        pushers = shard.votes.user[rows[pushes]]
        if np.any(np.unique(pushers[pushers >= 0], return_counts=True)[1] >= _SEVERAL):
            return "the same raters are moving several items"
    return None
