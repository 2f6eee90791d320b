"""What the user may choose about an evaluation. This module stays light: `--help` imports it."""

from dataclasses import dataclass
from typing import Any

from evenhand.errors import EvenhandError, check_choice
from evenhand.methods import NAMES
from evenhand.options import names_in


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions:
    """How to compare the methods.

    Parameters
    ----------
    truth
        A file or table of items and their true scores. With it, no vote is hidden.
    methods
        The formulas to compare with the model and the mean, by commas. By default, all that apply.
    keep
        The votes that a tested item keeps. By default 5, or fewer on a thin log.
    enough
        The votes that an item needs to be tested. By default it is chosen to suit the log.
    rounds
        How many times to hide votes afresh. By default, more where few items are tested.
    seed
        Fixes which votes are hidden.
    """

    truth: Any = None
    methods: tuple[str, ...] = ()
    keep: int | None = None
    enough: int | None = None
    rounds: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "methods", names_in(self.methods))
        for name in self.methods:
            check_choice("method", name, ("model", *NAMES))
        if self.rounds is not None and self.rounds < 1:
            raise EvenhandError("--rounds must be at least 1.")
        if self.seed < 0:
            raise EvenhandError("--seed must be 0 or more.")
        if self.truth is not None and (self.keep, self.enough, self.rounds) != (None, None, None):
            raise EvenhandError("--truth hides no votes, so drop --keep, --enough and --rounds.")
