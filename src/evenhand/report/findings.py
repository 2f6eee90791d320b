"""The sentences that open the report."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from evenhand.explain.items import LABELS
from evenhand.explain.wording import chance_in_words
from evenhand.model.herding.finding import BLIND, CAUSE_OPEN, STATED
from evenhand.report.view import View, clipped
from evenhand.words import many

_TOP = 10


class Finding(NamedTuple):
    lead: str
    rest: str
    section: str  # the anchor that shows more


def findings(view: View) -> list[Finding]:
    writers = _leader, _changes, _raters, _distrust, _rings, _bursts, _groups, _herding
    return [finding for write in writers for finding in write(view)]


def _name(text: str) -> str:
    """A bare number would not read as a name."""
    return clipped(f"No. {text}" if text.isdecimal() else text, 70)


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
    cause = next(iter(view.step_sizes), None)
    rest = f"On average a score lies {number(move)} from its plain mean"
    rest += "." if cause is None else f". The largest cause: {LABELS[cause].lower()}."
    if len(items) < 2 * _TOP:
        yield Finding("Scores are not plain means.", rest, "changes")
        return
    by_mean = items.sort("mean", "votes", descending=True, maintain_order=True).head(_TOP)
    fallen = by_mean.filter(pl.col("rank") > _TOP)
    if fallen.is_empty():
        yield Finding(f"The {_TOP} best plain means stay in the top {_TOP}.", rest, "changes")
        return
    one = fallen.sort("rank").row(-1, named=True)
    lead = f"{'All' if len(fallen) == _TOP else len(fallen)} of the {_TOP} best plain means"
    example = (
        f"{_name(one['name'])} averages {number(one['mean'])} from {many(one['votes'], 'vote')},"
        f" and ranks {one['rank']:,} of {len(items):,}."
    )
    verb = "misses" if len(fallen) == 1 else "miss"
    yield Finding(f"{lead} {verb} the top {_TOP}.", f"{example} {rest}", "changes")


def _raters(view: View) -> Iterator[Finding]:
    if len(view.known_raters) < _TOP:
        return
    harsh, generous = np.quantile(view.known_raters["offset"].to_numpy(), [0.1, 0.9])
    if view.say.is_notable(generous - harsh):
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
    elif view.raters_judged:
        yield Finding("No rater looks fake.", "Every rater keeps most of their say.", "raters")


def _rings(view: View) -> Iterator[Finding]:
    if not view.rings:
        return
    ring = view.rings[0]
    what = (
        f"{ring['size']:,} accounts pushed {many(len(ring['items']), 'item')} {ring['direction']}"
    )
    hit = ring["items"].row(0, named=True)
    rest = (
        f"One of the items, {_name(hit['name'])}, has a plain mean of"
        f" {view.say.number(hit['mean'])} and a score of {view.say.number(hit['score'])}."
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
        table = view.main_groups(kind)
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
            high, low = _name(best["name"]), _name(worst["name"])
            gaps.append(f"The {kind} {high} tends to score {gap} more than {low}.")
    if kinds:
        lead = f"{' and '.join(kinds).capitalize()} {'matter' if len(kinds) > 1 else 'matters'}."
        yield Finding(lead, " ".join(gaps), "groups")


def _herding(view: View) -> Iterator[Finding]:
    verdict = herding_verdict(view)
    if verdict is not None and view.herding is not None and view.herding.verdict != BLIND:
        yield verdict


def herding_verdict(view: View) -> Finding | None:
    found = view.herding
    if view.fitted is None:
        return None
    if found is None or found.verdict == BLIND:
        timed = view.fitted.model.census.timed
        rest = "Votes are taken to be blind, as asked." if timed else "It needs the votes’ times."
        return Finding("Herding was not looked for.", rest, "herding")
    if found.corrects:
        lead = "Voters follow the crowd."
        if found.verdict == STATED:
            lead = "Scores allow for the herding that was stated."
        rest = (
            f"By an item’s vote number {found.position[-1]:,.0f}, {found.own[-1]:.0%} of a vote is"
            " the voter’s own opinion, and the rest echoes the average shown. Scores count only"
            " the opinion."
        )
    elif found.verdict == CAUSE_OPEN and found.widening == 1:
        lead = "The order of votes matters, but it looks like drift."
        rest = "No herding that fits these votes would change the scores or their intervals."
    elif found.verdict == CAUSE_OPEN:
        lead = "The order of votes matters, but the cause is open."
        rest = (
            "Voters may follow the crowd, or items may really change. Scores are not corrected; a"
            f" typical interval is {found.widening - 1:.0%} wider, to cover both."
        )
    else:
        lead = "No herding was found."
        rest = "The votes show no sign of following the average, though some herding leaves none."
    if found.drifts:
        rest += " Votes drift over an item’s life, and its score is the average over that life."
    return Finding(lead, rest, "herding")
