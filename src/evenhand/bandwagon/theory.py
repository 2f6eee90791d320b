"""What the process implies, without simulation (§4 and the appendix)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import integrate, special

from evenhand.arrays import Floats, Ints
from evenhand.bandwagon.checks import check_count, check_share, checked_stops
from evenhand.bandwagon.estimators import Weights, affine_coefficients
from evenhand.bandwagon.schedules import Schedule, ScheduleLike, parse_schedule
from evenhand.compiled import kernel
from evenhand.errors import EvenhandError

# Votes are followed one by one this far, and then in batches that grow by this factor.
EXACT_VOTES, _GROWTH = 1 << 20, 1.0001
MOST_VOTES = 10**15


def horizon(most: int) -> Ints:
    """The numbers of votes, up to `most`, at which the recursions are evaluated."""
    single = np.arange(1, min(most, EXACT_VOTES) + 1)
    if most <= EXACT_VOTES:
        return single
    batches = math.ceil(math.log(most / EXACT_VOTES, _GROWTH))
    later = np.geomspace(EXACT_VOTES, most, batches + 1)[1:-1].astype(np.int64)
    return np.concatenate([single, later, [most]])


def mean_variance(schedule: ScheduleLike, p: float, n: ArrayLike) -> Floats:
    """The variance of the sample mean after n votes (Theorem A.4)."""
    return affine_variance(schedule, p, n, assumed=Schedule())


def affine_variance(
    schedule: ScheduleLike,
    p: float,
    n: ArrayLike,
    weights: Weights = "uniform",
    *,
    assumed: ScheduleLike | None = None,
    clip: float = 0.0,
) -> Floats:
    """The variance of the affine estimator after n votes (Equation 16).

    It also holds where λ is clipped or wrongly `assumed`, which Equation 16 does not cover. It is
    exact up to 2²⁰ votes, and good to about four digits beyond.
    """
    check_share("p", p)
    stops, true = checked_stops(n), parse_schedule(schedule)
    counts = horizon(int(stops.max())) if isinstance(weights, str) else _one_by_one(weights, stops)
    used = true if assumed is None else parse_schedule(assumed)
    weight, gain = affine_coefficients(used.at(counts), weights, clip)
    variance = np.empty(len(counts))
    _propagate(counts, true.at(counts), weight, gain, variance)
    return p * (1 - p) * np.interp(stops, counts, variance)


def _one_by_one(weights: ArrayLike, stops: Ints) -> Ints:
    if np.size(weights) < stops.max():
        raise EvenhandError(f"Give {stops.max()} weights, one for each vote.")
    return np.arange(1, np.size(weights) + 1)


@kernel
def _propagate(
    counts: Ints, lambdas: Floats, weight: Floats, gain: Floats, variance: Floats
) -> None:
    """Carry the covariance of the sample mean's error and the estimator's, for p(1 − p) = 1."""
    of_mean = of_sum = between = total = 0.0
    before = 0
    for k in range(len(counts)):
        n, batch, kept = counts[k], counts[k] - before, lambdas[k]
        # A vote's error is (1 − λ) times the mean's, plus a surprise that is new.
        surprise = batch * (1 - (1 - kept) ** 2 * of_mean)
        stays = 1 - batch * kept / n
        leaks = batch * (weight[k] - gain[k] * kept)
        if abs(leaks) < 1e-14 * batch * weight[k]:  # rounding, where λ is the true one
            leaks = 0.0
        of_sum += 2 * leaks * between + leaks**2 * of_mean + gain[k] ** 2 * surprise
        between = stays * (between + leaks * of_mean) + gain[k] * surprise / n
        of_mean = stays**2 * of_mean + surprise / n / n
        total += batch * weight[k]
        variance[k], before = of_sum / total**2, n


def limit_variance(schedule: ScheduleLike, p: float) -> float:
    """What the sample mean's variance levels off at (Theorem A.5)."""
    check_share("p", p)
    schedule = parse_schedule(schedule)
    if schedule.limit > 0:
        return 0.0
    n = max(EXACT_VOTES, len(schedule.listed or ()))
    # The rest of the product depends on Σλᵢ/i beyond n, here as an integral.
    if schedule.power:
        rest = (n + 1) ** -schedule.power / schedule.power
    elif schedule.listed is None and schedule.decay > 0:
        rest = special.exp1(-n * math.log(schedule.decay))
    else:
        rest = 0.0
    variance = float(mean_variance(schedule, p, n))
    return (variance + (p * (1 - p) - variance) / (n + 1)) * math.exp(-2 * rest)


