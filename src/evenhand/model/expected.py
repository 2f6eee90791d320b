"""The vote to expect from a feeling, tabulated so that its cost does not grow with the levels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.arrays import Floats
from evenhand.compiled import inline, kernel
from evenhand.model.link import Feeling, Link

_MEANS, _SDS = 385, 64
_KNEE = 3.0  # half of the grid lies within this distance of zero


@dataclass(frozen=True)
class ExpectedVotes:
    link: Link
    values: Floats  # what each level counts as

    @cached_property
    def table(self) -> Floats:
        """(standard deviations, means, 2): the mean vote and the mean squared vote."""
        place = np.linspace(-1, 1, _MEANS) * (1 - 1 / _MEANS)
        step = (np.arange(_SDS)[:, None] + 0.5) / _SDS
        mean, sd = np.broadcast_arrays(_KNEE * place / (1 - np.abs(place)), step / (1 - step))
        mean, noise = (np.array(grid, np.float32).ravel() for grid in (mean, sd**2))
        chances = self.link.probabilities(Feeling(mean, np.zeros_like(mean), noise))
        chances = chances / chances.sum(axis=0, dtype=np.float64)
        table = np.einsum("lv,ml->vm", chances, np.array([self.values, self.values**2]))
        return np.ascontiguousarray(table).reshape(_SDS, _MEANS, 2)

    def moments(self, mean: Floats, variance: Floats) -> Floats:
        """(2, ...): the mean vote and the mean squared vote, for feelings of any shape."""
        mean, variance = np.broadcast_arrays(mean, variance)
        found = np.empty((2, mean.size))
        means, variances = (np.array(values, np.float32).ravel() for values in (mean, variance))
        _moments(self.table, means, variances, found)
        return found.reshape(2, *mean.shape)


@inline
def between(table: Floats, row: float, column: float) -> tuple[float, float]:
    """Both layers of a (rows, columns, 2) table, at a place that may fall between its entries."""
    row = min(max(row, 0.0), table.shape[0] - 1.001)
    column = min(max(column, 0.0), table.shape[1] - 1.001)
    i, j = np.uint64(row), np.uint64(column)
    k, m = i + np.uint64(1), j + np.uint64(1)
    down, right = row - i, column - j
    a, b, c, d = (1 - down) * (1 - right), (1 - down) * right, down * (1 - right), down * right
    return (
        a * table[i, j, 0] + b * table[i, m, 0] + c * table[k, j, 0] + d * table[k, m, 0],
        a * table[i, j, 1] + b * table[i, m, 1] + c * table[k, j, 1] + d * table[k, m, 1],
    )


@inline
def expected_vote(table: Floats, mean: float, variance: float) -> tuple[float, float]:
    """For kernels: the mean vote and the mean squared vote, from `ExpectedVotes.table`."""
    sd = np.sqrt(variance)
    place = mean / (_KNEE + abs(mean)) / (1 - 1 / _MEANS)
    return between(table, sd / (1 + sd) * _SDS - 0.5, (place + 1) * ((_MEANS - 1) / 2))


@kernel
def _moments(table: Floats, mean: Floats, variance: Floats, found: Floats) -> None:
    for v in range(len(mean)):
        found[0, v], found[1, v] = expected_vote(table, mean[v], variance[v])
