"""From columns with roles to parsed values. Any part of a log can be parsed on its own."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from evenhand.arrays import Bools, Floats, Ints
from evenhand.errors import EvenhandError
from evenhand.votes.cells import as_text, blanked, text_of, to_numbers
from evenhand.votes.ids import Labels, own_categories, spelled
from evenhand.votes.layout import ROW_NUMBER, Arranged
from evenhand.votes.limits import LONGEST_FIELD
from evenhand.votes.options import ReadOptions
from evenhand.votes.sheet import LINE, SURPLUS, quoted, stem_of
from evenhand.votes.table import RowNote
from evenhand.votes.times import split_time, to_seconds

ID_ROLES = ("item", "user", "world", "aspect")
_LABEL_ROLES = (*ID_ROLES, "rating", "genre", "location", "title")
_NUMBER_ROLES = ("shown", "position", "weight", "count")
_NOBODY = ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N", "-"]
_NOBODY += ["anonymous", "Anonymous", "ANONYMOUS", "[deleted]"]
_TOTALS = r"(?i)^(?:grand |sub)?(?:totals?|sum|average|avg|mean)\s*:?$"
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
        self.note(kind, np.flatnonzero(rows & self.keep))
        self.keep &= ~rows


def parse(parts: Sequence[Arranged], options: ReadOptions) -> Parsed:
    """Read the parts. Rows that are no vote, whatever the scale, are noted and not kept."""
    frames = _alike(parts, options)
    kinds = {role: own_categories() for role in _LABEL_ROLES}
    tables = [
        part.sheet.collect(_compact(frame, kinds))
        for part, frame in zip(parts, frames, strict=True)
    ]
    starts = np.cumsum([0, *(table.height for table in tables[:-1])])
    columns = pl.concat(tables, how="diagonal_relaxed").to_dict()
    del tables
    sources = tuple(f"{part.sheet.name} {part.sheet.unit}" for part in parts)
    parsed = Parsed(sources, starts, columns.pop(LINE).to_numpy())
    if SURPLUS in columns and columns[SURPLUS].any():
        raise EvenhandError(
            f"{parsed.place(columns[SURPLUS].arg_true()[0])} has more fields than the top row. "
            "Put quotes around a value that holds the separator."
        )
    for role in _LABEL_ROLES:
        if role in columns:
            _add_labels(parsed, role, columns.pop(role))
    _skip_non_votes(parsed, parts)
    if not parsed.keep.all():  # a footer's or a repeated header's other cells do not matter
        kept = pl.Series(parsed.keep)
        columns = {role: cells.set(~kept, None) for role, cells in columns.items()}
    if "time" in columns:
        seconds, said = to_seconds(columns["time"], columns["time text"], options, parsed.place)
        if not np.isnan(seconds).all():
            parsed.numbers["time"] = seconds
        parsed.assumptions += said
    for role in _NUMBER_ROLES:
        if role in columns:
            _add_numbers(parsed, role, columns[role], options)
    return parsed


def _alike(parts: Sequence[Arranged], options: ReadOptions) -> list[pl.LazyFrame]:
    """The parts' frames, with raters from the file names where due, and ids of one type."""
    frames = [part.frame for part in parts]
    raters = _raters_of([part.sheet.name for part in parts])
    for k, part in enumerate(parts):
        if options.user_from_file or part.is_one_rater:
            frames[k] = frames[k].with_columns(user=pl.lit(raters[k]))
        elif part.columns.get("user") == ROW_NUMBER and len(parts) > 1:
            frames[k] = frames[k].with_columns(user=f"{raters[k]} " + pl.col("user"))
    schemas = [frame.collect_schema() for frame in frames]
    for role in (*_LABEL_ROLES, *_NUMBER_ROLES):
        if len({schema[role] for schema in schemas if role in schema}) > 1:
            frames = [
                frame.with_columns(as_text(pl.col(role), schema[role])) if role in schema else frame
                for frame, schema in zip(frames, schemas, strict=True)
            ]
    return frames


def _raters_of(files: list[str]) -> list[str]:
    """File names without endings, or paths where the names repeat, as in ann/ratings.csv."""
    stems = [stem_of(file) for file in files]
    if len(set(stems)) == len(stems):
        return stems
    paths = [Path(file).absolute() for file in files]
    below = [path.relative_to(os.path.commonpath(paths)) for path in paths]
    folders = [path.parent.as_posix() for path in below]
    return folders if len(set(folders)) == len(files) else [path.as_posix() for path in below]


def _compact(frame: pl.LazyFrame, kinds: dict[str, pl.Categorical]) -> pl.LazyFrame:
    """Shrink each column while it streams in, so that the text is never all in memory."""
    columns = []
    for role, kind in frame.collect_schema().items():
        cells = pl.col(role)
        if role == "time":
            number, text = split_time(cells, kind)
            columns += [number.alias("time"), text.alias("time text")]
        elif role == SURPLUS:
            columns.append(cells.str.strip_chars() != "")
        elif role in kinds and not kind.is_numeric():
            columns.append(as_text(cells, kind).cast(kinds[role]))
        else:
            columns.append(cells)
    return frame.select(columns)


