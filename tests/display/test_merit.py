import numpy as np
import polars as pl
import pytest

import evenhand
from benchmarks.display import grouped_site, true_shifts
from evenhand.errors import EvenhandError
from evenhand.result.groups import natural_bias, without_natural_bias
from evenhand.result.merit import Grading, merit_and_display
from evenhand.simulate import simulate_site


@pytest.fixture(scope="module")
def site():
    return grouped_site(merit_sd=0.5, seed=1)


@pytest.fixture(scope="module")
def result(site):
    return evenhand.fit(site.votes.join(site.items, on="item"))


def votes_on(quality, seed=0, **columns):
    """Forty unnamed votes on each item."""
    item = np.repeat(np.arange(len(quality)), 40)
    felt = 3 + quality[item] + np.random.default_rng(seed).normal(0, 0.8, len(item))
    described = {name: np.asarray(values)[item] for name, values in columns.items()}
    return pl.DataFrame({"item": item, "rating": felt.round().clip(1, 5), **described})


def shown(items):
    return np.bincount(items["display"], minlength=6)[1:] / len(items)


def test_merit_takes_the_groups_out_and_score_keeps_them(site, result):
    items = result.items.join(site.truth, on="item", suffix="_true")
    assert items.select(pl.corr("merit", "merit_true")).item() > 0.85
    assert items.select(pl.corr("score", "merit_true")).item() < 0.8
    assert items.select(pl.corr("score", "score_true")).item() > 0.9
    assert abs((items["merit"] - items["merit_true"]).mean()) < 0.03


def test_without_groups_merit_is_the_score(site):
    result = evenhand.fit(site.votes)
    assert result.items["merit"].equals(result.items["score"])
    assert result.groups.is_empty()


def test_groups_that_are_alike_leave_merit_at_the_score():
    votes = pl.DataFrame({"item": ["a", "b"], "rating": [4, 4], "genre": ["x", "y"]})
    items = evenhand.fit(votes, scale="1..5").items
    assert items["merit"].to_numpy() == pytest.approx(items["score"].to_numpy(), abs=1e-4)


def test_display_rises_with_merit_and_carries_more_bits(result):
    items, facts = result.items.sort("merit", "display"), result.summary().facts["display"]
    assert items["display"].is_sorted()
    assert facts["bits_after"] == pytest.approx(-np.sum(shown(items) * np.log2(shown(items))))
    assert facts["bits_after"] > 1.3 * facts["bits_before"]
    assert f"{facts['bits_after']:.2f} bits" in str(result.summary())


@pytest.mark.parametrize("ideal", ["gamma", [0, 1, 0, 2, 1], [1, 1, 2, 0, 0]])
def test_display_follows_the_ideal_where_votes_are_plenty(ideal):
    result = evenhand.fit(votes_on(np.random.default_rng(1).normal(0.5, 0.7, 400)), ideal=ideal)
    wanted = np.array(result.summary().facts["display"]["ideal_shares"])
    assert shown(result.items) == pytest.approx(wanted, abs=0.04)
    assert not shown(result.items)[wanted == 0].any()


def test_display_does_not_spread_items_that_the_votes_cannot_tell_apart():
    assert shown(evenhand.fit(votes_on(np.full(300, 1.0))).items)[[0, 4]].sum() < 0.04


def test_one_vote_seldom_earns_an_end_of_the_scale():
    site = simulate_site(votes_per_item=[1] * 300 + [40] * 300, merit_sd=0.5)
    items = evenhand.fit(site.votes).items
    few, many = (shown(items.filter(votes=n))[[0, 4]].sum() for n in (1, 40))
    assert few < 0.03
    assert many > 0.2


def test_a_few_items_can_be_graded_alone(result):
    fitted, some = result.fitted(), np.array([17, 3])
    alone = Grading.of(fitted).columns(fitted, some)
    for name, column in merit_and_display(fitted).items():
        assert alone[name] == pytest.approx(column[some])


def test_shifts_are_found_and_covered(site, result):
    groups = result.groups.join(true_shifts(site), on=["genre", "location"], nulls_equal=True)
    assert dict(groups["kind"].value_counts().rows()) == {"genre": 8, "location": 6, "pair": 48}
    assert groups.filter(kind="location")["votes"].sum() == len(site.votes)
    assert groups.select(pl.corr("shift", "truth")).item() > 0.95
    assert groups["truth"].is_between(groups["shift_low"], groups["shift_high"]).mean() > 0.85
    assert ((groups["spread_low"] < 1) & (groups["spread_high"] > 1)).mean() > 0.9


def test_a_wide_genre_is_found_and_narrowed_in_merit():
    wide = np.arange(400) % 2 == 0
    quality = np.random.default_rng(2).normal(0, np.where(wide, 0.8, 0.4))
    result = evenhand.fit(votes_on(quality, genre=np.where(wide, "wide", "narrow")))
    spreads = dict(result.groups.select("genre", "spread").rows())
    assert spreads["wide"] / spreads["narrow"] == pytest.approx(2, rel=0.2)
    assert result.groups.filter(genre="wide")["spread_low"].item() > 1
    first, second = result.items.group_by(pl.col("item") % 2).agg(pl.std("merit"))["merit"]
    assert first == pytest.approx(second, rel=0.15)


def test_a_genre_found_in_one_location_cannot_be_told_from_it():
    rng = np.random.default_rng(3)
    genre, widths = np.arange(400) % 4, []
    for town in genre, np.arange(400) // 100:
        quality = rng.normal(0, 0.3, 400) + 0.25 * (genre + town - 3)
        names = {"genre": [f"g{k}" for k in genre], "location": [f"t{k}" for k in town]}
        groups = evenhand.fit(votes_on(quality, **names)).groups.filter(kind="genre")
        widths.append((groups["shift_high"] - groups["shift_low"]).mean())
    assert widths[0] > 3 * widths[1]


@pytest.mark.parametrize(
    "group", [("genre 1", None), (None, "town 2"), ("genre 3", "town 1"), (["genre 1", "genre 2"],)]
)
def test_h_and_its_inverse_undo_each_other(result, group):
    merit = np.linspace(1.5, 4.8, 7)
    score = natural_bias(result.fitted(), merit, *group)
    assert np.abs(score - merit).max() > 0.02
    assert without_natural_bias(result.fitted(), score, *group) == pytest.approx(merit, abs=1e-3)


def test_h_leads_from_an_items_merit_to_its_score(site, result):
    for row in result.items.join(site.items, on="item").gather_every(30).iter_rows(named=True):
        group = row["genre"].split("|"), row["location"]
        assert natural_bias(result.fitted(), row["merit"], *group) == pytest.approx(
            row["score"], abs=0.07
        )


def test_h_refuses_what_the_log_does_not_have(result):
    with pytest.raises(EvenhandError, match="Unknown genre"):
        natural_bias(result.fitted(), 3, "opera")
    with pytest.raises(EvenhandError, match="scale, 1 to 5"):
        natural_bias(result.fitted(), 7)
