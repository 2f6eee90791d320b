"""Turn a log of votes into scores people can trust."""

from evenhand.errors import EvenhandError

__all__ = ["EvenhandError"]
