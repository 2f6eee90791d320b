"""What an update is asked to do, under the codes of the log."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from evenhand.store.deferred import deferred
from evenhand.store.kept import Batch, Kept
from evenhand.store.layers import LayeredParts
from evenhand.updating import batches, erasing, ledger, scales
from evenhand.updating.news import News
from evenhand.votes import coding
from evenhand.votes.options import ReadOptions
from evenhand.votes.table import Reading, VoteLog, Votes

_SAMPLE = 10_000  # votes


@dataclass(frozen=True)
class Change:
    log: VoteLog  # the new ids, scales and catalog, with only the batch's votes
    retractions: pl.DataFrame
    leaving: pl.Series  # the ids of users to erase
    batches: tuple[Batch, ...]  # all that are applied, with this one
    news: News

    def of_aspect(self, code: int) -> pl.DataFrame:
        """The retractions that may concern it."""
        if "aspect" not in self.retractions or not self.log.aspect_ids:
            return self.retractions
        return self.retractions.filter(pl.col("aspect").fill_null(code) == code)


def read_change(
    kept: Kept, votes: Any, retract: Any, erase: Any, name: str, keywords: dict[str, Any]
) -> Change:
    reading = batches.reading_options(kept.log, keywords)
    log = (
        kept.log if keywords.get("scale") is None else scales.restated(kept.log, keywords["scale"])
    )
    sample = some_votes(kept)
    if votes is None and reading.items is not None:
        votes = pl.DataFrame(schema=dict.fromkeys(["item", "rating"], pl.String))
        reading = ReadOptions(items=reading.items, encoding=reading.encoding)

    new, news = replace(log, votes=sample.take(slice(0))), News()
    applied = kept.batches or (_first_batch(kept.log),)
    if votes is not None:
        read = batches.read_batch(votes, reading, replace(log, votes=sample))
        batch = ledger.remembered(read.votes, read.aspect_ids, name) if len(read.votes) else None
        replayed = batch is not None and ledger.was_applied(batch, applied)
        news = News(replayed=replayed, notes=() if replayed else read.reading.notes)
        if batch is not None and not replayed:
            applied, both = (*applied, batch), _both(log.reading, read.reading)
            new = replace(read, scales=scales.refined(read), reading=both)
        elif reading.items is not None and read.n_items == log.n_items:
            new = replace(new, catalog=read.catalog)
    filled, new = batches.with_columns(new.votes, sample, new)

    retractions = batches.read_retractions(retract, reading, new)
    named = erasing.ids_to_erase(erase)
    leaving = erasing.known_among(named, replace(kept, log=new))
    strangers = len(named) - len(leaving)
    news = replace(news, retractions=retractions.height, erased=len(leaving), strangers=strangers)
    return Change(replace(new, votes=filled), retractions, leaving, applied, news)


def some_votes(kept: Kept) -> Votes:
    """With the columns of all, and without merging any patches."""
    fitted = kept.aspects[0].fitted
    if fitted is None:
        return kept.log.votes
    votes = LayeredParts.of(fitted.model.shards).sample().take(slice(_SAMPLE))
    return replace(votes, aspect=votes.item) if kept.log.aspect_ids else votes


def _first_batch(log: VoteLog) -> Batch:
    """The log as first fitted. Only a batch of its size needs its digests."""
    votes, aspects = log.votes, log.aspect_ids
    return deferred(Batch, lambda: ledger.remembered(votes, aspects), rows=len(votes))


def _both(old: Reading, new: Reading) -> Reading:
    sources, notes = dict.fromkeys(old.sources + new.sources), [*old.notes, *new.notes]
    return replace(
        old, sources=tuple(sources), rows=old.rows + new.rows, notes=coding.merged(notes)
    )
