"""Herding in the main score: `python -m benchmarks.herding [thumbs|stars|real] [--logs 100]`.

Simulated logs are scored beside the tuned Bayesian average, with 90% intervals. RMSE and width are
ratios to that average's, of figures averaged over the logs.
"""

import argparse
from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from benchmarks import real_logs
from benchmarks.tables import print_header, print_row
from evenhand.estimates import Estimates
from evenhand.evaluation.measures import rmse
from evenhand.model.herding import Herding
from evenhand.model.herding.finding import CAUSE_OPEN, ESTABLISHED, NONE_FOUND
from evenhand.options import FitOptions
from evenhand.result import Scored
from evenhand.result.tables import item_columns
from evenhand.scoring import estimate, fit_model
from evenhand.simulate.herded import HerdedDesign, simulate_herded
from evenhand.votes.options import ReadOptions
from evenhand.votes.read import read_votes
from evenhand.votes.table import VoteLog

OPTIONS = FitOptions(confidence=0.9)
VERDICTS = NONE_FOUND, CAUSE_OPEN, ESTABLISHED
THUMBS = HerdedDesign(items=1500, votes_per_item=200)
STARS = HerdedDesign(
    items=3000, votes_per_item=50, popularity_sd=1.2, levels=(1, 2, 3, 4, 5), offset_sd=0.5
)


class Case(NamedTuple):
    design: HerdedDesign
    stated: bool = False


def _case(design: HerdedDesign, *, stated: bool = False, **knobs: Any) -> Case:
    return Case(replace(design, **knobs), stated)


CASES = {
    "thumbs": {
        "strong, stated": _case(THUMBS, herding="strong", stated=True),
        "strong": _case(THUMBS, herding="strong"),
        "weak": _case(THUMBS, herding="weak"),
        "none": _case(THUMBS),
        "none, bimodal prior": _case(THUMBS, prior="bimodal"),
        "none, peaked prior": _case(THUMBS, prior="peaked"),
        "drift": _case(THUMBS, drift_sd=0.5),
        "early fans": _case(THUMBS, fans=1.0),
        "weak, 4 worlds": _case(THUMBS, herding="weak", worlds=4),
        "strong, 4 worlds": _case(THUMBS, herding="strong", worlds=4),
        "drift and fans, 4 worlds": _case(THUMBS, drift_sd=0.5, fans=1.0, worlds=4),
    },
    "stars": {
        **{
            f"{schedule}{', stated' * stated}, {follow}": _case(
                STARS, herding=schedule, follow=follow, stated=stated
            )
            for schedule, stated in (("strong", True), ("strong", False), ("weak", False))
            for follow in ("copy", "round", "nearest", "blend")
        },
        "none": _case(STARS),
        "none, polarising items": _case(STARS, polarising=0.3),
        "drift": _case(STARS, drift_sd=0.5),
        "early fans": _case(STARS, fans=1.0),
        "weak, copy, 4 worlds": _case(STARS, herding="weak", worlds=4),
    },
}


def _errors(estimates: Estimates, truth: np.ndarray) -> list[float]:
    covered = (estimates.low <= truth) & (truth <= estimates.high)
    width = float(np.mean(estimates.high - estimates.low))
    return [rmse(estimates.score, truth), covered.mean(), width]


def measure(case: Case, seed: int) -> tuple[str, list[float]]:
    """The verdict; RMSE, coverage and width of the model and of the Bayesian average; and the
    errors of `recent` and of `score` as estimates of the latest quality."""
    made = simulate_herded(case.design, seed=seed)
    options = replace(OPTIONS, herding=str(case.design.herding)) if case.stated else OPTIONS
    fitted = fit_model(made.log, options)
    rival = estimate(made.log, replace(OPTIONS, method="bayesian-average"))
    truth, latest = made.truth["score"].to_numpy(), made.truth["recent"].to_numpy()
    columns = item_columns(Scored.by_model(fitted))
    found = fitted.findings["herding"]
    assert isinstance(found, Herding)
    lags = [rmse(columns[name], latest) for name in ("recent", "score")]
    return found.verdict, [*_errors(fitted.estimates, truth), *_errors(rival, truth), *lags]


def simulated(cases: dict[str, Case], seeds: range) -> None:
    names = "RMSE", "RMSE ratio", "Coverage", "Bayesian average's", "Width ratio", "recent / score"
    print_header(f"Case ({len(seeds)} logs)", *map(str.capitalize, VERDICTS), *names)
    for name, case in cases.items():
        verdicts, figures = zip(*(measure(case, seed) for seed in seeds), strict=True)
        error, covered, width, rival, rival_covered, rival_width, recent, lifetime = np.mean(
            figures, axis=0
        )
        counts = ("" if case.stated else Counter(verdicts)[verdict] for verdict in VERDICTS)
        ratios = error / rival, covered, rival_covered, width / rival_width, recent / lifetime
        print_row(name, *counts, error, *ratios)


def shuffled(log: VoteLog, seed: int) -> VoteLog:
    """The same votes, with each item's times dealt out anew, so that order is irrelevant."""
    votes, rng = log.votes, np.random.default_rng(seed)
    assert votes.time is not None
    time = np.empty(len(votes))
    time[np.argsort(votes.item + rng.random(len(votes)))] = votes.time[np.argsort(votes.item)]
    return replace(log, votes=replace(votes, time=time))


def _found(log: VoteLog) -> Herding:
    found = fit_model(log, OPTIONS).findings["herding"]
    assert isinstance(found, Herding)
    return found


def real(seeds: range) -> None:
    threads = real_logs._csv("threads/votes.csv")
    condition = pl.col("world").str.replace("_[^_]*$", "").alias("condition")
    logs: dict[str, VoteLog] = {
        f"threads, {name}": read_votes(votes, ReadOptions())
        for (name,), votes in threads.sort(condition).group_by(condition, maintain_order=True)
    }
    logs |= {name: real_logs.load(name) for name in real_logs.LOGS}
    gains = "order", "clinging", "drift", "echo"
    alarms = f"Alarms in {len(seeds)} shuffles"
    print_header("Log", "Verdict", *map(str.capitalize, gains), "Widening", alarms)
    for name, log in logs.items():
        if log.votes.time is not None:
            found = _found(log)
            evidence = (f"{found.evidence[gain]:.1f}" for gain in gains)
            false = sum(_found(shuffled(log, seed)).verdict != NONE_FOUND for seed in seeds)
            print_row(name, found.verdict, *evidence, f"{found.widening:.2f}", false)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*CASES, "real"], nargs="?")
    parser.add_argument("--logs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--cases", nargs="+", help="only the cases with these names")
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.logs)
    for part, cases in CASES.items():
        chosen = {name: case for name, case in cases.items() if name in (given.cases or cases)}
        if given.part in (part, None) and chosen:
            simulated(chosen, seeds)
    if given.part in ("real", None) and not given.cases:
        real(seeds)


if __name__ == "__main__":
    main()
