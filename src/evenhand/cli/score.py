"""`evenhand score`: the main job."""

from typing import Annotated

from cyclopts import Parameter

from evenhand.cli.outputs import Outputs
from evenhand.options import FitOptions
from evenhand.votes.options import ReadOptions


def score(
    votes: list[str],
    /,
    *,
    outputs: Annotated[Outputs, Parameter(name="*")] = Outputs(),
    fitting: Annotated[FitOptions, Parameter(name="*")] = FitOptions(),
    reading: Annotated[ReadOptions, Parameter(name="*")] = ReadOptions(),
    save: str | None = None,
    scheduler: str | None = None,
) -> None:
    """Turn a log of votes into scores.

    Parameters
    ----------
    votes
        Files, a folder, a database URL, or - for standard input.
    save
        Keep the model in this file, for explain, predict and update. It holds the votes.
    scheduler
        Fit on this Dask scheduler, or on a new one on this machine with: local.
    """
    from evenhand.api import fit_source

    outputs.check([votes, reading.items, fitting.trust, fitting.exclude], also=save)
    result = fit_source(votes, reading, fitting, scheduler)
    tables = outputs.tables(result)
    if save is not None:
        result.save(save)
    outputs.deliver(result, tables)
