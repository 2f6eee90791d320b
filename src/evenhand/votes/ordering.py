"""The one order that votes are kept in, and which of a user's repeated votes count."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.arrays import Bools, Floats, Ints
from evenhand.threads import in_threads, spans
from evenhand.votes.table import Status, Votes

_AFTER_USER_AND_ITEM = ("aspect", "world", "time", "rating", "shown", "position", "weight", "count")


def gathered(values: NDArray[Any], rows: Ints, out: NDArray[Any] | None = None) -> NDArray[Any]:
    """`values[rows]`, on all cores."""
    taken = np.empty(len(rows), values.dtype) if out is None else out

    def take(span: slice) -> None:
        np.take(values, rows[span], out=taken[span], mode="wrap")

    _in_spans(take, len(rows))
    return taken


def _in_spans(task: Callable[[slice], None], length: int) -> None:
    """On all cores, in spans that stay in a core's cache."""
    cuts = spans(length, 1 << 16)
    groups = [cuts[k : k + 32] for k in range(0, len(cuts), 32)]
    list(in_threads(lambda group: list(map(task, group)), groups))


def settled(votes: Votes, *, keep_repeats: bool = False) -> Votes:
    """Sorted, with repeats resolved. Any part that holds all of its users' votes will do."""
    return with_repeats_resolved(votes.take(sort_order(votes)), keep_repeats=keep_repeats)


def sort_order(votes: Votes) -> Ints:
    """Sort by user and item, then sort only the rows that still tie by each further column."""
    user = np.broadcast_to(np.int32(-1), len(votes)) if votes.user is None else votes.user
    user_bits = (int(user.max(initial=0)) + 1).bit_length()
    item_bits = int(votes.item.max(initial=0)).bit_length()
    # Where the key has no room for all of an item's bits, the rest are left to the ties.
    kept_bits = max(0, min(item_bits, 63 - user_bits - len(votes).bit_length()))
    key: Ints = np.empty(len(votes), np.int64)

    def fill(span: slice) -> None:
        part = np.add(user[span], 1, out=key[span])
        part <<= kept_bits
        part |= votes.item[span] >> item_bits - kept_bits

    _in_spans(fill, len(votes))
    order, key = sorted_with_order(key)
    rows = np.flatnonzero(_tied(key))
    key = key[rows]
    columns = votes.columns()
    further = ("item",) * (kept_bits < item_bits) + _AFTER_USER_AND_ITEM
    for values in (columns[name] for name in further if name in columns):
        if not len(rows):
            break
        ranks = _ranks(values[order[rows]])
        run = np.cumsum(np.append(False, key[1:] != key[:-1]))
        within, key = sorted_with_order(run * (ranks.max() + 1) + ranks)
        order[rows] = order[rows][within]
        tied = _tied(key)
        rows, key = rows[tied], key[tied]
    return order


def sorted_with_order(key: Ints) -> tuple[Ints, Ints]:
    """The int32 order of non-negative int64 keys, and the sorted keys. `key` is overwritten."""
    row_bits = len(key).bit_length()
    if int(key.max(initial=0)).bit_length() + row_bits > 63:
        # Two sorts, first by the low bits, each with room for the row number.
        low_bits = 63 - row_bits
        by_low, _ = sorted_with_order(key & (1 << low_bits) - 1)
        by_high, _ = sorted_with_order(gathered(key, by_low) >> low_bits)
        order = gathered(by_low, by_high)
        return order, gathered(key, order)
    # Sorting keys with the row number in their low bits is five times as fast as argsort.
    order = np.empty(len(key), np.int32)

    def pack(span: slice) -> None:
        key[span] <<= row_bits
        key[span] |= np.arange(span.start, span.stop)

    def unpack(span: slice) -> None:
        order[span] = key[span] & (1 << row_bits) - 1
        key[span] >>= row_bits

    _in_spans(pack, len(key))
    key.sort()
    _in_spans(unpack, len(key))
    return order, key


def _tied(sorted_key: Ints) -> Bools:
    tied = np.zeros(len(sorted_key), bool)
    same = sorted_key[1:] == sorted_key[:-1]
    tied[1:] = same
    tied[:-1] |= same
    return tied


def _ranks(values: Floats | Ints) -> Ints:
    """Integers below 2**32 in the order of the values, NaN last."""
    low, high = float(values.min()), float(values.max())
    for steps in (1, 2):  # whole or half numbers need no sort
        if (high - low) * steps < 2**31 and not np.modf(scaled := values * steps)[0].any():
            return np.asarray(scaled - scaled.min(), np.int64)
    return np.unique(values, return_inverse=True)[1]


def with_repeats_resolved(votes: Votes, *, keep_repeats: bool = False) -> Votes:
    """Set the status and share of sorted votes afresh.

    The latest of a user's repeats counts. Those that tie with it, or have no time and so may be
    later, share its weight.
    """
    status = np.full(len(votes), Status.COUNTED, np.uint8)
    share = np.ones(len(votes), np.float32)
    if votes.user is not None and not keep_repeats and len(votes):
        again = votes.user[1:] >= 0
        for codes in (votes.user, votes.item, votes.aspect, votes.world):
            if codes is not None:
                again &= codes[1:] == codes[:-1]
        follows = np.append(False, again)
        rows = np.flatnonzero(follows | np.append(again, False))
        group = np.cumsum(~follows[rows]) - 1
        counts = np.ones(len(rows), bool)
        if votes.time is not None and len(rows):
            latest = np.fmax.reduceat(votes.time[rows], np.flatnonzero(~follows[rows]))
            counts = ~(votes.time[rows] < latest[group])
        status[rows[~counts]] = Status.REPLACED
        share[rows] = counts / np.bincount(group, counts)[group]
    return replace(votes, status=status, share=share)
