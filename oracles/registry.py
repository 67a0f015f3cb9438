"""The table of operator meanings, and helpers for reading their arguments.

A meaning is a plain function. Inputs arrive by position, as a `Value` or None, and attributes by
name, so an attribute that became an input needs only one parameter. A subgraph arrives as a function
from values to a list of values. A keyword-only parameter `opset` or `outputs` receives the model's
opset or the node's number of outputs. The function returns one `Value`, or a sequence.

A meaning also decides what is valid, since the minimizer edits shapes and attributes without knowing any
operator's rules. It calls `require` for what the spec demands, and `defined` where the spec is silent.
"""

import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

import numpy as np
from onnx import helper

from corpus.dtypes import ALL_DTYPES, DType
from corpus.microsoft import OPERATORS
from oracles.value import NoReference, Value, require

Function = TypeVar("Function", bound=Callable[..., Any])
Body = Callable[..., list[Value]]
Ints = Value | Sequence[int]


class Meaning(NamedTuple):
    function: Callable[..., Any]
    context: frozenset[str]


MEANINGS: dict[str, Meaning] = {}


def meaning(*ops: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        context = frozenset(inspect.signature(function).parameters) & {"opset", "outputs"}
        # ONNX Runtime's operators have one version, and one of them has an attribute named opset.
        MEANINGS.update(
            {op: Meaning(function, context - {"opset"} if op in OPERATORS else context) for op in ops}
        )
        return function

    return register


def ints(value: Ints) -> list[int]:
    """Reads a list of integers that is an attribute in some opsets and a 1-D input in others."""
    if not isinstance(value, Value):
        return list(value)
    require(value.rank == 1, "a list of integers must have rank 1")
    return [int(each) for each in value.exact()]


_MOST_ELEMENTS = ContextVar("most_elements", default=2**26)


@contextmanager
def results_up_to(elements: int) -> Iterator[None]:
    """Lowers the limit of `affordable`, for a caller that has no use for a larger result."""
    token = _MOST_ELEMENTS.set(min(elements, _MOST_ELEMENTS.get()))
    try:
        yield
    finally:
        _MOST_ELEMENTS.reset(token)


def affordable(*dims: float) -> None:
    """Refuses a result too large to compute. Operators that can greatly enlarge a tensor call this."""
    if math.prod(dims) > (most := _MOST_ELEMENTS.get()):
        raise NoReference(f"a result of more than {most:,} elements")


def unknown(shape: Sequence[int], dtype: DType) -> Value:
    """A result of which the spec gives only the shape and the type."""
    affordable(*shape)
    return Value(np.zeros(shape, dtype), np.inf, dtype)


def scalar(value: Value) -> Any:
    require(value.rank == 0, "a scalar must have rank 0")
    return value.exact().item()


def dtype_of(code: int) -> DType:
    """Reads an attribute that holds ONNX's code for an element type."""
    dtype = helper.tensor_dtype_to_np_dtype(code)
    if dtype not in ALL_DTYPES:
        raise NoReference(f"tensors of {dtype}")
    return dtype


def axis_of(axis: int, rank: int) -> int:
    require(-rank <= axis < rank, f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def axes_of(axes: Ints, rank: int) -> tuple[int, ...]:
    result = tuple(axis_of(axis, rank) for axis in ints(axes))
    require(len(set(result)) == len(result), "an axis is repeated")
    return result
