"""Activations, and the products and convolutions that have one fused in."""

from collections.abc import Sequence
from typing import Any

from corpus.microsoft import ms
from oracles.operators.convolution import conv
from oracles.operators.elementwise import maximum, minimum
from oracles.operators.functions import gelu, swish
from oracles.operators.matrices import gemm, matmul, widest, with_bias
from oracles.registry import MEANINGS, meaning
from oracles.value import NoReference, Value, defined, require, same_type

#: For each activation, how many numbers it takes.
ACTIVATIONS = {"Relu": 0, "Tanh": 0, "Sigmoid": 0, "LeakyRelu": 1, "HardSigmoid": 2, "Clip": 2}


def plus_vector(x: Value, bias: Value | None) -> Value:
    """Adds one number to each position of the last axis."""
    if bias is None:
        return x
    same_type(x, bias)
    require(x.rank and bias.shape == x.shape[-1:], "the bias has one element for each column")
    return x + bias


@meaning(ms("Gelu"))
def plain_gelu(x: Value) -> Value:
    return gelu(x)


@meaning(ms("BiasGelu"))
def bias_gelu(x: Value, bias: Value) -> Value:
    return gelu(plus_vector(x, bias))


@meaning(ms("FastGelu"))
def fast_gelu(x: Value, bias: Value | None) -> Value:
    require(x.rank, "FastGelu takes no scalar")
    return gelu(plus_vector(x, bias), "tanh")


@meaning(ms("QuickGelu"))
def quick_gelu(x: Value, alpha: float = 1.702) -> Value:
    return swish(x, alpha)


def _turned(x: Value, batch: int, last: int) -> Value:
    if batch:
        x = x.transpose(*range(1, x.rank - 1), 0, x.rank - 1)
    return x.map(lambda a: a.swapaxes(-1, -2)) if last else x


@meaning(ms("FusedMatMul"))
def fused_matmul(
    a: Value,
    b: Value,
    alpha: float = 1,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> Value:
    defined(a.rank > bool(transA) and b.rank > bool(transB), "a vector cannot be transposed")
    defined(not (transBatchA or transBatchB) or a.rank == b.rank > 2, "a batch moves only among equal ranks")
    a, b = _turned(a, transBatchA, transA), _turned(b, transBatchB, transB)
    return matmul(a, b) if alpha == 1 else widest(matmul(a * alpha, b), matmul(a, b) * alpha)


def _activated(x: Value, name: str | None, numbers: Sequence[float]) -> Value:
    if name is None:
        return x
    if name not in ACTIVATIONS:
        raise NoReference(f"the activation {name}")
    require(len(numbers) == ACTIVATIONS[name], "the activation has another count of parameters")
    if name == "Clip":
        defined(numbers[0] <= numbers[1], "the limits are in the wrong order")
        return minimum(maximum(x, x.constant(numbers[0])), x.constant(numbers[1]))
    result: Value = MEANINGS[name].function(x, *numbers)
    return result


@meaning(ms("FusedGemm"))
def fused_gemm(
    a: Value,
    b: Value,
    c: Value | None,
    activation: str | None = None,
    activation_alpha: float | None = None,
    activation_beta: float | None = None,
    **attrs: Any,
) -> Value:
    defined(
        activation != "Clip" and (activation_beta is None or activation_alpha is not None), "no such fusion"
    )
    require(activation, "FusedGemm has an activation")
    numbers = [each for each in (activation_alpha, activation_beta) if each is not None]
    return _activated(gemm(a, b, c, **attrs, opset=13), activation, numbers)


@meaning(ms("FusedConv"))
def fused_conv(
    x: Value,
    w: Value,
    b: Value | None,
    z: Value | None,
    activation: str | None = None,
    activation_params: Sequence[float] = (),
    **attrs: Any,
) -> Value:
    y = conv(x, w, b, **attrs)
    if z is not None:
        require(z.shape == y.shape, "Z has the shape of the result")
        y = with_bias(y, z, w.size // w.shape[0] + 1)
    return _activated(y, activation, activation_params)
