"""Transcendental functions and activations."""

import math
from functools import partial

import numpy as np

from corpus.dtypes import is_signed, limits
from corpus.graph import Array
from oracles.bounds import compared, nan_where, select, smooth
from oracles.operators.elementwise import maximum, minimum
from oracles.registry import meaning
from oracles.value import Value, defined, format_of, require, same_type

# The absolute error, in ulps of 1, of kernels that are polynomials or differences of exponentials.
_FLOOR = 4
_SOFTPLUS_FLOOR = 128  # computed as x + softplus(-x) up to a cut-off near 20, it keeps the ulps of x


def _tan_slope(low: Array, high: Array) -> Array:
    same_branch = np.floor(low / np.pi + 0.5) == np.floor(high / np.pi + 0.5)
    return np.where(same_branch, 1 + np.maximum(np.tan(low) ** 2, np.tan(high) ** 2), np.inf)


def _exp_overflows(x: Value) -> Array:
    return np.asarray(np.isfinite(x.data) & (np.abs(x.data) + x.err > math.log(format_of(x.dtype).max) - 1))


def _cosh_slope(low: Array, high: Array) -> Array:
    return np.sinh(np.maximum(-low, high))


exp = meaning("Exp")(partial(smooth, np.exp, reduces=True))
log = meaning("Log")(partial(smooth, np.log, floor=1, poles=True))
sqrt = meaning("Sqrt")(partial(smooth, np.sqrt, ulps=4))
tanh = meaning("Tanh")(partial(smooth, np.tanh, floor=_FLOOR))
sigmoid = meaning("Sigmoid")(partial(smooth, lambda a: 1 / (1 + np.exp(-a)), floor=_FLOOR))
_stable_softplus = partial(smooth, lambda a: np.logaddexp(a, 0), floor=_SOFTPLUS_FLOOR)
meaning("Expm1")(partial(smooth, np.expm1, reduces=True))
meaning("Log1p")(partial(smooth, np.log1p, poles=True))
meaning("Sin")(partial(smooth, np.sin, floor=_FLOOR, slope=lambda low, high: 1, reduces=True))
meaning("Cos")(partial(smooth, np.cos, floor=_FLOOR, slope=lambda low, high: 1, reduces=True))
meaning("Tan")(partial(smooth, np.tan, floor=_FLOOR, slope=_tan_slope, reduces=True))
meaning("Asin")(partial(smooth, np.arcsin, floor=_FLOOR))
meaning("Acos")(partial(smooth, np.arccos, floor=_FLOOR))
meaning("Atan")(partial(smooth, np.arctan, floor=_FLOOR))
meaning("Sinh")(lambda x: smooth(np.sinh, x, floor=_FLOOR, reduces=True).unless(_exp_overflows(x)))
meaning("Cosh")(lambda x: smooth(np.cosh, x, slope=_cosh_slope, reduces=True).unless(_exp_overflows(x)))
meaning("Asinh")(partial(smooth, np.arcsinh, floor=_FLOOR))
meaning("Acosh")(partial(smooth, np.arccosh, floor=_FLOOR))
meaning("Atanh")(partial(smooth, np.arctanh, floor=_FLOOR, poles=True))


@meaning("Softplus")
def softplus(x: Value, *, opset: int = 1) -> Value:
    """The result is undecided where the function body overflows, which it does until opset 29."""
    return _stable_softplus(x).unless(_exp_overflows(x) & (x.high > 0) & (opset < 29))


@meaning("Erf")
def erf(x: Value) -> Value:
    if not x.is_float:  # the spec does not say how the result is rounded
        return x.unless(True)
    return smooth(np.vectorize(math.erf, otypes=[float]), x, floor=_FLOOR)


def _by_sign(x: Value, negative: Value, positive: Value) -> Value:
    """Selects by the sign of `x`. The pieces meet at zero, so an interval across zero is still decided.

    A NaN is not negative, so it takes the positive piece, as in the function bodies.
    """
    result = select(Value(x.data < 0, 0, np.dtype(bool)), negative, positive)
    if not x.is_float:
        return result.unless(x.undecided)
    across = (x.err > 0) & (np.abs(x.data) <= x.err)
    err = np.where(across, negative.err + positive.err, result.err)
    return Value(result.data, err, x.dtype).unless(x.undecided)


