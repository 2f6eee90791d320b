"""`evenhand bins`: λ from an experiment with randomised bins."""

from typing import Annotated

from cyclopts import Parameter
lazy import polars as pl

from evenhand.cli.groups import Reading
from evenhand.cli.terminal import say, say_json, say_table
from evenhand.errors import EvenhandError
from evenhand.options import names_in
from evenhand.votes.options import DEFAULTS
lazy from evenhand.bandwagon.worlds import (
    Measurement,
    TooLittleError,
    measure_herding,
    measure_herding_by_genre,
)
lazy from evenhand.output import check_targets, shown, write_table
lazy from evenhand.votes.read import read_votes


def bins(
    votes: list[str],
    /,
    *,
    output: Annotated[str | None, Parameter(alias="-o")] = None,
    blind: tuple[str, ...] = (),
    by_genre: bool = False,
    each_position: bool = False,
    method: str = "auto",
    confidence: float = 0.95,
    json: bool = False,
    reading: Reading = DEFAULTS,
) -> None:
    """Measure a bandwagon from an experiment that dealt voters at random into bins.

    Parameters
    ----------
    votes
        A log with a time column, and a world column that names each voter's bin.
    output
        Write the table of λ by position here, instead of printing it.
    blind
        Worlds whose voters saw no average, as controls.
    by_genre
        Measure each genre apart.
    each_position
        Keep the first 200 positions apart, instead of pooling neighbours.
    method
        contrast compares worlds at the same time, so drift cancels. integrated assumes that quality
        holds still. plug-in is the paper's Equation 18. auto is contrast where it can be used.
    confidence
        Of the intervals, and of the test against no herding.
    json
        Print the same as JSON.
    """
    check_targets([output], [votes, reading.items])
    if json and output == "-":
        raise EvenhandError("--json and a table cannot both go to standard output.")
    log = read_votes(votes, reading)
    measure = measure_herding_by_genre if by_genre else measure_herding
    found: list[tuple[dict[str, str], Measurement | None]] = []
    for code, part in enumerate(log.by_aspect()):
        aspect = {"aspect": log.aspect_ids[code]} if log.aspect_ids else {}
        measured = measure(
            part,
            blind=names_in(blind),
            method=method,
            confidence=confidence,
            pooled=not each_position,
        )
        if isinstance(measured, dict):
            found += [(aspect | {"genre": genre}, one) for genre, one in measured.items()]
        else:
            found.append((aspect, measured))
    tables = [
        one.positions.select(*(pl.lit(name).alias(key) for key, name in labels.items()), pl.all())
        for labels, one in found
        if one is not None
    ]
    if not tables:
        raise TooLittleError("Cannot measure λ: no genre has enough votes in two or more worlds.")
    if output is not None:
        write_table(pl.concat(tables), output, name="lambdas")
    if json:
        say_json([labels | {"measured": one and one.facts()} for labels, one in found])
        return
    for labels, one in found:
        heading = "".join(f"{name}: " for name in labels.values())
        say(heading + (one.summary() if one else "Too few votes to tell."), aside=output == "-")
        if one is not None and output is None:
            say()
            say_table(one.positions.columns, one.positions.rows())
            say()
    if output not in (None, "-"):
        say(f"Wrote λ by position to {shown(str(output))}.")
