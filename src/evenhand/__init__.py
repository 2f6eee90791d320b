"""Turn a log of votes into scores people can trust."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evenhand.errors import EvenhandError

if TYPE_CHECKING:
    from evenhand.api import fit
    from evenhand.evaluation.evaluate import evaluate
    from evenhand.result import Result
    from evenhand.store import load

__all__ = ["EvenhandError", "Result", "evaluate", "fit", "load"]

# Imported on first use, so that the command line starts without the numerical libraries.
_HOMES = {"fit": "api", "evaluate": "evaluation.evaluate", "Result": "result", "load": "store"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"evenhand.{_HOMES[name]}"), name)
    if name in ("bandwagon", "simulate"):
        return import_module(f"evenhand.{name}")
    raise AttributeError(f"module 'evenhand' has no attribute {name!r}")
