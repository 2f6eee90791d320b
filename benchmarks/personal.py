"""Personal predictions beside Surprise's: `python -m benchmarks.personal --peers VENV`.

A random fifth of the votes is hidden. Figures are RMSE on those, averaged over seeds. Surprise sees
only user, item and rating, so evenhand is shown with just those columns too.

With `--sizes 1000000 10000000` it instead times each part on simulated logs of those sizes.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import evenhand
from benchmarks import real_logs
from benchmarks.tables import print_header, print_row
from evenhand.evaluation.measures import rmse
from evenhand.model import attention, fitting, taste
from evenhand.model.stages import Survey
from evenhand.simulate.people import simulate_people

HIDDEN = 0.2
PLAIN = ("user", "item", "rating")


def by_surprise(environment: Path, seen: pl.DataFrame, hidden: pl.DataFrame) -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("seen.csv", "pairs.csv", "predictions.csv")]
        seen.select(PLAIN).write_csv(paths[0])
        hidden.select("user", "item").write_csv(paths[1])
        script = Path(__file__).with_name("personal_peer.py")
        subprocess.run([environment / "bin/python", script, *paths], check=True)
        return pl.read_csv(paths[2])


def errors(table: pl.DataFrame, seed: int, peers: Path | None) -> dict[str, float]:
    is_hidden = np.random.default_rng(seed).random(len(table)) < HIDDEN
    seen, hidden = table.filter(~is_hidden), table.filter(is_hidden)
    found = by_surprise(peers, seen, hidden).to_dict() if peers else {}
    for name, votes in ("evenhand, same columns", seen.select(PLAIN)), ("evenhand", seen):
        found[name] = evenhand.fit(votes).predict(hidden.select("user", "item"))["predicted"]
    truth = hidden["rating"].cast(float).to_numpy()
    return {name: rmse(predicted.to_numpy(), truth) for name, predicted in found.items()}


def compare(logs: list[str], seeds: int, peers: Path | None) -> None:
    for row, name in enumerate(logs):
        table = (
            real_logs.LOGS[name].table().unique(["user", "item"], keep="last", maintain_order=True)
        )
        means = pl.DataFrame([errors(table, seed, peers) for seed in range(seeds)]).mean()
        if row == 0:
            print_header("Log", *means.columns)
        print_row(name, *means.row(0))


def costs(votes: int) -> dict[str, float]:
    """CPU nanoseconds a vote. A part does not pay again for what an earlier one has cached."""
    effects = {"taste_sd": 0.5, "fade": 0.5, "fade_sd": 0.5, "clusters": 3}
    made = simulate_people(items=votes // 50, votes_per_item=50, genres=20, locations=5, **effects)
    found: dict[str, float] = {}

    def timed(name: str, work: Callable[[], object]) -> object:
        start = time.process_time()
        outcome = work()
        found[name] = (time.process_time() - start) * 1e9 / len(made.votes)
        return outcome

    result = timed("Read and fit", lambda: evenhand.fit(made.votes, items=made.site.items))
    fitted: fitting.Fitted = result.fitted()
    survey, people, user = (
        Survey(fitted.model, fitted.context),
        result.people,
        made.votes[0, "user"],
    )
    assert len(survey.forecasts)
    few = made.votes.filter(user=user).select("item", "rating").head(10)
    mix = dict.fromkeys(result.log.catalog.genre_names, 1)
    parts = {
        "Taste, within the fit": lambda: taste.screen(fitted.model, survey),
        "Attention, within the fit": lambda: attention.screen(fitted.model, survey),
        "Clusters": people.cluster_codes,
        "Predicting every pair": lambda: result.predict(made.votes.select("user", "item")),
        "Renormalised votes": people.renormalised_table,
        "Behaviour": people.behaviour_table,
        "Personal table": lambda: people.personal_table(user),
        "Top items": lambda: people.top_table(user),
        "Cluster scores": lambda: people.cluster_score_table,
        "Newcomer": lambda: people.newcomer(few),
        "Informed": people.informed_table,
        "Reweighting a location": lambda: people.reweighted(mix, "town 1"),
    }
    for name, work in parts.items():
        timed(name, work)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seeds", type=int, default=5)
    add("--logs", nargs="+", choices=real_logs.LOGS, default=["movietweetings", "movielens"])
    add("--peers", type=Path, metavar="VENV", help="the environment made from peers.txt")
    add("--sizes", nargs="+", type=int, metavar="VOTES")
    given = parser.parse_args()
    if not given.sizes:
        compare(given.logs, given.seeds, given.peers)
        return
    costs(20_000)  # compiles and loads every kernel
    columns = [costs(size) for size in given.sizes]
    print_header("CPU ns a vote", *(f"{size:,} votes" for size in given.sizes))
    for name in columns[0]:
        print_row(name, *(f"{column[name]:,.0f}" for column in columns))


if __name__ == "__main__":
    main()
