"""The paper's experiments (§6), run again."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evenhand import progress
from evenhand.arrays import Floats, Ints
from evenhand.bandwagon import estimators, process
from evenhand.bandwagon.checks import check_count
from evenhand.bandwagon.schedules import NAMED, Schedule
from evenhand.threads import spans

P = 0.4
MISESTIMATED = Schedule(0.33, 0.92)
INCONSISTENT = Schedule.geometric(0.9)
# Figure 2 names no process for its biased estimator. Ours sees up votes half again as often.
SELECTED_P = 1.5 * P / (1.5 * P + 1 - P)
CORRECTIONS = ("affine", "affine-weighted", "mle")

_STOPS_PER_DECADE = 40
_VOTES_AT_A_TIME = 10**8


@dataclass(frozen=True)
class Band:
    """An estimate over all runs, by number of votes: its mean, and its 5% and 95% points."""

    n: Ints
    mean: Floats
    low: Floats
    high: Floats
    standard_error: Floats  # of the mean

    @property
    def width(self) -> Floats:
        return self.high - self.low

    def within(self, error: float) -> int | None:
        return stays_within(self.n, self.low, self.high, error)


def stays_within(n: Ints, low: Floats, high: Floats, error: float) -> int | None:
    """The first n from which the band stays within `error` of p."""
    outside = np.flatnonzero(np.maximum(P - low, high - P) > error + 1e-12)
    first = outside.max(initial=-1) + 1
    return int(n[first]) if first < len(n) else None


# By setting and estimator. The settings are none, weak, strong, misestimated (the strong votes
# again), selected and inconsistent.
Bands = dict[tuple[str, str], Band]


def run_experiments(runs: int = 1000, votes: int = 10**6, seed: int = 0) -> Bands:
    check_count("--runs", runs, least=2)
    check_count("--votes", votes, least=10)
    check_count("--seed", seed, least=0)
    count = round(_STOPS_PER_DECADE * np.log10(votes)) + 1
    n = np.unique(np.rint(np.geomspace(1, votes, count)).astype(np.int64))
    processes = {name: (schedule, P) for name, schedule in NAMED.items()}
    processes |= {"selected": (NAMED["none"], SELECTED_P), "inconsistent": (INCONSISTENT, P)}
    batches = spans(runs, max(_VOTES_AT_A_TIME // votes, 1))
    found: dict[tuple[str, str], list[Floats]] = {}
    for k, (setting, (schedule, p)) in enumerate(processes.items()):
        for batch in batches:
            progress.step("Simulating", k * runs + batch.start, len(processes) * runs)
            size = batch.stop - batch.start
            thumbs = process.simulate(schedule, p, votes, size, seed=(seed, k, batch.start))
            for key, estimates in _estimates(setting, thumbs, n):
                found.setdefault(key, []).append(estimates)
    bands = {key: _band(n, np.concatenate(parts)) for key, parts in found.items()}
    return bands | {("misestimated", "mean"): bands["strong", "mean"]}


def _estimates(setting: str, thumbs: Ints, n: Ints) -> Iterator[tuple[tuple[str, str], Floats]]:
    yield (setting, "mean"), estimators.sample_mean(thumbs, at=n)
    assumed = {setting: NAMED[setting]} if setting in ("weak", "strong") else {}
    if setting == "strong":
        assumed["misestimated"] = MISESTIMATED
    for name, schedule in assumed.items():
        yield (name, "affine"), estimators.affine(thumbs, schedule, at=n)
        yield (name, "affine-weighted"), estimators.affine(thumbs, schedule, "lambda", at=n)
        yield (name, "mle"), estimators.mle(thumbs, schedule, at=n)


def _band(n: Ints, estimates: Floats) -> Band:
    low, high = np.quantile(estimates, [0.05, 0.95], axis=0, method="inverted_cdf")
    standard_error = estimates.std(axis=0, ddof=1) / np.sqrt(len(estimates))
    return Band(n, estimates.mean(axis=0), low, high, standard_error)
