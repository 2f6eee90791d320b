"""Estimates of p from thumbs in the order they were cast (§5.1).

`votes` is one sequence (n,) or many (..., n). `at` gives the estimate after those numbers of
votes, or after every vote with `at="all"`, along a last axis. The schedule is the one assumed,
which need not be the one that made the votes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike

from evenhand.arrays import Floats, Ints
from evenhand.bandwagon import likelihood
from evenhand.bandwagon.checks import check_share, checked_stops
from evenhand.bandwagon.schedules import ScheduleLike, parse_schedule
from evenhand.compiled import kernel
from evenhand.errors import EvenhandError, check_choice
from evenhand.threads import in_threads, spans

WEIGHT_POWERS = {"uniform": 0, "lambda": 1, "lambda2": 2}
type Weights = str | ArrayLike
# λ = 0 is taken as a limit, so that a vote which the schedule forbids still has a likelihood.
LEAST_LAMBDA = 1e-20
_VOTES_PER_PIECE = 1 << 18
_NODES, _STEPS = 128, 2048  # of the posterior's quadrature, and of its table of quantiles
_NEGLIGIBLE_DROP = 32.0


@dataclass(frozen=True)
class Posterior:
    mean: Floats
    low: Floats
    high: Floats


def sample_mean(votes: ArrayLike, *, at: ArrayLike | None = None) -> Floats:
    """p̄ₙ of Equation 4."""

    def means(run: Ints, stops: Ints) -> Floats:
        ups = np.add.reduceat(run[: stops[-1]], np.append(0, stops[:-1]), dtype=np.int64)
        return np.asarray(np.cumsum(ups) / stops)

    return _each_run(_checked(votes), at, means)


def affine_terms(votes: ArrayLike, schedule: ScheduleLike, *, clip: float = 0.0) -> Floats:
    """r̂ᵢ = p̄ᵢ₋₁ + (rᵢ − p̄ᵢ₋₁)/λᵢ for every vote: Equation 13, with its sign corrected."""
    thumbs = _checked(votes)
    n = thumbs.shape[-1]
    shown = (np.cumsum(thumbs, axis=-1) - thumbs) / np.maximum(np.arange(n), 1)
    _, gain = affine_coefficients(parse_schedule(schedule).first(n), "uniform", clip)
    return np.asarray(shown + gain * (thumbs - shown))


def affine(
    votes: ArrayLike,
    schedule: ScheduleLike,
    weights: Weights = "uniform",
    *,
    clip: float = 0.0,
    at: ArrayLike | None = None,
) -> Floats:
    """Equation 15, which can leave [0, 1]. `weights`: uniform, lambda, lambda2 or one per vote.

    `clip` is the paper's τ: λ is raised to at least that, in the weights too.
    """
    thumbs = _checked(votes)
    lambdas = parse_schedule(schedule).first(thumbs.shape[-1])
    weight, gain = affine_coefficients(lambdas, weights, clip)
    per_up = (weight - gain) / np.maximum(np.arange(len(weight)), 1)
    total = np.cumsum(weight)

    def averages(run: Ints, stops: Ints) -> Floats:
        sums = np.empty(len(stops))
        _affine_sums(run, gain, per_up, stops, sums)
        return np.asarray(sums / total[stops - 1])

    return _each_run(thumbs, at, averages)


def affine_coefficients(lambdas: Floats, weights: Weights, clip: float) -> tuple[Floats, Floats]:
    """ω and ω/λ, such that ω·r̂ = ω·shown + (ω/λ)·(vote − shown)."""
    if not 0 <= clip <= 1:
        raise EvenhandError(f"clip must lie between 0 and 1, not {clip}.")
    lambdas = np.maximum(lambdas, clip)
    if isinstance(weights, str):
        check_choice("weights", weights, WEIGHT_POWERS)
        power = WEIGHT_POWERS[weights]
        if power:
            return lambdas**power, lambdas ** (power - 1)
        weight = np.ones(len(lambdas))
    else:
        weight = np.asarray(weights, dtype=float)
        if weight.shape != lambdas.shape or not np.all((weight > 0) & np.isfinite(weight)):
            raise EvenhandError(f"Give {len(lambdas)} weights, one for each vote, all above 0.")
    if lambdas.min(initial=1) < 1e-150:
        raise EvenhandError(
            "This estimator divides by λ, which this schedule takes to 0. Weight the votes by λ,"
            " clip λ from below, or use the MLE."
        )
    return weight, weight / lambdas


def mle(votes: ArrayLike, schedule: ScheduleLike, *, at: ArrayLike | None = None) -> Floats:
    """The maximum of Equation 17 on [0, 1], ends included."""
    thumbs = _checked(votes)
    lambdas = parse_schedule(schedule).first(thumbs.shape[-1])

    def peaks(run: Ints, stops: Ints) -> Floats:
        offsets = np.empty(stops[-1])
        guess = _offsets(run, lambdas, offsets)
        return likelihood.peaks_along(offsets, stops, guess)

    return _each_run(thumbs, at, peaks)


def posterior(
    votes: ArrayLike,
    schedule: ScheduleLike,
    *,
    confidence: float = 0.95,
    at: ArrayLike | None = None,
) -> Posterior:
    """The mean and central interval of p, from Equation 17 and a uniform prior."""
    check_share("confidence", confidence)
    thumbs = _checked(votes)
    lambdas = parse_schedule(schedule).first(thumbs.shape[-1])

    def summaries(run: Ints, stops: Ints) -> Floats:
        offsets = np.empty(stops[-1])
        _offsets(run, lambdas, offsets)
        peaks = likelihood.peaks_along(offsets, stops)
        # Posteriors within one doubling of the votes are alike enough to share their nodes.
        doublings = np.flatnonzero(np.diff(np.log2(stops).astype(int))) + 1
        groups = zip(np.split(stops, doublings), np.split(peaks, doublings), strict=True)
        return np.concatenate([_summarise(offsets, *group, confidence) for group in groups], axis=1)

    return Posterior(*np.moveaxis(_each_run(thumbs, at, summaries), thumbs.ndim - 1, 0))


def _summarise(offsets: Floats, stops: Ints, peaks: Floats, confidence: float) -> Floats:
    """(3, stops): mean, low and high, by Gauss-Legendre quadrature over where the mass lies."""
    low, high = 1.0, 0.0
    for k in {0, len(stops) - 1}:
        below, above = likelihood.bounds_by_group(
            offsets,
            likelihood.NO_WEIGHTS,
            np.array([0, stops[k]]),
            peaks[[k]],
            np.array([_NEGLIGIBLE_DROP]),
        )[:, 0]
        low = min(low, max(below + peaks.min() - peaks[k], 0))
        high = max(high, min(above + peaks.max() - peaks[k], 1))
    nodes, node_weights, to_cumulative = _quadrature()
    nodes, steps = low + (high - low) * nodes, np.linspace(low, high, _STEPS)
    found = np.empty((3, len(stops)))
    logs = likelihood.log_likelihood_along(offsets, stops, nodes)
    for block in spans(len(stops), 1024):
        density = np.exp(logs[block] - logs[block].max(axis=1, keepdims=True))
        density /= (density @ node_weights)[:, None]
        found[0, block] = density @ (node_weights * nodes)
        tails = [(1 - confidence) / 2, (1 + confidence) / 2]
        found[1:, block] = np.transpose(
            [np.interp(tails, c, steps) for c in density @ to_cumulative]
        )
    return found


@cache
def _quadrature() -> tuple[Floats, Floats, Floats]:
    """Nodes and weights on [0, 1], and the matrix from a density there to its running integral."""
    nodes, weights = legendre.leggauss(_NODES)
    series = legendre.legvander(nodes, _NODES - 1).T * weights * (np.arange(_NODES)[:, None] + 0.5)
    integrals = legendre.legvander(np.linspace(-1, 1, _STEPS), _NODES) @ legendre.legint(
        series, lbnd=-1
    )
    return (nodes + 1) / 2, weights / 2, integrals.T / 2


def _checked(votes: ArrayLike) -> Ints:
    try:
        given = np.asarray(votes)
    except ValueError as error:
        raise EvenhandError("Sequences of votes given together must be equally long.") from error
    if not given.ndim or not given.size:
        raise EvenhandError("Give a sequence of at least one vote.")
    thumbs = given.max() <= 1 if given.dtype == np.uint8 else np.all((given == 0) | (given == 1))
    if not thumbs:
        raise EvenhandError("These estimators take thumbs: every vote must be 0 or 1.")
    return np.ascontiguousarray(given, np.uint8)


def _each_run(
    thumbs: Ints, at: ArrayLike | None, estimate: Callable[[Ints, Ints], Floats]
) -> Floats:
    """Apply `estimate(run, ascending stops)`, whose last axis is the stops, to every sequence."""
    n = thumbs.shape[-1]
    runs = thumbs.reshape(-1, n)
    if at is None:
        stops, asked = np.array([n]), np.array(0)
    elif isinstance(at, str):
        check_choice("value for at", at, ["all"])
        stops, asked = np.arange(1, n + 1), np.arange(n)
    else:
        stops, asked = np.unique(checked_stops(at), return_inverse=True)
        if stops[-1] > n:
            raise EvenhandError(f"Cannot estimate after {stops[-1]} votes: there are only {n}.")
    if thumbs.ndim == 1:
        return estimate(runs[0], stops).take(asked, axis=-1)
    pieces = spans(len(runs), max(_VOTES_PER_PIECE // n, 1))
    parts = in_threads(lambda piece: [estimate(run, stops) for run in runs[piece]], pieces)
    found = np.concatenate(list(parts))
    return found.reshape(*thumbs.shape[:-1], *found.shape[1:]).take(asked, axis=-1)


@kernel
def _affine_sums(run: Ints, gain: Floats, per_up: Floats, stops: Ints, sums: Floats) -> None:
    done, ups, total = 0, 0, 0.0
    for k in range(len(stops)):
        votes, gains, pulls = run[done : stops[k]], gain[done:], per_up[done:]
        for i in range(len(votes)):
            total += gains[i] * votes[i] + pulls[i] * ups
            ups += int(votes[i])
        done, sums[k] = stops[k], total


@kernel
def _offsets(run: Ints, lambdas: Floats, offsets: Floats) -> float:
    """Write each vote's chance as ±λ·(p + offset). Returns the λ²-weighted affine estimate."""
    ups = 0
    for i in range(len(offsets)):
        offsets[i] = ups
        ups += int(run[i])
    total = weight = 0.0
    for i in range(len(offsets)):
        kept, down, before = max(lambdas[i], LEAST_LAMBDA), 1.0 - run[i], max(float(i), 1.0)
        pull = (1 - kept) / (kept * before)
        total += kept * kept * (run[i] / kept - pull * offsets[i])
        weight += kept * kept
        offsets[i] = pull * (offsets[i] - down * before) - down
    return total / weight
