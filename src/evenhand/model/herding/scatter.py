"""How votes scatter about their run's mean: run by run, and early against late."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evenhand.arrays import Floats
from evenhand.model.herding.cells import BANDS, Cells
from evenhand.model.parts import Parts

_BORROWED_VOTES = 20.0  # of the whole log's variance, in each run's own
_TELLING_VOTES = 5.0  # a run with these counts half in the spread of items
_MOST_VOTES = 500.0  # that a run counts as in the whole log's variance, lest a busy one set it
_NARROWED, _WIDENED = 0.75, 1.15
_MANY_CELLS = 50
_BENDS = (0.04, 0.08, 0.16, 0.32, 0.64)  # how far the profile's logarithm may stray
_SMOOTHNESS = 5.0  # in bands
_COST_OF_BENDING = 8.0  # a deviance


@dataclass(frozen=True)
class Scatter:
    """A vote's variance is its run's scale times the profile at its band."""

    variance: float  # of a vote about its run's mean
    centre: float  # of the runs' true means
    spread: float  # their variance
    life: float  # the time from a run's first cell to its last, for the average vote
    profile: Floats  # by band
    votes: Floats  # by band
    ageing: Floats  # by band: the step that all items share, per unit of their variance

    @classmethod
    def of(cls, cells: Parts[Cells]) -> Self | None:
        """None where votes never differ within a run."""
        squares, freedom, runs, first, second, noise, lives = cells.total(_moments).tolist()
        if freedom < 1 or squares <= 1e-9 * freedom:
            return None
        variance, centre = squares / freedom, first / runs
        spread = max((second - variance * noise) / runs - centre**2, variance / 100)
        life = lives / freedom or 1.0
        ageing = _ageing(*cells.total(_steps))
        scatter = cls(variance, centre, spread, life, np.ones(BANDS), np.zeros(BANDS), ageing)
        for _ in range(2):  # long runs alone reach the late bands, so scales and profile interlock
            seen, votes = cells.total(_by_band, scatter)
            scatter = replace(scatter, profile=_smoothed(seen, votes), votes=votes)
            if np.all(scatter.profile == 1):
                break
        return scatter

    def scales(self, cells: Cells) -> Floats:
        """By run."""
        runs = cells.runs
        freedom = runs.sums(cells.freedom * self.profile[cells.band]) + _BORROWED_VOTES
        return (runs.sums(cells.squares) + _BORROWED_VOTES * self.variance) / freedom

    def variances(self, cells: Cells) -> Floats:
        """Of one vote, by cell."""
        return cells.runs.spread(self.scales(cells)) * self.profile[cells.band]  # type: ignore[no-any-return]

    @property
    def narrowed(self) -> bool:
        return self.narrowing < _NARROWED

    @property
    def widened(self) -> bool:
        return self.narrowing > _WIDENED

    @property
    def narrowing(self) -> float:
        """The variance of late votes over that of the first."""
        if not self.votes.any():
            return 1.0
        reached = np.cumsum(self.votes) / self.votes.sum()
        first, late = np.searchsorted(reached, [1e-3, 0.75])
        return float(self.profile[late] / self.profile[first])


def _moments(cells: Cells) -> Floats:
    cells = cells.where(~np.isnan(cells.time))
    starts = cells.runs.starts
    first, last = starts[:-1], starts[1:] - 1
    total, mean = cells.total[last].astype(float), cells.average[last].astype(float)
    say = total / (total + _TELLING_VOTES)
    lives = (cells.time[last] - cells.time[first]) * np.maximum(total - 1, 0)
    kept = np.minimum(_MOST_VOTES / total, 1)
    squares, freedom = (kept * cells.runs.sums(sums) for sums in (cells.squares, cells.freedom))
    columns = squares, freedom, say, say * mean, say * mean**2, say / total, kept * lives
    return np.array([column.sum(dtype=np.float64) for column in columns])


def _by_band(cells: Cells, scatter: Scatter) -> Floats:
    cells = cells.where(~np.isnan(cells.time) & ~cells.blind)
    scaled = cells.squares / cells.runs.spread(scatter.scales(cells))
    return np.array([np.bincount(cells.band, sums, BANDS) for sums in (scaled, cells.freedom)])


def _steps(cells: Cells) -> Floats:
    """By band: the cells that follow another, and the variance and value of their summed steps."""
    used = ~np.isnan(cells.time) & ~cells.blind & ~cells.first
    precision = used * cells.weight * (1 - cells.weight / cells.total)
    columns = used, precision * cells.variance, precision * cells.step
    return np.array([np.bincount(cells.band, column, BANDS) for column in columns])


def _ageing(cells: Floats, variance: Floats, steps: Floats) -> Floats:
    """0 throughout, unless the shared steps are plain. A few items cannot show what is shared."""
    many = cells >= _MANY_CELLS
    mean = np.divide(steps, variance, out=np.zeros(BANDS), where=many & (variance > 0))
    is_plain = mean @ steps > 2 * many.sum() + _COST_OF_BENDING
    return mean if is_plain else np.zeros(BANDS)


def _smoothed(seen: Floats, votes: Floats) -> Floats:
    """A Gaussian process through the bands' variances, or 1 throughout unless they clearly differ:
    noise in the profile would cost the test of order much of its power."""
    used = np.flatnonzero(votes > 0)
    if len(used) < 2:
        return np.ones(BANDS)
    logs, noise = np.log((seen[used] + 1) / (votes[used] + 1)), 2 / votes[used]
    level = np.average(logs, weights=1 / noise)
    logs -= level
    alike = np.exp(-0.5 * (np.subtract.outer(np.arange(BANDS), used) / _SMOOTHNESS) ** 2)
    least, best = np.sum(logs**2 / noise + np.log(noise)) - _COST_OF_BENDING, np.zeros(BANDS)
    for bend in _BENDS:
        covariance = bend**2 * alike[used] + np.diag(noise)
        weights = np.linalg.solve(covariance, logs)
        deviance = logs @ weights + np.linalg.slogdet(covariance)[1]
        if deviance < least:
            least, best = deviance, level + bend**2 * alike @ weights
    return np.exp(best)
