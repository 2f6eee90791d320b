"""Clusters in words and in units that people can read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from evenhand.arrays import Floats
from evenhand.model.shards import NOISE, OFFSET, SPREAD
from evenhand.people.clusters import Clusters
from evenhand.people.voters import vote_range
from evenhand.result.tables import DIGITS, whole

_NOTABLE = 0.12  # in feelings, whose standard deviation is 1, or in the logarithm of a multiple
_MOST_NAMED = 3
_WORDS = (
    ("harsh", "generous"),
    ("keeps to a narrow range", "uses a wide range"),
    ("often departs from the consensus", "follows the consensus"),
)


def profile_table(clusters: Clusters, aspect_ids: Sequence[str]) -> pl.DataFrame:
    votes = np.sum([voters.votes[:-1] for voters in clusters.voters], axis=0, dtype=np.float64)
    raters = np.bincount(clusters.nearest[votes > 0], minlength=len(clusters))
    table = pl.DataFrame(
        {
            "cluster": np.arange(1, len(clusters) + 1),
            "raters": raters,
            "votes": whole(pl.Series(np.bincount(clusters.nearest, votes, len(clusters)).round(3))),
        }
    )
    rows = [profile(clusters, centre, aspect_ids) for centre in clusters.mixture.centres]
    if len(rows) == 1:
        rows[0]["profile"] = "everyone: raters do not fall into distinct kinds"
    return table.hstack(pl.DataFrame(rows))


def profile(clusters: Clusters, features: Floats, aspect_ids: Sequence[str]) -> dict[str, Any]:
    """The units are the rater table's, averaged over aspects."""
    readable = []
    for aspect, voters in enumerate(clusters.voters):
        usual, traits = voters.usual, clusters.person(features, aspect).traits
        readable.append(
            [
                usual.vote(traits) - usual.vote(usual.traits),
                traits[SPREAD] / usual.traits[SPREAD],
                np.exp(traits[NOISE] - usual.traits[NOISE]),
                vote_range(voters, traits),
            ]
        )
    offset, spread, noise, reach = np.mean(readable, axis=0).round(DIGITS).tolist()
    sizes = features[OFFSET], reach - 1, (spread / noise - 1) / 2
    pairs = zip(_WORDS, sizes, strict=True)
    words = [pair[int(size > 0)] for pair, size in pairs if abs(size) > _NOTABLE]
    genre_names = clusters.voters[0].fitted.context.log.catalog.genre_names
    genres, tastes = [genre_names[code] for code in clusters.genres], clusters.tastes(features)
    biases = clusters.aspect_biases(features)
    leanings = {
        "likes": _notable(genres, tastes),
        "dislikes": _notable(genres, -tastes),
        "easy on": _notable(aspect_ids, biases),
        "hard on": _notable(aspect_ids, -biases),
    }
    words += [f"{verb} {names}" for verb, names in leanings.items() if names]
    described = "; ".join(words) or "close to the average rater"
    return {"offset": offset, "spread": spread, "noise": noise, "profile": described}


def _notable(names: Sequence[str], sizes: Floats) -> str:
    order = np.argsort(-sizes, kind="stable")[:_MOST_NAMED]
    return ", ".join(names[k] for k in order if sizes[k] > _NOTABLE)
