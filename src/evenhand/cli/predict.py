"""`evenhand predict`: the votes that users would give to items."""

from typing import Annotated

from cyclopts import Parameter

from evenhand.cli.terminal import say
from evenhand.output.options import DEFAULTS, WriteOptions
from evenhand.words import many
lazy from evenhand.output import check_targets, shown, write_table
lazy from evenhand.people.predicting import prediction_table
lazy from evenhand.store import load


def predict(
    model: str,
    pairs: str,
    /,
    *,
    output: Annotated[str, Parameter(name=("--output", "-o"))] = "-",
    writing: Annotated[WriteOptions, Parameter(name="*")] = DEFAULTS,
) -> None:
    """Predict the votes that users would give to items.

    Parameters
    ----------
    model
        A file written by score --save.
    pairs
        A table of user and item, and perhaps aspect.
    output
        A file, a database URL, or - for standard output.
    """
    check_targets([output], [model, pairs])
    table = prediction_table(load(model), pairs)
    write_table(table, output, writing, name="predictions")
    if output != "-":
        say(f"Wrote {many(len(table), 'row')} to {shown(output)}.")
    if unknown := table["unknown"].count():
        say(
            f"The model has no votes for the user or the item in {unknown:,} of {len(table):,}"
            " rows. The column unknown marks them.",
            aside=output == "-",
        )
