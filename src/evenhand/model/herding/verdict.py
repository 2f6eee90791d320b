"""Weighing the evidence for herding. Every gain is a log-likelihood ratio against no herding."""

from dataclasses import dataclass

from evenhand.arrays import Floats
from evenhand.model.herding.cells import Cells, Echo
from evenhand.model.herding.contrasts import Contrasts
from evenhand.model.herding.curves import Search
from evenhand.model.herding.order import order_gains
from evenhand.model.herding.scatter import Scatter
from evenhand.model.parts import Parts

# Chance gives one of the tests a gain of 5 in about one log of 500.
CONVINCING = 5.0
# Curves that make votes cling are the hardest to see and do the most harm unseen, so less
# evidence widens the intervals. Chance gives that much in about one log of 50.
_SUSPICIOUS = 2.5
_WORTH_A_LOOK = 1.0
_NARROWED = 0.75  # late variance over early


@dataclass(frozen=True)
class Verdict:
    evidence: dict[str, float]
    search: Search  # the curves, as the best evidence weighs them
    grounds: str | None  # on which herding is established
    suspected: bool  # whether some curve explains the order of the votes


def weigh(
    cells: Parts[Cells], scatter: Scatter, echo: Echo, drift: float, contrasts: dict[str, Contrasts]
) -> Verdict:
    """`contrasts` are the experiments that the log holds, by name; `drift` is drift's gain."""
    evidence, tried = {}, {}
    for name, contrast in contrasts.items():
        tried[name] = Search.of(contrast.gains).closer(contrast.gains, 6)
        evidence[name] = max(tried[name].gain, 0)
    settled = max(tried, key=evidence.__getitem__, default=None)
    if settled is not None and evidence[settled] < CONVINCING:
        settled = None

    clinging: dict[float, float] = {}

    def gains(floor: Floats, decay: Floats) -> Floats:
        whole, part = cells.total(order_gains, scatter, floor, decay)
        for name, contrast in contrasts.items():  # drift cannot bring back what these rule out
            whole[contrast.gains(floor, decay) < evidence[name] - CONVINCING] = -1e30
        clinging.update(zip((whole[:-1] - max(whole[-1], 0)).tolist(), part.tolist(), strict=False))
        return whole  # type: ignore[no-any-return]

    search = Search.of(gains)
    if search.gain > _WORTH_A_LOOK and settled is None:
        search = search.closer(gains, 3 if search.gain > drift else 1)
    order, clings = max(search.gain, 0), max(clinging[search.gain], 0)
    evidence |= {"order": order, "clinging": min(clings, order), "drift": drift, "echo": echo.gain}
    if settled is not None:
        return Verdict(evidence, tried[settled], settled, True)

    grounds = None
    if order > drift and evidence["clinging"] >= CONVINCING:
        grounds = "clinging"
    elif order > max(drift, CONVINCING) and scatter.narrowing < _NARROWED:
        grounds = "narrowing"
    suspected = order >= CONVINCING or evidence["clinging"] >= _SUSPICIOUS
    return Verdict(evidence, search, grounds, suspected)
