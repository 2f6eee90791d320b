"""Refusing arguments that the mathematics cannot use."""

import numpy as np
from numpy.typing import ArrayLike

from evenhand.arrays import Ints
from evenhand.errors import EvenhandError


def check_share(name: str, value: float) -> None:
    if not 0 < value < 1:
        raise EvenhandError(f"{name} must lie strictly between 0 and 1, not {value}.")


def check_count(name: str, value: int, least: int = 1) -> None:
    if not isinstance(value, int | np.integer) or value < least:
        raise EvenhandError(f"{name} must be a whole number, {least} or more, not {value}.")


def checked_stops(n: ArrayLike) -> Ints:
    """Numbers of votes, as integers in the shape given."""
    given = np.asarray(n, dtype=float)
    if not given.size or not np.all((given >= 1) & (given < 2**62) & (given == np.floor(given))):
        raise EvenhandError("Numbers of votes must be whole, and 1 or more.")
    return given.astype(np.int64)
