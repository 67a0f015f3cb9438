"""The pieces from which a form builds source code: tensors, sizes and literals."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from backends.protocol import Unsupported
from corpus.dtypes import DType, is_float
from corpus.graph import Array


class NoForm(Unsupported):
    """The message ends the sentence "The library has no form for ..."."""


def need(condition: object, what: str) -> None:
    if not condition:
        raise NoForm(what)


@dataclass(frozen=True)
class Size:
    """An integer that is known only at run time, such as `x.shape[0]`. It mixes with plain integers."""

    code: str

    def __repr__(self) -> str:
        return self.code

    def __add__(self, other: Dim) -> Size:
        if isinstance(other, int) and other <= 0:
            return self - -other
        return Size(f"({self} + {other})")

    def __sub__(self, other: Dim) -> Size:
        return self if other == 0 else Size(f"({self} - {other})")

    def __rsub__(self, other: int) -> Size:
        return Size(f"({other} - {self})")

    def __mul__(self, other: Dim) -> Size:
        return self if other == 1 else Size(f"({self} * {other})")

    def __floordiv__(self, other: Dim) -> Size:
        return self if other == 1 else Size(f"({self} // {other})")

    __radd__, __rmul__ = __add__, __mul__


Dim = int | Size


@dataclass(frozen=True, eq=False)
class Tensor:
    """A variable or a constant. `value` is known when translating; its elements may be `Size`s.

    `cast` writes the library's own conversion to another type.
    """

    code: str
    dtype: DType
    shape: tuple[Any, ...]
    cast: Callable[[str, DType], str]
    value: Array | None = None

    def __repr__(self) -> str:
        return self.code

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_float(self) -> bool:
        return is_float(self.dtype)

    @property
    def number(self) -> Any:
        """The tensor's only element, if that is a known and finite number, and otherwise None."""
        if self.value is None or self.value.size != 1:
            return None
        item = self.value.item()
        return None if isinstance(item, Size) or not math.isfinite(item) else item

    @property
    def operand(self) -> str:
        """The source code for an argument that may be a Python number as well as a tensor."""
        return self.code if self.rank or self.number is None else f"({self.number})"

    def to(self, dtype: DType) -> str:
        return self.code if dtype == self.dtype else self.cast(self.code, dtype)

    def as_(self, code: str, shape: tuple[Any, ...]) -> Tensor:
        """Another expression of this type."""
        return Tensor(code, self.dtype, shape, self.cast)


Ints = Tensor | Sequence[int]


def dims(operand: Ints) -> list[Any]:
    """The elements of an attribute or an operand that the library takes as Python numbers."""
    if not isinstance(operand, Tensor):
        return list(operand)
    if operand.value is None:
        need(0 in operand.shape, "a shape, an axis or a count that is the data of a tensor")
        return []
    return list(operand.value.ravel().tolist())


def ints(operand: Ints) -> list[int]:
    """Works like `dims`, for a form that must know the numbers when it is translated."""
    numbers = dims(operand)
    need(static(numbers), "this operand when it depends on a size that varies")
    return numbers


def static(sizes: Iterable[Dim]) -> bool:
    return not any(isinstance(size, Size) for size in sizes)


def product(sizes: Iterable[Dim]) -> Any:
    return reduce(operator.mul, sizes, 1)


def literal(value: Any) -> str:
    """The writer puts the library's own name in place of `math`."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return "math.nan" if math.isnan(value) else "math.inf" if value > 0 else "-math.inf"
    return repr(value)


def call(function: str, *arguments: Any, **keywords: Any) -> str:
    """Writes a call. A string argument is taken as source code, and a keyword that is None is left out."""
    given = [(f"{key}=", value) for key, value in keywords.items() if value is not None]
    parts = [
        prefix + (value if isinstance(value, str) else literal(value))
        for prefix, value in [*(("", each) for each in arguments), *given]
    ]
    return f"{function}({', '.join(parts)})"


def reshaped(x: Tensor | str, shape: Sequence[Dim]) -> str:
    return call(f"({x}).reshape", *shape) if shape else f"({x}).reshape(())"


def sliced(x: Tensor | str, slices: dict[int, str]) -> str:
    """Writes a subscript. `slices` maps non-negative axes to their source code, and other axes get `:`."""
    if not slices:
        return str(x)
    return f"({x})[{', '.join(slices.get(axis, ':') for axis in range(max(slices) + 1))}]"
