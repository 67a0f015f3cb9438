"""The one exception that reaches a user as a short message, and the reading of names that people type."""

import re
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches

_LISTED = 20  # more names than this would bury the message


class UserError(Exception):
    """Bad usage, bad input, or a backend that cannot start."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> UserError:
    """The error for a mistyped name. It gives the nearest valid one, or all of them if none is near."""
    by_lower = {each.lower(): each for each in valid}
    hint = ""
    if nearest := get_close_matches(name.lower(), by_lower, n=1):
        hint = f"; the nearest is {by_lower[nearest[0]]!r}"
    elif 0 < len(by_lower) <= _LISTED:
        hint = f"; the choices are {', '.join(sorted(by_lower.values()))}"
    return UserError(f"unknown {kind} {name!r}{hint}")


def spelled(name: str, valid: Collection[str], aliases: Mapping[str, str] | None = None) -> str | None:
    """The valid name that `name` stands for, whatever its capitals and separators. None if there is none."""
    if name in valid:
        return name
    meanings = {**(aliases or {}), **{each: each for each in valid}}
    return next((meant for each, meant in meanings.items() if _bare(each) == _bare(name)), None)


def _bare(name: str) -> str:
    return re.sub(r"[-_.\s]", "", name).lower()
