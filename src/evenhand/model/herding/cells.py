"""A timeline boiled down to cells of consecutive votes, which are small at both ends of a run."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from evenhand.arrays import Bools, Floats, Ints
from evenhand.bandwagon.schedules import Schedule
from evenhand.compiled import kernel
from evenhand.model.timeline import Timeline

BANDS = 40  # of positions, each half as long again as the last
_BANDS_PER_LOG = 2.5
# A cell's votes: this share of those before it, but at most this share of those still to come.
_GROWTH, _TAPER = 0.3, 0.5
_LAST_VOTES = 3  # the taper stops here
_NEGLIGIBLE = 0.01  # a weight
_TRUSTED = 0.5  # the least weight of a vote that is compared with its neighbour
_MOST_ECHO = 0.9
_SUMS = 12


def band_of(before: Floats) -> Ints:
    """The band of a vote that came after so many others."""
    return np.minimum(np.log(np.maximum(before, 1)) * _BANDS_PER_LOG, BANDS - 1).astype(np.uint8)


@dataclass(frozen=True)
class Cells:
    """One entry per cell, by run and time. Simultaneous votes share a cell, and so do a run's
    votes of unknown time. Votes are taken less their raters' lean."""

    item: Ints
    first: Bools  # of its run
    blind: Bools
    time: Floats  # NaN if unknown
    weight: Floats
    mean: Floats
    total: Floats  # the run's weight, up to and including this cell
    average: Floats  # the run's, likewise
    squares: Floats  # what the cell adds to the run's sum of squares
    variance: Floats  # of the run's votes, up to and including this cell
    band: Ints
    before: Floats  # how many votes a voter came after
    inner: Floats  # the share of those that lie in this cell
    sighted: Floats  # the share of voters who saw an average
    shown: Floats  # that average, times `sighted`

    def __len__(self) -> int:
        return len(self.item)

    def where(self, keep: Bools) -> Self:
        if keep.all():
            return self
        return type(self)(*(getattr(self, column.name)[keep] for column in fields(self)))

    @property
    def runs(self) -> Groups:
        return Groups.opened_by(self.first)

    @property
    def freedom(self) -> Floats:
        """The degrees of freedom of `squares`."""
        return np.maximum(self.weight - self.first, 0)

    @property
    def step(self) -> Floats:
        """From the run's average before the cell to the cell's mean; 0 for a run's first."""
        return np.where(self.first, 0, self.mean - np.roll(self.average, 1))

    def unswayed(self, schedule: Schedule) -> tuple[Floats, Floats]:
        """Each cell's λ, and its mean less the part that came from the average shown."""
        if not schedule.herds:
            return np.ones(len(self), np.float32), self.mean
        pull = (1 - schedule.at(self.before + 1)).astype(np.float32)
        return 1 - pull * self.sighted, self.mean - pull * self.shown


class Groups(NamedTuple):
    """Group k has the entries `starts[k] : starts[k + 1]`."""

    starts: Ints

    @classmethod
    def opened_by(cls, first: Bools) -> Self:
        return cls(np.append(np.flatnonzero(first), len(first)))

    def sums(self, values: NDArray[Any]) -> Floats:
        return np.add.reduceat(values, self.starts[:-1], dtype=np.float64)

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Repeat each group's value for its entries."""
        return np.repeat(values, np.diff(self.starts))


class Echo(NamedTuple):
    """How much more a vote resembles the next than it does the others of its cell.

    Within a cell slow drift plays no part. What is left is that of voters who follow recent votes.
    """

    excess: float
    variance: float  # of the excess, if order is irrelevant
    possible: float  # the excess under a correlation of 1

    @property
    def correlation(self) -> float:
        return self.excess / self.possible if self.possible > 0 else 0.0

    @property
    def inflation(self) -> float:
        """Of the variance of a long run's mean, if each voter leans on the last."""
        lean = min(max(self.correlation, 0.0), _MOST_ECHO)
        return (1 + lean) / (1 - lean)

    @property
    def gain(self) -> float:
        return max(self.excess, 0) ** 2 / (2 * self.variance) if self.variance > 0 else 0.0


