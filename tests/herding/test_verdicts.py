"""Whole fits of simulated logs, against their truth."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand.bandwagon.schedules import parse_schedule
from evenhand.errors import EvenhandError
from evenhand.simulate import simulate_site
from evenhand.simulate.herded import simulate_herded

STARS = {"levels": (1, 2, 3, 4, 5), "items": 1500, "votes_per_item": 60, "popularity_sd": 1.0}


@dataclass
class Fit:
    result: evenhand.Result
    truth: pl.DataFrame

    def __post_init__(self):
        self.found = self.result.fitted().findings["herding"]
        self.rows = self.result.item_table.join(self.truth, on="item", suffix="_true")

    @property
    def coverage(self):
        return self.rows.select(pl.col("score_true").is_between("low", "high").mean()).item()

    def error(self, column="score", truth="score_true"):
        return float(np.sqrt(((self.rows[column] - self.rows[truth]) ** 2).mean()))


def fit(made, **options):
    return Fit(evenhand.fit(made.log, confidence=0.9, **options), made.truth)


@pytest.fixture(scope="module")
def strong():
    return simulate_herded(items=800, herding="strong")


def test_stated_herding_mends_scores_and_intervals(strong):
    stated, blind = fit(strong, herding="strong"), fit(strong, herding="none")
    assert (stated.found.verdict, blind.found.verdict) == ("stated", "blind")
    assert blind.coverage < 0.45
    assert 0.86 < stated.coverage < 0.94
    assert stated.error() < 0.93 * blind.error()
    assert "herding" in stated.result.summary().facts["corrections"]


def test_thumbs_agree_with_the_exact_posterior(strong):
    """The simulator's prior is Beta(3, 2), and the learned one should come close."""
    votes = strong.log.votes
    rating = votes.rating.reshape(800, 200)
    shown = (np.cumsum(rating, axis=1) - rating) / np.maximum(np.arange(200), 1)
    own, p = parse_schedule("strong").first(200), np.linspace(0.005, 0.995, 100)
    belief = np.tile(p**2 * (1 - p), (800, 1))
    for k in range(200):
        up = own[k] * p + (1 - own[k]) * shown[:, k, None]
        belief *= np.where(rating[:, k, None] == 1, up, 1 - up)
    score = evenhand.fit(strong.log, herding="strong").fitted().estimates.score
    assert np.sqrt(np.mean((score - belief @ p / belief.sum(axis=1)) ** 2)) < 0.012


def test_strong_herding_is_established_from_order_alone():
    auto = fit(simulate_herded(items=4000, herding="strong"))
    assert (auto.found.verdict, auto.found.grounds) == ("established", "clinging")
    assert auto.found.own[-1] == pytest.approx(0.1, abs=0.05)
    assert auto.coverage > 0.85


def test_weak_herding_leaves_the_cause_open():
    made = simulate_herded(herding="weak")
    auto, blind = fit(made), fit(made, herding="none")
    assert auto.found.verdict == "cause open"
    assert blind.coverage < 0.75 < 0.85 < auto.coverage
    assert auto.error() < 1.01 * blind.error()


@pytest.mark.parametrize(
    "design",
    [
        {"prior": "bimodal", "items": 800},
        {"whole_days": True, "days": 20, "items": 800},
        {**STARS, "polarising": 0.3, "offset_sd": 0.5},
    ],
)
def test_without_herding_nothing_changes(design):
    made = simulate_herded(**design)
    auto, off = fit(made), evenhand.fit(made.log, confidence=0.9, without="herding,drift")
    assert auto.found.verdict == "none found"
    assert auto.result.item_table.equals(off.item_table)


@pytest.mark.parametrize("change", [{"drift_sd": 0.5}, {"fans": 1.0}, {"trend": 0.6}])
def test_changing_quality_is_not_herding(change):
    auto = fit(simulate_herded(items=600, **change))
    assert auto.found.verdict == "cause open"
    assert auto.found.widening < 2
    assert auto.error("recent", "recent_true") < 0.97 * auto.error("score", "recent_true")


def test_without_drift_recent_is_the_score():
    items = fit(simulate_herded(items=200, drift_sd=0.6), without="drift").rows
    assert items["recent"].equals(items["score"])


def test_a_trend_toward_the_top_level_is_not_rounding():
    auto = fit(simulate_herded(**STARS, p=0.97, trend=2.5))
    assert auto.found.narrowing < 0.75
    assert not auto.found.corrects


def test_one_busy_item_raises_no_alarm():
    site = simulate_site(votes_per_item=[100_000] + [20] * 500, days=1000, seed=23)
    assert evenhand.fit(site.votes).fitted().findings["herding"].verdict == "none found"


@pytest.mark.parametrize(
    ("follow", "conformity"), [("copy", 0), ("round", 1), ("nearest", 0.5), ("blend", 2)]
)
def test_stars_under_each_way_to_follow(follow, conformity):
    made = simulate_herded(**STARS | {"items": 3000}, herding="strong", follow=follow)
    auto = fit(made)
    assert auto.found.verdict == "established"
    assert auto.found.rounds == (follow == "nearest")
    assert auto.found.conformity == pytest.approx(conformity, abs=0.6)
    assert 0.84 < auto.coverage < 0.97  # the doubt about the curve errs on the wide side


