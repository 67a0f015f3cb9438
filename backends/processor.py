"""This machine: its system, and what its processor means for a compiler's kernels."""

import platform
import re
from contextlib import suppress
from pathlib import Path

_CPU_INFO = Path("/proc/cpuinfo")


def lacks_vnni() -> bool:
    """Whether this is an x86 processor not known to have VNNI. Those add 8-bit products in 16 bits."""
    if platform.machine().lower() not in ("x86_64", "amd64", "i386", "i686"):
        return False
    with suppress(OSError):
        return not re.search(r"\bavx(512)?_vnni\b", _CPU_INFO.read_text("utf-8", "replace"))
    return True


def operating_system() -> str:
    """Its name and release, as a bug form asks for them."""
    try:
        return platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        return platform.platform(terse=True)
