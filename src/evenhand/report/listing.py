"""The page's item table: which items fit in, and their rows as compact JSON."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import repeat
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl
from jinja2.utils import htmlsafe_json_dumps

from evenhand.arrays import Ints
from evenhand.explain.explanation import Explanation
from evenhand.explain.items import explain_items
from evenhand.explain.ranks import ranked
from evenhand.explain.subjects import groups_of
from evenhand.explain.wording import chance_in_words
from evenhand.report.view import View, clipped

_MOST_ROWS, _MOST_VOTES, _TOP = 15_000, 3, 10
_LONGEST_NAME, _LONGEST_PHRASE = 120, 400
_NUMBER = re.compile(r"([+-]?\d+(?:[.,]\d+)*)")


def as_json(value: Any) -> str:
    """Safe inside a script element."""
    return htmlsafe_json_dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


@dataclass
class _Phrases:
    """Sentences that differ only in their numbers are stored once, as the text around them."""

    places: dict[tuple[str, ...], int] = field(default_factory=dict)
    size: int = 0

    def packed(self, *fields: str) -> str:
        """The phrase's place, then its numbers. The script splits the fields at tabs."""
        pieces = _NUMBER.split("\t".join(clipped(text, _LONGEST_PHRASE) for text in fields))
        around = tuple(pieces[::2])
        if around not in self.places:
            self.places[around] = len(self.places)
            self.size += len(as_json(around).encode()) + 1
        return " ".join([str(self.places[around]), *pieces[1::2]])


@dataclass(frozen=True)
class Listing:
    json: str
    count: int


def listing(view: View, budget: int, name_raters: bool) -> Listing:
    """As many items as fit in `budget` bytes, those that a reader will look for first."""
    flags = dict.fromkeys(view.bursts["code"], "burst") if len(view.bursts) else {}
    flags |= {code: "ring" for ring in view.rings for code in ring["items"]["code"]}
    items = view.items
    if view.fitted is not None:
        items = ranked(view.fitted, items, _TOP)
    items = items[_by_interest(items, list(flags))[:_MOST_ROWS]]
    phrases, rows, size, digits = _Phrases(), [], 0, view.say.digits
    for item, why in zip(items.iter_rows(named=True), _explanations(view, items), strict=False):
        numbers = (item[name] for name in ("mean", "score", "low", "high"))
        row = [
            item["rank"],
            clipped(item["item"], _LONGEST_NAME),
            clipped(item.get("title") or "", _LONGEST_NAME),
            phrases.packed(_groups(view, item["code"])),
            flags.get(item["code"], ""),
            round(item["votes"], 1),
            *(None if value is None else round(value, digits) for value in numbers),
        ]
        if why is not None:
            row += _explained(view, item, why, phrases, name_raters)
        size += len(as_json(row).encode()) + 1
        if size + phrases.size > budget:
            break
        rows.append(row)
    rows.sort(key=itemgetter(0))
    low, high = view.scale.low, view.scale.high
    data = {"digits": digits, "low": low, "high": high, "phrases": [*phrases.places], "rows": rows}
    return Listing(as_json(data), len(rows))


def _by_interest(items: pl.DataFrame, flagged: list[int]) -> Ints:
    """Rows, taking turns among the best, the most voted, the most moved and the worst."""

    def place(measure: pl.Expr) -> pl.Expr:
        return measure.rank("ordinal", descending=True)

    turn = pl.min_horizontal(
        place(-pl.col("rank")),
        place(pl.col("votes")),
        2 * place(pl.col("move").abs() * pl.col("votes").sqrt()),
        4 * place(pl.col("rank")),
        pl.when(pl.col("code").is_in(flagged)).then(pl.col("code").is_in(flagged).cum_sum()),
    )
    return np.argsort(items.select(turn).to_series().to_numpy(), kind="stable")


def _explanations(view: View, items: pl.DataFrame) -> Iterator[Explanation | None]:
    if view.fitted is None or view.steps is None:
        return repeat(None)
    codes = items["code"].to_numpy()
    return explain_items(view.fitted, view.steps, codes, view.aspect, _MOST_VOTES)


def _groups(view: View, code: int) -> str:
    genres, locations = groups_of(view.result.log.catalog, code)
    return " · ".join(filter(None, (", ".join(genres), *locations)))


def _explained(
    view: View, item: dict[str, Any], why: Explanation, phrases: _Phrases, name_raters: bool
) -> list[Any]:
    """The notes, the steps and the votes. A vote is never tied to a pseudonym: on a public site,
    that would give the rater away."""
    number, best, worst = view.say.number, item["rank_low"], item["rank_high"]
    note = f"The true score lies between {number(item['low'])} and {number(item['high'])}"
    note += f", and the true rank between {best:,} and {worst:,}." if best < worst else "."
    if len(view.items) > _TOP and item["top_chance"] >= 0.01:
        note += f" Its chance of being in the top {_TOP} is {chance_in_words(item['top_chance'])}."
    if view.say.is_notable(item["recent"] - item["score"]):
        note += f" Lately it scores {number(item['recent'])}."
    return [
        phrases.packed(note),
        [phrases.packed(*line) for line in why.ledger()[1:-1]],
        [phrases.packed(*vote) for vote in why.vote_lines(name_raters)],
    ]
