import json

import polars as pl
import pytest

import evenhand
from evenhand.simulate import simulate_site


@pytest.fixture(scope="module")
def result():
    site = simulate_site(items=40, raters=90, seed=2)
    return evenhand.fit(site.votes, items=site.items)


@pytest.fixture(scope="module")
def model(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("explain") / "site.evenhand"
    result.save(path)
    return path


def test_an_item_by_id_or_title(run, model, result):
    assert run("explain", model, "i07").out == f"{result.explain('i07')}\n"
    assert run("explain", model, "Item i07").out == f"{result.explain('i07')}\n"
    said = json.loads(run("explain", model, "i07", "--json").out)
    assert said["mean"] + sum(s["change"] for s in said["steps"]) == pytest.approx(said["score"])


def test_a_rater(run, model, result):
    assert run("explain", model, "--user", "u03").out == f"{result.explain(user='u03')}\n"


def test_two_items(run, model, result):
    best, worst = result.items["item"][[0, -1]]
    assert "is over 99%." in run("explain", model, best, "--versus", worst).out
    said = json.loads(run("explain", model, "i01", "--versus", "i02", "--json").out)
    assert said["chance_better"] == pytest.approx(result.compare("i01", "i02"))


def test_ranks(run, model, result, tmp_path):
    ran = run("explain", model, "--top", 3)
    assert all(item in ran.out for item in result.items["item"][:3])
    assert "Another vote would settle" in ran.out
    assert len(json.loads(run("explain", model, "--top", 3, "--json").out)["top"]) == 3
    run("explain", model, "--top", 3, "-o", tmp_path / "ranks.parquet")
    assert pl.read_parquet(tmp_path / "ranks.parquet").equals(result.ranks(3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give one of"),
        (["i01", "--user", "u03"], "Give one of"),
        (["--user", "u03", "--versus", "i01"], "needs an ITEM"),
        (["i01", "-o", "ranks.csv"], "ranks of --top"),
        (["item i3"], "Did you mean 'i30' (Item i30)"),
        (["--user", "nobody"], "no user 'nobody'"),
        (["i01", "--versus", "i01"], "two different items"),
        (["i01", "--aspect", "food"], "no aspects"),
        (["--top", "0"], "1 or more"),
    ],
)
def test_refusals_name_the_fix(run, model, arguments, message):
    ran = run("explain", model, *arguments)
    assert (ran.status, ran.out) == (1, "")
    assert message in ran.err
