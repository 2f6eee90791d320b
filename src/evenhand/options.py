"""What the user may choose about a fit. This module stays light: `--help` imports it."""

from dataclasses import dataclass

from evenhand import methods
from evenhand.errors import EvenhandError, check_choice
from evenhand.ideal import parse_ideal
lazy from evenhand.bandwagon.schedules import parse_schedule

TERMS = (
    "offset",
    "spread",
    "noise",
    "disagreement",
    "shape",
    "genre",
    "location",
    "audience",
    "trust",
    "rings",
    "bursts",
    "taste",
    "attention",
    "herding",
    "drift",
)
LINKS = ("cumulative", "stick-breaking")


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """How to score.

    Parameters
    ----------
    method
        The model, or one of the usual formulas: mean, plurality, bayesian-average, wilson, bt500,
        p910, affine, affine-weighted, mle, trust-weighted-mean, trust-weighted-plurality, informed.
    confidence
        The share of the posterior between low and high.
    without
        Terms to switch off, by commas or one at a time: offset, spread, noise, disagreement,
        shape, genre, location, audience, trust, rings, bursts, taste, attention, herding, drift.
    herding
        auto looks for a bandwagon. none says that votes were blind. weak, strong or A,B states
        its schedule.
    link
        How feelings become levels: cumulative or stick-breaking.
    blind
        Worlds whose voters saw no average, as controls.
    trust
        A table of user and trust (0 to 1), which replaces what is learned of those users.
    exclude
        Users whose votes count for nothing: a file that lists them, or ids joined by commas.
    ideal
        How displayed levels should be spread: normal, normal:MEAN,SD, gamma, gamma:SHAPE,SCALE,
        or one share for each level, joined by commas.
    """

    method: str = "model"
    confidence: float = 0.95
    without: tuple[str, ...] = ()
    herding: str = "auto"
    link: str = "cumulative"
    blind: tuple[str, ...] = ()
    trust: str | None = None  # from Python, also a table or a mapping
    exclude: str | None = None  # from Python, also a list
    ideal: str = "normal"  # from Python, also a list of shares

    def __post_init__(self) -> None:
        object.__setattr__(self, "without", names_in(self.without))
        object.__setattr__(self, "blind", names_in(self.blind))
        check_choice("method", self.method, ("model", *methods.NAMES))
        check_choice("link", self.link, LINKS)
        for term in self.without:
            check_choice("term", term, TERMS)
        parse_ideal(self.ideal)
        if self.herding != "auto":
            parse_schedule(self.herding)
        if not 0 < self.confidence < 1:
            raise EvenhandError(
                f"--confidence must lie between 0 and 1, such as 0.95, not {self.confidence}."
            )


def names_in(given: str | tuple[str, ...] | list[str]) -> tuple[str, ...]:
    """Names given one by one or joined by commas."""
    joined = given if isinstance(given, str) else ",".join(given)
    return tuple(name.strip() for name in joined.split(",") if name.strip())
