"""Columns of any type as text, and text as numbers."""

from collections.abc import Callable

import polars as pl

from evenhand.errors import EvenhandError
from evenhand.votes.answers import MISSING
from evenhand.votes.sheet import quoted

# Names the place of a row, given its index.
Where = Callable[[int], str]

_GROUPED = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234: a thousand and more, or one and a bit


def column(name: str) -> pl.Expr:
    """A column by its exact name; polars takes `*` and `^...$` for patterns."""
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        return pl.col(f"^{pl.escape_regex(name)}$")
    return pl.col(name)


def as_text(cells: pl.Expr, kind: pl.DataType) -> pl.Expr:
    """Whole numbers lose their `.0`, since pandas makes floats of ids with gaps."""
    if kind.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if isinstance(kind, pl.List | pl.Array):
        parts = cells.cast(pl.List(kind.inner))
        inner = as_text(pl.element(), kind.inner)  # type: ignore[arg-type]
        return parts.list.eval(inner).list.join("|")
    if isinstance(kind, pl.Struct):
        return cells.struct.json_encode()
    if kind == pl.Duration:
        return (cells.dt.total_microseconds() / 1e6).cast(pl.String)
    if kind == pl.Binary:
        return cells.bin.encode("hex")
    return cells.cast(pl.String)


def text_of(cells: pl.Series) -> pl.Series:
    return cells.to_frame("cell").select(as_text(pl.col("cell"), cells.dtype)).to_series()


def blanked(text: pl.Series) -> pl.Series:
    """Trimmed, with null for the usual ways to write that there is no value."""
    trimmed = text.str.strip_chars()
    return trimmed.set(trimmed.str.to_lowercase().is_in(list(MISSING)).fill_null(False), None)


def plain_numbers(text: pl.Series) -> pl.Series | None:
    """Floats, if every cell is one and none, like 1.500, might group its thousands."""
    numbers = text.cast(pl.Float64, strict=False)
    is_plain = numbers.count() == text.count() and not text.str.contains(_GROUPED).any()
    return numbers if is_plain else None


def to_numbers(text: pl.Series, decimal: str, where: Where, *, whole: bool = False) -> pl.Series:
    """Floats, null where the text is no number. `whole` numbers have no three decimals."""
    if decimal == "auto" and not whole and (numbers := plain_numbers(text)) is not None:
        return numbers
    text = text.str.strip_chars().str.strip_prefix("'").str.replace("−", "-")
    text = text.str.replace_all(r"(\d)[\s'’](\d{3})\b", "${1}${2}")
    text = text.str.replace_all(r"(\d)[\s'’](\d{3})\b", "${1}${2}")
    mark = _decimal_mark(text, where, whole) if decimal == "auto" else decimal
    grouping = "," if mark == "point" else r"\."
    is_grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({grouping}\d{{3}})+([.,]\d+)?$")
    text = text.str.replace_all(grouping, "").zip_with(is_grouped.fill_null(False), text)
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _decimal_mark(text: pl.Series, where: Where, whole: bool) -> str:
    doubtful = text.str.contains(_GROUPED)
    clear = text.filter(~doubtful)
    if clear.str.contains(r"^[-+]?[\d.]*,\d+$|^\d+(\.\d{3}){2,}$").any():
        return "comma"
    if clear.str.contains(r"^[-+]?[\d,]*\.\d+$|^\d+(,\d{3}){2,}$").any():
        return "point"
    # 1,234 may be a count and 1.234 a weight, as in English. The other way round, ask.
    unusual = doubtful & text.str.contains("." if whole else ",", literal=True)
    if not whole and (clear.str.contains(r"^[1-9]\d\d$") & (clear != "100")).any():  # 950, 1.050
        unusual = doubtful
    if unusual.any():
        row = unusual.arg_true()[0]
        raise EvenhandError(
            f"{where(row)}: {quoted(text[row])} may have a decimal mark or a thousands mark. "
            "Add --decimal point or --decimal comma."
        )
    return "point"
