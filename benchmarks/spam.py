"""How far fake voters move scores, and whom trust accuses: `python -m benchmarks.spam`.

A shift is the RMS change of scores between a log and the same log with fake votes, as a share of
the plain mean's change. Spam is measured on items with 10 or more votes, a ring on its targets.
Logs have no times or genres unless said otherwise. Figures are averages over seeds.
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

import evenhand
from benchmarks import real_logs
from benchmarks.tables import print_header, print_row
from evenhand.arrays import Floats
from evenhand.evaluation.measures import rmse
from evenhand.options import FitOptions
from evenhand.scoring import estimate
from evenhand.simulate import simulate_site
from evenhand.simulate.attacks import Attack, add_ring, add_spam
from evenhand.votes.options import ReadOptions
from evenhand.votes.read import read_votes

LOGS = ("movietweetings", "movielens", "InstEval", "bitcoin-alpha")
ENOUGH = 10  # votes, of an item or a rater
DAY = 86_400

ATTACKS: dict[str, dict[str, Callable[..., Attack]]] = {
    "spam": {
        "random": partial(add_spam, kind="random"),
        "random-any-item": partial(add_spam, kind="random", popular=False),
        "constant": partial(add_spam, kind="constant"),
        "constant-any-item": partial(add_spam, kind="constant", popular=False),
    },
    "more-spam": {
        "lookalike": partial(add_spam, kind="lookalike"),
        "reversed": partial(add_spam, kind="reversed"),
    },
    "rings": {
        "15x10": add_ring,
        "15x5": partial(add_ring, items=5),
        "5x10": partial(add_ring, accounts=5),
        "15x10-hit-60%": partial(add_ring, reach=0.6),
        "15x10-down": partial(add_ring, direction="down"),
    },
    "more-rings": {
        "15x10-mixed": partial(add_ring, mixed=True),
        "15x3": partial(add_ring, items=3),
        "5x5": partial(add_ring, accounts=5, items=5),
        "3x5": partial(add_ring, accounts=3, items=5),
        "4x3": partial(add_ring, accounts=4, items=3),
        "4x3-in-a-day": partial(add_ring, accounts=4, items=3, within=DAY),
        "300x8": partial(add_ring, accounts=300, items=8),
    },
}
SCORERS = {
    "mean": FitOptions(method="mean"),
    "on": FitOptions(),
    "off": FitOptions(without=("trust", "rings")),
}


def votes_of(name: str, *, timed: bool = False) -> pl.DataFrame:
    table = real_logs.LOGS[name].table().unique(["user", "item"], keep="last", maintain_order=True)
    times = [pl.col("time").cast(float)] if timed and "time" in table.columns else []
    return table.select("user", "item", pl.col("rating").cast(float), *times)


def scores(votes: pl.DataFrame) -> dict[str, Floats]:
    """In the order of the item ids, which fake votes do not change."""
    log = read_votes(votes, ReadOptions())
    order = log.item_ids.arg_sort().to_numpy()
    return {name: estimate(log, options).score[order] for name, options in SCORERS.items()}


def shifts(votes: pl.DataFrame, before: dict[str, Floats], attack: Attack) -> list[float]:
    """With trust on, and off."""
    items = votes.group_by("item").len().sort("item")
    judged = items["item"].is_in(attack.items) if attack.items else items["len"] >= ENOUGH
    after, chosen = scores(attack.votes), judged.to_numpy()
    moved = {name: rmse(after[name][chosen], before[name][chosen]) for name in SCORERS}
    return [moved["on"] / moved["mean"], moved["off"] / moved["mean"]]


def print_shifts(attacks: dict[str, Callable[..., Attack]], logs: list[str], seeds: int) -> None:
    print_header("Shift (with trust off)", *logs, "Average")
    clean: dict[tuple[str, bool], tuple[pl.DataFrame, dict[str, Floats]]] = {}
    for label, attack in attacks.items():
        row = []
        for name in logs:
            timed = "within" in getattr(attack, "keywords", {})
            if (name, timed) not in clean:
                votes = votes_of(name, timed=timed)
                clean[name, timed] = votes, scores(votes)
            votes, before = clean[name, timed]
            found = [shifts(votes, before, attack(votes, seed=seed)) for seed in range(seeds)]
            row.append(np.mean(found, axis=0))
        print_row(label, *(f"{on:.2f} ({off:.2f})" for on, off in (*row, np.mean(row, axis=0))))


def raters_of(votes: pl.DataFrame) -> pl.DataFrame:
    """Those with enough votes."""
    return pl.DataFrame(evenhand.fit(votes).raters).filter(pl.col("votes") >= ENOUGH)


def distrusted(raters: pl.DataFrame) -> float:
    return float(np.mean(raters["trust"].to_numpy() < 0.5))


def with_unusual_raters(kind: str, seed: int) -> tuple[pl.DataFrame, list[str]]:
    """A simulated site where a fifth of the raters are unusual but honest, and their ids."""
    site = simulate_site(items=600, votes_per_item=50, raters=1000, seed=seed)
    planted, rng = site.planted, np.random.default_rng(seed + 1000)
    unusual = rng.random(len(site.raters)) < 0.2
    quality, own = planted.quality, rng.permutation(planted.quality)
    theirs = {
        "harsh": quality - 2,
        "taste, half shared": (quality + np.sqrt(3) * own) / 2,
        "taste, none shared": own,
        "taste, half opposed": (np.sqrt(3) * own - quality) / 2,
    }[kind]
    felt = np.where(unusual[planted.user], theirs[planted.item], quality[planted.item])
    noise = planted.polarisation[planted.item]
    rating = planted.response.vote(planted.crowd, planted.user, felt, noise, rng)
    return site.votes.with_columns(rating=rating), site.raters["user"].filter(unusual).to_list()


def print_accusations(logs: list[str], seeds: int) -> None:
    print_header(f"Raters with {ENOUGH} or more votes", "Below trust 0.5", "With times and genres")
    for name in logs:
        tables = votes_of(name), real_logs.LOGS[name].table()
        print_row(name, *(f"{distrusted(raters_of(table)):.1%}" for table in tables))
    for kind in "harsh", "taste, half shared", "taste, none shared", "taste, half opposed":
        shares = []
        for seed in range(seeds):
            votes, users = with_unusual_raters(kind, seed)
            shares.append(distrusted(raters_of(votes).filter(pl.col("user").is_in(users))))
        print_row(f"Simulated: {kind}", f"{np.mean(shares):.1%}", "")
    panel = raters_of(real_logs._csv("netflix-panel/votes.csv")).sort("trust").head(5)
    least = ", ".join(f"{user} ({trust:.2f})" for user, trust in panel["user", "trust"].rows())
    print(f"\nLeast trusted in netflix-panel, whose published outliers are 26-29: {least}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--logs", nargs="+", choices=LOGS, default=list(LOGS))
    parts = [*ATTACKS, "honest"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    for part in given.parts:
        if part in ATTACKS:
            print_shifts(ATTACKS[part], given.logs, given.seeds)
        else:
            print_accusations(given.logs, given.seeds)


if __name__ == "__main__":
    main()
