"""The restaurant site that `evenhand demo` scores."""

from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl

from evenhand.simulate.design import SiteDesign
from evenhand.simulate.site import Site, simulate_site

_FIRST_WORDS = (
    "Blue Copper Crooked Golden Green Hidden Hungry Iron Little Lucky "
    "Midnight Old Painted Quiet Red Salty Silver Sleepy Wild Wooden"
)
_SECOND_WORDS = (
    "Anchor Barrel Bell Fig Fork Fox Garden Heron Kettle Ladle "
    "Lantern Lemon Olive Oven Pantry Pepper Plum Spoon Table Walnut"
)
_DESIGN = SiteDesign(
    items=400,
    votes_per_item=20,
    raters=700,
    genres=("Bakery", "Burgers", "Indian", "Italian", "Japanese", "Mexican", "Seafood", "Thai"),
    locations=("Docks", "Hillside", "Market", "Old Town", "Riverside", "Station"),
    days=730,
)


def restaurant_site(seed: int = 0) -> Site:
    """400 restaurants with 8,000 star ratings: a few are busy, and most have a handful."""
    site = simulate_site(_DESIGN, seed=seed)
    names = [f"The {a} {b}" for a, b in product(_FIRST_WORDS.split(), _SECOND_WORDS.split())]
    titles = pl.Series(names).gather(np.random.default_rng(seed).permutation(len(names)))
    return replace(site, items=site.items.with_columns(title=titles))
