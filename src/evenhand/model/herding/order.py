"""What the order of one world's votes says about herding, whatever the prior of the items.

Read a run backward. If order is irrelevant, then given all later votes and the set of the first n,
the last cell of those n is a random draw from the set: its expected step from the average before
it is 0. Each herding curve predicts another step. The gain is the log-likelihood ratio of those
predictions. A wrong prior can make them less sharp, but cannot make them look right.
"""

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.compiled import kernel
from evenhand.model.herding.cells import Cells
from evenhand.model.herding.scatter import Scatter
from evenhand.model.special import HALF, ONE, ZERO, exp, single

_BORROWED_VOTES = single(2)  # of the run's variance, in that of its first votes
_LEAST_NOISE, _LEAST_SPREAD, _LEAST_FIRST = single(0.1), single(0.2), single(0.3)


def order_gains(cells: Cells, scatter: Scatter, floor: Floats, decay: Floats) -> Floats:
    """(2, curves): each curve's gain, and the part that drift cannot mimic.

    Drift, fans and mild herding all make later votes leave the early average for the item's
    lasting level. Only herding can make them keep closer to it than a shuffle would.
    """
    cells = cells.where(~np.isnan(cells.time) & ~cells.blind)
    starts, gains = cells.runs.starts, np.zeros((2, len(floor)))
    work = np.empty((np.diff(starts).max(initial=0) + 2, 4, len(floor)), np.float32)
    _gains(
        starts,
        scatter.scales(cells).astype(np.float32),
        cells.weight,
        cells.step - scatter.ageing.astype(np.float32)[cells.band] * cells.variance,
        cells.total,
        cells.average - single(scatter.centre),
        cells.variance,
        scatter.profile.astype(np.float32)[cells.band],
        cells.before,
        cells.inner,
        single(scatter.spread),
        single(scatter.variance),
        floor.astype(np.float32),
        np.log(np.maximum(decay, 1e-30)).astype(np.float32),
        work,
        gains,
    )
    return gains


@kernel
def _gains(
    starts: Ints,
    scale: Floats,
    weight: Floats,
    steps: Floats,
    total: Floats,
    average: Floats,
    scatter: Floats,
    profile: Floats,
    before: Floats,
    inner: Floats,
    spread: float,
    variance: float,
    floor: Floats,
    rate: Floats,
    work: Floats,
    gains: Floats,
) -> None:
    """Variances are in units of the run's scale. The error is the running average less the truth.

    For each cell and curve `work` holds the error's variance, the cell's λ, that over the variance
    of its mean, and the covariance of its step with the error.
    """
    curves, end = len(floor), len(work) - 1
    for k in range(len(starts) - 1):
        a, b = starts[k], starts[k + 1]
        if b - a < 2:
            continue
        # Herding has already narrowed the second vote, by which the first one's scatter is known.
        for g in range(curves):
            pull = (ONE - floor[g]) * (ONE - exp(rate[g]))
            work[0, 0, g] = profile[a] / max(weight[a] - pull, _LEAST_FIRST * weight[a])
        for j in range(1, b - a):
            c = a + j
            n, share, seen, within = weight[c], weight[c] / total[c], before[c], inner[c]
            usual, rest = profile[c], total[c - 1] / total[c]
            for g in range(curves):
                own = floor[g] + (ONE - floor[g]) * exp(rate[g] * seen)
                feedback = ONE / (ONE - (ONE - own) * within)  # voters see their own cell too
                own, feedback, error = own * feedback, feedback * feedback, work[j - 1, 0, g]
                noise = max(usual - own * own * error * rest, _LEAST_NOISE * usual) * feedback
                noise /= max(n - ONE, ZERO) + feedback * rest * min(n, ONE)
                kept = ONE - own * share
                work[j, 0, g] = kept * kept * error + share * share * noise
                work[j, 1, g], work[j, 2, g] = own, own / noise
                work[j, 3, g] = share * noise - own * kept * error

        # What the prior and the later cells say of the truth: a precision, and it times the mean.
        for g in range(curves):
            herded = variance * (work[b - a - 1, 0, g] - ONE / total[b - 1])
            work[end, 0, g] = variance / max(spread - herded, _LEAST_SPREAD * spread)
            work[end, 1, g] = work[end, 2, g] = work[end, 3, g] = ZERO
        for j in range(b - a - 1, 0, -1):
            c = a + j
            now, earlier, freedom = average[c], average[c - 1], max(total[c] - ONE, ONE)
            step = steps[c]
            likely = freedom * scatter[c] + _BORROWED_VOTES * scale[k] * profile[c]
            likely /= freedom + _BORROWED_VOTES
            sharp = weight[c] * total[c - 1] / (total[c] * likely)
            charge = HALF * scatter[c] / likely
            for g in range(curves):
                precision, shift = work[end, 0, g], work[end, 1, g]
                guess = (
                    work[j, 3, g] * (precision * now - shift) / (precision * work[j, 0, g] + ONE)
                )
                gain = sharp * guess * (step - charge * guess)
                work[end, 2, g] += gain
                work[end, 3, g] += gain if work[j, 3, g] > ZERO else ZERO
                work[end, 0, g] = precision + work[j, 2, g] * work[j, 1, g]
                work[end, 1, g] = shift + work[j, 2, g] * (step + work[j, 1, g] * earlier)
        for g in range(curves):
            gains[0, g] += work[end, 2, g]
            gains[1, g] += work[end, 3, g]
