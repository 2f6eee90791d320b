"""Numbers and votes as a reader would say them."""

import math
from dataclasses import dataclass
from functools import cached_property

from evenhand.votes.table import Scale

_NOTABLE = 0.04  # of the scale's span

# By the `reason` of the rater table.
REASONS = {
    "random": "votes that do not depend on the item",
    "constant": "the same vote for everything",
    "reversed scale": "votes that run against everyone else's",
    "repeat voting": "voting on the same items again and again",
    "ring": "voting in concert with a ring",
    "stated": "your own table of trust",
    "excluded": "excluded at your request",
}


@dataclass(frozen=True)
class Wording:
    scale: Scale

    @cached_property
    def digits(self) -> int:
        """Two decimals for stars and thumbs, one for percentages."""
        span = self.scale.high - self.scale.low
        return max(2 - math.floor(math.log10(span / 2.5 if span > 2.5 else span)), 0)

    def number(self, value: float) -> str:
        return f"{value:z.{self.digits}f}"

    def shows(self, change: float) -> bool:
        return abs(change) >= 0.5 * 10.0**-self.digits

    def is_notable(self, gap: float) -> bool:
        return abs(gap) >= _NOTABLE * (self.scale.high - self.scale.low)

    def vote(self, rating: float) -> str:
        labels, levels = self.scale.labels, self.scale.levels
        if labels is not None and rating in levels:
            return f"A vote of “{labels[levels.index(rating)]}”"
        if levels == (0, 1):
            return "A thumb up" if rating else "A thumb down"
        return f"A vote of {rating:g}"

    def temper(self, offset: float) -> str:
        """harsh, generous, or nothing for a rater near the crowd."""
        if not self.is_notable(offset):
            return ""
        return "generous" if offset > 0 else "harsh"


def chance_in_words(chance: float) -> str:
    """No estimate from votes is certain."""
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"
