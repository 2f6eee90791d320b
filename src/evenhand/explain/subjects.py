"""Finding the item or the rater that a question is about, and keeping what was worked out."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import polars as pl

from evenhand.errors import EvenhandError
from evenhand.votes.ids import spelled
from evenhand.votes.table import Catalog, VoteLog
lazy from evenhand.model.fitting import Fitted
lazy from evenhand.result import Result

_SUGGESTIONS, _MOST_GENRES = 5, 4
_kept: WeakKeyDictionary[Result, dict[object, Any]] = WeakKeyDictionary()


def once[Found](result: Result, fitted: Fitted, work: Callable[[Fitted], Found]) -> Found:
    """`work(fitted)`, kept as long as the result lives."""
    kept, key = _kept.setdefault(result, {}), (id(fitted), work)
    if key not in kept:
        kept[key] = work(fitted)
    return kept[key]  # type: ignore[no-any-return]


def fit_for(result: Result, aspect: str | None, purpose: str) -> Fitted:
    result.fits(purpose)
    if aspect is not None and not result.log.aspect_ids:
        raise EvenhandError("The log has no aspects. Leave out --aspect.")
    return result.fitted(aspect)


def item_code(fitted: Fitted, item: object) -> int:
    """By id, or else by a title that only one item has."""
    log, text = fitted.context.log, _spelled(item)
    code = log.item_ids.index_of(text)
    if code is None:
        code = _by_title(log, text)
    if not fitted.model.census.votes[code] > 0:
        raise EvenhandError(f"Item {text!r} has no votes here, so it has no score.")
    return code


def user_code(log: VoteLog, user: object) -> int:
    if log.user_ids is None:
        raise EvenhandError("The log has no user column, so it has no raters to explain.")
    code = log.user_ids.index_of(_spelled(user))
    if code is None:
        raise EvenhandError(f"The log has no user {_spelled(user)!r}.")
    return code


def item_name(log: VoteLog, code: int) -> str:
    titles = log.catalog.titles
    return (titles is not None and titles[code]) or log.item_ids[code]  # type: ignore[no-any-return]


def groups_of(catalog: Catalog, code: int) -> tuple[list[str], list[str]]:
    """An item's first few genres, and its location if it has one."""
    genres, locations = [], []
    if catalog.genre_starts is not None and catalog.genre_codes is not None:
        codes = catalog.genre_codes[slice(*catalog.genre_starts[code : code + 2])]
        genres = [catalog.genre_names[genre] for genre in codes[:_MOST_GENRES]]
    if catalog.location is not None and catalog.location[code] >= 0:
        locations = [catalog.location_names[catalog.location[code]]]
    return genres, locations


def _spelled(given: object) -> str:
    text = spelled(pl.Series([given]))[0] if isinstance(given, str | float) else str(given)
    return text or ""


def _by_title(log: VoteLog, text: str) -> int:
    ids, titles = log.item_ids, log.catalog.titles
    # An id such as 0111161 that was typed as a number has lost its zeros.
    alike = ids.str.strip_chars_start("0").str.to_lowercase() == text.lstrip("0").lower()
    if titles is not None and text:
        exact = (titles == text).arg_true()
        if len(exact) == 1:
            return int(exact[0])
        alike |= titles.str.to_lowercase().str.contains(text.lower(), literal=True)
    near = [
        repr(ids[code]) + (f" ({titles[code]})" if titles is not None and titles[code] else "")
        for code in alike.arg_true().head(_SUGGESTIONS)
    ]
    hint = f" Did you mean {', '.join(near)}?" if near else ""
    raise EvenhandError(f"The log has no item {text!r}.{hint}")
