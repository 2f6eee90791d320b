import zipfile
from pathlib import Path

import fastexcel
import polars as pl
import pytest

from evenhand.errors import EvenhandError
from evenhand.output import check_targets, write_table

SCORES = pl.DataFrame(
    {
        "item": ["=1+1", "007", "<r><t>a</t></r><f>1</f><r></r>"],
        "title": ['=HYPERLINK("x")', "-1 Degrees", "https://example.org"],
        "score": [4.25, float("nan"), 1.0],
    }
)


@pytest.fixture(autouse=True)
def _beside_a_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("votes.csv").write_text("item,rating\nx,4\n")


def test_text_stays_text_in_a_workbook():
    write_table(SCORES, "scores.xlsx")
    with zipfile.ZipFile("scores.xlsx") as book:
        cells = book.read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in cells
    assert b"hyperlink" not in cells
    found = fastexcel.read_excel("scores.xlsx").load_sheet("scores").to_polars()
    assert found.equals(SCORES.fill_nan(None))


def test_csv_keeps_ids_for_joining_and_disarms_titles():
    write_table(SCORES, "scores.csv")
    found = pl.read_csv("scores.csv", infer_schema=False)
    assert found["item"].equals(SCORES["item"])
    assert found["title"].to_list() == ['\'=HYPERLINK("x")', "-1 Degrees", SCORES["title"][2]]


def test_json_has_null_for_no_value():
    write_table(SCORES, "scores.json")
    assert pl.read_json("scores.json")["score"].to_list() == [4.25, None, 1.0]


def test_a_failed_write_leaves_the_old_file():
    Path("scores.csv").write_text("old")
    with pytest.raises(EvenhandError, match="Cannot write"):
        write_table(pl.DataFrame({"item": [{"not": "flat"}]}), "scores.csv")
    assert Path("scores.csv").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["scores.csv", "votes.csv"]


@pytest.mark.parametrize("source", ["votes.csv", "*.csv", "."])
@pytest.mark.parametrize("target", ["./votes.csv", "soft.tsv", "hard.tsv"])
def test_an_input_is_never_written_over(run, source, target):
    Path("soft.tsv").symlink_to("votes.csv")
    Path("hard.tsv").hardlink_to("votes.csv")
    ran = run("score", source, "-o", target)
    assert ran.status == 1
    assert "is an input" in ran.err
    assert Path("votes.csv").read_text() == "item,rating\nx,4\n"


def test_a_file_on_standard_input_is_an_input(monkeypatch):
    with Path("votes.csv").open() as file:
        monkeypatch.setattr("sys.stdin", file)
        with pytest.raises(EvenhandError, match="is an input"):
            check_targets(["votes.csv"], ["-"])


@pytest.mark.parametrize(
    ("targets", "cause"),
    [
        (["scores.doc"], "Cannot tell the format"),
        (["nowhere/scores.csv"], "folder does not exist"),
        (["scores.csv", "./scores.csv"], "Two outputs"),
        (["-", "-"], "Two outputs"),
    ],
)
def test_targets_are_checked_before_any_work(targets, cause):
    with pytest.raises(EvenhandError, match=cause):
        check_targets(targets, ["votes.csv"])
