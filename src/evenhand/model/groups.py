"""Pooled effects of genres, locations and their pairs on some property of items.

Items with the same genres and location form a cell. An item's effect is the overall one, plus the
average over its genres, plus its location's, plus the average over its genre-location pairs.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from evenhand.arrays import Bools, Floats, Ints, sums_by
from evenhand.model.variances import PRIOR_MEMBERS, Support, square_sum
from evenhand.votes.table import Catalog

FAMILIES = ("overall", "genre", "location", "pair")
OVERALL, GENRE, LOCATION, PAIR = range(4)
_MOST_STEPS = 60


@dataclass(frozen=True)
class Layout:
    """Which effects make up each cell, as a sparse matrix with one entry per (cell, effect)."""

    cell: Ints  # by item
    entry_cell: Ints
    entry_effect: Ints
    entry_share: Floats
    family: Ints  # by effect
    genre: Ints  # by effect: its genre code, or -1
    location: Ints  # by effect: its location code, or -1

    @classmethod
    def of(cls, catalog: Catalog, n_items: int, genres: bool, locations: bool) -> Self:
        location = np.full(n_items, -1, np.int64)
        if locations and catalog.location is not None:
            location[:] = catalog.location
        starts: Ints = np.zeros(n_items + 1, np.int64)
        codes: Ints = np.zeros(0, np.int32)
        if genres and catalog.genre_starts is not None and catalog.genre_codes is not None:
            starts, codes = catalog.genre_starts, catalog.genre_codes
        cell, example = _cells(location, starts, codes)

        sizes = np.diff(starts)[example]
        cells = np.arange(len(example))
        owner = np.repeat(cells, sizes)
        genre = codes[np.arange(len(owner)) + (starts[example] - np.cumsum(sizes) + sizes)[owner]]
        location, share, none = location[example], 1 / sizes[owner], np.full(len(cells), -1)
        entries = np.concatenate(
            [
                [cells, none, none, np.ones(len(cells))],
                [owner, genre, none[owner], share],
                np.compress(location >= 0, [cells, none, location, np.ones(len(cells))], axis=1),
                np.compress(location[owner] >= 0, [owner, genre, location[owner], share], axis=1),
            ],
            axis=1,
        )
        entry_cell, genre, location = entries[:3].astype(np.int64)
        key = (location + 1) * (genre.max() + 2) + genre + 1
        _, first, effect = np.unique(key, return_index=True, return_inverse=True)
        genre, location = genre[first], location[first]
        family = GENRE * (genre >= 0) + LOCATION * (location >= 0)
        return cls(cell, entry_cell, effect, entries[3], family, genre, location)

    @property
    def families(self) -> Bools:
        return np.bincount(self.family, minlength=len(FAMILIES)) > 0

    def to_cells(self, by_effect: Floats, power: int = 1) -> Floats:
        return sums_by(self.entry_cell, self.entry_share**power * by_effect[self.entry_effect])

    def to_effects(self, by_cell: Floats, power: int = 1) -> Floats:
        return sums_by(self.entry_effect, self.entry_share**power * by_cell[self.entry_cell])

    def summed(self, by_item: Floats) -> Floats:
        if len(self.family) == 1:
            return np.array([by_item.sum(dtype=np.float64)])
        return sums_by(self.cell, by_item)

    def spread_out(self, by_cell: Floats) -> Floats:
        """One float32 entry per item."""
        if len(by_cell) == 1:
            return np.full(len(self.cell), by_cell[0], np.float32)
        return by_cell.astype(np.float32).take(self.cell)


def _cells(location: Ints, starts: Ints, codes: Ints) -> tuple[Ints, Ints]:
    """Each item's cell, and one item of each cell."""
    if len(codes) == 0 and location.max() < 0:
        return np.zeros(len(location), np.intp), np.zeros(1, np.intp)
    # Sums of random 64-bit marks tell sets of genres apart without comparing lists.
    rng = np.random.default_rng(0)
    marks = rng.integers(2**64, size=int(codes.max(initial=0)) + 1, dtype=np.uint64)
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(marks[codes])])
    key = np.diff(running[starts]) + location.astype(np.uint64)
    cell = pl.Series(key).rank("dense").to_numpy().astype(np.intp) - 1
    example = np.empty(cell.max() + 1, np.intp)
    example[cell] = np.arange(len(cell))
    return cell, example


