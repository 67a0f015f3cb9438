"""Keep the fuzzer's own troubles, such as a closed pipe or a signal, from looking like a compiler's bug."""

import io
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _Output(io.FileIO):
    """Drops what cannot be written. The work goes on, since its results are in files."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def harden() -> None:
    """Printing can no longer fail, and SIGTERM and SIGHUP act as Ctrl-C does unless they are ignored."""
    for name in ("stdout", "stderr"):
        if stream := getattr(sys, name):
            raw = io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False))
            setattr(
                sys, name, io.TextIOWrapper(raw, stream.encoding, "backslashreplace", line_buffering=True)
            )
    for number in _ENDING:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


@contextmanager
def signals_ignored() -> Iterator[None]:
    """For writing a report, since a terminal that closes or a job that is cancelled may signal twice."""
    previous = {number: signal.signal(number, signal.SIG_IGN) for number in _ENDING}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def own_failure(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "fuzz itself ran out of memory"
    words = str(error).strip().splitlines() or [""]
    return f"fuzz itself failed with {type(error).__name__}: {words[-1][:300]}"
