"""The knobs of a simulated site."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.errors import EvenhandError, check_choice

LINKS = ("probit", "logistic")
PRIORS = ("normal", "skewed", "heavy-tailed")


@dataclass(frozen=True)
class SiteDesign:
    """What kind of site to simulate.

    Effects are in units of a typical vote's noise. `popularity_sd`, `activity_sd`, `spread_sd`,
    `noise_sd` and `polarisation_sd` are standard deviations of logarithms. 0 removes an effect.
    """

    items: int = 500
    # The average of a long tail, or one exact count for each item, which overrides `items`.
    votes_per_item: float | Sequence[int] | Ints = 20
    popularity_sd: float = 1.2
    raters: int | None = None  # by default one for 15 votes, or as many as the counts need
    activity_sd: float = 1.0
    one_vote_each: bool = False  # every vote comes from a new rater

    levels: Sequence[float] = (1, 2, 3, 4, 5)
    shares: Sequence[float] | None = None  # roughly how often each level is chosen
    link: str = "probit"
    prior: str = "normal"

    merit_sd: float = 0.7
    polarisation_sd: float = 0.15
    offset_sd: float = 0.5
    spread_sd: float = 0.25
    noise_sd: float = 0.25

    genres: int | Sequence[str] = 0  # how many, or their names
    second_genre: float = 0.3  # the chance that an item draws another
    genre_sd: float = 0.4
    locations: int | Sequence[str] = 0
    location_sd: float = 0.3

    panels: int = 1  # groups of raters and items that share no vote
    panel_offset_sd: float = 0.0  # generosity that a panel's raters share
    panel_merit_sd: float = 0.0  # merit that a panel's items share

    days: float | None = None  # gives the votes times, spread over this many days

    def __post_init__(self) -> None:
        check_choice("link", self.link, LINKS)
        check_choice("prior", self.prior, PRIORS)
        for knob in fields(self):
            if knob.name.endswith("_sd"):
                _require(0 <= getattr(self, knob.name) < np.inf, f"{knob.name} must be 0 or more")
        _require(self.n_items >= 1, "there must be at least one item")
        _require(np.all(np.asarray(self.votes_per_item) >= 1), "votes_per_item must be 1 or more")
        _require(1 <= self.panels <= self.n_items, "panels must lie between 1 and the items")
        _require(self.raters is None or self.raters >= self.panels, "each panel needs a rater")
        _require(0 <= self.second_genre <= 1, "second_genre must lie between 0 and 1")
        _require(self.days is None or self.days > 0, "days must be above 0")
        votes = self.n_items * np.mean(self.votes_per_item)
        _require(votes < 2e9, "the votes must number under 2 billion")
        for groups in (self.genres, self.locations):
            _require(
                not isinstance(groups, int) or groups >= 0,
                "genres and locations cannot be negative",
            )
        ascending = len(self.levels) > 1 and np.all(np.diff(self.levels) > 0)
        ascending = ascending and np.isfinite(self.levels).all()
        _require(ascending, "levels must be two or more ascending numbers")
        if self.shares is not None:
            fitting = len(self.shares) == len(self.levels) and min(self.shares) > 0
            _require(fitting, "shares must hold one positive number for each level")

    @property
    def n_items(self) -> int:
        return int(np.size(self.votes_per_item)) if np.ndim(self.votes_per_item) else self.items

    def level_shares(self) -> Floats:
        """The stated shares, or a pile near the top of the scale as on review sites."""
        if self.shares is not None:
            shares = np.asarray(self.shares, dtype=float)
        else:
            place = (np.arange(len(self.levels)) + 0.5) / len(self.levels)
            shares = place**1.3 * (1 - place) ** 0.5
        return np.asarray(shares / shares.sum())


def _require(holds: object, rule: str) -> None:
    if not holds:
        raise EvenhandError(f"Cannot simulate this site: {rule}.")
