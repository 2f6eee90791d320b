"""What no part of a log can decide alone: which columns there are, and how to read some."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from evenhand.arrays import Floats
from evenhand.errors import EvenhandError
from evenhand.model.parts import Parts
from evenhand.votes.labels import Labels
from evenhand.votes.parsing import ID_ROLES, NO_COUNT, NO_WEIGHT, Parsed, fill_weights
from evenhand.votes.times import convert_spreadsheet_days

_WEIGHT_DIGITS = 4  # of the median, so that finding it takes no table that grows with the votes


class _Outline(NamedTuple):
    rows: int
    labels: list[str]
    numbers: list[str]
    id_types: dict[str, str]
    assumptions: list[str]
    times: list[float]  # the first, the last, and the one with the largest fraction
    weights: pl.DataFrame  # `weight` and its `count`


def _outline(parsed: Parsed) -> _Outline:
    times: list[Any] = []
    if (time := parsed.numbers.get("time")) is not None:
        times = [np.nanmin(time), np.nanmax(time), time[np.nanargmax(np.abs(np.modf(time)[0]))]]
    weights = pl.Series("weight", parsed.numbers.get("weight", []), pl.Float64).drop_nans()
    counts = weights.round_sig_figs(_WEIGHT_DIGITS).value_counts()
    roles = list(parsed.labels), list(parsed.numbers)
    return _Outline(len(parsed.line), *roles, parsed.id_types, parsed.assumptions, times, counts)


@dataclass(frozen=True)
class Columns:
    rows: int
    labels: tuple[str, ...]
    numbers: tuple[str, ...]
    id_types: dict[str, str]
    assumptions: tuple[str, ...]
    in_spreadsheet_days: bool
    usual_weight: float

    @classmethod
    def of(cls, parts: Parts[Parsed], time_column: str) -> Self:
        outlines = parts.collect(_outline)
        said = tuple(dict.fromkeys(line for one in outlines for line in one.assumptions))
        if len(outlines) > 1 and any("--dates" in line for line in said):
            raise EvenhandError(
                "Some dates may have the day or the month first, and the workers must agree. "
                "Add --dates day-first or --dates month-first."
            )
        times = np.array([time for one in outlines for time in one.times])
        of_days = convert_spreadsheet_days(times, time_column) if len(times) else []
        return cls(
            rows=sum(one.rows for one in outlines),
            labels=tuple(dict.fromkeys(role for one in outlines for role in one.labels)),
            numbers=tuple(dict.fromkeys(role for one in outlines for role in one.numbers)),
            id_types=_id_types([one for one in outlines if one.rows]),
            assumptions=(*said, *of_days),
            in_spreadsheet_days=bool(of_days),
            usual_weight=_median(pl.concat(one.weights for one in outlines)),
        )

    def without_rows(self) -> Parsed:
        """The whole log, as far as it is known here."""
        known = replace(_no_rows(), id_types=self.id_types, assumptions=list(self.assumptions))
        return self.completed(known)

    def completed(self, part: Parsed) -> Parsed:
        """A copy that may be changed, with its rows as they would be within the whole log."""
        parsed, rows = copy(part), len(part.line)
        parsed.labels, parsed.numbers = dict(part.labels), dict(part.numbers)
        parsed.keep, parsed.notes = part.keep.copy(), list(part.notes)
        for role in (role for role in self.labels if role not in part.labels):
            names = [f"(no {role})"] if role in ("world", "aspect") and rows else []
            codes = np.full(rows, len(names) - 1, np.int32)
            parsed.labels[role] = Labels(codes, pl.Series(names, dtype=pl.String))
        for role in (role for role in self.numbers if role not in part.numbers):
            kind = np.float64 if role in ("time", "count") else np.float32
            parsed.numbers[role] = np.full(rows, np.nan, kind)
        if self.in_spreadsheet_days and "time" in part.numbers:
            parsed.numbers["time"] = parsed.numbers["time"].copy()
            convert_spreadsheet_days(parsed.numbers["time"], "date")
        if "weight" in self.numbers:
            unknown = np.isnan(weight := parsed.numbers["weight"])
            parsed.note(NO_WEIGHT, np.flatnonzero(unknown & parsed.keep))
            parsed.numbers["weight"] = np.where(unknown, np.float32(self.usual_weight), weight)
        if "count" in self.numbers:
            parsed.skip(NO_COUNT, np.isnan(parsed.numbers["count"]) & parsed.keep)
        return parsed


def _no_rows() -> Parsed:
    return Parsed((), np.zeros(0, np.int64), np.zeros(0, np.uint32))


def _id_types(outlines: list[_Outline]) -> dict[str, str]:
    agreed = {}
    for role in ID_ROLES:
        kinds = {one.id_types.get(role, "") for one in outlines if role in one.labels}
        if len(kinds) == 1 and (kind := kinds.pop()):
            agreed[role] = kind
    return agreed


def _median(counts: pl.DataFrame) -> float:
    if counts.is_empty():
        return 1.0
    counts = counts.sort("weight")
    weights: Floats = counts["weight"].to_numpy()
    fill_weights(replace(_no_rows(), numbers={"weight": weights}))  # refuses if all are 0
    ends = np.cumsum(counts["count"].to_numpy(), dtype=np.int64)
    middle = np.searchsorted(ends, [(ends[-1] - 1) // 2, ends[-1] // 2], "right")
    return float(weights[middle].mean())
