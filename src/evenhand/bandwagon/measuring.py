"""Three ways from votes to λ by stretch of positions.

Each takes the stretch of every vote (−1 where it does not bear on λ) and their number, and returns
the estimates with their precision matrix. All rest on E[vote] = λ·p + (1 − λ)·shown, which holds
for stars as it does for thumbs.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import optimize, sparse

from evenhand.arrays import Bools, Floats, Ints, sums_by
from evenhand.bandwagon import likelihood

_PRIOR_VOTES = 10  # that a stretch borrows from the others when its noise is estimated
_TINY = 1e-12
SMALLEST_CELL = 4  # votes; with fewer, two worlds would too often not meet


@dataclass(frozen=True)
class Sightings:
    """Votes by item, world and time, on a scale from 0 to 1."""

    item: Ints
    world: Ints
    time: Floats
    position: Ints  # one more than the votes before it
    vote: Floats
    shown: Floats  # NaN where the voter saw nothing
    average: Floats  # the same, but in a blind world what would have been shown
    weight: Floats
    # Set by `contrasted`:
    cell: Ints
    lead: Floats  # of the vote's world over its cell, in the averages as the cell began

    @property
    def sighted(self) -> Bools:
        return np.asarray(~np.isnan(self.shown))

    def take(self, keep: Bools) -> Self:
        return type(self)(**{name: values[keep] for name, values in vars(self).items()})


def contrasted(seen: Sightings) -> Sightings:
    """The votes that can be set against another world's, with their `cell` and `lead`.

    A cell is a few consecutive votes on one item, whatever their worlds; simultaneous votes stay
    together. Within it, only chance decided who got which world, so quality cancels however it
    moves. A cell's votes take one position: that of the votes with the largest leads.
    """
    seen = seen.take(~np.isnan(seen.average) & ~np.isnan(seen.time))
    run = seen.item.astype(np.int64) << 32 | seen.world
    worlds = np.bincount(np.unique(run) >> 32)[seen.item]
    order = np.lexsort((seen.time, seen.item))
    item, time = seen.item[order], seen.time[order]
    new_moment = (np.diff(item, prepend=-1) != 0) | (np.diff(time, prepend=np.nan) != 0)
    moment = np.maximum.accumulate(np.where(new_moment, np.arange(len(item)), 0))
    cell = np.empty(len(item), np.int64)
    size = np.maximum(worlds[order], SMALLEST_CELL)
    cell[order] = moment - (moment - np.searchsorted(item, item)) % size

    # A world's average as the cell began owes nothing to the votes within the cell.
    enters = (np.diff(run, prepend=-1) != 0) | (np.diff(cell, prepend=-1) != 0)
    opening = seen.average[enters][np.cumsum(enters) - 1]
    lead = _less_cell_mean(opening, cell, seen.weight)
    say = seen.weight * seen.sighted * (lead**2 + _TINY)
    total = sums_by(cell, say)[cell]
    position = sums_by(cell, say * seen.position)[cell] / np.where(total > 0, total, 1)
    seen = replace(seen, position=np.rint(position).astype(np.int64), cell=cell, lead=lead)
    return seen.take((total > 0) & (np.bincount(cell, enters)[cell] > 1))


def _less_cell_mean(values: Floats, cell: Ints, weight: Floats) -> Floats:
    return values - sums_by(cell, weight * values)[cell] / sums_by(cell, weight)[cell]


def by_contrast(seen: Sightings, stretch: Ints, stretches: int) -> tuple[Floats, Floats]:
    """Regress votes on the averages shown, within cells, with the lead as the instrument.

    A blind vote fits the same equation if it is taken to have been shown itself.
    """
    cell, weight = seen.cell, seen.weight
    vote = _less_cell_mean(seen.vote, cell, weight)
    shown = _less_cell_mean(np.where(seen.sighted, seen.shown, seen.vote), cell, weight)
    leverage = weight * seen.lead**2
    spread = np.maximum(sums_by(stretch, leverage, stretches), _TINY)
    strength, response = (
        sums_by(stretch, weight * seen.lead * x, stretches) for x in (shown, vote)
    )
    # Residuals are taken about one pull for all, lest a stretch's luck narrow its own interval.
    overall = np.clip(response.sum() / max(float(strength.sum()), _TINY), 0, 1)
    # Taking out its cell's mean shrinks a residual by its share of the cell.
    squares = (vote - overall * shown) ** 2 / (1 - weight / sums_by(cell, weight)[cell])
    noise = _noise(stretch, leverage, squares, stretches)
    position = sums_by(stretch, weight * seen.position) / sums_by(stretch, weight)
    expected = _expected_strength(strength, spread, position)
    pull = overall + (response - overall * strength) / expected
    return 1 - pull, np.diag(expected**2 / (spread * noise))


def _expected_strength(strength: Floats, spread: Floats, position: Floats) -> Floats:
    """How well the lead foretells the average shown, as a smooth function of position.

    A stretch's own figure shares its luck with the votes, above all with blind ones. Weighting by
    it would favour the stretches that happen to look herded.
    """
    root = np.sqrt(spread)
    basis = np.column_stack([np.ones(len(root)), 1 / position, np.log(position)]) * root[:, None]
    expected = root * (basis @ np.linalg.lstsq(basis, strength / root)[0])
    return np.where(np.abs(expected) < _TINY, _TINY, expected)


def _noise(stretch: Ints, leverage: Floats, squares: Floats, stretches: int) -> Floats:
    """Each stretch's mean squared residual among the votes that decide its slope.

    Where few votes decide it, theirs is too rough, so it leans on that of all stretches.
    """
    total = np.maximum(sums_by(stretch, leverage, stretches), _TINY)
    own = sums_by(stretch, leverage * squares, stretches) / total
    votes = total**2 / np.maximum(sums_by(stretch, leverage**2, stretches), _TINY)
    overall = own @ votes / max(votes.sum(), _TINY)
    noise = (votes * own + _PRIOR_VOTES * overall) / (votes + _PRIOR_VOTES)
    # One vote's worth of the largest possible noise, lest unanimous votes claim certainty.
    return np.asarray(noise + 0.25 / (1 + votes.sum()))


def with_p_plugged_in(seen: Sightings, stretch: Ints, stretches: int) -> tuple[Floats, Floats]:
    """Equation 18, with the mean of all an item's votes for its p, and λ within [0, 1]."""
    p = sums_by(seen.item, seen.weight * seen.vote)[seen.item]
    gap = p / sums_by(seen.item, seen.weight)[seen.item] - seen.shown
    rows = np.flatnonzero((stretch >= 0) & (np.abs(gap) > 1e-6))
    rows = rows[np.argsort(stretch[rows], kind="stable")]
    vote, shown, weight = seen.vote[rows], seen.shown[rows], seen.weight[rows]
    gap, stretch = gap[rows], stretch[rows]
    offsets = np.column_stack([shown, shown - 1]) / gap[:, None]
    weights = np.column_stack([vote, 1 - vote]) * weight[:, None]
    starts = 2 * np.searchsorted(stretch, np.arange(stretches + 1))
    lambdas = np.nan_to_num(likelihood.peaks_by_group(offsets.ravel(), weights.ravel(), starts))
    expected = np.clip(shown + lambdas[stretch] * gap, 0.01, 0.99)
    variance = expected * (1 - expected)
    leverage = weight * gap**2 / variance
    noise = _noise(stretch, leverage, (vote - expected) ** 2 / variance, stretches)
    return lambdas, np.diag(sums_by(stretch, leverage, stretches) / noise)


