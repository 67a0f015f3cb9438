"""A differential fuzzer for ML compilers. Only these names and those in `fuzz.strategies` are public."""

from importlib import import_module
from typing import TYPE_CHECKING

from fuzz import namesakes

if TYPE_CHECKING:
    from backends.protocol import Backend, Unsupported
    from backends.support import Support
    from corpus.case import Case
    from fuzz import strategies
    from fuzz.testing import assert_correct

__all__ = ["Backend", "Case", "Support", "Unsupported", "assert_correct", "strategies"]
_HOMES = {
    "Backend": "backends.protocol",
    "Case": "corpus.case",
    "Support": "backends.support",
    "Unsupported": "backends.protocol",
    "assert_correct": "fuzz.testing",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that the command line can catch a signal or a lack of memory meanwhile."""
    if name not in __all__:
        raise AttributeError(f"module 'fuzz' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name) if name in _HOMES else import_module(f"fuzz.{name}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


namesakes.make_reachable()  # last, since it imports the project's packages, which may use the names above
