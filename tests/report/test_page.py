import io
import json
import re

import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand.report import page as pages
from evenhand.simulate import simulate_herded, simulate_site


def written(result, folder, **options):
    result.report(folder / "report.html", **options)
    return (folder / "report.html").read_text("utf-8")


def rows(html):
    tables = re.findall(r'<script type="application/json">(.*?)</script>', html)
    return [row for table in tables for row in json.loads(table)["rows"]]


@pytest.fixture(scope="module")
def votes():
    return simulate_site(items=25, raters=60, seed=4).votes


def test_the_findings_come_first_and_tell_of_the_attacks(report, result):
    findings = report.read_text("utf-8").partition("<h2>Items")[0]
    distrusted = (result.raters["trust"] < 0.5).sum()
    assert f"{result.items['title'][0]} comes first." in findings
    assert f"{distrusted} of {len(result.raters)} raters are distrusted." in findings
    assert "A ring of 15 accounts" in findings
    assert "2 bursts of votes were discounted." in findings


def test_raters_are_not_named(report):
    html = report.read_text("utf-8")
    assert "secret" not in html
    assert ">Rater 1<" in html


def test_pseudonyms_do_not_depend_on_the_ids(votes, tmp_path):
    tables = []
    for name in "alice", "zoe":
        renamed = votes.with_columns(pl.col("user").replace("u07", name))
        html = written(evenhand.fit(renamed, exclude=[name]), tmp_path)
        assert name not in html
        tables.append(re.findall(r"<tr><td class=\"who\">Rater.*", html))
    assert tables[0] == tables[1] != []


def test_the_same_result_gives_the_same_page(report, result, tmp_path):
    assert written(result, tmp_path) == report.read_text("utf-8")


def test_a_large_log_is_cut_to_size_and_says_so(tmp_path):
    count = 50_000
    rng = np.random.default_rng(0)
    ids = "寿司<" * 30 + pl.int_range(count, eager=True).cast(pl.String)
    votes = pl.DataFrame({"item": ids, "rating": rng.integers(1, 6, count)})
    result = evenhand.fit(votes, method="bayesian-average")
    html = written(result, tmp_path)
    listed = rows(html)
    assert 4_500_000 < len(html.encode()) < 5_000_000
    assert f"lists {len(listed):,} of the 50,000 items" in html
    assert (listed[0][0], listed[-1][0]) == (1, count)


def test_a_tight_budget_keeps_the_items_that_matter(report, result, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "MOST_BYTES", report.stat().st_size - 70_000)
    html = written(result, tmp_path)
    listed, items = {row[1] for row in rows(html)}, result.items
    assert len(html.encode()) <= pages.MOST_BYTES
    assert f"leaves out the other {400 - len(listed)};" in html
    busiest = items.sort("votes")["item"][-5:]
    assert {*items["item"][:10], items["item"][-1], *busiest, *result.bursts["item"]} <= listed


SHAPES = {
    "no users": lambda votes: votes.drop("user"),
    "thumbs": lambda votes: votes.with_columns(rating=(pl.col("rating") > 3).cast(int)),
    "one item": lambda votes: votes.filter(item="i03"),
    "one vote": lambda votes: votes.head(1),
    "all alike": lambda votes: votes.with_columns(rating=5),
    "percentages": lambda votes: votes.with_columns(rating=pl.col("rating") * 19.5 + 0.3),
    "aspects": lambda votes: votes.with_columns(aspect=pl.format("a{}", pl.row_index() % 2)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_log_has_a_report(votes, shape, tmp_path):
    result = evenhand.fit(SHAPES[shape](votes))
    html = written(result, tmp_path)
    assert sorted(row[7] for row in rows(html)) == pytest.approx(
        sorted(result.items["score"]), abs=0.051
    )
    assert not re.search(r"\b(nan|None|inf)\b", html)
    assert result.items["item"][0] in result._repr_html_()


@pytest.mark.parametrize("method", ["plurality", "p910"])
def test_a_formula_has_a_report(votes, method, tmp_path):
    html = written(evenhand.fit(votes, method=method), tmp_path)
    assert (len(rows(html)), f"Scored by the formula {method}" in html) == (25, True)


def test_herding_has_a_verdict_and_a_curve(tmp_path):
    site = simulate_herded(items=100, votes_per_item=80, herding="strong", worlds=4, seed=0)
    html = written(evenhand.fit(site.log), tmp_path)
    assert "Voters follow the crowd." in html
    assert 'aria-label="The herding curve"' in html


def test_the_command_writes_it_without_the_senders_folders(run, votes, tmp_path):
    votes.write_csv(tmp_path / "votes.csv")
    assert run("score", tmp_path / "votes.csv", "--report", tmp_path / "r.html").status == 0
    html = (tmp_path / "r.html").read_text("utf-8")
    assert ("<h1>Scores from votes.csv</h1>" in html, tmp_path.name in html) == (True, False)


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(
    "name", ["top", "movers", "stars", "scores", "causes", "raters", "genres", "locations"]
)
def test_plots_are_figures_that_pyplot_does_not_hold(result, name):
    figure = getattr(result.plots, name)()
    figure.savefig(io.BytesIO(), format="svg")
    assert figure.axes[0].has_data()
    assert figure.canvas.manager is None


def test_a_plot_shows_the_tables_numbers(result):
    axes = result.plots.top(5).axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == list(result.items["title"][:5])
    assert list(axes.collections[1].get_offsets()[:, 0]) == list(result.items["score"][:5])
    assert result.plots.top(5)._repr_png_().startswith(b"\x89PNG")


def test_a_plot_with_nothing_to_show_says_why(votes):
    with pytest.raises(evenhand.EvenhandError, match="no genre effects"):
        evenhand.fit(votes).plots.genres()


def test_notebooks_get_text_not_markup(result, hostile):
    html = result.explain(hostile[0])._repr_html_()
    assert ("&lt;script&gt;" in html, "<script" in html, "<u>" in html) == (True, False, False)
    lone = evenhand.fit(pl.DataFrame({"item": [hostile[1]] * 2, "rating": [4, 5]}))._repr_html_()
    assert ("&lt;img" in lone, "<img" in lone) == (True, False)
