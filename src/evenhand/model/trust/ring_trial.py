"""Is a block of suspects a ring? It must pass three tests, each charged for the search.

Its members meet on its items more often than their activity explains, which a minority taste
does not. They are all but unanimous, and far from the items' other voters, which fans are not.
And their own habits elsewhere do not explain that, as those of generous raters would.
"""

from math import lgamma
from typing import NamedTuple

import numpy as np

from evenhand.arrays import Bools, Floats, Ints
from evenhand.model.trust.ballots import Totals
from evenhand.model.trust.ring_search import LEAST_ITEMS, LEAST_MEMBERS, MOST_RATE

LEAST_FILL = 0.25  # of the members, who must hit an item
_ROUNDS = 4
_OBEDIENCE = 0.97  # the chance that a member's vote on a target is a hit
_UNANIMOUS = 0.85
_LEAST_EXCESS = 0.45  # of the members' share of hits, over what honest votes would give
_LEAST_GAP = 0.9  # between members and others, in standard deviations of the log's votes
_PRESUMPTION = 4.0  # of innocence, as log odds
_RELIEF = 0.35  # of the charge for meeting, at most, that votes far apart can pay
_MOST_HASTY = 4  # members whose timing counts: news brings honest crowds together too
_CHANCE_MEETINGS = 4.0
_MOST_KINSHIP = 8.0  # rings aim at related items too, such as one seller's
_POOLED_VOTES = 5.0  # with which an item's rate leans on the block's
_USUAL_HITS = 3.0  # with which a rater's habit leans on the crowd's


class Rows(NamedTuple):
    """The votes on some items. The last three describe each vote's rater over the whole log."""

    item: Ints
    user: Ints  # -1 for those who cannot be accused
    level: Ints
    hit: Bools
    time: Floats
    votes: Floats
    hits: Floats
    usual_hits: Floats  # that the crowd would have made on the same items


class Verdict(NamedTuple):
    direction: str
    items: Ints
    users: Ints
    trust: Floats  # by member
    votes: int


def usual_rates(totals: Totals, items: Ints) -> Floats:
    """The crowd's chance of a hit on each."""
    prior = _POOLED_VOTES * totals.all_hits / totals.all_votes
    return (totals.hits[items] + prior) / (totals.votes[items] + _POOLED_VOTES)


class _Block:
    """Members and targets, each a mask over the raters and items of some rows."""

    def __init__(self, rows: Rows, suspects: Ints, totals: Totals) -> None:
        self.rows, self.totals = rows, totals
        self.items, self.item = np.unique(rows.item, return_inverse=True)
        self.users, first, self.rater = np.unique(rows.user, True, True)
        self.activity = rows.votes[first] / totals.all_votes
        self.hits, self.usual_hits = rows.hits[first], rows.usual_hits[first]
        self.usual = usual_rates(totals, rows.item)
        self.popularity = totals.votes[self.items]
        self.meeting = np.minimum(self.activity[self.rater] * self.popularity[self.item], 1)
        self.votes, self.target = rows.votes[first], np.ones(len(self.items), bool)
        # The search saw only a sample of a large ring.
        hits = self.by_rater(rows.hit)
        least = hits[np.isin(self.users, suspects)].min().clip(min=LEAST_ITEMS)
        self.member = (hits >= least) & (self.users >= 0)
        self.odds = np.zeros(len(self.users))

    def by_item(self, values: Floats | Bools) -> Floats:
        return np.bincount(self.item, values, len(self.items))

    def by_rater(self, values: Floats | Bools) -> Floats:
        """Summed over the votes on targets."""
        return np.bincount(self.rater, values * self.target[self.item], len(self.users))

    def cells(self) -> tuple[Bools, Bools]:
        """The votes on targets: the members', and the others'."""
        inside, aimed = self.member[self.rater], self.target[self.item]
        return inside & aimed, ~inside & aimed

    def rates(self) -> Floats:
        """By item: the share of hits among its other voters."""
        outside = ~self.member[self.rater]
        hits, votes = self.by_item(outside & self.rows.hit), self.by_item(outside)
        pooled = (hits[self.target].sum() + 0.5) / (votes[self.target].sum() + 1)
        return (hits + _POOLED_VOTES * pooled) / (votes + _POOLED_VOTES)

    def expected(self) -> Floats:
        """By vote: the chance of a hit, from the other voters and the rater's habit elsewhere."""
        elsewhere = self.hits - self.by_rater(self.rows.hit) + _USUAL_HITS
        usually = self.usual_hits - self.by_rater(self.usual) + _USUAL_HITS
        habit = np.divide(elsewhere, usually, out=np.ones(len(usually)), where=self.users >= 0)
        # As a power, so that a habit can raise a chance close to 1 but not beyond.
        return np.minimum(1 - (1 - self.rates()[self.item]) ** habit[self.rater], 0.99)

    def attendance(self) -> Floats:
        """By rater: the log likelihood ratio of which targets they voted on."""
        targets = self.target.sum()
        fill = (self.cells()[0].sum() + 0.5) / (self.member.sum() * targets + 1)
        absent = targets - self.by_rater(np.ones(len(self.item)))
        usually = np.minimum(self.activity * self.popularity[self.target].mean(), fill)
        present = self.by_rater(np.log(fill / self.meeting))
        return present + absent * np.log((1 - fill) / (1 - usually))  # type: ignore[no-any-return]

    def choose_targets(self) -> None:
        inside = self.member[self.rater]
        hits, votes = self.by_item(inside & self.rows.hit), self.by_item(inside)
        self.target = (hits >= max(LEAST_FILL * self.member.sum(), 2)) & (hits >= 0.7 * votes)
        self.target &= self.rates() < MOST_RATE
        if self.target.any():  # a few members may share an item of their cover
            self.target &= hits >= 0.45 * np.median(hits[self.target])

    def choose_members(self) -> None:
        expected, hit = self.expected(), self.rows.hit
        values = np.where(hit, _OBEDIENCE / expected, (1 - _OBEDIENCE) / (1 - expected))
        prior = np.log(self.member.sum() / self.totals.raters)
        self.odds = self.attendance() + self.by_rater(np.log(values)) + prior
        self.member = (self.odds > 0) & (self.by_rater(hit) >= LEAST_ITEMS) & (self.users >= 0)

    def is_large_enough(self) -> bool:
        return bool(self.member.sum() >= LEAST_MEMBERS and self.target.sum() >= LEAST_ITEMS)


