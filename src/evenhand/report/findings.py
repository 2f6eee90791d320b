"""The sentences that open the report."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from evenhand.explain.items import LABELS
from evenhand.explain.wording import chance_in_words, many
from evenhand.report.view import View, clipped

_TOP = 10


class Finding(NamedTuple):
    lead: str
    rest: str
    section: str  # the anchor that shows more


def findings(view: View) -> list[Finding]:
    writers = _leader, _changes, _raters, _distrust, _rings, _bursts, _groups, _herding
    return [finding for write in writers for finding in write(view)]


def _name(text: str) -> str:
    return clipped(text, 70)


def _leader(view: View) -> Iterator[Finding]:
    items, number = view.items.drop_nulls("score"), view.say.number
    if items.is_empty():
        yield Finding("No item has a score.", "The formula had no answer for any.", "items")
        return
    first = items.row(0, named=True)
    name, votes = _name(first["name"]), many(first["votes"], "vote")
    if len(items) == 1:
        rest = f"Its plain mean, of {votes}, is {number(first['mean'])}."
        yield Finding(f"{name} scores {number(first['score'])}.", rest, "items")
        return
    rest = f"It scores {number(first['score'])} from {votes}."
    if view.fitted is not None:
        second = items.row(1, named=True)
        chance = view.result.compare(first["item"], second["item"], aspect=view.aspect)
        rest += (
            f" The chance that it is really better than the runner-up, {_name(second['name'])},"
            f" is {chance_in_words(chance)}."
        )
    yield Finding(f"{name} comes first.", rest, "items")


def _changes(view: View) -> Iterator[Finding]:
    items, number = view.items.drop_nulls("score"), view.say.number
    move = float(np.abs(items["move"].to_numpy()).mean()) if len(items) > 1 else 0.0
    if not view.say.shows(move):
        return
    rest = f"On average a score lies {number(move)} from its plain mean"
    rest += (
        f", and the largest cause is {LABELS[cause].lower()}." if (cause := _main(view)) else "."
    )
    if len(items) < 2 * _TOP:
        yield Finding("Scores are not plain means.", rest, "changes")
        return
    by_mean = items.sort("mean", "votes", descending=True, maintain_order=True).head(_TOP)
    fallen = by_mean.filter(pl.col("rank") > _TOP)
    if fallen.is_empty():
        yield Finding(f"The top {_TOP} by plain mean stay in the top {_TOP}.", rest, "changes")
        return
    one = fallen.row(0, named=True)
    lead = f"{'All' if len(fallen) == _TOP else len(fallen)} of the top {_TOP} by plain mean"
    example = (
        f"{_name(one['name'])} averages {number(one['mean'])} from {many(one['votes'], 'vote')},"
        f" and ranks {one['rank']:,} of {len(items):,}."
    )
    verb = "drops" if len(fallen) == 1 else "drop"
    yield Finding(f"{lead} {verb} out of it.", f"{example} {rest}", "changes")


def _main(view: View) -> str | None:
    return next(iter(view.step_sizes), None)


def _raters(view: View) -> Iterator[Finding]:
    if len(view.known_raters) < _TOP:
        return
    harsh, generous = np.quantile(view.known_raters["offset"].to_numpy(), [0.1, 0.9])
    if view.say.temper(generous - harsh):
        rest = (
            f"For the same item, the most generous tenth give at least"
            f" {view.say.number(generous - harsh)} more than the harshest tenth. Scores allow for"
            " who happened to vote."
        )
        yield Finding("Raters use the scale differently.", rest, "raters")


def _distrust(view: View) -> Iterator[Finding]:
    table = view.distrusted
    if len(table):
        share = table["votes"].to_numpy().sum() / view.items["votes"].to_numpy().sum()
        counts = table["reason"].value_counts().sort("count", "reason", descending=[True, False])
        reasons = ", ".join(f"{reason} ({count:,})" for reason, count in counts.rows())
        yield Finding(
            f"{len(table):,} of {many(len(view.raters), 'rater')}"
            f" {'is' if len(table) == 1 else 'are'} distrusted.",
            f"They cast {share:.1%} of the votes, which now count for little. Reasons: {reasons}.",
            "flags",
        )
    elif "trust" in view.terms:
        yield Finding("No rater looks fake.", "Every rater keeps most of their say.", "flags")


def _rings(view: View) -> Iterator[Finding]:
    if not view.rings:
        return
    ring = max(view.rings, key=lambda ring: ring["votes"])
    what = (
        f"{ring['size']:,} accounts pushed {many(len(ring['items']), 'item')} {ring['direction']}"
    )
    hit = ring["items"].sort(pl.col("move").abs(), maintain_order=True).row(-1, named=True)
    rest = (
        f"One of them, {_name(hit['name'])}, has a plain mean of {view.say.number(hit['mean'])}"
        f" and a score of {view.say.number(hit['score'])}."
    )
    if len(view.rings) == 1:
        yield Finding(f"A ring of {what}.", rest, "flags")
    else:
        lead = f"{len(view.rings):,} rings voted in concert."
        yield Finding(lead, f"In the largest, {what}. {rest}", "flags")


def _bursts(view: View) -> Iterator[Finding]:
    if view.bursts.is_empty():
        return
    worst, number = view.bursts.row(0, named=True), view.say.number
    rest = (
        f"{_name(worst['name'])} got a rush of {many(worst['votes'], 'vote')} averaging"
        f" {number(worst['mean'])}. Taken at face value, they would move its score from"
        f" {number(worst['score'])} to {number(worst['score_with_burst'])}."
    )
    verb = "was" if len(view.bursts) == 1 else "were"
    yield Finding(f"{many(len(view.bursts), 'burst')} of votes {verb} discounted.", rest, "flags")


def _groups(view: View) -> Iterator[Finding]:
    kinds, gaps = [], []
    for kind in "genre", "location":
        table = view.groups(kind)
        if len(table) < 2:
            continue
        # The pair whose difference is surest, rather than two small groups at the extremes.
        best, worst = (
            table.sort("shift_low").row(-1, named=True),
            table.sort("shift_high").row(0, named=True),
        )
        if best["shift_low"] > worst["shift_high"]:
            kinds.append(kind)
            gap = view.say.number(best["shift"] - worst["shift"])
            gaps.append(f"By {kind}, {_name(best['name'])} is {gap} above {_name(worst['name'])}.")
    if kinds:
        lead = f"{' and '.join(kinds).capitalize()} {'matter' if len(kinds) > 1 else 'matters'}."
        yield Finding(lead, " ".join(gaps), "groups")


def _herding(view: View) -> Iterator[Finding]:
    yield from ()
