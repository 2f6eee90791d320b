"""`Result.update`, and the same for a file."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import polars as pl

from evenhand.errors import EvenhandError, check_choice
from evenhand.options import FitOptions
from evenhand.result.core import Result
from evenhand.store.file import Place, load, locked, save
from evenhand.store.gathering import self_contained
from evenhand.store.kept import Kept
from evenhand.updating import work
from evenhand.updating.change import read_change
from evenhand.votes.options import ReadOptions
lazy from evenhand.stated_trust import stated_table


def update(
    result: Result,
    votes: Any = None,
    *,
    retract: Any = None,
    erase: Any = None,
    refit: bool = False,
    batch: str = "",
    **keywords: Any,
) -> Result:
    """A new result. The old one stays valid.

    Parameters
    ----------
    votes
        New and changed votes, in any form that `evenhand.fit` takes. A batch that was applied
        before is passed over.
    retract
        Votes to take away: (user, item) pairs, or a table or file with those columns.
    erase
        A user id, or several. Nothing of theirs stays in the result.
    refit
        Fit all votes afresh, even if less would do.
    batch
        A name, such as the date. Batches with different names all count, even with equal rows.
    keywords
        Those of `evenhand.fit`. The batch is otherwise read as the log was. Changing an option of
        the fit leads to a fresh fit; `trust` and `exclude` add to what was stated before.
    """
    known = [field.name for kind in (ReadOptions, FitOptions) for field in fields(kind)]
    for name in keywords:
        check_choice("keyword", name, known)
    before = self_contained(result)
    kept = _with_options(before, keywords)
    change = read_change(kept, votes, retract, erase, str(batch), keywords)
    reason = "as asked" if refit else None if kept is before else "the options have changed"
    updated = work.applied(kept, change, reason)
    return replace(updated, origin=kept.origin and kept.origin.descendant())


def update_file(path: Place, votes: Any = None, **keywords: Any) -> Result:
    """Load, update and save a model, while other writers wait. Takes the keywords of `update`."""
    with locked(path):
        result = update(load(path), votes, **keywords)
        save(result, path)
    return result


def _with_options(kept: Kept, keywords: dict[str, Any]) -> Kept:
    """The same object, unless the keywords change an option."""
    if keywords.get("keep_repeats", kept.log.reading.keep_repeats) != kept.log.reading.keep_repeats:
        raise EvenhandError("An update cannot change --keep-repeats. Score the log afresh.")
    given: dict[str, Any] = {
        f.name: keywords[f.name] for f in fields(FitOptions) if f.name in keywords
    }
    asked, earlier = replace(replace(kept.options, trust=None), **given), kept.options.trust
    trust: Any = earlier
    if asked.trust is not None or asked.exclude is not None:
        tables = stated_table(kept.options), stated_table(asked)
        if tables[1].join(tables[0], on=["user", "trust"], how="anti").height:
            trust = pl.concat(tables).unique("user", keep="last", maintain_order=True)
    others = given.keys() - {"trust", "exclude"}
    same = all(np.array_equal(getattr(asked, n), getattr(kept.options, n)) for n in others)
    if same and trust is earlier:
        return kept
    return replace(kept, options=replace(asked, trust=trust, exclude=None))
