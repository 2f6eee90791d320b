"""CPU time of the bandwagon's inner loops, beside plain NumPy and SciPy in the same run.

python -m benchmarks.bandwagon_speed
"""

import os
import time

import numpy as np
from scipy import optimize

from evenhand import bandwagon
from evenhand.cli.terminal import say_table
from evenhand.simulate.pairing import long_tail
from evenhand.votes.history import history
from evenhand.votes.table import Votes

STRONG = bandwagon.parse_schedule("strong")


def cpu_seconds(task, repeats=3):
    """The best of several tries, which leaves out compiling."""
    spent = []
    for _ in range(repeats):
        start = time.process_time()
        task()
        spent.append(time.process_time() - start)
    return min(spent)


def numpy_simulation(n, runs):
    rng, ups = np.random.default_rng(0), np.zeros(runs)
    for before, kept in enumerate(STRONG.first(n)):
        ups += rng.random(runs) < kept * 0.4 + (1 - kept) / max(before, 1) * ups


def scipy_mle(votes):
    kept = STRONG.first(len(votes))
    pull = (1 - kept) * (np.cumsum(votes) - votes) / np.maximum(np.arange(len(votes)), 1)
    shift = pull - (1 - votes)
    return optimize.brentq(lambda p: np.sum(kept / (kept * p + shift)), 1e-9, 1 - 1e-9)


def timed_votes(n):
    rng = np.random.default_rng(0)
    counts = long_tail(n // 100, 100, 1.2, rng)
    return Votes(
        item=rng.permutation(np.repeat(np.arange(len(counts), dtype=np.int32), counts)),
        rating=rng.integers(1, 6, n).astype(float),
        status=np.zeros(n, np.uint8),
        share=np.ones(n, np.float32),
        line=np.zeros(n, np.uint32),
        time=rng.integers(10**9, size=n).astype(float),
    )


def main():
    os.environ["EVENHAND_THREADS"] = "1"
    runs, votes = bandwagon.simulate(STRONG, 0.4, 10**4, 1000), timed_votes(10**7)
    timings = {
        "simulation, ns a vote": (
            cpu_seconds(lambda: bandwagon.simulate(STRONG, 0.4, 10**4, 1000)) * 100,
            cpu_seconds(lambda: numpy_simulation(10**4, 1000)) * 100,
        ),
        "MLE of 10,000 votes, µs a call": (
            cpu_seconds(lambda: [bandwagon.mle(run, STRONG) for run in runs]) * 1000,
            cpu_seconds(lambda: [scipy_mle(run) for run in runs]) * 1000,
        ),
        "history of 10M votes, ns a vote (plain: lexsort alone)": (
            cpu_seconds(lambda: history(votes)) * 100,
            cpu_seconds(lambda: np.lexsort((votes.time, votes.item)), 1) * 100,
        ),
    }
    rows = [(name, ours, plain, plain / ours) for name, (ours, plain) in timings.items()]
    say_table(("task", "evenhand", "plain", "ratio"), rows, digits=1)


if __name__ == "__main__":
    main()
