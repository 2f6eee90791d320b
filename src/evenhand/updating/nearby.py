"""The items that a patch has votes on, and any new ones."""

from dataclasses import fields, replace

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.model.items import Evidence, Items
from evenhand.model.shards import Shard
from evenhand.model.solver import Model
from evenhand.updating.batches import padded
from evenhand.updating.patches import Patch, evidence_for, with_new_items
from evenhand.votes.table import VoteLog

_UNNOTICED = 0.02  # posterior standard deviations
_BY_ITEM = [field.name for field in fields(Items) if field.name not in ("evidence", "bumps")]


class Nearby:
    """Their evidence is what all other votes say, which stands, plus what the patch says.

    It changes no array but its own.
    """

    def __init__(self, model: Model, patch: Patch, log: VoteLog) -> None:
        is_near = np.arange(log.n_items) >= len(model.quality)
        is_near[patch.before.votes.item] = is_near[patch.after.votes.item] = True
        self.codes: Ints = np.flatnonzero(is_near)
        self.prior = with_new_items(model, log)
        self._old = model.items
        self._place = np.cumsum(is_near, dtype=np.int32) - 1
        self._evidence = evidence_for(model.items, log.n_items)
        self._standing = np.array([e[self.codes] for e in self._evidence[:2]]) - self._said(
            patch.before
        )
        self._told = self._said(patch.after)
        self._rows = self._believed().for_sweep()
        self.table = np.zeros((log.n_items, 4), np.float32)  # `Broadcast.items`, for near rows
        self.table[self.codes] = self._rows

    def _said(self, shard: Shard) -> Floats:
        place, size = self._place[shard.votes.item], len(self.codes)
        return np.array([np.bincount(place, shard.weight * row, size) for row in shard.sites[2:]])

    def _believed(self) -> Items:
        precision, shift = (self._standing + self._told).astype(np.float32)
        least, layout = Evidence.nothing(1).precision, self.prior.layout
        noise = (column[self.codes] for column in self._evidence[2:])
        evidence = Evidence(np.maximum(precision, least), shift * (precision > 10 * least), *noise)
        prior = replace(self.prior, layout=replace(layout, cell=layout.cell[self.codes]))
        return Items.believed(prior, evidence)

    def hear(self, shard: Shard) -> None:
        """Bring the table up to date. Between sweeps, the priors' share in it can stay."""
        before, self._told = self._told, self._said(shard)
        self._rows[:, :2] += (self._told - before).T
        self.table[self.codes] = self._rows

    def settled(self, patch: Patch) -> tuple[Items, Ints]:
        """All items, and those whose scores must be redone.

        Most near items have moved only because a rater's traits did, and too little to notice.
        They keep their evidence, but their posteriors wait until the moves add up.
        """
        near, n_items = self._believed(), len(self._place)
        quality, doubt = (
            padded(c, n_items)[self.codes] for c in (self._old.quality, self._old.doubt)
        )
        moved = np.abs(near.quality - quality) > _UNNOTICED * np.sqrt(doubt)
        moved |= np.abs(near.doubt - doubt) > _UNNOTICED * doubt
        moved[self._place[patch.items]] = True
        columns = {}
        for name in _BY_ITEM:
            columns[name] = padded(getattr(self._old, name), n_items)
            columns[name][self.codes[moved]] = getattr(near, name)[moved]
        for everywhere, column in zip(self._evidence, near.evidence, strict=True):
            everywhere[self.codes] = column
        return replace(self._old, evidence=self._evidence, **columns), self.codes[moved]


def some_of(items: Items, codes: Ints) -> Items:
    evidence = Evidence(*(column[codes] for column in items.evidence))
    return replace(items, evidence=evidence, **{n: getattr(items, n)[codes] for n in _BY_ITEM})
