"""Quality that moves: a random walk for each item, on top of a trend that all items share.

Both run on two clocks. One is the calendar. The other runs down over an item's first votes, as its
early fans give way to everyone else.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.bandwagon.schedules import Schedule
from evenhand.compiled import kernel
from evenhand.model.herding.cells import Cells, Groups
from evenhand.model.herding.scatter import Scatter
from evenhand.model.parts import Parts
from evenhand.model.special import HALF, ONE, ZERO

_FANS = 8.0  # the votes in which half of the second clock runs down
# Standard deviations of the walk, in those of a vote: over a typical life, and over the fans.
_WALKS = np.array([0, 0.05, 0.1, 0.17, 0.28, 0.45, 0.7, 1.2]), np.array([0, 0.25, 0.5, 1.0])
DRIFTS = 6.0  # the gain that convinces


class _Series(NamedTuple):
    """Cells by item and time, in standard deviations of a vote and about the item's mean."""

    items: Groups
    item: Ints  # by group
    value: Floats
    precision: Floats
    clocks: Floats  # (2, cells), about the item's mean


@dataclass(frozen=True)
class Drift:
    gain: float  # the log-likelihood ratio against qualities that hold still
    walk_gain: float  # the part of it that the trend does not give
    trend: Floats  # by clock
    walk: Floats  # by clock: a standard deviation
    series: Parts[_Series]

    @classmethod
    def of(cls, cells: Parts[Cells], scatter: Scatter, schedule: Schedule) -> Self:
        """The drift of what voters would have said without this herding."""
        series = cells.map(_series, scatter, schedule)
        products = series.total(_products)
        trend = np.linalg.solve(products[:, :2] + np.eye(2), products[:, 2])
        gain = float(trend @ products[:, 2] / 2)
        if gain < DRIFTS:
            trend, gain = np.zeros(2), 0.0
        walks = np.array(np.meshgrid(*_WALKS)).reshape(2, -1)
        gains = series.total(_walk_gains, trend, walks)
        walk_gain = max(float(gains.max()), 0.0)
        return cls(gain + walk_gain, walk_gain, trend, walks[:, gains.argmax()], series)

    @property
    def found(self) -> bool:
        return self.gain >= DRIFTS

    def latest(self, n_items: int) -> Floats:
        """By item: its last level less its mean level, in standard errors of that mean."""
        moved = np.zeros(n_items, np.float32)
        for item, values in self.series.collect(_latest, self.trend, self.walk):
            moved[item] = values
        return moved


def _series(cells: Cells, scatter: Scatter, schedule: Schedule) -> _Series:
    cells = cells.where(~np.isnan(cells.time))
    own, part = cells.unswayed(schedule)
    own = np.maximum(own, 1e-3)
    precision, value = cells.weight * own**2 / scatter.variances(cells), part / own
    opens = np.diff(cells.item, prepend=-1) != 0
    items, time, before, weight = Groups.opened_by(opens), cells.time, cells.before, cells.weight
    if np.any(cells.first & ~opens):  # an item's worlds share its quality
        order = np.lexsort((time, cells.item))
        time, weight, precision, value = time[order], weight[order], precision[order], value[order]
        before = np.cumsum(weight, dtype=np.float64) - weight / 2
        before -= items.spread(before[opens])

    def centred(values: Floats, weights: Floats) -> Floats:
        return values - items.spread(items.sums(weights * values) / items.sums(weights))  # type: ignore[no-any-return]

    sharpness = items.spread(items.sums(precision * own**-2) / items.sums(weight))
    clocks = centred(time / scatter.life, precision), centred(-1 / (1 + before / _FANS), precision)
    scaled = centred(value, precision) * np.sqrt(sharpness)
    columns = (np.array(x, np.float32) for x in (scaled, precision / sharpness, clocks))
    return _Series(items, cells.item[opens], *columns)


def _products(series: _Series) -> Floats:
    columns = *series.clocks, series.value
    weighted = series.clocks * series.precision
    return np.array([[np.sum(a * b, dtype=np.float64) for b in columns] for a in weighted])


def _filtered(series: _Series, trend: Floats, walks: Floats) -> tuple[Floats, Floats]:
    """Each walk's gain, and under the first each item's last level."""
    shared = (trend[0] * series.clocks[0] + trend[1] * series.clocks[1]).astype(np.float32)
    starts = series.items.starts
    gains, last = np.zeros(walks.shape[1]), np.empty(len(series.item), np.float32)
    rates, work = np.array(walks**2, np.float32, order="C"), np.empty((3, len(gains)), np.float32)
    _filter(
        starts, series.value - shared, series.precision, series.clocks, rates, work, gains, last
    )
    return gains, last + shared[starts[1:] - 1]


def _walk_gains(series: _Series, trend: Floats, walks: Floats) -> Floats:
    return _filtered(series, trend, walks)[0]


def _latest(series: _Series, trend: Floats, walk: Floats) -> tuple[Ints, Floats]:
    last = _filtered(series, trend, walk[:, None])[1]
    return series.item, last * np.sqrt(series.items.sums(series.precision))


@kernel
def _filter(
    starts: Ints,
    value: Floats,
    precision: Floats,
    clocks: Floats,
    rates: Floats,
    work: Floats,
    gains: Floats,
    last: Floats,
) -> None:
    """Kalman's filter, scored by how much better than the running mean it predicts each cell.
    Unlike the full likelihood, that does not take uneven noise for drift."""
    for k in range(len(starts) - 1):
        a = starts[k]
        average, total = value[a], precision[a]
        for g in range(len(gains)):
            work[0, g], work[1, g], work[2, g] = average, ONE / total, ZERO
        for c in range(a + 1, starts[k + 1]):
            days, fans = clocks[0, c] - clocks[0, c - 1], max(clocks[1, c] - clocks[1, c - 1], ZERO)
            seen, sharp = value[c], precision[c]
            step, say = seen - average, sharp * total / (sharp + total)
            for g in range(len(gains)):
                guess, doubt = (
                    work[0, g] - average,
                    work[1, g] + rates[0, g] * days + rates[1, g] * fans,
                )
                doubt /= ONE + doubt * sharp
                work[0, g] += doubt * sharp * (seen - work[0, g])
                work[1, g] = doubt
                work[2, g] += say * guess * (step - HALF * guess)
            total += sharp
            average += step * sharp / total
        for g in range(len(gains)):
            gains[g] += work[2, g]
        last[k] = work[0, 0]
