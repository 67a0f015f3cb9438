"""Operators between DequantizeLinear and QuantizeLinear, which optimizers turn into integer kernels."""

import numpy as np

from corpus.dtypes import FLOAT32, INT32, DType, limits
from corpus.graph import Array
from fuzz.strategies.builder import Tensor
from fuzz.strategies.disturb import Operand, Sketch, usual
from fuzz.strategies.fusions.convolutions import image, window

Grid = tuple[Array, Array]  # a scale and a zero point
_BYTES = (np.dtype(np.uint8), np.dtype(np.int8))
_MOVES = (
    *("Reshape", "Transpose", "Squeeze", "Unsqueeze", "Slice", "Gather", "Expand", "Flatten", "Split"),
    *("Tile", "Pad", "MaxPool", "Resize", "DepthToSpace", "ReduceMax", "ReduceMin", "Abs", "TopK"),
)


def _grid(p: Sketch, dtype: DType | None = None) -> Grid:
    """Draws a scale and a zero point. With a round scale, many values would fall on a rounding tie."""
    dtype = dtype or p.g.type_among(_BYTES)
    zero = limits(dtype).min + p.g.pick((128, 128, 0, 121))
    return np.array(p.g.pick((0.0473, 0.1131, 0.0217, 0.3119)), FLOAT32), np.array(zero, dtype)


def _snapped(p: Sketch, x: Tensor, grid: Grid) -> Tensor:
    scale, zero = grid[0].astype(x.dtype), grid[1]
    return p("DequantizeLinear", p("QuantizeLinear", x, scale, zero), scale, zero)


def _weights(p: Sketch, *shape: int, axis: int) -> tuple[Tensor, Array]:
    """Weights have seven bits, as quantizers advise: with eight, some processors' pairwise sums saturate."""
    scale = p.g.array(FLOAT32, p.g.pick(((), (shape[axis],))), (0.005, 0.03))
    data = p.g.array(p.g.type_among(_BYTES[1:]), shape, (-63, 63))
    return p("DequantizeLinear", data, scale, np.zeros(scale.shape, data.dtype), axis=axis), scale


def _bias(p: Sketch, size: int, scale: Array) -> Tensor:
    return p("DequantizeLinear", p.g.array(INT32, (size,), (-500, 500)), np.asarray(scale), axis=0)


@usual("QuantizeLinear DequantizeLinear", weight=4)
def quantized_move(p: Sketch) -> None:
    grid = _grid(p)
    x = p.operand((2, 4))
    y = p.through(_snapped(p, x, grid) if p.g.chance(0.8) else x, *_MOVES)
    if p.g.chance(0.8):
        _snapped(p, y, grid)


@usual("QuantizeLinear DequantizeLinear", weight=3)
def quantized_unary(p: Sketch) -> None:
    grid = _grid(p)
    x = _snapped(p, p.operand((2, 4)), grid)
    y = p.through(x, "Sigmoid", "LeakyRelu", "Softmax", "AveragePool", "GlobalAveragePool", "ArgMax")
    if y.value.is_float:
        _snapped(p, y, _grid(p, grid[1].dtype))


@usual("QuantizeLinear DequantizeLinear Add", weight=3)
def quantized_binary(p: Sketch) -> None:
    x, dtype, op = p.operand(), p.g.type_among(_BYTES), p.among("Add", "Mul", "Concat", "Where")
    other = p.like(x, x.shape if op == "Concat" else p.g.narrower(x.shape))
    operands = [_snapped(p, each, _grid(p, dtype)) for each in (x, other)]
    condition = [p.g.like(np.dtype(bool), x.shape)] if op == "Where" else []
    _snapped(p, p(op, *condition, *operands, axis=0), _grid(p, dtype))


