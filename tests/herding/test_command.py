import json

import polars as pl
import pytest

from evenhand.simulate.herded import simulate_herded


@pytest.fixture(scope="module")
def votes():
    return simulate_herded(items=150, votes_per_item=120, herding="strong", worlds=3).votes


@pytest.fixture
def path(votes, tmp_path):
    votes.write_csv(tmp_path / "votes.csv")
    return tmp_path / "votes.csv"


def test_prints_verdict_evidence_and_curve_and_plots(run, path):
    picture = path.with_name("curve.png")
    ran = run("herding", path, "--plot", picture)
    assert ran.status == 0
    for text in "Herding: established", "own world's average", "A,B = ", "curve.png":
        assert text in ran.out
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_json_holds_the_curve(run, path):
    facts = json.loads(run("herding", path, "--json").out)
    assert (facts["verdict"], facts["read"]["votes"]) == ("established", 18_000)
    assert facts["curve"][0] == {"position": 1, "lambda": 1, "low": 1, "high": 1}
    last = facts["curve"][-1]
    assert last["position"] == 40
    assert last["low"] < 0.1 + 0.9 * 0.95**39 < last["high"]


def test_each_aspect_gets_a_verdict(run, votes, path):
    blind = simulate_herded(items=150, votes_per_item=120, worlds=3).votes
    named = {"$x^$": votes, "food": blind}
    pl.concat(part.with_columns(aspect=pl.lit(name)) for name, part in named.items()).write_csv(
        path
    )
    fits = json.loads(run("herding", path, "--json", "--plot", path.with_suffix(".svg")).out)[
        "fits"
    ]
    assert [fits[name]["verdict"] for name in named] == ["established", "none found"]


def test_refusals(run, votes, path):
    assert ".png, .svg or .pdf" in run("herding", path, "--plot", path).err
    assert "nothing to do" in run("herding", path, "--without", "herding").err
    votes.drop("time").write_csv(path)
    ran = run("herding", path)
    assert ran.status == 1
    assert "needs a time column" in ran.err


def test_unanimous_votes_hold_no_evidence(run, path):
    path.write_text("item,rating,time\na,1,1\na,1,2\nb,0,1\n")
    ran = run("herding", path, "--plot", path.with_suffix(".pdf"))
    assert ran.status == 0
    assert "no evidence" in ran.out