def with_p_integrated(seen: Sightings, stretch: Ints, stretches: int) -> tuple[Floats, Floats]:
    """Integrate each item's p out of vote − (1 − λ)·shown = λ·p + noise.

    The prior and the noise are taken as normal, with their variances learned. The estimate then
    leans on second moments alone, so a prior of another shape cannot pass for herding.
    """
    group = np.where(stretch >= 0, stretch, stretches)  # the last has λ = 1
    item = np.unique(seen.item, return_inverse=True)[1]
    centre = np.average(seen.vote, weights=seen.weight)
    unit = max(float(np.sqrt(np.cov(seen.vote, aweights=seen.weight, ddof=0))), 1e-6)
    vote = (seen.vote - centre) / unit
    shown = np.where(stretch >= 0, (seen.shown - centre) / unit, 0)
    model = _MixedModel(item, group, vote, shown, seen.weight, stretches + 1)

    start = np.concatenate([np.ones(stretches), np.zeros(stretches + 1), [-1.5]])
    bounds = [(-3, 5)] * stretches + [(-6, 3)] * (stretches + 1) + [(-8, 3)]
    options = {"ftol": 1e-13, "gtol": 1e-6, "maxiter": 1000}
    fitted = optimize.minimize(model.cost, start, jac=True, bounds=bounds, options=options).x
    bend = optimize.approx_fprime(fitted, lambda at: model.cost(at)[1], 1e-6)
    bend = (bend + bend.T) / 2
    # The noises and the prior's width are free too, though never beyond their bounds.
    free = bend[stretches:, stretches:] + 0.1 * np.eye(stretches + 2)
    across = bend[:stretches, stretches:]
    precision = bend[:stretches, :stretches] - across @ np.linalg.solve(free, across.T)
    values, vectors = np.linalg.eigh(precision)
    precision = vectors * np.maximum(values, 1e-3) @ vectors.T

    # Noise varies between items, and may be largest just where λ is measured best.
    lambdas, used = fitted[:stretches], stretch >= 0
    gap = (model.qualities(fitted)[0][item] - shown)[used]
    stretch, weight = stretch[used], seen.weight[used]
    squares = ((vote - shown)[used] - lambdas[stretch] * gap) ** 2
    noise = _noise(stretch, weight * gap**2, squares, stretches)
    excess = np.sqrt(np.maximum(noise / np.exp(fitted[stretches : 2 * stretches]), 1))
    return lambdas, precision / np.outer(excess, excess)


