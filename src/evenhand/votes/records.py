"""JSON and JSON Lines. Nested fields become columns such as `author.steamid`."""

import io
import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

import polars as pl

from evenhand.errors import EvenhandError
from evenhand.votes.decoding import Block
from evenhand.votes.header import UNNAMED, sheet_of_grid
from evenhand.votes.limits import DEEPEST_JSON
from evenhand.votes.options import ReadOptions
from evenhand.votes.roles import NAMES, match_roles
from evenhand.votes.sheet import LINE, Sheet, check_width, listed, sheet_of, unnested

Record = dict[str, Any]

# Python's parser reads all of a short file. Of a long one it reads samples from all over, to
# learn the fields, and polars does the rest.
_SHORT = 1 << 20
_SAMPLES = 500  # from the start of a block, and as many from the rest


def read_json(name: str, blocks: list[Block], options: ReadOptions) -> Sheet:
    top = blocks[0].read()
    line, _, rest = top.lstrip().partition(b"\n")
    if not (line.rstrip()[-1:] in (b"}", b"]") and re.match(rb"\s*[{\[]", rest)):
        del line, rest
        data = b"".join([top, *(block.read() for block in blocks[1:])])
        if not data or data.isspace():
            raise EvenhandError(f"{name} is empty.")
        if len(data) > _SHORT and (sheet := _long_array(name, data)):
            return sheet
        return _document(name, _parsed(name, data, 1), options)
    if sum(block.size for block in blocks) > _SHORT and (sheet := _many_lines(name, blocks)):
        return sheet
    records = [record for block in blocks for record in _lines(name, block)]
    return replace(_from_records(name, records, options), unit="line")


def _parsed(name: str, text: bytes, line: int) -> Any:
    try:
        # Numbers stay as they were written, so that 1.10 is not 1.1 and 17 digits are not rounded.
        return _DECODER.decode(text.decode())
    except json.JSONDecodeError as error:
        raise EvenhandError(
            f"{name} line {line + error.lineno - 1} is not valid JSON: "
            f"{error.msg.removesuffix(' at')} at column {error.colno}."
        ) from error
    except RecursionError:
        raise _too_deep(name) from None


_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def _too_deep(name: str) -> EvenhandError:
    return EvenhandError(f"{name} nests deeper than the limit of {DEEPEST_JSON} levels.")


def _lines(name: str, block: Block) -> Iterator[tuple[int, Any]]:
    for line, text in enumerate(io.BytesIO(block.read()), start=block.line):
        if text.strip():
            yield line, _parsed(name, text.rstrip(), line)


def _document(name: str, value: Any, options: ReadOptions) -> Sheet:
    if isinstance(value, dict):
        if "dis_videos" in value:
            value = list(_sureal(name, value["dis_videos"]))
        elif isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
            value = [value["columns"], *value["data"]]
        elif value and _is_by_column(value):
            cells = [c if isinstance(c, dict) else dict(enumerate(c)) for c in value.values()]
            keys = dict.fromkeys(row for column in cells for row in column)
            value = [dict(zip(value, (c.get(row) for c in cells), strict=True)) for row in keys]
        elif len(value) > 1 and all(map(_is_row, value.values())):  # {"ann": {"Heat": 5}, ...}
            value = [{f"{UNNAMED}0": label, **row} for label, row in value.items()]
    rows = list(enumerate(value if isinstance(value, list) else [value], start=1))
    sheet = _from_records(name, rows, options)
    if isinstance(value, dict):  # one record that holds them all: number those within it
        sheet = replace(sheet, frame=sheet.frame.drop(LINE).with_row_index(LINE, offset=1))
    return replace(sheet, unit="record")


def _is_row(value: Any) -> bool:
    return isinstance(value, dict) and not any(isinstance(v, dict | list) for v in value.values())


def _is_by_column(value: Record) -> bool:
    columns = [c.values() if isinstance(c, dict) else c for c in value.values()]
    return (
        all(isinstance(column, list | dict) for column in value.values())
        and bool(match_roles(list(value), {"item": NAMES["item"]}))
        and len(set(map(len, columns))) == 1
        and not any(isinstance(cell, dict) for column in columns for cell in column)
    )


