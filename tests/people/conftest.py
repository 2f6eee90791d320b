import pytest

import evenhand
from evenhand.simulate.people import simulate_people


@pytest.fixture(scope="package")
def planted():
    """Simulate 400 raters with 50 votes each, and fit them."""

    def plant(without=(), **knobs):
        site = {"items": 400, "votes_per_item": 50, "raters": 400, "activity_sd": 0}
        made = simulate_people(**site | {"popularity_sd": 0.5} | knobs)
        return made, evenhand.fit(made.votes, items=made.site.items, without=without)

    return plant


@pytest.fixture(scope="package")
def plain(planted):
    """Genres and locations, for which nobody has a taste."""
    return planted(genres=4, locations=2, fade=1e-9)


@pytest.fixture(scope="package")
def tasteful(planted):
    return planted(seed=2, genres=4, second_genre=0, locations=2, taste_sd=0.7, clusters=3)


@pytest.fixture(scope="package")
def with_aspects(planted):
    return planted(aspects=("food", "price", "service"), clusters=2)
