"""`evenhand simulate`, `plan` and `reproduce`."""

import io
import json

import polars as pl
import pytest

from evenhand import bandwagon


def test_simulated_items_scatter_as_the_theory_says(run, tmp_path):
    votes, truth = tmp_path / "votes.csv", tmp_path / "truth.parquet"
    design = ("--herding", "strong", "--p", 0.4, "--items", 2000, "--votes-per-item", 60)
    assert run("simulate", "-o", votes, "--truth-out", truth, *design).status == 0
    assert pl.read_parquet(truth)["score"].to_numpy() == pytest.approx(0.4)
    means = pl.read_csv(votes).group_by("item").agg(pl.mean("rating"))["rating"]
    assert means.mean() == pytest.approx(0.4, abs=0.01)
    assert means.var() == pytest.approx(bandwagon.mean_variance("strong", 0.4, 60), rel=0.1)


def test_shown_is_the_running_average_of_each_sighted_world(run):
    design = ("--items", 3, "--levels", "-2..2", "--worlds", 3, "--blind-worlds", 1, "--shown")
    votes = pl.read_csv(io.StringIO(run("simulate", "-o", "-", *design).out))
    average = (pl.col("rating").cum_sum() / pl.col("rating").cum_count()).shift()
    expected = pl.when(pl.col("world") != "blind0").then(average.over("item", "world"))
    expected = votes.select(expected).to_series().to_numpy()
    assert votes["shown"].to_numpy() == pytest.approx(expected, nan_ok=True, abs=1e-6)


def test_a_simulated_site_can_be_evaluated_against_its_truth(run, tmp_path):
    votes, items, truth = (tmp_path / f"{name}.csv" for name in ("votes", "items", "truth"))
    run(
        "simulate", "--site", "--genres", 4, "-o", votes, "--items-out", items, "--truth-out", truth
    )
    ran = run("evaluate", votes, "--items", items, "--truth", truth, "--methods", "mean")
    assert "below that of the plain mean" in ran.out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--herding 2,0.5", "Equation 5"),
        ("--site --worlds 2", "--worlds is for herded logs"),
        ("--genres 2", "--genres needs --site"),
        ("--levels a..b", "--levels"),
        ("--levels 1,inf", "ascending"),
        ("--seed -1", "seed"),
        ("--items 100000000000", "2 billion"),
    ],
)
def test_simulate_refuses(run, tmp_path, options, words):
    ran = run("simulate", "-o", tmp_path / "votes.csv", *options.split())
    assert (ran.status, list(tmp_path.iterdir())) == (1, [])
    assert words in ran.err


def test_without_herding_the_plan_is_the_textbook_one(run):
    plan = json.loads(run("plan", "--herding", "none", "--json").out)
    assert {row["votes"] for row in plan["estimators"]} == {385}


def test_the_plan_says_when_no_number_of_votes_will_do(run):
    printed = run("plan", "--herding", "geometric:0.9").out
    assert "out of reach" in printed
    assert "never converges" in printed


def test_reproduce_draws_three_figures_and_checks_the_claims(run, tmp_path):
    ran = run("reproduce", "--runs", 400, "--votes", 2000, "-o", tmp_path, "--json")
    assert [path.read_bytes()[1:4] for path in tmp_path.iterdir()] == [b"PNG"] * 3
    claims = json.loads(ran.out)["claims"]
    assert [claim["exact"] for claim in claims[:4]] == ["274", "6,579", "914", "27,496"]
    assert int(claims[0]["ours"]) == pytest.approx(274, rel=0.3)
