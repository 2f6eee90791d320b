"""How often 90% intervals hold the simulated truth: `python -m benchmarks.coverage`."""

import argparse
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from benchmarks.tables import print_header, print_row
from evenhand.options import FitOptions, names_in
from evenhand.scoring import estimate
from evenhand.simulate import SiteDesign, simulate_site
from evenhand.votes.options import ReadOptions
from evenhand.votes.read import read_votes

CONFIDENCE = 0.9
BANDS = ((1, 10), (11, 100), (101, 300))
ITEMS_PER_BAND = 2000


@dataclass(frozen=True)
class Group:
    """Some items of each log, and the percentage of them that intervals should cover."""

    name: str
    chosen: pl.Expr
    least: int = 85
    most: int = 100


@dataclass(frozen=True)
class Case:
    design: SiteDesign
    groups: tuple[Group, ...]
    logs: int = 1  # small logs are repeated, since the errors within one move together


def _banded_counts() -> list[int]:
    """Within each band, few votes are more common than many."""
    places = (np.arange(ITEMS_PER_BAND) + 0.5) / ITEMS_PER_BAND
    return [int(low * ((high + 1) / low) ** place) for low, high in BANDS for place in places]


ALL = Group("all", pl.col("votes") > 0)
# Chosen by score, as a reader of the ranking chooses.
TOP = Group("top tenth", pl.col("score") >= pl.col("score").quantile(0.9).over("log"))
BY_VOTES = tuple(
    Group(f"{low}-{high} votes", pl.col("votes").is_between(low, high), 87, 93)
    for low, high in BANDS
)
_SITE = SiteDesign(votes_per_item=_banded_counts())
_PANELS = SiteDesign(items=240, votes_per_item=15, popularity_sd=0.6, raters=320, panels=8)
_PAPERS = SiteDesign(votes_per_item=[3] * 100, raters=50, activity_sd=0.3, shares=(1, 3, 3, 2, 1))
CASES = {
    "probit": Case(_SITE, (*BY_VOTES, TOP)),
    "logistic-skewed": Case(replace(_SITE, link="logistic", prior="skewed"), (*BY_VOTES, TOP)),
    "panels": Case(_PANELS, (ALL, TOP), logs=20),
    "panels-unequally-generous": Case(replace(_PANELS, panel_offset_sd=0.4), (ALL, TOP), logs=20),
    "panels-unequally-good": Case(replace(_PANELS, panel_merit_sd=0.4), (ALL, TOP), logs=20),
    "papers": Case(_PAPERS, (ALL, TOP), logs=40),
}


def beside_truth(design: SiteDesign, seed: int, options: FitOptions) -> pl.DataFrame:
    """One row for each item: votes, truth, score, low and high."""
    site = simulate_site(design, seed=seed)
    log = read_votes(site.votes, ReadOptions(scale=f"{design.levels[0]}..{design.levels[-1]}"))
    found = pl.DataFrame({"item": log.item_ids, **vars(estimate(log, options))})
    return found.join(site.truth.select("item", "votes", truth="score", log=seed), on="item")


def _report(name: str, group: Group, items: pl.DataFrame) -> None:
    chosen = items.filter(group.chosen)

    def average(measure: pl.Expr) -> float:
        return float(chosen.select(measure.mean()).item())

    truth, low, high = pl.col("truth"), pl.col("low"), pl.col("high")
    covered = 100 * average(truth.is_between(low, high))
    print_row(
        name,
        group.name,
        f"{len(chosen):,}",
        f"{covered:.1f}%",
        f"{group.least}-{group.most}%",
        "yes" if group.least <= covered <= group.most else "no",
        f"{average(truth < low):.1%}",
        average(high - low),
        average((pl.col("score") - truth) ** 2) ** 0.5,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--cases", nargs="+", choices=CASES, default=list(CASES))
    add("--seeds", type=int, default=1, help="multiplies the logs of each case")
    add("--without", type=names_in, default=(), help="terms to switch off, by commas")
    add("--method", default="model")
    given = parser.parse_args()
    options = FitOptions(method=given.method, confidence=CONFIDENCE, without=given.without)
    print_header("Case", "Group", "Items", "Covered", "Goal", "Met", "Too high", "Width", "RMSE")
    for name in given.cases:
        case = CASES[name]
        seeds = range(case.logs * given.seeds)
        items = pl.concat(beside_truth(case.design, seed, options) for seed in seeds)
        for group in case.groups:
            _report(name, group, items)


if __name__ == "__main__":
    main()
