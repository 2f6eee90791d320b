"""The command line. Commands import the library lazily, so that `--help` loads none of it."""

import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, CycloptsPanel, Parameter

from evenhand import progress
from evenhand.cli.terminal import TerminalWatcher
from evenhand.errors import EvenhandError

COMMANDS = {
    "demo": "Score a simulated restaurant site, beside its known truth.",
    "score": "Turn a log of votes into scores.",
    "evaluate": "Measure how much better than the mean the scores are on your log.",
    "inspect": "Show what was understood of a file.",
    "explain": "Say why a score is not the mean.",
    "predict": "Predict the votes that users would give to items.",
    "people": "Describe raters: clusters, behaviour, preferences and top items.",
    "update": "Add today's votes to a saved model.",
    "herding": "Look for a bandwagon, and measure it.",
    "bins": "Measure a bandwagon from an experiment with randomised bins.",
    "simulate": "Write a log of herded votes with known truth.",
    "plan": "Work out how many votes an estimate or an experiment needs.",
    "reproduce": "Redraw the figures of the bandwagon paper.",
}


def _usage_error(error: CycloptsError) -> object:
    """Options check themselves as cyclopts builds them. Their refusals stay plain lines."""
    if isinstance(error.__cause__, EvenhandError):
        raise error.__cause__
    return CycloptsPanel(error)


def _app() -> App:
    app = App(
        name="evenhand",
        help="Turn a log of votes into scores people can trust.",
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        error_formatter=_usage_error,
        result_action="return_value",
    )
    for order, (name, purpose) in enumerate(COMMANDS.items()):
        # Markdown reflows a command's help, but is too slow to load for the list of commands.
        home = f"evenhand.cli.{name}:{name}"
        app.command(home, name=name, help=purpose, sort_key=order, help_format="markdown")
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        with TerminalWatcher() as watcher, progress.watched_by(watcher):
            _app()(arguments)
        sys.stdout.flush()
    except EvenhandError as error:
        print(f"evenhand: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        # Python flushes stdout again on exit, which would print a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0
