"""When local updates must stop, and the whole log be searched for rings and bursts.

Either can harm a score only through several votes on one item. So each item keeps a backlog of the
votes that no search has seen, however many updates brought them. A false alarm costs only time.
"""

import numpy as np

from evenhand.arrays import Floats
from evenhand.model.forecast import Forecast
from evenhand.store.kept import Backlog
from evenhand.updating.batches import padded
from evenhand.updating.patches import Patch

_SEVERAL = 3  # votes on an item, or items of a rater
_MANY = 10
_ODD, _VERY_ODD = 1.5, 3.5  # standard errors


def noted(backlog: Backlog | None, patch: Patch, ahead: Forecast, n_items: int) -> Backlog:
    """`ahead` is the forecast of `patch.after`, made before it was swept."""
    new, is_gone = patch.is_new, np.ones(len(patch.before.level), bool)
    is_gone[patch.edit.origin[~new]] = False
    item, weight, spread = patch.after.votes.item[new], patch.after.weight[new], ahead.spread[new]
    columns = np.zeros((3, 0), np.float32) if backlog is None else vars(backlog).values()
    votes, pull, information = (padded(column, n_items) for column in columns)
    np.add.at(votes, patch.before.votes.item[is_gone], patch.before.votes.counted()[is_gone])
    np.add.at(votes, item, patch.after.votes.counted()[new])
    np.add.at(pull, item, weight * spread * ahead.slope[new])
    np.add.at(information, item, weight * spread**2 * ahead.curvature[new])
    return Backlog(votes, pull, information)


def alarm(backlog: Backlog, patch: Patch, votes: Floats, doubt: Floats) -> str | None:
    """The reason to search now, if there is one. `votes` and `doubt` are by item."""
    shard = patch.after
    some = np.union1d(shard.votes.item, patch.before.votes.item)
    some = some[backlog.votes[some] >= _SEVERAL]
    information = backlog.information[some] + 1e-9
    surprise = np.abs(backlog.pull[some]) / np.sqrt(information * (1 + information * doubt[some]))
    are_most = backlog.votes[some] > votes[some] / 2
    if np.any(surprise > _VERY_ODD):
        return "an item's latest votes are unlike its others"
    if np.any(are_most & (backlog.votes[some] >= _MANY)):
        return "most votes on an item are new"
    stirs = patch.is_new & np.isin(shard.votes.item, some[are_most | (surprise > _ODD)])
    if shard.votes.user is not None and np.any(shard.per_rater(stirs) >= _SEVERAL):
        return "the same raters are moving several items"
    return None