@usual("QuantizeLinear DequantizeLinear Where", weight=3)
def quantized_fill(p: Sketch) -> None:
    x, grid = p.operand(), _grid(p)
    branches: list[Operand] = [_snapped(p, x, grid), np.array(p.g.pick((0, -1.3, 0.7, -1e4)), x.dtype)]
    branches = p.g.shuffled(branches)
    _snapped(
        p,
        p("Where", p.g.like(np.dtype(bool), x.shape), *branches),
        grid if p.g.chance(0.6) else _grid(p, grid[1].dtype),
    )


@usual("QuantizeLinear DequantizeLinear MatMul", weight=3)
def quantized_matmul(p: Sketch) -> None:
    grid, columns, op = _grid(p), p.g.dim(1), p.among("MatMul", "Gemm")
    x = _snapped(p, p.operand(2, (1, 4)), grid)
    w, scale = _weights(p, x.shape[-1], columns, axis=1)
    y = p(op, x, w, *([_bias(p, columns, grid[0] * scale)] if op == "Gemm" and p.g.chance(0.6) else []))
    if p.g.chance(0.6):
        _snapped(p, y, _grid(p, grid[1].dtype))


@usual("QuantizeLinear DequantizeLinear Conv", weight=3)
def quantized_conv(p: Sketch) -> None:
    grid, maps = _grid(p), p.g.dim(1)
    x = _snapped(p, image(p), grid)
    w, scale = _weights(p, maps, x.shape[1], *window(p, x), axis=0)
    y = p("Conv", x, w, _bias(p, maps, grid[0] * scale) if p.g.chance(0.6) else None)
    _snapped(p, p("Relu", y) if p.g.chance(0.3) else y, _grid(p, grid[1].dtype))


@usual("QuantizeLinear Relu Clip", weight=6)
def clamp_quantize(p: Sketch) -> None:
    x = p.operand()
    y = p("Relu", x) if p.g.chance(0.4) else p("Clip", x, *p.g.pick(((0, 6), (-1, 1), (0, 100), (-100, 100))))
    scale, zero = _grid(p)
    if p.g.chance(0.7):  # as a quantizer would choose it, so that the clamp changes nothing
        scale, zero = np.array(p.g.pick((0.0217, 0.0231))), np.array(limits(zero.dtype).min, zero.dtype)
    p("QuantizeLinear", y, scale.astype(y.dtype), zero)


@usual("QuantizeLinear DequantizeLinear")
def quantized_twice(p: Sketch) -> None:
    grid = _grid(p)
    _snapped(p, _snapped(p, p.operand(), grid), grid if p.g.chance(0.5) else _grid(p, grid[1].dtype))


@usual("DynamicQuantizeLinear MatMulInteger Cast Mul Add")
def dynamic_quantized_matmul(p: Sketch) -> None:
    x = p.operand((2, 3), (1, 4))
    a, scale, zero = p.many("DynamicQuantizeLinear", 3, x)
    w = p.g.array(p.g.type_among(_BYTES), (x.shape[-1], p.g.dim(1)), (0, 63))
    y = p.cast(p("MatMulInteger", a, w, zero, np.array(p.g.pick((0, 31)), w.dtype)), FLOAT32)
    y = p("Mul", y, p("Mul", scale, 0.02))
    if p.g.chance(0.5):
        p("Add", y, p.weight(y, w.shape[1]))


@usual("MatMulInteger Cast Mul Add")
def integer_matmul_to_float(p: Sketch) -> None:
    a = p.operand((2, 3), (1, 4), "u")
    w = p.g.array(p.g.type_among(_BYTES), (a.shape[-1], p.g.dim(1)), (0, 63))
    y = p.cast(p("MatMulInteger", a, w, 3, np.array(p.g.pick((0, 31)), w.dtype)), FLOAT32)
    y = p("Mul", y, p("Mul", p.g.fresh(y.dtype, (), (0.01, 1), False), p.weight(y, w.shape[1])))
    if p.g.chance(0.5):
        p("Add", y, p.weight(y, w.shape[1]))
