"""Arithmetic, comparisons, logic, bits and casts."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from corpus.dtypes import BOOL, FLOAT8S, FLOAT64, is_signed, limits
from corpus.graph import Array
from oracles import bounds
from oracles.registry import dtype_of, meaning
from oracles.value import Value, defined, format_of, integer, require, rounded, same_type


def _binary(function: Callable[[Value, Value], Value], a: Value, b: Value) -> Value:
    same_type(a, b)
    return function(a, b)


def _exact(function: Callable[..., Array], *operands: Value) -> Value:
    dtype = same_type(*operands)
    return Value(function(*(x.data for x in operands)), sum(x.err for x in operands), dtype)


meaning("Add")(partial(_binary, operator.add))
meaning("Sub")(partial(_binary, operator.sub))
meaning("Equal")(partial(bounds.compared, np.equal))
meaning("Less")(partial(bounds.compared, np.less))
meaning("LessOrEqual")(partial(bounds.compared, np.less_equal))
meaning("Greater")(partial(bounds.compared, np.greater))
meaning("GreaterOrEqual")(partial(bounds.compared, np.greater_equal))
meaning("And", "BitwiseAnd")(partial(_exact, np.bitwise_and))
meaning("Or", "BitwiseOr")(partial(_exact, np.bitwise_or))
meaning("Xor", "BitwiseXor")(partial(_exact, np.bitwise_xor))
meaning("Not", "BitwiseNot")(partial(_exact, np.invert))
meaning("Floor")(partial(bounds.stepped, np.floor))
meaning("Ceil")(partial(bounds.stepped, np.ceil))
meaning("Round")(partial(bounds.stepped, np.rint))
meaning("Neg")(lambda x: -x)
meaning("Abs")(lambda x: abs(x))
meaning("Reciprocal")(lambda x: 1 / x)
meaning("Where")(bounds.select)


@meaning("Mul")
def mul(a: Value, b: Value) -> Value:
    """A scale may be moved into the terms of a sum, where an infinite one meets zeros and both signs."""
    y = _binary(operator.mul, a, b)
    if not y.is_float or not np.isinf(y.data).any():
        return y
    return y.unless((np.isinf(a.data) & _may_be_a_sum(b)) | (np.isinf(b.data) & _may_be_a_sum(a)))


def _may_be_a_sum(x: Value) -> Array:
    return np.asarray((x.err > 0) | (False if x.latent is None else x.latent > 0))


@meaning("Sign")
def sign(x: Value) -> Value:
    return bounds.stepped(np.sign, x).unless(x.unordered)


def _require_divisor(b: Value) -> None:
    defined(not b.err.any() and b.data.all(), "integer division by zero")


def _truncated(a: Array, b: Array) -> Array:
    """Divides and rounds toward zero. The elements are Python integers, whose own division rounds down."""
    quotient = np.asarray(abs(a) // abs(b), object)
    return np.where((a < 0) != (b < 0), np.asarray(-quotient, object), quotient)


@meaning("Div")
def div(a: Value, b: Value) -> Value:
    same_type(a, b)
    if a.is_float:
        return a / b
    _require_divisor(b)
    if is_signed(a.dtype):
        overflows = ((a.data == limits(a.dtype).min) | a.undecided) & (b.data == -1)
        defined(not overflows.any(), "the quotient overflows, which traps on most processors")
    return integer(_truncated, a, b)


@meaning("Mod")
def mod(a: Value, b: Value, fmod: int = 0, *, opset: int) -> Value:
    same_type(a, b)
    require(fmod in (0, 1), "fmod is 0 or 1")
    if not a.is_float:
        _require_divisor(b)
        return integer((lambda p, q: p - _truncated(p, q) * q) if fmod else operator.mod, a, b)
    require(fmod or opset >= 28, "floats need fmod=1 before opset 28")
    # The spec gives the result as a formula in the quotient, so that formula's rounding is allowed.
    rounding = np.trunc if fmod else np.floor
    formula = a - bounds.stepped(rounding, a / b) * b
    data = np.fmod(a.data, b.data) if fmod else np.mod(a.data, b.data)
    exact = (a.err == 0) & (b.err == 0)
    limit = format_of(a.dtype).whole
    small = exact & (a.data % 1 == 0) & (b.data % 1 == 0) & (np.abs(a.data) + np.abs(b.data) <= limit)
    finite = np.isfinite(a.data) & np.isfinite(b.data)
    special = exact & (opset >= 13) & ~(finite & (b.data != 0))
    err = np.where((small & (b.data != 0)) | special, 0, np.where(finite, formula.err, np.inf))
    return Value(data, err, a.dtype)


@meaning("Pow")
def power(x: Value, y: Value) -> Value:
    if not x.is_float:
        return _integer_power(x, y)
    if y.dtype != x.dtype:  # a kernel may convert the exponent first
        y = bounds.cast(y, x.dtype)
    data = np.power(x.data, y.data)
    corners = [np.power(p, q) for p in (x.low, x.high) for q in (y.low, y.high)]
    err = reduce(np.maximum, (np.abs(corner - data) for corner in corners))
    exact = (x.err == 0) & (y.err == 0)
    touches_zero = np.abs(x.data) <= x.err
    # exp(y * log(x)) loses digits in proportion to its argument.
    spread = np.where((data == 0) | ~np.isfinite(data), 0, np.abs(np.log(np.abs(data))))
    result = rounded(
        x.dtype,
        data,
        np.where(exact, 0, np.where(touches_zero, err + np.abs(data), err)),
        ulps=bounds.kernel_ulps(x.dtype) + 2 * spread,
        settled=lambda: exact & np.isnan(data) & np.isfinite(x.data) & np.isfinite(y.data),
    )
    pole = touches_zero & (y.low <= 0) & ~(exact & (y.data == 0))
    # Rewrites such as x ** 0.5 to a square root, which are common, differ on infinities.
    special = ~(np.isfinite(x.data) & np.isfinite(y.data))
    return result.unless(pole | special | x.undecided | y.undecided | ((x.low < 0) & (y.err > 0)))


def _integer_power(x: Value, y: Value) -> Value:
    """Kernels call `pow`, so only whole exponents from 0 up are decided, while float64 holds the result."""
    usable = (y.err == 0) & (y.data >= 0) & (y.data % 1 == 0) & (y.data <= 64)
    defined(not (y.undecided | (y.data < 0)).any(), "an integer to a negative power")
    data = np.power(x.data.astype(FLOAT64), np.where(usable, y.data, 0).astype(FLOAT64))
    limit = min(limits(x.dtype).max, 2**53 - 1, format_of(y.dtype).whole if y.is_float else np.inf)
    usable = usable & (np.abs(data) <= limit)
    return Value(np.where(usable, data, 0).astype(x.dtype), x.err + np.where(usable, 0, np.inf), x.dtype)


@meaning("Sum")
def sum_(*operands: Value) -> Value:
    stacked = bounds.moved(lambda *arrays: np.stack(np.broadcast_arrays(*arrays)), *operands)
    return bounds.summed(lambda a: a.sum(0), stacked, len(operands))


@meaning("Mean")
def mean(*operands: Value) -> Value:
    return sum_(*operands) / len(operands)


@meaning("Max")
def maximum(*operands: Value) -> Value:
    return bounds.extremum(lambda *arrays: reduce(np.maximum, arrays), *operands)


@meaning("Min")
def minimum(*operands: Value) -> Value:
    return bounds.extremum(lambda *arrays: reduce(np.minimum, arrays), *operands)


@meaning("Clip")
def clip(x: Value, min: Any = None, max: Any = None, *, opset: int) -> Value:
    """An absent limit is the type's largest finite number or no limit: parts of the spec disagree."""
    result = x
    for limit, pick, infinity in ((min, maximum, -np.inf), (max, minimum, np.inf)):
        if limit is not None:
            limit = x.constant(limit)
            require(limit.rank == 0, "the bounds of Clip are scalars")
            result = pick(result, limit)
        elif x.is_float:
            result = result.unless(result.data == infinity)
    if opset < 13 and min is not None and max is not None:
        defined(not (x.constant(min).data > x.constant(max).data).any(), "the bounds of Clip cross")
    if x.is_float and all(a is not None and x.constant(a).data == b for a, b in ((min, 0), (max, 6))):
        result = _as_hard_sigmoid(x, result)
    return result.unless(x.unordered)


