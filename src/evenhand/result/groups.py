"""Natural bias: how genres and locations shift and spread scores (Lees and Welty's h).

Each group is compared with the average one, over the items with votes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import splu

from evenhand.arrays import Floats
from evenhand.errors import EvenhandError, check_choice
from evenhand.model.groups import FAMILIES, GENRE, LOCATION, OVERALL, PAIR, Effects, Layout
from evenhand.model.items import ItemPrior
from evenhand.model.variances import marginal, square_sum
from evenhand.result.merit import Neutral
from evenhand.result.tables import DIGITS, whole
lazy from evenhand.model.fitting import Fitted
lazy from evenhand.model.solver import Model

_REFITS = 10
_DRAWS_AT_ONCE, _MOST_BATCHES, _MOST_ENTRIES = 100, 20, 5_000_000


def natural_bias(
    fitted: Fitted,
    merit: ArrayLike,
    genre: str | Sequence[str] | None = None,
    location: str | None = None,
) -> Floats:
    """h(v, g, l): the score that an item of this merit gets in these genres and this location.

    `fitted` is `result.fitted()`. None stands for the average genre or location.
    """
    centre, shift, stretch = _distortion(fitted, genre, location)
    return fitted.curve.vote(centre + shift + stretch * (_quality(fitted, merit) - centre))


def without_natural_bias(
    fitted: Fitted,
    score: ArrayLike,
    genre: str | Sequence[str] | None = None,
    location: str | None = None,
) -> Floats:
    """The inverse of `natural_bias`: the merit behind a score in these genres and this location."""
    centre, shift, stretch = _distortion(fitted, genre, location)
    return fitted.curve.vote(centre + (_quality(fitted, score) - centre - shift) / stretch)


def _quality(fitted: Fitted, score: ArrayLike) -> Floats:
    """The inverse of the crowd's curve, held at the ends of its reach."""
    score, scale = np.asarray(score, float), fitted.model.scale
    if np.any((score < scale.low) | (score > scale.high)):
        raise EvenhandError(f"Give scores on the votes' scale, {scale.low:g} to {scale.high:g}.")
    quality = fitted.curve.centre + fitted.curve.knee * np.sinh(np.linspace(-3, 3, 4001))
    return np.asarray(np.interp(score, fitted.curve.vote(quality), quality))


def _distortion(
    fitted: Fitted, genre: str | Sequence[str] | None, location: str | None
) -> tuple[float, float, float]:
    """The average centre, and one cell's shift and stretch, in units of quality."""
    model, catalog = fitted.model, fitted.context.log.catalog
    layout, prior = model.prior.layout, model.prior
    genres = [] if genre is None else [genre] if isinstance(genre, str) else list(set(genre))
    in_genres = np.isin(layout.genre, _codes("genre", genres, catalog.genre_names))
    places = [] if location is None else [location]
    in_place = np.isin(layout.location, _codes("location", places, catalog.location_names))
    share = in_genres * ((layout.family == GENRE) | in_place) / max(len(genres), 1)
    share += in_place & (layout.family == LOCATION)
    named = np.array([False, bool(genres), bool(places), bool(genres and places)])
    share -= _average_shares(model) * named[layout.family]
    log_stretch = 0.0 if prior.widths is None else np.sum(share * prior.widths.value)
    return Neutral.of(model).centre, np.sum(share * prior.shifts.value), np.exp(log_stretch)


def _codes(kind: str, given: list[str], names: tuple[str, ...]) -> list[int]:
    if given and not names:
        raise EvenhandError(f"The log has no {kind}s. Leave the {kind} out.")
    for name in given:
        check_choice(kind, name, names)
    return [names.index(name) for name in given]


def _average_shares(model: Model) -> Floats:
    """By effect: its share in the average item."""
    members = model.prior.layout.summed(np.sign(model.census.votes))
    return model.prior.layout.to_effects(members / members.sum())


