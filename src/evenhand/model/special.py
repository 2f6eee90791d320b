"""The exponential and the normal curve in float32, written so that loops over them vectorise.

Numba's cache does not notice edits to this file in the kernels that inline it: run `make clean`.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from evenhand.compiled import inline

# A bare literal would widen the arithmetic around it to float64.
single: Any = np.float32
ZERO, HALF, ONE, TWO = single(0), single(0.5), single(1), single(2)
TINY = single(1e-30)
FAR = single(11)  # standard deviations beyond which the normal curve counts as zero

_MILLS_SCALE = single(0.3)


def _mills_polynomial() -> tuple[Any, ...]:
    """Fit tail(x) / density(x) as t * polynomial(t), with t = 1 / (1 + 0.3 x)."""
    t = 0.6 + 0.4 * np.cos(np.linspace(0, np.pi, 40))
    x = (1 / t - 1) / float(_MILLS_SCALE)
    ratio = [math.erfc(z / math.sqrt(2)) * math.exp(z * z / 2) * math.sqrt(math.pi / 2) for z in x]
    return tuple(single(c) for c in np.polyfit(t, ratio / t, 7))


_M0, _M1, _M2, _M3, _M4, _M5, _M6, _M7 = _mills_polynomial()


@intrinsic  # type: ignore[untyped-decorator]
def _power_of_two(context: Any, exponent: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(32)
        biased = builder.add(builder.fptosi(arguments[0], word), word(127))
        return builder.bitcast(builder.shl(biased, word(23)), ir.FloatType())

    return types.float32(types.float32), build


@inline
def exp(x: float) -> float:
    """e**x to about six digits, held within e**±80."""
    twos = min(max(x, single(-80)), single(80)) * single(1 / math.log(2))
    whole = np.floor(twos + HALF)
    r = (twos - whole) * single(math.log(2))
    series = single(1 / 24) + r * (single(1 / 120) + r * single(1 / 720))
    series = ONE + r * (ONE + r * (HALF + r * (single(1 / 6) + r * series)))
    return series * _power_of_two(whole)  # type: ignore[no-any-return]


@inline
def density_and_tail(x: float) -> tuple[float, float]:
    """The normal density at x, and the area beyond |x|, accurate in the far tail too."""
    density = exp(-HALF * x * x) * single(1 / math.sqrt(2 * math.pi))
    t = ONE / (ONE + _MILLS_SCALE * abs(x))
    mills = ((((((_M0 * t + _M1) * t + _M2) * t + _M3) * t + _M4) * t + _M5) * t + _M6) * t + _M7
    return density, density * mills * t


@inline
def density_and_below(x: float) -> tuple[float, float]:
    """The normal density at x, and the area below x."""
    density, tail = density_and_tail(min(max(x, -FAR), FAR))
    return density, tail if x < ZERO else ONE - tail
