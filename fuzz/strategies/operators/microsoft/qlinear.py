"""Operators on 8-bit tensors, as ONNX Runtime's quantizer writes them."""

import math

import numpy as np

from corpus.dtypes import BOOL, FLOAT32, INT32, UINT8, DType, limits
from corpus.microsoft import ms
from fuzz.strategies.builder import Builder, Shape, Tensor
from fuzz.strategies.operators.convolution import filters
from fuzz.strategies.operators.quantization import output_scale, scale, zero_point
from fuzz.strategies.operators.windows import image_shape, window
from fuzz.strategies.registry import strategy

Quantized = tuple[Tensor, Tensor, Tensor]  # with its scale and its zero point
# With a round scale, many values would fall on a rounding tie.
_STEPS = (0.0473, 0.1131, 0.0217, 0.0309)


def _grid(g: Builder, dtype: DType, around: float | None = None) -> tuple[Tensor, Tensor]:
    return scale(g, (), g.type_among([FLOAT32]), around or g.pick(_STEPS)), zero_point(g, dtype)


def _codes(g: Builder, dtype: DType, shape: Shape) -> Quantized:
    found = g.existing(lambda t: t.dtype == dtype and t.shape == shape, 0.5)
    return found or g.fresh(dtype, shape, (limits(dtype).min, limits(dtype).max)), *_grid(g, dtype)


def _operand(g: Builder, op: str, index: int = 0, rank: tuple[int, int] = (1, 4)) -> Quantized:
    dtypes = g.types(op, index, "iu")
    found = g.existing(lambda t: t.dtype in dtypes and t.size and rank[0] <= t.rank <= rank[1], 0.9)
    return (found, *_grid(g, found.dtype)) if found else _codes(g, g.type_among(dtypes), g.shape(rank, 1))


def weights(
    g: Builder, op: str, shape: Shape, around: float = 0.02, axis: int = -1, index: int = 1
) -> Quantized:
    """With one scale, or one along the axis. Signed weights have seven bits, as quantizers advise."""
    dtype, each = g.type_among(g.types(op, index)), g.pick(((), (shape[axis],)))
    w = g.given(g.array(dtype, shape, (0, 255) if dtype == UINT8 else (-63, 63)), g.chance(0.8))
    return w, scale(g, each, FLOAT32, around), zero_point(g, dtype, each)


def _optional(g: Builder, op: str, *operands: Tensor) -> list[Tensor | None]:
    """Now and then without a zero point that may be left out."""
    return [None if i in g.spec(op).optional and g.chance(0.05) else each for i, each in enumerate(operands)]


@strategy(ms("QLinearAdd"), ms("QLinearMul"))
def binary(g: Builder, op: str) -> None:
    a = _operand(g, op, rank=(0, 4))
    b = _codes(g, a[0].dtype, g.broadcastable(a[0].shape))
    a, b = g.pick(((a, b), (b, a)))
    g.add(op, *_optional(g, op, *a, *b, *_grid(g, a[0].dtype, g.pick((0.1531, 0.3119)))))


@strategy(ms("QLinearSigmoid"), ms("QLinearLeakyRelu"), weight=1)
def unary(g: Builder, op: str) -> None:
    x = _operand(g, op)
    result = _grid(g, x[0].dtype, None if g.has(op, "alpha") else g.pick((1 / 256, 0.0051)))
    g.add(op, *_optional(g, op, *x, *result), alpha=g.maybe(0.2, 1.5, -0.5))


@strategy(ms("QLinearSoftmax"))
def softmax(g: Builder, op: str) -> None:
    x = _operand(g, op)
    zero = (
        g.given(np.array(limits(x[0].dtype).min, x[0].dtype), True)
        if g.chance(0.8)
        else zero_point(g, x[0].dtype)
    )
    step = g.given(np.float32(g.pick((1 / 256, 1 / 256, 1 / 255, 0.0031))), True)
    g.add(
        op,
        *_optional(g, op, *x, step, zero),
        axis=g.axis(x[0].rank) if g.chance(0.6) else None,
        opset=g.pick((13, 13, 11)),
    )


@strategy(ms("QLinearWhere"), weight=1)
def where(g: Builder, op: str) -> None:
    x = _operand(g, op, 1)
    y, condition = _codes(g, x[0].dtype, g.narrower(x[0].shape)), g.like(BOOL, g.narrower(x[0].shape))
    g.add(op, condition, *x, *y, *g.pick((x[1:], y[1:], _grid(g, x[0].dtype))))


