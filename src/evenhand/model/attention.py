"""Fading attention: answers grow noisier along a questionnaire, for some raters more than others.

    log noise = the rater's + the item's + curve(position) + the rater's fade * place(position)

The place runs from -1/2 to 1/2, by the share of the log's votes that come earlier. The curve is
a random walk over the places, so it can drop after the first question or rise all the way.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.model.forecast import Forecast
from evenhand.model.link import Feeling, Link
from evenhand.model.shards import NOISE, Shard
from evenhand.model.solver import Model
from evenhand.model.stages import Finding, Survey
from evenhand.model.variances import Support, marginal, square_sum
from evenhand.votes.table import VoteLog

# Whole positions up to 16 get a bin each; later ones share bins that are 6% wide.
_PER_UNIT, _REACH = 16, 255
_UNKNOWN = 2 * _REACH + 1
_ROUNDS = 4
_CURVE_SDS = 0.05 * 1.5 ** np.arange(10)
_CONVINCING_CURVE = 3.0  # the logarithm of a Bayes factor
_CONVINCING_FADES = 3.0  # standard errors
_LEAST_SD = 0.1  # of fades, or of the curve from end to end: less would change no score
_MOST_FADE = 4.0


@dataclass(frozen=True)
class Attention(Finding):
    """Arrays by bin of position. The last bin is for votes without one."""

    place: Floats
    curve: Floats
    fade_variance: float
    level: float = 0.0  # taken off every blur, so that a rater's noise is that of an average vote

    @property
    def growth(self) -> float:
        """The noise at the last position, as a multiple of that at the first."""
        return float(np.exp(self.curve[self.place.argmax()] - self.curve[self.place.argmin()]))

    def terms(self) -> tuple[str, ...]:
        return ("attention",)

    def facts(self, log: VoteLog) -> dict[str, Any]:
        return {"last_noise_over_first": self.growth, "fade_sd": self.fade_variance**0.5}

    def sentences(self, log: VoteLog) -> list[str]:
        differ = ", and raters differ in that" if self.fade_variance else ""
        return [f"The last answers are {self.growth:.2f} times as noisy as the first{differ}."]


class _Answers(NamedTuple):
    """A shard's votes, with the feelings that were forecast before any blur."""

    shard: Shard
    feeling: Feeling
    bin: Ints
    fade: Floats  # by rater


def screen(model: Model, survey: Survey) -> tuple[Model, Finding | None]:
    if "attention" not in model.wanted:
        return model, None
    answers = model.shards.beside(survey.forecasts).map(_answers, model.items.noise)
    votes = answers.total(_votes_by_bin)
    place = np.zeros(len(votes))
    place[:-1] = (np.cumsum(votes[:-1]) - votes[:-1] / 2) / np.maximum(votes[:-1].sum(), 1e-9) - 0.5
    place[votes == 0] = 0
    found = Attention(place, np.zeros(len(votes)), 0.0)
    for _ in range(_ROUNDS):
        answers, sums = answers.advance(_improved, found, model.link)
        by_bin, of_fades = sums
        fades = Support.of(found.fade_variance, *of_fades)
        differ = model.census.returning and fades.variance > max(
            _CONVINCING_FADES * fades.error, _LEAST_SD**2
        )
        variance = min(fades.variance, _MOST_FADE) if differ else 0.0
        found = Attention(place, _better_curve(found, *by_bin), float(variance))
        if not (found.curve.any() or found.fade_variance):
            return replace(model, shards=model.shards.map(_unblurred)), None
    found = replace(found, level=float(np.log(answers.total(_noise_sum, found) / votes.sum())))
    return replace(model, shards=answers.map(_blurred, found)), found


def with_attention(shard: Shard, forecast: Forecast, found: Attention, model: Model) -> Shard:
    """Redo one shard's blur under an earlier finding."""
    answers = _answers((shard, forecast), model.items.noise)
    for _ in range(_ROUNDS - 1):
        answers, _sums = _improved(answers, found, model.link)
    return _blurred(answers, found)


def fades_of(shard: Shard, found: Attention) -> Floats:
    """By rater: the rise in log noise from the first place to the last."""
    bins, place = _bins(shard), found.place
    own = np.zeros(shard.n_raters)
    if shard.blur is not None and found.fade_variance:
        reach = _centred_places(shard, bins, found)
        along = shard.per_rater(reach * (shard.blur - found.curve[bins]))
        own = along / (shard.per_rater(reach * reach) + 1e-6)
    return own + np.log(found.growth) / max(np.ptp(place), 1e-9)  # type: ignore[no-any-return]


