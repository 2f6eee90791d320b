"""Making a result independent of the cluster, file or database that it was fitted with."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from evenhand.errors import EvenhandError
from evenhand.model.parts import LocalParts
from evenhand.result.core import Result, Scored
from evenhand.store.kept import Kept
from evenhand.store.layers import LayeredParts, whole_log
lazy from evenhand.stated_trust import stated_table


def self_contained(result: Result) -> Kept:
    """Its votes are in this process, and `options.trust` is a table of user and trust, or None."""
    if isinstance(result, Kept):
        return result
    kept = Kept(result.log, result.options, result.aspects, result.style)
    if kept.options.trust is not None or kept.options.exclude is not None:
        trust: Any = _stated_trust(result)
        kept = replace(kept, options=replace(kept.options, trust=trust, exclude=None))
    fits = [scored.fitted for scored in result.aspects if scored.fitted is not None]
    if all(isinstance(fitted.model.shards, LocalParts) for fitted in fits):
        return kept
    aspects = []
    for fitted in fits:
        shards = LayeredParts.of(fitted.model.shards)
        context = replace(fitted.context, log=replace(fitted.context.log, votes=shards.votes()))
        model = replace(fitted.model, shards=shards)
        aspects.append(Scored.by_model(replace(fitted, model=model, context=context)))
    return replace(kept, log=whole_log(result.log, aspects), aspects=tuple(aspects))


def _stated_trust(result: Result) -> pl.DataFrame:
    """What the fit used, even if its file has changed since; and users who have yet to vote."""
    fitted, users = result.aspects[0].fitted, result.log.user_ids
    if fitted is None or users is None or fitted.context.stated_trust is None:
        return stated_table(result.options)
    table = pl.DataFrame({"user": users, "trust": fitted.context.stated_trust})
    table = table.filter(pl.col("trust").is_not_nan())
    with suppress(EvenhandError):
        listed = stated_table(result.options)
        table = pl.concat([table, listed.filter(~pl.col("user").is_in(users.implode()))])
    return table
