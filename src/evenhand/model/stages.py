"""Stages run between fits. Each looks at a fitted model, and returns it with changed per-vote
columns (weights, shifts, the pull of the crowd) and a finding to report."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evenhand.arrays import Floats
from evenhand.model.crowd import Curve
from evenhand.model.forecast import Forecast, forecast
from evenhand.model.parts import Parts
from evenhand.model.scores import Adjustment
from evenhand.model.solver import Model
from evenhand.options import FitOptions
from evenhand.votes.table import VoteLog
lazy from evenhand.model.timeline import Timeline, by_item_and_time


@dataclass(frozen=True)
class Context:
    """What a fit knows besides its votes."""

    log: VoteLog  # for its ids, scale and catalog: on a cluster it holds no votes
    options: FitOptions
    stated_trust: Floats | None = None  # by user code; NaN where the user stated none


@dataclass(frozen=True)
class Survey:
    """Views of a fitted model that stages share, each made on first use."""

    model: Model
    context: Context

    @cached_property
    def forecasts(self) -> Parts[Forecast]:
        """One for each shard."""
        return self.model.shards.map(forecast, self.model.broadcast())

    @cached_property
    def timeline(self) -> Parts[Timeline]:
        return by_item_and_time(self.model, self.forecasts)


class Finding(ABC):
    """What a stage found. It holds no user id and nothing that grows with the votes."""

    @abstractmethod
    def terms(self) -> tuple[str, ...]:
        """The terms that the stage left switched on."""

    @abstractmethod
    def facts(self, log: VoteLog) -> dict[str, Any]:
        """For the summary as JSON."""

    @abstractmethod
    def sentences(self, log: VoteLog) -> list[str]:
        """For the summary in words."""

    def adjustment(self, model: Model, curve: Curve) -> Adjustment | None:
        """What it adds to the posteriors of the final fit."""
        return None

    def recent(self, model: Model) -> Floats | None:
        """By item: its quality at its last vote, less its lifetime quality."""
        return None