def _sureal(name: str, videos: Any) -> Iterator[Record]:
    """Each video's opinion scores are a list, or a mapping by subject, perhaps with repeats."""
    for number, video in enumerate(videos if isinstance(videos, list) else [None]):
        video = video if isinstance(video, dict) else {}
        scores = video.get("os")
        if not isinstance(scores, list | dict):
            raise EvenhandError(f'{name}: entry {number + 1} of "dis_videos" has no "os" scores.')
        about = {"item": video.get("asset_id", str(number))}
        about["title"] = PurePosixPath(str(video.get("path") or "")).name
        for subject, given in scores.items() if isinstance(scores, dict) else enumerate(scores):
            for rating in given if isinstance(given, list) else [given]:
                yield {**about, "user": str(subject), "rating": rating}


def _from_records(name: str, records: list[tuple[int, Any]], options: ReadOptions) -> Sheet:
    if records and all(isinstance(record, list) for _, record in records):
        width = max(len(record) for _, record in records)
        check_width(name, width, len(records))
        cells = {
            str(k): [_cell(name, row[k], 1) if k < len(row) else None for _, row in records]
            for k in range(width)
        }
        grid = pl.DataFrame(cells, dict.fromkeys(cells, pl.String))
        lines = pl.Series(LINE, [line for line, _ in records], pl.UInt32)
        return sheet_of_grid(name, grid.with_columns(lines), options)
    places, rows = [], []
    for line, record in records:
        if not isinstance(record, dict | None):
            raise EvenhandError(f"{name}: entry {line} is not an object with named fields.")
        for row in _rows(name, record or {}, 1):
            places.append(line)
            rows.append(row)
    names = dict.fromkeys(key for row in rows for key in row)
    check_width(name, len(names), len(rows))
    frame = pl.LazyFrame(
        {key: [row.get(key) for row in rows] for key in names}, dict.fromkeys(names, pl.String)
    )
    return Sheet(name, frame.with_columns(pl.Series(LINE, places, pl.UInt32)) if names else frame)


def _rows(name: str, record: Record, depth: int) -> list[Record]:
    """One flat row, or one for each vote in a list within it, such as a product's reviews."""
    flat: Record = {}
    lists: dict[str, list[Record]] = {}
    _flatten(name, record, "", depth, flat, lists)
    if not lists:
        return [flat]
    inner = {
        key: [row for entry in entries for row in _rows(name, entry, depth + key.count(".") + 2)]
        for key, entries in lists.items()
    }
    rated = [key for key, rows in inner.items() if _has("rating", rows[0])]
    if not rated and len(inner) == 1 and not any(_has(r, flat) for r in ("rating", "item")):
        rated = list(inner)
    if len(rated) > 1:
        raise EvenhandError(f"{name} has votes under each of {listed(rated)}. Keep one of them.")
    if not rated or (_has("rating", flat) and _has("user", flat)):
        return [flat]
    # The outer record's rating is an average, not a vote.
    outer = {key: cell for key, cell in flat.items() if not _has("rating", {key: cell})}
    return [outer | row for row in inner[rated[0]]]


def _has(role: str, row: Record) -> bool:
    return bool(match_roles(list(row), {role: NAMES[role]}))


def _flatten(
    name: str, record: Record, prefix: str, depth: int, flat: Record, lists: dict[str, list[Record]]
) -> None:
    if depth > DEEPEST_JSON:
        raise _too_deep(name)
    for key, value in record.items():
        if isinstance(value, str):
            flat[prefix + key] = value if value.isascii() else _cell(name, value, depth)
        elif isinstance(value, dict):
            _flatten(name, value, f"{prefix}{key}.", depth + 1, flat, lists)
        elif isinstance(value, list) and value and all(isinstance(v, dict) for v in value):
            lists[prefix + key] = value
            flat[prefix + key] = "|".join(str(entry.get("name", "")) for entry in value)
        else:
            flat[prefix + key] = _cell(name, value, depth)