@strategy(ms("QLinearConcat"))
def concat(g: Builder, op: str) -> None:
    parts = [first := _operand(g, op, 2)]
    shape, axis = list(first[0].shape), g.axis(first[0].rank)
    for _ in range(g.integer(1, 2)):
        shape[axis] = g.dim(1)
        parts.append(_codes(g, first[0].dtype, tuple(shape)))
    result = g.pick((first[1:], _grid(g, first[0].dtype)))
    g.add(op, *result, *(each for part in parts for each in part), axis=axis)


def _image(g: Builder, op: str, last: int | None) -> tuple[Quantized, Shape]:
    """Also returns its shape with the channels first."""
    batch, channels, *sizes = shape = tuple(max(each, 1) for each in image_shape(g))
    return _codes(g, g.type_among(g.types(op)), (batch, *sizes, channels) if last else shape), shape


@strategy(ms("QLinearGlobalAveragePool"), weight=1)
@strategy(ms("QLinearAveragePool"))
def average_pool(g: Builder, op: str) -> None:
    x, shape = _image(g, op, last := g.maybe(0, 1))
    attrs = window(g, op, shape[2:], pool=True) | {
        "ceil_mode": g.maybe(0, 1),
        "count_include_pad": g.maybe(0, 1),
    }
    g.add(op, *_optional(g, op, *x, *_grid(g, x[0].dtype)), channels_last=last, **attrs)


@strategy(ms("NhwcMaxPool"))
def max_pool(g: Builder, op: str) -> None:
    x, shape = _image(g, op, 1)
    g.add(op, x[0], ceil_mode=g.maybe(0, 1), **window(g, op, shape[2:], pool=True))


@strategy(ms("QLinearConv"))
def conv(g: Builder, op: str) -> None:
    x, shape = _image(g, op, last := g.maybe(0, 1, 1))
    kernel, attrs = filters(g, op, Tensor("", x[0].value.reshape(shape)))
    w = weights(g, op, kernel, axis=0, index=3)
    w = w[0], w[1], g.given(np.full(w[2].shape, w[2].data.flat[0]), True)  # the kernel takes only one
    bias = g.given(g.array(INT32, kernel[:1], (-300, 300))) if g.chance(0.5) else None
    result = output_scale(g, math.prod(kernel[1:]), x, w), zero_point(g, x[0].dtype)
    g.add(op, *x, *w, *result, bias, channels_last=last, **attrs)


@strategy(ms("QGemm"), weight=3)
def gemm(g: Builder, op: str) -> None:
    a, trans_a, trans_b, columns = _operand(g, op, rank=(2, 2)), g.maybe(0, 1), g.maybe(0, 1), g.dim(1)
    rows, inner = a[0].shape[:: -1 if trans_a else 1]
    b = weights(g, op, (columns, inner) if trans_b else (inner, columns), axis=0 if trans_b else 1, index=3)
    c = g.given(g.array(INT32, g.narrower((rows, columns)), (-900, 900))) if g.chance(0.6) else None
    result = (output_scale(g, inner, a, b), zero_point(g, a[0].dtype)) if g.chance(0.6) else ()
    g.add(op, *a, *b, c, *result, alpha=g.maybe(0.5, 2), transA=trans_a, transB=trans_b)


@strategy(ms("DynamicQuantizeMatMul"), ms("MatMulIntegerToFloat"), weight=3)
def matmul(g: Builder, op: str) -> None:
    if g.has(op, "a_scale"):
        a, *grid = _operand(g, op)
    else:
        a, grid = g.operand(op, rank=(1, 4), least=1), []
        if a.size > 1 and g.chance(
            0.6
        ):  # on the very grid that it will be rounded to, which keeps bounds narrow
            codes = g.rng.permutation([0, 255, *g.rng.integers(0, 256, a.size - 2)]).reshape(a.shape)
            a = g.given(((codes - g.below(256)) / 64).astype(FLOAT32), False)
    b, step, zero = weights(g, op, (a.shape[-1], columns := g.dim(1)))
    named = dict(zip(("a_scale", "a_zero_point")[: 1 + g.chance(0.8)], grid))
    named |= {"b_zero_point": zero} if g.chance(0.7) else {}
    g.add(op, a, b, b_scale=step, bias=g.like(FLOAT32, (columns,)) if g.chance(0.5) else None, **named)


@strategy(ms("QuantizeLinear"), ms("DequantizeLinear"), weight=1)
def quantize(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 4), least=1)
    axis = g.axis(x.rank) if g.chance(0.5) else None
    shape = () if axis is None else (x.shape[axis],)
    dtype = g.type_among(g.types(op, 2)) if x.value.is_float else x.dtype
    step = scale(g, shape, g.type_among([FLOAT32]))
    g.add(op, x, step, zero_point(g, dtype, shape) if g.chance(0.8) else None, axis=axis)
