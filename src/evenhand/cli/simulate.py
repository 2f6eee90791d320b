"""`evenhand simulate`: a log of votes, and the truth behind it."""

from dataclasses import dataclass, fields
from typing import Annotated, Any

from cyclopts import Parameter
lazy import polars as pl

from evenhand.cli.terminal import say
from evenhand.errors import EvenhandError
from evenhand.words import many
lazy from evenhand.output import check_targets, shown, write_table
lazy from evenhand.simulate import HerdedDesign, SiteDesign, simulate_herded, simulate_site

_MOST_LEVELS = 1001


@dataclass(frozen=True, kw_only=True)
class Knobs:
    """Fields of `HerdedDesign` or `SiteDesign`. None leaves the design's own default.

    Parameters
    ----------
    items
        How many items. By default 1,500, or 500 with --site.
    votes_per_item
        On average, over all worlds. By default 200, or 20 with --site.
    popularity_sd
        How unequal the items' vote counts are: 0 is equal, 1.2 a long tail.
    levels
        The scale: 0,1 or 1..5 or any ascending numbers. By default thumbs, or stars with --site.
    prior
        How quality is spread: beta, bimodal or peaked; with --site normal, skewed or heavy-tailed.
    offset_sd
        How much raters differ in generosity. It gives a herded log a user column.
    days
        The time that the votes span.
    herding
        none, weak (the default), strong, A,B, geometric:C, power:K or list:1,0.8,...
    p
        One true share of up votes for every item, instead of a prior.
    follow
        How voters follow, on stars: copy, round, blend or nearest.
    worlds
        Deal the voters at random into this many bins, each with its own average.
    blind_worlds
        How many of those bins show no average.
    shown
        Record the average that each voter saw.
    whole_days
        Make the votes of one day simultaneous.
    drift_sd
        A random walk in each item's quality; 0.5 is plain to see.
    trend
        A steady change in every item's quality.
    fans
        The extra liking of early voters.
    jumps
        The share of items whose quality changes at one moment.
    polarising
        The share of items whose votes pile up at both ends.
    raters
        With --site: how many raters.
    genres
        With --site: how many genres.
    locations
        With --site: how many locations.
    panels
        With --site: groups of raters and items that share no vote.
    """

    items: int | None = None
    votes_per_item: int | None = None
    popularity_sd: float | None = None
    levels: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    prior: str | None = None
    offset_sd: float | None = None
    days: int | None = None
    herding: str | None = None
    p: float | None = None
    follow: str | None = None
    worlds: int | None = None
    blind_worlds: int | None = None
    shown: bool | None = None
    whole_days: bool | None = None
    drift_sd: float | None = None
    trend: float | None = None
    fans: float | None = None
    jumps: float | None = None
    polarising: float | None = None
    raters: int | None = None
    genres: int | None = None
    locations: int | None = None
    panels: int | None = None

    def given_for(self, design: type, otherwise: str) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value is not None}
        known = {field.name for field in fields(design)}
        for name in given:
            if name not in known:
                raise EvenhandError(f"--{name.replace('_', '-')} {otherwise}.")
        return given if self.levels is None else given | {"levels": _levels(self.levels)}


_DEFAULTS = Knobs()


def simulate(
    *,
    output: Annotated[str, Parameter(alias="-o")],
    truth_out: str | None = None,
    items_out: str | None = None,
    site: bool = False,
    seed: int = 0,
    knobs: Annotated[Knobs, Parameter(name="*")] = _DEFAULTS,
) -> None:
    """Write a log of herded votes with known truth.

    Parameters
    ----------
    output
        The votes: a file in the format of its ending, a database URL, or - for standard output.
    truth_out
        Each item's true score, for evaluate --truth.
    items_out
        With --site: each item's title, genres and location, for score --items.
    site
        Simulate a review site instead: raters who differ, but never see each other's votes.
    seed
        The same seed gives the same log.
    """
    if items_out is not None and not site:
        raise EvenhandError("--items-out needs --site.")
    places = {"votes": output, "truth": truth_out, "items": items_out}
    check_targets(places.values(), [])
    description, tables = (_site if site else _herded)(knobs, seed)
    aside = "-" in places.values()
    votes, items = len(tables["votes"]), len(tables["truth"])
    size = f"{many(votes, 'vote')} on {many(items, 'item')}"
    say(f"Simulated {size}, {description}.", aside=aside)
    for name, place in places.items():
        if place is not None:
            write_table(tables[name], place, name=name)
        if place not in (None, "-"):
            say(f"Wrote the {name} to {shown(str(place))}.", aside=aside)


def _herded(knobs: Knobs, seed: int) -> tuple[str, dict[str, pl.DataFrame]]:
    given = knobs.given_for(HerdedDesign, "needs --site")
    given.setdefault("herding", "weak")
    made = simulate_herded(HerdedDesign(**given), seed=seed)
    description = f"with herding {given['herding']}"
    if made.design.worlds > 1:
        description += f", in {made.design.worlds} worlds"
    if made.blind:
        description += f" (blind: {','.join(made.blind)})"
    return description, {"votes": made.votes, "truth": made.truth}


def _site(knobs: Knobs, seed: int) -> tuple[str, dict[str, pl.DataFrame]]:
    given = knobs.given_for(SiteDesign, "is for herded logs, so drop it or --site")
    made = simulate_site(SiteDesign(**given), seed=seed)
    tables = {"votes": made.votes, "truth": made.truth, "items": made.items}
    return f"by {len(made.raters):,} raters", tables


def _levels(text: str) -> list[float]:
    low, dots, high = text.partition("..")
    try:
        if not dots:
            return [float(level) for level in text.split(",")]
        if int(high) - int(low) < _MOST_LEVELS:
            return list(range(int(low), int(high) + 1))
    except ValueError:
        pass
    raise EvenhandError(
        f"Cannot read --levels {text}. Give a range of up to {_MOST_LEVELS:,} whole numbers, such"
        " as 1..5, or list them, such as 0,0.5,1."
    )
