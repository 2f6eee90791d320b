"""Which stretches are bursts, and how much of each to discount.

Two kinds of evidence add up, as log likelihood ratios: that the votes came faster than those around
them, and that more of them lie at one end of the scale. Honest rushes happen, so speed alone is
never enough. The votes before and the votes after must each differ from the stretch, which tells it
from a lasting change. Nothing here uses the fit, which the burst has had its chance to bend.
"""

from typing import Any, NamedTuple

import numpy as np

from evenhand.arrays import Bools, Floats, Ints
from evenhand.model.bursts.scan import Runs, Stretches, expand
from evenhand.votes.table import Scale
from evenhand.votes.times import EARLIEST_DATE

ZONES = (0.06, 0.15, 0.31)  # the ends of the scale that a burst may aim at, as shares of its range
BANDS = len(ZONES) + 1  # between those limits, and beyond them

_MOST_INDEPENDENT = 50.0  # votes cast together share a mood, so they never count for more than this
_FLANK = 40  # votes on either side to compare with, or twice the stretch's own
_RUSH = 3.0  # times the pace of the votes around
_LONGEST = 60 * 86_400  # seconds
_MOST_FROM_PACE = 12.0
_LEAST_FROM_VOTES = 4.0  # plus the logarithm of the zones that differ on this scale
_LEAST_AT_OPENING, _BEYOND_DOUBT = 7.0, 10.0
_ENOUGH = 10.0  # in all, plus the logarithm of the item's votes, for the places searched
_LEAST_SURPLUS = 0.5  # of a stretch's votes
_A_SIDE, _FEW = 2, 4  # votes on one side: fewer show nothing, or little
_LEAST_KEPT = 1e-6  # above 0, so that a discount can be undone


class Pace(NamedTuple):
    """By stretch."""

    votes: Floats
    ratio: Floats  # to the pace around it
    brief: Bools  # by the calendar
    share_of_life: Floats  # of the time from the item's first vote to its last
    share_of_votes: Floats
    item_votes: Floats
    missed: Floats  # votes that the earlier pace would have brought since the item's last


def band(rating: Floats, direction: Ints | int, scale: Scale) -> Ints:
    """0 for votes at the end that `direction` points to, and `BANDS - 1` for those far from it."""
    from_top = (scale.high - rating.astype(np.float32)) / (scale.high - scale.low)
    return np.searchsorted(ZONES, np.where(np.greater(direction, 0), from_top, 1 - from_top))


def judge(
    runs: Runs, stretches: Stretches, tick: Floats, scale: Scale, now: float
) -> tuple[Stretches, Floats, Bools]:
    """The bursts, the share of their weight that the votes of each band keep, and whether later
    votes have shown that they did not last."""
    pace = _pace(runs, stretches, tick, now)
    rushes = stretches.take(pace.ratio >= _RUSH)
    calm = np.ones(len(runs.time), bool)
    calm[expand(rushes.first, rushes.stop)[0]] = False  # one burst must not excuse the next
    inside, before, after = _band_counts(runs, stretches, np.flatnonzero(calm), scale)
    is_burst = _verdict(pace, stretches.direction, inside, before, after, scale)
    kept = _kept(inside[is_burst], (before + after)[is_burst])
    return stretches.take(is_burst), kept, after[is_burst].sum(axis=1) >= _A_SIDE


