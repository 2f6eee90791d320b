"""What the trust stage keeps of each rater, in `Shard.rater_notes`."""

from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from evenhand.arrays import Floats, Ints
from evenhand.model.shards import Shard

DISTRUSTED = 0.5  # below this, a rater is counted in the summary


class Reason(IntEnum):
    NONE = 0
    RANDOM = 1
    CONSTANT = 2
    REVERSED_SCALE = 3
    REPEAT_VOTING = 4
    RING = 5
    STATED = 6
    EXCLUDED = 7

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


class Notes(NamedTuple):
    """One entry per rater of a shard. The fields are the keys of `Shard.rater_notes`."""

    trust: Floats  # float32
    reason: Ints  # uint8 Reason
    ring: Ints  # int32, from 1; 0 for none

    @classmethod
    def blank(cls, raters: int) -> Self:
        return cls(
            np.ones(raters, np.float32), np.zeros(raters, np.uint8), np.zeros(raters, np.int32)
        )

    @classmethod
    def of(cls, shard: Shard) -> Self:
        if "trust" not in shard.rater_notes:
            return cls.blank(shard.n_raters)
        return cls(*(shard.rater_notes[name] for name in cls._fields))

    def lowered(self, who: Ints, trust: Floats, reason: Ints | Reason) -> Self:
        """The gravest charge against a rater stands. What the user stated is final."""
        graver = (trust < self.trust[who]) & (self.reason[who] < Reason.STATED)
        notes = self._replace(trust=self.trust.copy(), reason=self.reason.copy())
        notes.trust[who[graver]] = trust[graver]
        notes.reason[who[graver]] = np.broadcast_to(reason, who.shape)[graver]
        return notes

    def in_rings(self, who: Ints, trust: Floats, ring: Ints) -> Self:
        """Membership explains whatever else is odd about a rater."""
        notes = type(self)(self.trust.copy(), self.reason.copy(), self.ring.copy())
        chosen = self.reason[who] < Reason.STATED
        who = who[chosen]
        notes.trust[who] = np.minimum(self.trust[who], trust[chosen])
        notes.reason[who], notes.ring[who] = Reason.RING, ring[chosen]
        return notes

    def written_to(self, shard: Shard) -> Shard:
        weight = shard.stated_weight
        if (self.trust < 1).any():
            weight = weight * shard.per_vote(self.trust)
        return replace(shard, weight=weight, rater_notes=shard.rater_notes | self._asdict())


def stated_notes(shard: Shard, stated: Floats | None) -> Notes:
    """Full trust, except as `stated` has it by user code."""
    notes = Notes.blank(shard.n_raters)
    if stated is not None and len(stated):
        users = shard.users()
        given = np.where(
            (users >= 0) & (users < len(stated)), stated.take(users, mode="clip"), np.nan
        )
        who = np.flatnonzero(~np.isnan(given))
        notes.trust[who] = given[who]
        notes.reason[who] = np.where(given[who] > 0, Reason.STATED, Reason.EXCLUDED)
    return notes


def trust_columns(shard: Shard) -> pl.DataFrame:
    """`trust` and `reason` for each rater. The reason is null at full trust."""
    notes = Notes.of(shard)
    words = pl.Series([reason.words if reason else None for reason in Reason], dtype=pl.String)
    return pl.DataFrame({"trust": notes.trust, "reason": words.gather(notes.reason)})
