"""One pass of expectation propagation over a shard.

    feeling = offset + spread * quality + shift + noise

Each vote is compared with what everything else predicts for it (its cavity), and the surprise
becomes that vote's new sites. Raters are settled inside the shard; items get sums.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.compiled import fetch_ahead, kernel
from evenhand.model import raters, swayed
from evenhand.model.expected import ExpectedVotes
from evenhand.model.link import Feeling, Link, Surprise
from evenhand.model.parts import add
from evenhand.model.raters import RaterPrior, RaterSums
from evenhand.model.shards import (
    NOISE,
    OFFSET,
    OFFSET_SPREAD_COV,
    OFFSET_VAR,
    SPREAD,
    SPREAD_VAR,
    Shard,
)
from evenhand.model.special import ONE, TWO, ZERO, exp, single

_LEAST_LEFT = single(1e-4)  # of a precision, after one vote's part is taken out


@dataclass(frozen=True)
class Broadcast:
    """All that a shard needs to know of the rest of the log."""

    link: Link
    raters: RaterPrior
    # (items, 4) float32: the posterior's precision and precision * mean, the logarithm of the
    # item's own noise, and the least precision that a cavity can have.
    items: Floats
    expected: ExpectedVotes
    step: float = 1.0  # how far sites move toward their new values


class Sums(NamedTuple):
    # (items, 4): precision and precision * mean of quality; information and gradient of log noise
    items: Floats
    raters: RaterSums
    link: Floats


class Cavity(NamedTuple):
    """What the rest of the log says about each vote, one float32 entry per vote."""

    quality: Floats
    quality_doubt: Floats
    spread: Floats  # the rater's
    lever: Floats  # half the derivative of the feeling's doubt in the quality
    feeling: Feeling


def sweep(shard: Shard, known: Broadcast, spent: bool = False) -> tuple[Shard, Sums]:
    """`spent` says that nobody will read this shard again, so its memory can be used anew."""
    sites = shard.sites if spent else np.empty_like(shard.sites)
    scale_sites = np.empty_like(shard.scale_sites)
    traits = np.empty_like(shard.traits)
    item_sums = np.zeros((len(known.items), 4))
    other_sums = None
    for who, rows in shard.blocks():
        cavity, rater_sums = cavities(shard, known, who, rows, traits[who])
        weight = shard.weight[rows]
        found, link_sums = surprise(shard, known, rows, cavity.feeling)
        kept = (1 - known.step) * shard.sites[:, rows] if known.step < 1 else None
        felt_precision, felt_shift, precision, shift = sites[:, rows]
        _felt_sites(*cavity.feeling[:2], found.slope, found.curvature, felt_precision, felt_shift)
        _quality_sites(*cavity[:4], found.slope, found.curvature, precision, shift)
        if shard.shift is not None:
            felt_shift -= felt_precision * shard.shift[rows]
        if kept is not None:
            sites[:, rows] = kept + known.step * sites[:, rows]
        starts = shard.starts[who.start : who.stop + 1] - rows.start
        by_noise, by_spread = _scale_slopes(cavity)
        # Each of these two measures of information can be far too small where the other is not.
        stiffness = weight * (found.stiffness + found.stretch**2) / 2
        stretch = weight * found.stretch
        _sum_by_rater(
            starts, stretch, stiffness, by_noise, by_spread, traits[who], scale_sites[who]
        )
        item = shard.votes.item[rows]
        _sum_by_item(item, weight, precision, shift, stretch, stiffness, by_noise, item_sums)
        block_sums = rater_sums, link_sums
        other_sums = block_sums if other_sums is None else add(other_sums, block_sums)
    assert other_sums is not None
    if known.step < 1:
        scale_sites += (1 - known.step) * (shard.scale_sites - scale_sites)
    swept = replace(shard, sites=sites, scale_sites=scale_sites, traits=traits)
    return swept, Sums(item_sums, *other_sums)


def surprise(
    shard: Shard, known: Broadcast, rows: slice, feeling: Feeling
) -> tuple[Surprise, Floats]:
    if shard.own is not None:
        return swayed.surprise(shard, rows, feeling, known.expected)
    return known.link.surprise(shard.level[rows], feeling, shard.weight[rows])


def cavities(
    shard: Shard, known: Broadcast, who: slice, rows: slice, traits: Floats
) -> tuple[Cavity, RaterSums]:
    """Leave each vote of a block out in turn. The raters' new posteriors go into `traits`."""
    weight = shard.weight[rows]
    starts = shard.starts[who.start : who.stop + 1] - rows.start
    quality, quality_doubt, spread, lever, mean, doubt, noise, spread_doubt = np.empty(
        (8, len(weight)), np.float32
    )
    _look_up_items(
        shard.votes.item[rows],
        weight,
        shard.sites[2, rows],
        shard.sites[3, rows],
        known.items,
        quality,
        quality_doubt,
        noise,
    )
    if shard.blur is not None:
        noise += shard.blur[rows]

    felt_precision, felt_shift = shard.sites[:2, rows].copy()
    evidence = np.empty((8, len(traits)))
    raters.gather_evidence(
        starts,
        quality,
        quality_doubt,
        felt_precision,
        felt_shift,
        weight,
        shard.traits[who],
        shard.scale_sites[who],
        evidence,
    )
    practice = raters.activity(np.diff(starts))
    derivatives = np.empty((9, len(traits)))
    prior = known.raters
    raters.infer_traits(evidence, practice, prior.mean, prior.covariance, traits, derivatives)

    _apply_traits(starts, traits, quality, mean, doubt, noise, spread, spread_doubt, lever)
    _leave_out(weight, felt_precision, felt_shift, mean, doubt, spread, lever)
    _total_variances(quality_doubt, spread, spread_doubt, doubt, noise)
    if shard.shift is not None:
        mean += shard.shift[rows]
    cavity = Cavity(quality, quality_doubt, spread, lever, Feeling(mean, doubt, noise))
    return cavity, raters.summed_derivatives(derivatives, practice)


