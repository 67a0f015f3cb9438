"""The one exception that reaches a user as a short message, with exit status 2."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """Bad usage, bad input, or a backend that cannot start."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> UserError:
    """The error for a mistyped name, with the nearest valid one."""
    by_lower = {each.lower(): each for each in valid}
    nearest = get_close_matches(name.lower(), by_lower, n=1, cutoff=0)
    hint = f"; the nearest is {by_lower[nearest[0]]!r}" if nearest else ""
    return UserError(f"unknown {kind} {name!r}{hint}")
