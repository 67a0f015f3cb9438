"""Compare a compiler's outputs with the expected values and their error bounds."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from corpus.case import AnyOrder, Expected
from corpus.graph import Array


class Mismatch(NamedTuple):
    kind: str  # value, shape or dtype
    output: str
    message: str
    actual: Array | None


def compare(expected: Mapping[str, Expected], outputs: Sequence[Array]) -> Mismatch | None:
    """Returns the first output that is wrong, or None. One whose order is open is returned sorted."""
    if len(outputs) != len(expected):
        return Mismatch("shape", "", f"{len(outputs)} outputs instead of {len(expected)}", None)
    for (name, each), actual in zip(expected.items(), outputs):
        value = each.value
        if actual.dtype != value.dtype:
            return Mismatch("dtype", name, f"{name} is {actual.dtype} instead of {value.dtype}", actual)
        if actual.shape != value.shape:
            message = f"{name} has shape {list(actual.shape)} instead of {list(value.shape)}"
            return Mismatch("shape", name, message, actual)
        shown = name
        if isinstance(each, AnyOrder):
            actual, shown = np.sort(actual, each.axis), f"sorted({name})"
        wrong = each.wrong_elements(actual)
        if wrong.any():
            at = tuple(np.argwhere(wrong)[0].tolist())
            message = f"{shown}{list(at) or ''} is {actual[at]!s} instead of {value[at]!s}"
            if wrong.size > 1:
                message += f" ({np.count_nonzero(wrong)} of {wrong.size} elements wrong)"
            return Mismatch("value", name, message, actual)
    return None
