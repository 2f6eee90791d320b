"""The colours of every plot. The page swaps each for a CSS variable of the same name."""

INK = "#1f2733"
MUTED = "#66707f"
FAINT = "#d9dde3"
ACCENT = "#1f6fb2"
WARM = "#c9541c"
PAPER = "#ffffff"
GREEN = "#2a8a67"
VIOLET = "#8558b8"
GOLD = "#b08a12"
ROSE = "#c2477f"

SERIES = (ACCENT, WARM, GREEN, VIOLET, GOLD, ROSE)
