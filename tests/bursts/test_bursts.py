import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evenhand
from benchmarks.bursts import flagged, shift_left
from evenhand.model.bursts.scan import Runs, leaning_stretches
from evenhand.simulate import simulate_site
from evenhand.simulate.bursts import plant_events
from evenhand.votes.table import Scale

DAY = 86_400
OPENING = 1_700_000_000


@pytest.fixture(scope="module")
def votes():
    return simulate_site(items=200, votes_per_item=40, days=365).votes


@pytest.fixture(scope="module")
def clean(votes):
    return evenhand.fit(votes)


def fit_planted(votes, event, **knobs):
    planted = plant_events(votes, event, items=30, **knobs)
    return planted, evenhand.fit(planted.votes.drop("planted"))


def spell(ratings, first_day, last_day, item="x"):
    days = np.linspace(first_day, last_day, len(ratings))
    return pl.DataFrame({"item": item, "rating": ratings, "time": OPENING + days * DAY})


def year(*more, liked=(4, 5, 3, 4) * 15):
    """A year of steady votes on the item x and on twenty others, and more on x."""
    rng = np.random.default_rng(0)
    others = [spell(rng.binomial(4, p, 40) + 1, 0, 365, f"{p}") for p in np.linspace(0.3, 0.9, 20)]
    return pl.concat([spell(list(liked), 0, 365), *others, *more])


def test_a_clean_log_has_no_burst_and_keeps_its_scores(votes, clean):
    assert clean.bursts.is_empty()
    assert "bursts" not in clean.fitted().terms()
    assert clean.items.equals(evenhand.fit(votes, without="bursts").items)


@pytest.mark.parametrize("event", ["bomb", "friends"])
@pytest.mark.parametrize("accounts", ["fresh", "old", "unnamed"])
def test_bursts_are_found_and_discounted(votes, clean, event, accounts):
    if accounts == "unnamed":
        votes, accounts = votes.drop("user"), "fresh"
        clean = evenhand.fit(votes)
    planted, result = fit_planted(votes, event, accounts=accounts)
    assert flagged(planted, result) >= 0.8
    assert set(result.bursts["item"]) <= set(planted.events["item"])
    assert set(result.bursts["direction"]) == {"down" if event == "bomb" else "up"}
    assert shift_left(planted, clean, result) < 0.5


@pytest.mark.parametrize("event", ["rush", "change", "fans"])
def test_honest_events_are_left_alone(votes, event):
    assert flagged(*fit_planted(votes, event)) <= 0.05


def test_the_table_gives_the_window_and_both_scores():
    log = year(spell([1] * 40, 100, 101))
    result = evenhand.fit(log)
    (burst,) = result.bursts.with_columns(pl.col("start", "end").dt.epoch("s")).to_dicts()
    assert (burst["start"], burst["end"]) == (OPENING + 100 * DAY, OPENING + 101 * DAY)
    assert (burst["item"], burst["votes"], burst["mean"], burst["over"]) == ("x", 40, 1, True)
    unharmed, harmed = (
        fit.items.filter(item="x")["score"].item()
        for fit in (evenhand.fit(year()), evenhand.fit(log, without="bursts"))
    )
    assert burst["score"] == pytest.approx(unharmed, abs=0.03)
    assert burst["score_with_burst"] == pytest.approx(harmed, abs=0.05)
    assert "Found 1 burst on 1 item" in str(result.summary())


def test_bursts_close_together_are_each_found():
    log = year(spell([1] * 30, 100, 101), spell([1] * 90, 120, 121), spell([5] * 40, 122, 123))
    bursts = evenhand.fit(log).bursts.sort("start")
    assert bursts["direction"].to_list() == ["down", "down", "up"]
    assert bursts["votes"].to_numpy() == pytest.approx([30, 90, 40], abs=1)


def test_a_burst_may_outnumber_the_honest_votes():
    result = evenhand.fit(year(spell([5] * 500, 200, 203), liked=(2, 3, 1, 3) * 3))
    assert result.items.filter(item="x")["score"].item() < 2.8


def test_a_bomb_under_way_is_discounted_with_a_wider_interval():
    widths = []
    for day, over in (100, True), (365, False):
        result = evenhand.fit(year(spell([1] * 40, day, day + 1)))
        assert result.bursts["over"].to_list() == [over]
        (item,) = result.items.filter(item="x").to_dicts()
        assert item["score"] > 3.7
        widths.append(item["high"] - item["low"])
    assert widths[1] > 1.5 * widths[0]


def test_a_rush_that_ends_an_items_life_is_no_burst():
    log = year(spell([5, 4] * 20, 0, 100, "cheat"), spell([1] * 15, 101, 102, "cheat"))
    assert evenhand.fit(log).bursts.is_empty()


def test_order_alone_shows_a_long_run_but_not_a_lasting_change():
    def bursts(ratings):
        log = pl.concat([year().filter(pl.col("item") != "x"), spell(ratings, 0, 365)])
        return evenhand.fit(log.with_columns(pl.col("time").rank().over("item"))).bursts

    liked = [4, 5, 3, 4] * 12
    assert bursts(liked + [1] * 25 + liked).select("start", "end").rows() == [(49, 73)]
    assert bursts(liked + [1] * 25).is_empty()


def test_counts_days_worlds_and_missing_times():
    bomb = spell([1], 100, 100).with_columns(count=50, world=pl.lit("b"))
    worlds = [year().with_columns(count=1, world=pl.lit(name)) for name in "ab"]
    untimed = bomb.with_columns(time=pl.lit(None, pl.Float64), count=2)
    log = pl.concat([*worlds, bomb, untimed]).with_columns(pl.col("time") // DAY * DAY)
    (burst,) = evenhand.fit(log).bursts.to_dicts()
    assert (burst["item"], burst["world"]) == ("x", "b")
    assert burst["discounted"] == pytest.approx(50, abs=0.5)


def test_row_order_does_not_matter(votes):
    log = plant_events(votes).votes.drop("planted").with_columns(pl.col("time") // DAY * DAY)
    shuffled = log.sample(fraction=1, shuffle=True, seed=0)
    assert evenhand.fit(log).bursts.equals(evenhand.fit(shuffled).bursts)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 5), st.integers(1, 12)), max_size=20))
def test_stretches_never_part_simultaneous_votes_or_overlap(groups):
    step, rating, copies = np.array([(1, 3, 1), *groups]).T
    time = np.repeat(np.cumsum(step**3), copies).astype(float)
    rating = np.repeat(rating, copies).astype(np.float32)
    runs = Runs(np.array([0, 0, len(time)]), time, rating, np.ones_like(rating))
    found, _ = leaning_stretches(runs, Scale((1, 2, 3, 4, 5)))
    edges = {0, len(time), *(np.flatnonzero(np.diff(time)) + 1)}
    assert {*found.first, *found.stop} <= edges
    for direction in -1, 1:
        some = found.take(found.direction == direction)
        assert np.all(some.first[1:] >= some.stop[:-1])
