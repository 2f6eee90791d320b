"""`result.people`."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from evenhand.arrays import Ints
from evenhand.people.clusters import Clusters
from evenhand.people.profiles import profile_table
from evenhand.people.voters import Voters

if TYPE_CHECKING:
    from evenhand.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class People:
    result: "Result"

    @cached_property
    def voters(self) -> list[Voters]:
        """By aspect."""
        return [Voters.of(fitted) for fitted in self.result.fits("anything about raters")]

    @cached_property
    def _clusters(self) -> Clusters:
        return Clusters.of(self.voters)

    def cluster_codes(self) -> Ints:
        """By user code: the number of the likeliest cluster, from 1."""
        return (self._clusters.nearest + 1).astype(np.int32)

    @cached_property
    def cluster_table(self) -> pl.DataFrame:
        return profile_table(self._clusters, self.result.log.aspect_ids)

    def clusters(self) -> Any:
        """One row for each cluster, the largest first, with a profile in words."""
        return self.result.style.handed_back(self.cluster_table)