def verdict_on(
    suspects: Ints, rows: Rows, shared_items: int, totals: Totals, level_sd: float
) -> Verdict | None:
    """`rows` are the votes on the items that the suspects hit together. `shared_items` counts
    those on which they meet, with any vote."""
    block = _Block(rows, suspects, totals)
    for _ in range(_ROUNDS):
        before = block.member
        for choose in block.choose_targets, block.choose_members:
            choose()
            if not block.is_large_enough():
                return None
        if np.array_equal(before, block.member):
            break
    apart = _standing_apart(block, shared_items, level_sd)
    if apart <= 0 or not _meets_too_often(block, apart):
        return None
    trust = np.exp(-np.logaddexp(0, block.odds[block.member]))
    found = block.items[block.target], block.users[block.member], trust
    return Verdict(totals.side.direction, *found, int(block.cells()[0].sum()))


def _standing_apart(block: _Block, shared_items: int, level_sd: float) -> float:
    """The log likelihood ratio that the members vote unlike the others, less the charge."""
    (inside, outside), rows = block.cells(), block.rows
    votes, others = int(inside.sum()), int(outside.sum())
    if not others:
        return 0.0
    share, expected = float(rows.hit[inside].mean()), float(block.expected()[inside].mean())
    gap = abs(rows.level[inside].mean() - rows.level[outside].mean())
    if share < _UNANIMOUS or share - expected < _LEAST_EXCESS or gap < _LEAST_GAP * level_sd:
        return 0.0
    pooled = (share * votes + expected * others) / (votes + others)
    evidence = votes * _divergence(share, pooled) + others * _divergence(expected, pooled)
    # Any of those who met as often could have been picked for their votes, on any shared item.
    met = block.by_rater(np.ones(len(block.item)))
    eligible = int(np.count_nonzero(met >= met[block.member].min()))
    charge = _log_choices(eligible, int(block.member.sum())) + _log_choices(
        shared_items, int(block.target.sum())
    )
    return evidence - charge - float(np.log(block.totals.items)) - _PRESUMPTION


def _meets_too_often(block: _Block, apart: float) -> bool:
    members, totals = int(block.member.sum()), block.totals
    evidence = block.attendance()[block.member].sum()
    evidence += min(members - 1, _MOST_HASTY) * _haste(block)
    # Being fans would explain some of the meetings, but not votes that are worlds apart.
    evidence -= max((block.cells()[0].sum() - members) * _kinship(block) - apart / 2, 0)
    # The longer a history beside the hits, the less likely that it was made as cover.
    evidence -= np.log(block.votes / block.by_rater(block.rows.hit).clip(1))[block.member].sum()
    charge = _log_choices(totals.raters, members) + _log_choices(
        totals.items, int(block.target.sum())
    )
    return bool(evidence + _RELIEF * min(apart, charge) > charge)


def _kinship(block: _Block) -> float:
    """The logarithm of how much likelier than chance the other voters of one target are to vote
    on another. The parts of a series draw the same people, with no plot behind it."""
    others = block.cells()[1] & (block.rows.user >= 0)
    rater, item = block.rater[others], block.item[others]
    more = block.by_rater(np.ones(len(block.item)))[rater] - 1
    elsewhere = block.popularity[block.target].sum() - block.popularity[item]
    by_chance = np.minimum(block.activity[rater] * elsewhere, int(block.target.sum()) - 1)
    ratio = (more.sum() + _CHANCE_MEETINGS) / (by_chance.sum() + _CHANCE_MEETINGS)
    return float(np.log(np.clip(ratio, 1, _MOST_KINSHIP)))


def _haste(block: _Block) -> float:
    """Minus the logarithm of the share of the others' votes that fell among the members' in time.

    It counts once for each member, not for each vote: honest raters vote in sittings too.
    """
    timed = ~np.isnan(block.rows.time)
    inside, outside = (cells & timed for cells in block.cells())
    if not inside.any():
        return 0.0
    first, last = np.full(len(block.items), np.inf), np.full(len(block.items), -np.inf)
    np.minimum.at(first, block.item[inside], block.rows.time[inside])
    np.maximum.at(last, block.item[inside], block.rows.time[inside])
    item, time = block.item[outside], block.rows.time[outside]
    among = np.count_nonzero((first[item] <= time) & (time <= last[item]))
    return float(np.log((len(time) + 1) / (among + 1)) * inside.sum() / block.cells()[0].sum())


def _divergence(share: float, chance: float) -> float:
    return sum(p * float(np.log(p / q)) for p, q in ((share, chance), (1 - share, 1 - chance)) if p)


def _log_choices(among: float, chosen: float) -> float:
    among = max(among, chosen)
    return lgamma(among + 1) - lgamma(chosen + 1) - lgamma(among - chosen + 1)
