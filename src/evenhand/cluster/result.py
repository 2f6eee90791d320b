"""The fit of a log that is spread over workers, and its result."""

from dataclasses import dataclass, fields, replace
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

from evenhand import scoring
from evenhand.arrays import Floats, Ints
from evenhand.cluster.connection import Connection
from evenhand.cluster.parts import DaskParts
from evenhand.cluster.raters import rater_batches
from evenhand.cluster.reading import SpreadLog, read_on_cluster
from evenhand.cluster.shuffle import Bucket
from evenhand.cluster.sources import workers_can_read
from evenhand.model.fitting import fit_parts
from evenhand.model.shards import split_by_rater
from evenhand.model.stages import Context
from evenhand.options import FitOptions
from evenhand.output.batches import Batches
from evenhand.result import Result, Scored
from evenhand.result.frames import Style
from evenhand.result.summary import Summary, summarise
from evenhand.store.deferred import deferred
from evenhand.votes.ids import positions
from evenhand.votes.options import ReadOptions
from evenhand.votes.ordering import sort_order
from evenhand.votes.read import read_votes
from evenhand.votes.table import VoteLog, Votes
lazy from evenhand.stated_trust import stated_table, stated_trust

MOST_FETCHED_RATERS = 1_000_000  # when their table is only to be written


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SpreadResult(Result):
    """`log.votes` and `log.user_ids` are fetched from the workers if something reads them."""

    spread: SpreadLog

    def summary(self) -> Summary:
        return summarise(self, self.spread.extent)

    def raters_to_write(self) -> pl.DataFrame | Batches:
        if (self.spread.extent.raters or 0) <= MOST_FETCHED_RATERS:
            return self.rater_table
        return rater_batches(self.spread, self.fits())


def fit_on(
    connection: Connection, source: Any, reading: ReadOptions, options: FitOptions
) -> Result:
    if workers_can_read(source):
        return _fit_spread(read_on_cluster(source, reading, connection), options, source)
    log = source if isinstance(source, VoteLog) else read_votes(source, reading)
    fits = [
        fit_parts(
            DaskParts.of(connection, split_by_rater(part.votes)), scoring.context_for(part, options)
        )
        for part in log.by_aspect()
    ]
    return Result(log, options, tuple(map(Scored.by_model, fits)), Style.of(source, log))


def _fit_spread(spread: SpreadLog, options: FitOptions, source: Any) -> Result:
    known, stated = spread.known, _stated_trust(spread, options)
    user_ids = cache(partial(_user_ids, spread))

    def lazy_log(log: VoteLog, aspect: int | None) -> VoteLog:
        present = {field.name: getattr(log, field.name) for field in fields(log)}
        del present["user_ids"]
        present["votes"] = deferred(Votes, partial(_fetched_votes, spread, aspect))
        return deferred(VoteLog, lambda: replace(log, user_ids=user_ids()), **present)

    whole, aspects = lazy_log(known, None), []
    for code, scale in enumerate(known.scales):
        log = whole
        if known.aspect_ids:
            log = lazy_log(replace(known, scales=(scale,), aspect_ids=()), code)
        votes = spread.buckets_with(code).map(_votes_of, code)
        aspects.append(Scored.by_model(fit_parts(votes, Context(log, options, stated))))
    return SpreadResult(whole, options, tuple(aspects), Style.of(source, known), spread=spread)


def _votes_of(numbered: tuple[Bucket, int], aspect: int | None) -> Votes:
    """Under the user codes of the whole log."""
    (votes, _), first = numbered
    if votes.aspect is not None and aspect is not None:
        votes = replace(votes, aspect=None).take(votes.aspect == aspect)
    if votes.user is None:
        return votes
    return replace(votes, user=np.where(votes.user < 0, votes.user, votes.user + first))


def _fetched_votes(spread: SpreadLog, aspect: int | None) -> Votes:
    votes = Votes.concatenate(spread.buckets.collect(_votes_of, aspect))
    return votes.take(sort_order(votes))


def _user_ids(spread: SpreadLog) -> pl.Series | None:
    if spread.extent.raters is None:
        return None
    return pl.concat(spread.buckets.collect(_ids_of), rechunk=True)


def _ids_of(numbered: tuple[Bucket, int]) -> pl.Series:
    ids = numbered[0].user_ids
    assert ids is not None
    return ids


def _stated_trust(spread: SpreadLog, options: FitOptions) -> Floats | None:
    """The listed ids go to the workers, and only their codes come back."""
    if options.trust is None and options.exclude is None:
        return None
    if spread.extent.raters is None:
        return stated_trust(spread.known, options)  # which refuses
    ids, codes, others = zip(
        *spread.buckets.collect(_listed, stated_table(options)["user"]), strict=True
    )
    listed = replace(spread.known, user_ids=pl.concat(ids))
    if not any(others):  # then it must see that nobody else has voted
        user = np.arange(listed.n_users)
        listed = replace(listed, votes=replace(listed.votes, item=user, user=user))
    stated = np.full(spread.extent.raters, np.nan)
    stated[np.concatenate(codes)] = stated_trust(listed, options)
    return stated


def _listed(numbered: tuple[Bucket, int], wanted: pl.Series) -> tuple[pl.Series, Ints, bool]:
    """The bucket's ids among those wanted, their codes, and whether it has other voters."""
    (votes, _), first = numbered
    ids = _ids_of(numbered)
    places = np.flatnonzero(positions(ids, wanted) >= 0)
    return ids.gather(places), places + first, not np.isin(np.asarray(votes.user), places).all()
