"""Times in any usual spelling, as seconds since 1970. A time with no zone is taken as UTC."""

import numpy as np
import polars as pl

from evenhand.arrays import Floats
from evenhand.errors import EvenhandError
from evenhand.votes.cells import Where, blanked, text_of, to_numbers
from evenhand.votes.labels import Labels
from evenhand.votes.options import ReadOptions
from evenhand.votes.sheet import quoted

EARLIEST_DATE = 1e8  # seconds; smaller times are taken for counters
_LATEST_DATE = 1e11

# Each is tried on the first time. Without %.f, polars is several times as fast.
_ISO = [f"%Y-%m-%d{t}%H:%M:%S{end}" for end in ("", "Z", "%.f", "%.f%#z") for t in " T"]
_ISO += ["%Y-%m-%d %H:%M", "%Y-%m-%d"]
_YEAR = r"^\d{4}-"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONE_HOURS |= {"jst": 9, "aest": 10, "aedt": 11, "est": -5, "edt": -4, "cst": -6, "cdt": -5}
_ZONE_HOURS |= {"mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_CLOCK = (
    r"(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?\s*(?<half>[ap]\.?m\.?)?\s*"
    rf"(?<zone>(?:{'|'.join(_ZONE_HOURS)})\b)?\s*"
    r"(?:(?<sign>[-+])(?<hours>\d\d?)(?::?(?<minutes>\d\d))?)?"
)
_DATE = r"^\W*(?<a>\d+|[a-z]+)\W+(?<b>\d+|[a-z]+)\W+(?<c>\d+)(?:t|\W+at)?\W*$"
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"


def split_times(cells: pl.Series) -> pl.DataFrame:
    """The part of the work that needs no other rows.

    Each time becomes a `number` in some unit, or `seconds`, or stays `text`.
    """
    found: dict[str, pl.Series] = {}
    if cells.dtype in (pl.Date, pl.Datetime):
        found["seconds"] = cells.dt.epoch("us") / 1e6
    elif cells.dtype.is_numeric():
        found["number"] = cells.cast(pl.Float64)
    else:
        text = text_of(cells)
        first = text.drop_nulls().head(1)
        fitting = (
            s for s in _ISO if first.str.contains(_YEAR).any() and _from_iso(first, s).count()
        )
        if spelling := next(fitting, None):
            found["seconds"] = read = _from_iso(text, spelling)
        else:
            found["number"] = read = text.cast(pl.Float64, strict=False)
        if read.count() < text.count():
            found["text"] = text.set(read.is_not_null(), None)
    return pl.DataFrame(found)


def to_seconds(
    times: pl.DataFrame, options: ReadOptions, where: Where
) -> tuple[Floats, tuple[str, ...]]:
    """Finish what `split_times` began. NaN stands for no time."""
    if "number" in times:
        seconds = _from_numbers(times["number"].to_numpy(writable=True))
        if "seconds" in times:
            seconds = np.fmax(seconds, times["seconds"].to_numpy())
    else:
        seconds = times["seconds"].to_numpy(writable=True)
    if "text" not in times or not times["text"].count():
        return seconds, ()
    rows = times["text"].is_not_null().arg_true().to_numpy()
    text = times["text"].drop_nulls()
    left = ~text.str.starts_with("0000-00-00")
    if len(others := (~text.str.contains(r"\d[-/:]\d")).arg_true()):  # no plain date or clock
        given, places = blanked(text.gather(others)), rows[others.to_numpy()]
        spelled = to_numbers(given, options.decimal, lambda k: where(places[k]))
        seconds[places] = _from_numbers(spelled.to_numpy(writable=True))
        left = left.scatter(others, given.is_not_null() & spelled.is_null())
    if not left.any():
        return seconds, ()
    rows, text = rows[left.to_numpy()], text.filter(left)
    return _with_dates(seconds, rows, text, options.dates, where)


def convert_spreadsheet_days(times: Floats, column: str) -> list[str]:
    """A date that lost its format is a count of days since 1899. This converts in place."""
    if not (np.fmin.reduce(times) > 30_000 and np.fmax.reduce(times) < 60_000):
        return []
    if "date" not in column.lower() and not (times % 1 > 0).any():  # as likely a counter
        return []
    times[:] = np.round((times - 25_569) * 86_400)
    return ["The times were read as a spreadsheet's day numbers."]


def _from_iso(text: pl.Series, spelling: str) -> pl.Series:
    parsed = text.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
    seconds = parsed.dt.epoch("us") / 1e6
    # polars would take 03-04-05 for a day in the year 3.
    return seconds.set(parsed.dt.epoch("d").lt(-300_000).fill_null(False), None)


def _from_numbers(numbers: Floats) -> Floats:
    numbers[np.isinf(numbers)] = np.nan
    low, high = (pick.reduce(numbers, initial=np.nan) for pick in (np.fmin, np.fmax))
    for spelling, scale in (("%Y%m%d", 1), ("%Y%m%d%H%M%S", 1e6)):
        if 1900_00_00 * scale < low and high < 2100_00_00 * scale:
            digits = pl.Series(numbers, nan_to_null=True).cast(pl.Int64).cast(pl.String)
            dates = digits.str.to_datetime(spelling, strict=False)
            if dates.null_count() == digits.null_count():
                return (dates.dt.epoch("ms") / 1e3).to_numpy(writable=True)
    for least, per_second in ((1e17, 1e9), (1e14, 1e6), (1e11, 1e3)):
        if high >= least:
            np.divide(numbers, per_second, out=numbers, where=numbers >= least)
    return numbers


