"""Arithmetic, comparisons, logic, bits and casts."""

import numpy as np

from corpus.dtypes import BOOL, DType, is_float, is_signed, is_unsigned
from fuzz.strategies.builder import Builder, Tensor
from fuzz.strategies.contents import contents
from fuzz.strategies.registry import strategy


def _broadcasts(a: Tensor, b: Tensor) -> bool:
    return all(p == q or 1 in (p, q) for p, q in zip(a.shape[::-1], b.shape[::-1]))


def partner(g: Builder, x: Tensor, dtype: DType | None = None) -> Tensor:
    """An operand that broadcasts with `x`, which may be `x` itself."""
    wanted = dtype or x.dtype

    def fits(t: Tensor) -> bool:
        return t.dtype == wanted and _broadcasts(t, x) and (t is not x or g.chance(0.3))

    return g.existing(fits, 0.4) or g.fresh(wanted, g.broadcastable(x.shape))


@strategy("Neg", "Abs", "Sign", "Floor", "Ceil", "Round", "Reciprocal", weight=1)
@strategy("Not", "BitwiseNot", "IsNaN", weight=1)
def unary(g: Builder, op: str) -> None:
    g.add(op, g.operand(op))


@strategy("Add", "Sub", "Mul", weight=4)
@strategy("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", weight=1)
@strategy("And", "Or", "Xor", "BitwiseAnd", "BitwiseOr", "BitwiseXor", weight=1)
def binary(g: Builder, op: str) -> None:
    x = g.operand(op)
    y = partner(g, x)
    g.add(op, *((y, x) if g.chance(0.4) else (x, y)))


@strategy("Div", "Mod", weight=4)
def division(g: Builder, op: str) -> None:
    integers = g.types(op, kinds="i") and g.chance(0.3)
    x = g.operand(op, kinds="i" if integers else "fiu")
    divisor = g.existing(lambda t: t.dtype == x.dtype and _broadcasts(t, x) and t.data.all(), 0.3)
    if divisor is None:
        array = g.array(x.dtype, g.broadcastable(x.shape))
        if not g.tame and g.chance(0.25):
            x, array = g.restyled(x, "special", 1), contents(g.rng, x.dtype, array.shape, "special")
        divisor = g.given(np.where(array == 0, np.ones_like(array), array))
    g.add(op, x, divisor, fmod=1 if x.value.is_float and g.opset < 28 else g.maybe(0, 1, 1))


@strategy("Pow", weight=3)
def power(g: Builder, op: str) -> None:
    x = g.operand(op)
    dtype = g.pick(g.types(op, 1)) if g.opset >= 12 and g.chance(0.3) else x.dtype
    choices: list[float] = [2, 2, 0, 1, 3, 4]
    if x.value.is_float and not is_unsigned(dtype):
        choices += [-1, -2, 0.5, -0.5, 1.5] if is_float(dtype) else [-1, -2]
    if x.value.is_float and g.chance(0.2):
        g.add(op, x, partner(g, x, dtype))
    else:
        g.add(op, x, g.given(np.asarray(g.rng.choice(choices, g.broadcastable(x.shape)), dtype)))


@strategy("Sum", "Mean", "Max", "Min")
def variadic(g: Builder, op: str) -> None:
    x = g.operand(op)
    others = [partner(g, x) if i == 0 else g.like(x.dtype, g.narrower(x.shape)) for i in range(g.below(4))]
    g.add(op, *g.shuffled([x, *others]))


@strategy("Clip", weight=3)
def clip(g: Builder, op: str) -> None:
    x = g.operand(op)
    limits = g.array(x.dtype, (2,))
    limits = limits if g.chance(0.15) else np.sort(limits)
    g.add(op, x, *(g.given(limit) if g.chance(0.75) else None for limit in limits))


@strategy("Where", weight=3)
def where(g: Builder, op: str) -> None:
    x = g.operand(op, 1)
    condition = partner(g, x, BOOL)
    other = g.like(x.dtype, g.narrower(np.broadcast_shapes(x.shape, condition.shape)))
    g.add(op, condition, *g.shuffled([x, other]))


@strategy("IsInf", weight=1)
def is_inf(g: Builder, op: str) -> None:
    x = g.operand(op)
    if g.chance(0.5):
        x = g.given(np.asarray(g.rng.choice([np.inf, -np.inf, np.nan, 1], x.shape), x.dtype))
    g.add(op, x, detect_negative=g.maybe(0, 1), detect_positive=g.maybe(0, 1))


@strategy("BitShift")
def bit_shift(g: Builder, op: str) -> None:
    x = g.operand(op)
    bits = 8 * x.dtype.itemsize
    span = (-2 * (is_signed(x.dtype)), bits + 2) if g.opset >= 28 else (0, g.pick((3, bits - 1)))
    g.add(op, x, g.fresh(x.dtype, g.broadcastable(x.shape), span), direction=g.pick(("LEFT", "RIGHT")))


@strategy("Cast", weight=6)
@strategy("CastLike", weight=1)
def cast(g: Builder, op: str) -> None:
    x = g.operand(op)
    dtype = g.pick((*g.options.dtypes, x.dtype, g.type_among(g.options.dtypes)))
    # These are only for 8-bit floats, so no value but the default means anything here.
    saturate = g.pick((None,) * 9 + (1,))
    round_mode = g.pick((None,) * 9 + ("up",))
    target = g.like(dtype, g.shape((0, 2))) if op == "CastLike" else None
    g.add(op, x, to=dtype, target_type=target, saturate=saturate, round_mode=round_mode)
