"""Lees and Welty's ideal distribution V: the share of items that each displayed level should get.

This module stays light, so that a bad `--ideal` is refused before anything is read.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

lazy from scipy.special import gammainc

from evenhand.errors import EvenhandError

_FORMS = (
    "Give normal, normal:MEAN,SD, gamma, gamma:SHAPE,SCALE, or one share for each level,"
    " such as 10,20,40,20,10."
)
_USUAL_GAMMA_SHAPE = 3.0


@dataclass(frozen=True)
class Ideal:
    family: str  # normal, gamma or shares
    numbers: tuple[float, ...] = ()  # none: the family's usual ones for the scale

    def shares(self, levels: Sequence[float]) -> list[float]:
        """One for each level, summing to 1.

        A level reaches halfway to its neighbours, and as far beyond each end of the scale, where V
        is truncated. The usual normal spans that range with three standard deviations. A gamma
        starts at its lower end; the usual one has shape 3 and its mean three eighths of the way up.
        """
        padded = [2 * levels[0] - levels[1], *levels, 2 * levels[-1] - levels[-2]]
        edges = [(a + b) / 2 for a, b in pairwise(padded)]
        start, width = edges[0], edges[-1] - edges[0]
        if self.family == "normal":
            mean, sd = self.numbers or (start + width / 2, width / 3)
            masses = _steps([math.erfc((mean - edge) / sd / math.sqrt(2)) / 2 for edge in edges])
        elif self.family == "gamma":
            shape, scale = self.numbers or (_USUAL_GAMMA_SHAPE, width / 8)
            masses = _steps([float(gammainc(shape, (edge - start) / scale)) for edge in edges])
        else:
            masses = [share / max(self.numbers) for share in self.numbers]
        if len(masses) != len(levels):
            raise EvenhandError(
                f"--ideal gives {len(masses)} shares, but the scale has {len(levels)} levels, from"
                f" {levels[0]:g} to {levels[-1]:g}. Give one share for each level."
            )
        total = sum(masses)
        if not total > 1e-9:
            raise EvenhandError(
                f"--ideal puts next to nothing on the scale from {levels[0]:g} to {levels[-1]:g}."
                f" Give the {self.family} distribution in the votes' own units."
            )
        return [mass / total for mass in masses]


def parse_ideal(given: str | Sequence[float]) -> Ideal:
    """Read `--ideal`. Whether it suits the scale shows in `Ideal.shares`."""
    try:
        text = given if isinstance(given, str) else ",".join(map(str, given))
        family, _, listed = (part.strip() for part in text.lower().partition(":"))
        if family not in ("normal", "gamma"):
            family, listed = "shares", text
        numbers = tuple(map(float, listed.split(","))) if listed else ()
    except TypeError, ValueError:
        raise EvenhandError(f"Cannot read --ideal {given!r}. {_FORMS}") from None
    fault = _fault(family, numbers)
    if fault:
        raise EvenhandError(f"Cannot use --ideal {text!r}: {fault}. {_FORMS}")
    return Ideal(family, numbers)


def _fault(family: str, numbers: tuple[float, ...]) -> str | None:
    if not all(map(math.isfinite, numbers)):
        return "its numbers must be finite"
    if family == "shares":
        usable = len(numbers) > 1 and min(numbers) >= 0 and max(numbers) > 0
        return None if usable else "it needs two or more shares, none below 0 and not all 0"
    if len(numbers) not in (0, 2):
        return f"{family} takes two numbers"
    if family == "normal":
        return "SD must be above 0" if numbers and numbers[1] <= 0 else None
    return "SHAPE and SCALE must be above 0" if numbers and min(numbers) <= 0 else None


def _steps(below: list[float]) -> list[float]:
    return [max(upper - lower, 0.0) for lower, upper in pairwise(below)]
