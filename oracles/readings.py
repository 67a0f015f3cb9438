"""Which reading of the spec the reference follows: the strict one, or the one that adds ordinary answers."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_ORDINARY = ContextVar("ordinary", default=False)


@contextmanager
def ordinary() -> Iterator[None]:
    """Makes the reference also decide the open elements that have an ordinary NumPy answer.

    The spec does not demand those answers, so a result that differs from one is doubtful, not wrong.
    """
    token = _ORDINARY.set(True)
    try:
        yield
    finally:
        _ORDINARY.reset(token)


def is_ordinary() -> bool:
    return _ORDINARY.get()
