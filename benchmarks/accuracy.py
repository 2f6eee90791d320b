"""RMSE on seven real logs, beside the baselines: `python -m benchmarks.accuracy`.

Items with enough votes are split in three folds. Each fold in turn keeps five random votes an
item, while all other items keep theirs, and the target is the mean of the hidden votes. A log with
gold labels keeps all its votes, and the labels are the target. Figures are averages over seeds.
"""

import argparse
import hashlib
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import peer, real_logs
from benchmarks.mixed_model import fit_mixed
from benchmarks.tables import print_header, print_row
from evenhand.arrays import Floats
from evenhand.evaluation.folds import Fold, Hiding, against_truth, hide_votes
from evenhand.evaluation.measures import rmse
from evenhand.options import FitOptions, names_in
from evenhand.scoring import estimate
from evenhand.votes.table import VoteLog

KEPT = 5
PEER_SECONDS = 120
# sureal holds several dense matrices of items by raters.
MOST_SUREAL_CELLS = 1_000_000

Scorer = Callable[[VoteLog], Floats]


def folds_by_seed(name: str, seeds: int, *, plain: bool = False) -> list[list[Fold]]:
    log, enough = real_logs.load(name, plain=plain), real_logs.LOGS[name].enough
    if enough is None:
        return [[against_truth(log, real_logs.gold_labels(name, log))]]
    hiding = Hiding(KEPT, enough)
    return [list(hide_votes(log, hiding, np.random.default_rng(seed))) for seed in range(seeds)]


def average_rmse(scorer: Scorer, seeds: list[list[Fold]]) -> float:
    errors = []
    for folds in seeds:
        scores = np.concatenate([scorer(fold.log)[fold.items] for fold in folds])
        errors.append(rmse(scores, np.concatenate([fold.target for fold in folds])))
    return float(np.mean(errors))


def own(options: FitOptions) -> Scorer:
    return lambda log: estimate(log, options).score


def mixed_model(log: VoteLog) -> Floats:
    """The fitted vote of the log's average voter, so that it aims at the same target."""
    votes = log.votes
    assert votes.user is not None
    fitted = fit_mixed(votes.item, votes.user, votes.rating, log.n_items)
    return fitted.intercept + fitted.item_effects + fitted.rater_effects[votes.user].mean()


def by_peer(environment: Path, name: str, log: VoteLog) -> Floats:
    """A peer's scores; NaN where it is too slow or fails."""
    score, votes = np.full(log.n_items, np.nan), log.votes
    if name == "sureal" and log.n_items * log.n_users > MOST_SUREAL_CELLS:
        return score
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "votes.csv"), Path(folder, "scores.csv")
        table = pl.DataFrame({"user": votes.user, "item": votes.item, "rating": votes.rating})
        table.write_csv(source)
        command = [str(environment / "bin/python"), peer.__file__, name, str(source), str(target)]
        try:
            subprocess.run(command, check=True, capture_output=True, timeout=PEER_SECONDS)
        except subprocess.SubprocessError as error:
            print(f"{name}: {error}", file=sys.stderr)
            return score
        found = pl.read_csv(target)
    score[found["item"].to_numpy()] = found["score"].to_numpy()
    return score


def cached(name: str, scorer: Scorer, log: VoteLog) -> Floats:
    """Keyed by the votes, not by the code: delete the folder after changing a baseline."""
    key = hashlib.sha256(name.encode())
    for column in ("user", "item", "rating"):
        key.update(getattr(log.votes, column).tobytes())
    path = Path(tempfile.gettempdir(), "evenhand-baselines", f"{key.hexdigest()}.npy")
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        np.save(path, scorer(log))
    return np.asarray(np.load(path))


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seeds", type=int, default=5)
    add("--logs", nargs="+", choices=real_logs.LOGS, default=list(real_logs.LOGS))
    add("--without", type=names_in, default=(), help="terms to switch off, by commas")
    add("--plain", action="store_true", help="leave out times, genres and locations")
    add("--cache", action="store_true", help="keep the rivals' scores in a temporary folder")
    add("--peers", type=Path, metavar="VENV", help="the environment made from peers.txt")
    return parser.parse_args()


def main() -> None:
    given = _arguments()
    baselines: dict[str, Scorer] = {
        "Mean": own(FitOptions(method="mean")),
        "Tuned Bayesian average": own(FitOptions(method="bayesian-average")),
        "Gaussian mixed model": mixed_model,
    }
    peers = {name: partial(by_peer, given.peers, name) for name in peer.PEERS if given.peers}
    scorers: dict[str, Scorer] = {**baselines, **peers}
    if given.cache:
        scorers = {name: partial(cached, name, scorer) for name, scorer in scorers.items()}
    scorers["evenhand"] = own(FitOptions(without=given.without))

    print_header("Log", *scorers, "evenhand / best baseline")
    rows = []
    for name in given.logs:
        seeds = folds_by_seed(name, given.seeds, plain=given.plain)
        rows.append([average_rmse(scorer, seeds) for scorer in scorers.values()])
        _print_figures(name, [*rows[-1], rows[-1][-1] / min(rows[-1][: len(baselines)])])
    overall = dict(zip(scorers, np.exp(np.log(rows).mean(axis=0)), strict=True))
    for baseline in baselines:
        ratios = [error / overall[baseline] for error in overall.values()]
        _print_figures(f"Geometric mean / {baseline}", [*ratios, np.nan])


def _print_figures(label: str, figures: list[float]) -> None:
    print_row(label, *("" if np.isnan(figure) else figure for figure in figures))


if __name__ == "__main__":
    main()
