"""Whose votes are genuine: each rater's own history first, then rings of raters."""

from evenhand.model.trust.finding import Ring, TrustFinding
from evenhand.model.trust.notes import Reason, trust_columns
from evenhand.model.trust.stage import screen

__all__ = ["Reason", "Ring", "TrustFinding", "screen", "trust_columns"]
