"""Large nodes, with sizes on both sides of the tiles and blocks of kernels, and of the shares of threads.

The data is a short cycle of small whole numbers. So sums are exact, and one term that is dropped shows.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from corpus.dtypes import FLOAT32, INT32, INT64, UINT8, DType, is_float, is_unsigned
from corpus.microsoft import ms
from fuzz.strategies.builder import Builder, Shape, Tensor
from fuzz.strategies.contents import cyclic
from fuzz.strategies.operators.microsoft.blocks import BLOCK_SIZES
from fuzz.strategies.registry import LARGE, strategy

MOST_ELEMENTS = 2**20
LONGEST = 4096
_BOUNDARIES = (64, 128, 256, 384, 512, 512, 768, 1024, 1024, 2048, LONGEST)
_SHORT = (1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 31, 33, 48)
# Most large cases are far below the limit, since a kernel's other path needs only one long axis.
_BUDGETS = (*[2**14] * 3, *[2**16] * 3, 2**18, 2**18, MOST_ELEMENTS)
_MOST_PRODUCTS = 2**28
large = partial(strategy, table=LARGE)


def _long(g: Builder, most: int = LONGEST) -> int:
    boundary = g.pick([each for each in _BOUNDARIES if each <= most] or [most])
    return max(1, min(boundary + g.pick((0, 0, 1, 1, -1, -1, 3, 17, -15, 40)), most, LONGEST))


def _shape(g: Builder, rank: int, room: int | None = None) -> Shape:
    """One axis is long, and others are too while the elements allow."""
    room, sizes = room or g.pick(_BUDGETS), list[int]()
    for index in range(rank):
        sizes.append(
            _long(g, room) if not index or (room >= 64 and g.chance(0.6)) else min(g.pick(_SHORT), room)
        )
        room //= sizes[-1]
    return tuple(g.shuffled(sizes))


def _data(
    g: Builder,
    dtype: DType,
    shape: Sequence[int],
    constant: bool | None = False,
    values: Sequence[float] = (),
) -> Tensor:
    values = values or ((1, 2, 3) if is_unsigned(dtype) else (-2, -1, 1, 1, 2))
    return g.given(cyclic(g.rng, dtype, shape, values), constant)


def _operand(g: Builder, op: str, rank: int, kinds: str = "fiu", values: Sequence[float] = ()) -> Tensor:
    """Arithmetic on integers is slow in the reference, so those tensors are smaller."""
    dtype = g.type_among(g.types(op, kinds=kinds))
    return _data(g, dtype, _shape(g, rank, None if is_float(dtype) else 2**16), values=values)


def _factors(g: Builder) -> tuple[int, int, int]:
    """The rows, the terms and the columns of a matrix product."""
    sizes = list(_shape(g, 2))
    sizes.append(
        min(
            g.pick((_long(g), g.pick(_SHORT))),
            g.pick(_BUDGETS) // max(sizes) or 1,
            _MOST_PRODUCTS // math.prod(sizes),
        )
    )
    # Kernels go through the terms in blocks, so it is most often they that are many.
    inner, rows, columns = sorted(sizes, reverse=True) if g.chance(0.5) else g.shuffled(sizes)
    rows, columns = g.shuffled((rows, columns))
    return rows, inner, columns


def _exact_type(g: Builder, op: str) -> DType:
    """A long sum is not exact in a half type."""
    return g.type_among([each for each in g.types(op) if each.itemsize >= 4])


@large("MatMul", weight=10)
@large("Gemm", ms("FusedMatMul"))
def product(g: Builder, op: str) -> None:
    (rows, inner, columns), dtype = _factors(g), _exact_type(g, op)
    if not is_float(dtype):
        rows = min(rows, 17)
    trans_a, trans_b = (g.maybe(1) if g.has(op, "transA") else None for _ in range(2))
    batch = (2,) * (op != "Gemm" and 2 * rows * max(inner, columns) <= MOST_ELEMENTS and g.chance(0.2))
    a = _data(g, dtype, batch + (rows, inner)[:: -1 if trans_a else 1])
    b = _data(g, dtype, (inner, columns)[:: -1 if trans_b else 1], g.chance(0.6))
    bias = _data(g, dtype, (columns,), True) if op == "Gemm" and g.chance(0.6) else None
    g.add(op, a, b, C=bias, transA=trans_a, transB=trans_b)


@large("MatMulInteger", ms("MatMulIntegerToFloat"))
def integer_product(g: Builder, op: str) -> None:
    rows, inner, columns = _factors(g)
    a = _data(g, g.type_among([UINT8]), (min(rows, 65), inner))
    b = _data(g, g.pick(g.types(op, 1)), (inner, columns), g.chance(0.7))
    scales = {name: g.given(np.float32(1), True) for name in ("a_scale", "b_scale") if g.has(op, name)}
    g.add(op, a, b, **scales, a_zero_point=g.given(np.uint8(g.below(2)), True))


@large(ms("MatMulNBits"), weight=3)
def blocked_product(g: Builder, op: str) -> None:
    (rows, inner, columns), block_size, bits = _factors(g), g.pick(BLOCK_SIZES), g.pick((4, 4, 8))
    blocks, dtype = -(-inner // block_size), g.type_among([FLOAT32])
    b = _data(g, g.type_among([UINT8]), (columns, blocks, block_size * bits // 8), True, range(256))
    scales = _data(g, dtype, (columns, blocks), True, (1, 2, -1))
    attrs = {"K": inner, "N": columns, "block_size": block_size, "bits": None if bits == 4 else bits}
    g.add(op, _data(g, dtype, (rows, inner)), b, scales, **attrs)


def _image(g: Builder, op: str, dtype: DType) -> Tensor:
    channels = g.pick((1, 3, 8, 16, 17, 32, 64, 65, 130, 512))
    room = max(g.pick(_BUDGETS) // (4 * channels), 16)
    sizes = _shape(g, 2, room) if g.chance(0.5) else (math.isqrt(room) + g.below(2),) * 2
    return _data(g, dtype, (g.pick((1, 1, 2)), channels, *sizes))


def _window(g: Builder, x: Tensor) -> dict[str, list[int] | None]:
    kernel = [min(g.pick((1, 3, 3, 2)), size) for size in x.shape[2:]]
    return {
        "kernel_shape": kernel,
        "strides": g.maybe([2, 2]),
        "pads": g.maybe([(k - 1) // 2 for k in kernel] * 2),
    }


@large("Conv", weight=4)
@large("ConvTranspose", weight=1)
def conv(g: Builder, op: str) -> None:
    x = _image(g, op, _exact_type(g, op))
    channels, attrs = x.shape[1], _window(g, x)
    group = g.pick((1, 1, 1, channels, g.divisor(channels)))
    maps = group * (1 if group > 8 else g.pick((1, 4, 8, 16, 17, 33, 64)))
    shape = (maps, channels // group) if op == "Conv" else (channels, maps // group)
    w = _data(g, x.dtype, (*shape, *(attrs["kernel_shape"] or ())), g.chance(0.8))
    g.add(op, x, w, _data(g, x.dtype, (maps,), True) if g.chance(0.5) else None, group=group, **attrs)


@large("MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool", "Resize", weight=1)
def pool(g: Builder, op: str) -> None:
    x = _image(g, op, g.type_among(g.types(op, kinds="f")))
    if op == "Resize" and g.opset >= 13:
        g.add(op, x, scales=g.given(np.array([1, 1, 2, 2], FLOAT32), True), mode=g.maybe("linear"))
    else:
        g.add(op, x, **_window(g, x))


@large("ReduceSum", weight=3)
@large("ReduceMean", "ReduceMax", "ReduceMin", "ReduceL1", "ReduceSumSquare", weight=1)
def reduction(g: Builder, op: str) -> None:
    x = _data(g, _exact_type(g, op), _shape(g, g.integer(1, 3)))
    g.add(op, x, axes=g.axes(x.rank) if g.chance(0.85) else None, keepdims=g.maybe(0))


@large("ArgMax", "ArgMin", "CumSum", "TopK", "Softmax", "LogSoftmax", weight=1)
def along_axis(g: Builder, op: str) -> None:
    x = _data(g, _exact_type(g, op), _shape(g, g.integer(1, 2), 2**16), values=range(-9, 10))
    axis = g.axis(x.rank)
    if op == "TopK":
        g.add_many(op, 2, x, K=[g.integer(1, min(x.shape[axis], 70))], axis=axis)
    else:
        g.add(op, x, axis=axis, select_last_index=g.maybe(1), reverse=g.maybe(1))


@large("LayerNormalization", "SimplifiedLayerNormalization", ms("SkipLayerNormalization"), weight=1)
def normalization(g: Builder, op: str) -> None:
    x = _operand(g, op, g.integer(2, 3), "f")
    skip = [_data(g, x.dtype, x.shape)] * g.has(op, "skip")
    g.add(op, x, *skip, _data(g, x.dtype, x.shape[-1:], True))


@large("Add", "Mul")
@large("Sub", "Max", "Less", weight=1)
def broadcasting(g: Builder, op: str) -> None:
    x = _operand(g, op, g.integer(1, 3))
    operands = [x, _data(g, x.dtype, g.narrower(x.shape), None)]
    g.add(op, *g.shuffled(operands))


@large("Relu", "Sigmoid", "Cast", "Transpose", weight=1)
def unary(g: Builder, op: str) -> None:
    x = _operand(g, op, g.integer(2, 4), values=range(0, 100))
    g.add(op, x, to=g.pick(g.options.dtypes), perm=g.shuffled(range(x.rank)))


@large("Concat", "Split", "Slice", "Pad", "Gather", "Tile", weight=1)
def movement(g: Builder, op: str) -> None:
    x = _data(g, g.type_among(g.types(op, kinds="fiu")), _shape(g, g.integer(1, 3), 2**18), values=range(100))
    axis = g.below(x.rank)
    size, cut = x.shape[axis], g.integer(1, x.shape[axis])
    if op == "Concat":
        g.add(op, x, _data(g, x.dtype, (*x.shape[:axis], cut, *x.shape[axis + 1 :])), axis=axis)
    elif op == "Split":
        g.add_many(op, 2, x, split=[cut, size - cut], axis=axis)
    elif op == "Slice":
        g.add(op, x, starts=[cut - 1], ends=[size], axes=[axis], steps=[g.pick((1, 2, 3))])
    elif op == "Gather":
        g.add(op, x, _data(g, g.type_among([INT64, INT32]), (cut,), None, range(size)), axis=axis)
    else:
        repeats = [1 + (each == axis) for each in range(x.rank)]
        g.add(op, x, pads=g.picks((0, 1, 3), 2 * x.rank), repeats=repeats)


@large("Attention", ms("MultiHeadAttention"), ms("GroupQueryAttention"))
def attention(g: Builder, op: str) -> None:
    """Flash attention goes through the keys in blocks. Small scores leave each key a weight that shows."""
    length, heads, size = _long(g, 520), g.integer(1, 2), g.pick((8, 16, 64))
    dtype, shape = g.type_among([FLOAT32]), (1, length, heads * size)
    q, k, v = (_data(g, dtype, shape, values=each) for each in ((0.25, -0.25, 0), (1, -1), (1, 2, 9, -3)))
    counts = dict.fromkeys(("num_heads", "q_num_heads", "kv_num_heads"), heads)
    causal = dict.fromkeys(("is_causal", "unidirectional"), g.maybe(1))
    if g.has(op, "seqlens_k"):
        lengths = g.given(np.array([length - 1], INT32), True), g.given(np.int32(length), True)
        g.add_many(op, 3, q, k, v, None, None, *lengths, **counts, local_window_size=g.maybe(_long(g, 130)))
    else:
        g.add(op, q, k, v, **counts, **causal)
