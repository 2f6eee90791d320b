"""What every scoring method returns."""

from dataclasses import dataclass

from evenhand.arrays import Floats


@dataclass(frozen=True)
class Estimates:
    """Arrays by item code, on the votes' own scale. NaN where a method has no answer."""

    score: Floats
    low: Floats
    high: Floats
    disagreement: Floats
