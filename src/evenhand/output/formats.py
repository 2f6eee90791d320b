"""One writer for each file format."""

import sys
from collections.abc import Iterator
from io import BufferedWriter, BytesIO

import polars as pl
import polars.selectors as cs
lazy from pyarrow.parquet import ParquetWriter  # comes with Dask, as batches do
lazy from xlsxwriter import Workbook

from evenhand.errors import EvenhandError
from evenhand.files import written_whole
from evenhand.output.batches import Batches

_SHEET_ROWS, _CELL_LENGTH = 1_048_576, 32_767  # Excel's limits
_FORMULA = r"^([=@]|[-+].*[(|!])"


def write_file(table: pl.DataFrame | Batches, place: str, ending: str, name: str) -> None:
    if isinstance(table, Batches) and ending in (".json", ".xlsx"):
        table = table.whole()
    given = table.read() if isinstance(table, Batches) else [table]
    frames = (frame.with_columns(cs.float().fill_nan(None)) for frame in given)
    if place == "-":
        for k, frame in enumerate(frames):
            sys.stdout.write(_for_text(frame).write_csv(include_header=k == 0))
        return
    with written_whole(place) as scratch, scratch.open("wb") as file:
        try:
            if isinstance(table, Batches) and ending == ".parquet":
                _write_row_groups(frames, file)
                return
            for k, frame in enumerate(frames):
                _write(frame, file, ending, name, is_first=k == 0)
        except pl.exceptions.PolarsError as error:
            raise EvenhandError(f"Cannot write {place}: {error}") from error


def _write(
    frame: pl.DataFrame, file: BufferedWriter, ending: str, name: str, *, is_first: bool
) -> None:
    if ending == ".parquet":
        frame.write_parquet(file)
    elif ending == ".json":
        frame.write_json(file)
    elif ending in (".jsonl", ".ndjson"):
        frame.write_ndjson(file)
    elif ending == ".xlsx":
        file.write(_workbook(flattened(frame), name))
    else:
        _for_text(frame).write_csv(
            file,
            include_header=is_first,
            separator="\t" if ending.startswith(".tsv") else ",",
            compression="gzip" if ending.endswith(".gz") else "uncompressed",
        )


def _write_row_groups(frames: Iterator[pl.DataFrame], file: BufferedWriter) -> None:
    first = next(frames).to_arrow()
    with ParquetWriter(file, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for frame in frames:
            writer.write_table(frame.to_arrow())


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """Lists, such as an item's genres, joined by bars."""
    return frame.with_columns(cs.list().cast(pl.List(pl.String)).list.join("|"))


def _for_text(frame: pl.DataFrame) -> pl.DataFrame:
    """CSV cannot mark text as text. A title that a spreadsheet would run gets its usual
    apostrophe; ids must join back to the input, so they stay as they are."""
    if frame.schema.get("title") == pl.String:
        disarmed = pl.col("title").str.replace(_FORMULA, "'${1}")
        frame = frame.lazy().with_columns(disarmed).collect()  # lazily, it uses every core
    return flattened(frame)


def _workbook(frame: pl.DataFrame, name: str) -> bytes:
    if frame.height >= _SHEET_ROWS:
        raise EvenhandError(
            f"A sheet holds {_SHEET_ROWS - 1:,} rows, and there are {frame.height:,}. "
            "Write .csv or .parquet instead."
        )
    packed = BytesIO()
    with Workbook(packed, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet(name)
        sheet.freeze_panes(1, 0)
        bold, plain = book.add_format({"bold": True}), book.add_format({"num_format": "@"})

        def write_text(row: int, k: int, text: str, style: object = plain) -> None:
            """Never `write`, which takes =1+1 for a formula."""
            text = text[:_CELL_LENGTH]
            if text.startswith("<r>"):  # write_string would pass it on as markup
                sheet.write_rich_string(row, k, text[0], text[1], text[2:], style)
            else:
                sheet.write_string(row, k, text, style)

        for k, column in enumerate(frame.columns):
            write_text(0, k, column, bold)
        writers = [sheet.write_number if kind.is_numeric() else write_text for kind in frame.dtypes]
        cells = frame.with_columns((~cs.numeric()).cast(pl.String))
        for row, values in enumerate(cells.iter_rows(), start=1):
            for k, value in enumerate(values):
                if value is not None:
                    writers[k](row, k, value)
    return packed.getvalue()
