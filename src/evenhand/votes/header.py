"""Finding where the table starts in a grid of cells, and whether it has a header."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from evenhand.errors import EvenhandError
from evenhand.votes.answers import is_answer, is_missing, plain, stated_words
from evenhand.votes.options import ReadOptions
from evenhand.votes.roles import ALL_NAMES, NAMES, key_of, stated_columns
from evenhand.votes.sheet import LINE, Sheet
from evenhand.words import many

TOP_ROWS = 200
UNNAMED = "Unnamed: "  # as pandas spells it

Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    names: list[str]  # distinct
    is_named: bool
    body: int  # the index of the first row below it
    assumptions: tuple[str, ...]


def names_columns(cells: Row, options: ReadOptions) -> bool:
    """Whether a row names the ratings and what or who they belong to."""
    keys = {key_of(cell) for cell in cells if len(cell) < 200}
    stated = stated_columns(options.columns).by_name
    items, users, ratings = (
        keys & {*NAMES[role], *map(key_of, stated.get(role, ()))}
        for role in ("item", "user", "rating")
    )
    return bool(items and (ratings or users)) and not any(map(str.isdecimal, keys - items - users))


def find_header(source: str, rows: Sequence[Row], options: ReadOptions) -> Header:
    rows = [[cell.strip() for cell in row] for row in rows]
    filled = [k for k, row in enumerate(rows) if any(row)]
    if not filled:
        raise EvenhandError(f"{source} is empty.")
    start = _first_table_row(rows, filled, options)
    below = [rows[k] for k in filled if k > start]
    is_vote = "=" not in str(options.scale) and plain(rows[start][-1]) in stated_words(
        options.scale
    )
    is_vote &= options.layout != "histogram"
    is_named = names_columns(rows[start], options) or (
        _is_header(rows[start], below) and not is_vote
    )
    titles = filled.index(start)
    assumptions = (f"{source}: passed over {many(titles, 'row')} above the table.",) * (titles > 0)
    if is_named:
        return Header(distinct(rows[start]), True, start + 1, assumptions)
    width = max(_commonest([len(row) for row in (rows[start], *below)]), len(rows[start]))
    return Header([f"column {k + 1}" for k in range(width)], False, start, assumptions)


def sheet_of_grid(source: str, grid: pl.DataFrame, options: ReadOptions) -> Sheet:
    """A sheet from columns of text and their LINE, with any titles and header still on top."""
    is_filled = pl.any_horizontal(pl.exclude(LINE).str.strip_chars() != "")
    first = grid.select(is_filled.arg_max()).item() or 0
    cells = grid.slice(first).drop(LINE)
    top = [[cell or "" for cell in row] for row in cells.head(TOP_ROWS).rows()]
    header = find_header(source, top, options)
    cells.columns = header.names
    frame = cells.with_columns(grid[LINE].slice(first)).slice(header.body).lazy()
    return Sheet(source, frame, (), "row", header.is_named, header.assumptions)


def _first_table_row(rows: Sequence[Row], filled: list[int], options: ReadOptions) -> int:
    usual = _commonest([_reach(rows[k]) for k in filled])
    for k in filled[:30]:
        if names_columns(rows[k], options) and 2 * _reach(rows[k]) > usual:
            return k
    for k in filled:
        cells = [cell for cell in rows[k] if cell]
        if cells[0].startswith("# ") or len(cells) < min(usual, 2):
            continue
        is_vote = len(cells) > 2 and any(map(is_answer, cells[1:]))
        if _reach(rows[k]) >= usual or is_vote:
            return k
    return filled[0]


def _reach(row: Row) -> int:
    return max((k + 1 for k, cell in enumerate(row) if cell), default=0)


def _commonest(widths: list[int]) -> int:
    return max(Counter(widths).items(), key=lambda seen: (seen[1], seen[0]))[0]


def _is_header(row: Row, below: Sequence[Row]) -> bool:
    if not any(is_answer(cell) or is_missing(cell) for cell in row[1:] if cell):
        # A row of words, unless its words recur below as answers on an unknown scale do.
        recurs = any(a and a == b for other in below for a, b in zip(row, other, strict=False))
        return not recurs or any(key_of(cell) in ALL_NAMES for cell in row)
    if key_of(row[0]) in ALL_NAMES and not any(key_of(other[0]) in ALL_NAMES for other in below):
        return True
    has_labels = bool(below) and all(other[0] for other in below)
    if not row[0] and has_labels and len({other[0] for other in below}) == len(below):
        return len(set(row)) == len(row) and len(row) > 4  # the empty corner of a matrix
    return sum(key_of(cell) in ALL_NAMES for cell in row) > 1


def distinct(cells: Row) -> list[str]:
    """Names for all columns. A repeated name gets a number, as in `rating (2)`."""
    names: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for k, cell in enumerate(cells):
        name = stem = " ".join(cell.split()) or f"{UNNAMED}{k}"
        while name in names:
            copies[stem] += 1
            name = f"{stem} ({copies[stem] + 1})"
        names[name] = None
    return list(names)
