"""Linear quantization, and matrix products of quantized tensors."""

import math

import numpy as np

from corpus.dtypes import FLOAT32, INT32, DType, is_float, limits
from fuzz.strategies.builder import Builder, Shape, Tensor
from fuzz.strategies.registry import strategy

_SCALES = (1, 0.5, 2, 0.25, 0.1, 0.03, 0.37, 0.011)


def scale(g: Builder, shape: Shape = (), dtype: DType = FLOAT32, around: float | None = None) -> Tensor:
    """Draws a positive scale, within a factor of two of `around` if that is given."""
    factors = g.rng.choice((1, 2, 0.5, 0.7, 1.3), shape) if shape else 1
    values = np.asarray((around or g.pick(_SCALES)) * factors)
    return g.given((values if is_float(dtype) else np.ceil(values)).astype(dtype), not g.chance(0.15))


def zero_point(g: Builder, dtype: DType, shape: Shape = ()) -> Tensor:
    low, high = limits(dtype).min, limits(dtype).max
    middle = (low + high + 1) // 2
    spans = (0, 0), (1, 5), (middle, middle), (middle - 9, middle + 9), (low, low), (low, high)
    return g.given(g.array(dtype, shape, (0, 0) if dtype == INT32 else g.pick(spans)), not g.chance(0.15))


def output_scale(g: Builder, terms: int, *factors: tuple[Tensor, Tensor, Tensor]) -> Tensor:
    """Draws a scale that seldom saturates a sum of products. A factor is (tensor, scale, zero point)."""
    size = math.sqrt(terms)
    for x, step, zero in factors:
        if x.size:
            size *= np.abs(x.data - zero.data.mean()).mean() * step.data.mean()
    return scale(g, (), factors[0][1].dtype, float(np.clip(size / g.pick((9.7, 31, 3.3)), 1e-3, 1e4)))


def granularity(g: Builder, op: str, x: Tensor) -> tuple[Shape, dict[str, int | None]]:
    """The shape of a scale, and the attributes that go with it."""
    if x.rank < 2 or not g.has(op, "axis") or g.chance(0.4):
        return (), {"axis": g.axis(x.rank) if x.rank and g.chance(0.2) else None}
    axis = g.axis(x.rank) if g.chance(0.8) else None
    shape, at = list(x.shape), 1 if axis is None else axis
    if not g.has(op, "block_size") or g.chance(0.5):
        return (shape[at],), {"axis": axis}
    block = g.pick((2, 2, 1, 3, 16 if g.large else 4))
    shape[at] = -(-shape[at] // block)
    return tuple(shape), {"axis": axis, "block_size": block}


def _float_type(g: Builder, op: str) -> DType | None:
    floats = g.types(op, 1, "f")
    return g.pick(floats) if floats and g.chance(0.3) else None


@strategy("QuantizeLinear", weight=4)
def quantize_linear(g: Builder, op: str) -> None:
    x = g.operand(op, kinds="fi" if g.chance(0.2) else "f")
    shape, attributes = granularity(g, op, x)
    free = g.opset < 19 or (g.opset >= 23 and g.chance(0.4))
    step = scale(g, shape, g.type_among(g.types(op, 1)) if free else x.dtype)
    dtype = g.type_among(g.types(op, 2))
    named = g.has(op, "output_dtype") and g.chance(0.4)
    zero = None if (named or dtype == np.uint8) and g.chance(0.4) else zero_point(g, dtype, shape)
    types = {"output_dtype": dtype if named else None, "precision": _float_type(g, op)}
    g.add(op, x, step, zero, **types, saturate=g.maybe(1, 0), **attributes)


@strategy("DequantizeLinear", weight=4)
def dequantize_linear(g: Builder, op: str) -> None:
    x = g.operand(op)
    shape, attributes = granularity(g, op, x)
    step = scale(g, shape, g.type_among(g.types(op, 1)))
    zero = zero_point(g, x.dtype, shape) if g.chance(0.7) else None
    g.add(op, x, step, zero, output_dtype=_float_type(g, op), **attributes)


@strategy("DynamicQuantizeLinear")
def dynamic_quantize_linear(g: Builder, op: str) -> None:
    g.type_among(g.spec(op).output_types[0])  # skips if uint8 is ruled out
    g.add_many(op, 3, g.operand(op, least=1))


def _factors(g: Builder, op: str) -> tuple[Tensor, Tensor]:
    a = g.operand(op, rank=(1, 4))
    shape = (a.shape[-1],) if g.chance(0.1) else (*g.broadcastable(a.shape[:-2]), a.shape[-1], g.dim())
    return a, g.like(g.pick(g.types(op)), shape)


def _lines(g: Builder, x: Tensor, inner: int) -> Shape:
    """The shape of a zero point: one in all, or one for each row (`inner` is -1) or column (-2)."""
    if x.rank < 2 or not g.chance(0.15 if inner == -1 else 0.4):
        return ()
    shape = list(x.shape)
    shape[inner] = 1
    return (x.shape[-3 - inner],) if x.rank == 2 else tuple(shape)


@strategy("MatMulInteger", weight=3)
def matmul_integer(g: Builder, op: str) -> None:
    a, b = _factors(g, op)
    a_zero = zero_point(g, a.dtype, _lines(g, a, -1)) if g.chance(0.7) else None
    b_zero = zero_point(g, b.dtype, _lines(g, b, -2)) if g.chance(0.7) else None
    g.add(op, a, b, a_zero, b_zero)


@strategy("QLinearMatMul", weight=3)
def qlinear_matmul(g: Builder, op: str) -> None:
    a, b = _factors(g, op)
    dtype = g.type_among(g.types(op, 1))
    left, right = (
        (x, scale(g, shape, dtype), zero_point(g, x.dtype, shape))
        for x, shape in ((a, _lines(g, a, -1)), (b, _lines(g, b, -2)))
    )
    result = g.pick(g.types(op, 7)) if g.chance(0.2) else a.dtype
    g.add(op, *left, *right, output_scale(g, a.shape[-1], left, right), zero_point(g, result))