@pytest.mark.parametrize("blind_worlds", [0, 1])
def test_worlds_establish_weak_herding_despite_drift(blind_worlds):
    made = simulate_herded(
        items=400, herding="weak", worlds=3, blind_worlds=blind_worlds, drift_sd=0.5
    )
    auto = fit(made, blind=made.blind)
    assert (auto.found.verdict, auto.found.grounds) == ("established", "worlds")
    assert auto.found.own[-1] == pytest.approx(0.6, abs=0.12)
    assert auto.found.drifts
    assert auto.coverage > 0.84


def test_worlds_clear_drift_of_suspicion():
    found = fit(simulate_herded(items=600, worlds=4, drift_sd=0.5)).found
    assert (found.verdict, found.drifts) == ("none found", True)


@pytest.fixture(scope="module")
def panel():
    """Raters who each vote on every item in turn, and follow nobody."""
    rng = np.random.default_rng(0)
    user, item = np.divmod(np.arange(20_000), 200)
    quality = rng.normal(size=200)
    felt = rng.lognormal(0, 0.25, 100)[user] * quality[item]
    felt += rng.normal(0, 0.5, 100)[user] + rng.normal(0, 0.8, 20_000)
    votes = {"user": user, "item": item, "rating": np.clip(np.rint(felt + 3), 1, 5), "time": user}
    return pl.DataFrame(votes), quality


def test_raters_who_come_in_turn_raise_no_alarm(panel):
    assert evenhand.fit(panel[0]).summary().facts["herding"]["verdict"] == "none found"


def test_a_schedule_that_the_raters_contradict_still_fits(panel):
    votes, quality = panel
    result = evenhand.fit(votes, herding="strong")
    assert np.diag(result.model.raters.covariance).max() < 5
    assert np.corrcoef(result.items.sort("item")["score"], quality)[0, 1] > 0.85


@pytest.fixture(scope="module")
def shown_at_random():
    rng = np.random.default_rng(0)
    item, time = np.divmod(np.arange(30_000), 100)
    p, shown = rng.beta(3, 2, 300), np.where(time > 0, rng.random(30_000), np.nan)
    own = parse_schedule("weak").at(time + 1)
    rating = rng.random(30_000) < own * p[item] + (1 - own) * np.nan_to_num(shown)
    votes = {"item": item, "rating": rating.astype(int), "time": time, "shown": shown}
    return pl.DataFrame(votes, nan_to_null=True), p


@pytest.mark.parametrize(("dropped", "herding"), [((), "auto"), (("time",), "weak")])
def test_the_shown_column_is_used(shown_at_random, dropped, herding):
    votes, p = shown_at_random
    result = evenhand.fit(votes.drop(dropped), herding=herding)
    items = result.items.sort("item")
    assert result.fitted().findings["herding"].corrects
    assert np.std(items["score"].to_numpy() - p) < 0.85 * np.std(items["mean"].to_numpy() - p)


def test_row_order_and_threads_change_nothing(monkeypatch):
    votes = simulate_herded(items=300, herding="weak", worlds=2, whole_days=True, days=40).votes
    first = evenhand.fit(votes)
    monkeypatch.setenv("EVENHAND_THREADS", "1")
    assert first.summary().facts["herding"]["verdict"] == "established"
    assert evenhand.fit(votes.sample(fraction=1, shuffle=True, seed=1)).items.equals(first.items)


FEW = pl.DataFrame({"item": [*"aabb"], "rating": [1, 0, 1, 1], "time": [1, 2, 1, 2]})


@pytest.mark.parametrize(
    ("votes", "options", "message"),
    [
        (FEW.drop("time"), {"herding": "weak"}, "needs a time column"),
        (FEW.with_columns(time=1), {"herding": "weak"}, "whose times differ"),
        (FEW, {"herding": "weak", "without": "herding"}, "conflict"),
        (FEW, {"herding": "often"}, "Unknown herding schedule"),
        (FEW, {"blind": "control"}, "no world column"),
        (FEW.with_columns(world=pl.lit("a")), {"blind": "control"}, "control"),
    ],
)
def test_what_cannot_be_applied_is_refused(votes, options, message):
    with pytest.raises(EvenhandError, match=message):
        evenhand.fit(votes, **options)


@pytest.mark.parametrize(
    ("condition", "verdict"), [("control", "none found"), ("history_v1", "cause open")]
)
def test_threads(real_logs, condition, verdict):
    votes = pl.read_csv(real_logs / "threads/votes.csv", infer_schema=False)
    result = evenhand.fit(votes.filter(pl.col("world").str.starts_with(condition)))
    assert result.summary().facts["herding"]["verdict"] == verdict


def test_small_logs_seldom_raise_an_alarm():
    logs = (
        simulate_herded(**STARS | {"items": 30, "votes_per_item": 14}, seed=k) for k in range(30)
    )
    assert sum(fit(made).found.verdict != "none found" for made in logs) <= 2
