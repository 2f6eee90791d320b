"""`Result.update`: the least work that keeps the scores right."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl

from evenhand import scoring
from evenhand.api import fit_log
from evenhand.errors import EvenhandError, check_choice
from evenhand.model.census import Census, impossible_terms
from evenhand.model.fitting import Fitted
from evenhand.options import TERMS, FitOptions
from evenhand.result.core import Result, Scored
from evenhand.store.deferred import deferred
from evenhand.store.file import Place, load, locked, save
from evenhand.store.gathering import self_contained
from evenhand.store.kept import Batch, Kept
from evenhand.store.layers import LayeredParts, whole_log
from evenhand.updating import batches, erasing, ledger, scales
from evenhand.updating.editing import edited
from evenhand.updating.local import swept_locally
from evenhand.updating.news import LOCAL, NOTHING, REFIT, WARM, News
from evenhand.updating.patches import Patch
from evenhand.updating.warm import swept_again
from evenhand.votes import coding
from evenhand.votes.options import ReadOptions
from evenhand.votes.table import VoteLog, Votes

# In a small log a few votes can change which terms are supported, and a fresh fit is quick.
_LEAST_FOR_WARM, _LEAST_FOR_LOCAL = 10_000, 50_000  # votes
_SAMPLE = 10_000  # votes
_MOST_SINCE_REFIT, _MOST_UNSEARCHED = 0.25, 0.01  # shares of the votes


@dataclass(frozen=True)
class _Change:
    log: VoteLog  # the new ids, scales and catalog, with only the batch's votes
    retractions: pl.DataFrame

    def of_aspect(self, code: int) -> pl.DataFrame:
        """The retractions that may concern it."""
        if "aspect" not in self.retractions or not self.log.aspect_ids:
            return self.retractions
        return self.retractions.filter(pl.col("aspect").fill_null(code) == code)


def update(
    result: Result,
    votes: Any = None,
    *,
    retract: Any = None,
    erase: Any = None,
    refit: bool = False,
    batch: str = "",
    **keywords: Any,
) -> Result:
    """A new result. The old one stays valid.

    Parameters
    ----------
    votes
        New and changed votes, in any form that `evenhand.fit` takes. A batch that was applied
        before is passed over.
    retract
        Votes to take away: (user, item) pairs, or a table or file with those columns.
    erase
        A user id, or several. Nothing of theirs stays in the result.
    refit
        Fit all votes afresh, even if less would do.
    batch
        A name, such as the date. Batches with different names all count, even with equal rows.
    keywords
        Those of `evenhand.fit`. The batch is otherwise read as the log was. Changing an option of
        the fit leads to a fresh fit; `trust` and `exclude` add to what was stated before.
    """
    for name in keywords:
        check_choice(
            "keyword", name, [f.name for k in (ReadOptions, FitOptions) for f in fields(k)]
        )
    before = self_contained(result)
    kept = _with_options(before, keywords)
    reading = batches.reading_options(kept.log, keywords)
    log, sample = kept.log, _some_votes(kept)
    if keywords.get("scale") is not None:
        log = scales.restated(log, keywords["scale"])
    if votes is None and reading.items is not None:
        votes = pl.DataFrame(schema=dict.fromkeys(["item", "rating"], pl.String))
        reading = ReadOptions(items=reading.items, encoding=reading.encoding)

    news, applied = News(), kept.batches or (_first_batch(kept),)
    new = replace(log, votes=sample.take(slice(0)))
    if votes is not None:
        read = batches.read_batch(votes, reading, replace(log, votes=sample))
        news = News(notes=read.reading.notes)
        if not len(read.votes):
            new = replace(new, catalog=read.catalog)
        elif ledger.was_applied(
            mark := ledger.remembered(read.votes, read.aspect_ids, batch), applied
        ):
            new, news = replace(new, catalog=_known_part(read, log, reading)), News(replayed=True)
        else:
            applied = (*applied, mark)
            new = replace(read, scales=scales.refined(read), reading=_both_readings(log, read))
    filled, new = batches.with_columns(new.votes, sample, new)
    change = _Change(replace(new, votes=filled), batches.read_retractions(retract, reading, new))

    named = erasing.ids_to_erase(erase)
    leaving = erasing.known_among(named, replace(kept, log=new))
    news = replace(news, erased=len(leaving), strangers=len(named) - len(leaving))
    news = replace(news, retractions=change.retractions.height)
    kept = replace(kept, batches=applied, origin=kept.origin and kept.origin.descendant())
    reason = "as asked" if refit else _reason_to_refit(before, kept, change, len(leaving))
    outcome = reason or _patched(kept, change, news)
    if isinstance(outcome, str):
        return _refitted(kept, change, leaving, replace(news, work=REFIT, reason=outcome))
    return outcome


def update_file(path: Place, votes: Any = None, **keywords: Any) -> Result:
    """Load, update and save a model, while other writers wait. Takes the keywords of `update`."""
    with locked(path):
        result = update(load(path), votes, **keywords)
        save(result, path)
    return result


def _with_options(kept: Kept, keywords: dict[str, Any]) -> Kept:
    """Its options stay the same object unless they change."""
    if keywords.get("keep_repeats", kept.log.reading.keep_repeats) != kept.log.reading.keep_repeats:
        raise EvenhandError("An update cannot change --keep-repeats. Score the log afresh.")
    given = {f.name: keywords[f.name] for f in fields(FitOptions) if f.name in keywords}
    asked, earlier = replace(kept.options, **{"trust": None, **given}), kept.options.trust
    trust: Any = earlier
    if asked.trust is not None or asked.exclude is not None:
        from evenhand.stated_trust import stated_table

        tables = stated_table(kept.options), stated_table(asked)
        if tables[1].join(tables[0], on=["user", "trust"], how="anti").height:
            trust = pl.concat(tables).unique("user", keep="last", maintain_order=True)
    others = given.keys() - {"trust", "exclude"}
    same = all(np.array_equal(getattr(asked, n), getattr(kept.options, n)) for n in others)
    if same and trust is earlier:
        return kept
    return replace(kept, options=replace(asked, trust=trust, exclude=None))


def _some_votes(kept: Kept) -> Votes:
    """With the columns of all, and without merging any patches."""
    fitted = kept.aspects[0].fitted
    if fitted is None:
        return kept.log.votes
    votes = LayeredParts.of(fitted.model.shards).sample().take(slice(_SAMPLE))
    return replace(votes, aspect=votes.item) if kept.log.aspect_ids else votes


def _first_batch(kept: Kept) -> Batch:
    """The log as first fitted. Only a batch of its size needs its digests."""
    votes, aspects = kept.log.votes, kept.log.aspect_ids
    return deferred(Batch, lambda: ledger.remembered(votes, aspects), rows=len(votes))


def _known_part(replayed: VoteLog, log: VoteLog, reading: ReadOptions) -> Any:
    """An old batch must not undo later details, but a table of items that comes with it counts."""
    return (
        replayed.catalog
        if reading.items is not None and replayed.n_items == log.n_items
        else log.catalog
    )


def _both_readings(log: VoteLog, batch: VoteLog) -> Any:
    old, new = log.reading, batch.reading
    return replace(
        old,
        sources=tuple(dict.fromkeys(old.sources + new.sources)),
        rows=old.rows + new.rows,
        notes=coding.merged([*old.notes, *new.notes]),
    )


def _size(scored: Scored) -> float:
    return float(scored.votes.sum())


def _reason_to_refit(before: Kept, kept: Kept, change: _Change, erased: int) -> str | None:
    log, new = kept.log, change.log
    rows = len(new.votes) + change.retractions.height
    reasons = {
        "so that nothing learned from an erased user stays": erased,
        "the options have changed": kept.options is not before.options,
        "there is a new aspect": new.aspect_ids != log.aspect_ids,
        "the scale has changed": new.scales != log.scales,
        "there is a new column": new.votes.columns().keys() != _some_votes(kept).columns().keys(),
        "a formula keeps no state": kept.options.method != "model",
        "the log is small": rows and sum(map(_size, kept.aspects)) < _LEAST_FOR_WARM,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _refitted(kept: Kept, change: _Change, leaving: pl.Series, news: News) -> Kept:
    old, log = batches.with_columns(kept.log.votes, change.log.votes, change.log)
    edit = edited(old, log.votes, change.retractions, log.reading.keep_repeats)
    kept, news = replace(kept, log=replace(log, votes=edit.votes)), news.after([edit])
    del old, edit
    if len(leaving):
        kept = erasing.erased(kept, leaving)
    if not len(kept.log.votes):
        raise EvenhandError("That would leave no votes to score. Delete the model instead.")
    fresh = fit_log(erasing.without_empty_aspects(kept.log), kept.options, kept.style)
    return replace(
        kept,
        log=fresh.log,
        aspects=fresh.aspects,
        style=replace(kept.style, reading=fresh.log.reading),
        since_refit=0,
        backlogs={},
        news=news.summary(),
    )


def _patched(kept: Kept, change: _Change, news: News) -> Kept | str:
    """The updated result, or the reason to fit afresh after all."""
    fits, logs = kept.fits(), change.log.by_aspect()
    keep_repeats = kept.log.reading.keep_repeats
    patches = [
        Patch.of(fitted.model, log.votes, change.of_aspect(code), keep_repeats)
        for code, (fitted, log) in enumerate(zip(fits, logs, strict=True))
    ]
    counts = [p.counted(f.model, change.log.n_items) for p, f in zip(patches, fits, strict=True)]
    since_refit = kept.since_refit + sum(patch.moved for patch in patches)
    if since_refit > _MOST_SINCE_REFIT * sum(census.votes.sum() for census in counts):
        return "much has changed since the last one"
    for fitted, census in zip(fits, counts, strict=True):
        if _wanted(census, change.log, kept.options) != fitted.model.wanted:
            return "the log allows other corrections now"
        if abs(np.log((census.votes.sum() + 1e-9) / fitted.model.census.votes.sum())) > 0.25:
            return "an aspect has changed much"

    regroups = batches.regroups(kept.log, change.log.catalog)
    stated = scoring.context_for(change.log, kept.options).stated_trust
    aspects, backlogs, reasons = [], {}, []
    for code, (fitted, patch, census) in enumerate(zip(fits, patches, counts, strict=True)):
        context = replace(fitted.context, log=logs[code], options=kept.options, stated_trust=stated)
        backlog = kept.backlogs.get(code)
        waiting = patch.moved + (0 if backlog is None else backlog.votes.sum())
        outcome: tuple[Fitted, Any] | str
        if regroups:
            outcome = "items have moved between groups"
        elif not patch.moved and change.log.n_items == kept.log.n_items:
            log = replace(context.log, votes=fitted.context.log.votes)
            outcome = replace(fitted, context=replace(context, log=log)), backlog
        elif census.votes.sum() < _LEAST_FOR_LOCAL:
            outcome = "the log is small"
        elif waiting > _MOST_UNSEARCHED * census.votes.sum():
            outcome = "many votes have come since the last search for rings and bursts"
        else:
            outcome = swept_locally(fitted, patch, census, context, backlog)
        if isinstance(outcome, str):
            reasons.append(outcome)
            outcome = swept_again(fitted.model, patch, context), None
        aspects.append(Scored.by_model(outcome[0]))
        if outcome[1] is not None:
            backlogs[code] = outcome[1]
    work = WARM if reasons else LOCAL if since_refit > kept.since_refit else NOTHING
    news = replace(news, work=work, reason=reasons[0] if reasons else "")
    return replace(
        kept,
        log=whole_log(change.log, aspects),
        aspects=tuple(aspects),
        since_refit=since_refit,
        backlogs=backlogs,
        news=news.after([patch.edit for patch in patches]).summary(),
    )


def _wanted(census: Census, log: VoteLog, options: FitOptions) -> set[str]:
    return set(TERMS) - set(options.without) - set(impossible_terms(census, log.catalog))
