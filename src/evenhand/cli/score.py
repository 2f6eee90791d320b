"""`evenhand score`: the main job."""

from evenhand.cli.groups import Fitting, Reading, Writing
from evenhand.cli.outputs import Outputs
from evenhand.options import FitOptions
from evenhand.votes.options import ReadOptions
lazy from evenhand.api import fit_source
lazy from evenhand.stated_trust import file_in


def score(
    votes: list[str],
    /,
    *,
    outputs: Writing = Outputs(),
    fitting: Fitting = FitOptions(),
    reading: Reading = ReadOptions(),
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
    outputs.check([*reading.places(votes), fitting.trust, file_in(fitting.exclude)], also=save)
    result = fit_source(votes, reading, fitting, scheduler)
    tables = outputs.tables(result)
    if save is not None:
        result.save(save)
    outputs.deliver(result, tables)
