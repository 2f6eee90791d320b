"""`evenhand.fit`."""

from dataclasses import fields
from typing import Any

from evenhand.errors import check_choice
from evenhand.options import FitOptions
from evenhand.result import Result, Scored
from evenhand.result.frames import Style
from evenhand.votes.options import ReadOptions
from evenhand.votes.table import VoteLog
lazy from evenhand.cluster import fit_on_cluster
lazy from evenhand.votes.read import read_votes


def fit(votes: Any, *, scheduler: Any = None, **keywords: Any) -> Result:
    """Score a log of votes.

    `votes` is a path, several paths, a database URL, or a pandas, polars, Arrow or Dask table.
    The keywords mirror the options of `evenhand score`: see `ReadOptions` and `FitOptions`.
    """
    return fit_source(votes, *split_keywords(keywords), scheduler)


def split_keywords(keywords: dict[str, Any]) -> tuple[ReadOptions, FitOptions]:
    of_reading, of_fitting = ([f.name for f in fields(kind)] for kind in (ReadOptions, FitOptions))
    for name in keywords:
        check_choice("keyword", name, [*of_reading, *of_fitting])
    return (
        ReadOptions(**{name: keywords[name] for name in of_reading if name in keywords}),
        FitOptions(**{name: keywords[name] for name in of_fitting if name in keywords}),
    )


def fit_source(
    source: Any, reading: ReadOptions, options: FitOptions, scheduler: Any = None
) -> Result:
    if scheduler is not None or type(source).__module__.startswith("dask."):
        return fit_on_cluster(source, reading, options, scheduler)
    log = source if isinstance(source, VoteLog) else read_votes(source, reading)
    return fit_log(log, options, Style.of(source, log))


def fit_log(log: VoteLog, options: FitOptions, style: Style) -> Result:
    return Result(log, options, tuple(Scored.of(part, options) for part in log.by_aspect()), style)
