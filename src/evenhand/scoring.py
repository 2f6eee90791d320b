"""Scores by any method, without the tables around them."""

from evenhand import methods
from evenhand.estimates import Estimates
from evenhand.options import FitOptions
from evenhand.votes.table import VoteLog
lazy from evenhand.model.fitting import Fitted, fit_log
lazy from evenhand.model.stages import Context
lazy from evenhand.stated_trust import stated_trust


def estimate(log: VoteLog, options: FitOptions) -> Estimates:
    """Score a log with one aspect."""
    if options.method == "model":
        return fit_model(log, options).estimates
    return methods.apply(options.method, log, options)


def fit_model(log: VoteLog, options: FitOptions) -> Fitted:
    """Fit the model to a log with one aspect."""
    return fit_log(context_for(log, options))


def context_for(log: VoteLog, options: FitOptions) -> Context:
    if options.trust is None and options.exclude is None:
        return Context(log, options)
    return Context(log, options, stated_trust(log, options))