class _MixedModel:
    """The restricted likelihood, from sums by item and group of votes.

    Its parameters are λ for all groups but the last, the log noise variance of every group, and
    the log variance of p.
    """

    def __init__(
        self, item: Ints, group: Ints, vote: Floats, shown: Floats, weight: Floats, groups: int
    ) -> None:
        step = vote - shown
        self.count, self.step, self.shown = (
            sparse.csr_array((weight * x, (item, group)), shape=(item.max() + 1, groups))
            for x in (1.0, step, shown)
        )
        self.votes, self.steps2, self.cross, self.shown2 = (
            sums_by(group, weight * x, groups) for x in (1.0, step**2, step * shown, shown**2)
        )

    def _unpack(self, parameters: Floats) -> tuple[Floats, Floats, float]:
        split = len(self.votes) - 1
        lambdas = np.append(parameters[:split], 1)
        return lambdas, np.exp(-parameters[split:-1]), float(np.exp(parameters[-1]))

    def qualities(self, parameters: Floats) -> tuple[Floats, Floats, float, Floats]:
        """The posterior mean and variance of each p, the cost of integrating, and its slope by
        item with respect to the log variance of p."""
        lambdas, sharp, width = self._unpack(parameters)
        information = self.count @ (sharp * lambdas**2)
        evidence = self.step @ (sharp * lambdas) + self.shown @ (sharp * lambdas**2)
        shrink = 1 / (1 + width * information)
        total = information @ shrink  # the precision of the prior's mean
        centre = evidence @ shrink / total
        mean = shrink * (centre + width * evidence)
        variance = width * shrink + shrink**2 / total
        cost = -np.log(shrink).sum() + np.log(total) - width * shrink @ evidence**2
        surprise = (evidence - information * centre) * shrink
        known = information * shrink
        slope = width * (known - surprise**2 - known**2 / total)
        return mean, variance, float(cost - total * centre**2) / 2, slope / 2

    def cost(self, parameters: Floats) -> tuple[float, Floats]:
        """Minus the log-likelihood, and its gradient."""
        lambdas, sharp, _ = self._unpack(parameters)
        mean, variance, cost, by_width = self.qualities(parameters)
        # Each stretch's noise borrows a little from the votes' overall variance, which is 1.
        votes, squares = self.votes + 1, self.steps2 + 1
        cost += float(sharp @ (squares + 2 * lambdas * self.cross + lambdas**2 * self.shown2)) / 2
        cost -= float(votes @ np.log(sharp)) / 2
        # The gradient is that of the squared residuals, expected under the posterior of p.
        gaps2 = self.shown2 - 2 * (mean @ self.shown) + (mean**2 + variance) @ self.count
        along = mean @ self.step - self.cross
        by_lambda = sharp * (lambdas * gaps2 - along)
        by_noise = (votes - sharp * (squares - 2 * lambdas * along + lambdas**2 * gaps2)) / 2
        return float(cost), np.concatenate([by_lambda[:-1], by_noise, [by_width.sum()]])
