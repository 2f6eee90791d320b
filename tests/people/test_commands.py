import io

import polars as pl
import pytest


@pytest.fixture(scope="module")
def folder(tasteful, tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    tasteful[1].save(folder / "model")
    (folder / "pairs.csv").write_text("user,item\nu001,i001\nnew,i001\n")
    (folder / "new.csv").write_text("item,rating\ni001,5\ni002,1\n")
    (folder / "stated.csv").write_text("user,genre,preference\nu001,genre 1,0.125\n")
    return folder


def test_predict_from_a_saved_model(run, folder, tasteful):
    ran = run("predict", folder / "model", folder / "pairs.csv")
    assert pl.read_csv(io.StringIO(ran.out)).equals(tasteful[1].predict(folder / "pairs.csv"))
    assert "1 of 2 rows" in ran.err
    ran = run("predict", folder / "model", folder / "pairs.csv", "-o", folder / "pairs.csv")
    assert "never written over" in ran.err


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "likes genre"),
        (["cluster-scores"], "10 of 1,200 rows"),
        (["behaviour"], "optimism"),
        (["expertise"], "novice"),
        (["preferences", "--user", "u001", "--stated", "stated.csv", "-o", "-"], "0.125"),
        (["informed", "-o", "informed.csv"], "Wrote 400 rows"),
        (["reweighted", "--mix", "genre 1=1,genre 2=3", "--location", "town 1"], "asked: 75%"),
        (["personal", "--user", "u001"], "by_similarity"),
        (["top", "--user", "u001", "--top", "3", "-o", "top.csv"], "Wrote 3 rows"),
        (["similar", "--user", "u001"], "similarity"),
        (["newcomer", "--votes", "new.csv"], "with a chance of"),
    ],
)
def test_each_topic(run, folder, monkeypatch, arguments, expected):
    monkeypatch.chdir(folder)
    assert expected in run("people", "model", *arguments).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["top"], "needs --user"),
        (["clusters", "--user", "u001"], "no bearing"),
        (["reweighted", "--mix", "genre 1"], "must look like"),
        (["top", "--user", "nobody"], "no user 'nobody'"),
    ],
)
def test_bad_options_are_refused(run, folder, arguments, message):
    ran = run("people", folder / "model", *arguments)
    assert ran.status == 1
    assert message in ran.err


def test_score_for_a_user_and_with_renormalised_votes(run, tasteful, tmp_path):
    source, scores, votes = (tmp_path / f"{name}.csv" for name in ("in", "scores", "votes"))
    tasteful[0].votes.head(2000).write_csv(source)
    assert (
        run("score", source, "--for-user", "u001", "-o", scores, "--votes-out", votes).status == 0
    )
    assert pl.read_csv(scores)["personal"].is_sorted(descending=True)
    assert pl.read_csv(votes)["renormalised"].count() == 2000
