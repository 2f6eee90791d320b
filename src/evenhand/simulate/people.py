"""A site whose raters have tastes, aspect biases, fading attention and kinds, all known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from evenhand.arrays import Floats, Ints
from evenhand.errors import EvenhandError
from evenhand.simulate.crowd import Crowd
from evenhand.simulate.site import Site, simulate_site


@dataclass(frozen=True)
class Population:
    """Arrays by row of `site.raters`, in units of a typical vote's noise."""

    votes: pl.DataFrame  # user, item, rating, and aspect and position if they were asked for
    site: Site  # the items, and what their scores would be without these differences
    crowd: Crowd
    taste: Floats  # (raters, genres)
    aspect_bias: Floats  # (raters, aspects), adding up to zero for each rater
    fade: Floats  # the rise in log noise from the first question to the last
    cluster: Ints


def simulate_people(
    *,
    seed: int = 0,
    taste_sd: float = 0.0,
    aspects: Sequence[str] = (),
    aspect_bias_sd: float = 0.5,
    fade: float = 0.0,
    fade_sd: float = 0.0,
    clusters: int = 1,
    between_clusters: float = 0.7,
    **knobs: Any,
) -> Population:
    """Simulate a site with such raters. Other keywords set the fields of `SiteDesign`.

    `between_clusters` is the share of the variance of offsets, spreads, tastes and aspect biases
    that lies between clusters. With `fade` or `fade_sd`, each rater answers in an order of their
    own, which is given as `position`.
    """
    if clusters < 1 or not 0 <= between_clusters <= 1 or min(taste_sd, aspect_bias_sd, fade_sd) < 0:
        raise EvenhandError(
            "Cannot simulate these raters: clusters must be 1 or more, between_clusters must lie"
            " between 0 and 1, and no standard deviation may be negative."
        )
    site = simulate_site(seed=seed, **knobs)
    design, planted, rng = site.design, site.planted, np.random.default_rng([seed, 1])
    user, item, raters = planted.user, planted.item, len(site.raters)
    cluster = rng.integers(clusters, size=raters)

    def drawn(sd: float, columns: int) -> Floats:
        own = rng.standard_normal((raters, columns))
        if clusters == 1:
            return sd * own
        centres = rng.standard_normal((clusters, columns))
        centres = (centres - centres.mean(axis=0)) / centres.std(axis=0)
        mixed = between_clusters**0.5 * centres[cluster] + (1 - between_clusters) ** 0.5 * own
        return np.asarray(sd * mixed)

    offset, spread = drawn(design.offset_sd, 1)[:, 0], np.exp(drawn(design.spread_sd, 1)[:, 0])
    crowd = Crowd(offset, spread, planted.crowd.noise)
    taste = drawn(taste_sd, len(planted.genre_effect))
    bias = drawn(aspect_bias_sd, max(len(aspects), 1))
    bias -= bias.mean(axis=1, keepdims=True)
    fades = rng.normal(fade, fade_sd, raters)

    votes, noise = site.votes, planted.polarisation[item]
    if fade or fade_sd:
        votes = votes.with_columns(position=pl.int_range(1, pl.len() + 1).over("user"))
        progress = (votes["position"].to_numpy() - 0.5) / np.bincount(user)[user]
        noise = noise * np.exp(fades[user] * (progress - 0.5))
    liking = taste[user[:, None], planted.genre[item]].mean(axis=1) if taste.size else 0.0
    tables = []
    for code, name in enumerate(aspects or [None]):
        quality = planted.quality + rng.normal(0, design.merit_sd / 2, design.n_items) * (code > 0)
        felt = quality[item] + liking + bias[user, code]
        rating = pl.Series(planted.response.vote(crowd, user, felt, noise, rng))
        table = votes.with_columns(rating=rating.cast(votes["rating"].dtype))
        tables.append(table if name is None else table.with_columns(aspect=pl.lit(name)))
    return Population(pl.concat(tables), site, crowd, taste, bias, fades, cluster)