def conditional_mean_bias(schedule: ScheduleLike, error: float, m: int, n: ArrayLike) -> Floats:
    """E[p̄ₙ − p] for n ≥ m, given that p̄ₘ − p = `error` (Equation 10, Proposition A.7)."""
    check_count("m", m)
    stops = checked_stops(n)
    if stops.min() < m:
        raise EvenhandError(f"Given the mean of {m} votes, only later ones have a bias.")
    later = np.arange(m + 1, stops.max() + 1)
    left = np.cumprod(np.append(1, 1 - parse_schedule(schedule).at(later) / later))
    return np.asarray(error * left[stops - m])


def conditional_vote_bias(
    schedule: ScheduleLike,
    error: float,
    m: int,
    n: ArrayLike,
    *,
    assumed: ScheduleLike = "none",
) -> Floats:
    """E[rₙ − p] for n > m, given that p̄ₘ − p = `error` (Equation 11).

    With `assumed`, the same for r̂ₙ computed under that schedule (Equation 23).
    """
    stops = checked_stops(n)
    if stops.min() <= m:
        raise EvenhandError(f"Given the mean of {m} votes, only later ones have a bias.")
    _, gain = affine_coefficients(parse_schedule(assumed).at(stops.ravel()), "uniform", 0)
    left = 1 - parse_schedule(schedule).at(stops) * gain.reshape(stops.shape)
    return np.asarray(left * conditional_mean_bias(schedule, error, m, stops - 1))


def lerch_bound(ratio: float, p: float) -> float:
    """The least that E|p̄ₙ − p| can level off at under λᵢ = ratio^(i−1) (Equation 9)."""
    check_share("ratio", ratio)
    check_share("p", p)
    exponent = ratio * _lerch(ratio, 1) + ratio**2 * _lerch(ratio**2, 2)
    return 2 * p * (1 - p) * math.exp(-exponent)


def _lerch(z: float, s: int) -> float:
    """φ(z, s, 2) for s = 1 or 2, by its integral, since the series is slow near z = 1."""

    def integrand(log_t: float) -> float:
        t = math.exp(log_t)
        return t**s * math.exp(-2 * t) / (1 - z - z * math.expm1(-t))

    return float(integrate.quad(integrand, -70, 4, points=[-30, -10, -2], limit=200)[0])


def guaranteed_votes(
    schedule: ScheduleLike, error: float, confidence: float = 0.95, weights: Weights = "uniform"
) -> int | None:
    """The fewest votes for which Theorem A.14 puts the affine estimator within ±`error`.

    It holds for every p. None if no number up to 10¹⁵, or up to the weights given, will do.
    """
    check_share("error", error)
    check_share("confidence", confidence)
    counts = horizon(MOST_VOTES) if isinstance(weights, str) else np.arange(np.size(weights)) + 1
    # By the time λ is this small, its terms have long put the bound out of reach.
    weight, gain = affine_coefficients(parse_schedule(schedule).at(counts), weights, 1e-100)
    batch = np.diff(counts, prepend=0)
    needed = math.log(2 / (1 - confidence)) / (2 * error**2) * np.cumsum(batch * gain**2)
    enough = np.cumsum(batch * weight) ** 2 >= needed
    return int(counts[enough.argmax()]) if enough.any() else None


@dataclass(frozen=True)
class Consistency:
    """Which estimators close in on p as votes accumulate, and what each criterion says."""

    floor_above_zero: bool  # Equation 6: enough for the sample mean
    squares_diverge: bool  # Equation 8: needed by the sample mean; enough for weights λ²
    mean: bool  # the exact condition: Σλᵢ/i diverges
    affine: bool  # guaranteed by Corollary A.15: Σ1/λᵢ² grows slower than n²
    affine_weighted: bool  # guaranteed by Corollary A.15: (Σλᵢ)² grows faster than n

    def __str__(self) -> str:
        if self.mean:
            return "λ stays above 0, so every estimator converges to the truth (Equation 6)."
        mean = "The sample mean never converges to the truth, since Σλ/i is finite."
        if self.affine:
            return f"{mean} The affine estimators do (Corollary A.15)."
        if self.squares_diverge:
            return f"{mean} The affine estimator with weights λ² does, very slowly."
        return f"{mean} Nor does any affine estimator, since Σλ² is finite too (Equation 8)."


def consistency(schedule: ScheduleLike) -> Consistency:
    """Decide by the schedule's tail. A listed schedule keeps its last value for ever."""
    schedule = parse_schedule(schedule)
    floored = schedule.limit > 0
    # Every tail falls like 1/i^power, where a floor counts as 0 and a geometric fall as infinite.
    power = 0.0 if floored else schedule.power or math.inf
    return Consistency(floored, power <= 0.5, power == 0, power < 0.5, power < 0.5)
