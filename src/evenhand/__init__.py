"""Turn a log of votes into scores people can trust."""

from evenhand.errors import EvenhandError
lazy from evenhand import bandwagon, simulate
lazy from evenhand.api import fit
lazy from evenhand.evaluation.evaluate import evaluate
lazy from evenhand.result import Result
lazy from evenhand.store import load

__all__ = ["EvenhandError", "Result", "bandwagon", "evaluate", "fit", "load", "simulate"]
