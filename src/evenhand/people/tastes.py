"""Each rater's taste for genres, locations and their pairs: a ridge regression on all their votes.

The fit needs only a quick estimate for each vote (`model.taste`). This one is carried through.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from evenhand.arrays import Bools, Floats, Ints
from evenhand.compiled import kernel
from evenhand.model.fitting import Fitted
from evenhand.model.groups import FAMILIES, OVERALL, Layout
from evenhand.model.parts import Parts
from evenhand.model.shards import Shard
from evenhand.model.taste import Residuals
from evenhand.model.variances import Support, marginal
from evenhand.people.sparse import expanded

_USUAL_VARIANCE = 0.2**2
_LEARNING_ROUNDS, _SOLVING_ROUNDS = 4, 6
_LEARNING_VOTES = 1 << 18
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly between whole numbers
_CONVINCING = 3.0  # standard errors
_EFFECT_SD = 0.5  # of one effect's variance around its family's, as a share of it


@dataclass(frozen=True)
class Tags:
    """What raters can have a taste for. Cell c has the entries `starts[c] : starts[c + 1]`."""

    layout: Layout
    starts: Ints
    effect: Ints
    share: Floats

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        log, wanted = fitted.context.log, fitted.model.wanted
        allowed = "taste" not in fitted.context.options.without and fitted.model.census.returning
        places = bool(allowed) and len(log.catalog.location_names) > 1
        layout = Layout.of(log.catalog, log.n_items, "taste" in wanted, places)
        return cls.among(layout, layout.family != OVERALL)

    @classmethod
    def among(cls, layout: Layout, effects: Bools) -> Self:
        entries = np.flatnonzero(effects[layout.entry_effect])
        entries = entries[np.argsort(layout.entry_cell[entries], kind="stable")]
        starts = np.searchsorted(layout.entry_cell[entries], np.arange(layout.cell.max() + 2))
        return cls(layout, starts, layout.entry_effect[entries], layout.entry_share[entries])

    def of_items(self, item: Ints) -> tuple[Ints, Ints, Floats]:
        """Each tag of these items: the index into `item`, the effect and its share."""
        index, entry = expanded(self.starts, self.layout.cell[item])
        return index, self.effect[entry], self.share[entry]

    def by_item(self, by_effect: Floats) -> Floats:
        return self.layout.spread_out(self.layout.to_cells(by_effect))


class Likings(NamedTuple):
    """One entry for each rater and effect that their votes touch."""

    rater: Ints
    effect: Ints
    precision: Floats  # given the rater's offset and other tastes
    said: Floats  # the precision times the taste that the votes point at
    taste: Floats


class _Raters(NamedTuple):
    starts: Ints
    item: Ints
    left: Residuals


def learn_variances(parts: Parts[tuple[Shard, Residuals]], tags: Tags, votes: float) -> Floats:
    """By effect: how far raters differ. Zero for a family in which the log shows no difference."""
    family = tags.layout.family
    variance = np.where(family == OVERALL, 0, _USUAL_VARIANCE)
    if not len(tags.effect):
        return variance
    sample = parts.map(_sample, min(_LEARNING_VOTES / votes, 1))
    for _ in range(_LEARNING_ROUNDS):
        excess, firmness = sample.total(_variance_sums, tags, variance)
        said, proven = firmness * variance + excess, np.zeros(len(family), bool)
        for members in (family == kind for kind in range(1, len(FAMILIES))):
            common = Support.of(0, said[members].sum(), 0, firmness[members].sum())
            proven[members] = common.variance > _CONVINCING * common.error
            usual = float(np.clip(common.variance, 1e-4, 1))
            belief = 2 / (_EFFECT_SD * usual) ** 2
            own = (said[members] + belief * usual) / (firmness[members] + belief)
            variance[members] = np.clip(own, usual / 10, usual * 10)
    return variance * proven


def _sample(part: tuple[Shard, Residuals], share: float) -> _Raters:
    """By user code, so that it does not matter where the shards were cut."""
    shard, left = part
    who = (shard.users() >= 0) & (shard.users() * _GOLDEN % 1 < share)
    rows, starts = shard.per_vote(who), np.append(0, np.cumsum(np.diff(shard.starts)[who]))
    left = Residuals(left.precision[rows], left.pull[rows], left.offset_doubt[who])
    return _Raters(starts, shard.votes.item[rows], left)


def _variance_sums(raters: _Raters, tags: Tags, variance: Floats) -> Floats:
    found, mass, _ = _solved(raters, tags, variance)
    to_offset = raters.left.offset_doubt[found.rater] * mass**2
    lost = np.minimum(to_offset, found.precision)
    evidence = found.precision - lost, found.said - lost * found.taste
    gradient, information = marginal(*evidence, variance[found.effect])
    sums = gradient**2 - information, information**2
    return np.array([np.bincount(found.effect, column, len(variance)) for column in sums], float)


def likings(part: tuple[Shard, Residuals], tags: Tags, variance: Floats) -> tuple[Likings, Floats]:
    """Of a shard's raters. Also what each one's offset gives up to their tastes."""
    found, _, taken = _solved(_Raters(part[0].starts, part[0].votes.item, part[1]), tags, variance)
    return found, taken


def _solved(raters: _Raters, tags: Tags, variance: Floats) -> tuple[Likings, Floats, Floats]:
    starts, item, left = raters
    cell = tags.layout.cell[item]
    room = int(np.diff(tags.starts)[cell].sum())
    codes, sums = np.empty((room, 2), np.int32), np.zeros((room, 6), np.float32)
    taken, slot = np.zeros(len(starts) - 1), np.full(len(variance), -1)
    lists = tags.starts, tags.effect, tags.share
    used = _solve(starts, cell, *lists, *left, variance, slot, codes, sums, taken)
    rater, effect = codes[:used].T.copy()
    return Likings(rater, effect, *sums[:used, :3].T.copy()), sums[:used, _MASS], taken


_PRECISION, _SAID, _TASTE, _PULL, _MASS, _BOUND = range(6)


@kernel
def _solve(
    starts: Ints,
    cell: Ints,
    cell_starts: Ints,
    effect: Ints,
    share: Floats,
    precision: Floats,
    pull: Floats,
    offset_doubt: Floats,
    variance: Floats,
    slot: Ints,
    codes: Ints,
    sums: Floats,
    taken: Floats,
) -> int:
    """Jacobi's iteration, rater by rater. It divides by row sums, so it cannot overshoot."""
    used = 0
    for r in range(len(starts) - 1):
        first = used
        for v in range(starts[r], starts[r + 1]):
            whole = 0.0
            for k in range(cell_starts[cell[v]], cell_starts[cell[v] + 1]):
                whole += share[k]
            for k in range(cell_starts[cell[v]], cell_starts[cell[v] + 1]):
                if slot[effect[k]] < first:
                    slot[effect[k]], codes[used, 0], codes[used, 1] = used, r, effect[k]
                    used += 1
                s = slot[effect[k]]
                sums[s, _PULL] += share[k] * pull[v]
                sums[s, _MASS] += share[k] * precision[v]
                sums[s, _PRECISION] += share[k] * share[k] * precision[v]
                sums[s, _BOUND] += share[k] * whole * precision[v]
        for turn in range(_SOLVING_ROUNDS):
            for s in range(first, used):
                sums[s, _SAID] = sums[s, _PULL] + sums[s, _MASS] * taken[r]
            for v in range(starts[r], starts[r + 1] if turn else starts[r]):
                liked = 0.0
                for k in range(cell_starts[cell[v]], cell_starts[cell[v] + 1]):
                    liked += share[k] * sums[slot[effect[k]], _TASTE]
                for k in range(cell_starts[cell[v]], cell_starts[cell[v] + 1]):
                    sums[slot[effect[k]], _SAID] -= share[k] * precision[v] * liked
            taken[r] = 0.0
            for s in range(first, used):
                free, taste, gradient = variance[codes[s, 1]], sums[s, _TASTE], sums[s, _SAID]
                sums[s, _SAID] = gradient + sums[s, _PRECISION] * taste
                sums[s, _TASTE] = taste + (free * gradient - taste) / (1 + free * sums[s, _BOUND])
                taken[r] += offset_doubt[r] * sums[s, _MASS] * sums[s, _TASTE]
    return used
