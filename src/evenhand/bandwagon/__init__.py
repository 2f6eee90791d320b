"""The mathematics of Knyazev and Oosterhuis, "The Bandwagon Effect: Not Just Another Bias".

Names load on first use, so that reading a schedule needs neither numba nor scipy.
"""

lazy from evenhand.bandwagon.estimators import (
    Posterior,
    affine,
    affine_terms,
    mle,
    posterior,
    sample_mean,
)
lazy from evenhand.bandwagon.planning import experiment_needed, votes_needed
lazy from evenhand.bandwagon.process import mean_quantiles, simulate
lazy from evenhand.bandwagon.schedules import Schedule, parse_schedule
lazy from evenhand.bandwagon.theory import (
    Consistency,
    affine_variance,
    conditional_mean_bias,
    conditional_vote_bias,
    consistency,
    guaranteed_votes,
    lerch_bound,
    limit_variance,
    mean_variance,
)
lazy from evenhand.bandwagon.worlds import Measurement, measure_herding, measure_herding_by_genre

__all__ = [
    "Consistency",
    "Measurement",
    "Posterior",
    "Schedule",
    "affine",
    "affine_terms",
    "affine_variance",
    "conditional_mean_bias",
    "conditional_vote_bias",
    "consistency",
    "experiment_needed",
    "guaranteed_votes",
    "lerch_bound",
    "limit_variance",
    "mean_quantiles",
    "mean_variance",
    "measure_herding",
    "measure_herding_by_genre",
    "mle",
    "parse_schedule",
    "posterior",
    "sample_mean",
    "simulate",
    "votes_needed",
]
