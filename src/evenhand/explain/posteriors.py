"""Each item's posterior on the votes' scale, as a few quantiles with straight lines between."""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np
from scipy import special

from evenhand.arrays import Floats, Ints
from evenhand.model import scores
from evenhand.model.fitting import Fitted
from evenhand.model.items import Evidence

_REACHES = (0.5, 1.2, 2.0, 2.8, 3.6)
DEVIATES = np.array([*(-z for z in reversed(_REACHES)), *_REACHES])


@dataclass(frozen=True)
class Posteriors:
    """Item i's score is `knots[i, k]` or less as often as a standard normal is `DEVIATES[k]` or
    less. The outer lines run on. Arguments and results have one row for each item."""

    knots: Floats

    @classmethod
    def of(cls, fitted: Fitted, codes: Ints, shared_doubt: Floats | float = 0.0) -> Self:
        """`shared_doubt` is left out: it moves all of these items together."""
        items, (shift, doubt) = fitted.model.items, fitted.adjustment
        by_item = {
            name: values[codes]
            for name, values in vars(items).items()
            if isinstance(values, np.ndarray) and values.ndim == 1
        }
        items = replace(items, evidence=Evidence(*(e[codes] for e in items.evidence)), **by_item)
        adjustment = scores.Adjustment(shift[codes], np.maximum(doubt[codes] - shared_doubt, 0))
        knots, middle = np.empty((len(codes), len(DEVIATES))), len(_REACHES)
        for k, reach in enumerate(_REACHES):
            found = scores.estimates(
                items, fitted.curve, adjustment, 2 * NormalDist().cdf(reach) - 1
            )
            knots[:, middle - 1 - k], knots[:, middle + k] = found.low, found.high
        # The ends of the scale can flatten a line, which could then not be read backwards.
        slant = 1e-9 * (fitted.model.scale.high - fitted.model.scale.low) * DEVIATES
        return cls(np.maximum.accumulate(knots, axis=1) + slant)

    def __len__(self) -> int:
        return len(self.knots)

    def __getitem__(self, some: Ints | slice) -> Self:
        return type(self)(self.knots[some])

    def at(self, deviate: Floats | float) -> Floats:
        """The scores at these normal deviates."""
        place = np.atleast_2d(deviate)
        line = np.searchsorted(DEVIATES[1:-1], place)
        low, high = self._ends(line)
        along: Floats = (place - DEVIATES[line]) / np.diff(DEVIATES)[line]
        return low + (high - low) * along

    def above(self, score: Floats) -> Floats:
        """The chance of a score above each of these."""
        line = np.zeros((len(self), score.shape[1]), np.int8)
        for knot in self.knots.T[1:-1]:
            line += knot[:, None] < score
        low, high = self._ends(line)
        deviate = DEVIATES[line] + np.diff(DEVIATES)[line] * (score - low) / (high - low)
        return special.ndtr(-deviate)  # type: ignore[no-any-return]

    def _ends(self, line: Ints) -> tuple[Floats, Floats]:
        first, flat = line + len(DEVIATES) * np.arange(len(self))[:, None], self.knots.ravel()
        return flat[first], flat[first + 1]
