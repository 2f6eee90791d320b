"""An explanation as data, as text and as HTML."""

import textwrap
from dataclasses import asdict, dataclass
from itertools import accumulate, pairwise
from typing import Any

lazy from evenhand.report.notebook import explanation_html

_WIDTH = 92


@dataclass(frozen=True)
class Step:
    cause: str  # a fixed key, such as few_votes
    label: str
    change: float  # in points of the scale
    words: str  # empty where the change is too small to show


@dataclass(frozen=True)
class Vote:
    item: str
    user: str | None
    rating: float
    effect: float  # the item's score, less what it would be without this vote
    words: str


@dataclass(frozen=True, repr=False)
class Explanation:
    """`mean` plus the changes of `steps` is `score`.

    For a rater, `score` is the vote that they would give an average item.
    """

    kind: str  # item or rater
    id: str
    name: str
    aspect: str | None
    headline: str
    mean: float
    steps: tuple[Step, ...]
    score: float
    notes: tuple[str, ...]
    votes: tuple[Vote, ...]  # those that mattered most
    digits: int  # the decimals that suit the scale

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {name: value for name, value in asdict(self).items() if name != "digits"}

    def shown_steps(self) -> list[tuple[Step, float]]:
        """The steps that are large enough to show, each with its change rounded so that the
        printed numbers add up too."""
        shown = [step for step in self.steps if step.words]
        stops = list(accumulate((step.change for step in shown), initial=self.mean))
        stops[-1] = self.score
        rounded = pairwise(round(stop, self.digits) for stop in stops)
        changes = (round(after - before, self.digits) for before, after in rounded)
        return [pair for pair in zip(shown, changes, strict=True) if pair[1]]

    def ledger(self) -> list[tuple[str, str, str]]:
        """The lines from the mean to the score, as (number, label, words)."""
        digits, end = self.digits, "Score" if self.kind == "item" else "Vote on an average item"
        steps = [(f"{size:+.{digits}f}", s.label, s.words) for s, size in self.shown_steps()]
        mean, score = (f"{value:.{digits}f}" for value in (self.mean, self.score))
        return [(mean, "Plain mean", ""), *steps, (score, end, "")]

    def vote_lines(self, name_raters: bool = True) -> list[tuple[str, str]]:
        """The votes, as (effect, words)."""
        named = name_raters and self.kind == "item"
        return [
            (
                f"{vote.effect:+.{self.digits}f}",
                vote.words + (f" (user {vote.user})" if named and vote.user else ""),
            )
            for vote in self.votes
        ]

    def __repr__(self) -> str:
        title = self.name if self.name == self.id else f"{self.name} ({self.id})"
        lines = [title + (f", {self.aspect}" if self.aspect else "")]
        lines += [*textwrap.wrap(self.headline, _WIDTH), ""]
        for number, label, words in self.ledger():
            lines += _hanging(number, f"{label}. {words}" if words else label)
        for note in self.notes:
            lines += ["", *textwrap.wrap(note, _WIDTH)]
        if self.votes:
            lines += ["", "The votes that mattered most, and how far each moves the score:"]
        for number, words in self.vote_lines():
            lines += _hanging(number, words)
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return explanation_html(self)


def _hanging(number: str, text: str) -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent=f"{number:>7}  ", subsequent_indent=" " * 9)
