"""What was found about herding and drift, and how it is told."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evenhand.arrays import Floats
from evenhand.bandwagon.schedules import parse_schedule
from evenhand.model.crowd import Curve
from evenhand.model.herding.rounding import nearest
from evenhand.model.herding.sway import own_and_shown
from evenhand.model.scores import Adjustment
from evenhand.model.solver import Model
from evenhand.model.stages import Finding
from evenhand.votes.table import Scale, VoteLog

NONE_FOUND, ESTABLISHED, CAUSE_OPEN = "none found", "established", "cause open"
STATED, BLIND = "stated", "blind"  # by the user, so nothing was tested

_GROUNDS = {
    "worlds": "voters in separate worlds followed their own world's average",
    "shown": "votes followed the average shown where it leapt",
    "clinging": "votes keep closer to the running average than drift or chance could make them",
    "rounding": "votes close in on the level nearest to the running average",
    "narrowing": "votes close in on the running average, and scatter less as they do",
}


def _nothing() -> Floats:
    return np.zeros(0, np.float32)


@dataclass(frozen=True)
class Herding(Finding):
    verdict: str
    grounds: str | None = None  # where established: a key of `_GROUNDS`
    # Log-likelihood ratios against votes whose order is irrelevant; `verdict.py` names them.
    evidence: dict[str, float] = field(default_factory=dict)
    echo: float = 0.0  # the correlation of neighbouring votes, apart from slow drift
    narrowing: float = 1.0  # the variance of late votes over that of the first
    # The curve that was applied; under an open cause, the one that would explain the votes.
    schedule: str = "none"
    conformity: float = 0.0  # `Shard.conformity`
    rounds: bool = False  # whether followers give the level nearest to the average
    # λ at some positions, with the range that the votes leave open at `confidence`.
    confidence: float = 0.95
    position: Floats = field(default_factory=_nothing)
    own: Floats = field(default_factory=_nothing)
    own_low: Floats = field(default_factory=_nothing)
    own_high: Floats = field(default_factory=_nothing)
    widening: float = 1.0  # of the typical item's interval, by `doubt`
    # By item, in units of quality. They are empty where they would be 0.
    doubt: Floats = field(default_factory=_nothing)
    moved: Floats = field(default_factory=_nothing)

    @property
    def corrects(self) -> bool:
        """Whether the shards have `own` and `shown`."""
        return self.verdict in (ESTABLISHED, STATED)

    @property
    def drifts(self) -> bool:
        return len(self.moved) > 0

    def sway(self, scale: Scale, before: Floats, shown: Floats) -> tuple[Floats, Floats]:
        """`own` and `shown` for new votes, from the votes before each and the average it saw."""
        shown = nearest(shown, scale) if self.rounds else shown
        return own_and_shown(parse_schedule(self.schedule), scale, before, shown)

    def terms(self) -> tuple[str, ...]:
        return ("herding",) * self.corrects + ("drift",) * self.drifts

    def adjustment(self, model: Model, curve: Curve) -> Adjustment | None:
        if not len(self.doubt):
            return None
        doubt = _for_every_item(self.doubt, model)
        return Adjustment(np.zeros_like(doubt), doubt)

    def recent(self, model: Model) -> Floats | None:
        return _for_every_item(self.moved, model) if self.drifts else None

    @property
    def headline(self) -> str:
        if self.verdict == BLIND:
            return "Herding: off, since votes are taken to be blind."
        if self.verdict == STATED:
            return f"Herding: scores are corrected for the stated schedule, {self.schedule}."
        if self.verdict == NONE_FOUND and not self.evidence:
            return "Herding: no evidence either way, since no item has timed votes that differ."
        if self.verdict == NONE_FOUND:
            return "Herding: none found."
        if self.verdict == CAUSE_OPEN and self.widening == 1:
            return (
                "Herding: the order of votes matters, but the cause is open. No"
                " herding curve that fits it would change the scores or their intervals."
            )
        if self.verdict == CAUSE_OPEN:
            return (
                "Herding: the order of votes matters, but the cause is open. Scores are not"
                f" corrected for it; a typical interval is {self.widening - 1:.0%} wider, to cover"
                " both herding and changing quality."
            )
        assert self.grounds is not None
        return (
            f"Herding: established, since {_GROUNDS[self.grounds]}. Scores are corrected: by vote"
            f" {self.position[-1]:,.0f}, {self.own[-1]:.0%} of a vote is the voter's own opinion."
        )

    def sentences(self, log: VoteLog) -> list[str]:
        drift = "Votes drift over items' lives: `recent` is the score at an item's last vote."
        return [self.headline] * (self.verdict != BLIND) + [drift] * self.drifts

    def facts(self, log: VoteLog) -> dict[str, Any]:
        columns = self.position.astype(int), self.own, self.own_low, self.own_high
        rows = zip(*(np.round(column, 4).tolist() for column in columns), strict=True)
        return {
            "verdict": self.verdict,
            "grounds": self.grounds,
            "evidence": {name: round(gain, 2) for name, gain in self.evidence.items()},
            "echo": round(self.echo, 4),
            "narrowing": round(self.narrowing, 4),
            "schedule": self.schedule,
            "widening": round(self.widening, 4),
            "drift": self.drifts,
            "curve": [
                dict(zip(("position", "lambda", "low", "high"), row, strict=True)) for row in rows
            ],
        }


def _for_every_item(values: Floats, model: Model) -> Floats:
    """An update may have added items since."""
    return np.pad(values, (0, len(model.quality) - len(values)))
