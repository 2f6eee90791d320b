"""Likelihoods of the form Π |x + offset|^weight, for x between 0 and 1.

A vote's chance under Equation 4 is linear in p, and also in λ. So Equations 17 and 18 both have
this form, with offsets that are at least 0 or at most −1, and their logarithm is concave.
"""

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.compiled import inline, kernel

_EDGE = 1e-13  # how near to 0 and 1 the likelihood is evaluated
# The slope is kept as a power series about an anchor, so that a new vote costs the same however
# many came before. Within this part of the way to the nearer end, it is exact to about 1e-11.
_TERMS, _REACH = 10, 0.1
_BLOCK = 512
_SCRATCH = 2 * _BLOCK + _TERMS
_FACTORS_PER_LOG = 16  # few enough that their product cannot underflow
NO_WEIGHTS = np.empty(0)


def peaks_along(offsets: Floats, stops: Ints, guess: float = 0.5) -> Floats:
    """The maximum for each `offsets[:stop]`. Stops ascend."""
    found = np.empty(len(stops))
    _follow_peak(offsets, NO_WEIGHTS, stops, guess, np.empty(_SCRATCH), found)
    return found


def peaks_by_group(offsets: Floats, weights: Floats, starts: Ints) -> Floats:
    """The maximum for each `offsets[starts[k] : starts[k + 1]]`; NaN for an empty group."""
    found = np.full(len(starts) - 1, np.nan)
    _group_peaks(offsets, weights, starts, np.diff(starts), np.empty(_SCRATCH), found)
    return found


def bounds_by_group(
    offsets: Floats, weights: Floats, starts: Ints, peaks: Floats, drops: Floats
) -> Floats:
    """(2, groups): where the log-likelihood lies `drops` below its peak, or else 0 or 1."""
    found = np.full((2, len(peaks)), np.nan)
    _group_bounds(offsets, weights, starts, peaks, drops, found)
    return found


def log_likelihood_along(offsets: Floats, stops: Ints, nodes: Floats) -> Floats:
    """(stops, nodes): the log-likelihood of each `offsets[:stop]`, up to a constant by row."""
    found = np.empty((len(stops), len(nodes)))
    _multiply_out(offsets, stops, nodes, np.ones(len(nodes)), np.zeros(len(nodes)), found)
    return found


@kernel
def _add_powers(
    offsets: Floats, weights: Floats, first: int, end: int, anchor: float, scratch: Floats
) -> None:
    """Add Σ weight / (anchor + offset)^k, for k = 1 … _TERMS, to the front of `scratch`."""
    base, power = scratch[_TERMS : _TERMS + _BLOCK], scratch[_TERMS + _BLOCK :]
    for start in range(first, end, _BLOCK):
        size, block = min(_BLOCK, end - start), offsets[start:]
        for i in range(size):
            base[i] = 1 / (anchor + block[i])
        for i in range(size):
            power[i] = weights[start + i] if len(weights) else 1.0
        for k in range(0, _TERMS, 2):
            odd = even = 0.0
            for i in range(size):
                term = power[i] * base[i]
                power[i] = term * base[i]
                odd += term
                even += term * base[i]
            scratch[k] += odd
            scratch[k + 1] += even


@inline
def _series_root(sums: Floats, reach: float) -> float:
    """How far from the anchor the slope is 0. Beyond `reach`, only a Newton step toward it."""
    shift = sums[0] / sums[1]
    for _ in range(8):
        if abs(shift) > reach:
            break
        slope = bend = 0.0
        for k in range(_TERMS - 1, -1, -1):
            bend = slope - bend * shift
            slope = sums[k] - slope * shift
        shift += slope / bend
        if abs(slope / bend) < 1e-8 * reach:
            break
    return float(shift)


@kernel
def _follow_peak(
    offsets: Floats, weights: Floats, stops: Ints, guess: float, scratch: Floats, found: Floats
) -> None:
    anchor = min(max(guess, 0.02), 0.98)
    summed = ends_summed = np.int64(0)
    slope_at_0 = slope_at_1 = 0.0
    for k in range(len(stops)):
        stop, low, high = stops[k], 0.0, 1.0
        for _ in range(200):
            if summed == 0:
                for term in range(_TERMS):
                    scratch[term] = 0.0
            _add_powers(offsets, weights, int(summed), stop, anchor, scratch)
            summed = stop
            reach = _REACH * min(anchor, 1 - anchor)
            shift = _series_root(scratch, reach)
            found[k] = anchor + shift
            if abs(shift) <= reach:
                break
            if not 0.1 < found[k] < 0.9:  # the maximum may lie at an end
                for i in range(ends_summed, stop):
                    weight = weights[i] if len(weights) else 1.0
                    slope_at_0 += weight / (offsets[i] + _EDGE)
                    slope_at_1 += weight / (offsets[i] + (1 - _EDGE))
                ends_summed = stop
                if slope_at_0 <= 0 or slope_at_1 >= 0:
                    found[k] = 0.0 if slope_at_0 <= 0 else 1.0
                    break
            low, high = (anchor, high) if scratch[0] > 0 else (low, anchor)
            anchor = found[k] if low < found[k] < high else (low + high) / 2
            summed = np.int64(0)


@kernel
def _group_peaks(
    offsets: Floats, weights: Floats, starts: Ints, sizes: Ints, scratch: Floats, found: Floats
) -> None:
    for k in range(len(sizes)):
        if sizes[k]:
            first, one = starts[k], slice(k, k + 1)
            _follow_peak(offsets[first:], weights[first:], sizes[one], 0.5, scratch, found[one])


@kernel
def _group_bounds(
    offsets: Floats, weights: Floats, starts: Ints, peaks: Floats, drops: Floats, found: Floats
) -> None:
    for k in range(len(peaks)):
        if starts[k] == starts[k + 1]:
            continue
        peak = min(max(peaks[k], _EDGE), 1 - _EDGE)
        for side in range(2):
            # Newton's method on the root of the drop, which is nearly linear, within a bracket.
            inner, outer = peak, 1 - _EDGE if side else _EDGE
            x = outer
            for attempt in range(100):
                fall = slope = 0.0
                for i in range(starts[k], starts[k + 1]):
                    weight = weights[i] if len(weights) else 1.0
                    fall -= weight * np.log((x + offsets[i]) / (peak + offsets[i]))
                    slope -= weight / (x + offsets[i])
                if attempt == 0 and fall <= drops[k]:
                    x = float(side)
                    break
                inner, outer = (x, outer) if fall < drops[k] else (inner, x)
                if abs(fall - drops[k]) < 1e-7 * drops[k] or abs(outer - inner) < 1e-12:
                    break
                x -= 2 * (fall - np.sqrt(fall * drops[k])) / slope
                if attempt == 0 or not (x - inner) * (x - outer) < 0:
                    x = (inner + outer) / 2
            found[side, k] = x


@kernel
def _multiply_out(
    offsets: Floats, stops: Ints, nodes: Floats, product: Floats, total: Floats, found: Floats
) -> None:
    done = 0
    for k in range(len(stops)):
        while done < stops[k]:
            offset = offsets[done]
            scale = 1 / (offset + 0.5)
            for node in range(len(nodes)):
                product[node] *= (nodes[node] + offset) * scale
            done += 1
            if done % _FACTORS_PER_LOG == 0 or done == stops[k]:
                for node in range(len(nodes)):
                    total[node] += np.log(product[node])
                    product[node] = 1.0
        for node in range(len(nodes)):
            found[k, node] = total[node]
