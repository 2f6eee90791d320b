"""Taking every trace of some users out of a log and of what is kept beside it."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from evenhand.errors import EvenhandError
from evenhand.store.kept import Kept
from evenhand.updating import ledger
from evenhand.votes.ids import spelled
from evenhand.votes.table import Reading, VoteLog


def ids_to_erase(given: Any) -> pl.Series:
    """From one id or several."""
    if given is None:
        given = []
    several = [given] if isinstance(given, str) or not hasattr(given, "__iter__") else given
    ids = (f"{one:.0f}" if isinstance(one, float) and one % 1 == 0 else str(one) for one in several)
    return spelled(pl.Series("user", list(ids), pl.String)).drop_nulls().unique()


def known_among(ids: pl.Series, kept: Kept) -> pl.Series:
    """Those of whom anything is kept."""
    if ids.is_empty():
        return ids
    if kept.log.user_ids is None:
        raise EvenhandError("The log has no user column, so there is no user to erase.")
    stated: Any = kept.options.trust
    known = ids.is_in(kept.log.user_ids.implode())
    return ids.filter(known if stated is None else known | ids.is_in(stated["user"].implode()))


def erased(kept: Kept, ids: pl.Series) -> Kept:
    """Its scores still bear their mark, and must be fitted afresh."""
    log, options = kept.log, kept.options
    assert log.user_ids is not None
    assert log.votes.user is not None
    stays = ~log.user_ids.is_in(ids.implode()).to_numpy()
    codes = np.where(stays, np.cumsum(stays) - 1, -1).astype(np.int32)
    user = np.append(codes, np.int32(-1))[log.votes.user]
    votes = replace(log.votes, user=user).take((user >= 0) | (log.votes.user < 0))
    reading = _silent(log.reading, ids, len(votes))
    log = replace(log, votes=votes, user_ids=log.user_ids.filter(stays), reading=reading)
    stated: Any = options.trust
    if stated is not None:
        stated = stated.filter(~pl.col("user").is_in(ids.implode()))
        options = replace(options, trust=stated if stated.height else None)
    return replace(kept, log=log, options=options, batches=ledger.renumbered(kept.batches, codes))


def _silent(reading: Reading, ids: pl.Series, rows: int) -> Reading:
    """A file or a column may be named after a rater, and a note may quote either."""
    columns = {role: n for role, n in reading.columns.items() if not any(i in n for i in ids)}
    return replace(reading, sources=(), rows=rows, assumptions=(), notes=(), columns=columns)


def without_empty_aspects(log: VoteLog) -> VoteLog:
    """An aspect that has lost its last vote cannot be scored."""
    if log.votes.aspect is None:
        return log
    used = np.bincount(log.votes.aspect, minlength=len(log.aspect_ids)) > 0
    if used.all():
        return log
    stay = np.flatnonzero(used).tolist()
    return replace(
        log,
        votes=replace(log.votes, aspect=(np.cumsum(used, dtype=np.int32) - 1)[log.votes.aspect]),
        scales=tuple(log.scales[code] for code in stay),
        aspect_ids=tuple(log.aspect_ids[code] for code in stay),
    )