def cells_of(timeline: Timeline, blind: Ints) -> tuple[Cells, Echo]:
    """Voters in the `blind` worlds saw nothing."""
    run, sums = np.empty(len(timeline), np.int32), np.empty((len(timeline), _SUMS))
    columns = timeline.rating, timeline.lean, timeline.weight, timeline.before, timeline.shown
    run = run[: _pool(timeline.starts, timeline.time, *columns, run, sums)]
    first, table = np.empty(len(run), np.bool_), np.empty((10, len(run)), np.float32)
    time, echo = np.empty(len(run)), np.zeros(3)
    is_blind = np.isin(timeline.world, blind)[run]
    _finish(run, is_blind, sums, first, time, table, echo)
    weight, mean, total, average, squares, before, inner, sighted, shown, variance = table
    cells = Cells(
        item=timeline.item[run],
        first=first,
        blind=is_blind,
        time=time,
        weight=weight,
        mean=mean,
        total=total,
        average=average,
        squares=squares,
        variance=variance,
        band=band_of(before),
        before=before,
        inner=inner,
        sighted=sighted,
        shown=shown,
    )
    return cells, Echo(*echo.tolist())


@kernel
def _pool(
    starts: Ints,
    time: Floats,
    rating: Floats,
    lean: Floats,
    weight: Floats,
    before: Floats,
    shown: Floats,
    run: Ints,
    sums: Floats,
) -> int:
    """Fill in each cell's run and sums, and return the number of cells."""
    cell = -1
    for k in range(len(starts) - 1):
        start, stop = starts[k], starts[k + 1]
        full = -1.0
        now = neighbour = 0.0
        for v in range(start, stop):
            w, vote = np.float64(weight[v]), np.float64(rating[v]) - lean[v]
            if w < _NEGLIGIBLE:
                continue
            if full < 0 or (v >= full and time[v] > now) or (np.isnan(time[v]) and now == now):
                cell += 1
                full = v + min(_GROWTH * (v - start), max(_TAPER * (stop - v), _LAST_VOTES))
                for column in range(_SUMS):
                    sums[cell, column] = 0
                run[cell], sums[cell, 5], now = k, before[v], -np.inf
            sums[cell, 0] += w
            sums[cell, 1] += w * vote
            sums[cell, 2] += w * vote * vote
            sums[cell, 3] += w * time[v]
            sums[cell, 4] += w * before[v]
            if not np.isnan(shown[v]):
                sums[cell, 6] += w
                sums[cell, 7] += w * shown[v]
            if w >= _TRUSTED and time[v] > now and (v + 1 == stop or time[v + 1] != time[v]):
                sums[cell, 11] += (vote - neighbour) ** 2 if sums[cell, 8] else 0.0
                sums[cell, 8] += 1
                sums[cell, 9] += vote
                sums[cell, 10] += vote * vote
                neighbour = vote
            now = time[v]
    return cell + 1


@kernel
def _finish(
    run: Ints, blind: Bools, sums: Floats, first: Bools, time: Floats, table: Floats, echo: Floats
) -> None:
    total = average = so_far = 0.0
    for c in range(len(run)):
        first[c] = c == 0 or run[c] != run[c - 1]
        weight = sums[c, 0]
        mean, before = sums[c, 1] / weight, sums[c, 4] / weight
        if first[c]:
            total, average, so_far = 0.0, mean, 0.0
        step, sees = mean - average, 0.0 if blind[c] else 1 / weight
        total += weight
        average += step * weight / total
        time[c] = sums[c, 3] / weight
        table[0, c], table[1, c], table[2, c], table[3, c] = weight, mean, total, average
        table[4, c] = max(sums[c, 2] - weight * mean * mean, 0.0) + weight * step * (mean - average)
        so_far += table[4, c]
        table[9, c] = so_far / max(total - 1, 1.0)
        table[5, c], table[6, c] = before, max(before - sums[c, 5], 0.0) / max(before, 1.0)
        table[7, c], table[8, c] = sums[c, 6] * sees, sums[c, 7] * sees
        n = sums[c, 8]
        if n > 2 and not blind[c]:  # von Neumann's ratio
            squares = sums[c, 10] - sums[c, 9] ** 2 / n
            echo[0] += squares - sums[c, 11] / 2
            echo[1] += squares * squares * (n - 2) / (n * n - 1)
            echo[2] += squares * (n - 2) / (n + 1)