def _scale_slopes(cavity: Cavity) -> tuple[Floats, Floats]:
    """How each vote's log standard deviation changes with the log noise and with the spread."""
    per_variance = 1 / (cavity.feeling.doubt + cavity.feeling.noise)
    return per_variance * cavity.feeling.noise, per_variance * cavity.spread * cavity.quality_doubt


@kernel
def _look_up_items(
    item: Ints,
    weight: Floats,
    site_precision: Floats,
    site_shift: Floats,
    items: Floats,
    quality: Floats,
    quality_doubt: Floats,
    log_noise: Floats,
) -> None:
    for v in range(len(item)):
        fetch_ahead(items, item, v)
        i = np.uint32(item[v])
        precision, shift, noise, least = items[i, 0], items[i, 1], items[i, 2], items[i, 3]
        one_copy = min(weight[v], ONE)  # a row may stand for many votes
        doubt = ONE / max(precision - one_copy * site_precision[v], least)
        quality[v] = (shift - one_copy * site_shift[v]) * doubt
        quality_doubt[v] = doubt
        log_noise[v] = noise


@kernel
def _apply_traits(
    starts: Ints,
    traits: Floats,
    quality: Floats,
    mean: Floats,
    doubt: Floats,
    log_noise: Floats,
    spread: Floats,
    spread_doubt: Floats,
    lever: Floats,
) -> None:
    for r in range(len(starts) - 1):
        offset, slope, noise = traits[r, OFFSET], traits[r, SPREAD], traits[r, NOISE]
        oo, os, ss = traits[r, OFFSET_VAR], traits[r, OFFSET_SPREAD_COV], traits[r, SPREAD_VAR]
        for v in range(np.uint64(starts[r]), np.uint64(starts[r + 1])):
            q = quality[v]
            mean[v] = offset + slope * q
            lever[v] = os + ss * q
            doubt[v] = oo + (os + os + ss * q) * q
            log_noise[v] += noise
            spread[v] = slope
            spread_doubt[v] = ss


