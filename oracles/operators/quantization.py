"""Linear quantization, and matrix products of quantized tensors."""

import numpy as np

from corpus.dtypes import (
    BOOL,
    FLOAT8S,
    FLOAT32,
    FLOAT64,
    HALVES,
    INT32,
    UINT8,
    DType,
    is_float,
    is_integer,
    limits,
)
from oracles.bounds import cast, extremum, products, select, stepped, to_float8
from oracles.registry import axis_of, dtype_of, meaning
from oracles.value import Value, defined, format_of, require, rounded


def centered(x: Value, zero_point: Value | None) -> Value:
    """Returns `x - zero_point` in int32. Here and below, scales and zero points broadcast with `x`."""
    if zero_point is None:
        return cast(x, INT32)
    require(zero_point.dtype == x.dtype, "the zero point has the type of the quantized tensor")
    return Value(x.data.astype(INT32) - zero_point.data.astype(INT32), x.err + zero_point.err, INT32)


def dequantized(x: Value, scale: Value, zero_point: Value | None, dtype: DType = FLOAT32) -> Value:
    """Allows for `x * scale - zero_point * scale`, which is what folding a scale into weights gives."""
    steps, scale = centered(x, zero_point), cast(scale, dtype)
    reach = np.abs(x.data.astype(FLOAT64)) + np.abs(x.data.astype(FLOAT64) - steps.data)
    size = reach * np.abs(scale.data)
    result = rounded(dtype, steps.data * scale.data, reach * scale.err, ulps=2, scale=size)
    return result.unless(steps.undecided | (reach > format_of(dtype).max))


def quantized(x: Value, scale: Value, zero_point: Value) -> Value:
    """Divides in the type of `x`. A tie is decided only where the scale is a power of two."""
    scale = cast(scale, x.dtype)
    ratio, zero = x / scale, zero_point.data.astype(FLOAT64)
    power_of_two = (np.abs(np.frexp(scale.data)[0]) == 0.5) & (x.err + scale.err == 0)
    exact = (power_of_two & (ratio.data % 0.5 == 0) & ~ratio.undecided) | (ratio.err == 0)
    # Away from a tie, it does no harm to add the zero point before rounding.
    err = np.where(exact, 0, ratio.err + np.abs(zero) * format_of(FLOAT32).ulp)
    info = limits(zero_point.dtype)
    result = stepped(
        lambda a: np.clip(np.rint(np.nan_to_num(a)) + zero, info.min, info.max),
        Value(ratio.data, err, x.dtype),
        zero_point.dtype,
    )
    return result.unless(ratio.unordered | zero_point.undecided)


def require_pair(scale: Value, zero_point: Value | None) -> None:
    defined((scale.low > 0).all(), "a scale that is not positive, which no quantizer gives")
    shapes = {scale.shape, (zero_point or scale).shape}
    require(len(shapes) == 1 or shapes == {(), (1,)}, "a scale and its zero point have the same shape")


def per_tensor(parameter: Value) -> Value:
    """Quantization tools, and ONNX's own tests, often write a scalar as a vector of one."""
    require(parameter.shape in ((), (1,)), "one scale and one zero point for the whole tensor")
    return parameter.reshape(())


