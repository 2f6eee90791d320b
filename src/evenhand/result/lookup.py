"""One row of the item table, found by bisection."""

from typing import Any
from weakref import WeakKeyDictionary

import polars as pl

from evenhand.errors import EvenhandError
from evenhand.votes.ids import as_given, spelled
lazy from evenhand.result.core import Result


class _Index:
    def __init__(self, result: Result) -> None:
        table = result.item_table
        self.order = table["item"].arg_sort().to_numpy()
        self.ids = table["item"].gather(self.order).rechunk()
        self.aspects = table.get_column("aspect", default=None)
        self.table = as_given(table, result.style.reading).rechunk()

    def row(self, item: str, aspect: str | None) -> dict[str, Any] | None:
        first, stop = (self.ids.search_sorted(item, side) for side in ("left", "right"))
        for row in self.order[first:stop].tolist():
            if self.aspects is None or aspect is None or self.aspects[row] == aspect:
                return self.table.row(row, named=True)
        return None


_indexes: WeakKeyDictionary[Result, _Index] = WeakKeyDictionary()


def lookup(result: Result, item: object, aspect: str | None = None) -> dict[str, Any]:
    """The first call on a result builds its item table and an index."""
    code = result.log.aspect_code(aspect)
    aspect = None if aspect is None else result.log.aspect_ids[code]
    if result not in _indexes:
        _indexes[result] = _Index(result)
    index = _indexes[result]
    found = index.row(str(item), aspect)
    if found is None and isinstance(item, str | float):  # as the reader would have spelled it
        found = index.row(spelled(pl.Series([item]))[0] or "", aspect)
    if found is None:
        where = "" if aspect is None else f" for the aspect {aspect!r}"
        raise EvenhandError(f"There are no votes on the item {str(item)!r}{where}.")
    return found
