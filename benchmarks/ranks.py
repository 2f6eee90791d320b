"""Do rank ranges, chances of the top and comparisons come true as often as they say?

python -m benchmarks.ranks
"""

import numpy as np
import polars as pl

import evenhand
from benchmarks.tables import print_header, print_row
from evenhand.simulate import simulate_site

CONFIDENCE, LIKELY, PAIRS = 0.9, 0.5, 300

# By name: how many logs, and their design. The top is a tenth of the items.
SITES = {
    "30 items, 5 votes each": (60, {"votes_per_item": [5] * 30, "raters": 40}),
    "300 items, long tail": (12, {"items": 300}),
    "300 items, thumbs": (12, {"items": 300, "levels": (0, 1)}),
    "3,000 items, skewed, logistic": (2, {"items": 3000, "prior": "skewed", "link": "logistic"}),
}


def one_log(design: dict, seed: int, pairs: int) -> tuple[pl.DataFrame, list[tuple[float, bool]]]:
    site = simulate_site(seed=seed, **design)
    result, top = evenhand.fit(site.votes, confidence=CONFIDENCE), len(site.truth) // 10
    truth = site.truth.select("item", true=pl.col("score").rank("ordinal", descending=True))
    ranks = result.ranks(top).join(truth, on="item").with_columns(in_top=pl.col("true") <= top)
    bets = []
    for k in range(0, 2 * pairs, 2):
        (a, rank_a), (b, rank_b) = truth.row(k), truth.row(k + 1)
        chance = result.compare(a, b)
        bets.append((max(chance, 1 - chance), (chance > 0.5) == (rank_a < rank_b)))
    return ranks, bets


def main() -> None:
    print_header("Site", "90% ranges hold", "Likely in the top", "Unlikely", "The favourite wins")
    for name, (logs, design) in SITES.items():
        found = [one_log(design, seed, PAIRS // logs) for seed in range(logs)]
        ranks = pl.concat(table for table, _ in found)
        held = ranks["true"].is_between(ranks["rank_low"], ranks["rank_high"]).mean()
        likely, bets = pl.col("top_chance") >= LIKELY, [bet for _, some in found for bet in some]
        groups = [ranks.filter(f).select("top_chance", "in_top").rows() for f in (likely, ~likely)]
        said_and_seen = (np.mean(rows, axis=0) for rows in (*groups, bets))
        print_row(name, f"{held:.1%}", *(f"{a:.1%} / {b:.1%}" for a, b in said_and_seen))


if __name__ == "__main__":
    main()
