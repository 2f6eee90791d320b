"""Scores by any method, without the tables around them."""

from typing import TYPE_CHECKING

from evenhand import methods
from evenhand.estimates import Estimates
from evenhand.options import FitOptions
from evenhand.votes.table import VoteLog

if TYPE_CHECKING:
    from evenhand.model.fitting import Fitted
    from evenhand.model.stages import Context


def estimate(log: VoteLog, options: FitOptions) -> Estimates:
    """Score a log with one aspect."""
    if options.method == "model":
        return fit_model(log, options).estimates
    return methods.apply(options.method, log, options)


def fit_model(log: VoteLog, options: FitOptions) -> Fitted:
    """Fit the model to a log with one aspect."""
    from evenhand.model.fitting import fit_log

    return fit_log(context_for(log, options))


def context_for(log: VoteLog, options: FitOptions) -> Context:
    from evenhand.model.stages import Context

    if options.trust is None and options.exclude is None:
        return Context(log, options)
    from evenhand.stated_trust import stated_trust

    return Context(log, options, stated_trust(log, options))