def group_table(fitted: Fitted) -> pl.DataFrame:
    """One row for each genre, location and pair that has votes.

    `shift` is what the group adds to the score of an item of average merit. `spread` multiplies
    differences in quality. A pair's figures include those of its genre and its location.
    """
    model, catalog = fitted.model, fitted.context.log.catalog
    layout, votes = model.prior.layout, model.census.votes
    z = NormalDist().inv_cdf((1 + fitted.context.options.confidence) / 2)
    shift, log_spread = _with_intervals(model, z)
    centre = Neutral.of(model).centre
    shift = fitted.curve.vote(centre + shift) - fitted.curve.vote(np.array(centre))
    table = pl.DataFrame(
        {
            "kind": _named(FAMILIES, layout.family),
            "genre": _named(catalog.genre_names, layout.genre),
            "location": _named(catalog.location_names, layout.location),
            "items": layout.to_effects(layout.summed(np.sign(votes)), 0).astype(np.int64),
            "votes": whole(pl.Series(layout.to_effects(layout.summed(votes), 0)).round(3)),
            **{
                name + end: values.round(DIGITS) + 0.0
                for name, rows in (("shift", shift), ("spread", np.exp(log_spread)))
                for end, values in zip(("", "_low", "_high"), rows, strict=True)
            },
        }
    )
    table = table.filter(pl.col("kind") != FAMILIES[OVERALL], pl.col("items") > 0)
    return table.sort("kind", -pl.col("shift"), "genre", "location")


def _named(names: Sequence[str], codes: Any) -> pl.Series:
    return pl.Series([*names, None], dtype=pl.String).gather(codes % (len(names) + 1))


def _with_intervals(model: Model, z: float) -> Iterator[Floats]:
    """For shifts, then log spreads: (3, effects), the value and both ends of its interval.

    A family that the fit switched off is not known to be zero. So intervals come from a fit with
    every family on, and are widened to hold the value that the scores use.
    """
    layout, average = model.prior.layout, _average_shares(model)
    if len(layout.family) == 1:
        yield from np.zeros((2, 3, 1))
        return
    used, free = model.prior, _with_every_family(model)
    for fitted, effects, information in zip(
        (used.shifts, used.widths),
        (free.shifts, free.widths),
        _information(model, free),
        strict=True,
    ):
        assert effects is not None
        values = np.stack([0 * average if fitted is None else fitted.value, effects.value], axis=1)
        value, middle = _contrasts(layout, average, values).T
        batches = _errors(layout, effects, information)
        variance = np.mean([np.mean(_contrasts(layout, average, b) ** 2, 1) for b in batches], 0)
        low, high = middle - z * np.sqrt(variance), middle + z * np.sqrt(variance)
        yield np.array([value, np.minimum(low, value), np.maximum(high, value)])


def _with_every_family(model: Model) -> ItemPrior:
    shifts = replace(model.prior.shifts, variance=model.prior.shifts.usual)
    prior = replace(model.prior, shifts=shifts, shape=None, noise_variance=0.0).with_widths()
    for _ in range(_REFITS):
        prior = prior.improved(model.items.evidence, model.census.votes)
    return prior


def _information(model: Model, prior: ItemPrior) -> tuple[Floats, Floats]:
    """By cell: the precision of what its items say of its centre, and of its log width."""
    precision, shift = model.items.evidence[:2]
    variance = prior.width() ** 2
    gradient, information = marginal(precision, shift - precision * prior.centre(), variance)
    about_width = 2 * (information * variance) ** 2
    scatter = square_sum((gradient**2 - information) * variance)  # larger under heavy tails
    about_width *= min(about_width.sum() / (scatter + 1e-9), 1)
    return prior.layout.summed(information), prior.layout.summed(about_width)


def _errors(layout: Layout, effects: Effects, information: Floats) -> Iterator[Floats]:
    """Batches (effects, draws) from the joint posterior, less its mean. Drawn jointly, since a
    genre that is found in one location only cannot be told from that location."""
    entries = layout.entry_share * np.sqrt(information)[layout.entry_cell]
    seen = sparse.coo_array((entries, (layout.entry_effect, layout.entry_cell)))
    prior = np.where(layout.family == OVERALL, 1.0, effects.variance[layout.family])
    root = sparse.hstack([seen, sparse.diags_array(prior**-0.5)], "csr")
    solver = splu((root @ root.T).tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
    rng, size = np.random.default_rng(0), (root.shape[1], _DRAWS_AT_ONCE)
    for _ in range(np.clip(_MOST_ENTRIES // np.prod(size), 2, _MOST_BATCHES)):
        yield solver.solve(root @ rng.standard_normal(size))


def _contrasts(layout: Layout, average: Floats, values: Floats) -> Floats:
    """(effects, columns): each effect less its family's average, and for a pair its whole cell."""
    found = values.copy()
    for family in GENRE, LOCATION, PAIR:
        members = layout.family == family
        found[members] -= np.einsum("e,ec->c", average[members], values[members])
    pairs = layout.family == PAIR
    for family, codes in (GENRE, layout.genre), (LOCATION, layout.location):
        members = np.flatnonzero(layout.family == family)  # in the order of their codes
        found[pairs] += found[members[np.searchsorted(codes[members], codes[pairs])]]
    return found
