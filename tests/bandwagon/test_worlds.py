"""Measuring λ from randomised bins, and planning for it."""

import json

import numpy as np
import polars as pl
import pytest

from evenhand import EvenhandError, bandwagon
from evenhand.simulate import simulate_herded

WEAK = bandwagon.parse_schedule("weak")


@pytest.fixture(scope="module")
def herded():
    return simulate_herded(items=400, worlds=4, herding=WEAK).votes


@pytest.fixture(scope="module")
def two_genres(herded):
    free = simulate_herded(items=400, worlds=4, seed=1).votes
    parts = {"followed": herded, "free": free, "rare": herded.head(1)}
    return pl.concat(
        votes.with_columns(item=genre + pl.col("item"), genre=pl.lit(genre))
        for genre, votes in parts.items()
    )


@pytest.mark.parametrize("method", ["contrast", "integrated"])
@pytest.mark.parametrize(
    "knobs", [{}, {"levels": range(1, 6), "follow": "blend"}, {"blind_worlds": 2}]
)
def test_the_schedule_is_recovered(method, knobs):
    made = simulate_herded(items=600, worlds=4, herding=WEAK, **knobs)
    found = bandwagon.measure_herding(made.log, blind=made.blind, method=method, confidence=0.99)
    low, high = found.curve.band(30)
    assert found.herding
    assert low < WEAK.at(30) < high < low + 0.3
    rows = found.positions
    truth = pl.Series(WEAK.at((rows["first"] + rows["last"]) / 2))
    assert truth.is_between(rows["low"], rows["high"]).mean() > 0.85


def test_drift_and_fans_do_not_pass_for_herding():
    logs = (simulate_herded(items=60, worlds=4, drift_sd=1, fans=1, seed=s).log for s in range(40))
    assert sum(bandwagon.measure_herding(log).herding for log in logs) <= 4


def test_a_blind_world_does_not_pass_for_herding():
    design = {"items": 40, "worlds": 2, "blind_worlds": 1, "drift_sd": 1}
    made = (simulate_herded(seed=seed, **design) for seed in range(40))
    assert sum(bandwagon.measure_herding(m.log, blind=m.blind).herding for m in made) <= 5


def test_plug_in_maximises_equation_18():
    votes = simulate_herded(items=3, votes_per_item=800, worlds=100, herding="0.4,0.5").votes
    before = pl.col("rating").cum_count().over("item", "world") - 1
    earlier = pl.col("rating").cum_sum().over("item", "world") - pl.col("rating")
    table = votes.with_columns(
        p=pl.mean("rating").over("item"), i=before + 1, seen=earlier / before
    )
    found = bandwagon.measure_herding(votes, method="plug-in", pooled=False).positions
    grid = np.linspace(1e-6, 1, 2001)[:, None]
    assert found["first"].to_list() == list(range(2, 9))
    for position, estimate in found.select("first", "lambda").iter_rows():
        rating, p, seen = table.filter(i=position).select("rating", "p", "seen").to_numpy().T
        up = grid * p + (1 - grid) * seen
        best = np.log(np.where(rating, up, 1 - up)).sum(axis=1).argmax()
        assert estimate == pytest.approx(grid[best, 0], abs=1e-3)


def test_row_order_changes_nothing(herded):
    straight, reverse = (bandwagon.measure_herding(t).positions for t in (herded, herded.reverse()))
    assert straight.to_numpy() == pytest.approx(reverse.to_numpy())


def test_genres_are_measured_apart(two_genres):
    found = bandwagon.measure_herding_by_genre(two_genres)
    assert {name: one and one.herding for name, one in found.items()} == {
        "followed": True,
        "free": False,
        "rare": None,
    }


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda votes: votes.drop("world"), "world column"),
        (lambda votes: votes.drop("time"), "time column"),
        (lambda votes: votes.with_columns(world="item"), "more than one world"),
        (lambda votes: votes.with_columns(rating=1), "never differed"),
    ],
)
def test_a_log_that_cannot_tell_is_refused(herded, change, words):
    with pytest.raises(EvenhandError, match=words):
        bandwagon.measure_herding(change(herded), scale="0..1")


def test_the_command_prints_and_writes_each_genre(run, two_genres, tmp_path):
    votes, lambdas = tmp_path / "votes.csv", tmp_path / "lambdas.csv"
    two_genres.write_csv(votes)
    printed = run("bins", votes, "--by-genre").out
    assert "followed: Voters follow" in printed
    assert "rare: Too few votes" in printed
    assert run("bins", votes, "--by-genre", "-o", lambdas).status == 0
    assert set(pl.read_csv(lambdas)["genre"]) == {"followed", "free"}
    (found,) = json.loads(run("bins", votes, "--json").out)
    assert bandwagon.parse_schedule(found["measured"]["schedule"]).herds


@pytest.mark.parametrize("items", [1, 50])
def test_a_planned_experiment_is_about_as_precise_as_promised(items):
    (plan,) = bandwagon.experiment_needed(WEAK, 0.1, items=items, votes_per_bin=[50])
    design = {"items": items, "worlds": plan.bins, "votes_per_item": plan.votes // items, "p": 0.5}
    logs = (simulate_herded(herding=WEAK, seed=seed, **design).log for seed in range(40))
    curves = [bandwagon.measure_herding(log).curve.schedule.first(50) for log in logs]
    worst = np.sqrt(np.mean((curves - WEAK.first(50)) ** 2, axis=0)).max()
    assert 0.06 < 1.96 * worst < 0.125


def test_planned_votes_reach_the_error_as_often_as_promised():
    needed = {row.estimator: row.votes for row in bandwagon.votes_needed(WEAK, 0.05)}
    runs = bandwagon.simulate(WEAK, 0.5, max(needed.values()), 3000)
    for estimates in (
        bandwagon.sample_mean(runs, at=needed["mean"]),
        bandwagon.affine(runs, WEAK, at=needed["affine"]),
        bandwagon.mle(runs, WEAK, at=needed["mle"]),
    ):
        assert np.mean(abs(estimates - 0.5) <= 0.05) == pytest.approx(0.95, abs=0.012)
