"""Delimited text. Every field is read as text, so that 007 and 1.10 stay as they are."""

import csv
import io
import re
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import polars as pl

from evenhand.errors import EvenhandError
from evenhand.votes.header import TOP_ROWS, find_header, names_columns
from evenhand.votes.limits import LONGEST_CELL
from evenhand.votes.options import ReadOptions
from evenhand.votes.sheet import LINE, SURPLUS, Sheet, check_width

_USUAL = ("::", "\t", ";", ",", "|")
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_UNIT_SEPARATOR = "\x1f"  # stands in for separators that are longer than a byte
_SAMPLE_BYTES = 1 << 20


def read_delimited(
    name: str, data: bytes, options: ReadOptions, assumptions: tuple[str, ...]
) -> Sheet:
    separator = _SPELLED.get(options.separator or "", options.separator)
    if hint := re.match(rb'"?sep=([^\n])"?[,;\t]*(?=\n)', data):  # Excel's own hint
        separator, data = separator or hint[1].decode(), data[hint.end() :]
    separator = separator or _separator(_top(data), options)
    has_quotes = b'"' in data and separator != "::"
    if separator == " ":
        data = re.sub(rb'(?m)("[^"\n]*")|^ +| +$|( ) +', rb"\1\2", data)
    if len(separator.encode()) > 1:
        data, separator = data.replace(separator.encode(), b"\x1f"), _UNIT_SEPARATOR
    if separator in '"\n\r':
        raise EvenhandError("--separator cannot be a quote or a line end.")

    rows = _Rows(name, separator, has_quotes)
    top = list(islice(rows.parse(_top(data), strict=False), TOP_ROWS))
    check_width(name, max((len(cells) for _, cells in top), default=0))
    header = find_header(name, [cells for _, cells in top], options)
    first_line = top[header.body][0] if header.body < len(top) else data.count(b"\n") + 2
    frame = rows.body(data, [*header.names, SURPLUS], first_line)
    return Sheet(name, frame, "line", header.is_named, assumptions + header.assumptions)


def _top(data: bytes) -> str:
    end = data.find(b"\n", _SAMPLE_BYTES)
    return (data if end < 0 else data[:end]).decode()


def _separator(top: str, options: ReadOptions) -> str:
    lines = [line for line in top.split("\n", TOP_ROWS)[:TOP_ROWS] if line.strip()]
    common = [mark for mark in _USUAL if 2 * sum(mark in line for line in lines) > len(lines)]
    for line in lines:
        for mark in _USUAL:
            if mark in line and names_columns(line.replace('"', "").split(mark), options):
                return mark
    if len(common) == 1 or "::" in common:
        return common[0]
    if not common and len({len(line.split()) for line in lines[-5:]}) == 1:
        return next((mark for mark in _USUAL if mark in lines[-1]), " ")
    return _sniffed("\n".join(lines))


def _sniffed(text: str) -> str:
    import duckdb

    offline = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={**offline}) as database:
        sample = Path(folder, "sample.csv")
        sample.write_text(text, encoding="utf-8")
        query = "SELECT Delimiter FROM sniff_csv(?, all_varchar = true, ignore_errors = true)"
        try:
            return str(database.execute(query, [str(sample)]).fetchall()[0][0])
        except duckdb.Error:
            raise EvenhandError("Cannot tell what separates the fields. Add --separator.") from None


class _Rows:
    """Splits text into fields."""

    def __init__(self, name: str, separator: str, has_quotes: bool) -> None:
        self.name, self.separator, self.has_quotes = name, separator, has_quotes

    def parse(self, text: str, *, strict: bool, line: int = 1) -> Iterator[tuple[int, list[str]]]:
        """Each row, with the line on which it starts."""
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
        reader = csv.reader(
            io.StringIO(text, newline="\n"),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE,
            skipinitialspace=self.separator != " ",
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
            raise EvenhandError(f"{self.name} line {line}: {cause}.") from error

    def body(self, data: bytes, names: list[str], first_line: int) -> pl.LazyFrame:
        schema = dict.fromkeys(names, pl.String)
        start = 0
        for _ in range(first_line - 1):
            start = data.find(b"\n", start) + 1 or len(data)
        if start == len(data):
            return pl.LazyFrame(schema=schema).with_row_index(LINE)
        # A title may hold a lone quote, so polars skips it by lines, not rows.
        frame = pl.scan_csv(
            data,
            has_header=False,
            separator=self.separator,
            quote_char='"' if self.has_quotes else None,
            skip_lines=first_line - 1,
            schema=schema,
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
        ).with_row_index(LINE, offset=first_line)
        if not self.has_quotes:
            return frame
        if f'{self.separator} "'.encode() not in data:
            try:
                return _with_true_lines(frame.collect(), data.count(b"\n", start, -1) + 1)
            except pl.exceptions.PolarsError:
                pass
        return self._typed_by_hand(data[start:].decode(), names, first_line)

    def _typed_by_hand(self, text: str, names: list[str], first_line: int) -> pl.LazyFrame:
        """The slow way, which allows 12" pizza and a space beside a quote, and names bad lines."""
        mark = re.escape(self.separator)
        text = re.sub(rf'(?m)" +(?={mark}|$)', '"', text) if self.separator != " " else text
        try:
            rows = list(self.parse(text, strict=True, line=first_line))
        except EvenhandError:
            if self.separator != "\t":
                raise
            # Tab-separated files often quote nothing, and then a field may open with a quote.
            rows = list(_Rows(self.name, "\t", False).parse(text, strict=True, line=first_line))
        columns = {
            name: [(cells[k] or None) if k < len(cells) else None for _, cells in rows]
            for k, name in enumerate(names)
        }
        lines = pl.Series(LINE, [line for line, _ in rows], pl.UInt32)
        return pl.LazyFrame(columns, dict.fromkeys(names, pl.String)).with_columns(lines)


def _with_true_lines(frame: pl.DataFrame, lines: int) -> pl.LazyFrame:
    """Allow for line ends within quotes."""
    if frame.height == lines:
        return frame.lazy()
    within = pl.sum_horizontal(pl.exclude(LINE).str.count_matches("\n", literal=True))
    return frame.with_columns(pl.col(LINE) + within.cum_sum() - within).lazy()
