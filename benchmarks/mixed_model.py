"""The Gaussian mixed model `rating ~ 1 + (1 | item) + (1 | user)`, fitted by REML.

It is the baseline that lme4 and gpboost fit, made quick enough for hundreds of fits: the mixed
model equations are solved by conjugate gradients, and their traces estimated with fixed probes.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from evenhand.arrays import Floats, Ints

_MOST_ROUNDS = 200
_TOLERANCE = 1e-3  # on the logarithm of each ratio of variances


@dataclass(frozen=True)
class MixedFit:
    intercept: float
    item_effects: Floats
    rater_effects: Floats
    item_sd: float
    rater_sd: float
    residual_sd: float


def fit_mixed(item: Ints, user: Ints, rating: Floats, items: int) -> MixedFit:
    """Arrays have one entry for each vote. MacKay's updates have REML as their fixed point."""
    votes, size = len(rating), 1 + items + int(user.max()) + 1
    blocks = (slice(1, 1 + items), slice(1 + items, size))
    columns = np.column_stack([np.zeros(votes, int), 1 + item, 1 + items + user]).ravel()
    design = sparse.csr_array((np.ones(3 * votes), columns, 3 * np.arange(votes + 1)))
    gram = (design.T @ design).tocsr()
    probes = np.random.default_rng(0).choice([-1.0, 1.0], (size, max(4, 40_000 // size)))
    probes[0] = 0
    right = np.column_stack([design.T @ (rating - rating.mean()), probes])
    solution, penalty, ratios = np.zeros_like(right), np.zeros(size), np.full(2, 4.0)
    for _ in range(_MOST_ROUNDS):
        penalty[blocks[0]], penalty[blocks[1]] = ratios
        solution = _solve(gram + sparse.diags_array(penalty), right, solution)
        effects = solution[:, 0]
        determined = 1 - penalty * (probes * solution[:, 1:]).mean(axis=1)
        freedom = np.array([determined[block].sum() for block in blocks])
        variances = np.array([effects[block] @ effects[block] for block in blocks]) / freedom
        residual = np.sum((rating - rating.mean() - design @ effects) ** 2)
        residual /= votes - 1 - freedom.sum()
        before, ratios = ratios, np.minimum(residual / variances, 1e4)
        if np.abs(np.log(ratios / before)).max() < _TOLERANCE:
            break
    sds = np.sqrt([*variances, residual]).tolist()
    return MixedFit(rating.mean() + effects[0], effects[blocks[0]], effects[blocks[1]], *sds)


def _solve(matrix: sparse.csr_array, right: Floats, start: Floats) -> Floats:
    """Conjugate gradients with Jacobi's preconditioner, on all columns of `right` at once."""
    inverse = 1 / matrix.diagonal()[:, None]
    solution, gap = start.copy(), right - matrix @ start
    direction = inverse * gap
    size, enough = _dots(gap, direction), 1e-9 * _dots(right, inverse * right)
    while (size > enough).any():
        image = matrix @ direction
        step = size / _dots(direction, image)
        solution += step * direction
        gap -= step * image
        before, size = size, _dots(gap, inverse * gap)
        direction = inverse * gap + size / before * direction
    return solution


def _dots(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", first, second))
