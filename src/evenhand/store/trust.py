"""Stated trust in a form that outlives the file or database that stated it."""

from dataclasses import replace
from typing import Any

from evenhand.options import FitOptions


def with_trust_table(options: FitOptions) -> FitOptions:
    """The same options, with `trust` and `exclude` read into one table of user and trust."""
    if options.trust is None and options.exclude is None:
        return options
    from evenhand.stated_trust import stated_table

    table: Any = stated_table(options)
    return replace(options, trust=table, exclude=None)
