"""The numeric scale that a set of ratings most likely came from."""

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.votes.table import MOST_LEVELS

# With fewer votes, an unused top level or step says little about the scale.
_ENOUGH_VOTES = 30


def levels_between(
    low: float, high: float, values: Floats, coarsest: float = 1
) -> tuple[float, ...]:
    """The coarsest usual grid from low to high that holds all values, or else the finest."""
    offsets = np.append(values, high) - low
    for step in (25, 20, 10, 5, 1, 0.5, 0.25, 0.2, 0.1, 0.05):
        if step <= coarsest and (high - low) / step < MOST_LEVELS - 0.5:
            steps = offsets / step
            if np.abs(steps - np.round(steps)).max() < 1e-6 and steps[-1] > 0.5:
                return _grid(low, high, round(steps[-1]) + 1)
    return _grid(low, high, MOST_LEVELS)


def _grid(low: float, high: float, levels: int) -> tuple[float, ...]:
    inner = np.linspace(low, high, levels)[1:-1]
    return (float(low), *(float(f"{level:.14g}") for level in inner), float(high))


def usual_levels(values: Floats, votes: int, top: float | None = None) -> tuple[float, ...]:
    """Levels for distinct `values`, of which the answers may have named the `top`."""
    least, most = float(values.min()), float(values.max())
    if set(values) <= {-1, 1} and least < 0:
        return (-1.0, 1.0)
    if least < 0:
        reach = float(np.ceil(max(-least, most)))
        is_balanced = reach <= 10 or min(-least, most) > reach / 2
        low, high = (-reach, reach) if is_balanced else (np.floor(least), max(np.ceil(most), 0))
        return levels_between(low, high, values)
    high = top if top is not None and top > least / 2 else _usual_top(least, most, votes)
    if high <= 1 or high > 10 or least < 0.5:
        low = 0.0
    elif least < 1:
        low = 0.5 if np.array_equal(values * 2, np.round(values * 2)) else 0.0
    else:
        low = 1.0
    is_coarse = high == 100 and votes >= _ENOUGH_VOTES and len(values) > 2
    return levels_between(low, high, values, 25 if is_coarse else 1)


def _usual_top(least: float, most: float, votes: int) -> float:
    whole = float(np.ceil(most))
    if whole <= 1:
        return 1
    if whole <= 10:
        if votes >= _ENOUGH_VOTES * 3 and least < most:
            return whole
        return whole if least == 0 and whole < 5 else next(t for t in (5, 7, 10) if t >= whole)
    return next((top for top in (20, 100) if top >= whole), whole)


def stray_value(values: Floats, votes: Ints) -> Ints | None:
    """The indices of rare values that lie far beyond an otherwise usual scale."""
    total = int(votes.sum())
    few = max(1, total // 20)
    size = np.abs(values)
    for top in (1, 5, 7, 10, 100):
        beyond = size > top
        strays = votes[beyond].sum()
        if not 0 < strays <= few or total - strays < 2:
            continue
        is_far = size[beyond].min() > max(2 * top, 10)
        # A 6 is near 1..5, but a scale does not thin out that suddenly.
        is_cliff = top > 1 and votes[size == top].sum() >= 200 * strays
        if is_far or is_cliff:
            return np.flatnonzero(beyond)
    negative = values < 0
    rest = values[~negative]
    if len(set(values[negative])) == 1 and len(rest) > 2:
        is_rare, is_cut_off = votes[negative].sum() <= few, rest.min() >= 1 and rest.max() >= 4
        is_code = values[negative][0] == -1 and rest.max() >= 4  # often "seen, but not rated"
        if is_code or (is_rare and (is_cut_off or size[negative].max() > rest.max())):
            return np.flatnonzero(negative)
    return None
