"""A rater's explanation: from their mean vote to the vote they would give an average item."""

from typing import Any

import numpy as np

from evenhand.errors import EvenhandError
from evenhand.explain.explanation import Explanation, Step, Vote
from evenhand.explain.influence import votes_by
from evenhand.explain.subjects import item_name
from evenhand.explain.wording import REASONS, Wording
from evenhand.model.fitting import Fitted
from evenhand.model.shards import NOISE, OFFSET, SPREAD, Shard
from evenhand.model.sweep import Broadcast
from evenhand.model.traits import Yardstick, rater_rows
from evenhand.words import many

_NOTABLE = 1.2  # a ratio to the crowd's spread or noise
_DOUBTED = 0.9


def explain_rater(fitted: Fitted, code: int, aspect: str | None, most_votes: int) -> Explanation:
    log, model = fitted.context.log, fitted.model
    assert log.user_ids is not None
    user, say, usual = log.user_ids[code], Wording(model.scale), Yardstick.of(model)
    found = model.shards.total(_rater, code, usual, model.broadcast())
    if not found:
        raise EvenhandError(f"User {user!r} has no votes here.")
    (rater,) = found
    mean, expected, crowd = rater["mean"], rater["expected"], float(usual.vote(usual.traits))
    trust, score = rater["trust"], crowd + rater["offset"]

    # Their traits would have them give `expected` to what they rated. The fit leaves the rest of
    # their mean unexplained, because their votes are few or because it does not believe them.
    believed = trust > 0.5
    changes = {
        "few_votes": (expected - mean) * believed,
        "distrust": (expected - mean) * (not believed),
        "items": score - expected,
    }
    words = {
        "few_votes": f"A mean of {many(rater['votes'], 'vote')} is partly chance, so it moves"
        " toward what raters like them give the same items."
        + " The log's weights count here too."
        * (log.votes.weight is not None),
        "distrust": "Their votes are not trusted, so little is learned from them.",
        "items": f"They rated {'better' if score < expected else 'worse'} items than the average"
        " one, or ones that suit them " + ("more." if score < expected else "less."),
    }
    labels = {"few_votes": "Few votes", "distrust": "Distrusted votes", "items": "What they rated"}
    steps = (
        Step(cause, labels[cause], change, words[cause] if say.shows(change) else "")
        for cause, change in changes.items()
    )
    temper = say.temper(rater["offset"])
    headline = (
        f"{f'A {temper} rater' if temper else 'A rater near the crowd'}, with"
        f" {many(rater['votes'], 'vote')}. They would give an average item {say.number(score)},"
        f" where the crowd gives {say.number(crowd)}."
    )
    if not believed:
        headline = (
            f"A distrusted rater, with {many(rater['votes'], 'vote')}. They are taken to vote"
            " much as a stranger would."
        )
    votes = (
        Vote(log.item_ids[item], user, vote, effect, f"{say.vote(vote)} on {item_name(log, item)}")
        for item, vote, effect in votes_by(fitted, code)
        .head(most_votes)
        .select("item", "rating", "effect")
        .rows()
        if say.shows(effect)
    )
    return Explanation(
        kind="rater",
        id=user,
        name=user,
        aspect=aspect,
        headline=headline,
        mean=mean,
        steps=tuple(steps),
        score=score,
        notes=_notes(rater),
        votes=tuple(votes),
        digits=say.digits,
    )


def _rater(shard: Shard, code: int, usual: Yardstick, known: Broadcast) -> list[dict[str, Any]]:
    """The rater's row of the table, with their mean vote and the one that their traits predict."""
    found = []
    for rater in np.flatnonzero(shard.users() == code):
        rows, traits = slice(*shard.starts[rater : rater + 2]), shard.traits[rater]
        counted = shard.votes.counted()[rows]
        precision, pointing, noise, _ = known.items[shard.votes.item[rows]].T
        feeling = traits[OFFSET] + traits[SPREAD] * pointing / precision
        if shard.shift is not None:
            feeling += shard.shift[rows]
        expected = known.expected.moments(feeling, np.exp(2 * (traits[NOISE] + noise)))[0]
        if counted.any():
            means = np.average([shard.votes.rating[rows], expected], axis=1, weights=counted)
            row = rater_rows(shard, usual).row(int(rater), named=True)
            found.append(row | {"mean": float(means[0]), "expected": float(means[1])})
    return found


def _notes(rater: dict[str, Any]) -> tuple[str, ...]:
    notes = []
    if rater["trust"] < _DOUBTED:
        reason = f" The reason: {REASONS.get(why, why)}." if (why := rater["reason"]) else ""
        notes.append(f"Each of their votes counts for {rater['trust']:.0%} of a vote.{reason}")
    if not 1 / _NOTABLE < (spread := rater["spread"]) < _NOTABLE:
        notes.append(f"They set good and bad items {spread:.1f} times as far apart as the crowd.")
    if not 1 / _NOTABLE < (noise := rater["noise"]) < _NOTABLE:
        kind = "erratic" if noise > 1 else "steady"
        notes.append(f"They are {kind}: their votes scatter {noise:.1f} times as much as usual.")
    return (" ".join(notes),) if notes else ()
