"""How far each item's posterior would move if the votes had another explanation."""

from collections.abc import Sequence

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.bandwagon.schedules import Schedule
from evenhand.model.herding.cells import Cells, Groups
from evenhand.model.herding.scatter import Scatter
from evenhand.model.items import Items
from evenhand.model.parts import Parts
from evenhand.model.variances import improved_variance, marginal

_ROUNDS = 5


def doubt_among(
    rivals: Sequence[Schedule],
    fitted: Schedule,
    items: Items,
    cells: Parts[Cells],
    scatter: Scatter,
) -> Floats:
    """By item: the most squared error that a rival adds to a fit made under `fitted`.

    Each rival's fit is approximated from the cells, linearly, and under a normal prior whose width
    is learned afresh: herding would account for some of the differences between items.
    """
    schedules = list(dict.fromkeys([fitted, *rivals]))
    sums = np.zeros((len(schedules), 2, len(items.quality)), np.float32)
    for item, found in cells.collect(_evidence, scatter, schedules):
        sums[:, :, item] = found
    information, estimate = np.maximum(sums[:, 0], 1e-9), sums[:, 1]
    precision = items.evidence.precision
    residual = items.evidence.shift - precision * items.centre
    per_vote = np.sqrt(precision * information[0])  # the change of `residual` with the estimate
    mean, variance = _posterior(precision, residual, items.width)
    errors = {fitted: variance}
    for k, rival in enumerate(schedules[1:], 1):
        ratio = information[k] / information[0]
        moved = ratio * (residual + per_vote * (estimate[k] - estimate[0]))
        rival_mean, rival_variance = _posterior(precision * ratio, moved, items.width)
        errors[rival] = rival_variance + (rival_mean - mean) ** 2
    return np.maximum(np.max([errors[rival] for rival in rivals], axis=0) - variance, 0)


def doubt_from_echo(inflation: float, items: Items, votes: Floats) -> Floats:
    """By item: the variance added if voters lean on each other, by `Echo.inflation`."""
    lost = 1 - 1 / (1 + (inflation - 1) * (1 - 1 / np.maximum(votes, 1)))
    lost *= np.minimum(items.evidence.precision * items.doubt, 1)
    return (items.doubt * lost / (1 - lost)).astype(np.float32)


def _evidence(cells: Cells, scatter: Scatter, schedules: list[Schedule]) -> tuple[Ints, Floats]:
    """The items, and (schedules, 2, items): the precision and value of each one's own mean vote."""
    opens = np.diff(cells.item, prepend=-1) != 0
    items, sharp = Groups.opened_by(opens), cells.weight / scatter.variances(cells)
    found = np.empty((len(schedules), 2, opens.sum()), np.float32)
    for sums, schedule in zip(found, schedules, strict=True):
        own, part = cells.unswayed(schedule)
        sums[0] = items.sums(sharp * own * own)
        sums[1] = items.sums(sharp * own * part) / np.maximum(sums[0], 1e-30)
    return cells.item[opens], found


def _posterior(precision: Floats, residual: Floats, width: Floats) -> tuple[Floats, Floats]:
    precision, residual, ratio = precision * width**2, residual * width, 1.0
    for _ in range(_ROUNDS):
        ratio = improved_variance(ratio, *marginal(precision, residual, ratio), 1.0)
    variance = ratio / (1 + precision * ratio)
    return width * variance * residual, width**2 * variance
