"""Saved models: one versioned file, written whole, that holds no code."""

from evenhand.store.file import load, locked, save

__all__ = ["load", "locked", "save"]
