"""Taste for genres: a rater feels more for some than for others, whatever the item's quality.

Each vote is shifted by the taste that its rater's other votes show. A vote has no say in its own
shift, so what is unknown of a taste stays in the noise, and the log itself tests the term.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.compiled import kernel
from evenhand.model.forecast import Forecast
from evenhand.model.shards import OFFSET, SPREAD, Shard
from evenhand.model.solver import Model
from evenhand.model.stages import Finding, Survey
from evenhand.votes.table import Catalog, VoteLog

_CONVINCING = 3.0  # standard errors
_LEAST_GAIN = 5e-4  # in log probability a vote: less would change no score
_MOST_BOOST = 1.5
_GENRE_SD = 0.5  # of a genre's variance around the common one, as a share of it


@dataclass(frozen=True)
class Taste(Finding):
    variance: Floats  # by genre: of raters' tastes for it, in feelings
    boost: float  # the multiple of the estimates that predicts votes best
    explained: float  # the share of the surprise in votes that tastes foresee

    def terms(self) -> tuple[str, ...]:
        return ("taste",)

    def facts(self, log: VoteLog) -> dict[str, Any]:
        order = np.argsort(-self.variance, kind="stable")[:3]
        names = [log.catalog.genre_names[genre] for genre in order]
        return {"explained": self.explained, "most_divisive_genres": names}

    def sentences(self, log: VoteLog) -> list[str]:
        return [
            f"Raters' tastes for genres explain {self.explained:.1%} of what is left in the votes."
        ]


class Residuals(NamedTuple):
    """A shard's votes as a weighted regression, with no shift in it."""

    precision: Floats  # by vote
    pull: Floats  # by vote: the precision times what the rater felt beyond expectation
    offset_doubt: Floats  # by rater: how freely the offset takes up a change


def offset_variance(model: Model) -> float:
    """Of what raters feel for the average item."""
    along = np.zeros(3)
    along[[OFFSET, SPREAD]] = 1, model.prior.overall
    return float(along @ model.raters.covariance @ along)


def residuals(shard: Shard, forecast: Forecast, offsets: float) -> Residuals:
    """`offsets` is the `offset_variance`."""
    felt = shard.sites[0]
    precision = shard.weight * felt / (1 + felt * forecast.spread**2 * forecast.quality_doubt)
    pull = shard.weight * forecast.slope
    doubt = offsets / (1 + offsets * shard.per_rater(precision))
    if shard.shift is not None:
        taken_up = (doubt * shard.per_rater(precision * shard.shift)).astype(np.float32)
        pull += precision * (shard.shift - shard.per_vote(taken_up))
    return Residuals(precision, pull, doubt)


def screen(model: Model, survey: Survey) -> tuple[Model, Finding | None]:
    if "taste" not in model.wanted:
        return model, None
    catalog, offsets = survey.context.log.catalog, offset_variance(model)
    genres = _genres(catalog)
    pairs = model.shards.beside(survey.forecasts)
    variance = _variances(pairs.total(_agreement, genres, offsets))
    if variance is not None:
        shifts, sums = pairs.advance(_foresee, genres, offsets, variance)
        foreseen, size, scatter, votes = sums
        boost = min(foreseen / (size + 1e-9), _MOST_BOOST)
        gain = boost * (foreseen - boost * size / 2)
        # Two votes foresee each other, so each pair is in the sum twice.
        if foreseen > _CONVINCING * np.sqrt(2 * scatter) and gain > _LEAST_GAIN * votes:
            shards = model.shards.beside(shifts).map(_shifted, boost)
            return replace(model, shards=shards), Taste(
                variance, float(boost), float(2 * gain / votes)
            )
    return replace(model, shards=model.shards.map(_unshifted)), None


def with_tastes(
    shard: Shard, forecast: Forecast, found: Taste, model: Model, catalog: Catalog
) -> Shard:
    """Redo one shard's shifts under an earlier finding. New genres are as divisive as most."""
    genres = _genres(catalog)
    variance = np.full(genres.size, np.median(found.variance))
    variance[: len(found.variance)] = found.variance
    shift, _ = _foresee((shard, forecast), genres, offset_variance(model), variance)
    return _shifted((shard, shift), found.boost)


class _Genres(NamedTuple):
    starts: Ints
    codes: Ints
    size: int


def _genres(catalog: Catalog) -> _Genres:
    assert catalog.genre_starts is not None
    assert catalog.genre_codes is not None
    return _Genres(
        np.array(catalog.genre_starts), np.array(catalog.genre_codes), len(catalog.genre_names)
    )


