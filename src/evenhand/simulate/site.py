"""A review site, simulated from planted qualities and raters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from evenhand.arrays import Floats, Ints
from evenhand.errors import EvenhandError
from evenhand.simulate.crowd import Crowd, Response
from evenhand.simulate.design import SiteDesign
from evenhand.simulate.pairing import choose_raters, long_tail

_OPENING_DAY = 1_704_067_200  # 2024-01-01
_VOTES_PER_RATER = 15


@dataclass(frozen=True)
class Planted:
    """The hidden values. Item codes number the rows of `Site.truth`, rater codes `Site.raters`."""

    item: Ints  # by row of `Site.votes`
    user: Ints  # by row of `Site.votes`
    merit: Floats  # by item
    quality: Floats  # by item: merit plus the effects of its genres and location
    polarisation: Floats  # by item: multiplies each rater's noise
    genre: Ints  # (items, 2): the same code twice for one genre, -1 where the site has none
    location: Ints  # by item, -1 where the site has none
    genre_effect: Floats  # an item gets the average over its genres
    location_effect: Floats
    crowd: Crowd
    response: Response


@dataclass(frozen=True)
class Site:
    """What a site would export (`votes`, `items`), and what it could never know."""

    design: SiteDesign
    votes: pl.DataFrame  # user, item, rating, and time if the design has days
    items: pl.DataFrame  # item, title, and genre and location if the design has them
    truth: pl.DataFrame  # item, votes, score, merit, disagreement, panel
    raters: pl.DataFrame  # user, votes, offset, spread, noise, panel
    planted: Planted


def simulate_site(design: SiteDesign | None = None, *, seed: int = 0, **knobs: Any) -> Site:
    """Simulate a site. Keywords set the fields of `SiteDesign`.

    An item's true `score` is its expected vote over the log's raters, weighted by their votes.
    Its true `merit` is the same with the average item's genre and location effect.
    """
    design = replace(design or SiteDesign(), **knobs)
    if seed < 0:
        raise EvenhandError("The seed must be 0 or more.")
    rng = np.random.default_rng(seed)
    item, user, rater_panel = _pair(design, rng)
    item_panel = np.arange(design.n_items) % design.panels
    planted = _plant(design, item, user, item_panel, rater_panel, rng)
    crowd, response, polarisation = planted.crowd, planted.response, planted.polarisation

    rating = response.vote(crowd, user, planted.quality[item], polarisation[item], rng)
    whole = np.all(response.levels % 1 == 0)
    item_ids, user_ids = _ids("i", design.n_items), _ids("u", len(rater_panel))
    votes = pl.DataFrame(
        {
            "user": user_ids.gather(user),
            "item": item_ids.gather(item),
            "rating": rating.astype(np.int64) if whole else rating,
        }
    )
    if design.days is not None:
        seconds = np.sort(rng.random(len(item))) * design.days * 86_400
        votes = votes.with_columns(time=_OPENING_DAY + seconds.astype(np.int64))

    activity = np.bincount(user)
    in_average_group = planted.merit + np.mean(planted.quality - planted.merit)
    both = np.stack([planted.quality, in_average_group])
    mean, sd = response.crowd_vote(crowd, activity / len(user), both, polarisation[None])
    truth = {
        "item": item_ids,
        "votes": np.bincount(item),
        "score": mean[0],
        "merit": mean[1],
        "disagreement": sd[0],
        "panel": item_panel,
    }
    raters = {"user": user_ids, "votes": activity, **vars(crowd), "panel": rater_panel}
    items = _catalog(design, item_ids, planted)
    return Site(design, votes, items, pl.DataFrame(truth), pl.DataFrame(raters), planted)


def _pair(design: SiteDesign, rng: np.random.Generator) -> tuple[Ints, Ints, Ints]:
    """Item and rater codes by vote, in random order, and the panel of each rater who voted."""
    wanted, panels = np.asarray(design.votes_per_item), design.panels
    if wanted.ndim:
        counts: Ints = wanted.astype(np.int64)
    else:
        counts = long_tail(design.items, float(wanted), design.popularity_sd, rng)
    if design.one_vote_each:
        item = rng.permutation(np.repeat(np.arange(len(counts)), counts))
        return item, np.arange(len(item)), item % panels

    raters = design.raters or max(counts.sum() // _VOTES_PER_RATER, counts.max() * panels)
    if wanted.max() > raters // panels:
        raise EvenhandError(
            f"Cannot simulate {wanted.max():g} votes on an item with {raters // panels} raters"
            " to choose from: nobody votes twice."
        )
    counts = np.minimum(counts, raters // panels)
    activity = rng.lognormal(0, design.activity_sd, raters)
    chosen = [choose_raters(counts[p::panels], activity[p::panels], rng) for p in range(panels)]
    item, user = (
        np.concatenate([codes[side] * panels + p for p, codes in enumerate(chosen)])
        for side in range(2)
    )
    voted = np.bincount(user, minlength=raters) > 0
    order = rng.permutation(len(item))
    return item[order], (np.cumsum(voted) - 1)[user[order]], np.flatnonzero(voted) % panels


def _plant(
    design: SiteDesign,
    item: Ints,
    user: Ints,
    item_panel: Ints,
    rater_panel: Ints,
    rng: np.random.Generator,
) -> Planted:
    items, raters = len(item_panel), len(rater_panel)
    merit = design.merit_sd * _standard_merit(design.prior, items, rng)
    merit += rng.normal(0, design.panel_merit_sd, design.panels)[item_panel]
    polarisation = rng.lognormal(0, design.polarisation_sd, items)
    offset = rng.normal(0, design.offset_sd, raters)
    offset += rng.normal(0, design.panel_offset_sd, design.panels)[rater_panel]
    spread, noise = (rng.lognormal(0, sd, raters) for sd in (design.spread_sd, design.noise_sd))

    genre_effect = rng.normal(0, design.genre_sd, len(_names("genre", design.genres)))
    location_effect = rng.normal(0, design.location_sd, len(_names("town", design.locations)))
    genre, location, quality = np.full((items, 2), -1), np.full(items, -1), merit
    if len(genre_effect):
        genre = rng.integers(len(genre_effect), size=(items, 2))
        genre = np.where(rng.random((items, 1)) < design.second_genre, genre, genre[:, :1])
        quality = quality + genre_effect[genre].mean(axis=1)
    if len(location_effect):
        location = rng.integers(len(location_effect), size=items)
        quality = quality + location_effect[location]

    felt_sd = np.sqrt(1 + np.var(quality - merit) + design.merit_sd**2 + design.offset_sd**2)
    cut_points = felt_sd * special.ndtri(np.cumsum(design.level_shares())[:-1])
    return Planted(
        item=item,
        user=user,
        merit=merit,
        quality=quality,
        polarisation=polarisation,
        genre=genre,
        location=location,
        genre_effect=genre_effect,
        location_effect=location_effect,
        crowd=Crowd(offset, spread, noise),
        response=Response(np.asarray(design.levels, dtype=float), cut_points, design.link),
    )


def _standard_merit(prior: str, size: int, rng: np.random.Generator) -> Floats:
    """Draws with mean 0 and variance 1. The skewed prior has a long tail of bad items."""
    if prior == "skewed":
        return np.asarray((2 - rng.gamma(2, size=size)) / np.sqrt(2))
    if prior == "heavy-tailed":
        return np.asarray(rng.standard_t(3, size) / np.sqrt(3))
    return rng.standard_normal(size)


def _ids(prefix: str, count: int) -> pl.Series:
    return prefix + pl.int_range(count, eager=True).cast(pl.String).str.zfill(len(str(count)))


def _names(kind: str, given: int | Sequence[str]) -> pl.Series:
    names = [f"{kind} {k + 1}" for k in range(given)] if isinstance(given, int) else list(given)
    return pl.Series(names, dtype=pl.String)


def _catalog(design: SiteDesign, item_ids: pl.Series, planted: Planted) -> pl.DataFrame:
    columns = {"item": item_ids, "title": "Item " + item_ids}
    if len(planted.genre_effect):
        first, second = (_names("genre", design.genres).gather(codes) for codes in planted.genre.T)
        columns["genre"] = first.zip_with(first == second, first + "|" + second)
    if len(planted.location_effect):
        columns["location"] = _names("town", design.locations).gather(planted.location)
    return pl.DataFrame(columns)
