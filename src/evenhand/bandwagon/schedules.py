"""How much of their own opinion voters keep: λ₁, λ₂, … of Equations 4 and 5."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from evenhand.arrays import Floats
from evenhand.errors import EvenhandError

_FORMS = "none, weak, strong, A,B (such as 0.3,0.9), geometric:C, power:K or list:1,0.8,0.7"


@dataclass(frozen=True)
class Schedule:
    """λᵢ = floor + (1 − floor)·decay^(i−1), unless `power` or `listed` gives it instead.

    `Schedule(a, b)` is the paper's curve. The class methods make the other kinds.
    """

    floor: float = 1.0
    decay: float = 1.0
    power: float | None = None
    listed: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if not (0 <= self.floor <= 1 and 0 <= self.decay <= 1):
            raise _breaks_eq_5(
                f"A and B in A + (1-A)·B^(i-1) must lie between 0 and 1,"
                f" not {self.floor:g} and {self.decay:g}"
            )
        if self.power is not None and not 0 <= self.power < np.inf:
            raise _breaks_eq_5(f"the power in 1/i^K must be 0 or more, not {self.power:g}")
        if self.listed is not None:
            _check_listed(np.array(self.listed))

    @classmethod
    def geometric(cls, ratio: float) -> Self:
        """λᵢ = ratio^(i−1)."""
        return cls(0.0, ratio)

    @classmethod
    def power_law(cls, power: float) -> Self:
        """λᵢ = 1 / i^power."""
        return cls(power=power)

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        """λ₁, λ₂, … as listed. The last value holds for all later votes."""
        return cls(listed=tuple(np.asarray(values, dtype=float).ravel().tolist()))

    def at(self, position: ArrayLike) -> Floats:
        """λ at positions that count from 1, which need not be whole."""
        place = np.asarray(position, dtype=float)
        if self.listed is not None:
            return np.asarray(np.interp(place, np.arange(len(self.listed)) + 1, self.listed))
        if self.power is not None:
            return np.asarray(place**-self.power)
        return np.asarray(self.floor + (1 - self.floor) * self.decay ** (place - 1))

    def first(self, n: int) -> Floats:
        """λ₁ … λₙ, read-only."""
        return _first(self, n)

    @property
    def limit(self) -> float:
        """The value that λ falls to."""
        return float(self.at(np.inf))

    @property
    def herds(self) -> bool:
        return self.limit < 1

    def __str__(self) -> str:
        """Text that `parse_schedule` reads back."""
        if self.listed is not None:
            return "list:" + ",".join(f"{value:g}" for value in self.listed)
        if self.power is not None:
            return f"power:{self.power:g}"
        names = (name for name, named in NAMED.items() if named == self)
        return next(names, f"{self.floor:g},{self.decay:g}")


@lru_cache(maxsize=4)
def _first(schedule: Schedule, n: int) -> Floats:
    values = schedule.at(np.arange(1, n + 1))
    values.flags.writeable = False
    return values


def _breaks_eq_5(how: str) -> EvenhandError:
    return EvenhandError(
        f"This herding schedule is impossible: {how}. λ starts at 1, never rises and never"
        " falls below 0 (Equation 5)."
    )


def _check_listed(values: Floats) -> None:
    if not len(values) or values[0] != 1:
        raise _breaks_eq_5("its first value must be 1, since the first voter sees no other vote")
    wrong = np.flatnonzero(~((values[1:] >= 0) & (values[1:] <= values[:-1])))
    if len(wrong):
        k = wrong[0] + 1
        raise _breaks_eq_5(f"value {k + 1} is {values[k]:g}, after {values[k - 1]:g}")


NAMED = {"none": Schedule(), "weak": Schedule(0.6, 0.9), "strong": Schedule(0.1, 0.95)}
type ScheduleLike = Schedule | str | Sequence[float] | Floats


def parse_schedule(given: ScheduleLike) -> Schedule:
    """Read none, weak, strong, `A,B`, `geometric:C`, `power:K`, `list:1,0.8,…` or an array."""
    if isinstance(given, Schedule):
        return given
    if not isinstance(given, str):
        return Schedule.of(given)
    text = given.strip().lower()
    if text in NAMED:
        return NAMED[text]
    kind, _, rest = text.rpartition(":")
    try:
        numbers = [float(part) for part in rest.split(",")]
    except ValueError:
        numbers = []
    match kind.strip(), numbers:
        case "", [floor, decay]:
            return Schedule(floor, decay)
        case "geometric", [ratio]:
            return Schedule.geometric(ratio)
        case "power", [power]:
            return Schedule.power_law(power)
        case ("list", [_, *_]) | ("", [_, _, _, *_]):
            return Schedule.of(numbers)
    raise EvenhandError(f"Unknown herding schedule {given!r}. Give {_FORMS}.")
