"""The releases of a compiler that pip's configured indexes have."""

import re
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache

from packaging.version import InvalidVersion, Version

from backends.host.environments import cache_folder
from corpus.errors import UserError
from corpus.files import write_file

_A_DAY = 24 * 3600
_HASTE = ("--retries=0", "--timeout=3")


def published(package: str, *options: str) -> list[Version]:
    """The final releases that have a wheel for this Python, oldest first. `options` are pip's."""
    command = [sys.executable, "-m", "pip", "index", "versions", "--only-binary=:all:", *options, package]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    listed = re.search(r"^Available versions: (.+)$", done.stdout, re.MULTILINE)
    if not listed:
        raise UserError(f"cannot list the releases of {package}: {' '.join(done.stderr.split())[-300:]}")
    return sorted({Version(Version(each).public) for each in listed[1].split(", ")})


@cache
def _newest(package: str) -> str:
    """It asks at most once a day, and not for long. The text is empty if no index answers."""
    path = cache_folder() / "newest" / package
    with suppress(OSError):
        if path.stat().st_mtime > time.time() - _A_DAY:
            return path.read_text("utf-8", "replace")
    newest = ""
    with suppress(UserError):
        newest = str(published(package, "--disable-pip-version-check", *_HASTE)[-1])
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, newest.encode())
    return newest


def newer_than(package: str, version: str) -> str | None:
    """The newest release, if it is known to be newer than this one."""
    with suppress(InvalidVersion):
        if Version(version) < Version(newest := _newest(package)):
            return newest
    return None
