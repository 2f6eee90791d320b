"""An item's explanation, in words."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evenhand.arrays import Ints
from evenhand.explain.explanation import Explanation, Step, Vote
from evenhand.explain.influence import telling_votes
from evenhand.explain.steps import Steps, Tally
from evenhand.explain.subjects import groups_of, item_name
from evenhand.explain.wording import Wording
from evenhand.model.fitting import Fitted
from evenhand.model.herding.finding import CAUSE_OPEN, Herding
from evenhand.words import many

LABELS = {
    "few_votes": "Few votes",
    "weights": "Stated weights",
    "distrust": "Distrusted votes",
    "bursts": "Bursts",
    "raters": "Who rated it",
    "pattern": "How telling each vote is",
    "herding": "Herding",
    "audience": "Its audience",
    "groups": "Genre and location",
}


def explain_items(
    fitted: Fitted, steps: Steps, codes: Ints, aspect: str | None, most_votes: int
) -> Iterator[Explanation]:
    votes = defaultdict(list)
    for row in telling_votes(fitted, codes, most_votes).iter_rows(named=True):
        votes[row["item"]].append(row)
    say, terms = Wording(fitted.model.scale), frozenset(fitted.terms())
    for code in codes.tolist():
        yield _Item(fitted, steps, code, say, terms).explanation(aspect, votes[code])


@dataclass(frozen=True)
class _Item:
    """One method for each cause gives the words for its step."""

    fitted: Fitted
    steps: Steps
    code: int
    say: Wording
    terms: frozenset[str]

    def explanation(self, aspect: str | None, votes: list[dict[str, Any]]) -> Explanation:
        log, code, number = self.fitted.context.log, self.code, self.say.number
        found, census = self.fitted.estimates, self.fitted.model.census
        score, low, high = (float(values[code]) for values in (found.score, found.low, found.high))
        mean = float(census.total[code] / census.votes[code])
        headline = (
            f"Scores {number(score)}, from {many(census.votes[code], 'vote')} with a plain mean of"
            f" {number(mean)}. The true score lies between {number(low)} and {number(high)}, with"
            f" {100 * self.fitted.context.options.confidence:g}% confidence."
        )
        changes = {cause: float(change[code]) for cause, change in self.steps.changes.items()}
        shown = {cause for cause, change in changes.items() if self.say.shows(change)}
        if not shown and number(mean) != number(score):
            shown = {max(changes, key=lambda cause: abs(changes[cause]))}
        steps = tuple(
            Step(cause, self._label(cause), by, getattr(self, cause)(by) if cause in shown else "")
            for cause, by in changes.items()
        )
        return Explanation(
            kind="item",
            id=log.item_ids[code],
            name=item_name(log, code),
            aspect=aspect,
            headline=headline,
            mean=mean,
            steps=steps,
            score=score,
            notes=self._notes(),
            votes=tuple(self._vote(row) for row in votes if self.say.shows(row["effect"])),
            digits=self.say.digits,
        )

    def _notes(self) -> tuple[str, ...]:
        found = self.fitted.findings.get("herding")
        if isinstance(found, Herding) and found.verdict == CAUSE_OPEN and found.widening > 1:
            return (
                "In this log the order of votes matters, through herding or through real change."
                " The score is not corrected for that, and the interval allows for both.",
            )
        return ()

    def _label(self, cause: str) -> str:
        if cause == "groups" and len(on := self.terms & {"genre", "location"}) == 1:
            return min(on).capitalize()
        return LABELS[cause]

    def _vote(self, row: dict[str, Any]) -> Vote:
        log, words = self.fitted.context.log, self.say.vote(row["rating"])
        user = None if log.user_ids is None or row["user"] < 0 else log.user_ids[row["user"]]
        if user is not None and (temper := self.say.temper(row["offset"])):
            words += f" from a {temper} rater"
        if row["counts"] < 0.9:
            words += f", counted at {row['counts']:.0%}"
        return Vote(log.item_ids[self.code], user, row["rating"], row["effect"], words)

    def few_votes(self, change: float) -> str:
        votes, typical = self.fitted.model.census.votes[self.code], self.steps.typical
        mean = self.fitted.model.census.total[self.code] / votes
        toward = f"a typical item's {self.say.number(typical)}"
        if (typical - mean) * change < 0:
            toward = "the level at which more items lie"
        luck = "good" if change < 0 else "bad"
        return (
            f"A mean of {many(votes, 'vote')} is partly {luck} luck, so it moves toward {toward}."
        )

    def weights(self, change: float) -> str:
        worth, mean = self._tally(self.steps.tallies.stated)
        if worth < 0.05:
            return "The log gives its votes next to no weight."
        return (
            f"By the weights in the log, its votes are worth {many(worth, 'usual vote')} and"
            f" average {self.say.number(mean)}."
        )

    def distrust(self, change: float) -> str:
        tallies = self.steps.tallies
        return self._discounted(tallies.stated, tallies.trusted, "come from distrusted raters")

    def bursts(self, change: float) -> str:
        tallies = self.steps.tallies
        return self._discounted(tallies.trusted, tallies.counted, "came in a sudden rush")

    def _discounted(self, before: Tally, after: Tally, why: str) -> str:
        (had, _), (left, mean) = self._tally(before), self._tally(after)
        if left < 0.05:
            return f"All its votes are set aside, as they {why}."
        if had - left < 1.5:
            return f"Votes that {why} count for less. Its mean is then {self.say.number(mean)}."
        return (
            f"About {round(had - left):,} of its {round(had):,} votes are set aside, as they {why}."
            f" The rest average {self.say.number(mean)}."
        )

    def raters(self, change: float) -> str:
        _, extra = self._tally(self.steps.tallies.generosity)
        temper, more = ("generous", "more") if extra > 0 else ("harsh", "less")
        return (
            f"It drew {temper} raters, who tend to give {self.say.number(abs(extra))} {more} than"
            " the crowd would."
        )

    def pattern(self, change: float) -> str:
        side = "higher" if change > 0 else "lower"
        if self.terms & {"spread", "noise"}:
            rule = "Steady, discerning raters count for more, and stray votes for less."
        elif len(self.say.scale.levels) == 2:
            rule = "A vote that was not to be expected of its rater says more than one that was."
        else:
            rule = (
                "A vote far from the rest, or at an end of the scale, is not taken at face value."
            )
        return f"{rule} Here that favours a {side} score."

    def herding(self, change: float) -> str:
        return (
            "Later voters partly echoed the average they were shown. Counting only their own"
            f" opinions {'raises' if change > 0 else 'lowers'} the score."
        )

    def audience(self, change: float) -> str:
        panels, audience = self.fitted.panels, self.fitted.audience
        as_panel, as_company = (abs(by.adjustment.shift[self.code]) for by in (panels, audience))
        if "audience" in self.terms and as_company > as_panel and audience.apart < 0.5:
            return (
                f"Its raters tend to choose {'good' if change > 0 else 'poor'} items, and in this"
                " log that says something about an item."
            )
        return (
            "Its raters share few or no items with the rest of the log. As a group they are"
            f" probably {'harsher' if change > 0 else 'more generous'} than each seems alone."
        )

    def groups(self, change: float) -> str:
        code = self.code
        genres, locations = groups_of(self.fitted.context.log.catalog, code)
        names = genres * ("genre" in self.terms) + locations * ("location" in self.terms)
        theirs, typical = self.steps.typical_in_groups[code], self.steps.typical
        like = f"Items like it ({', '.join(names)})" if names else "Items in no group"
        words = (
            f"{like} typically score {self.say.number(theirs)}, against"
            f" {self.say.number(typical)} overall."
        )
        if (theirs - typical) * change > 0:
            return words
        if (self.fitted.estimates.score[code] - theirs) * change > 0:
            return f"{words} They vary widely, so its own votes get more say."
        return f"{words} They seldom stray far from that."

    def _tally(self, tally: Tally) -> tuple[float, float]:
        worth = float(tally.worth[self.code])
        return worth, float(tally.total[self.code]) / worth if worth > 0 else 0.0
