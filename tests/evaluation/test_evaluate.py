import json

import polars as pl
import pytest

from evenhand import EvenhandError
from evenhand.evaluation.evaluate import evaluate
from evenhand.simulate import simulate_site


@pytest.fixture(scope="module")
def site():
    return simulate_site(items=200, votes_per_item=15, popularity_sd=0.5, offset_sd=0.8)


@pytest.fixture
def votes_file(site, tmp_path):
    site.votes.write_csv(tmp_path / "votes.csv")
    return tmp_path / "votes.csv"


def test_the_model_beats_the_formulas_where_raters_differ(site):
    evaluation = evaluate(site.votes, rounds=1)
    (found,) = evaluation.comparisons
    assert {"mean", "plurality", "wilson", "bt500", "p910"} < set(evaluation.table["method"])
    assert found.standings[0].method == "model"
    assert found["mean"].model_gain.low > 0.1
    assert found.votes_per_item == found.hiding.keep == 5
    assert "--truth" in found.skipped["mle"]
    assert "times the votes" in evaluation.summary()


def test_with_truth_the_error_is_that_of_all_the_votes(site):
    truth = site.truth.select("item", "score").head(150)
    table = evaluate(site.votes, truth=truth, methods="plurality").table
    both = site.votes.group_by("item").agg(pl.col("rating").mean()).join(truth, on="item")
    expected = ((both["rating"] - both["score"]) ** 2).mean() ** 0.5
    assert table["method"].to_list() == ["model", "mean", "plurality"]
    assert table["rmse"][1] == pytest.approx(expected)
    assert table["gain_over_mean"][0] == pytest.approx(1 - table["rmse"][0] / expected)


def test_pandas_in_pandas_out(site):
    pd = pytest.importorskip("pandas")
    votes = pd.DataFrame(site.votes.to_dict(as_series=False))
    evaluation = evaluate(votes, truth=site.truth.select("item", "score"), methods="mean")
    assert isinstance(evaluation.table, pd.DataFrame)
    assert repr(evaluation) == evaluation.summary()


def test_only_the_seed_decides_what_is_hidden(site):
    def errors(votes, seed):
        return evaluate(votes, methods="mean", rounds=1, seed=seed).table["rmse"].to_list()

    assert errors(site.votes, 1) == errors(site.votes.reverse(), 1) != errors(site.votes, 2)


def test_methods_that_need_users_are_left_out_with_their_reason(site):
    (found,) = evaluate(site.votes.drop("user"), rounds=1).comparisons
    assert "user column" in found.skipped["p910"]


def test_each_aspect_is_judged_against_its_own_truth(site):
    def both_ways(table, column):
        mirrored = table.with_columns((6 - pl.col(column)).alias(column), aspect=pl.lit("noise"))
        return pl.concat([table.with_columns(aspect=pl.lit("food")), mirrored])

    truth = both_ways(site.truth.select("item", "score"), "score")
    food, noise = evaluate(both_ways(site.votes, "rating"), truth=truth, methods="mean").comparisons
    assert (food.aspect, noise.aspect) == ("food", "noise")
    assert food["mean"].rmse == pytest.approx(noise["mean"].rmse)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"truth": pl.DataFrame({"item": ["x", "y"], "truth": [1, 2]})}, "ids in the two files"),
        ({"truth": pl.DataFrame({"item": ["i001"] * 2, "truth": [1, 2]})}, "more than one"),
        ({"truth": pl.DataFrame({"item": ["i001"], "truth": [80]})}, "votes' scale"),
        ({"truth": "truth.csv", "keep": 3}, "hides no votes"),
        ({"methods": "median"}, "Choose from"),
        ({"rounds": 0}, "at least 1"),
        ({"seed": -1}, "0 or more"),
        ({"folds": 2}, "Unknown keyword"),
    ],
)
def test_bad_requests_are_refused(site, keywords, message):
    with pytest.raises(EvenhandError, match=message):
        evaluate(site.votes, **keywords)


def test_the_command_prints_what_it_gives_as_json(run, votes_file):
    arguments = ("evaluate", votes_file, "--rounds", 1, "--methods", "wilson,p910", "--keep", 3)
    text, (found,) = run(*arguments).out, json.loads(run(*arguments, "--json").out)["comparisons"]
    assert found["hiding"]["keep"] == 3
    assert len(found["standings"]) == 4
    for standing in found["standings"]:
        assert [standing["method"], f"{standing['rmse']:.3f}"] in [
            line.split()[:2] for line in text.splitlines()
        ]


def test_unanimous_votes_leave_nothing_to_gain(run, tmp_path):
    path = tmp_path / "votes.csv"
    pl.DataFrame({"item": list("abcd") * 4, "rating": 5}).write_csv(path)
    assert "no gain to measure" in run("evaluate", path, "--scale", "1..5").out
    assert run("evaluate", path, "--scale", "1..5", "--json").status == 0
