"""Faults whose symptom depends on what the process did before."""

import os

import numpy as np
from faults import on

_damaged = []


def _damage():
    if _damaged:
        os.abort()
    _damaged.append(True)
    raise RuntimeError("wrote out of bounds")


def _read():
    if (np.empty(4096, np.uint8) == 0x5A).all():
        raise RuntimeError("read a pattern")


neg_damages_memory = on("Neg", _damage)
neg_reads_unwritten_memory = on("Neg", _read)
