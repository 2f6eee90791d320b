"""`evenhand reproduce`"""

from dataclasses import asdict, astuple
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from evenhand.cli.terminal import say, say_json, say_table
from evenhand.errors import EvenhandError
from evenhand.files import written_whole
lazy from evenhand.bandwagon.claims import LEGEND, claims
lazy from evenhand.bandwagon.figures import figures
lazy from evenhand.bandwagon.reproduction import run_experiments


def reproduce(
    *,
    output: Annotated[Path, Parameter(alias="-o")] = Path("bandwagon-figures"),
    runs: int = 1000,
    votes: int = 1_000_000,
    seed: int = 0,
    json: bool = False,
) -> None:
    """Redraw Figures 2, 3 and 4 of Knyazev and Oosterhuis (2022), and check their claims.

    Parameters
    ----------
    output
        The folder for the pictures.
    runs
        Independent runs of each setting.
    votes
        Votes in each run.
    seed
        The same seed gives the same figures.
    json
        Print the claims as JSON.
    """
    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise EvenhandError(f"Cannot make the folder {output}: {error.strerror}.") from error
    bands = run_experiments(runs, votes, seed)
    paths = []
    for name, figure in figures(bands).items():
        paths.append(str(output / f"{name}.png"))
        with written_whole(paths[-1]) as scratch:
            figure.savefig(scratch)
    found = claims(bands)
    if json:
        say_json({"figures": paths, "claims": [asdict(claim) for claim in found]})
        return
    say_table(("claim", "the paper", f"our {runs:,} runs", "exact"), map(astuple, found))
    say(f"\n{LEGEND}\n\nWrote {', '.join(paths)}.")
