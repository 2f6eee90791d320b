"""Merit, displayed levels and group intervals against the truth: `python -m benchmarks.display`.

Each simulated site has 600 items of 30 votes, 8 genres and 6 locations. Genres and locations
together spread quality about as much as merit does. `--real` adds the bits on the real logs.
"""

import argparse

import numpy as np
import polars as pl

import evenhand
from benchmarks import real_logs
from benchmarks.tables import print_header, print_row
from evenhand.simulate import Site, simulate_site

MERIT_SDS = (0.3, 0.4, 0.5, 0.7, 1.0)  # in units of a vote's noise


def grouped_site(merit_sd: float, seed: int, items: int = 600) -> Site:
    group_sd = 0.8 * merit_sd  # a few draws vary less than their source, and genres are averaged
    return simulate_site(
        votes_per_item=[30] * items,
        genres=8,
        locations=6,
        merit_sd=merit_sd,
        genre_sd=group_sd,
        location_sd=group_sd,
        seed=seed,
    )


def true_shifts(site: Site) -> pl.DataFrame:
    """What each genre, location and pair adds to the score of an item of average merit."""
    planted = site.planted
    genre = planted.genre_effect - planted.genre_effect[planted.genre].mean()
    town = planted.location_effect - planted.location_effect[planted.location].mean()
    genres = {None: 0.0} | {f"genre {k + 1}": shift for k, shift in enumerate(genre)}
    towns = {None: 0.0} | {f"town {k + 1}": shift for k, shift in enumerate(town)}
    names = [(g, t) for g in genres for t in towns]
    quality = planted.quality.mean() + np.array([genres[g] + towns[t] for g, t in names])
    activity = site.raters["votes"].to_numpy()
    vote, _ = planted.response.crowd_vote(planted.crowd, activity, quality, np.ones(len(names)))
    table = pl.DataFrame(names, schema=["genre", "location"], orient="row")
    return table.with_columns(truth=vote - vote[0])


def measure(site: Site) -> list[float]:
    result = evenhand.fit(site.votes.join(site.items, on="item"))
    items = result.items.join(site.truth.select("item", truth="merit"), on="item")
    groups = result.groups.join(true_shifts(site), on=["genre", "location"], nulls_equal=True)
    bits = result.summary().facts["display"]
    return [
        *items.select(pl.corr("mean", "truth"), pl.corr("merit", "truth")).row(0),
        bits["bits_before"],
        bits["bits_after"],
        bits["bits_after"] / bits["bits_before"],
        groups.select(pl.col("truth").is_between("shift_low", "shift_high").mean()).item(),
        groups.select(pl.lit(1).is_between("spread_low", "spread_high").mean()).item(),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--real", action="store_true")
    given = parser.parse_args()
    bits = "Bits, rounded mean", "Bits, display", "Ratio"
    print_header("Merit SD", "r, mean", "r, merit", *bits, "Shifts covered", "Spreads covered")
    for sd in MERIT_SDS:
        figures = [measure(grouped_site(sd, seed)) for seed in range(given.seeds)]
        print_row(f"{sd:g}", *np.mean(figures, axis=0).tolist())
    if given.real:
        print_header("Log", "Median votes", *bits)
        for name in real_logs.LOGS:
            result = evenhand.fit(real_logs.load(name))
            facts = result.summary().facts["display"]
            before, after = facts["bits_before"], facts["bits_after"]
            print_row(name, f"{result.items['votes'].median():g}", before, after, after / before)


if __name__ == "__main__":
    main()
