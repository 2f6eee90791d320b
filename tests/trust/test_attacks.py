import polars as pl
import pytest

from evenhand.errors import EvenhandError
from evenhand.simulate import simulate_site
from evenhand.simulate.attacks import add_ring, add_spam


def test_spam_adds_the_share_asked_for(site):
    attack = add_spam(site.votes, "constant", share=0.1, votes_each=25)
    fake = attack.votes.slice(len(site.votes))
    assert attack.votes.head(len(site.votes)).equals(site.votes)
    assert len(fake) == pytest.approx(0.1 * len(site.votes), abs=13)
    accounts = fake.group_by("user").agg(pl.col("item", "rating").n_unique())
    assert set(accounts["item", "rating"].rows()) == {(25, 1)}


def test_a_ring_hits_weak_items_within_its_span():
    site = simulate_site(days=100)
    attack = add_ring(site.votes, 6, 5, reach=0.6, cover=7, within=60)
    fake = attack.votes.slice(len(site.votes))
    hits = fake.filter(pl.col("item").is_in(attack.items))
    assert (len(fake), len(hits), set(hits["rating"])) == (6 * 10, 6 * 3, {5})
    assert hits["time"].max() - hits["time"].min() <= 60
    targets = site.truth.filter(pl.col("item").is_in(attack.items))
    assert targets["votes"].is_between(10, 40).all()
    assert targets["score"].mean() < site.truth["score"].mean()


def test_impossible_attacks_are_refused(site):
    with pytest.raises(EvenhandError, match="too few items"):
        add_spam(site.votes, votes_each=1000)
    with pytest.raises(EvenhandError, match="another name"):
        add_ring(add_ring(site.votes).votes)
