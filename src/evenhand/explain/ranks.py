"""How sure a ranking is: one item against another, plausible ranks, and a place in the top.

Whole rankings are drawn from the posteriors: thousands for a few items, a few dozen for a million,
whose rankings differ little. The draws only tell where an item's rivals lie. Its own posterior is
then integrated against them, so that small chances need no luck.
"""

from numbers import Integral
from statistics import NormalDist

import numpy as np
import polars as pl
from scipy import special

from evenhand.arrays import Floats, Ints
from evenhand.errors import EvenhandError
from evenhand.explain.posteriors import Posteriors
from evenhand.explain.subjects import fit_for, item_code
from evenhand.model.fitting import Fitted
from evenhand.result import tables
from evenhand.threads import in_threads, spans
from evenhand.votes.ids import positions
lazy from evenhand.result import Result

_BUDGET = 8_000_000  # scores drawn in all
_DRAWS = (32, 4000)  # the fewest and the most rankings
_BLOCK = 1 << 16
_MARKS = 150
_HOPELESS = 5.0  # normal deviates below a place in the top


def compare(result: Result, a: object, b: object, aspect: str | None = None) -> float:
    """The chance that item `a` is really better than item `b`."""
    fitted = fit_for(result, aspect, "the chance that one item is better")
    codes = np.array([item_code(fitted, a), item_code(fitted, b)])
    if codes[0] == codes[1]:
        raise EvenhandError("Name two different items to compare.")
    panels = fitted.panels
    same_panel = panels.panel[codes[0]] == panels.panel[codes[1]]
    both = Posteriors.of(fitted, codes, panels.adjustment.doubt[codes] if same_panel else 0.0)
    deviates = np.linspace(-6, 6, 2401)
    wins = np.average(both.above(both.at(deviates)[::-1]), 1, np.exp(-(deviates**2) / 2))
    return float(wins[0] / wins.sum())


def rank_table(result: Result, top: int = 10) -> pl.DataFrame:
    """For each item and aspect, best first: `rank_low` to `rank_high` at the fit's confidence,
    `top_chance`, and `need`, which is how far one more vote is likely to move that chance."""
    if not isinstance(top, Integral) or top < 1:
        raise EvenhandError(f"The top must be a whole number of items, 1 or more, not {top!r}.")
    fits, items = result.fits("ranges of ranks"), result.item_table
    names = result.log.aspect_ids
    parts = [items.filter(pl.col("aspect") == name) for name in names] if names else [items]
    kept = [name for name in ("item", "title", "votes", "score", "rank") if name in items]
    found = [
        ranked(fitted, part.select(kept), int(top))
        for fitted, part in zip(fits, parts, strict=True)
    ]
    return tables.stacked(result, found)


def ranked(fitted: Fitted, table: pl.DataFrame, top: int) -> pl.DataFrame:
    """One aspect's item table, with the columns of `rank_table` added."""
    codes = positions(table["item"], fitted.context.log.item_ids)
    posteriors = Posteriors.of(fitted, codes)
    best, worst, chance, need = rank_columns(
        posteriors, fitted.estimates.disagreement[codes], top, fitted.context.options.confidence
    )
    return table.with_columns(
        rank_low=pl.min_horizontal(pl.Series(best), "rank"),
        rank_high=pl.max_horizontal(pl.Series(worst), "rank"),
        top_chance=pl.Series(chance).round(tables.DIGITS),
        need=pl.Series(need).round(tables.DIGITS),
    )


