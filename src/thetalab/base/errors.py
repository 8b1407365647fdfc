"""The errors that reach a user as a message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """A mistake that the user can mend. The message names the cause and the mend."""


def did_you_mean(name: str, known: Iterable[str], *, most: int = 30) -> str:
    """A sentence with the nearest of the known names, and all of them when they are few."""
    names = {candidate.casefold(): candidate for candidate in known}
    nearest = [names[match] for match in get_close_matches(name.casefold(), names, cutoff=0.5)]
    guess = f"Did you mean {' or '.join(map(repr, nearest))}? " if nearest else ""
    listed = ", ".join(list(names.values())[:most]) + (", …" if len(names) > most else "")
    return f"{guess}Choose from: {listed}."
