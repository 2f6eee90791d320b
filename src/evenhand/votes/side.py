"""Small tables that go with a log: item details, true scores, trust scores, pairs to predict."""

from collections.abc import Mapping, Sequence

import polars as pl

from evenhand.errors import EvenhandError
from evenhand.votes.cells import blanked, column, text_of, to_numbers
from evenhand.votes.ids import spelled
from evenhand.votes.options import DEFAULTS, ReadOptions
from evenhand.votes.parsing import ID_ROLES
from evenhand.votes.roles import NAMES, key_of, match_roles
from evenhand.votes.sheet import LINE, SURPLUS, Sheet, listed, quoted
from evenhand.votes.sources import Source, open_sheets
from evenhand.votes.times import split_times, to_seconds

_TEXT_ROLES = (*ID_ROLES, "title", "genre", "location")
_MORE_NAMES = {"truth": ("true", "gold", "quality", "mos", *NAMES["rating"]), "trust": ("score",)}


def read_side_table(
    source: Source,
    *roles: str,
    optional: Sequence[str] = (),
    names: Mapping[str, Sequence[str]] | None = None,
    text: Sequence[str] = (),
    options: ReadOptions = DEFAULTS,
) -> pl.DataFrame:
    """A frame with a column for each of `roles`, and for each `optional` role that is there.

    A role is found by its own name, its usual names or its entry in `names`; without a header
    the columns are the roles in order. Ids, titles, genres, locations and the roles in `text`
    come back as text, `time` as seconds, and any other role as floats. Empty rows are passed
    over. Any other row must fill each of `roles`.
    """
    tables = []
    for sheet in open_sheets(source, options):
        found = _find(sheet, roles, optional, names or {})
        tables.append(_read(sheet, found, roles, (*_TEXT_ROLES, *text), options))
    return pl.concat(tables, how="diagonal")


def _find(
    sheet: Sheet, roles: Sequence[str], optional: Sequence[str], names: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    if not sheet.has_header:
        # Of many unnamed columns, only the first after the needed ones is plain: a title.
        is_wide = len(sheet.names) > len(roles) + len(optional)
        found = dict(zip((*roles, *optional[: 1 if is_wide else None]), sheet.names, strict=False))
    else:
        wanted = {}
        for role in (*roles, *optional):
            usual = (*NAMES.get(role, ()), *_MORE_NAMES.get(role, ()))
            if role == roles[0] and role in ID_ROLES:  # an id is a better key than a name
                first_name = next((k for k, n in enumerate(usual) if n.endswith("name")), 0)
                usual = (*usual[:first_name], "id", *usual[first_name:])
            wanted[role] = (key_of(role), *map(key_of, names.get(role, ())), *usual)
        found = match_roles(sheet.names, wanted)
        spare = [name for name in sheet.names if name not in found.values()]
        lacking = [role for role in roles if role not in found]
        if len(spare) == len(lacking) == 1 and lacking[0] not in ID_ROLES:
            found[lacking[0]] = spare[0]
    for role in roles:
        if role not in found:
            raise EvenhandError(
                f"{sheet.name} needs a column named {role}. It has {listed(sheet.names)}."
            )
    return {role: found[role] for role in (*roles, *optional) if role in found}


def _read(
    sheet: Sheet,
    found: dict[str, str],
    needed: Sequence[str],
    text: Sequence[str],
    options: ReadOptions,
) -> pl.DataFrame:
    chosen = [column(name).alias(role) for role, name in found.items()]
    chosen.append(pl.col(f"^{LINE}|{SURPLUS}$"))
    table = pl.concat([sheet.collect(piece().select(chosen)) for piece in sheet.pieces])

    def where(row: int) -> str:
        return f"{sheet.name} {sheet.unit} {table[LINE][int(row)]}"

    def refuse_any(rows: pl.Series, problem: str, cells: pl.Series | None = None) -> None:
        if rows.any():
            row = rows.arg_true()[0]
            value = "" if cells is None else f": {quoted(cells[row])}"
            raise EvenhandError(f"{where(row)} {problem}{value}.")

    if SURPLUS in table.columns:
        refuse_any(table[SURPLUS].str.strip_chars() != "", "has more fields than the top row")
    columns = {}
    for role in found:
        if role in text:
            columns[role] = spelled(table[role])
        elif role == "time":
            seconds, _ = to_seconds(split_times(table[role]), options, where)
            columns[role] = pl.Series(seconds, nan_to_null=True)
        else:
            given = blanked(text_of(table[role]))
            columns[role] = to_numbers(given, options.decimal, where)
            unsound = given.is_not_null() & ~columns[role].is_finite().fill_null(False)
            refuse_any(unsound, f"has a {role} that is not a number", given)
    read = pl.DataFrame(columns)
    is_filled = read.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    for role in needed:
        refuse_any(is_filled & read[role].is_null(), f"has no {role}")
    return read.filter(is_filled)
