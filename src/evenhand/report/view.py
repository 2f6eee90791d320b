"""One aspect of a result, in the shapes that the plots and the page need."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from evenhand.explain.steps import Steps, item_steps
from evenhand.explain.subjects import once
from evenhand.explain.wording import REASONS, Wording
from evenhand.model.fitting import Fitted
from evenhand.model.herding.finding import Herding
from evenhand.model.trust import TrustFinding
from evenhand.model.trust.notes import DISTRUSTED
from evenhand.result import Result, Scored
from evenhand.votes.ids import positions
from evenhand.votes.table import Scale

_MOST_GROUPS = 20
_WELL_VOTED, _ENOUGH_ITEMS, _MOST_DISTRUSTED = 10, 12, 12
# Controls, marks that turn the text around them, and what XML cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def clipped(text: str, most: int) -> str:
    """A user's text on one line of bounded length."""
    return _UNPRINTABLE.sub(" ", text if len(text) <= most else text[: most - 1].rstrip() + "…")


@dataclass(frozen=True)
class View:
    """Tables are empty where the log or the method has nothing to put in them."""

    result: Result
    scored: Scored
    aspect: str | None

    @classmethod
    def of(cls, result: Result, aspect: str | None) -> Self:
        names, index = result.log.aspect_ids, result.log.aspect_code(aspect)
        return cls(result, result.aspects[index], names[index] if names else None)

    @property
    def fitted(self) -> Fitted | None:
        return self.scored.fitted

    @property
    def scale(self) -> Scale:
        return self.scored.log.scale

    @cached_property
    def say(self) -> Wording:
        return Wording(self.scale)

    @cached_property
    def terms(self) -> list[str]:
        return [] if self.fitted is None else self.fitted.terms()

    @cached_property
    def steps(self) -> Steps | None:
        return None if self.fitted is None else once(self.result, self.fitted, item_steps)

    def own(self, table: pl.DataFrame) -> pl.DataFrame:
        """This aspect's rows."""
        return table if self.aspect is None else table.filter(aspect=self.aspect)

    @cached_property
    def items(self) -> pl.DataFrame:
        """The item table, with each one's `code`, its `name` and its `move` from the mean."""
        table = self.own(self.result.item_table)
        return table.with_columns(
            code=positions(table["item"], self.result.log.item_ids),
            name=pl.coalesce(name for name in ("title", "item") if name in table),
            move=pl.col("score") - pl.col("mean"),
        )

    @cached_property
    def well_voted(self) -> int:
        """Among items with fewer votes, every large move has the same dull cause."""
        return _WELL_VOTED if (self.items["votes"] >= _WELL_VOTED).sum() >= _ENOUGH_ITEMS else 0

    @cached_property
    def movers(self) -> pl.DataFrame:
        """Well-voted items whose score differs from their mean, the furthest first."""
        far = pl.col("move").abs()
        table = self.items.filter(
            pl.col("votes") >= self.well_voted, far >= 0.5 * 10.0**-self.say.digits
        )
        return table.sort(far, descending=True, maintain_order=True)

    @cached_property
    def step_sizes(self) -> dict[str, float]:
        """How far each cause moves the average item, the largest first."""
        changes = {} if self.steps is None else self.steps.changes
        codes = self.items["code"].to_numpy()
        sizes = {cause: float(np.abs(change[codes]).mean()) for cause, change in changes.items()}
        return {c: sizes[c] for c in sorted(sizes, key=lambda c: -sizes[c]) if sizes[c] > 1e-6}

    @cached_property
    def raters(self) -> pl.DataFrame:
        if self.fitted is None or self.result.log.user_ids is None:
            return pl.DataFrame(schema=dict.fromkeys(("votes", "offset", "trust"), pl.Float64))
        return self.own(self.result.rater_table)

    @cached_property
    def known_raters(self) -> pl.DataFrame:
        """Trusted raters, without those of whom next to nothing is known if there are others."""
        trusted = self.raters.filter(pl.col("trust") >= DISTRUSTED)
        if "offset" not in self.terms:
            return trusted.clear()
        regular = trusted.filter(pl.col("votes") >= 3)
        return regular if len(regular) >= _ENOUGH_ITEMS else trusted

    @cached_property
    def distrusted(self) -> pl.DataFrame:
        """In an order that tells nothing of their ids."""
        table = self.raters.filter(pl.col("trust") < DISTRUSTED)
        return table.sort("votes", "trust", "offset", descending=[True, False, False])

    @property
    def distrusted_examples(self) -> pl.DataFrame:
        """The busiest for each reason."""
        table = self.distrusted
        each = max(_MOST_DISTRUSTED // table["reason"].n_unique(), 3)
        return table.group_by("reason", maintain_order=True).head(each)

    @staticmethod
    def reason(key: str) -> str:
        return REASONS.get(key, key).capitalize()

    @cached_property
    def trust(self) -> TrustFinding | None:
        found = None if self.fitted is None else self.fitted.findings.get("trust")
        return found if isinstance(found, TrustFinding) else None

    @property
    def raters_judged(self) -> bool:
        return self.trust is not None and self.trust.judge is not None

    @cached_property
    def rings(self) -> list[dict[str, Any]]:
        """The largest first, each with its `items` as a table, the most moved first."""
        rings = () if self.trust is None else self.trust.rings
        hit = self.items.filter(pl.col("code").is_in([c for ring in rings for c in ring.items]))
        hit = hit.sort(pl.col("move").abs(), descending=True, maintain_order=True)
        return [
            {**vars(ring), "items": hit.filter(pl.col("code").is_in(ring.items))}
            for ring in sorted(rings, key=lambda ring: -ring.votes)
        ]

    @cached_property
    def herding(self) -> Herding | None:
        found = None if self.fitted is None else self.fitted.findings.get("herding")
        return found if isinstance(found, Herding) else None

    @cached_property
    def bursts(self) -> pl.DataFrame:
        if "bursts" not in self.terms:
            return pl.DataFrame()
        names = self.items.select("item", "code", "name")
        return self.own(self.result.burst_table).join(names, on="item", maintain_order="left")

    def groups(self, kind: str) -> pl.DataFrame:
        """The genres or the locations under their `name`, the most favoured first."""
        if kind not in self.terms:
            return pl.DataFrame()
        table = self.own(self.result.group_table).filter(pl.col("votes") > 0, kind=kind)
        return table.with_columns(name=kind).sort("shift", "name", descending=[True, False])

    def main_groups(self, kind: str) -> pl.DataFrame:
        table = self.groups(kind)
        if len(table) <= _MOST_GROUPS:
            return table
        return table.filter(pl.col("votes").rank("ordinal", descending=True) <= _MOST_GROUPS)
