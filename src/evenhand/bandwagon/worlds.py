"""Measuring λ from an experiment that deals voters at random into separate worlds (§5.2)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

from evenhand.arrays import Bools, Floats, Ints
from evenhand.bandwagon import measuring
from evenhand.bandwagon.checks import check_share
from evenhand.bandwagon.curve import Curve, fit_curve
from evenhand.bandwagon.measuring import Sightings
from evenhand.errors import EvenhandError, check_choice
from evenhand.votes.history import history
from evenhand.votes.options import ReadOptions
from evenhand.votes.read import Source, read_votes
from evenhand.votes.table import VoteLog

METHODS = {
    "contrast": measuring.by_contrast,
    "integrated": measuring.with_p_integrated,
    "plug-in": measuring.with_p_plugged_in,
}
# Positions are pooled until a stretch holds this many votes and is this much later than the last.
_LEAST_VOTES, _GROWTH = 100, 1.2
_MOST_POSITIONS = 200  # that are kept apart when asked


class TooLittleError(EvenhandError):
    """The votes hold nothing from which to measure λ."""


@dataclass(frozen=True)
class Measurement:
    """λ as measured on some items.

    `positions` has a row for each stretch of positions: first, last, votes, then lambda, low and
    high from that stretch alone (so not held within [0, 1], except by the plug-in method), then
    curve, curve_low and curve_high from the fitted curve.
    """

    method: str
    confidence: float
    items: int
    votes: int  # that bear on λ
    positions: pl.DataFrame
    curve: Curve

    @property
    def herding(self) -> bool:
        """Whether λ = 1 throughout is rejected at this confidence."""
        return self.curve.p_value < 1 - self.confidence

    def facts(self) -> dict[str, Any]:
        """Ready for JSON. `schedule` is what `--herding` takes."""
        curve = self.curve
        return {
            "method": self.method,
            "confidence": self.confidence,
            "items": self.items,
            "votes": self.votes,
            "herding": self.herding,
            "p_value": curve.p_value,
            "schedule": str(curve.schedule),
            "floor_range": curve.floor_range,
            "decay_range": curve.decay_range,
            "positions": self.positions.to_dicts(),
        }

    def summary(self) -> str:
        curve = self.curve
        (floor_low, floor_high), (decay_low, decay_high) = curve.floor_range, curve.decay_range
        verdict = "Voters follow the average shown" if self.herding else "No herding is evident"
        if self.herding and self.method != "contrast":
            verdict += ", or else quality changed over time"
        return (
            f"{verdict} (p = {curve.p_value:.2g}; {self.method} method, {self.votes:,} votes on"
            f" {self.items:,} items).\nλ = A + (1-A)·B^(i-1) with A = {curve.schedule.floor:.3f}"
            f" ({floor_low:.3f} to {floor_high:.3f}) and B = {curve.schedule.decay:.4f}"
            f" ({decay_low:.4f} to {decay_high:.4f}), at {self.confidence * 100:g}% confidence."
        )


def measure_herding(
    votes: Source | VoteLog,
    *,
    blind: Sequence[str] = (),
    method: str = "auto",
    confidence: float = 0.95,
    pooled: bool = True,
    **reading: Any,
) -> Measurement:
    """Measure λ on a log with one aspect, with worlds and with times.

    Parameters
    ----------
    blind
        Worlds whose voters saw no average. They serve as controls.
    method
        contrast compares votes cast at about the same time in different worlds, so whatever they
        share cancels, drift and early fans included. integrated integrates p out, and assumes
        that quality holds still. plug-in is Equation 18 as printed, which understates herding
        unless the worlds are many. auto is contrast, unless the worlds ran one after another.
    pooled
        Whether neighbouring positions are pooled. If not, the first 200 are kept apart.
    reading
        The fields of `ReadOptions`, for votes that are a path or a table.
    """
    return _measure(_sightings(_read(votes, reading), blind), method, confidence, pooled)


def measure_herding_by_genre(
    votes: Source | VoteLog,
    *,
    blind: Sequence[str] = (),
    method: str = "auto",
    confidence: float = 0.95,
    pooled: bool = True,
    **reading: Any,
) -> dict[str, Measurement | None]:
    """`measure_herding` on each genre's items; None for a genre with too few votes."""
    log = _read(votes, reading)
    catalog = log.catalog
    if catalog.genre_starts is None or catalog.genre_codes is None:
        raise EvenhandError("Herding by genre needs genres: add a genre column or --items.")
    seen = _sightings(log, blind)
    owner = np.repeat(np.arange(len(catalog.genre_starts) - 1), np.diff(catalog.genre_starts))
    found: dict[str, Measurement | None] = {}
    for code, name in enumerate(catalog.genre_names):
        in_genre = seen.take(np.isin(seen.item, owner[catalog.genre_codes == code]))
        try:
            found[name] = _measure(in_genre, method, confidence, pooled)
        except TooLittleError:
            found[name] = None
    return found


