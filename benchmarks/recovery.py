"""How well planted differences between raters come back: `python -m benchmarks.recovery`.

Each log has 1,000 raters with 50 votes on average. Sizes are standard deviations, in units of a
vote's noise or of a logarithm. The ceiling is the correlation of the exact posterior mean when
everything else in the simulation is known, which no method can beat. For spreads the rater's noise
is unknown too, since it would give the spread away.
"""

import argparse
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from scipy import special

import evenhand
from benchmarks.tables import print_header, print_row
from evenhand.arrays import Floats, Ints
from evenhand.result import Result
from evenhand.simulate.people import Population, simulate_people

SITE = {"items": 1000, "votes_per_item": 50, "raters": 1000, "activity_sd": 0, "popularity_sd": 0.5}
ASPECTS = ("food", "price", "service")
GENRES = 5


def adjusted_rand(a: Ints, b: Ints) -> float:
    table = np.zeros((a.max() + 1, b.max() + 1))
    np.add.at(table, (a, b), 1)
    both, rows, columns, every = (
        np.sum(n * (n - 1) / 2) for n in (table, table.sum(0), table.sum(1), table.sum())
    )
    by_chance = rows * columns / every
    return float((both - by_chance) / ((rows + columns) / 2 - by_chance))


def correlation(a: Any, b: Any) -> float:
    return float(np.corrcoef(np.ravel(a), np.ravel(b))[0, 1])


def centred(values: Floats) -> Floats:
    """What a rater's tastes have in common is an offset, which no log can tell from theirs."""
    return values - values.mean(axis=1, keepdims=True)


def offsets(made: Population, result: Result) -> float:
    return correlation(result.rater_table["offset"], made.crowd.offset)


def spreads(made: Population, result: Result) -> float:
    return correlation(result.rater_table["spread"], made.crowd.spread)


def tastes(made: Population, result: Result) -> float:
    found = result.people.preference_table().pivot("genre", index="user", values="taste")
    found = found.select(sorted(found.columns[1:])).fill_null(0).to_numpy()
    return correlation(centred(found), centred(made.taste))


def aspect_biases(made: Population, result: Result) -> float:
    found = result.people.behaviour_table().pivot("aspect", index="user", values="aspect_bias")
    return correlation(found.select(ASPECTS).to_numpy(), made.aspect_bias)


def fades(made: Population, result: Result) -> float:
    found = result.people.behaviour_table().get_column("fade", default=None)
    return 0.0 if found is None or found.n_unique() == 1 else correlation(found.log(), made.fade)


def ceiling(made: Population, trait: str, sd: float) -> float:
    """For a trait that is planted alone, on items with one genre."""
    planted, crowd = made.site.planted, made.crowd
    user, item, response = planted.user, planted.item, planted.response
    level = np.searchsorted(response.levels, made.votes["rating"].to_numpy())
    edges = np.concatenate([[-np.inf], response.cut_points, [np.inf]])[[level, level + 1]]
    owner = user * GENRES + planted.genre[item, 0] if trait == "taste" else user
    progress = 0.0
    if trait == "fade":
        progress = (made.votes["position"].to_numpy() - 0.5) / np.bincount(user)[user] - 0.5
    noises = np.linspace(-3, 3, 11) if trait == "spread" else np.zeros(1)
    grid, fits = np.array(list(product(np.linspace(-4, 4, 25), noises))), []
    for value, other in grid * [sd, made.site.design.noise_sd]:
        offset = value if trait == "offset" else crowd.offset[user] + value * (trait == "taste")
        spread, noise = crowd.spread[user], crowd.noise[user]
        if trait == "spread":
            spread, noise = np.exp(value), np.exp(other)
        noise = noise * planted.polarisation[item] * np.exp((made.fade.mean() + value) * progress)
        low, high = special.ndtr((edges / spread - planted.quality[item] - offset) / noise)
        size = made.taste.size if trait == "taste" else 0
        fits.append(np.bincount(owner, np.log(high - low + 1e-300), size))
    mean = grid[:, 0] @ special.softmax(fits - np.sum(grid**2, axis=1)[:, None] / 2, axis=0)
    if trait == "taste":
        return correlation(centred(mean.reshape(made.taste.shape)), centred(made.taste))
    truth = {"offset": crowd.offset, "spread": np.log(crowd.spread), "fade": made.fade}
    return correlation(mean, truth[trait])


Measure = Callable[[Population, Result], float]
TRAITS: dict[str, tuple[Measure, tuple[float, ...], dict[str, Any]]] = {
    "offset": (offsets, (0.25, 0.5), {}),
    "spread": (spreads, (0.25, 0.4), {}),
    "taste": (tastes, (0.5, 0.7), {"genres": GENRES, "second_genre": 0}),
    "aspect_bias": (aspect_biases, (0.25, 0.5), {"aspects": ASPECTS}),
    "fade": (fades, (0.5, 1.0), {"fade": 0.5}),
}
_TASTES = {"genres": GENRES, "taste_sd": 0.6}
CLUSTERS: dict[str, dict[str, Any]] = {
    "Offset and spread": {},
    "And tastes": _TASTES,
    "And aspect biases": _TASTES | {"aspects": ASPECTS},
}


def fitted(seed: int, **knobs: Any) -> tuple[Population, Result]:
    made = simulate_people(seed=seed, **SITE, **knobs)
    return made, evenhand.fit(made.votes, items=made.site.items)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)

    print_header("Trait", "Size", "Correlation", "Ceiling")
    for trait, (measure, sizes, knobs) in TRAITS.items():
        for sd in sizes:
            logs = [fitted(seed, **knobs, **{f"{trait}_sd": sd}) for seed in seeds]
            found = float(np.mean([measure(*log) for log in logs]))
            best = [ceiling(made, trait, sd) for made, _ in logs if trait != "aspect_bias"]
            print_row(trait, f"{sd:g}", found, float(np.mean(best)) if best else "")

    print_header("Clusters differ in", "Planted", "Found", "Adjusted Rand index")
    for name, knobs in CLUSTERS.items():
        for planted in 1, 3, 5:
            logs = [fitted(seed, **knobs, clusters=planted) for seed in seeds]
            pairs = [(result.people.cluster_codes(), made.cluster) for made, result in logs]
            counts = ", ".join(str(codes.max()) for codes, _ in pairs)
            index = float(np.mean([adjusted_rand(*pair) for pair in pairs])) if planted > 1 else ""
            print_row(name, planted, counts, index)


if __name__ == "__main__":
    main()
