"""What the commands that end in a result write and print."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter
lazy import polars as pl

from evenhand.cli.terminal import say, say_json, say_table
from evenhand.errors import EvenhandError
from evenhand.output.options import WriteOptions
from evenhand.words import many
lazy from evenhand.output import check_targets, shown, write_table
lazy from evenhand.output.batches import Batches
lazy from evenhand.result import Result

_TOP = 10
_SHOWN = ("rank", "aspect", "item", "title", "votes", "mean", "score", "low", "high", "personal")


@dataclass(frozen=True, kw_only=True)
class Outputs(WriteOptions):
    """What to write. Tables go to a file by its ending, to a database URL, or to - for stdout.

    Parameters
    ----------
    output
        The scores: .csv, .tsv, .parquet, .json, .jsonl or .xlsx, a database URL, or -.
    raters_out
        The table of raters.
    groups_out
        The effects of genres and locations.
    bursts_out
        The bursts, with each item's score with and without them.
    votes_out
        Every vote, renormalised to the crowd's use of the scale.
    report
        A self-contained HTML page.
    name_raters
        Show user ids in the report, not pseudonyms.
    for_user
        Add this user's personal scores, and order the items by them.
    json
        Print the summary as JSON.
    replace_table
        Allow replacing a database table that evenhand did not make.
    """

    output: Annotated[str | None, Parameter(name=("--output", "-o"))] = None
    raters_out: str | None = None
    groups_out: str | None = None
    bursts_out: str | None = None
    votes_out: str | None = None
    report: str | None = None
    name_raters: bool = False
    for_user: str | None = None
    json: bool = False

    def _targets(self) -> dict[str, str]:
        names = "scores", "raters", "groups", "bursts", "renormalised_votes"
        places = self.output, self.raters_out, self.groups_out, self.bursts_out, self.votes_out
        return {name: place for name, place in zip(names, places, strict=True) if place is not None}

    def check(self, inputs: Iterable[Any], also: str | None = None) -> None:
        """Refuse, before any work, what could not be written."""
        check_targets(self._targets().values(), inputs, others=[self.report, also])
        if self.json and "-" in self._targets().values():
            raise EvenhandError("--json and a table cannot both go to standard output.")

    def tables(self, result: Result) -> dict[str, pl.DataFrame | Batches]:
        """All are made before any is written, so that a refusal leaves every file as it was."""
        makers: dict[str, Callable[[], Any]] = {
            "scores": lambda: self._scores(result),
            "raters": result.raters_to_write,
            "groups": lambda: result.group_table,
            "bursts": lambda: result.burst_table,
            "renormalised_votes": lambda: result.people.renormalised_table(),
        }
        return {name: makers[name]() for name in self._targets()}

    def _scores(self, result: Result) -> pl.DataFrame:
        if self.for_user is None:
            return result.item_table
        return result.people.personal_table(self.for_user)

    def deliver(self, result: Result, tables: dict[str, pl.DataFrame | Batches]) -> None:
        targets = self._targets()
        top = self._scores(result) if self.output is None and not self.json else None
        for name, table in tables.items():
            write_table(table, targets[name], self, name=name)
        if self.report is not None:
            result.report(self.report, name_raters=self.name_raters)
        summary = result.summary()
        if self.json:
            say_json(summary.facts)
            return
        written = [
            f"Wrote {many(len(tables[n]), 'row')} to {shown(t)}." for n, t in targets.items()
        ]
        if self.report is not None:
            written.append(f"Wrote the report to {self.report}.")
        if "-" in targets.values():
            say("\n".join(summary.sentences), aside=True)
            return
        say("\n".join([*summary.sentences, *written]))
        if top is not None:
            say()
            top = (
                top.group_by("aspect", maintain_order=True).head(_TOP)
                if "aspect" in top
                else top.head(_TOP)
            )
            top = top.select(name for name in _SHOWN if name in top)
            say_table(top.columns, top.rows(), digits=2)
