"""Names for the array types that cross module borders, and a typed `bincount`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]


def sums_by(codes: Ints, values: NDArray[Any], length: int = 0) -> Floats:
    """The sum of the values for each code. Unlike `bincount`, it gives floats even for none."""
    return np.bincount(codes, values, length).astype(np.float64, copy=False)
