"""The mathematics of Knyazev and Oosterhuis, "The Bandwagon Effect: Not Just Another Bias".

Names load on first use, so that reading a schedule needs neither numba nor scipy.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "schedules": ("Schedule", "parse_schedule"),
    "process": ("simulate", "mean_quantiles"),
    "estimators": ("sample_mean", "affine_terms", "affine", "mle", "posterior", "Posterior"),
    "theory": (
        "mean_variance",
        "affine_variance",
        "limit_variance",
        "conditional_mean_bias",
        "conditional_vote_bias",
        "lerch_bound",
        "guaranteed_votes",
        "consistency",
        "Consistency",
    ),
    "worlds": ("measure_herding", "measure_herding_by_genre", "Measurement"),
    "planning": ("votes_needed", "experiment_needed"),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
