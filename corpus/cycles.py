"""Arrays that repeat a few numbers. Large cases are made of these, so that a repro can state their data."""

import numpy as np

from corpus.graph import Array

#: Primes, so that no row, tile or block of a kernel repeats its neighbour.
PERIODS = (37, 41, 43, 47, 53, 59, 61)


def cycle_of(array: Array) -> Array | None:
    """The numbers from which `numpy.resize` makes the array, if they are few and repeat at least once."""
    flat = array.reshape(-1)
    for period in PERIODS:
        starts_alike = flat[:period].tobytes() == flat[period : 2 * period].tobytes()
        if starts_alike and np.resize(flat[:period], flat.size).tobytes() == flat.tobytes():
            return flat[:period]
    return None