def _agreement(pair: tuple[Shard, Forecast], genres: _Genres, offsets: float) -> Floats:
    left = residuals(*pair, offsets)
    return _walk(pair[0], left, genres, np.zeros(genres.size), False)[1]


def _variances(agreement: Floats) -> Floats | None:
    """From the products of pairs of votes within a genre, and what they are per unit variance."""
    seen, unit = agreement.T
    if seen.sum() <= np.sqrt(2 * unit.sum()):
        return None
    common = seen.sum() / unit.sum()
    belief = 2 / (_GENRE_SD * common) ** 2
    return np.maximum((seen + belief * common) / (unit + belief), common / 10)  # type: ignore[no-any-return]


def _foresee(
    pair: tuple[Shard, Forecast], genres: _Genres, offsets: float, variance: Floats
) -> tuple[Floats, Floats]:
    shard, left = pair[0], residuals(*pair, offsets)
    shift, _ = _walk(shard, left, genres, variance, True)
    foreseen, weighed = left.pull * shift, left.precision * shift
    # What a rater's shifts have in common is an offset, and stays there.
    common = shard.per_rater(weighed)
    shift_of_offset = left.offset_doubt * common
    columns = foreseen, weighed * shift, foreseen**2, shard.weight
    sums = np.array([column.sum(dtype=np.float64) for column in columns])
    sums[1] -= np.sum(shift_of_offset * common)
    return shift - shard.per_vote(shift_of_offset.astype(np.float32)), sums


def _shifted(pair: tuple[Shard, Floats], boost: float) -> Shard:
    return replace(pair[0], shift=pair[1] * np.float32(boost))


def _unshifted(shard: Shard) -> Shard:
    return replace(shard, shift=None)


def _walk(
    shard: Shard, left: Residuals, genres: _Genres, variance: Floats, foresee: bool
) -> tuple[Floats, Floats]:
    shift, agreement = np.empty(len(shard.level), np.float32), np.zeros((genres.size, 2))
    tally = np.full((genres.size, 4), -1.0)
    item = shard.votes.item
    _leave_each_out(
        shard.starts, item, *genres[:2], *left, variance, foresee, tally, shift, agreement
    )
    return shift, agreement


@kernel
def _leave_each_out(
    starts: Ints,
    item: Ints,
    genre_starts: Ints,
    genre_codes: Ints,
    precision: Floats,
    pull: Floats,
    offset_doubt: Floats,
    variance: Floats,
    foresee: bool,
    tally: Floats,
    shift: Floats,
    agreement: Floats,
) -> None:
    """Fill in `shift` if `foresee`, or else add to `agreement`.

    `tally` holds, by genre: the rater who last touched it, and that rater's sums of the pull, the
    precision, and the precision by the squared share.
    """
    for r in range(len(starts) - 1):
        for v in range(np.uint64(starts[r]), np.uint64(starts[r + 1])):
            first, last = np.uint64(genre_starts[item[v]]), np.uint64(genre_starts[item[v] + 1])
            share = 1 / max(np.float64(last - first), 1.0)
            for k in range(first, last):
                g = np.uint64(genre_codes[k])
                mine = np.float64(tally[g, 0] == r)
                tally[g, 0] = r
                tally[g, 1] = mine * tally[g, 1] + share * pull[v]
                tally[g, 2] = mine * tally[g, 2] + share * precision[v]
                tally[g, 3] = mine * tally[g, 3] + share * share * precision[v]
        for v in range(np.uint64(starts[r]), np.uint64(starts[r + 1])):
            first, last = np.uint64(genre_starts[item[v]]), np.uint64(genre_starts[item[v] + 1])
            share = 1 / max(np.float64(last - first), 1.0)
            # Without this vote the offset would differ, and so would the pull of the others.
            doubt = offset_doubt[r] / max(1 - offset_doubt[r] * precision[v], 1e-6)
            total = 0.0
            for k in range(first, last):
                g = np.uint64(genre_codes[k])
                others = tally[g, 2] - share * precision[v]
                said = tally[g, 1] + (others * doubt - share) * pull[v]
                if foresee:
                    total += said * variance[g] / (1 + others * variance[g])
                else:
                    overlap = share * share * precision[v]
                    agreement[g, 0] += share * pull[v] * said
                    agreement[g, 1] += overlap * (tally[g, 3] - overlap) * (1 - doubt * others) ** 2
            shift[v] = share * total
