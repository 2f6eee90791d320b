"""From columns with roles to parsed values. Any part of a log can be parsed on its own."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from evenhand.arrays import Bools, Floats, Ints
from evenhand.errors import EvenhandError
from evenhand.threads import in_threads
from evenhand.votes.cells import blanked, plain_numbers, text_of, to_numbers
from evenhand.votes.ids import spelled
from evenhand.votes.labels import Labels
from evenhand.votes.layout import ROW_NUMBER, Arranged
from evenhand.votes.limits import LONGEST_FIELD
from evenhand.votes.options import ReadOptions
from evenhand.votes.sheet import LINE, SURPLUS, Piece, Sheet, quoted, stem_of
from evenhand.votes.table import RowNote
from evenhand.votes.times import convert_spreadsheet_days, split_times, to_seconds

ID_ROLES = ("item", "user", "world", "aspect")
NO_WEIGHT = "kept: no weight, so given the median"
NO_COUNT = "skipped: a count of 0, or none"
_LABEL_ROLES = (*ID_ROLES, "rating", "genre", "location", "title")
_NUMBER_ROLES = ("shown", "position", "weight", "count")
_NOBODY = ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N", "-"]
_NOBODY += ["anonymous", "Anonymous", "ANONYMOUS", "[deleted]"]
_TOTALS = [
    case(word) + end
    for word in ("total", "totals", "grand total", "subtotal", "sum", "average", "avg", "mean")
    for case in (str.lower, str.upper, str.title, str.capitalize)
    for end in ("", ":")
]
_ROUNDED = r"^\d[.,]\d+[Ee]\+\d\d$"
_EXAMPLES = 3
_LARGEST = 1e15  # of a weight or count: sums of them must stay finite as float32


@dataclass
class Parsed:
    """Rows of one or more sheets, in their order."""

    sources: tuple[str, ...]  # such as "votes.csv line"
    starts: Ints  # the first row of each source
    line: Ints
    labels: dict[str, Labels] = field(default_factory=dict)
    numbers: dict[str, Floats] = field(default_factory=dict)
    keep: Bools = field(init=False)
    notes: list[RowNote] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    id_types: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.keep = np.ones(len(self.line), bool)

    def place(self, row: int) -> str:
        return f"{self.sources[np.searchsorted(self.starts, row, 'right') - 1]} {self.line[row]}"

    def note(self, kind: str, rows: Ints) -> None:
        if len(rows):
            first = np.sort(np.partition(rows, min(len(rows), _EXAMPLES) - 1)[:_EXAMPLES])
            self.notes.append(
                RowNote(kind, len(rows), tuple(dict.fromkeys(map(self.place, first))))
            )

    def skip(self, kind: str, rows: Bools) -> None:
        if rows.any():
            self.note(kind, np.flatnonzero(rows & self.keep))
            self.keep &= ~rows


@dataclass(frozen=True)
class _Compact:
    """A piece of a sheet, in a fraction of the memory that its text took."""

    line: Ints
    surplus: Ints  # rows with too many fields
    labels: dict[str, Labels]
    tables: dict[str, pl.DataFrame]  # times, and numbers as a `number` or as `text`
    types: dict[str, pl.DataType]


def parse(
    parts: Sequence[Arranged], options: ReadOptions, *, among: Sequence[str] | None = None
) -> Parsed:
    """Read the parts. Rows that are no vote, whatever the scale, are noted and not kept.

    If the parts are only some of a log, `among` names all its sources. What needs the whole log
    is then left undone: `fill_weights` and `times.convert_spreadsheet_days`.
    """
    sheets = _with_raters(parts, options, among or [part.sheet.name for part in parts])
    work = [(sheet, piece) for sheet in sheets for piece in sheet.pieces]
    pieces = list(in_threads(lambda job: _compact(*job), work))
    sizes = [len(piece.line) for piece in pieces]
    offsets = np.cumsum([0, *sizes])
    parsed = Parsed(
        sources=tuple(f"{sheet.name} {sheet.unit}" for sheet in sheets),
        starts=offsets[np.cumsum([0, *(len(sheet.pieces) for sheet in sheets[:-1])])],
        line=np.concatenate([piece.line for piece in pieces]),
    )
    for piece, offset in zip(pieces, offsets, strict=False):
        if len(piece.surplus):
            raise EvenhandError(
                f"{parsed.place(offset + piece.surplus[0])} has more fields than the top row. "
                "Put quotes around a value that holds the separator."
            )
    roles = [role for role in _LABEL_ROLES if any(role in piece.labels for piece in pieces)]
    found = in_threads(lambda role: _labels_of(role, pieces, parsed), roles)
    for role, labels in zip(roles, found, strict=True):
        if len(labels.names) or role in ("item", "rating"):
            parsed.labels[role] = labels
        kind, *others = {piece.types[role] for piece in pieces if role in piece.types}
        if role in ID_ROLES and not others and (kind.is_integer() or kind.is_float()):
            parsed.id_types[role] = str(kind)
    _skip_non_votes(parsed, parts)
    for role in ("time", *_NUMBER_ROLES):
        if any(role in piece.tables for piece in pieces):
            add = _add_times if role == "time" else partial(_add_numbers, role)
            add(_table_of(role, pieces, parsed.keep), parsed, options)
    if among is None and "weight" in parsed.numbers:
        fill_weights(parsed)
    if among is None and "time" in parsed.numbers:
        column = next(part.columns["time"] for part in parts if "time" in part.columns)
        parsed.assumptions += convert_spreadsheet_days(parsed.numbers["time"], column)
    return parsed


def _with_raters(
    parts: Sequence[Arranged], options: ReadOptions, sources: Sequence[str]
) -> list[Sheet]:
    """The parts' sheets, with raters from the file names where due."""
    sheets = [part.sheet for part in parts]
    raters = dict(zip(sources, _raters_of(sources), strict=True))
    for k, part in enumerate(parts):
        if options.user_from_file or part.is_one_rater:
            user = pl.lit(raters[part.sheet.name])
        elif part.columns.get("user") == ROW_NUMBER and len(sources) > 1:
            user = f"{raters[part.sheet.name]} " + pl.col("user")
        else:
            continue
        sheets[k] = part.sheet.changed(partial(pl.LazyFrame.with_columns, user=user))
    return sheets


