"""How well λ is measured from worlds, and how often the herding formulas' intervals hold.

python -m benchmarks.bandwagon_coverage [LOGS]
"""

import sys

import numpy as np

from evenhand import bandwagon, methods
from evenhand.cli.terminal import say, say_table
from evenhand.options import FitOptions
from evenhand.simulate.herded import simulate_herded

CONFIDENCE = 0.9
STARS = (1, 2, 3, 4, 5)
FOUR_WORLDS = {"items": 100, "votes_per_item": 200, "worlds": 4}
EXPERIMENTS = {
    "strong, the paper's 20 bins of 100": {
        "herding": "strong",
        "items": 1,
        "votes_per_item": 2000,
        "worlds": 20,
        "p": 0.4,
    },
    "weak": {"herding": "weak"},
    "strong": {"herding": "strong"},
    "weak, stars, blended": {"herding": "weak", "levels": STARS, "follow": "blend"},
    "weak, one of two worlds blind": {"herding": "weak", "worlds": 2, "blind_worlds": 1},
    "weak, 20 whole days": {"herding": "weak", "whole_days": True, "days": 20},
    "none, 20 whole days": {"whole_days": True, "days": 20},
    "none, bimodal": {"prior": "bimodal"},
    "none, polarising stars": {"levels": STARS, "polarising": 0.3, "popularity_sd": 1.2},
    "none, drift and fans": {"drift_sd": 1.0, "fans": 1.0},
    "none, one of two worlds blind": {"worlds": 2, "blind_worlds": 1},
    "none, drift, one of two blind": {"drift_sd": 1.0, "worlds": 2, "blind_worlds": 1},
}


def measured(knobs, method, logs):
    """The curve's bias and RMSE at vote 40, its coverage there, and how often herding is found."""
    truth = bandwagon.parse_schedule(knobs.get("herding", "none")).at(40)
    found = []
    for seed in range(logs):
        made = simulate_herded(seed=seed, **FOUR_WORLDS | knobs)
        result = bandwagon.measure_herding(
            made.log, blind=made.blind, method=method, confidence=CONFIDENCE
        )
        low, high = result.curve.band(40)
        found.append((result.curve.schedule.at(40) - truth, low <= truth <= high, result.herding))
    error, covered, herding = np.array(found, float).T
    return result.method, error.mean(), np.sqrt(np.mean(error**2)), covered.mean(), herding.mean()


def covered(herding, levels, votes):
    made = simulate_herded(items=2000, votes_per_item=votes, herding=herding, levels=levels)
    truth, options = made.truth["score"].to_numpy(), FitOptions(herding=herding, confidence=0.9)
    found = (
        methods.apply(name, made.log, options) for name in ("affine", "affine-weighted", "mle")
    )
    return [np.mean((each.low <= truth) & (truth <= each.high)) for each in found]


def main(logs=100):
    rows = [
        (name, *measured(knobs, method, logs))
        for name, knobs in EXPERIMENTS.items()
        for method in ("auto", "integrated", "plug-in")
    ]
    say_table(("experiment", "method", "bias", "RMSE", "90% coverage", "found"), rows)
    say()
    rows = [
        (herding, len(levels), votes, *covered(herding, levels, votes))
        for herding in ("none", "weak", "strong")
        for levels in ((0, 1), STARS)
        for votes in (5, 200)
    ]
    say_table(("herding", "levels", "votes", "affine", "affine-weighted", "mle"), rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
