"""Activation functions, decomposed into elementary operators."""

import math

from fuzz.strategies.builder import Tensor
from fuzz.strategies.disturb import Sketch, usual

_CUBIC, _SLOPE = 0.044715, math.sqrt(2 / math.pi)


def _biased(p: Sketch) -> Tensor:
    x = p.operand()
    return p("Add", x, p.weight(x, *x.shape[-1:])) if p.g.chance(0.4) else x


@usual("Erf Div Add Mul", weight=4)
def gelu(p: Sketch) -> None:
    x = _biased(p)
    gate = p("Add", p("Erf", p("Div", x, math.sqrt(2))), 1)
    if p.g.chance(0.5):
        p("Mul", p("Mul", x, 0.5), gate)
    else:
        p("Mul", p("Mul", x, gate), 0.5)


@usual("Tanh Pow Add Mul", weight=3)
def tanh_gelu(p: Sketch) -> None:
    x = _biased(p)
    if p.g.chance(0.5):
        inner = p("Mul", p("Add", x, p("Mul", p("Pow", x, 3), _CUBIC)), _SLOPE)
    else:
        inner = p("Mul", p("Mul", x, _SLOPE), p("Add", p("Mul", p("Mul", x, _CUBIC), x), 1))
    p("Mul", p("Mul", x, 0.5), p("Add", p("Tanh", inner), 1))


@usual("Gelu Add", weight=1)
def bias_then_gelu(p: Sketch) -> None:
    x = p.operand()
    p("Gelu", p("Add", x, p.weight(x, *x.shape[-1:])), approximate=p.g.maybe("tanh"))


@usual("Sigmoid Mul", weight=3)
def swish(p: Sketch) -> None:
    x = p.operand()
    p("Mul", x, p("Sigmoid", p("Mul", x, 1.702) if p.g.chance(0.6) else x))


@usual("Clip Add Mul Div")
def hard_swish(p: Sketch) -> None:
    x = p.operand()
    gate = p("Clip", p("Add", x, 3), 0, 6)
    p("Div", p("Mul", gate, x) if p.g.chance(0.6) else gate, 6)


@usual("HardSigmoid Mul", weight=1)
def hard_sigmoid_gate(p: Sketch) -> None:
    x = p.operand()
    p("Mul", p("HardSigmoid", x, alpha=1 / 6, beta=0.5), x)


@usual("Softplus Tanh Mul", weight=1)
def mish(p: Sketch) -> None:
    x = p.operand()
    soft = p("Log", p("Add", p("Exp", x), 1)) if p.g.chance(0.4) else p("Softplus", x)
    p("Mul", x, p("Tanh", soft))


@usual("Mul Max", weight=1)
def leaky_relu(p: Sketch) -> None:
    x = p.operand()
    leak = p("Mul", x, p.g.pick((0.1, 0.5, 2, -1)))
    if p.g.chance(0.5):
        p("Max", x, leak)
    else:
        p("Where", p("Greater", x, 0), x, leak)