def _read(votes: Source | VoteLog, reading: dict[str, Any]) -> VoteLog:
    for keyword in reading:
        check_choice("keyword", keyword, vars(ReadOptions()))
    return votes if isinstance(votes, VoteLog) else read_votes(votes, ReadOptions(**reading))


def _sightings(log: VoteLog, blind: Sequence[str]) -> Sightings:
    votes = log.votes
    if len(log.scales) > 1:
        raise EvenhandError("Herding is measured on one aspect at a time.")
    if votes.world is None:
        raise EvenhandError("Measuring λ needs a world column: the bin each voter was dealt into.")
    if votes.time is None:
        raise EvenhandError("Measuring λ needs a time column, since row order is not time.")
    blind = [blind] if isinstance(blind, str) else blind
    for name in blind:
        check_choice("world", name, log.world_ids)
    is_blind = np.isin(votes.world, [log.world_ids.index(name) for name in blind])
    past = history(votes)
    # Of an unknown time it is not known what the voter saw, unless the log says so.
    known = is_blind | ~np.isnan(votes.time) | ~np.isnan(past.shown)
    rows = past.order[(known & (votes.counted() > 0))[past.order]]
    low, width = log.scale.low, log.scale.high - log.scale.low
    average = past.shown
    if votes.shown is not None and is_blind.any():
        average = np.where(is_blind, history(replace(votes, shown=None)).shown, average)
    average = np.clip((average[rows].astype(float) - low) / width, 0, 1)
    return Sightings(
        item=votes.item[rows],
        world=votes.world[rows],
        time=votes.time[rows],
        position=np.rint(past.before[rows]).astype(np.int64) + 1,
        vote=(votes.rating[rows] - low) / width,
        shown=np.where(is_blind[rows], np.nan, average),
        average=average,
        weight=votes.counted()[rows].astype(float),
        cell=np.zeros(len(rows), np.int64),
        lead=np.zeros(len(rows)),
    )


def _measure(seen: Sightings, method: str, confidence: float, pooled: bool) -> Measurement:
    check_choice("method", method, ("auto", *METHODS))
    check_share("confidence", confidence)
    if not seen.sighted.any():
        raise TooLittleError("Cannot measure λ: no voter saw an earlier vote.")
    runs = np.unique(seen.item.astype(np.int64) << 32 | seen.world)
    if len(runs) == len(np.unique(seen.item)):
        raise TooLittleError("Cannot measure λ: no item was voted on in more than one world.")
    used = seen.sighted
    if method in ("auto", "contrast"):
        matched = measuring.contrasted(seen)
        if method == "auto":
            method = "contrast" if matched.sighted.sum() > used.sum() / 4 else "integrated"
        if method == "contrast":
            seen, used = matched, np.ones(len(matched.vote), bool)
    if not used.any():
        raise TooLittleError("Cannot contrast the worlds: no two were voting at the same time.")

    firsts = _stretches(seen.position[used], seen.weight[used], pooled)
    stretch = np.where(used, np.searchsorted(firsts, seen.position, side="right") - 1, -1)
    votes = np.bincount(stretch[used], seen.weight[used])
    middle = np.bincount(stretch[used], (seen.weight * seen.position)[used]) / votes
    lambdas, precision = METHODS[method](seen, stretch, len(firsts))
    informed: Bools = np.diag(precision) > 1e-9
    if not informed.any():
        raise TooLittleError("Cannot measure λ: the averages shown never differed.")
    lambdas, precision = lambdas[informed], precision[np.ix_(informed, informed)]

    curve = fit_curve(middle[informed], lambdas, precision, confidence)
    reach = NormalDist().inv_cdf((1 + confidence) / 2) * np.sqrt(np.diag(np.linalg.inv(precision)))
    curve_low, curve_high = curve.band(middle[informed])
    positions = {
        "first": firsts[informed],
        "last": np.append(firsts[1:] - 1, seen.position[used].max())[informed],
        "votes": np.rint(votes[informed]).astype(np.int64),
        "lambda": lambdas,
        "low": lambdas - reach,
        "high": lambdas + reach,
        "curve": curve.schedule.at(middle[informed]),
        "curve_low": curve_low,
        "curve_high": curve_high,
    }
    items = len(np.unique(seen.item[used]))
    return Measurement(
        method, confidence, items, round(votes.sum()), pl.DataFrame(positions), curve
    )


def _stretches(position: Ints, weight: Floats, pooled: bool) -> Ints:
    """The first position of each stretch."""
    places, which = np.unique(position, return_inverse=True)
    earlier = np.append(0, np.cumsum(np.bincount(which, weight)))
    chosen = [0]
    while True:
        last = chosen[-1]
        step, needed = last + 1, 0
        if pooled or len(chosen) > _MOST_POSITIONS:
            needed = _LEAST_VOTES
            later = np.searchsorted(places, int(places[last] * _GROWTH))
            step = max(step, int(later), int(np.searchsorted(earlier, earlier[last] + needed)))
        if step >= len(places) or earlier[-1] - earlier[step] < needed:
            return places[chosen]
        chosen.append(step)
