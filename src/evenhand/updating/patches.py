"""The first step of an update: the touched raters' shard, and room for new items."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from evenhand.arrays import Bools, Ints
from evenhand.model.census import Census, count
from evenhand.model.groups import Effects, Layout
from evenhand.model.items import Evidence, ItemPrior, Items
from evenhand.model.shards import Shard, fresh_shard
from evenhand.model.solver import Model
from evenhand.store.layers import PER_RATER, Layer, LayeredParts, per_vote, runs
from evenhand.updating.batches import padded
from evenhand.updating.editing import Edit, edited, users_in
from evenhand.votes.table import Catalog, VoteLog, Votes

_ROUNDING = 1e-6  # of a count of votes, after additions and subtractions


@dataclass(frozen=True)
class Patch:
    """All the votes of the users whom an update touches, and its unnamed votes."""

    users: Ints
    before: Shard
    after: Shard  # with the state of the votes and raters that were there before
    edit: Edit
    census: Census  # of the whole log with this patch

    @classmethod
    def of(cls, model: Model, batch: VoteLog, retractions: pl.DataFrame) -> Self:
        users = users_in(batch.votes, retractions)
        before = LayeredParts.of(model.shards).rows_of(users)
        edit = edited(before.votes, batch.votes, retractions, batch.reading.keep_repeats)
        counts = _recounted(model, before.votes, edit.votes, batch.n_items)
        return cls(users, before, _carried_over(before, edit, model), edit, counts)

    @property
    def is_new(self) -> Bools:
        return self.edit.origin < 0

    @property
    def is_gone(self) -> Bools:
        """By row of `before`."""
        gone = np.ones(len(self.before.level), bool)
        gone[self.edit.origin[~self.is_new]] = False
        return gone

    @property
    def items(self) -> Ints:
        """The item of each row that came or went."""
        return np.append(self.after.votes.item[self.is_new], self.before.votes.item[self.is_gone])

    @property
    def moved(self) -> int:
        return len(self.items)

    @property
    def volume(self) -> int:
        """What `moved`, in votes, where a row can stand for many."""
        return max(self.moved, round(float(self.after.votes.counted()[self.is_new].sum())))

    def laid_over(self, model: Model, shard: Shard) -> LayeredParts:
        return LayeredParts.of(model.shards).patched(Layer(shard, self.users))


def _recounted(model: Model, before: Votes, after: Votes, n_items: int) -> Census:
    """The unit of weight stays, since the shards are in it."""
    old = model.census
    old = old._replace(votes=padded(old.votes, n_items), total=padded(old.total, n_items))
    gone, come = (count(votes, model.scale, n_items) for votes in (before, after))
    terms: Any = zip(old, gone, come, strict=True)
    now = Census(*(a + (c - b) for a, b, c in terms))
    for counts in now.votes, now.levels:
        counts[counts < _ROUNDING] = 0
    return now._replace(weights=old.weights)


def _carried_over(before: Shard, edit: Edit, model: Model) -> Shard:
    if not len(edit.votes):
        nothing: dict[str, Any] = {
            name: values[..., :0] for name, values in per_vote(before).items()
        }
        nothing |= {name: getattr(before, name)[:0] for name in PER_RATER}
        notes = {name: values[:0] for name, values in before.rater_notes.items()}
        return replace(
            before, votes=edit.votes, starts=before.starts[:1], rater_notes=notes, **nothing
        )
    fresh = fresh_shard(edit.votes, model.scale, model.census.weight_unit)
    state: dict[str, Any] = per_vote(fresh)
    old = np.flatnonzero(edit.origin >= 0)
    for name, values in per_vote(before).items():
        if name not in ("level", "stated_weight", "weight"):
            state[name] = np.zeros((*values.shape[:-1], len(edit.votes)), values.dtype)
            state[name][..., old] = values[..., edit.origin[old]]
    _, was, now = np.intersect1d(before.users(), fresh.users(), return_indices=True)
    for name in PER_RATER:
        state[name] = getattr(fresh, name)
        state[name][now] = getattr(before, name)[was]
    notes = {name: np.zeros(fresh.n_raters, v.dtype) for name, v in before.rater_notes.items()}
    for name, values in before.rater_notes.items():
        notes[name][now] = values[was]
    return replace(before, votes=edit.votes, starts=fresh.starts, rater_notes=notes, **state)


def with_new_items(model: Model, log: VoteLog) -> ItemPrior:
    """`regrouped`, where old items keep their groups: one of them can stand for each cell."""
    cell = model.prior.layout.cell
    if len(cell) == log.n_items:
        return model.prior
    example = np.empty(cell.max() + 1, np.intp)
    example[cell] = np.arange(len(cell))
    some, catalog = np.append(example, np.arange(len(cell), log.n_items)), log.catalog
    if catalog.location is not None:
        catalog = replace(catalog, location=catalog.location[some])
    if catalog.genre_starts is not None and catalog.genre_codes is not None:
        firsts = catalog.genre_starts[some]
        starts, rows = runs(firsts, catalog.genre_starts[some + 1] - firsts)
        catalog = replace(catalog, genre_starts=starts, genre_codes=catalog.genre_codes[rows])
    prior = regrouped(model, catalog, len(some))
    cell = np.append(prior.layout.cell[cell], prior.layout.cell[len(example) :])
    return replace(prior, layout=replace(prior.layout, cell=cell))


def regrouped(model: Model, catalog: Catalog, n_items: int) -> ItemPrior:
    """The prior over these items and groups. A new group starts with no effect."""
    old = model.prior.layout
    new = Layout.of(catalog, n_items, "genre" in model.wanted, "location" in model.wanted)
    old_keys, keys = (layout.genre + 1j * layout.location for layout in (old, new))
    _, was, now = np.intersect1d(old_keys, keys, return_indices=True)

    def moved(effects: Effects) -> Effects:
        value, doubt = np.zeros(len(new.family)), effects.variance[new.family]
        value[now], doubt[now] = effects.value[was], effects.doubt[was]
        return replace(effects, value=value, doubt=doubt)

    widths = None if model.prior.widths is None else moved(model.prior.widths)
    return replace(model.prior, layout=new, shifts=moved(model.prior.shifts), widths=widths)


def evidence_for(items: Items, n_items: int) -> Evidence:
    """A copy, with nothing known of new items."""
    nothing = Evidence.nothing(n_items - len(items.quality))
    return Evidence(*map(np.concatenate, zip(items.evidence, nothing, strict=True)))
