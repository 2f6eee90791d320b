"""From the distinct answers of a log to its scale, and to the value of each answer.

Everything here works on a histogram: a frame of `aspect`, `answer`, `votes` and `place` (of one
such vote), which can be summed over the parts of a log with `summed`.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import contains
from typing import Any, NoReturn

import numpy as np
import polars as pl

from evenhand.arrays import Floats
from evenhand.errors import EvenhandError
from evenhand.votes import ranges
from evenhand.votes.answers import MISSING, WORD_SCALES, number_in, plain, word_scale_of
from evenhand.votes.cells import to_numbers
from evenhand.votes.options import ReadOptions
from evenhand.votes.sheet import listed, quoted
from evenhand.votes.table import MOST_LEVELS, Scale

NO_RATING = "skipped: no rating"
UNRATED = "skipped: 0 means unrated"
MISSING_CODE = "skipped: a code for a missing answer, such as -9"

_CODES = (-9, -99, -999, -9999)
_RANGE = re.compile(r"([-+]?\d*\.?\d+)\s*(?:\.{2,3}|-|–|:|to)\s*([-+]?\d*\.?\d+)")


@dataclass(frozen=True)
class Meaning:
    """A scale, and what each row of a histogram is worth on it."""

    scale: Scale
    values: Floats  # NaN where the answer is no vote
    reasons: np.ndarray  # why it is none, or ""


def summed(histograms: Iterable[pl.DataFrame]) -> pl.DataFrame:
    by_answer = pl.concat(histograms).group_by("aspect", "answer", maintain_order=True)
    return by_answer.agg(pl.col("votes").sum(), pl.col("place").first())


def scale_stated_for(given: Any, aspect: str, aspects: Sequence[str]) -> Any:
    """The part of `--scale` that concerns one aspect, or None."""
    if isinstance(given, str) and "=" in given:
        given = dict(part.partition("=")[::2] for part in given.split(";") if part.strip())
    if not isinstance(given, Mapping):
        return given
    by_aspect = {plain(str(name)): scale for name, scale in given.items()}
    for name in by_aspect.keys() - set(map(plain, aspects)):
        raise EvenhandError(
            f"--scale names {quoted(name)}, but the aspects are: {listed(list(aspects))}."
        )
    return by_aspect.get(plain(aspect))


def understand(
    histogram: pl.DataFrame, options: ReadOptions, stated: Any = None, known: Scale | None = None
) -> Meaning:
    """Read one aspect's answers on a `known` scale, on a `stated` one, or on the one they show."""
    answers = _Answers(histogram, options)
    if known is not None:
        return answers.on(known)
    if stated is None:
        return answers.inferred()
    given = _parse_scale(stated)
    if isinstance(given, Scale):
        return answers.on(given)
    low, high = given
    inside = answers.numbers[(answers.numbers >= low) & (answers.numbers <= high)]
    return answers.on(Scale(ranges.levels_between(low, high, inside), stated=True))


def _parse_scale(given: Any) -> Scale | tuple[float, float]:
    """A range, whose step the votes will show, or a whole scale."""
    if isinstance(given, Scale):
        return given
    problem = EvenhandError(
        f"Cannot use the scale {quoted(given)}. Give a range from low to high, such as 1..5, "
        f"or 2 to {MOST_LEVELS} different answers from worst to best, such as cold,warm,hot."
    )
    if isinstance(given, str):
        span = _RANGE.fullmatch(given.strip())
        parts = list(span.groups()) if span else re.split("<" if "<" in given else ",", given)
    elif isinstance(given, Iterable):
        parts = [str(part) for part in given]
    else:
        raise problem
    parts = [part.strip() for part in parts]
    if not (2 <= len(set(map(plain, parts))) == len(parts) <= MOST_LEVELS and all(parts)):
        raise problem
    try:
        numbers = [float(part) for part in parts]
    except ValueError:
        return _word_scale(parts, stated=True)
    if not all(map(math.isfinite, numbers)) or numbers != sorted(set(numbers)):
        raise problem
    return (numbers[0], numbers[1]) if len(parts) == 2 else Scale(tuple(numbers), stated=True)


def _word_scale(labels: Sequence[str], *, stated: bool) -> Scale:
    first = 0 if len(labels) == 2 else 1
    return Scale(tuple(float(first + k) for k in range(len(labels))), tuple(labels), stated)


