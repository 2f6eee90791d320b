"""Knowing a batch again, whatever the order of its rows.

A batch is remembered by one digest for each of its users. Erasing a user deletes theirs, and the
others still tell the batch. Saved models hold these digests, so the recipe can never change.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.arrays import Ints
from evenhand.store.kept import Batch
from evenhand.votes.table import Votes

_DIGESTED = ("item", "rating", "time", "world", "shown", "position", "weight", "count")


def marks(columns: Iterable[NDArray[Any]], seed: Any = 0) -> Ints:
    """64 bits for each row of some numeric columns, stirred by SplitMix64's finaliser."""
    mark = np.asarray(seed, np.uint64)
    for values in columns:
        numbers = values + np.float64(0)  # -0 becomes 0
        numbers[np.isnan(numbers)] = np.inf  # NaN has many bit patterns
        mark = (mark ^ numbers.view(np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
            mark ^= mark >> np.uint64(shift)
            mark *= np.uint64(factor)
    return mark


def _seed(*names: str) -> int:
    return int.from_bytes(blake2b("\0".join(names).encode(), digest_size=8).digest(), "little")


def remembered(votes: Votes, aspect_ids: Sequence[str], name: str = "") -> Batch:
    columns = votes.columns()
    present = [column for column in _DIGESTED if column in columns]
    seeds = np.array([_seed(name, aspect, *present) for aspect in aspect_ids or [""]], np.uint64)
    rows = marks((columns[c] for c in present), seeds[0 if votes.aspect is None else votes.aspect])
    user = np.full(len(votes), -1, np.int32) if votes.user is None else votes.user
    firsts = np.flatnonzero(np.append(True, user[1:] != user[:-1]))
    return Batch(len(votes), user[firsts], np.add.reduceat(rows, firsts))


def was_applied(batch: Batch, applied: Sequence[Batch]) -> bool:
    """Whether an earlier batch had as many rows, and the same ones for each user still known."""
    for earlier in applied:
        if earlier.rows == batch.rows and len(earlier.users):
            places = np.searchsorted(batch.users, earlier.users).clip(max=len(batch.users) - 1)
            same = (batch.users[places] == earlier.users) & (
                batch.digests[places] == earlier.digests
            )
            if same.all():
                return True
    return False


def renumbered(applied: Sequence[Batch], codes: Ints) -> tuple[Batch, ...]:
    """`codes` gives each user's new code, or -1 for one who is erased."""
    batches = []
    for batch in applied:
        users = np.append(codes, np.int32(-1))[batch.users]
        stay = (users >= 0) | (batch.users < 0)
        if stay.any():
            batches.append(Batch(batch.rows, users[stay], batch.digests[stay]))
    return tuple(batches)
