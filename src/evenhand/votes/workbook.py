"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace

import fastexcel
import polars as pl

from evenhand.errors import EvenhandError
from evenhand.votes.header import names_columns, sheet_of_grid
from evenhand.votes.limits import LARGEST_WORKBOOK, MOST_CELLS
from evenhand.votes.options import ReadOptions
from evenhand.votes.sheet import LINE, Sheet, listed, quoted, unreadable

_BLOCK = 1 << 23
_FAR_COLUMN = re.compile(rb"""r=["']([A-Za-z]{2,})\d+["'][^<>/]*>""")
_ROW = r"""r=["'][A-Za-z]+\d+["'][^<>/]*>"""
_FAR_ROW = re.compile(rb"""r=["'][A-Za-z]\d{7}""")


def read_workbook(name: str, data: bytes, options: ReadOptions) -> Sheet:
    _check_size(name, data)
    try:
        book = fastexcel.read_excel(data)
        titles = book.sheet_names
        if options.sheet is not None:
            titles = [t for t in titles if t.casefold() == options.sheet.casefold()]
            if not titles:
                raise EvenhandError(
                    f"{name} has no sheet {quoted(options.sheet)}. "
                    f"It has {listed(book.sheet_names)}."
                )
        sheets = {}
        for title in titles:
            loaded = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
            if loaded.height and (loaded.visible == "visible" or len(titles) == 1):
                grid = loaded.to_polars().with_row_index(LINE, offset=1)
                if grid.drop(LINE).count().sum_horizontal().item():
                    sheets[title] = sheet_of_grid(name, grid, options)
    except fastexcel.FastExcelError as error:
        raise unreadable(name, error) from error
    return _chosen(name, sheets, options)


def _chosen(name: str, sheets: dict[str, Sheet], options: ReadOptions) -> Sheet:
    if not sheets:
        raise EvenhandError(f"{name} is empty.")
    with_votes = [title for title, sheet in sheets.items() if names_columns(sheet.names, options)]
    tables = with_votes or [title for title, sheet in sheets.items() if len(sheet.names) > 1]
    if len(tables) > 1:
        raise EvenhandError(f"{name} has the sheets {listed(tables)}. Choose one with --sheet.")
    title = (tables or list(sheets))[0]
    said = (f"Only the sheet {quoted(title)} was read; --sheet names another.",) * (len(sheets) > 1)
    return replace(sheets[title], assumptions=sheets[title].assumptions + said)


def _check_size(name: str, data: bytes) -> None:
    """The reader lays out a sheet's whole rectangle, so one far cell could take all memory."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if not any(part.endswith("workbook.xml") for part in archive.namelist()):
                raise zipfile.BadZipFile
            parts = [p for p in archive.infolist() if not p.filename.startswith("xl/media/")]
            if sum(part.file_size for part in parts) > LARGEST_WORKBOOK:
                raise EvenhandError(
                    f"{name} unpacks to more than the limit of {LARGEST_WORKBOOK >> 20:,} MB. "
                    "Save it as CSV."
                )
            for part in parts:
                if _cells_spanned(archive, part) > MOST_CELLS:
                    raise EvenhandError(
                        f"A sheet of {name} spans more than the limit of {MOST_CELLS:,} cells. "
                        "Delete any stray cell far from the table, or save it as CSV."
                    )
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise EvenhandError(
            f"{name} is not an xlsx workbook, or is damaged or has a password. "
            "Save it as xlsx or CSV; unpack a zip file first."
        ) from error


def _cells_spanned(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> int:
    """An upper bound. Most sheets stay within column Z, and then their rows need no counting."""
    columns, is_tall = 26, False
    for block in _blocks(archive, part):
        is_tall |= _FAR_ROW.search(block) is not None
        for letters in set(_FAR_COLUMN.findall(block)):
            places = enumerate(reversed(letters.upper()[:8]))
            columns = max(columns, sum((letter - 64) * 26**k for k, letter in places))
    if columns == 26 and not is_tall:
        return 0
    rows = 0.0
    for block in _blocks(archive, part):
        cells = pl.Series([block.decode("latin-1")]).str.extract_all(_ROW).explode()
        rows = max(rows, cells.str.extract(r"(\d{1,15})").cast(pl.Float64).max() or 0)  # type: ignore[assignment]
    return int(rows) * columns


def _blocks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """Overlapping, so that no tag is seen only in halves."""
    with archive.open(part) as stream:
        tail = b""
        while block := stream.read(_BLOCK):
            yield tail + block
            tail = block[-256:]
