"""Choosing the least work that keeps the scores right, and doing it."""

from dataclasses import replace

from evenhand import scoring
from evenhand.api import fit_log
from evenhand.errors import EvenhandError
from evenhand.model.census import impossible_terms
from evenhand.model.fitting import Fitted
from evenhand.model.stages import Context
from evenhand.options import TERMS
from evenhand.result.core import Scored
from evenhand.store.kept import Backlog, Kept
from evenhand.store.layers import whole_log
from evenhand.updating import batches, erasing
from evenhand.updating.change import Change, some_votes
from evenhand.updating.editing import edited
from evenhand.updating.local import swept_locally
from evenhand.updating.news import LOCAL, NOTHING, REFIT, WARM
from evenhand.updating.patches import Patch
from evenhand.updating.warm import swept_again

# In a small log a few votes can change which terms are supported, and a fresh fit is quick.
_LEAST_FOR_WARM, _LEAST_FOR_LOCAL = 10_000, 50_000  # votes
_MOST_SINCE_REFIT, _MOST_UNSEARCHED = 0.25, 0.01  # shares of the votes


def applied(kept: Kept, change: Change, refit_because: str | None) -> Kept:
    kept = replace(kept, batches=change.batches)
    outcome = refit_because or _reason_to_refit(kept, change) or _patched(kept, change)
    return _refitted(kept, change, outcome) if isinstance(outcome, str) else outcome


def _reason_to_refit(kept: Kept, change: Change) -> str | None:
    log, new = kept.log, change.log
    is_small = sum(scored.votes.sum() for scored in kept.aspects) < _LEAST_FOR_WARM
    reasons = {
        "so that nothing learned from an erased user stays": len(change.leaving),
        "there is a new aspect": new.aspect_ids != log.aspect_ids,
        "the scale has changed": new.scales != log.scales,
        "there is a new column": new.votes.columns().keys() != some_votes(kept).columns().keys(),
        "a formula keeps no state": kept.options.method != "model",
        "the log is small": is_small and len(new.votes) + change.retractions.height,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _refitted(kept: Kept, change: Change, reason: str) -> Kept:
    old, log = batches.with_columns(kept.log.votes, change.log.votes, change.log)
    edit = edited(old, log.votes, change.retractions, log.reading.keep_repeats)
    kept, news = (
        replace(kept, log=replace(log, votes=edit.votes)),
        change.news.after([edit], REFIT, reason),
    )
    del old, edit
    if len(change.leaving):
        kept = erasing.erased(kept, change.leaving)
    if not len(kept.log.votes):
        raise EvenhandError("That would leave no votes to score. Delete the model instead.")
    fresh = fit_log(erasing.without_empty_aspects(kept.log), kept.options, kept.style)
    return replace(
        kept,
        log=fresh.log,
        aspects=fresh.aspects,
        since_refit=0,
        backlogs={},
        news=news.summary(),
    )


def _patched(kept: Kept, change: Change) -> Kept | str:
    """The updated result, or the reason to fit afresh after all."""
    fits, logs = kept.fits(), change.log.by_aspect()
    patches = [
        Patch.of(fitted.model, log, change.of_aspect(code))
        for code, (fitted, log) in enumerate(zip(fits, logs, strict=True))
    ]
    since_refit = kept.since_refit + sum(patch.volume for patch in patches)
    if since_refit > _MOST_SINCE_REFIT * sum(patch.census.votes.sum() for patch in patches):
        return "much has changed since the last full fit"
    for fitted, patch in zip(fits, patches, strict=True):
        wanted = set(TERMS) - set(kept.options.without)
        if wanted - set(impossible_terms(patch.census, change.log.catalog)) != fitted.model.wanted:
            return "the log allows other corrections now"
        if patch.volume > _MOST_SINCE_REFIT * patch.census.votes.sum():
            return "an aspect has changed much"

    regroups = "items have changed groups" if batches.regroups(kept.log, change.log.catalog) else ""
    stated = scoring.context_for(change.log, kept.options).stated_trust
    aspects, backlogs, reason = [], {}, ""
    for code, (fitted, patch) in enumerate(zip(fits, patches, strict=True)):
        context = replace(fitted.context, log=logs[code], options=kept.options, stated_trust=stated)
        outcome = regroups or _locally(fitted, patch, context, kept.backlogs.get(code))
        if isinstance(outcome, str):
            reason, outcome = outcome, (swept_again(fitted.model, patch, context), None)
        aspects.append(Scored.by_model(outcome[0]))
        if outcome[1] is not None:
            backlogs[code] = outcome[1]
    work = WARM if reason else LOCAL if since_refit > kept.since_refit else NOTHING
    return replace(
        kept,
        log=whole_log(change.log, aspects),
        aspects=tuple(aspects),
        since_refit=since_refit,
        backlogs=backlogs,
        news=change.news.after([patch.edit for patch in patches], work, reason).summary(),
    )


def _locally(
    fitted: Fitted, patch: Patch, context: Context, backlog: Backlog | None
) -> tuple[Fitted, Backlog | None] | str:
    """The new fit and backlog, or else the reason why all votes must be gone over."""
    if not patch.moved and context.log.n_items == len(fitted.model.quality):
        log = replace(context.log, votes=fitted.context.log.votes)
        return replace(fitted, context=replace(context, log=log)), backlog
    votes = patch.census.votes.sum()
    if votes < _LEAST_FOR_LOCAL:
        return "the log is small"
    if patch.volume + (0 if backlog is None else backlog.votes.sum()) > _MOST_UNSEARCHED * votes:
        return "many votes have come since the last search for rings and bursts"
    return swept_locally(fitted, patch, context, backlog)
