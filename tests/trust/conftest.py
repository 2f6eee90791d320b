import polars as pl
import pytest

import evenhand
from evenhand.simulate import simulate_site


@pytest.fixture(scope="session")
def site():
    return simulate_site(items=400, votes_per_item=30, raters=600, seed=3)


@pytest.fixture(scope="session")
def clean(site):
    return evenhand.fit(site.votes)


@pytest.fixture(scope="session")
def noted():
    """The rater table's rows for some users."""
    return lambda result, users: result.rater_table.filter(pl.col("user").is_in(users))


@pytest.fixture(scope="session")
def shift(clean):
    """The RMS change of the scores of some items, as a share of the mean's."""

    def share(result, items=None):
        both = clean.items.join(result.items, on="item")
        both = both.filter(pl.col("item").is_in(items) if items else pl.col("votes") >= 10)
        score, mean = (((both[c] - both[f"{c}_right"]) ** 2).mean() for c in ("score", "mean"))
        return (score / mean) ** 0.5

    return share
