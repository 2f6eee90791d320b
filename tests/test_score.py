"""The main job, from the command line and from Python."""

import json
import subprocess
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import evenhand
from evenhand.simulate import simulate_site

ITEM_COLUMNS = "item votes mean score low high rank disagreement merit display recent"


@pytest.fixture(scope="module")
def votes():
    return simulate_site(items=40, votes_per_item=15).votes


@pytest.fixture
def log(votes, tmp_path):
    votes.write_csv(tmp_path / "votes.csv")
    return tmp_path / "votes.csv"


@pytest.mark.parametrize("ending", ["csv", "parquet", "json"])
def test_files_hold_what_fit_returns(run, votes, log, tmp_path, ending):
    scores, raters = tmp_path / f"scores.{ending}", tmp_path / f"raters.{ending}"
    assert run("score", log, "-o", scores, "--raters-out", raters).status == 0
    read, result = getattr(pl, f"read_{ending}"), evenhand.fit(votes)
    assert read(scores).columns == ITEM_COLUMNS.split()
    assert_frame_equal(read(scores), result.items)
    assert " ".join(read(raters).columns) == "user votes offset spread noise trust reason cluster"
    assert read(raters)["offset"].to_list() == result.raters["offset"].to_list()


def test_without_a_file_it_prints_a_summary_and_the_top(run, votes, log):
    ran = run("score", log)
    assert f"Read {len(votes)} votes on 40 items" in ran.out
    assert "Off (no times): bursts, herding, drift." in ran.out
    assert "converged" in ran.out
    assert evenhand.fit(votes).items["item"][0] in ran.out


def test_the_summary_as_json(run, log):
    facts = json.loads(run("score", log, "--json", "--without", "offset").out)
    assert facts["converged"] is True
    assert facts["off"]["offset"] == "as asked"


def test_a_table_on_stdout_stands_alone(run, log):
    ran = run("score", log, "-o", "-")
    assert pl.read_csv(ran.out.encode()).shape == (40, len(ITEM_COLUMNS.split()))
    assert "Read " in ran.err


def test_confidence_sets_the_width(votes):
    narrow, wide = (evenhand.fit(votes, confidence=level).items for level in (0.5, 0.99))
    assert narrow["score"].equals(wide["score"])
    assert ((wide["high"] - wide["low"]) > 3 * (narrow["high"] - narrow["low"])).all()


def test_tables_come_back_in_their_kind(votes):
    assert isinstance(evenhand.fit(votes.to_pandas()).items, pd.DataFrame)
    assert isinstance(evenhand.fit(votes.to_arrow()).raters, pa.Table)
    assert isinstance(evenhand.fit(votes).groups, pl.DataFrame)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--without", "luck"], "Choose from: offset"),
        (["--method", "median"], "Choose from: model, mean"),
        (["--confidence", "95"], "between 0 and 1"),
        (["--method", "mean", "--raters-out", "raters.csv"], "Leave out --method"),
    ],
)
def test_a_bad_option_is_refused_and_nothing_is_written(run, log, monkeypatch, options, cause):
    monkeypatch.chdir(log.parent)
    ran = run("score", log, "-o", "scores.csv", *options)
    assert ran.status == 1
    assert cause in ran.err
    assert list(log.parent.iterdir()) == [log]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("user,item,comment\nann,a,\n", "rating"),
        ("user,item,rating\nann,a,4\nbob,a,5\ncy,a,fiv\n", "line 4"),
    ],
)
def test_a_bad_file_gets_one_message(run, tmp_path, text, cause):
    (tmp_path / "bad.csv").write_text(text)
    ran = run("score", tmp_path / "bad.csv")
    assert (ran.status, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert cause in ran.err


def test_an_unknown_keyword_lists_the_known_ones(votes):
    with pytest.raises(evenhand.EvenhandError, match="confidence"):
        evenhand.fit(votes, confidense=0.9)


def imported_by(*arguments):
    script = "import sys, evenhand.cli as c; c.main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, *map(str, arguments)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return set(printed.splitlines()[-1].split())


def test_help_loads_no_numerical_library():
    assert not imported_by("score", "--help") & {"numpy", "polars", "numba"}


def test_scoring_loads_only_what_it_needs(log):
    imported_by("score", log)  # fills the cache of compiled kernels
    assert not imported_by("score", log) & {"pandas", "matplotlib", "scipy.linalg", "distributed"}