def _raters_of(files: Sequence[str]) -> list[str]:
    """File names without endings, or paths where the names repeat, as in ann/ratings.csv."""
    stems = [stem_of(file) for file in files]
    if len(set(stems)) == len(stems):
        return stems
    paths = [Path(file).absolute() for file in files]
    below = [path.relative_to(os.path.commonpath(paths)) for path in paths]
    folders = [path.parent.as_posix() for path in below]
    return folders if len(set(folders)) == len(files) else [path.as_posix() for path in below]


def _compact(sheet: Sheet, piece: Piece) -> _Compact:
    table = sheet.collect(piece())
    for role, kind in table.schema.items():
        if kind == pl.Object:
            raise EvenhandError(f"The {role} column of {sheet.name} holds objects. Make it text.")
    labels, tables, surplus = {}, {}, np.zeros(0, np.uint32)
    for cells in table:
        role = cells.name
        if role in _LABEL_ROLES:
            labels[role] = Labels.of(cells, few=role not in ("item", "user", "title"))
        elif role == "time":
            tables[role] = split_times(cells)
        elif role in _NUMBER_ROLES:
            tables[role] = _split_numbers(cells)
        elif role == SURPLUS and cells.count():
            surplus = (cells.str.strip_chars() != "").arg_true().to_numpy()
    return _Compact(table[LINE].to_numpy(), surplus, labels, tables, dict(table.schema))


def _split_numbers(cells: pl.Series) -> pl.DataFrame:
    """What any other spelling means depends on the whole column, so that stays text."""
    numbers = cells if cells.dtype.is_numeric() else plain_numbers(text_of(cells))
    if numbers is None:
        return text_of(cells).to_frame("text")
    return numbers.cast(pl.Float64).fill_nan(None).to_frame("number")


def _table_of(role: str, pieces: list[_Compact], keep: Bools) -> pl.DataFrame:
    tables = [
        piece.tables.pop(role)
        if role in piece.tables
        else pl.DataFrame(schema={"number": pl.Float64}).clear(len(piece.line))
        for piece in pieces
    ]
    table = pl.concat(tables, how="diagonal")
    # The other cells of a footer or a repeated header do not matter.
    return (
        table if keep.all() else table.select(pl.when(pl.Series(keep)).then(pl.all()).name.keep())
    )


