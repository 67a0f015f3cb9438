"""Operators on 8-bit tensors. Each dequantizes its operands, applies a standard operator, and quantizes."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from corpus.dtypes import FLOAT32
from corpus.microsoft import ms
from oracles.bounds import select
from oracles.operators.convolution import qlinear_conv
from oracles.operators.functions import leaky_relu, sigmoid
from oracles.operators.matrices import gemm, matmul
from oracles.operators.microsoft.fused import plus_vector
from oracles.operators.pooling import average_pool, global_average_pool, max_pool
from oracles.operators.quantization import (
    dequantize_linear,
    dequantized,
    dynamic_quantize_linear,
    per_tensor,
    quantize_linear,
    requantized,
    require_pair,
)
from oracles.operators.shapes import concat
from oracles.registry import MEANINGS, meaning
from oracles.value import Value, defined, require, same_type

_SOFTMAX_ERROR = 2e-5  # its kernel takes the exponentials from a table, in fixed point in older releases


def _real(x: Value, scale: Value, zero: Value | None) -> Value:
    require_pair(scale, zero)
    require(not x.is_float and scale.is_float, "a quantized tensor comes before its scale")
    return dequantized(x, per_tensor(scale), zero and per_tensor(zero))


def _like(x: Value, y: Value, scale: Value, zero: Value | None) -> Value:
    """Quantizes `y` to the type of `x`."""
    zero = zero or Value(np.zeros(scale.shape), 0, x.dtype)
    same_type(x, zero)
    return requantized(y, scale, zero)


def per_column(w: Value, scale: Value, zero: Value | None) -> Value:
    """Dequantizes weights that have one scale and zero point in all, or one for each column."""
    require_pair(scale, zero)
    require(w.rank >= 2 and scale.shape in ((), (1,), *[w.shape[1:]] * (w.rank == 2)), "the scales misfit")
    return dequantized(w, scale, zero)


def _unary(
    function: Callable[..., Value],
    x: Value,
    x_scale: Value,
    x_zero: Value | None,
    scale: Value,
    zero: Value | None,
    **attrs: Any,
) -> Value:
    return _like(x, function(_real(x, x_scale, x_zero), **attrs), scale, zero)


def _binary(function: Callable[[Value, Value], Value], *operands: Any) -> Value:
    same_type(operands[0], operands[3])
    return _like(operands[0], function(_real(*operands[:3]), _real(*operands[3:6])), *operands[6:])


def _channels_first(
    function: Callable[..., Value], x: Value, *rest: Any, channels_last: int = 0, **attrs: Any
) -> Value:
    if not channels_last:
        return function(x, *rest, **attrs)
    require(x.rank > 2, "an image has a batch, a place and channels")
    return function(x.map(lambda a: np.moveaxis(a, -1, 1)), *rest, **attrs).map(
        lambda a: np.moveaxis(a, 1, -1)
    )


def _softmax(x: Value, *, opset: int, axis: int = -1) -> Value:
    require(opset >= 11, "there is no such opset of Softmax")
    y = MEANINGS["Softmax"].function(x, axis, opset=opset)
    return Value(y.data, y.err + _SOFTMAX_ERROR, y.dtype)


def _max_pool(x: Value, **attrs: Any) -> Value:
    return max_pool(x, **attrs, opset=12, outputs=1)[0]


meaning(ms("QLinearAdd"))(partial(_binary, operator.add))
meaning(ms("QLinearMul"))(partial(_binary, operator.mul))
meaning(ms("QLinearSigmoid"))(partial(_unary, sigmoid))
meaning(ms("QLinearLeakyRelu"))(partial(_unary, leaky_relu))
meaning(ms("QLinearSoftmax"))(partial(_unary, _softmax))
meaning(ms("QLinearGlobalAveragePool"))(partial(_unary, partial(_channels_first, global_average_pool)))
meaning(ms("QLinearAveragePool"))(partial(_unary, partial(_channels_first, partial(average_pool, opset=11))))
meaning(ms("QLinearConv"))(partial(_channels_first, qlinear_conv))
meaning(ms("NhwcMaxPool"))(partial(_channels_first, _max_pool, channels_last=1))


@meaning(ms("QLinearWhere"))
def qlinear_where(condition: Value, *operands: Value) -> Value:
    return _binary(partial(select, condition), *operands)


@meaning(ms("QLinearConcat"))
def qlinear_concat(scale: Value, zero: Value, *parts: Value, axis: int) -> Value:
    require(len(parts) >= 3 and len(parts) % 3 == 0, "each operand has a scale and a zero point")
    same_type(*parts[::3])
    return _like(parts[0], concat(*map(_real, parts[::3], parts[1::3], parts[2::3]), axis=axis), scale, zero)


def _along(scale: Value, axis: int | None) -> int:
    require(
        scale.shape in ((), (1,)) if axis is None else scale.rank == 1, "a vector of scales goes with an axis"
    )
    return axis or 0


@meaning(ms("QuantizeLinear"))
def quantize(x: Value, scale: Value, zero: Value | None, axis: int | None = None) -> Value:
    return quantize_linear(x, scale, zero, _along(scale, axis), opset=21)


@meaning(ms("DequantizeLinear"))
def dequantize(x: Value, scale: Value, zero: Value | None, axis: int | None = None) -> Value:
    return dequantize_linear(x, scale, zero, _along(scale, axis), opset=21)


@meaning(ms("MatMulIntegerToFloat"))
def matmul_integer_to_float(
    a: Value,
    b: Value,
    a_scale: Value,
    b_scale: Value,
    a_zero: Value | None,
    b_zero: Value | None,
    bias: Value | None,
) -> Value:
    return plus_vector(matmul(_real(a, a_scale, a_zero), per_column(b, b_scale, b_zero)), bias)


@meaning(ms("DynamicQuantizeMatMul"))
def dynamic_quantize_matmul(
    a: Value, b: Value, b_scale: Value, b_zero: Value | None, bias: Value | None
) -> Value:
    """The spec does not say that A must be rounded, so a result from A as it is counts as right too."""
    rounded = _real(*dynamic_quantize_linear(a))
    either = Value(rounded.data, rounded.err + a.err + np.abs(rounded.data - a.data), a.dtype).unless(
        rounded.undecided
    )
    return plus_vector(matmul(either, per_column(b, b_scale, b_zero)), bias)


@meaning(ms("QGemm"))
def qgemm(
    a: Value,
    a_scale: Value,
    a_zero: Value,
    b: Value,
    b_scale: Value,
    b_zero: Value,
    c: Value | None,
    scale: Value | None,
    zero: Value | None,
    alpha: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    """C is in steps of the product's own scale."""
    defined(bool(scale) == bool(zero), "a quantized result has a scale and a zero point")
    weights = per_column(b.transpose() if transB else b, b_scale, b_zero)
    bias = c and dequantized(c, per_tensor(a_scale) * b_scale, None, FLOAT32)
    y = gemm(_real(a, a_scale, a_zero), weights, bias, alpha, alpha, transA, opset=13)
    return _like(a, y, scale, zero) if scale else y
