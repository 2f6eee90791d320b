"""The result of a fit."""

from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from evenhand import methods, scoring
from evenhand.arrays import Floats, sums_by
from evenhand.errors import EvenhandError
from evenhand.estimates import Estimates
from evenhand.options import FitOptions
from evenhand.result import frames, summary, tables
from evenhand.votes.table import VoteLog
lazy from evenhand.explain import Explanation, explain
lazy from evenhand.explain.ranks import compare, rank_table
lazy from evenhand.model.solver import Model
lazy from evenhand.output.batches import Batches
lazy from evenhand.people import People
lazy from evenhand.people.predicting import predict
lazy from evenhand.report import write_report
lazy from evenhand.report.notebook import result_html
lazy from evenhand.report.plots import Plots
lazy from evenhand.result.bursts import burst_table
lazy from evenhand.result.groups import group_table
lazy from evenhand.result.lookup import lookup
lazy from evenhand.store import save
lazy from evenhand.updating import update

if TYPE_CHECKING:  # a dataclass would resolve a lazy import, and formulas need no numba
    from evenhand.model.fitting import Fitted


@dataclass(frozen=True)
class Scored:
    """One aspect of a log, or all of a log without aspects."""

    log: VoteLog
    votes: Floats  # by item
    mean: Floats  # by item
    estimates: Estimates
    fitted: Fitted | None = None  # None under a formula

    @classmethod
    def by_model(cls, fitted: Fitted) -> Self:
        census = fitted.model.census
        return cls(fitted.context.log, census.votes, census.mean, fitted.estimates, fitted)

    @classmethod
    def of(cls, log: VoteLog, options: FitOptions) -> Self:
        if options.method == "model":
            return cls.by_model(scoring.fit_model(log, options))
        estimates, counted = methods.apply(options.method, log, options), log.votes.counted()
        votes = sums_by(log.votes.item, counted, log.n_items)
        total = sums_by(log.votes.item, counted * log.votes.rating, log.n_items)
        return cls(log, votes, total / np.where(votes > 0, votes, np.nan), estimates)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Scores, and all that was learned on the way. Tables come in the kind that the votes did."""

    log: VoteLog
    options: FitOptions
    aspects: tuple[Scored, ...]
    style: frames.Style = field(default_factory=frames.Style)

    @cached_property
    def item_table(self) -> pl.DataFrame:
        """`items` in polars, with ids as text. The same holds for the next three."""
        return tables.item_table(self)

    @cached_property
    def rater_table(self) -> pl.DataFrame:
        return tables.rater_table(self)

    def raters_to_write(self) -> pl.DataFrame | Batches:
        """`rater_table`, which comes in batches if a cluster has very many raters."""
        return self.rater_table

    @cached_property
    def group_table(self) -> pl.DataFrame:
        return tables.stacked(self, [group_table(fitted) for fitted in self.fits("groups")])

    @cached_property
    def burst_table(self) -> pl.DataFrame:
        return tables.stacked(self, [burst_table(fitted) for fitted in self.fits("bursts")])

    @cached_property
    def items(self) -> Any:
        """One row for each item and aspect, best first."""
        return self.style.handed_back(self.item_table)

    @cached_property
    def raters(self) -> Any:
        """One row for each named rater and aspect."""
        return self.style.handed_back(self.rater_table)

    @cached_property
    def groups(self) -> Any:
        """The shift and the spread of each genre, location and pair, with intervals."""
        return self.style.handed_back(self.group_table)

    @cached_property
    def bursts(self) -> Any:
        """Each burst's item and window, and the item's score with and without it."""
        return self.style.handed_back(self.burst_table)

    @cached_property
    def people(self) -> People:
        """Behaviour, preferences, personal scores and clusters, each computed on first use."""
        return People(self)

    @cached_property
    def plots(self) -> Plots:
        return Plots(self)

    @property
    def model(self) -> Model:
        """The fitted model of a log with one aspect."""
        return self.fitted().model

    def fits(self, purpose: str = "this") -> list[Fitted]:
        """The fit of each aspect. Refuses where a formula did the scoring."""
        if self.options.method != "model":
            raise EvenhandError(
                f"Only the model can give {purpose}. Leave out --method {self.options.method}."
            )
        return [scored.fitted for scored in self.aspects if scored.fitted is not None]

    def fitted(self, aspect: str | None = None) -> Fitted:
        return self.fits()[self.log.aspect_code(aspect)]

    def summary(self) -> summary.Summary:
        """What was read and done: in words when printed, and as a dictionary in `.facts`."""
        return summary.summarise(self)

    def explain(
        self, item: object = None, *, user: object = None, aspect: str | None = None
    ) -> Explanation:
        """The steps from an item's plain mean to its score, or the same for a rater."""
        return explain(self, item, user=user, aspect=aspect)

    def compare(self, a: object, b: object, *, aspect: str | None = None) -> float:
        """The chance that item `a` is really better than item `b`."""
        return compare(self, a, b, aspect)

    def ranks(self, top: int = 10) -> Any:
        """Plausible ranks, the chance of being in the top, and the need for another vote."""
        return self.style.handed_back(rank_table(self, top))

    def predict(self, pairs: Any) -> Any:
        """For a table of user and item: the predicted vote, and a probability for each level."""
        return predict(self, pairs)

    def lookup(self, item: object, *, aspect: str | None = None) -> dict[str, Any]:
        """One item's row, without building the table."""
        return lookup(self, item, aspect)

    def report(
        self, path: str | PathLike[str], *, name_raters: bool = False, title: str | None = None
    ) -> None:
        """Write one self-contained HTML page."""
        write_report(self, path, name_raters=name_raters, title=title)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, with its votes and user ids, for `evenhand.load`."""
        save(self, path)

    def update(self, votes: Any = None, **keywords: Any) -> Result:
        """A new result, with these votes added. See `evenhand.updating.update` for the keywords."""
        return update(self, votes, **keywords)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return result_html(self)