def _as_hard_sigmoid(x: Value, clipped: Value) -> Value:
    """Clip(x + 3, 0, 6) is six times a hard sigmoid. A fused kernel for that rounds the sixth."""
    rescaled = rounded(x.dtype, clipped.data, clipped.err, ulps=2)
    return Value(
        clipped.data, np.where(_may_be_a_sum(x) & (clipped.data > 0), rescaled.err, clipped.err), x.dtype
    )


@meaning("IsNaN")
def is_nan(x: Value) -> Value:
    return Value(np.isnan(x.data), 0, BOOL).unless(x.undecided)


@meaning("IsInf")
def is_inf(x: Value, detect_negative: int = 1, detect_positive: int = 1) -> Value:
    found = (np.isneginf(x.data) & bool(detect_negative)) | (np.isposinf(x.data) & bool(detect_positive))
    return Value(found, 0, BOOL).unless(x.undecided)


@meaning("BitShift")
def bit_shift(x: Value, y: Value, *, direction: str, opset: int) -> Value:
    """NumPy fills with the sign when the shift is out of range, which the spec demands from opset 28."""
    require(direction in ("LEFT", "RIGHT"), "direction is LEFT or RIGHT")
    result = _exact(np.left_shift if direction == "LEFT" else np.right_shift, x, y)
    lost = direction == "LEFT" and np.right_shift(result.data, y.data) != x.data
    return result if opset >= 28 else result.unless((y.data >= 8 * x.dtype.itemsize) | lost)


@meaning("Cast")
def cast(x: Value, *, to: int, saturate: int = 1, round_mode: str = "up") -> Value:
    """`saturate` applies only to the 8-bit floats, and `round_mode` only to one that we lack."""
    dtype = dtype_of(to)
    return bounds.to_float8(x, dtype, saturate) if dtype in FLOAT8S else bounds.cast(x, dtype)


@meaning("CastLike")
def cast_like(x: Value, target: Value, saturate: int = 1, round_mode: str = "up") -> Value:
    return (
        bounds.to_float8(x, target.dtype, saturate)
        if target.dtype in FLOAT8S
        else bounds.cast(x, target.dtype)
    )
