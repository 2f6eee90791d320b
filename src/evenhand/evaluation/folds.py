"""Logs paired with the answers that a method should find in them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.errors import EvenhandError
from evenhand.methods.moments import item_moments, mass
from evenhand.votes.table import VoteLog, Votes

FOLDS = 3
FEWEST_ITEMS = 3
# Votes to keep, and the fewest an item needs for that: from a busy site down to a review panel.
_DEPTHS = ((5, 10), (3, 6), (2, 3), (1, 2))
_AMPLE_ITEMS, _USABLE_ITEMS = 100, 30
# With ten times the kept votes, the hidden mean's own noise is a ninth of the kept mean's.
_AMPLE_RATIO = 10


@dataclass(frozen=True)
class Hiding:
    """Items with at least `enough` votes are tested, from `keep` of their votes."""

    keep: int
    enough: int


@dataclass(frozen=True)
class Fold:
    log: VoteLog  # what the methods may see
    items: Ints  # the codes of the items under test
    target: Floats  # by tested item
    floor: Floats  # by tested item: the squared error left to a mean of endlessly many votes


def plan_hiding(log: VoteLog, keep: int | None = None, enough: int | None = None) -> Hiding:
    """Fill in what the user left open: as many hidden votes as still leaves ample items."""
    if keep is not None and keep < 1:
        raise EvenhandError("--keep must be at least 1.")
    if enough is not None and enough <= (keep or 1):
        raise EvenhandError("--enough must be above the votes kept, so that some are hidden.")
    votes = _weighty(log).votes
    _, owner, size = _ballots(votes)
    totals = np.sort(np.bincount(owner, size, log.n_items))[::-1]

    def reaching(least: int) -> int:
        return int(np.sum(totals >= least))

    usable = max(min(_USABLE_ITEMS, reaching(2) / 2), FEWEST_ITEMS)
    if keep is None:
        fitting = [
            (kept, least)
            for kept, least in _DEPTHS
            if (reaching(least) >= usable if enough is None else enough >= least)
        ]
        keep, fewest = fitting[0] if fitting else _DEPTHS[-1]
    else:
        fewest = 2 * keep if reaching(2 * keep) >= usable else keep + 1
    if enough is None and reaching(fewest) >= FEWEST_ITEMS:
        wanted = max(min(_AMPLE_ITEMS, int(0.8 * reaching(fewest))), FEWEST_ITEMS)
        enough = int(min(totals[wanted - 1], _AMPLE_RATIO * keep))
    enough = enough or fewest
    if reaching(enough) < FEWEST_ITEMS:
        raise EvenhandError(
            f"Hiding votes needs {FEWEST_ITEMS} items with {enough} or more votes, and this log has"
            f" {reaching(enough)}. If the true scores are known, give them with --truth."
        )
    return Hiding(keep, enough)


def hide_votes(log: VoteLog, hiding: Hiding, rng: np.random.Generator) -> Iterator[Fold]:
    """Split the tested items in three. Each fold in turn keeps a few random votes an item.

    All other items keep theirs. The target is the mean of the hidden votes. Replaced votes are
    dropped, and repeats that share one vote stay together, so that none gives away its twin.
    """
    log = _weighty(log)
    ballot, owner, size = _ballots(log.votes)
    totals = np.bincount(owner, size, log.n_items).astype(np.int64)
    by_item = np.argsort(owner, kind="stable")
    ends, starts = np.cumsum(size[by_item]), np.cumsum(totals) - totals
    variance = np.nan_to_num(item_moments(log).sample_sd ** 2)
    tested = rng.permutation(np.flatnonzero(totals >= hiding.enough))
    for items in np.array_split(tested, FOLDS):
        places = starts[items, None] + _distinct_places(totals[items], hiding.keep, rng)
        drawn = by_item[np.searchsorted(ends, places.ravel(), side="right")]
        kept = np.where(np.isin(owner, items), np.bincount(drawn, minlength=len(size)) / size, 1)
        hidden = item_moments(_part(log, 1 - kept[ballot]))
        floor = variance[items] / hidden.size[items]
        yield Fold(_part(log, kept[ballot]), items, hidden.mean[items], floor)


def against_truth(log: VoteLog, truth: Floats) -> Fold:
    """All the votes, beside true scores by item code, which are NaN where unknown."""
    moments = item_moments(log)
    items = np.flatnonzero(~np.isnan(truth) & (moments.size > 0))
    if len(items) < FEWEST_ITEMS:
        raise EvenhandError(
            f"Only {len(items)} items have both votes and a true score; {FEWEST_ITEMS} are needed."
            " Do the ids in the two files match?"
        )
    variance = moments.sample_sd**2
    known = ~np.isnan(variance)
    variance[~known] = variance[known].mean() if known.any() else np.nan
    # What sampling does not explain of the mean's error is bias, which more votes would not cure.
    floor = (moments.mean - truth)[items] ** 2 - variance[items] / moments.size[items]
    return Fold(log, items, truth[items], floor)


def _weighty(log: VoteLog) -> VoteLog:
    return log.select(mass(log.votes) > 0)


def _ballots(votes: Votes) -> tuple[Ints, Ints, Ints]:
    """Group rows that share one vote. Returns each row's group, and each group's item and votes."""
    first = votes.share == 1
    first[:1] = True
    for codes in (votes.user, votes.item, votes.world):
        if codes is not None:
            first[1:] |= codes[1:] != codes[:-1]
    ballot = np.cumsum(first) - 1
    size = np.maximum(np.rint(np.bincount(ballot, votes.counted())), 1).astype(np.int64)
    return ballot, votes.item[first], size


def _distinct_places(totals: Ints, keep: int, rng: np.random.Generator) -> Ints:
    """`keep` different numbers below each total, by Floyd's method, which never lists them all."""
    places = np.empty((len(totals), keep), np.int64)
    for drawn in range(keep):
        top = totals - keep + drawn
        place = rng.integers(top + 1)
        places[:, drawn] = np.where((places[:, :drawn] == place[:, None]).any(axis=1), top, place)
    return places


def _part(log: VoteLog, fraction: Floats) -> VoteLog:
    """That fraction of each row. Only a row with a count can be split."""
    votes = log.votes
    if votes.count is not None:
        votes = replace(votes, count=(votes.count * fraction).round(6))
    return replace(log, votes=votes.take(fraction > 0))
