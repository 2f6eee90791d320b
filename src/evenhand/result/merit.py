"""`merit`, the score without genre and location, and `display`, the level to show for it.

The cuts between displayed levels are quantiles of the items' true merit, estimated by pooling their
posteriors. They are applied to posterior means, which lie closer together. So levels follow the
ideal distribution where votes are plenty, and stay near its middle where votes are few.
"""

import weakref
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.ideal import parse_ideal
from evenhand.model.items import BLOCK_ITEMS
from evenhand.model.shards import nearest_level
from evenhand.result.summary import Summary
from evenhand.threads import in_threads, spans
lazy from evenhand.model.fitting import Fitted
lazy from evenhand.model.solver import Model

_MOST_POOLED = 20_000  # items whose posteriors place the cuts
_POINTS = 9  # that stand for one posterior


@dataclass(frozen=True)
class Neutral:
    """Moves qualities from their own cell of genres and location to the average one."""

    centre: float  # of the average cell, over the items with votes
    shift: Floats  # by cell, from that centre
    stretch: Floats  # by cell: its width over the average one

    @classmethod
    def of(cls, model: Model) -> Self:
        prior, layout = model.prior, model.prior.layout
        members = layout.summed(np.sign(model.census.votes))
        shift = layout.to_cells(prior.shifts.value)
        logs = 0 * shift if prior.widths is None else layout.to_cells(prior.widths.value)
        usual, usual_log = (float(np.average(cells, weights=members)) for cells in (shift, logs))
        return cls(prior.middle + usual, shift - usual, np.exp(logs - usual_log))

    def posterior(self, fitted: Fitted, some: slice | Ints) -> tuple[Floats, Floats]:
        """The mean and standard deviation of these items' quality in the average cell."""
        (mean, sd), cell = _posterior(fitted, some), fitted.model.prior.layout.cell[some]
        stretch = self.stretch[cell]
        return self.centre + (mean - self.centre - self.shift[cell]) / stretch, sd / stretch


@dataclass(frozen=True)
class Grading:
    """All that `merit` and `display` need to know of the other items."""

    neutral: Neutral
    shares: Floats  # by level: the ideal distribution
    cuts: Floats  # (levels - 1,), in units of merit

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        model, neutral = fitted.model, Neutral.of(fitted.model)
        shares = np.array(parse_ideal(fitted.context.options.ideal).shares(model.scale.levels))
        some = np.flatnonzero(model.census.votes > 0)
        some = some[:: -(-len(some) // _MOST_POOLED)]
        mean, sd = neutral.posterior(fitted, some)
        if _has_groups(model):  # merit is in doubt as far as its groups are
            sd = np.sqrt(sd**2 + model.items.centre_doubt[some])
        points = np.array([[NormalDist().inv_cdf((k + 0.5) / _POINTS)] for k in range(_POINTS)])
        pooled = fitted.curve.vote(mean + points / points.std() * sd, model.items.noise[some])
        below, above = np.cumsum(shares)[:-1], np.cumsum(shares[::-1])[-2::-1]
        cuts = np.interp(below, (np.arange(pooled.size) + 0.5) / pooled.size, np.sort(pooled, None))
        # A level with no share is never shown, not even for the best or the worst item.
        return cls(neutral, shares, np.select([below == 0, above == 0], [-np.inf, np.inf], cuts))

    def merit(self, fitted: Fitted, some: slice | Ints) -> Floats:
        if not _has_groups(fitted.model):
            return fitted.estimates.score[some]
        # Two points stand for each posterior. Taking a difference cancels most of their error.
        scale, noise = fitted.model.scale, fitted.model.items.noise[some]
        own, neutral = (
            fitted.curve.vote(np.array([mean - sd, mean + sd]), noise).mean(axis=0)
            for mean, sd in (_posterior(fitted, some), self.neutral.posterior(fitted, some))
        )
        return np.asarray(
            np.clip(fitted.estimates.score[some] + neutral - own, scale.low, scale.high)
        )

    def columns(self, fitted: Fitted, some: slice | Ints) -> dict[str, Floats]:
        """`merit` and `display` for some item codes, at a cost that grows with those alone."""
        merit, levels = self.merit(fitted, some), np.array(fitted.model.scale.levels)
        if np.all((levels % 1 == 0) & (np.abs(levels) < 2**53)):
            levels = levels.astype(np.int64)
        return {"merit": merit, "display": levels[np.searchsorted(self.cuts, merit)]}


def _posterior(fitted: Fitted, some: slice | Ints) -> tuple[Floats, Floats]:
    items, (shift, doubt) = fitted.model.items, fitted.adjustment
    return items.quality[some] + shift[some], np.sqrt(items.doubt[some] + doubt[some])


def _has_groups(model: Model) -> bool:
    shifts, widths = model.prior.shifts, model.prior.widths
    return bool(shifts.variance[1:].any()) or widths is not None


_graded: dict[int, tuple[Grading, dict[str, Floats]]] = {}  # by the id of a living fit


def _grade(fitted: Fitted) -> tuple[Grading, dict[str, Floats]]:
    """The item table and the summary share one pass over the items."""
    if id(fitted) not in _graded:
        grading, blocks = Grading.of(fitted), spans(len(fitted.model.quality), 8 * BLOCK_ITEMS)
        parts = list(in_threads(lambda some: grading.columns(fitted, some), blocks))
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        weakref.finalize(fitted, _graded.pop, id(fitted), None)
        _graded[id(fitted)] = grading, columns
    return _graded[id(fitted)]


def merit_and_display(fitted: Fitted) -> dict[str, Floats]:
    """Both columns, by item code."""
    return dict(_grade(fitted)[1])


def bits(counts: Floats | Ints) -> float:
    """The entropy of a level drawn with these frequencies."""
    shares = counts[counts > 0] / counts.sum()
    return float(np.sum(shares * np.log2(1 / shares)))


def display_summary(fitted: Fitted) -> Summary:
    """The information in the displayed levels, beside that in the rounded means."""
    (grading, columns), model = _grade(fitted), fitted.model
    voted, levels = model.census.votes > 0, model.scale.levels
    before, after = (
        np.bincount(nearest_level(values[voted].astype(float), model.scale), minlength=len(levels))
        for values in (model.census.mean, columns["display"])
    )
    facts: dict[str, Any] = {
        "bits_before": bits(before),
        "bits_after": bits(after),
        "bits_ideal": bits(grading.shares),
        "levels": list(levels),
        "items_before": before.tolist(),
        "items_after": after.tolist(),
        "ideal_shares": grading.shares.tolist(),
        "cuts": np.clip(grading.cuts, levels[0], levels[-1]).tolist(),
    }
    sentence = (
        f"Displayed levels carry {bits(after):.2f} bits an item; rounded means carry"
        f" {bits(before):.2f}"
    )
    if bits(after) < bits(before):
        cause = "the ideal distribution is narrower"
        if bits(grading.shares) >= bits(before):
            cause = "items with few votes are shown near the middle"
        sentence += f" ({cause})"
    return Summary([sentence + "."], facts)
