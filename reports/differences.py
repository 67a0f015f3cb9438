"""Which elements of a result are wrong, and a window on them that is small enough to show."""

from typing import NamedTuple

import numpy as np

from corpus.case import Expected
from corpus.graph import Array, TensorType

_ROWS, _COLUMNS = 10, 6


class Cell(NamedTuple):
    text: str
    state: str  # wrong, undecided or ""


class Grid(NamedTuple):
    """A window on a tensor, `partial` if it hides elements. Each row has the index of its first element."""

    kind: TensorType
    rows: list[tuple[str, list[Cell]]]
    partial: bool


def grid(array: Array, wrong: Array | None = None, undecided: Array | None = None) -> Grid:
    """The last axis runs across and all others down. The first wrong element is always in view."""
    if not array.size:
        return Grid(TensorType.of(array), [], False)
    width = array.shape[-1] if array.ndim else 1
    height = array.size // width
    row, column = divmod(0 if wrong is None else int(wrong.argmax()), width)
    top, left = max(0, min(row - _ROWS // 2, height - _ROWS)), max(0, min(column - 2, width - _COLUMNS))

    def cell(at: int) -> Cell:
        if undecided is not None and undecided.flat[at]:
            return Cell("any", "undecided")
        return Cell(str(array.flat[at]), "wrong" if wrong is not None and wrong.flat[at] else "")

    rows = []
    for start in range(top * width + left, min(top + _ROWS, height) * width, width):
        index = ",".join(map(str, np.unravel_index(start, array.shape)))
        rows.append((index, [cell(start + step) for step in range(min(_COLUMNS, width))]))
    return Grid(TensorType.of(array), rows, height > _ROWS or width > _COLUMNS)


def grids(expected: Expected, actual: Array) -> tuple[Grid, Grid]:
    """Elements are marked only if the type and the shape are right."""
    alike = TensorType.of(actual) == TensorType.of(expected.value)
    wrong = expected.wrong_elements(actual) if alike else None
    return grid(expected.value, wrong, expected.undecided), grid(actual, wrong)