def rank_columns(
    posteriors: Posteriors, disagreement: Floats, top: int, confidence: float
) -> tuple[Ints, Ints, Floats, Floats]:
    """The best and the worst plausible rank, the chance of the top, and the need for a vote."""
    count = len(posteriors)
    drawn = _drawn(posteriors)
    ordered = np.sort(drawn, axis=1)
    best, worst = _ranges(posteriors, ordered, confidence)
    if top >= count:
        return best, worst, np.ones(count), np.zeros(count)
    last_in, first_out = ordered[:, -top], ordered[:, -top - 1]
    chance = _summing_to(top, _top_chance(posteriors, drawn, last_in, first_out))

    # One more vote takes a share of the variance of the gap between the item and the last place.
    variance = (np.diff(posteriors.at(np.array([-1.0, 1.0])))[:, 0] / 2) ** 2
    learned = variance / (variance + disagreement**2) * variance / (variance + last_in.var())
    density = np.exp(-(special.ndtri(chance) ** 2) / 2) / np.sqrt(2 * np.pi)
    return best, worst, chance, density * np.sqrt(learned)


def _drawn(posteriors: Posteriors) -> Floats:
    """(draws, items)"""
    draws = int(np.clip(_BUDGET // len(posteriors), *_DRAWS))
    drawn = np.empty((draws, len(posteriors)), np.float32)

    def fill_in(some: slice) -> None:
        rng = np.random.default_rng(some.start)
        drawn[:, some] = posteriors[some].at(rng.standard_normal((some.stop - some.start, draws))).T

    for _ in in_threads(fill_in, spans(len(posteriors), _BLOCK // draws)):
        pass
    return drawn


def _ranges(posteriors: Posteriors, ordered: Floats, confidence: float) -> tuple[Ints, Ints]:
    """A rank is in doubt through the item's own score and through its rivals'. The two doubts add
    as variances, separately on each side."""
    count, reach = len(posteriors), NormalDist().inv_cdf((1 + confidence) / 2)
    # Scores at which to count rivals: close together at both ends, where single ranks matter.
    pool = np.sort(ordered[: max(_BLOCK * 16 // count, 1)], axis=None)
    steps = np.geomspace(1, len(pool), _MARKS), np.linspace(1, len(pool), _MARKS)
    places = np.concatenate(steps).astype(np.intp) - 1
    marks = np.unique([*pool[places], *pool[-1 - places], ordered.min(), ordered.max()])
    above = count - np.array([np.searchsorted(ranking, marks) for ranking in ordered])

    deviates = reach * np.array([0, 1, -1, 0.5**0.5, -(0.5**0.5)])
    own, scores = special.ndtr(-deviates), posteriors.at(deviates)
    rivals = np.interp(scores[:, :3], marks, above.mean(axis=0), count, 0) - own[:3]
    variance = np.interp(scores[:, 3:], marks, above.var(axis=0)) - (own * (1 - own))[3:]
    doubt = np.sqrt((rivals[:, 1:] - rivals[:, :1]) ** 2 + reach**2 * np.maximum(variance, 0))
    ends = np.rint(1 + rivals[:, :1] + doubt * [-1, 1]).clip(1, count).astype(np.int64)
    return ends[:, 0], ends[:, 1]


def _summing_to(places: int, chance: Floats) -> Floats:
    """The luck of the draws favours all items alike. Scaling their odds takes it out."""
    for _ in range(4):
        odds = np.exp(
            np.clip((places - chance.sum()) / (np.sum(chance * (1 - chance)) + 1e-6), -1, 1)
        )
        chance = odds * chance / (odds * chance + (1 - chance))
    return chance


def _top_chance(
    posteriors: Posteriors, drawn: Floats, last_in: Floats, first_out: Floats
) -> Floats:
    """An item is in the top if it beats the one that would be last in it otherwise."""
    chance = np.zeros(len(posteriors))
    hopeful = np.flatnonzero(posteriors.at(_HOPELESS)[:, 0] >= first_out.min())

    def fill_in(some: slice) -> None:
        codes = hopeful[some]
        to_beat = np.where(last_in <= drawn[:, codes].T, first_out, last_in)
        chance[codes] = posteriors[codes].above(to_beat).mean(axis=1)

    for _ in in_threads(fill_in, spans(len(hopeful), _BLOCK // len(drawn))):
        pass
    return chance