def _bins(shard: Shard) -> Ints:
    assert shard.votes.position is not None
    fine = np.clip(np.rint(_PER_UNIT * np.arcsinh(shard.votes.position)), -_REACH, _REACH)
    return np.nan_to_num(fine + _REACH, nan=_UNKNOWN).astype(np.intp)  # type: ignore[no-any-return]


def _centred_places(shard: Shard, bins: Ints, found: Attention) -> Floats:
    """Around each rater's own average, since the level of their noise is fitted elsewhere."""
    place = found.place.astype(np.float32)[bins]
    usual = shard.per_rater(place) / np.diff(shard.starts)
    return place - shard.per_vote(usual.astype(np.float32))  # type: ignore[no-any-return]


def _answers(pair: tuple[Shard, Forecast], item_noise: Floats) -> _Answers:
    shard, forecast = pair
    log_noise = shard.per_vote(shard.traits[:, NOISE]) + item_noise[shard.votes.item]
    noise = np.exp(2 * log_noise)
    blurred = noise if shard.blur is None else noise * np.exp(2 * shard.blur)
    feeling = Feeling(forecast.mean, np.maximum(forecast.variance - blurred, 0), noise)
    return _Answers(shard, feeling, _bins(shard), np.zeros(shard.n_raters))


def _votes_by_bin(answers: _Answers) -> Floats:
    return np.asarray(np.bincount(answers.bin, answers.shard.weight, _UNKNOWN + 1), np.float64)


def _blur(answers: _Answers, found: Attention) -> Floats:
    blur = (found.curve - found.level).astype(np.float32)[answers.bin]
    if found.fade_variance:
        reach = _centred_places(answers.shard, answers.bin, found)
        blur += answers.shard.per_vote(answers.fade.astype(np.float32)) * reach
    return blur


def _improved(
    answers: _Answers, found: Attention, link: Link
) -> tuple[_Answers, tuple[Floats, Floats]]:
    """A Newton step on the raters' fades, and the sums for one on the curve and their variance."""
    shard, (mean, doubt, noise) = answers.shard, answers.feeling
    noise = noise * np.exp(2 * _blur(answers, found))
    surprise, _ = link.surprise(shard.level, Feeling(mean, doubt, noise), shard.weight)
    by_noise = noise / (doubt + noise)
    gradient = shard.weight * surprise.stretch * by_noise
    # Each of these two measures of information can be far too small where the other is not.
    information = shard.weight * (surprise.stiffness + surprise.stretch**2) / 2 * by_noise**2
    by_bin = [np.bincount(answers.bin, sums, _UNKNOWN + 1) for sums in (gradient, information)]

    reach = _centred_places(shard, answers.bin, found)
    precision = shard.per_rater(information * reach * reach)
    said = shard.per_rater(gradient * reach) + precision * answers.fade * bool(found.fade_variance)
    slope, firmness = marginal(precision, said, found.fade_variance)
    fade = np.clip(found.fade_variance * slope, -_MOST_FADE, _MOST_FADE)
    of_fades = [square_sum(slope), firmness.sum(), square_sum(firmness)]
    return answers._replace(fade=fade), (np.array(by_bin), np.array(of_fades))


def _better_curve(found: Attention, gradient: Floats, information: Floats) -> Floats:
    """The posterior mean under the likeliest size of walk, or zeros if none is convincing."""
    curve, used = np.zeros(len(gradient)), np.flatnonzero(information[:-1] > 1e-6)
    if len(used) < 2:
        return curve
    place, precision = found.place[used], information[used]
    said = gradient[used] + precision * found.curve[used]
    said -= precision * said.sum() / precision.sum()
    centring = np.eye(len(used)) - precision / precision.sum()
    walk = np.outer(place, place) + np.minimum.outer(place, place) / 4
    root = np.sqrt(precision)
    sizes, axes = np.linalg.eigh(root[:, None] * (centring @ walk @ centring.T) * root)
    along, signal = axes.T @ (said / root), np.outer(_CURVE_SDS**2, np.maximum(sizes, 0))
    evidence = np.sum(along**2 * signal / (1 + signal) - np.log1p(signal), axis=1) / 2
    best = signal[evidence.argmax()]
    curve[used] = np.clip(axes @ (along * best / (1 + best)) / root, -1.5, 1.5)
    return curve * (evidence.max() > _CONVINCING_CURVE and np.ptp(curve) > _LEAST_SD)


def _noise_sum(answers: _Answers, found: Attention) -> float:
    return float(np.sum(answers.shard.weight * np.exp(_blur(answers, found)), dtype=np.float64))


def _blurred(answers: _Answers, found: Attention) -> Shard:
    return replace(answers.shard, blur=_blur(answers, found))


def _unblurred(shard: Shard) -> Shard:
    return replace(shard, blur=None)