class _Answers:
    """The distinct answers of one aspect, each as a number or a word."""

    def __init__(self, histogram: pl.DataFrame, options: ReadOptions) -> None:
        self.text, self.places = histogram["answer"].fill_null(""), histogram["place"]
        self.votes = histogram["votes"].to_numpy()
        self.words: dict[int, str] = {}
        self.tops: dict[float, int] = {}  # the 5 of "4/5", and an answer that has it
        digits = self.text.clone()
        spelled = {}
        for row in (~digits.cast(pl.Float64, strict=False).is_finite()).fill_null(True).arg_true():
            self.words[row] = plain(self.text[row])
            if found := number_in(self.text[row]):
                spelled[row] = found[0]
                self.tops |= {found[1]: row} if found[1] else {}
        if spelled:
            digits = digits.scatter(list(spelled), list(spelled.values()))
        self.numbers = to_numbers(digits, options.decimal, self.place).to_numpy(writable=True)
        self.numbers[np.isinf(self.numbers)] = np.nan
        self.reasons = np.full(len(digits), "", object)

        declared = {plain(answer) for answer in options.missing}
        codes = pl.Series(options.missing, dtype=pl.String).cast(pl.Float64, strict=False)
        self.skip(np.isin(self.numbers, codes.to_numpy()), NO_RATING)
        self.blank = MISSING | declared
        self.skip([row for row, word in self.words.items() if word in declared], NO_RATING)

    def place(self, row: int) -> str:
        return str(self.places[int(row)])

    def skip(self, rows: Any, reason: str) -> None:
        self.reasons[rows] = reason
        self.numbers[rows] = np.nan

    def refuse(self, row: int, problem: str) -> NoReturn:
        raise EvenhandError(
            f"{self.place(row)}: the rating {quoted(self.text[int(row)])} {problem}"
        )

    def unread(self) -> dict[int, str]:
        """Words that are neither a number nor a way to give no answer."""
        return {
            row: word
            for row, word in self.words.items()
            if np.isnan(self.numbers[row]) and not self.reasons[row] and word not in self.blank
        }

    def on(self, scale: Scale) -> Meaning:
        if scale.labels is not None:
            self._number_words(scale)
        elif words := self.unread():
            self._number_thumbs(words, scale)
        self.skip(np.isnan(self.numbers) & (self.reasons == ""), NO_RATING)
        if scale.low > 0:
            self.skip(self.numbers == 0, UNRATED)
        self.skip(np.isin(self.numbers, _CODES) & (self.numbers < scale.low), MISSING_CODE)
        for row in np.flatnonzero(
            (self.numbers < scale.low) | (self.numbers > scale.high)
        ).tolist():
            self.refuse(
                row,
                f"is outside the scale {scale.low:g}..{scale.high:g}. Correct it, or if it "
                f"means no rating add --missing={self.numbers[row]:g}.",
            )
        for top, row in self.tops.items():
            if len(self.tops) > 1 and top != scale.high:
                self.refuse(row, f"is not out of {scale.high:g}, as other ratings are.")
        return Meaning(scale, self.numbers + 0.0, self.reasons)

    def _number_words(self, scale: Scale) -> None:
        assert scale.labels is not None
        labels = [plain(label) for label in scale.labels]
        worth: dict[str, float] = {}
        for usual in WORD_SCALES:  # other words for the same levels
            if len(usual) == len(labels) and all(map(contains, usual, labels, strict=True)):
                worth = {w: v for level, v in zip(usual, scale.levels, strict=True) for w in level}
        worth |= dict(zip(labels, scale.levels, strict=True))
        for row, answer in enumerate(self.text):
            if (word := plain(answer)) in worth and not self.reasons[row]:
                self.numbers[row] = worth[word]
        for row in self.unread():
            self.refuse(
                row,
                f"is not on the scale {listed(list(scale.labels))}. Add it to --scale, "
                "or to --missing if it means no rating.",
            )

    def _number_thumbs(self, words: dict[int, str], scale: Scale) -> None:
        """Usual words on a numeric scale with as many levels, such as yes and no on 0..1."""
        usual = word_scale_of(words.values())
        if usual is None or len(usual) != len(scale.levels):
            self._refuse_word(next(iter(words)))
        self._number_words(replace(scale, labels=tuple(level[0] for level in usual)))

    def _refuse_word(self, row: int) -> NoReturn:
        self.refuse(
            row, "is not a number. Correct it, or name it with --missing if it means no rating."
        )

    def inferred(self) -> Meaning:
        words = self.unread()
        is_code = np.isin(self.numbers, _CODES)
        others = self.numbers[~np.isnan(self.numbers) & ~is_code]
        if words and (not len(others) or set(others) <= {0, 1}):
            return self._inferred_words(words, others)
        for row in words:
            self._refuse_word(row)
        if len(others) and others.min() >= 0:
            # Beside ratings up to 10, a -9 may belong to a scale of -10..10.
            self.skip(is_code & ((self.numbers < -9) | (others.max() != 10)), MISSING_CODE)
        rows = np.flatnonzero(~np.isnan(self.numbers))
        values, votes = self.numbers[rows], self.votes[rows]
        if not len(rows):
            return self.on(Scale((0.0, 1.0)))
        if (stray := ranges.stray_value(values, votes)) is not None:
            rest = np.delete(values, stray)
            self.refuse(
                rows[stray[0]],
                f"is far from the others, which run from {rest.min():g} to {rest.max():g}. "
                f"Correct it, add --missing={values[stray[0]]:g}, or state the range with --scale.",
            )
        top = max(self.tops, key=lambda top: self.votes[self.tops[top]], default=None)
        levels = ranges.usual_levels(values, int(votes.sum()), top)
        if levels[0] == 0 and levels[-1] == 5 and 0 in values:
            lowest = "0.5" if levels[1] == 0.5 else "1"
            if np.array_equal(values * 2, np.round(values * 2)):
                self.refuse(
                    rows[values == 0][0],
                    f"may be the lowest vote or may mean unrated. Add --scale 0..5 to count "
                    f"zeros, or --scale {lowest}..5 to leave them out.",
                )
        return self.on(Scale(levels))

    def _inferred_words(self, words: dict[int, str], numbers: Floats) -> Meaning:
        usual = word_scale_of(words.values())
        if usual is not None and (len(usual) == 2 or not len(numbers)):
            seen = sorted(words.values())
            labels = [next((word for word in seen if word in level), level[0]) for level in usual]
            return self.on(_word_scale(labels, stated=False))
        if len(numbers):
            self._refuse_word(next(iter(words)))
        best = max(WORD_SCALES, key=lambda s: sum(w in sum(s, ()) for w in set(words.values())))
        return self.refuse(
            next(row for row, word in words.items() if word not in sum(best, ())),
            f"is not on a scale that evenhand knows. The answers are "
            f"{listed(sorted(set(words.values())))}. List them from worst to best with --scale, "
            "and any that mean no rating with --missing.",
        )