def per_axis(parameter: Value, shape: tuple[int, ...], axis: int, block_size: int = 0) -> Value:
    """Reshapes a per-tensor, per-axis or blocked scale or zero point to broadcast with this shape."""
    require(block_size >= 0, "block_size is negative")
    if not block_size and parameter.shape in ((), (1,)):
        return per_tensor(parameter)
    axis = axis_of(axis, len(shape))
    if not block_size:
        require(parameter.shape == (shape[axis],), "one scale for each position on the axis")
        return parameter.reshape(shape[axis], *[1] * (len(shape) - axis - 1))
    blocks = (*shape[:axis], -(-shape[axis] // block_size), *shape[axis + 1 :])
    require(parameter.shape == blocks, "one scale for each block")
    return parameter.map(lambda a: a.take(np.arange(shape[axis]) // block_size, axis))


@meaning("QuantizeLinear")
def quantize_linear(
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
    *,
    opset: int,
) -> Value:
    require_pair(scale, zero_point)
    dtype = dtype_of(output_dtype) if output_dtype else UINT8
    zero_point = zero_point or Value(np.zeros(scale.shape), 0, dtype)
    require(not output_dtype or dtype == zero_point.dtype, "output_dtype is not the zero point's")
    is_float8 = zero_point.dtype in FLOAT8S
    require(
        is_float8 or (is_integer(zero_point.dtype) and zero_point.dtype.itemsize <= 2), "not a quantized type"
    )
    require(opset >= 13 or scale.size == 1, "only one scale before opset 13")
    require(x.dtype == scale.dtype or not 19 <= opset < 23, "the scale has the type of the input")
    scale, zero_point = (per_axis(each, x.shape, axis, block_size) for each in (scale, zero_point))
    division = dtype_of(precision) if precision else scale.dtype
    if is_float8:
        defined(is_float(division) and not zero_point.exact().any(), "an 8-bit float has no zero point")
        return to_float8(cast(x, division) / cast(scale, division), zero_point.dtype, saturate)
    if is_float(division):
        return quantized(cast(x, division), scale, zero_point)
    # An integer division may truncate before there is anything to round.
    exact = (x.err == 0) & (x.data % scale.data == 0)
    return quantized(cast(x, FLOAT32), scale, zero_point).unless(~exact)


@meaning("DequantizeLinear")
def dequantize_linear(
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    *,
    opset: int,
) -> Value:
    require_pair(scale, zero_point)
    require(opset >= 13 or scale.size == 1, "only one scale before opset 13")
    dtype = dtype_of(output_dtype) if output_dtype else scale.dtype
    require(dtype in (*HALVES, FLOAT32) and (x.dtype in FLOAT8S or not x.is_float), "not a quantized type")
    if x.is_float:
        defined(zero_point is None or not zero_point.exact().any(), "an 8-bit float has no zero point")
        return cast(x, dtype) * cast(per_axis(scale, x.shape, axis, block_size), dtype)
    if zero_point is not None:
        require(x.dtype != INT32 or not zero_point.exact().any(), "int32 has no zero point")
        zero_point = per_axis(zero_point, x.shape, axis, block_size)
    scale = per_axis(scale, x.shape, axis, block_size)
    y = dequantized(x, scale, zero_point, dtype)
    # A kernel that is fused with the QuantizeLinear before it may count steps from the end of the range.
    steps = 2 ** limits(x.dtype).bits if x.dtype.itemsize <= 2 else 0
    return Value(y.data, y.err + 2 * format_of(FLOAT32).ulp * steps * scale.data, dtype)


@meaning("DynamicQuantizeLinear")
def dynamic_quantize_linear(x: Value) -> list[Value]:
    defined(x.size, "the range of an empty tensor")
    low, high = (extremum(lambda a, pick=pick: pick(a, initial=0), x) for pick in (np.min, np.max))
    span = high - low
    scale = select(Value((span.data == 0) & (span.err == 0), 0, BOOL), x.constant(1), span / 255)
    scale = scale.unless(~(scale.data > scale.err))
    zero_point = quantized(-low, scale, Value(0, 0, UINT8))
    return [quantized(x, scale, zero_point), scale, zero_point]


def _per_line(parameter: Value, x: Value, inner: int) -> Value:
    """Reshapes a parameter for each row of the left factor (`inner` is -1) or column of the right (-2)."""
    if parameter.shape in ((), (1,)):
        return per_tensor(parameter)
    require(x.rank >= 2, "a vector has no rows or columns")
    shape = list(x.shape)
    shape[inner] = 1
    as_vector = x.rank == 2 and parameter.shape == (x.shape[-3 - inner],)
    require(as_vector or parameter.shape == tuple(shape), "one value for each row of A, or column of B")
    return parameter.reshape(shape)


@meaning("MatMulInteger")
def matmul_integer(a: Value, b: Value, a_zero: Value | None = None, b_zero: Value | None = None) -> Value:
    require(a.rank and b.rank, "MatMulInteger takes no scalars")
    a = centered(a, None if a_zero is None else _per_line(a_zero, a, -1))
    b = centered(b, None if b_zero is None else _per_line(b_zero, b, -2))
    return products(np.matmul, a, b, a.shape[-1])


def requantized(total: Value, scale: Value, zero_point: Value) -> Value:
    """The last step of a QLinear operator, from a float32 sum of `dequantized` products.

    That sum's bound also covers kernels that add in int32 and then apply one combined scale.
    """
    require_pair(scale, zero_point)
    total = rounded(FLOAT32, total.data, total.err + np.abs(total.data) * format_of(scale.dtype).ulp * 2)
    return quantized(total, per_tensor(scale), per_tensor(zero_point))


@meaning("QLinearMatMul")
def qlinear_matmul(
    a: Value,
    a_scale: Value,
    a_zero: Value,
    b: Value,
    b_scale: Value,
    b_zero: Value,
    scale: Value,
    zero: Value,
) -> Value:
    require(a.rank and b.rank, "QLinearMatMul takes no scalars")
    require(a_scale.dtype == b_scale.dtype == scale.dtype, "the scales differ in type")
    require_pair(a_scale, a_zero)
    require_pair(b_scale, b_zero)
    a = dequantized(a, _per_line(a_scale, a, -1), _per_line(a_zero, a, -1))
    b = dequantized(b, _per_line(b_scale, b, -2), _per_line(b_zero, b, -2))
    return requantized(products(np.matmul, a, b, a.shape[-1]), scale, zero)