def _cell(name: str, value: Any, depth: int) -> str | None:
    if depth > DEEPEST_JSON:
        raise _too_deep(name)
    if isinstance(value, list | dict):
        parts = value.values() if isinstance(value, dict) else value
        return "|".join(_cell(name, part, depth + 1) or "" for part in parts)
    if isinstance(value, bool):
        return str(value).lower()
    # A cut-off review may end in half a character.
    return None if value is None else str(value).encode(errors="replace").decode()


def _many_lines(name: str, blocks: list[Block]) -> Sheet | None:
    try:
        sample = [_parsed(name, line, 0) for block in blocks for line in _some_lines(block)]
    except EvenhandError:
        return None  # the careful way names the line
    if not _are_rows(name, sample):
        return None
    first, *more = (partial(_scanned, block, _schema(sample)) for block in blocks)
    sheet = Sheet(name, first(), tuple(more), "line", find_fault=partial(_check, name, blocks))
    check_width(name, len(sheet.names))
    return sheet


def _some_lines(block: Block) -> list[bytes]:
    with block.open() as file:
        file.seek(block.start)
        lines = list(islice(file, _SAMPLES))
        for offset in range(block.start, block.start + block.size, block.size // _SAMPLES + 1):
            file.seek(offset)
            lines += islice(file, 1, 2)
    return [line.removeprefix(BOM_UTF8) for line in lines if line.strip()]


def _long_array(name: str, data: bytes) -> Sheet | None:
    """An array of like records. Any other document, or a faulty one, is left to Python."""
    if not (opening := re.match(rb'\s*\[\s*(\{\s*"[^"]*")', data)):
        return None
    after_a_record = re.compile(rb"\}\s*,\s*(?=" + re.escape(opening[1]) + b")")
    starts = [opening.start(1)]
    while len(starts) < 2 * _SAMPLES:
        leap = len(data) // _SAMPLES * (len(starts) > _SAMPLES)
        if not (found := after_a_record.search(data, starts[-1] + leap)):
            break
        starts.append(found.end())
    try:
        texts = (data[start : start + (1 << 16)].decode(errors="ignore") for start in starts)
        sample = [_DECODER.raw_decode(text)[0] for text in texts]
        if len(sample) < _SAMPLES or not _are_rows(name, sample):
            return None
        check_width(name, len(schema := _schema(sample)))
        table = pl.read_json(data, schema=schema)
        # A sample may have been an inner object, whose fields no record has.
        table = table.select(cells for cells in table if cells.count())
        return replace(sheet_of(name, table), unit="record")
    except json.JSONDecodeError, RecursionError, pl.exceptions.PolarsError:
        return None


def _are_rows(name: str, records: list[Any]) -> bool:
    """Whether each record is one row, not a list of them."""
    return all(isinstance(r, dict) and _rows(name, r, 1) == [_flat(name, r)] for r in records)


def _flat(name: str, record: Record) -> Record:
    flat: Record = {}
    _flatten(name, record, "", 1, flat, {})
    return flat


def _scanned(block: Block, schema: dict[str, pl.DataType]) -> pl.LazyFrame:
    data = block.read()
    if b"\n\n" in data or data[:1].isspace():  # polars would not count these lines
        data = re.sub(rb"(?m)^[ \t]*(\n|\Z)", b"{}\n", data)
    return unnested(pl.scan_ndjson(data, schema=schema)).with_row_index(LINE, offset=block.line)


def _check(name: str, blocks: list[Block]) -> None:
    for block in blocks:
        for _, record in _lines(name, block):
            _cell(name, record, 1)


def _schema(records: list[Record]) -> dict[str, pl.DataType]:
    values: dict[str, list[Any]] = {}
    for record in records:
        for key, value in record.items():
            values.setdefault(key, []).append(value)
    schema: dict[str, pl.DataType] = {}
    for key, seen in values.items():
        if nested := [value for value in seen if isinstance(value, dict)]:
            schema |= {key: pl.Struct(fields)} if (fields := _schema(nested)) else {}
        elif all(isinstance(value, list | None) for value in seen) and any(seen):
            schema[key] = pl.List(pl.String)
        else:
            schema[key] = pl.String()
    return schema
