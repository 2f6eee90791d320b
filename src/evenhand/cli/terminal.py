"""What the commands print: text, tables and JSON on stdout, progress on stderr."""

import json
import math
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Self

lazy from rich.cells import cell_len
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TextColumn

# Ids and titles come from strangers, and must not steer the terminal.
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_bars: list[Progress] = []


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: repr(found.group())[1:-1], text)


def _clear_bars() -> None:
    while _bars:
        _bars.pop().stop()


def say(text: str = "", *, aside: bool = False) -> None:
    """`aside` prints on stderr, for when stdout carries a table."""
    _clear_bars()
    print(printable(text), file=sys.stderr if aside else sys.stdout)


def say_json(value: Any) -> None:
    _clear_bars()
    print(json.dumps(value, indent=2, allow_nan=False))


def say_table(header: Sequence[str], rows: Iterable[Sequence[Any]], digits: int = 3) -> None:
    """Print aligned columns: text to the left, numbers to the right."""
    body = list(rows)
    is_text = [any(isinstance(row[k], str) for row in body) for k in range(len(header))]
    cells = [[_cell(value, digits) for value in row] for row in (header, *body)]
    widths = [max(cell_len(row[k]) for row in cells) for k in range(len(header))]
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = zip(row, gaps, is_text, strict=True)
        say("  ".join(cell + gap if text else gap + cell for cell, gap, text in padded).rstrip())


def _cell(value: Any, digits: int) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        return f"{value:z,.{digits}f}"
    return f"{value:,}" if type(value) is int else printable(str(value)).replace("\n", " ")


class TerminalWatcher:
    """Shows a progress bar, on stderr and only on a terminal, and each notice once."""

    def __init__(self) -> None:
        self._noticed: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        _clear_bars()

    def step(self, task: str, done: float, total: float | None) -> None:
        if not sys.stderr.isatty():
            return
        if not _bars:
            label = TextColumn("{task.description}", markup=False)
            _bars.append(Progress(label, BarColumn(), console=Console(stderr=True), transient=True))
            _bars[0].start()
        bar = _bars[0]
        if bar.tasks and bar.tasks[0].description != task:
            bar.remove_task(bar.tasks[0].id)
        if not bar.tasks:
            bar.add_task(task, total=total)
        bar.update(bar.tasks[0].id, completed=done)

    def notice(self, message: str) -> None:
        if message not in self._noticed:
            self._noticed.add(message)
            print(message, file=sys.stderr, flush=True)
