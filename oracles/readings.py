"""The ordinary reading of the spec, which adds NumPy's answer where the strict reading has none.

A rule receives the strict result and then the arguments of the meaning. It returns the ordinary answer,
which is undecided where there is none. Most rules only vouch for data that the meaning has computed anyway.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np

from corpus.dtypes import INT64, is_integer, is_unsigned
from oracles.bounds import moved
from oracles.operators.matrices import matmul
from oracles.operators.resize import CROP, resize
from oracles.registry import MEANINGS
from oracles.value import Value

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


def as_read(op: str, y: Value, operands: Sequence[Value | None], keywords: Mapping[str, Any]) -> Value:
    """Returns a node's first output under the current reading. `y` is that output under the strict one."""
    if not (_ORDINARY.get() and op in _RULES and y.undecided.any()):
        return y
    if any(x.undecided.any() for x in operands if x):  # the data of such an operand means nothing
        return y
    return moved(partial(np.where, y.undecided), _RULES[op](y, *operands, **keywords), y)


def _only(mask: Any, y: Value) -> Value:
    return Value(y.data, np.where(mask, 0, np.inf), y.dtype)


def _wrapped(y: Value, *_: Any, **__: Any) -> Value:
    """C wraps unsigned types, and computes narrow ones as `int`. Any other overflow is undefined there."""
    return _only(is_integer(y.dtype) and (is_unsigned(y.dtype) or y.dtype.itemsize < 4), y)


def _product(y: Value, a: Value, b: Value) -> Value:
    """Two uint16 factors can overflow C's `int`."""
    return _wrapped(y).unless(y.dtype == np.uint16 and a.data.astype(INT64) * b.data >= 2**31)


def _shifted(y: Value, x: Value, count: Value, **_: Any) -> Value:
    return _wrapped(y).unless(count.data >= 8 * y.dtype.itemsize)


def _nan(y: Value, *_: Any, **__: Any) -> Value:
    return _only(np.isnan(y.data), y)


def _not_finite(y: Value, *_: Any, **__: Any) -> Value:
    return _only(~np.isfinite(y.data), y)


def _index_of_nan(y: Value, x: Value, axis: int = 0, **_: Any) -> Value:
    """Several NaNs are a tie."""
    return _only(x.nan.sum(axis).reshape(y.shape) == 1, y)


def _scattered(y: Value, *_: Any, reduction: str = "none", **__: Any) -> Value:
    return _wrapped(y) if reduction in ("add", "mul") else _nan(y).unless(reduction == "mean")


def _power(y: Value, x: Value, exponent: Value) -> Value:
    """A zero base may divide by zero, and NumPy itself has two answers for the root of -inf."""
    special = ~(np.isfinite(x.data) & np.isfinite(exponent.data)) & (x.err + exponent.err == 0)
    root = np.isneginf(x.data) & (exponent.data % 1 != 0)
    return _only(special & ~root & (x.data != 0) & (x.is_float and x.dtype == exponent.dtype), y)


def _matrix_product(y: Value, a: Value, b: Value) -> Value:
    """NaN and the infinities spread as in IEEE 754, if every sign is certain and the rest cannot overflow."""
    if not y.is_float:
        return _wrapped(y)
    signed = all(((x.err == 0) | (np.abs(x.data) > x.err)).all() for x in (a, b))
    rest = matmul(*(x.map(partial(np.nan_to_num, posinf=0, neginf=0)) for x in (a, b)))
    return _not_finite(Value(a.data @ b.data, 0, y.dtype)).unless(rest.undecided | (not signed))


def _copied(y: Value, x: Value, *rest: Any, **keywords: Any) -> Value:
    """The nearest pixel is copied, whatever its neighbours are."""
    if keywords.get("mode", "nearest") != "nearest" or CROP in keywords.values():
        return y
    source = resize(Value(np.arange(x.size).reshape(x.shape), 0, INT64), *rest, **keywords)
    return x.reshape(-1)[source.data].unless(source.undecided)


def _without_overflow(op: str, y: Value, *operands: Any, **keywords: Any) -> Value:
    """From opset 29, the function body is the formula that NumPy's `logaddexp` uses."""
    result: Value = MEANINGS[op].function(*operands, **{**keywords, "opset": 29})
    return result


_RULES: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("Add", "Sub", "Neg", "Abs", "CumSum", "CumProd"), _wrapped),
    **dict.fromkeys(("ReduceSum", "ReduceProd", "ReduceL1", "ReduceSumSquare"), _wrapped),
    **dict.fromkeys(("Max", "Min", "ReduceMax", "ReduceMin", "MaxPool", "GlobalMaxPool"), _nan),
    **dict.fromkeys(("Relu", "HardSigmoid", "Celu", "Sign"), _nan),
    **dict.fromkeys(("ArgMax", "ArgMin"), _index_of_nan),
    **dict.fromkeys(("ScatterElements", "ScatterND"), _scattered),
    **{op: partial(_without_overflow, op) for op in ("Softplus", "ReduceLogSumExp")},
    "Mul": _product,
    "BitShift": _shifted,
    "Clip": _not_finite,
    "Pow": _power,
    "MatMul": _matrix_product,
    "Resize": _copied,
}