def _labels_of(role: str, pieces: list[_Compact], parsed: Parsed) -> Labels:
    absent = pl.Series([], dtype=pl.String)
    labels = Labels.joined(
        [
            piece.labels.pop(role)
            if role in piece.labels
            else Labels(np.full(len(piece.line), -1, np.int32), absent)
            for piece in pieces
        ]
    )
    if (too_long := labels.names.str.len_bytes() > LONGEST_FIELD).any():
        raise EvenhandError(
            f"{parsed.place(int(labels.where(too_long).argmax()))}: the {role} is longer than "
            f"the limit of {LONGEST_FIELD:,} bytes. Is a quote left open, or the column wrong?"
        )
    names = spelled(labels.names)
    if role == "user" and (is_nobody := names.is_in(_NOBODY).fill_null(False)).any():
        names = names.set(is_nobody, None)
    if role in ("item", "user") and (rounded := names.str.contains(_ROUNDED)).any():
        row = int(labels.where(rounded).argmax())
        raise EvenhandError(
            f"{parsed.place(row)}: the {role} {quoted(names[int(labels.codes[row])])} is a "
            "long id that was rounded as a number. Export it again with ids as text."
        )
    return labels.renamed(names)


def _skip_non_votes(parsed: Parsed, parts: Sequence[Arranged]) -> None:
    item, rating = parsed.labels["item"], parsed.labels["rating"]
    no_item, no_rating = item.codes < 0, rating.codes < 0
    parsed.skip("skipped: an empty row, or a remark", no_item & no_rating)
    is_header = rating.names.is_in([part.columns["rating"] for part in parts])
    if is_header.any():
        again = item.where(item.names.is_in([part.columns["item"] for part in parts]))
        parsed.skip("skipped: the header again", again & rating.where(is_header))
    for labels in (parsed.labels[role] for role in ("item", "user") if role in parsed.labels):
        if (is_total := labels.names.is_in(_TOTALS)).any():
            parsed.skip("skipped: a row of totals", _at_the_foot(parsed, labels.where(is_total)))
    parsed.skip("skipped: no item", no_item)
    parsed.skip("skipped: no rating", no_rating)
    for role in ("world", "aspect"):
        given = parsed.labels.get(role)
        if given and (given.codes[parsed.keep] < 0).any():
            names = given.names.extend_constant(f"(no {role})", 1)
            codes = np.where(given.codes < 0, len(given.names), given.codes)
            parsed.labels[role] = Labels.joined([Labels(codes, names)])


def _at_the_foot(parsed: Parsed, rows: Bools) -> Bools:
    """Those of some rows that no other row of their source follows."""
    last = np.zeros(len(rows), bool)
    for start, end in zip(parsed.starts, [*parsed.starts[1:], len(rows)], strict=True):
        part = slice(start, end)
        others = parsed.line[part][parsed.keep[part] & ~rows[part]]
        last[part] = rows[part] & (parsed.line[part] > others.max(initial=0)) & (len(others) > 0)
    return last


def _add_times(times: pl.DataFrame, parsed: Parsed, options: ReadOptions) -> None:
    seconds, said = to_seconds(times, options, parsed.place)
    if not np.isnan(seconds).all():
        parsed.numbers["time"] = seconds
    parsed.assumptions += said


def _add_numbers(role: str, table: pl.DataFrame, parsed: Parsed, options: ReadOptions) -> None:
    if "text" not in table:
        given = numbers = table["number"]
    else:
        given = blanked(table["text"])
        text = given
        if role == "weight" and given.str.contains("(?i)^(true|false|yes|no|y|n)$").all():
            text = given.str.replace("(?i)^[ty].*", "1").str.replace("(?i)^[fn].*", "0.5")
            parsed.assumptions += ["A weight of yes counts twice as much as one of no."] * (
                given.count() > 0
            )
        numbers = to_numbers(text, options.decimal, parsed.place, whole=role == "count")
        if "number" in table:
            numbers = numbers.fill_null(table["number"])
            given = given.fill_null(text_of(table["number"]))
    is_amount = role in ("weight", "count")
    sound = numbers.is_between(0 if is_amount else -_LARGEST, _LARGEST).fill_null(False)
    if (unsound := given.is_not_null() & ~sound).any():
        row = unsound.arg_true()[0]
        raise EvenhandError(
            f"{parsed.place(row)}: the {role} {quoted(text_of(given)[row])} is not a number"
            f"{' of 0 or more' * is_amount}. Correct it, or leave the column out with "
            f"--columns {role}=."
        )
    if not numbers.count():
        return
    values = numbers.to_numpy(writable=True)
    if role == "count":
        parsed.skip(NO_COUNT, ~(values > 0))
    parsed.numbers[role] = values if role == "count" else values.astype(np.float32)


def fill_weights(parsed: Parsed) -> None:
    weights = parsed.numbers["weight"]
    if (unknown := np.isnan(weights)).any():
        parsed.note(NO_WEIGHT, np.flatnonzero(unknown & parsed.keep))
        weights[unknown] = np.median(weights[~unknown])
    if not weights.any():
        raise EvenhandError("Every weight is 0. Leave the column out with --columns weight=.")
