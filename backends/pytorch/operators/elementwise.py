"""Arithmetic, comparisons, logic, bits and casts."""

from functools import partial, reduce
from typing import Any

from backends.pytorch.expressions import torch_type
from backends.pytorch.registry import form, same_name, template
from backends.translation.common import is_inf
from backends.translation.expressions import Tensor, call, literal

_ARITHMETIC = {"Add": "+", "Sub": "-", "Mul": "*", "BitwiseAnd": "&", "BitwiseOr": "|", "BitwiseXor": "^"}
_COMPARISONS = {"Equal": "==", "Less": "<", "LessOrEqual": "<=", "Greater": ">", "GreaterOrEqual": ">="}


def _infix(symbol: str, a: Tensor, b: Tensor) -> str:
    return f"{a} {symbol} {b.operand}"


for _op, _symbol in (_ARITHMETIC | _COMPARISONS).items():
    form(_op)(partial(_infix, _symbol))

same_name("torch", "Floor Ceil Round Abs Reciprocal Sign IsNaN")
template(And="torch.logical_and({}, {})", Or="torch.logical_or({}, {})", Xor="torch.logical_xor({}, {})")
template(Not="torch.logical_not({})", BitwiseNot="~{}", Neg="-{}", Where="torch.where({}, {}, {})")


@form("Div")
def div(a: Tensor, b: Tensor) -> str:
    return _infix("/", a, b) if a.is_float else f"torch.div({a}, {b.operand}, rounding_mode='trunc')"


@form("Mod")
def mod(a: Tensor, b: Tensor, fmod: int = 0) -> str:
    return call("torch.fmod" if fmod else "torch.remainder", a, b.operand)


@form("Pow")
def power(x: Tensor, y: Tensor) -> str:
    if y.is_float and not x.is_float:
        return f"torch.pow({x}.double(), {y}.double()).to({torch_type(x.dtype)})"
    return call("torch.pow", x, y.operand if x.dtype == y.dtype else y.to(x.dtype))


@form("Sum")
def sum_(*operands: Tensor) -> str:
    return " + ".join(map(str, operands))


@form("Mean")
def mean(*operands: Tensor) -> str:
    return f"({sum_(*operands)}) / {len(operands)}"


form("Max")(lambda *operands: reduce(partial(call, "torch.maximum"), map(str, operands)))
form("Min")(lambda *operands: reduce(partial(call, "torch.minimum"), map(str, operands)))


@form("Clip")
def clip(x: Tensor, min: Any = None, max: Any = None) -> str:
    """The bounds of `torch.clamp` are both numbers or both tensors."""
    limits = {key: each for key, each in (("min", min), ("max", max)) if each is not None}
    numbers = {key: each.number if isinstance(each, Tensor) else each for key, each in limits.items()}
    if None not in numbers.values():
        limits = {key: literal(each) for key, each in numbers.items()}
    return call("torch.clamp", x, **limits) if limits else str(x)


form("IsInf")(partial(is_inf, "torch", "dtype=torch.bool"))


@form("BitShift")
def bit_shift(x: Tensor, y: Tensor, *, direction: str) -> str:
    return _infix("<<" if direction == "LEFT" else ">>", x, y)


@form("Cast")
def cast(x: Tensor, *, to: int, saturate: int = 1, round_mode: str = "up") -> str:
    return f"{x}.to({torch_type(to)})"


@form("CastLike")
def cast_like(x: Tensor, target: Tensor, saturate: int = 1, round_mode: str = "up") -> str:
    return f"{x}.to({target}.dtype)"
