"""`evenhand demo`: a simulated restaurant site, scored beside its known truth."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
lazy import polars as pl

from evenhand.cli.terminal import say, say_table
from evenhand.errors import EvenhandError
lazy import evenhand
lazy from evenhand.evaluation.measures import coverage, rank_correlation, rmse
lazy from evenhand.model.trust.notes import DISTRUSTED
lazy from evenhand.output import check_targets, write_table
lazy from evenhand.report import write_report
lazy from evenhand.result import Result
lazy from evenhand.simulate import Site, restaurant_site

_SHOWN = 8
_REPORT = "evenhand-demo.html"


def demo(
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    report: Path | None = None,
    seed: int = 0,
) -> None:
    """Score a simulated restaurant site, beside its known truth.

    Parameters
    ----------
    output
        A folder for the site's votes.csv, items.csv and truth.csv, to try the other commands on.
    report
        Where the report goes. By default evenhand-demo.html, here or in the folder of --output.
    seed
        Draws another site.
    """
    site = restaurant_site(seed)
    tables = [] if output is None else _write(site, output)
    report = report or (output or Path()) / _REPORT
    check_targets([], tables, others=[report])
    result = evenhand.fit(site.votes, items=site.items)
    table = (
        result.items.select("item", "votes", "mean", "score", "low", "high")
        .join(site.truth.select("item", truth="score"), on="item")
        .join(site.items.select("item", restaurant="title"), on="item")
    )
    honest = site.truth["votes"].sum()
    say(
        f"A simulated site: {len(site.raters):,} diners gave {honest:,} ratings of 1 to 5 stars to"
        f" {len(table):,} restaurants."
    )
    say("Some diners are harsh and some are erratic. Each restaurant's true score is known.")
    say(
        f"Spam accounts, a ring and two review bombs added {len(site.votes) - honest:,} fake votes."
    )
    _show_top(table, "mean", "The best by plain mean")
    _show_top(table, "score", "The best by evenhand's score")

    truth, low, high = (table[name].to_numpy() for name in ("truth", "low", "high"))
    found = {"plain mean": table["mean"].to_numpy(), "evenhand": table["score"].to_numpy()}
    say()
    say_table(
        ["Against the truth", "RMSE", "rank correlation"],
        [(name, rmse(own, truth), rank_correlation(own, truth)) for name, own in found.items()],
    )
    say()
    say(f"The 95% intervals hold the truth for {coverage(low, high, truth):.0%} of restaurants.")
    _show_caught(site, result)
    write_report(result, report, title="A simulated restaurant site")
    say()
    say(f"Wrote the report to {report}. Open it in a browser.")
    if output is not None:
        say(f"Wrote votes.csv, items.csv and truth.csv to {output}.")
    say("For your own votes: evenhand score VOTES, and evenhand evaluate VOTES.")


def _show_caught(site: Site, result: Result) -> None:
    raters = result.rater_table
    honest, caught = (
        raters["user"].is_in(site.raters["user"].implode()),
        raters["trust"] < DISTRUSTED,
    )
    # A bomber's account has a single vote, and is judged by its timing instead.
    fake = ~honest & (raters["votes"] > 1)
    say(
        f"Distrusted {(fake & caught).sum()} of the {fake.sum()} spam and ring accounts, and"
        f" {(honest & caught).sum()} of the honest diners. Bursts found: {len(result.burst_table)}."
    )


def _show_top(table: pl.DataFrame, column: str, heading: str) -> None:
    top = table.sort(column, "votes", "item", descending=True).head(_SHOWN)
    columns = ["votes", "mean", "score", "low", "high", "truth"]
    say()
    say_table([heading, *columns], top.select("restaurant", *columns).rows(), digits=2)


def _write(site: Site, folder: Path) -> list[Path]:
    """Files of these names may well hold real votes, so none is replaced."""
    tables = {
        folder / "votes.csv": site.votes,
        folder / "items.csv": site.items,
        folder / "truth.csv": site.truth.select("item", truth="score"),
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise EvenhandError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    for path in tables:
        if path.exists():
            raise EvenhandError(f"{path} exists, and the demo writes over nothing.")
    for path, table in tables.items():
        write_table(table, path)
    return list(tables)
