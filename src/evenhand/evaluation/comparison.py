"""Every method on the same folds of one log."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from evenhand import progress
from evenhand.arrays import Floats
from evenhand.errors import EvenhandError
from evenhand.evaluation.folds import FOLDS, Fold, Hiding, against_truth, hide_votes
from evenhand.evaluation.measures import Span, gain, rank_correlation, rmse, votes_to_match
from evenhand.methods import METHODS, apply
from evenhand.methods.moments import average_by
from evenhand.options import FitOptions
from evenhand.scoring import fit_model
from evenhand.votes.table import VoteLog

# By default, votes are hidden afresh until this many scores are tested, unless the log is large.
_AMPLE_TRIALS, _MOST_ROUNDS, _VOTES_PER_RUN = 500, 5, 200_000


@dataclass(frozen=True)
class Standing:
    """How one method did. A gain is the share of the other's RMSE that is saved."""

    method: str
    rmse: float
    rank_correlation: float | None
    gain_over_mean: Span | None
    model_gain: Span | None  # the model's, over this method


@dataclass(frozen=True)
class Comparison:
    """The methods on one log, or on one aspect of it."""

    items: int  # under test
    votes_per_item: float  # that the methods saw of those items, on average
    hiding: Hiding | None  # None where true scores were given
    rounds: int
    standings: tuple[Standing, ...]  # the smallest RMSE first
    skipped: dict[str, str]  # method -> why it cannot apply
    votes_to_match: Span | None  # how many times as many votes the mean needs to equal the model
    aspect: str | None = None

    def __getitem__(self, method: str) -> Standing:
        return {standing.method: standing for standing in self.standings}[method]


def compare_on_hidden(
    log: VoteLog,
    hiding: Hiding,
    methods: Sequence[str],
    options: FitOptions,
    rounds: int | None,
    seed: int,
) -> Comparison:
    ordered = [name for name in methods if name in METHODS and METHODS[name].undoes_herding]
    reason = "Hidden votes carry the herding, so undoing it can only be judged with --truth."
    if rounds is None:
        tested = int(np.sum(np.bincount(log.votes.item, log.votes.counted()) >= hiding.enough))
        rounds = min(math.ceil(_AMPLE_TRIALS / max(tested, 1)), _MOST_ROUNDS)
        rounds = min(rounds, math.ceil(_VOTES_PER_RUN / len(log.votes)))
    rng = np.random.default_rng(seed)
    folds = (fold for _ in range(rounds) for fold in hide_votes(log, hiding, rng))
    return _compare(folds, methods, options, dict.fromkeys(ordered, reason), hiding, rounds)


def compare_with_truth(
    log: VoteLog, truth: Floats, methods: Sequence[str], options: FitOptions
) -> Comparison:
    return _compare([against_truth(log, truth)], methods, options, {}, hiding=None, rounds=1)


def _compare(
    folds: Iterable[Fold],
    methods: Sequence[str],
    options: FitOptions,
    skipped: dict[str, str],
    hiding: Hiding | None,
    rounds: int,
) -> Comparison:
    found: dict[str, list[Floats]] = {name: [] for name in methods}
    answers = []
    for done, fold in enumerate(folds):
        seen = np.bincount(fold.log.votes.item, fold.log.votes.counted())[fold.items]
        answers.append((fold.items, fold.target, fold.floor, seen))
        fitted = fit_model(fold.log, options)
        found["model"].append(fitted.estimates.score[fold.items])
        for name in (name for name in methods if name not in ("model", *skipped)):
            progress.step("Comparing methods", done, rounds * FOLDS if hiding else None)
            try:
                score = apply(name, fold.log, options, fitted).score[fold.items]
            except EvenhandError as error:
                if name == "mean":
                    raise
                skipped[name] = str(error)
                continue
            found[name].append(score)
            if np.isnan(score).any():
                skipped[name] = "It leaves some items without a score."

    items, target, floor, seen = (np.concatenate(column) for column in zip(*answers, strict=True))
    tested, item = np.unique(items, return_inverse=True)

    def by_item(values: Floats) -> Floats:
        """Rounds reuse the items, so only their average counts as independent evidence."""
        return average_by(item, values, np.ones(len(item)), len(tested))

    scores = {name: np.concatenate(parts) for name, parts in found.items() if name not in skipped}
    squares = {name: by_item((score - target) ** 2) for name, score in scores.items()}
    model, mean, confidence = squares["model"], squares["mean"], options.confidence
    standings = [
        Standing(
            method=name,
            rmse=rmse(score, target),
            rank_correlation=rank_correlation(score, target),
            gain_over_mean=None if name == "mean" else gain(squares[name], mean, confidence),
            model_gain=None if name == "model" else gain(model, squares[name], confidence),
        )
        for name, score in scores.items()
    ]
    return Comparison(
        items=len(tested),
        votes_per_item=float(seen.mean()),
        hiding=hiding,
        rounds=rounds,
        standings=tuple(sorted(standings, key=lambda standing: standing.rmse)),
        skipped=skipped,
        votes_to_match=votes_to_match(model, mean, by_item(floor), confidence),
    )