def _add_labels(parsed: Parsed, role: str, cells: pl.Series) -> None:
    if role in ID_ROLES and (cells.dtype.is_integer() or cells.dtype.is_float()):
        parsed.id_types[role] = str(cells.dtype)
    labels = Labels.of(cells)
    too_long = labels.names.str.len_bytes() > LONGEST_FIELD
    if too_long.any():
        raise EvenhandError(
            f"{parsed.place(int(labels.where(too_long).argmax()))}: the {role} is longer than "
            f"the limit of {LONGEST_FIELD:,} bytes. Is a quote left open, or the column wrong?"
        )
    names = spelled(labels.names)
    if role == "user":
        names = names.set(names.is_in(_NOBODY).fill_null(False), None)
    if role in ("item", "user"):
        rounded = names.str.contains(r"^\d[.,]\d{1,5}E\+\d\d$")
        if rounded.any():
            row = int(labels.where(rounded).argmax())
            raise EvenhandError(
                f"{parsed.place(row)}: the {role} {quoted(names[int(labels.codes[row])])} is a "
                "long id that a spreadsheet has rounded. Export it again with ids as text."
            )
    if names.count() or role in ("item", "rating"):
        parsed.labels[role] = Labels(labels.codes, names)


def _skip_non_votes(parsed: Parsed, parts: Sequence[Arranged]) -> None:
    item, rating = parsed.labels["item"], parsed.labels["rating"]
    no_item = item.where(item.names.is_null(), empty=True)
    no_rating = rating.where(rating.names.is_null(), empty=True)
    parsed.skip("skipped: an empty row, or a remark", no_item & no_rating)
    is_header = rating.names.is_in([part.columns["rating"] for part in parts])
    if is_header.any():
        again = item.where(item.names.is_in([part.columns["item"] for part in parts]))
        parsed.skip("skipped: the header again", again & rating.where(is_header))
    for labels in (parsed.labels[role] for role in ("item", "user") if role in parsed.labels):
        if (is_total := labels.names.str.contains(_TOTALS)).any():
            parsed.skip("skipped: a row of totals", _at_the_foot(parsed, labels.where(is_total)))
    parsed.skip("skipped: no item", no_item)
    parsed.skip("skipped: no rating", no_rating)
    for role in ("world", "aspect"):
        given = parsed.labels.get(role)
        if given and given.where(given.names.is_null(), empty=True)[parsed.keep].any():
            names = given.names.extend_constant(None, 1).fill_null(f"(no {role})")
            codes = np.where(given.codes < 0, len(given.names), given.codes)
            parsed.labels[role] = Labels(codes, names)


def _at_the_foot(parsed: Parsed, rows: Bools) -> Bools:
    """Those of some rows that no other row of their source follows."""
    last = np.zeros(len(rows), bool)
    for start, end in zip(parsed.starts, [*parsed.starts[1:], len(rows)], strict=True):
        part = slice(start, end)
        others = parsed.line[part][parsed.keep[part] & ~rows[part]]
        last[part] = rows[part] & (parsed.line[part] > others.max(initial=0)) & (len(others) > 0)
    return last


def _add_numbers(parsed: Parsed, role: str, cells: pl.Series, options: ReadOptions) -> None:
    if cells.dtype.is_numeric():
        given = numbers = cells.cast(pl.Float64).fill_nan(None)
    else:
        given = blanked(text_of(cells))
        text = given
        if role == "weight" and given.str.contains("(?i)^(true|false|yes|no|y|n)$").all():
            text = given.str.replace("(?i)^[ty].*", "1").str.replace("(?i)^[fn].*", "0.5")
            parsed.assumptions += ["A weight of yes counts twice as much as one of no."] * (
                given.count() > 0
            )
        numbers = to_numbers(text, options.decimal, parsed.place, whole=role == "count")
    is_amount = role in ("weight", "count")
    sound = numbers.is_between(0 if is_amount else -_LARGEST, _LARGEST).fill_null(False)
    if (unsound := given.is_not_null() & ~sound).any():
        row = unsound.arg_true()[0]
        raise EvenhandError(
            f"{parsed.place(row)}: the {role} {quoted(given[row])} is not a number"
            f"{' of 0 or more' * is_amount}. Correct it, or leave the column out with "
            f"--columns {role}=."
        )
    if not numbers.count():
        return
    values = numbers.to_numpy(writable=True)
    if role == "count":
        parsed.skip("skipped: a count of 0, or none", ~(values > 0))
    elif role == "weight":
        unknown = np.isnan(values)
        parsed.note("kept: no weight, so given the median", np.flatnonzero(unknown & parsed.keep))
        values[unknown] = np.median(values[~unknown])
        if not values.any():
            raise EvenhandError("Every weight is 0. Leave the column out with --columns weight=.")
    parsed.numbers[role] = values if role == "count" else values.astype(np.float32)
