"""The restaurant site that `evenhand demo` scores."""

from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl

from evenhand.simulate.attacks import add_ring, add_spam
from evenhand.simulate.bursts import plant_events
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
    locations=("Ashford", "Bridgeport", "Fairview", "Kingsbay", "Millbrook", "Westhaven"),
    days=730,
)


def restaurant_site(seed: int = 0) -> Site:
    """400 restaurants with 8,000 honest star ratings: a few are busy, and most have a handful.

    Then come two kinds of spam, a ring that lifts ten weak restaurants, and two review bombs.
    `truth`, `raters` and `planted` know only the honest votes.
    """
    site = simulate_site(_DESIGN, seed=seed)
    votes = add_spam(site.votes, "random", share=0.06, seed=seed).votes
    votes = add_spam(votes, "constant", share=0.02, level=1, seed=seed + 1).votes
    votes = add_ring(votes, seed=seed).votes
    votes = plant_events(votes, "bomb", items=2, fewest_votes=50, seed=seed).votes
    votes = votes.select(site.votes.columns).cast(site.votes.schema).sort("time", "user", "item")
    names = [f"The {a} {b}" for a, b in product(_FIRST_WORDS.split(), _SECOND_WORDS.split())]
    titles = pl.Series(names).gather(np.random.default_rng(seed).permutation(len(names)))
    return replace(site, votes=votes, items=site.items.with_columns(title=titles))