def _pace(runs: Runs, stretches: Stretches, tick: Floats, now: float) -> Pace:
    (run, first, stop, _), time = stretches, runs.time
    start, end = runs.starts[run], runs.starts[run + 1]
    earlier = np.zeros(len(time) + 1)
    np.cumsum(runs.weight, dtype=np.float64, out=earlier[1:])
    votes, item_votes = earlier[stop] - earlier[first], earlier[end] - earlier[start]
    opened, closed, tick = time[first], time[stop - 1], tick[run]
    lasted, life = closed - opened + tick, time[end - 1] - time[start] + tick
    usual_gap = (life - lasted + tick) / np.maximum(item_votes - votes, 1)

    def gaps(reach: Ints) -> Floats:
        """The mean gap before and after. Where rows run out, the usual gap stands in for one."""
        left, right = np.maximum(first - reach, start), np.minimum(stop + reach, end)
        short = np.array([first - left, right - stop]) < reach
        took = np.array([opened - time[left], time[right - 1] - closed]) + short * usual_gap
        came = np.array([earlier[first] - earlier[left], earlier[right] - earlier[stop]]) + short
        return took / came  # type: ignore[no-any-return]

    own = lasted / votes
    near, far = gaps(np.maximum((stop - first) // 4, 3)), gaps(np.maximum(stop - first, 8))
    ratio = np.minimum(far.mean(axis=0), 1.5 * far.min(axis=0)) / own
    # Among the many votes of an honest rush, a few in a row will agree by chance.
    part_of_more = (near.min(axis=0) < 3 * own) & (near.min(axis=0) < far.max(axis=0) / 8)
    ratio[part_of_more] = 1
    brief = (opened < EARLIEST_DATE) | (closed - opened <= _LONGEST)
    missed = (now - time[end - 1]) / far[0]
    return Pace(votes, ratio, brief, lasted / life, votes / item_votes, item_votes, missed)


def _band_counts(runs: Runs, stretches: Stretches, calm: Ints, scale: Scale) -> list[Floats]:
    """(stretches, bands): the votes inside each, and the calm ones just before and just after."""
    run, first, stop, direction = stretches
    places = runs.starts[run], first, stop, runs.starts[run + 1]
    start, left, right, end = (np.searchsorted(calm, rows) for rows in places)
    reach = np.maximum(2 * (stop - first), _FLANK)
    before = expand(np.maximum(left - reach, start), left)
    after = expand(right, np.minimum(right + reach, end))
    counts: list[Any] = []
    for rows, owner in expand(first, stop), *((calm[at], owner) for at, owner in (before, after)):
        cell = owner * BANDS + band(runs.rating[rows], direction[owner], scale)
        counts.append(np.bincount(cell, runs.weight[rows], len(run) * BANDS).reshape(-1, BANDS))
    return counts


def _verdict(
    pace: Pace, direction: Ints, inside: Floats, before: Floats, after: Floats, scale: Scale
) -> Bools:
    share, _ = _zone_shares(inside)
    size = (pace.votes / (1 + pace.votes / _MOST_INDEPENDENT))[:, None]
    ratio = np.maximum(pace.ratio, 1)[:, None]
    from_pace = np.minimum(size * (np.log(ratio) - 1 + 1 / ratio), _MOST_FROM_PACE)
    from_votes = _contrast(share, size, *_zone_shares(before + after))
    passes = from_votes + from_pace >= _ENOUGH + np.log(pace.item_votes)[:, None]
    zones = len(np.unique(band(np.array(scale.levels), 1, scale))) - 1
    passes &= from_votes >= _LEAST_FROM_VOTES + np.log(zones)

    rush = pace.ratio >= _RUSH
    for flank in before, after:
        usual, votes = _zone_shares(flank)
        # Without a rush, each side must show the difference beyond doubt.
        needed = np.where(rush[:, None], np.minimum(votes / 2, 2.5), _BEYOND_DOUBT)
        differs = share - usual >= _LEAST_SURPLUS * (1 - usual)
        differs &= _contrast(share, size, usual, votes) >= needed
        passes &= differs | (rush[:, None] & (votes < _A_SIDE))
    passes[~rush] &= share[~rush] >= 0.9

    # With one side to go by, a burst must be brief and close to unanimous.
    opening, latest = before.sum(axis=1) < _A_SIDE, after.sum(axis=1) < _FEW
    passes[opening | latest] &= share[opening | latest] >= 0.8
    passes[opening] &= from_votes[opening] >= _LEAST_AT_OPENING  # when a rush is the rule
    # Early fans differ from an owner's friends only in that some vote below the top.
    fans = opening & (direction > 0)
    passes[fans] &= (share[fans, :1] >= 0.9) & (len(scale.levels) > 2)
    # An item with no ordinary vote since may have ended with the scandal that the rush was about.
    ended = latest & (after[:, -1] == 0) & (direction < 0) & (pace.missed > 2 * _FEW)
    brief = pace.brief & (pace.share_of_life <= np.where(opening | latest, 0.1, 0.3))
    return passes.any(axis=1) & brief & ~ended & (rush | (pace.share_of_votes < 0.5))  # type: ignore[no-any-return]


def _zone_shares(counts: Floats) -> tuple[Floats, Floats]:
    """The share of the votes in each zone, (stretches, zones), and their number, (stretches, 1)."""
    running = np.cumsum(counts, axis=1)
    votes = running[:, -1:] + 1e-9
    return running[:, :-1] / votes, votes


def _contrast(share: Floats, size: Floats, usual: Floats, votes: Floats) -> Floats:
    """The log likelihood ratio for two shares against one, or 0 where `share` is the lower."""

    def entropy(p: Floats) -> Floats:
        return np.asarray(-p * np.log(p + 1e-300) - (1 - p) * np.log(np.maximum(1 - p, 1e-300)))

    pooled = (share * size + usual * votes) / (size + votes)
    gain = (size + votes) * entropy(pooled) - size * entropy(share) - votes * entropy(usual)
    return np.asarray(gain * (share > usual))


def _kept(inside: Floats, around: Floats) -> Floats:
    """Nobody knows which votes were honest, so those of a band share the weight that honest voters
    would have had there. Votes far from the burst's end of the scale show how many those were."""
    usual = (around + 0.25) / (around + 0.25).sum(axis=1, keepdims=True)
    beyond, usually_beyond = (np.cumsum(counts[:, :0:-1], axis=1) for counts in (inside, usual))
    honest = np.min((beyond + 0.5) / usually_beyond, axis=1, keepdims=True)
    kept = np.clip(honest * usual / (inside + 1e-9), _LEAST_KEPT, 1)
    kept[:, -1] = 1
    return kept  # type: ignore[no-any-return]