@dataclass(frozen=True)
class Effects:
    """Normal posteriors by effect. A family with no variance is switched off."""

    value: Floats
    doubt: Floats  # variance, given the other effects
    variance: Floats  # by family
    usual: Floats  # by family: the variance to expect where few members speak
    support: tuple[Support, ...] = ()  # by family

    @classmethod
    def none(cls, layout: Layout, overall: float, usual_sd: float) -> Self:
        """Effects of zero. `overall` is the prior variance of the overall one; it stays fixed."""
        usual = np.array([overall, usual_sd**2, usual_sd**2, usual_sd**2 / 2]) * layout.families
        return cls(np.zeros(len(layout.family)), usual[layout.family], usual, usual)

    def only(self, keep: Bools) -> Self:
        return replace(self, variance=self.variance * keep)

    def improved(self, layout: Layout, gradient: Floats, information: Floats) -> Self:
        """One Newton step, from each cell's derivatives at the present effects."""
        prior = self.variance[layout.family]
        target = layout.to_effects(gradient + information * layout.to_cells(self.value))
        value = _ridge(layout, information, target, prior, self.value)

        # A pair's own effect takes up part of what its items say of their genre and location.
        in_pairs = layout.to_cells(prior * (layout.family == PAIR), 2)
        precision = np.where(
            layout.family == PAIR,
            layout.to_effects(information, 2),
            layout.to_effects(information / (1 + information * in_pairs), 2),
        )
        kept = 1 / (1 + precision * prior)
        variance, support = self.variance.copy(), [Support(0.0, np.inf)] * len(FAMILIES)
        for family in np.flatnonzero(self.variance[1:]) + 1:
            members, old = layout.family == family, self.variance[family]
            # The overall effect takes one degree of freedom from each family.
            settled = (precision * kept)[members] * (1 - 1 / members.sum())
            # The error is that under no variance, or a handful of members could never convince.
            under_none = square_sum(precision[members]) * (1 - 1 / members.sum()) + 1e-12
            found = Support.of_members(old, value[members] / old, settled)
            support[family] = found._replace(error=np.sqrt(2 / under_none))
            seen = square_sum(value[members]) + PRIOR_MEMBERS * self.usual[family]
            variance[family] = seen / (old * settled.sum() + PRIOR_MEMBERS)
        return type(self)(value, prior * kept, variance, self.usual, tuple(support))


def _ridge(layout: Layout, weight: Floats, target: Floats, prior: Floats, start: Floats) -> Floats:
    """Solve the penalised normal equations by conjugate gradients."""
    penalty = np.divide(1, prior, out=np.zeros_like(prior), where=prior > 0)

    def times(effects: Floats) -> Floats:
        return layout.to_effects(weight * layout.to_cells(effects)) + penalty * effects

    def dot(left: Floats, right: Floats) -> float:
        return float(np.einsum("i,i", left, right))

    scaling = prior / (1 + prior * layout.to_effects(weight, 2))
    value = start * (prior > 0)
    left = target - times(value)
    direction, size = scaling * left, dot(left, scaling * left)
    enough = max(1e-4 * size, 1e-8)
    for _ in range(_MOST_STEPS):
        if size <= enough:
            break
        pushed = times(direction)
        step = size / dot(direction, pushed)
        value, left = value + step * direction, left - step * pushed
        before, size = size, dot(left, scaling * left)
        direction = scaling * left + size / before * direction
    return value
