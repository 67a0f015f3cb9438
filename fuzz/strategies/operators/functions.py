"""Transcendental functions and activations."""

import numpy as np

from fuzz.strategies.builder import Builder, Tensor
from fuzz.strategies.registry import strategy

_DOMAINS = {
    "Log": (0.01, 20),
    "Log1p": (-0.99, 20),
    "Sqrt": (0, 20),
    "Asin": (-1, 1),
    "Acos": (-1, 1),
    "Atanh": (-0.99, 0.99),
    "Acosh": (1, 20),
}
_FACTORS = (0.5, 2.0, 0.1, 1.0, -0.5, 0.0, 1.5)


def _with_nan(g: Builder, x: Tensor) -> Tensor:
    """Sometimes a new operand with NaNs, which a kernel that is built from maxima loses."""
    if g.tame or not x.value.is_float or not g.chance(0.15):
        return x
    return g.given(np.where(g.rng.random(x.shape) < 0.3, x.dtype.type(np.nan), g.array(x.dtype, x.shape)))


@strategy("Relu", weight=3)
def relu(g: Builder, op: str) -> None:
    g.add(op, g.operand(op))


@strategy(*_DOMAINS, "Exp", "Expm1", "Erf", "Sin", "Cos", "Tan", "Atan", "Sinh", "Cosh", "Asinh", weight=1)
@strategy("Tanh", "Sigmoid", "Softplus", "Softsign", "HardSwish", "Mish", weight=1)
def function(g: Builder, op: str) -> None:
    """The operand is sometimes outside the function's domain, where the result is NaN."""
    g.add(op, g.operand(op, kinds="f", span=_DOMAINS.get(op) if g.tame or g.chance(0.8) else None))


@strategy("LeakyRelu", "ThresholdedRelu", "Elu", "Selu", "HardSigmoid", "Swish", weight=1)
def scaled(g: Builder, op: str) -> None:
    second = g.maybe(*_FACTORS)
    g.add(op, _with_nan(g, g.operand(op)), alpha=g.maybe(*_FACTORS), beta=second, gamma=second)


@strategy("Celu", weight=1)
def celu(g: Builder, op: str) -> None:
    g.add(op, g.operand(op), alpha=g.maybe(0.5, 2.0, 0.1, 1.0))


@strategy("Gelu", weight=1)
def gelu(g: Builder, op: str) -> None:
    g.add(op, _with_nan(g, g.operand(op)), approximate=g.maybe("none", "tanh", "tanh"))


@strategy("PRelu")
def prelu(g: Builder, op: str) -> None:
    x = _with_nan(g, g.operand(op))
    g.add(op, x, g.like(x.dtype, g.narrower(x.shape)))


@strategy("Shrink", weight=1)
def shrink(g: Builder, op: str) -> None:
    x = _with_nan(g, g.operand(op, kinds="fi"))
    lambd = g.maybe(0, 1, 1.5) if x.value.is_float else g.pick((0, 1, 2))
    g.add(op, x, lambd=lambd, bias=g.maybe(1, 2, -0.5) if x.value.is_float else g.maybe(1, 2))
