"""Types of four and eight bits, between the operators that make and read them."""

import numpy as np

from corpus.dtypes import FLOAT32, DType, is_float, limits
from corpus.graph import Array
from fuzz.strategies.builder import Builder, Shape, Tensor
from fuzz.strategies.disturb import Sketch, usual
from fuzz.strategies.operators.quantization import granularity, scale


def _codes(g: Builder, dtype: DType, shape: Shape) -> Array:
    span = (-8, 8) if is_float(dtype) else (limits(dtype).min, limits(dtype).max)
    return g.array(FLOAT32 if is_float(dtype) else dtype, shape, span).astype(dtype)


def _zeros(g: Builder, dtype: DType, shape: Shape) -> Tensor:
    """An 8-bit float has a zero point only to state its type."""
    return g.given(np.zeros(shape, dtype) if is_float(dtype) or g.chance(0.3) else _codes(g, dtype, shape))


@usual("DequantizeLinear", weight=8, low_bit=True)
def low_bit_weights(p: Sketch) -> None:
    """Weights are dequantized, often in blocks, and then multiplied or looked up."""
    g, op = p.g, "DequantizeLinear"
    dtype, floats = g.low_bit(op), g.type_among(g.types(op, 1))
    shape: Shape
    if g.has(op, "block_size") and g.allows("MatMul") and g.chance(0.5):
        block, columns = g.pick((16, 32)), g.dim(1)
        inner = block * g.integer(1, 2) - g.pick((0, 0, 0, 3))
        w, shape = g.given(_codes(g, dtype, (inner, columns))), (-(-inner // block), columns)
        attributes: dict[str, int | None] = {"axis": 0, "block_size": block}
    else:
        w = g.given(_codes(g, dtype, g.shape((1, 3), least=1)))
        shape, attributes = granularity(g, op, w)
    y = g.add(
        op, w, scale(g, shape, floats), _zeros(g, dtype, shape) if g.chance(0.6) else None, **attributes
    )
    if y.rank == 2 and g.allows("MatMul") and g.chance(0.8):
        p("MatMul", p.like(y, (g.dim(1), y.shape[0])), y)
    elif g.allows("Add"):
        p("Add", p.like(y), y)


def _wide(g: Builder, x: Tensor) -> Tensor:
    """Often with values that an 8-bit float cannot hold."""
    return g.restyled(x, "wide", 0.4)


def _moved(g: Builder, x: Tensor) -> Tensor:
    """Now and then through an operator that has to handle the packed elements."""
    op = g.pick(("Transpose", "Reshape", "Identity", "Flatten"))
    if not (g.chance(0.3) and g.allows(op) and x.dtype in g.spec(op).input_types[0]):
        return x
    return g.add(op, x, shape=list(x.shape[::-1]) if op == "Reshape" else None)


@usual("QuantizeLinear DequantizeLinear", weight=3, low_bit=True)
def low_bit_round_trip(p: Sketch) -> None:
    g, op = p.g, "QuantizeLinear"
    dtype, x = g.low_bit(op, 2), _wide(g, g.operand(op, rank=(1, 4), least=1, kinds="f"))
    shape, attributes = granularity(g, op, x)
    grid = scale(g, shape, x.dtype), _zeros(g, dtype, shape)
    codes = g.add(op, x, *grid, saturate=g.maybe(0, 1) if is_float(dtype) else None, **attributes)
    g.add("DequantizeLinear", codes if shape else _moved(g, codes), *grid, **attributes)


@usual("Cast", weight=3, low_bit=True)
def low_bit_cast(p: Sketch) -> None:
    g, dtype, shape = p.g, p.g.low_bit("Cast"), p.g.shape((1, 3), least=1)
    if g.chance(0.3):
        codes = g.given(_codes(g, dtype, shape))
    elif is_float(dtype):
        codes = g.add(
            "Cast", _wide(g, g.operand("Cast", rank=(1, 3), kinds="f")), to=dtype, saturate=g.maybe(0, 1)
        )
    else:
        values = _codes(g, dtype, shape).astype(g.type_among(g.types("Cast", kinds="fi")))
        codes = g.add("Cast", g.given(values, False), to=dtype)
    g.add("Cast", _moved(g, codes), to=g.type_among(g.types("Cast", kinds="f" if is_float(dtype) else "fi")))