@kernel
def _leave_out(
    weight: Floats,
    felt_precision: Floats,
    felt_shift: Floats,
    mean: Floats,
    doubt: Floats,
    spread: Floats,
    lever: Floats,
) -> None:
    """Take each vote's own part out of its rater's posterior."""
    for v in range(len(weight)):
        one_copy = min(weight[v], ONE)
        widen = ONE / max(ONE - one_copy * felt_precision[v] * doubt[v], _LEAST_LEFT)
        undo = one_copy * (felt_precision[v] * mean[v] - felt_shift[v]) * widen
        mean[v] += doubt[v] * undo
        spread[v] += lever[v] * undo
        doubt[v] = max(doubt[v] * widen, ZERO)
        lever[v] *= widen


@kernel
def _total_variances(
    quality_doubt: Floats, spread: Floats, spread_doubt: Floats, doubt: Floats, noise: Floats
) -> None:
    """Add the doubt about quality to `doubt`, and turn log noise into a variance."""
    for v in range(len(doubt)):
        doubt[v] += (spread[v] * spread[v] + spread_doubt[v]) * quality_doubt[v]
        noise[v] = exp(TWO * min(max(noise[v], single(-4)), single(3)))


@kernel
def _felt_sites(
    mean: Floats, doubt: Floats, slope: Floats, curvature: Floats, precision: Floats, shift: Floats
) -> None:
    for v in range(len(mean)):
        sharpen = ONE / max(ONE - doubt[v] * curvature[v], _LEAST_LEFT)
        precision[v] = curvature[v] * sharpen
        shift[v] = (slope[v] + mean[v] * curvature[v]) * sharpen


@kernel
def _quality_sites(
    quality: Floats,
    quality_doubt: Floats,
    spread: Floats,
    lever: Floats,
    slope: Floats,
    curvature: Floats,
    precision: Floats,
    shift: Floats,
) -> None:
    for v in range(len(quality)):
        gradient = spread[v] * slope[v] + lever[v] * (slope[v] * slope[v] - curvature[v])
        information = spread[v] * spread[v] * curvature[v]
        sharpen = ONE / max(ONE - quality_doubt[v] * information, _LEAST_LEFT)
        precision[v] = information * sharpen
        shift[v] = (gradient + quality[v] * information) * sharpen


@kernel
def _sum_by_rater(
    starts: Ints,
    stretch: Floats,
    stiffness: Floats,
    by_noise: Floats,
    by_spread: Floats,
    traits: Floats,
    scale_sites: Floats,
) -> None:
    for r in range(len(starts) - 1):
        ss = sn = nn = s = n = 0.0
        for v in range(np.uint64(starts[r]), np.uint64(starts[r + 1])):
            ss += stiffness[v] * by_spread[v] * by_spread[v]
            sn += stiffness[v] * by_spread[v] * by_noise[v]
            nn += stiffness[v] * by_noise[v] * by_noise[v]
            s += stretch[v] * by_spread[v]
            n += stretch[v] * by_noise[v]
        scale_sites[r, 0], scale_sites[r, 1], scale_sites[r, 2] = ss, sn, nn
        scale_sites[r, 3] = s + ss * traits[r, SPREAD] + sn * traits[r, NOISE]
        scale_sites[r, 4] = n + sn * traits[r, SPREAD] + nn * traits[r, NOISE]


@kernel
def _sum_by_item(
    item: Ints,
    weight: Floats,
    precision: Floats,
    shift: Floats,
    stretch: Floats,
    stiffness: Floats,
    by_noise: Floats,
    sums: Floats,
) -> None:
    for v in range(len(item)):
        fetch_ahead(sums, item, v)
        i, w, lever = np.uint32(item[v]), weight[v], by_noise[v]
        a, b, c, d = w * precision[v], w * shift[v], stiffness[v] * lever**2, stretch[v] * lever
        sums[i, 0] += a
        sums[i, 1] += b
        sums[i, 2] += c
        sums[i, 3] += d
