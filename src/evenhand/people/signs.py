"""What raters' votes say of their traits, with no prior in it.

Signs are (8, raters), as `raters.gather_evidence` lays them out: five entries of a precision
matrix, then that matrix times the traits. The traits are the offset, spread and log noise less the
crowd's, where the offset is the feeling for the average item.
"""

import numpy as np

from evenhand.arrays import Bools, Floats
from evenhand.model import raters
from evenhand.model.forecast import Forecast
from evenhand.model.shards import OFFSET, SPREAD, Shard
from evenhand.model.traits import Yardstick

TRAITS = 3
_ROW, _COLUMN = np.array([[0, 0, 1, 1, 2], [0, 1, 1, 2, 2]])
_SYMMETRIC = np.array([[3, 4, 5], [4, 6, 7], [5, 7, 8]])


def signs_of(shard: Shard, forecast: Forecast, usual: Yardstick, active: Bools) -> Floats:
    signs = np.empty((8, shard.n_raters))
    quality = forecast.quality - np.float32(usual.quality)
    precision, shift = shard.sites[:2].copy()
    own = shard.weight, shard.traits, shard.scale_sites
    raters.gather_evidence(
        shard.starts, quality, forecast.quality_doubt, precision, shift, *own, signs
    )
    centre = usual.traits.copy()
    centre[OFFSET] += centre[SPREAD] * usual.quality
    signs[5:] -= np.einsum("rij,j->ir", precisions(signs), centre)
    return signs * np.append(active[_ROW] & active[_COLUMN], active)[:, None]


def precisions(signs: Floats) -> Floats:
    """(raters, 3, 3)."""
    matrix = np.zeros((signs.shape[1], TRAITS, TRAITS))
    matrix[:, _ROW, _COLUMN] = matrix[:, _COLUMN, _ROW] = signs[:5].T
    return matrix


def weighed(signs: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """The matrix form of `variances.marginal`: (raters, 3) and (raters, 3, 3)."""
    count = signs.shape[1]
    traits, found = np.empty((count, 6), np.float32), np.empty((9, count))
    signs, practice = np.ascontiguousarray(signs, np.float64), np.zeros(count, np.float32)
    raters.infer_traits(signs, practice, np.zeros((2, TRAITS)), covariance, traits, found)
    return found[:TRAITS].T, found.T[:, _SYMMETRIC]


def of_offset(signs: Floats, spread_variance: float) -> Floats:
    """The precision and the precision times the value, for the offset whatever the spread."""
    kept = spread_variance / (1 + spread_variance * signs[2])
    return signs[[0, 5]] - signs[1] * kept * signs[[1, 6]]  # type: ignore[no-any-return]


def loosened(signs: Floats, variance: float) -> Floats:
    """Signs of a general offset, from which this one differs with that variance."""
    kept, loose = variance / (1 + variance * signs[0]), signs.copy()
    loose[[0, 1, 5]] -= signs[0] * kept * signs[[0, 1, 5]]
    loose[[2, 6]] -= signs[1] * kept * signs[[1, 5]]
    return loose
