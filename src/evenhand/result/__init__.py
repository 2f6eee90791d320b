"""What `fit` returns. Each method hands over to the module that does the work."""

from evenhand.result.core import Result, Scored

__all__ = ["Result", "Scored"]
