"""Fake voters, added to any table with the columns user, item and rating, and perhaps time."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from evenhand.arrays import Floats, Ints
from evenhand.errors import EvenhandError, check_choice

SPAM = ("random", "lookalike", "constant", "reversed")
DIRECTIONS = ("up", "down")


@dataclass(frozen=True)
class Attack:
    votes: pl.DataFrame  # the log's votes, then the fake ones; user ids are text
    users: list[str]  # the fake accounts
    items: list[str]  # a ring's targets


class _Log:
    """What an attacker can see of a site."""

    def __init__(self, votes: pl.DataFrame, seed: int) -> None:
        self.votes, self.rng = votes, np.random.default_rng(seed)
        self.ids = votes["item"].unique().sort()
        self.item: Ints = votes["item"].rank("dense").to_numpy().astype(np.intp) - 1
        self.rating: Floats = votes["rating"].cast(pl.Float64).to_numpy()
        self.levels = np.unique(self.rating)
        self.count = np.bincount(self.item)
        self._by_item = np.argsort(self.item, kind="stable")
        self._first = np.cumsum(self.count) - self.count

    def choose(self, accounts: int, each: int, appeal: Floats) -> tuple[Ints, Ints]:
        """The account and the item of each vote. No account takes an item twice."""
        if each > np.count_nonzero(appeal):
            raise EvenhandError(f"The log has too few items for {each} more votes an account.")
        chances = appeal / appeal.sum()
        items = [self.rng.choice(len(appeal), each, False, chances) for _ in range(accounts)]
        return np.repeat(np.arange(accounts), each), np.concatenate(items)

    def copied(self, item: Ints) -> Floats:
        """For each item, one of its real votes."""
        return self.rating[self._by_item[self._first[item] + self.rng.integers(self.count[item])]]

    def times(self, votes: int) -> Floats:
        if "time" not in self.votes.columns:
            return np.zeros(votes)
        return self.rng.choice(self.votes["time"].to_physical().cast(pl.Float64).to_numpy(), votes)

    def joined_by(
        self, name: str, account: Ints, item: Ints, rating: Floats, time: Floats, targets: Ints
    ) -> Attack:
        users = pl.Series([f"{name}{k + 1}" for k in range(account.max() + 1)])
        votes = self.votes.with_columns(pl.col("user").cast(pl.String))
        if votes["user"].is_in(users.implode()).any():
            raise EvenhandError(f"The log already has users named {name}1, ...: give another name.")
        if votes["rating"].dtype == pl.String:
            votes = votes.with_columns(pl.col("rating").cast(pl.Float64))
        fake = pl.DataFrame(
            {"user": users.gather(account), "item": self.ids.gather(item), "rating": rating}
        )
        if "time" in votes.columns:
            fake = fake.with_columns(time=time.astype(np.int64))
        fake = fake.cast({column: votes[column].dtype for column in fake.columns})
        ids = self.ids.gather(targets).cast(pl.String).to_list()
        return Attack(pl.concat([votes, fake], how="diagonal"), users.to_list(), ids)


def add_spam(
    votes: pl.DataFrame,
    kind: str = "random",
    *,
    share: float = 0.2,
    votes_each: int = 40,
    popular: bool = True,
    level: float | None = None,
    name: str | None = None,
    seed: int = 0,
) -> Attack:
    """Add `share` more votes, from accounts that each vote on `votes_each` items.

    random picks any level evenly, and lookalike as often as the site's voters do. constant keeps
    to `level`, or to one drawn for each account. reversed mirrors a real vote on the item.
    Items are chosen as often as real voters choose them, or evenly if not `popular`.
    """
    check_choice("kind of spam", kind, SPAM)
    if share <= 0 or votes_each < 1:
        raise EvenhandError("share and votes_each must be above 0.")
    log = _Log(votes, seed)
    accounts = max(round(share * len(votes) / votes_each), 1)
    account, item = log.choose(accounts, votes_each, log.count ** float(popular))
    if kind == "constant":
        rating = log.rng.choice(log.levels if level is None else [level], accounts)[account]
    elif kind == "reversed":
        rating = log.levels[::-1][np.searchsorted(log.levels, log.copied(item))]
    else:
        rating = log.rng.choice(log.levels if kind == "random" else log.rating, len(item))
    return log.joined_by(name or kind, account, item, rating, log.times(len(item)), item[:0])


def add_ring(
    votes: pl.DataFrame,
    accounts: int = 15,
    items: int = 10,
    direction: str = "up",
    *,
    cover: int = 20,
    reach: float = 1.0,
    mixed: bool = False,
    target_votes: tuple[int, int] = (10, 40),
    within: float | None = None,
    name: str = "ring",
    seed: int = 0,
) -> Attack:
    """Add accounts that give the same weak items the top vote, or strong ones the bottom vote.

    Targets come from the weakest (or strongest) third of the items with `target_votes` votes. Each
    account hits a share `reach` of them, with either of the two outer levels if `mixed`, and copies
    a real vote on `cover` other items. In a log with times, the hits can fall `within` one span.
    """
    check_choice("direction", direction, DIRECTIONS)
    if min(accounts, round(reach * items)) < 1 or reach > 1 or cover < 0:
        raise EvenhandError("A ring needs an account that hits an item, and a reach of at most 1.")
    log, sign = _Log(votes, seed), 1 if direction == "up" else -1
    eligible = np.flatnonzero((target_votes[0] <= log.count) & (log.count <= target_votes[1]))
    if len(eligible) < items:
        raise EvenhandError(
            f"Only {len(eligible)} items have the votes that target_votes asks for."
        )
    mean = (np.bincount(log.item, log.rating) / log.count)[eligible]
    weak = eligible[np.argsort(sign * mean, kind="stable")[: max(len(eligible) // 3, items)]]
    targets = np.sort(log.rng.choice(weak, items, replace=False))
    is_target = np.isin(np.arange(len(log.count)), targets)

    account, item = log.choose(accounts, round(reach * items), is_target * 1.0)
    rating = log.rng.choice(log.levels[::-sign][: 1 + mixed], len(item))
    time = log.times(len(item))
    if within is not None:
        time = time[0] + within * log.rng.random(len(item))
    hiding, other = log.choose(accounts, cover, log.count * ~is_target * 1.0)
    account, item = np.append(account, hiding), np.append(item, other)
    rating = np.append(rating, log.copied(other))
    return log.joined_by(
        name, account, item, rating, np.append(time, log.times(len(other))), targets
    )
