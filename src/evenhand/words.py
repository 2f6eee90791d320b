"""Counts as a reader would say them."""


def many(count: float, noun: str) -> str:
    """Small counts keep a decimal, since weights make fractions of votes."""
    number = f"{count:,.0f}" if count >= 10 else f"{round(count, 1):g}"
    return f"{number} {noun}{'' if number == '1' else 's'}"
