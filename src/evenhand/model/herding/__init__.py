"""Herding and drift: what the order of the votes reveals, and what to do about it."""

from evenhand.model.herding.finding import Herding
from evenhand.model.herding.stage import screen

__all__ = ["Herding", "screen"]
