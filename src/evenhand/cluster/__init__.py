"""Fitting on a Dask cluster. The model is the same; only its `Parts` are elsewhere.

connection   reaching or starting a cluster, and waiting for it
parts, held  `Parts` as futures, and how a worker keeps one
sources      files or partitions  -> parsed rows, on the workers
columns      parsed rows          -> the columns of the whole log
reading      parsed rows          -> its scales, items and catalog
shuffle      those                -> votes in parts of whole raters
result       the fit, and what is fetched only on request
raters       their table, a shard at a time
"""

from importlib.util import find_spec
from typing import Any

from evenhand.errors import EvenhandError
from evenhand.options import FitOptions
from evenhand.result import Result
from evenhand.votes.options import ReadOptions
lazy from evenhand.cluster.connection import Connection
lazy from evenhand.cluster.result import fit_on
lazy from evenhand.votes.sources import places_in


def fit_on_cluster(
    source: Any, reading: ReadOptions, options: FitOptions, scheduler: Any = None
) -> Result:
    """`scheduler` is an address, "local", a Dask client or cluster, or None for the current
    client if there is one, and else "local"."""
    if not (find_spec("dask") and find_spec("distributed")):
        raise EvenhandError("A cluster needs Dask. Install it with: pip install 'evenhand[dask]'")
    if options.method != "model":
        raise EvenhandError(
            f"Only the model runs on a cluster. For --method {options.method}, leave out "
            "--scheduler, and give files or a table in memory."
        )
    places_in(source)  # a missing file is refused before any cluster starts
    connection = Connection.to(scheduler)
    try:
        return fit_on(connection, source, reading, options)
    except BaseException:
        connection.close()
        raise
