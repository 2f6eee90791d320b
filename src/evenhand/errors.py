"""The one error that users are meant to see."""

from collections.abc import Iterable


class EvenhandError(ValueError):
    """Input or options that cannot be used. The message names the cause and the fix."""


def check_choice(what: str, given: str, choices: Iterable[str]) -> None:
    """Refuse an unknown name, listing the known ones."""
    known = list(choices)
    if given not in known:
        raise EvenhandError(f"Unknown {what} {given!r}. Choose from: {', '.join(known)}.")
