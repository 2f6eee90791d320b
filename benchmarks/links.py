"""Which link predicts hidden votes better: `python -m benchmarks.links`.

The RMSE is that of `benchmarks.accuracy`, on the means of hidden votes. The log loss is on single
votes, in nats: a random tenth of the log gets no weight in the fit, and is then predicted.
"""

import argparse
from dataclasses import replace

import numpy as np

from benchmarks import real_logs
from benchmarks.accuracy import average_rmse, folds_by_seed, own
from benchmarks.tables import print_header, print_row
from evenhand.model.forecast import forecast
from evenhand.model.shards import Shard
from evenhand.model.sweep import Broadcast
from evenhand.options import LINKS, FitOptions
from evenhand.scoring import fit_model
from evenhand.votes.table import VoteLog

HIDDEN = 0.1


def _hidden_losses(shard: Shard, known: Broadcast) -> list[float]:
    chance = forecast(shard, known).chance[shard.stated_weight == 0]
    return list(-np.log(chance.astype(float)))


def log_loss(log: VoteLog, link: str, seed: int) -> float:
    seen = np.random.default_rng(seed).random(len(log.votes)) > HIDDEN
    votes = replace(log.votes, share=log.votes.share * seen)
    model = fit_model(replace(log, votes=votes), FitOptions(link=link)).model
    return float(np.mean(model.shards.total(_hidden_losses, model.broadcast())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--logs", nargs="+", choices=real_logs.LOGS, default=list(real_logs.LOGS))
    given = parser.parse_args()
    print_header("Log", *(f"{what}, {link}" for what in ("RMSE", "Log loss") for link in LINKS))
    rows = []
    for name in given.logs:
        folds = folds_by_seed(name, given.seeds, plain=True)
        log, seeds = real_logs.load(name, plain=True), range(given.seeds)
        errors = [average_rmse(own(FitOptions(link=link)), folds) for link in LINKS]
        losses = [float(np.mean([log_loss(log, link, seed) for seed in seeds])) for link in LINKS]
        rows.append(errors + losses)
        print_row(name, *rows[-1])
    print_row("Geometric mean", *np.exp(np.log(rows).mean(axis=0)).tolist())


if __name__ == "__main__":
    main()
