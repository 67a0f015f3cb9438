"""CPU time and memory of a tree of processes. Linux only."""

import os
import time
from contextlib import suppress

import psutil


def spent(process: psutil.Process, reaped: bool = True) -> float:
    """With `reaped`, the children that have ended count too."""
    with suppress(psutil.Error):
        return float(sum(process.cpu_times()[: 4 if reaped else 2]))
    return 0.0


def cpu_seconds() -> float:
    """Of this process and all below it."""
    below = psutil.Process().children(recursive=True)
    return time.process_time() + sum(os.times()[2:4]) + sum(map(spent, below))