def _with_dates(
    seconds: Floats, rows: np.ndarray, text: pl.Series, order: str, where: Where
) -> tuple[Floats, tuple[str, ...]]:
    readings = _readings_of_rows(text)
    allowed = readings if order == "auto" else readings.select(order)
    possible = [reading for reading in allowed if not reading.has_nulls()]
    if not possible:
        row = min(allowed, key=lambda reading: reading.null_count()).is_null().arg_true()[0]
        raise EvenhandError(
            f"{where(rows[row])}: cannot read the time {quoted(text[row])}. Write it like "
            "2024-01-31 18:30, check --dates, or leave times out with --columns time=."
        )
    seconds[rows] = possible[0].to_numpy()
    differs = possible[0] != possible[-1]
    if not differs.any():
        return seconds, ()
    row = differs.arg_true()[0]
    if text.filter(differs).str.contains(r"^\d+\.\s?\d+\.").all():
        return seconds, (f"Dates such as {quoted(text[row])} were read day first; see --dates.",)
    other = seconds.copy()
    other[rows] = possible[1].to_numpy()
    if not pl.Series(seconds).rank("dense").equals(pl.Series(other).rank("dense")):
        raise EvenhandError(
            f"{where(rows[row])}: {quoted(text[row])} may have the day or the month first, and "
            "that changes the order of the votes. Add --dates day-first or --dates month-first."
        )
    # Either keeps the order. Votes come close together, so take the shorter history.
    shorter = min(possible, key=lambda reading: np.ptp(reading.to_numpy()))
    seconds[rows] = shorter.to_numpy()
    return seconds, (
        f"Dates such as {quoted(text[row])} were read {shorter.name}. The order of the votes "
        "is the same either way; --dates states which is meant.",
    )


def _readings_of_rows(text: pl.Series) -> pl.DataFrame:
    """Days and times of day are few, so where a space parts them each is read only once."""
    day, clock = text.str.splitn(" ", 2).struct.unnest()
    days = Labels.of(day)
    if not days.names.str.contains(r"^\d+[-/.]\d+[-/.]\d+,?$").all():
        whole = Labels.of(text)
        return _both_readings(whole.names)[whole.codes]
    clocks = Labels.of(clock.fill_null(""))
    since_midnight = _both_readings("1970-01-01 " + clocks.names).to_series()
    return _both_readings(days.names)[days.codes].select(pl.all() + since_midnight[clocks.codes])


def _both_readings(text: pl.Series) -> pl.DataFrame:
    """Seconds with the day first and with the month first; null where that makes no date."""
    lower = pl.col("text").str.to_lowercase().str.replace_all(r"[\u00a0\u202f]", " ")
    date = lower.str.replace(_CLOCK, " ").str.replace(_WEEKDAY, "")
    date = date.str.replace(r"(\d)(?:st|nd|rd|th)\b", "${1}")
    parts = text.to_frame("text").select(date=date, clock=lower.str.extract_groups(_CLOCK))
    dates = parts.select(pl.col("date").unique()).with_columns(
        parts=pl.col("date").str.extract_groups(_DATE)
    )
    a, b, c = (pl.col("parts").struct[name] for name in "abc")
    dates = dates.select(
        "date", _midnight(a, b, c).alias("day-first"), _midnight(b, a, c).alias("month-first")
    )
    joined = parts.join(dates, on="date", how="left", maintain_order="left")
    return joined.select(pl.col("day-first", "month-first") + _since_midnight(pl.col("clock")))


def _midnight(day: pl.Expr, month: pl.Expr, year: pl.Expr) -> pl.Expr:
    """Where a year in front or a month in words settles the order, both readings agree."""
    a, b = (pl.col("parts").struct[name] for name in "ab")

    def date(day: pl.Expr, month: pl.Expr, year: pl.Expr) -> pl.Expr:
        names = {name: str(k + 1) for k, name in enumerate(_MONTHS)}
        joined = pl.concat_str(day, month.str.head(3).replace(names), year, separator=" ")
        short, long = (joined.str.to_date(f"%d %m %{y}", strict=False) for y in "yY")
        digits = year.str.len_bytes()
        return pl.when(digits == 2).then(short).when(digits == 4).then(long).dt.epoch("s")

    return (
        pl.when(a.str.contains(r"^\d{4}$"))
        .then(date(year, b, a))
        .when(a.str.contains("[a-z]"))
        .then(date(b, a, year))
        .when(b.str.contains("[a-z]"))
        .then(date(a, b, year))
        .otherwise(date(day, month, year))
    )


def _since_midnight(clock: pl.Expr) -> pl.Expr:
    def number(name: str) -> pl.Expr:
        return clock.struct[name].str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)

    half = clock.struct["half"].str.head(1)
    hour = pl.when(half.is_null()).then(number("hour"))
    hour = hour.otherwise(number("hour") % 12 + 12 * (half == "p"))  # type: ignore[assignment]
    sign = pl.when(clock.struct["sign"] == "-").then(-1).otherwise(1)
    ahead = clock.struct["zone"].replace_strict(_ZONE_HOURS, default=0) * 3600
    ahead += sign * (number("hours") * 3600 + number("minutes") * 60)
    is_valid = (number("hour") <= 24) & (number("minute") < 60) & (number("second") < 61)
    return pl.when(is_valid).then(hour * 3600 + number("minute") * 60 + number("second") - ahead)


def are_dates(first: float, last: float) -> bool:
    """Whether times that span this range are seconds since 1970, and not a counter."""
    return EARLIEST_DATE <= last < _LATEST_DATE and first > -_LATEST_DATE / 2


def with_dates(table: pl.DataFrame, *names: str) -> pl.DataFrame:
    """These columns of times as dates in UTC, unless they are a counter."""
    times = pl.concat([table[name] for name in names]).drop_nulls().to_numpy()
    if len(times) and not are_dates(times.min(), times.max()):
        return table
    return table.with_columns((pl.col(names) * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us")))