@meaning("Relu")
def relu(x: Value) -> Value:
    return maximum(x, x.constant(0))


@meaning("LeakyRelu")
def leaky_relu(x: Value, alpha: float = 0.01) -> Value:
    return _by_sign(x, x * alpha, x)


@meaning("PRelu")
def prelu(x: Value, slope: Value) -> Value:
    same_type(x, slope)
    require(np.broadcast_shapes(x.shape, slope.shape) == x.shape, "the slope must broadcast to the input")
    return _by_sign(x, x * slope, x)


@meaning("ThresholdedRelu")
def thresholded_relu(x: Value, alpha: float = 1.0) -> Value:
    return select(compared(np.greater, x, x.constant(alpha)), x, x.constant(0))


@meaning("Elu")
def elu(x: Value, alpha: float = 1.0) -> Value:
    return _by_sign(x, (exp(x) - 1) * alpha, x)


@meaning("Selu")
def selu(
    x: Value, alpha: float = 1.67326319217681884765625, gamma: float = 1.05070102214813232421875
) -> Value:
    return elu(x, alpha) * gamma


@meaning("Celu")
def celu(x: Value, alpha: float = 1.0) -> Value:
    """The text takes a maximum of NaN, and it differs from the function body if alpha is negative."""
    defined(alpha != 0, "the formula divides by alpha")
    body = _by_sign(x, exp(x / alpha) - 1, x / alpha) * alpha
    return body.unless((alpha < 0) | np.isnan(x.data))


@meaning("HardSigmoid")
def hard_sigmoid(x: Value, alpha: float = 0.2, beta: float = 0.5) -> Value:
    return relu(minimum(x * alpha + beta, x.constant(1)))


def _gated(x: Value, gate: Value) -> Value:
    """Where an infinity meets a closed gate, the formula gives NaN and the function has a limit."""
    result = x * gate
    return nan_where(x.nan, result.unless(np.isnan(result.data)))


@meaning("HardSwish")
def hard_swish(x: Value) -> Value:
    return _gated(x, hard_sigmoid(x, 1 / 6))


@meaning("Swish")
def swish(x: Value, alpha: float = 1.0) -> Value:
    return _gated(x, sigmoid(x * alpha))


@meaning("Mish")
def mish(x: Value) -> Value:
    return _gated(x, tanh(_stable_softplus(x)))


@meaning("Gelu")
def gelu(x: Value, approximate: str = "none") -> Value:
    require(approximate in ("none", "tanh"), "approximate is none or tanh")
    if approximate == "tanh":
        inner = tanh((x + x * x * x * 0.044715) * math.sqrt(2 / math.pi))
    else:
        inner = erf(x / math.sqrt(2))
    return _gated(x, (inner + 1) * 0.5)


@meaning("Softsign")
def softsign(x: Value) -> Value:
    return (x / (abs(x) + 1)).unless(np.isinf(x.data))


@meaning("Shrink")
def shrink(x: Value, bias: float = 0.0, lambd: float = 0.5) -> Value:
    """On integers, the function body truncates the attributes and the text does not."""
    if x.is_float:
        shift = x.constant(bias)
    else:
        defined(is_signed(x.dtype), "the function body negates lambd, which an unsigned type cannot hold")
        defined(all(abs(each) <= limits(x.dtype).max for each in (bias, lambd)), "an attribute does not fit")
        defined(lambd >= 0 or lambd % 1 == 0, "the text and the function body put the steps elsewhere")
        shift, lambd = x.constant(int(bias)).unless(bias % 1 != 0), int(lambd)
    below, above = compared(np.less, x, x.constant(-lambd)), compared(np.greater, x, x.constant(lambd))
    result = select(below, x + shift, select(above, x - shift, x.constant(0)))
    # With a negative lambd, both conditions can hold, and then the text gives two results.
    return result.unless((below.data & above.data) | above.undecided)
