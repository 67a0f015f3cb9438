"""Activations, and the products and convolutions that have one fused in."""

from corpus.microsoft import ms
from fuzz.strategies.builder import Builder
from fuzz.strategies.operators.convolution import filters
from fuzz.strategies.operators.windows import image
from fuzz.strategies.registry import strategy
from oracles.operators.convolution import conv

_ACTIVATIONS = [
    ("Relu", []),
    ("Tanh", []),
    ("Sigmoid", []),
    ("LeakyRelu", [0.2]),
    ("HardSigmoid", [0.3, 0.4]),
]


@strategy(ms("Gelu"), ms("FastGelu"), ms("BiasGelu"), ms("QuickGelu"), weight=1)
def gelu(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 4), least=1)
    has_bias = g.has(op, "B") or (g.has(op, "bias") and g.chance(0.6))
    g.add(op, x, *[g.like(x.dtype, x.shape[-1:])] * has_bias, alpha=g.maybe(1, 0.5, -2))


@strategy(ms("FusedMatMul"), weight=3)
def fused_matmul(g: Builder, op: str) -> None:
    a = g.operand(op, rank=(2, 4), least=1)
    trans_a, trans_b = g.maybe(0, 1), g.maybe(0, 1)
    batch_a, batch_b = (g.maybe(0, 1) if a.rank > 2 else None for _ in range(2))
    shape = (*a.shape[1:-1], a.shape[0], a.shape[-1]) if batch_a else a.shape
    inner, columns = shape[-2 if trans_a else -1], g.dim(1)
    batch = shape[:-2] if batch_a or batch_b else g.narrower(shape[:-2])
    other = (*batch, columns, inner) if trans_b else (*batch, inner, columns)
    b = g.like(a.dtype, (other[-2], *other[:-2], other[-1]) if batch_b else other)
    flags = {"transA": trans_a, "transB": trans_b, "transBatchA": batch_a, "transBatchB": batch_b}
    g.add(op, a, b, alpha=g.maybe(0.5, 2, -1, 0.125), **flags)


@strategy(ms("FusedGemm"))
def fused_gemm(g: Builder, op: str) -> None:
    a, trans_a, trans_b, columns = g.operand(op, rank=2, least=1), g.maybe(0, 1), g.maybe(0, 1), g.dim(1)
    rows, inner = a.shape[:: -1 if trans_a else 1]
    b = g.like(a.dtype, (columns, inner) if trans_b else (inner, columns))
    c = g.like(a.dtype, g.narrower((rows, columns))) if g.chance(0.7) else None
    name, numbers = g.pick(_ACTIVATIONS)
    attrs = {"alpha": g.maybe(2, 0.5), "beta": g.maybe(2, 0, -1), "transA": trans_a, "transB": trans_b}
    g.add(
        op, a, b, c, activation=name, **dict(zip(("activation_alpha", "activation_beta"), numbers)), **attrs
    )


@strategy(ms("FusedConv"))
def fused_conv(g: Builder, op: str) -> None:
    x = image(g, op)
    shape, attrs = filters(g, op, x)
    w, bias = g.like(x.dtype, shape), g.like(x.dtype, shape[:1]) if g.chance(0.6) else None
    given = {name: value for name, value in attrs.items() if value is not None}
    z = g.like(x.dtype, conv(x.value, w.value, **given).shape) if x.size and g.chance(0.4) else None
    name, numbers = g.pick([*_ACTIVATIONS, ("Clip", [0, 6]), ("Clip", [-1, 1])])
    g.add(op, x, w, bias, z, activation=name, activation_params=numbers, **attrs)
