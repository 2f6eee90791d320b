"""The usual formulas and the papers' own, by name. Each scores a log with one aspect."""

from dataclasses import dataclass
from importlib import import_module

from evenhand.errors import EvenhandError, check_choice
lazy from evenhand.bandwagon.schedules import parse_schedule
lazy from evenhand.estimates import Estimates
lazy from evenhand.model.fitting import Fitted
lazy from evenhand.options import FitOptions
lazy from evenhand.scoring import fit_model
lazy from evenhand.votes.table import VoteLog


@dataclass(frozen=True)
class Method:
    """Where a formula lives, so that it is imported only when asked for."""

    module: str
    function: str
    undoes_herding: bool = False  # takes a schedule, and needs every vote in its order
    needs_fit: bool = False  # takes its weights from a fit of the model


METHODS = {
    "mean": Method("averages", "mean"),
    "plurality": Method("averages", "plurality"),
    "bayesian-average": Method("bayesian", "bayesian_average"),
    "wilson": Method("averages", "wilson"),
    "bt500": Method("screening", "bt500"),
    "p910": Method("subjects", "p910"),
    "trust-weighted-mean": Method("trusted", "trust_weighted_mean", needs_fit=True),
    "trust-weighted-plurality": Method("trusted", "trust_weighted_plurality", needs_fit=True),
    "informed": Method("trusted", "informed", needs_fit=True),
    "affine": Method("herded", "affine", undoes_herding=True),
    "affine-weighted": Method("herded", "affine_weighted", undoes_herding=True),
    "mle": Method("herded", "mle", undoes_herding=True),
}
NAMES = tuple(METHODS)


def apply(name: str, log: VoteLog, options: FitOptions, fitted: Fitted | None = None) -> Estimates:
    """Score by the named formula. One that cannot apply to this log raises `EvenhandError`.

    `fitted` is the model of the same log, if the caller has it already.
    """
    check_choice("method", name, NAMES)
    method = METHODS[name]
    arguments: list[object] = [log, options.confidence]
    if method.needs_fit:
        if log.votes.user is None:
            raise EvenhandError(f"{name} needs a user column.")
        arguments[0] = fitted or fit_model(log, options)
    if method.undoes_herding:
        if options.herding == "auto":
            raise EvenhandError(f"{name} needs a stated --herding: none, weak, strong or A,B.")
        arguments.append(parse_schedule(options.herding))
    formula = getattr(import_module(f"{__name__}.{method.module}"), method.function)
    estimates: Estimates = formula(*arguments)
    return estimates
