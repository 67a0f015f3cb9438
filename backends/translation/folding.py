"""Work out shape operands while translating, since PyTorch and JAX take them as Python numbers.

Only exact integer arithmetic is folded. Integers are held as Python objects, so a `Size` can be among them.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from backends.translation.expressions import Size, Tensor, product, static
from corpus.dtypes import DType, is_integer, is_signed, limits
from corpus.graph import Array, Node

_LARGEST = 256  # elements; no shape operand is longer


def _slice(x: Array, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Array:
    axes = range(len(starts)) if axes is None else axes
    for axis, start, end, step in zip(axes, starts, ends, [1] * len(starts) if steps is None else steps):
        size = x.shape[axis]
        x = x.take(np.array(range(size)[max(start, -size) : end : step], np.intp), axis)
    return x


def _reshape(x: Array, shape: Array, allowzero: int = 0) -> Array:
    return x.reshape([x.shape[i] if dim == 0 and not allowzero else dim for i, dim in enumerate(shape)])


def _divide(a: Any, b: Any) -> Any:
    """Python rounds down and ONNX towards zero, which is the same for a size and a positive number."""
    is_size = isinstance(a, Size) and "-" not in a.code
    return a // b if isinstance(b, int) and b > 0 and (is_size or (isinstance(a, int) and a >= 0)) else None


# The first operand of these is data, and the others must be plain numbers.
_MOVES: dict[str, Callable[..., Any]] = {
    "Identity": lambda x: x,
    "Slice": _slice,
    "Reshape": _reshape,
    "Gather": lambda x, indices, axis=0: x.take(indices.astype(np.intp), axis),
    "Squeeze": lambda x, axes=None: x.squeeze(None if axes is None else tuple(axes)),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(np.ravel(axes))),
    "Transpose": lambda x, perm=None: x.transpose(perm),
    "Expand": lambda x, shape: np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape))),
    "Tile": lambda x, repeats: np.tile(x, tuple(repeats)),
    "ConstantOfShape": lambda shape, value=0.0: np.full(tuple(shape), np.ravel(value).item(), object),
}
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Neg": lambda x: 0 - x,
    "Div": np.frompyfunc(_divide, 2, 1),
    "Where": np.where,
}


def known(array: Array) -> Array | None:
    return array.astype(object) if array.size <= _LARGEST else None


def fold(node: Node, operands: Sequence[Tensor | None], result: Tensor) -> Array | None:
    """The value of the node's first output, which `result` describes, if it can be known."""
    if not static(result.shape) or math.prod(result.shape) > _LARGEST:
        return None
    value = _value(node, operands, result.dtype)
    if value is None:
        return None
    value = np.asarray(value, object)
    return value if all(_holds(result.dtype, each) for each in value.flat) else None


def _value(node: Node, operands: Sequence[Any], dtype: DType) -> Any:
    if node.op == "Shape":
        return list(operands[0].shape[node.attrs.get("start") : node.attrs.get("end")])
    if node.op == "Size":
        return product(operands[0].shape)
    if any(each and each.value is None for each in operands):
        return None
    values = [each and each.value for each in operands]
    plain = [each is None or static(each.flat) for each in values]
    if node.op == "Concat":
        return np.concatenate(values, node.attrs["axis"])
    if node.op in _MOVES and all(plain[1:]):
        return _MOVES[node.op](*values, **node.attrs)
    if node.op in _ARITHMETIC and is_signed(dtype) and (node.op != "Where" or plain[0]):
        return _ARITHMETIC[node.op](*values)
    if node.op == "Equal" and all(plain):
        return np.equal(*values).tolist()
    if node.op == "Cast" and is_signed(dtype):
        return np.frompyfunc(_truncated, 1, 1)(values[0])
    return None


def _truncated(number: Any) -> Any:
    return number if isinstance(number, Size) else int(number) if math.isfinite(number) else None


def _holds(dtype: DType, number: Any) -> bool:
    if isinstance(number, Size):
        return dtype in (np.int32, np.int64)
    if number is None or not is_integer(dtype):
        return number is not None
    return bool(limits(dtype).min <= number <= limits(dtype).max)
