"""Bringing a fitted model up to date, without starting again."""

from evenhand.updating.core import update, update_file

__all__ = ["update", "update_file"]
