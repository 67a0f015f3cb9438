"""Search a compiler's published releases for the ones that broke and fixed a case."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from packaging.version import Version

#: Whether the case fails on a release. None if that release cannot be tried.
Fails = Callable[[Version], bool | None]


class History(NamedTuple):
    """`broken` and `last` are the first and last releases that were seen to fail."""

    worked: Version | None
    broken: Version
    last: Version
    fixed: Version | None


def _edge(failing: Version, beyond: Sequence[Version], fails: Fails) -> tuple[Version, Version | None]:
    """Bisect for the farthest failing release and the passing one after it. `beyond` is nearest first."""
    left, passing = list(beyond), None
    index = len(left) - 1  # the far end first: if it fails too, that is the answer
    while left:
        result = fails(left[index])
        if result is None:
            del left[index]
        elif result:
            failing, left = left[index], left[index + 1 :]
        else:
            passing, left = left[index], left[:index]
        # Keep bisecting even after a release that cannot be tried: the oldest often cannot load the model.
        index = len(left) // 2
    return failing, passing


def history(releases: Sequence[Version], start: Version, fails: Fails) -> History:
    """`start` is known to fail. The search assumes that the failing releases around it are consecutive."""
    last, fixed = _edge(start, [each for each in releases if each > start], fails)
    broken, worked = _edge(start, [each for each in reversed(releases) if each < start], fails)
    return History(worked, broken, last, fixed)


def sentence(package: str, found: History, skipped: Sequence[Version]) -> str:
    worked, broken, last, fixed = found
    oldest = f"broken in {broken}, the oldest release that could be tried"
    before = f"worked in {worked}, broken since {broken}" if worked else oldest
    after = f"fixed in {fixed}, after {last}" if fixed else f"still broken in {last}"
    unsure = [v for v in sorted(skipped) if worked and worked < v < broken]
    unsure += [v for v in sorted(skipped) if last < v and (not fixed or v < fixed)]
    between = f" These could not be tried: {', '.join(map(str, unsure))}." if unsure else ""
    return f"{package}: {before}; {after}.{between}"
