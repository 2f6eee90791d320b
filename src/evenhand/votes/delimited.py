"""Delimited text. Every field is read as text, so that 007 and 1.10 stay as they are."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
lazy import tempfile

import polars as pl
lazy import duckdb

from evenhand.errors import EvenhandError
from evenhand.votes.decoding import Block, line_ends
from evenhand.votes.header import TOP_ROWS, find_header, names_columns
from evenhand.votes.limits import LONGEST_CELL
from evenhand.votes.options import ReadOptions
from evenhand.votes.sheet import LINE, SURPLUS, Sheet, check_width

_USUAL = ("::", "\t", ";", ",", "|")
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_UNIT_SEPARATOR = "\x1f"  # stands in for separators that are longer than a byte
_TOP_BYTES = 1 << 20


def read_delimited(name: str, blocks: list[Block], options: ReadOptions) -> Sheet:
    data, line = blocks[0].read(), 1
    separator = _SPELLED.get(options.separator or "", options.separator)
    if hint := re.match(rb'"?sep=([ -~\t])"?[,;\t]*\n', data):  # Excel's own hint
        separator, data, line = separator or hint[1].decode(), data[hint.end() :], 2
    top = data[: data.find(b"\n", _TOP_BYTES) + 1 or len(data)]
    separator = separator or _separator(name, top.decode(), options)
    if set(separator) & set('"\n\r'):
        raise EvenhandError("--separator cannot be a quote or a line end.")

    fields = _Fields(name, separator, has_quotes=separator != "::")
    rows = list(islice(fields.rows(fields.tidied(top).decode(), line, strict=False), TOP_ROWS))
    check_width(name, max((len(cells) for _, cells in rows), default=0))
    header = find_header(name, [cells for _, cells in rows], options)
    body = rows[header.body][0] if header.body < len(rows) else line + line_ends(top) + 1
    fields = replace(fields, names=(*header.names, SURPLUS))
    # A title may hold a lone quote, so what is above the body is cut off by lines, not rows.
    below = b"".join(data.split(b"\n", body - line)[body - line :])
    more = tuple(partial(fields.of_block, block) for block in blocks[1:])
    return Sheet(name, fields.frame(below, body), more, "line", header.is_named, header.assumptions)


def _separator(name: str, top: str, options: ReadOptions) -> str:
    """The one between the column names that we know, or else what DuckDB makes of the text."""
    check_width(name, max(top.partition("\n")[0].count(mark) for mark in _USUAL) + 1)
    lines = [line for line in top.split("\n", TOP_ROWS)[:TOP_ROWS] if line.strip()]
    for line in lines:
        for mark in _USUAL:
            if mark in line and names_columns(line.replace('"', "").split(mark), options):
                return mark
    if 2 * sum("::" in line for line in lines) > len(lines):  # DuckDB does not try this one
        return "::"
    sniffed = _sniffed(name, "\n".join(lines)) if lines else ","
    return sniffed if sniffed in top else " "


def _sniffed(name: str, text: str) -> str:
    offline = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={**offline}) as database:
        Path(folder, "sample.csv").write_text(text, encoding="utf-8")
        # A query parameter would make DuckDB import pandas.
        sample = str(Path(folder, "sample.csv")).replace("'", "''")
        query = f"FROM sniff_csv('{sample}', all_varchar = true, ignore_errors = true)"
        try:
            return str(database.execute(f"SELECT Delimiter {query}").fetchall()[0][0])
        except duckdb.Error:
            raise EvenhandError(
                f"Cannot tell what separates the fields of {name}. Add --separator."
            ) from None


@dataclass(frozen=True)
class _Fields:
    """Splits text into fields."""

    source: str
    separator: str
    has_quotes: bool
    names: tuple[str, ...] = ()

    @property
    def mark(self) -> str:
        """The separator in tidied text."""
        return self.separator if len(self.separator.encode()) == 1 else _UNIT_SEPARATOR

    def tidied(self, data: bytes) -> bytes:
        if self.separator == " " and (b"  " in data or b"\n " in data or data[:1] == b" "):
            return re.sub(rb'(?m)("[^"\n]*")|^ +| +$|( ) +', rb"\1\2", data)
        if self.mark != self.separator:
            return data.replace(self.separator.encode(), self.mark.encode())
        return data

    def rows(self, text: str, line: int, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
        """Each row, with the line on which it starts."""
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
        reader = csv.reader(
            io.StringIO(text, newline="\n"),
            delimiter=self.mark,
            quoting=csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE,
            skipinitialspace=self.mark != " ",
            strict=strict,
        )
        first = line
        try:
            for cells in reader:
                yield line, cells
                line = first + reader.line_num
        except csv.Error as error:
            cause = (
                f"a field is longer than the limit of {LONGEST_CELL:,} characters"
                if "limit" in str(error)
                else 'a quote is not closed, or text follows it. Within quotes, write " as ""'
            )
            raise EvenhandError(f"{self.source} line {line}: {cause}.") from error

    def of_block(self, block: Block) -> pl.LazyFrame:
        return self.frame(block.read(), block.line)

    def frame(self, data: bytes, line: int) -> pl.LazyFrame:
        schema = dict.fromkeys(self.names, pl.String)
        if not data:
            return pl.LazyFrame(schema=schema).with_row_index(LINE)
        data = self.tidied(data)
        has_quotes = self.has_quotes and b'"' in data
        frame = pl.scan_csv(
            data,
            has_header=False,
            separator=self.mark,
            quote_char='"' if has_quotes else None,
            schema=schema,
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
        ).with_row_index(LINE, offset=line)
        if not has_quotes:
            return frame
        lines = line_ends(data) + (data[-1:] != b"\n")
        is_well_quoted = _is_well_quoted(data, self.mark)
        if is_well_quoted and frame.select(pl.len()).collect().item() == lines:
            return frame
        # Tab-separated files often quote nothing. Then every line is a whole row, and a review
        # that opens with a quote must not swallow the lines below it.
        row = f"(?:[^\t\n]*\t){{{len(self.names) - 2}}}[^\t\n]*"
        if (
            self.mark == "\t"
            and len(self.names) < 200
            and _is_all(data, f"(?:(?:{row})?\n)*(?:{row})?")
        ):
            return replace(self, has_quotes=False).frame(data, line)
        if not is_well_quoted:
            return self._typed_by_hand(data.decode(), line)
        within = pl.sum_horizontal(pl.exclude(LINE).str.count_matches("\n", literal=True))
        return frame.with_columns(pl.col(LINE) + within.cum_sum() - within).collect().lazy()

    def _typed_by_hand(self, text: str, first_line: int) -> pl.LazyFrame:
        """The slow way, which allows 12" pizza and a space beside a quote, and names bad lines."""
        if self.mark != " ":
            text = re.sub(rf'(?m)" +(?={re.escape(self.mark)}|$)', '"', text)
        rows = list(self.rows(text, first_line, strict=True))
        columns = {
            name: [(cells[k] or None) if k < len(cells) else None for _, cells in rows]
            for k, name in enumerate(self.names)
        }
        lines = pl.Series(LINE, [line for line, _ in rows], pl.UInt32)
        return pl.LazyFrame(columns, dict.fromkeys(self.names, pl.String)).with_columns(lines)


def _is_well_quoted(data: bytes, mark: str) -> bool:
    """Whether quotes only enclose whole fields. On other text polars may join lines silently."""
    bare = f'[^"\\n\\x{ord(mark):02x}]*'
    field = f'(?:"(?:[^"]|"")*"|{bare})'
    return _is_all(data, f"{field}(?:[\\n\\x{ord(mark):02x}]{field})*")


def _is_all(data: bytes, pattern: str) -> bool:
    """With polars's engine, which is linear in time and lets other threads run."""
    return bool(pl.Series([data]).cast(pl.String).str.contains(rf"\A{pattern}\z").item())
