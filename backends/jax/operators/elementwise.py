"""Arithmetic, comparisons, logic, bits and casts."""

from functools import partial, reduce
from typing import Any

from backends.jax.registry import form, jax_type, same_name, template
from backends.translation.common import is_inf
from backends.translation.expressions import Tensor, call

_SYMBOLS = {
    **{"Add": "+", "Sub": "-", "Mul": "*", "BitwiseAnd": "&", "BitwiseOr": "|", "BitwiseXor": "^"},
    **{"Equal": "==", "Less": "<", "LessOrEqual": "<=", "Greater": ">", "GreaterOrEqual": ">="},
}


def operand(x: Tensor) -> str:
    """JAX takes a Python integer for an int64."""
    return x.code if x.dtype == "uint64" else x.operand


def _infix(symbol: str, a: Tensor, b: Tensor) -> str:
    return f"{a} {symbol} {operand(b)}"


for _op, _symbol in _SYMBOLS.items():
    form(_op)(partial(_infix, _symbol))

same_name("jnp", "Floor Ceil Round Abs Reciprocal Sign IsNaN")
template(And="{} & {}", Or="{} | {}", Xor="{} ^ {}", Not="~{}", BitwiseNot="~{}", Neg="-{}")
template(Where="jnp.where({}, {}, {})")


@form("Div")
def div(a: Tensor, b: Tensor) -> str:
    """`//` rounds down, and `lax.div` towards zero."""
    if a.is_float:
        return _infix("/", a, b)
    return (
        f"lax.div({a}, {b})"
        if a.rank == b.rank or not b.rank
        else f"lax.div(*jnp.broadcast_arrays({a}, {b}))"
    )


@form("Mod")
def mod(a: Tensor, b: Tensor, fmod: int = 0) -> str:
    return call("jnp.fmod", a, operand(b)) if fmod else _infix("%", a, b)


@form("Pow")
def power(x: Tensor, y: Tensor) -> str:
    if y.is_float and not x.is_float:
        return f"({x}.astype(jnp.float64) ** {y}).astype({jax_type(x.dtype)})"
    return f"{x} ** {operand(y) if x.dtype == y.dtype else y.to(x.dtype)}"


form("Sum")(lambda *operands: " + ".join(map(str, operands)))
form("Mean")(lambda *operands: f"({' + '.join(map(str, operands))}) / {len(operands)}")
form("Max")(lambda *operands: reduce(partial(call, "jnp.maximum"), map(str, operands)))
form("Min")(lambda *operands: reduce(partial(call, "jnp.minimum"), map(str, operands)))


@form("Clip")
def clip(x: Tensor, min: Any = None, max: Any = None) -> str:
    return call("jnp.clip", x, min=min and operand(min), max=max and operand(max))


form("IsInf")(partial(is_inf, "jnp", "bool"))


form("BitShift")(lambda x, y, direction: _infix("<<" if direction == "LEFT" else ">>", x, y))
form("Cast")(lambda x, to, saturate=1, round_mode="up": f"{x}.astype({jax_type(to)})")
form("CastLike")(lambda x, target, saturate=1, round_mode="up": f"{x}.astype({target}.dtype)")
form("BitCast")(lambda x, to: call("lax.bitcast_convert_type", x, jax_type(to)))
