"""Attention and the pieces around it."""

import numpy as np

from corpus.dtypes import BOOL, INT32, INT64
from fuzz.strategies.builder import Tensor
from fuzz.strategies.disturb import Sketch, usual
from fuzz.strategies.fusions.normalizations import normalized


def _swapped(p: Sketch, x: Tensor) -> Tensor:
    return p("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])


def _attend(p: Sketch, scores: Tensor, values: Tensor) -> Tensor:
    return p("MatMul", p("Softmax", scores, axis=-1), values)


@usual("Softmax Transpose MatMul Div Add", weight=3)
def scaled_dot_product(p: Sketch) -> None:
    q = p.operand(4, (2, 5))
    shape = (*q.shape[:-2], p.g.dim(1), q.shape[-1])
    scores = p("MatMul", q, _swapped(p, p.like(q, shape)))
    scores = p(p.among("Div", "Mul"), scores, max(q.shape[-1], 2) ** 0.5)
    if p.g.chance(0.6):
        scores = p("Add", scores, p.like(q, p.g.narrower(scores.shape)))
    _attend(p, scores, p.like(q, shape))


@usual("Softmax Transpose MatMul Mul Where")
def causal_attention(p: Sketch) -> None:
    q = p.operand(4, (2, 5))
    scores = p("MatMul", p("Mul", q, 0.5), p("Mul", _swapped(p, p.like(q)), 0.5))
    masked = p("Where", np.tri(q.shape[-2], dtype=BOOL), scores, p.g.pick((-1e4, -np.inf)))
    _attend(p, masked, p.like(q))


@usual("Softmax Reshape Transpose MatMul Div")
def multi_head_attention(p: Sketch) -> None:
    x = p.operand(3, (3, 3))
    heads = p.g.pick([n for n in (1, 2, 2, 3) if x.shape[2] % n == 0])
    q, k, v = (
        p("Transpose", p("Reshape", each, shape=[0, 0, heads, x.shape[2] // heads]), perm=perm)
        for each, perm in ((x, [0, 2, 1, 3]), (p.like(x), [0, 2, 3, 1]), (p.like(x), [0, 2, 1, 3]))
    )
    y = _attend(p, p("Div", p("MatMul", q, k), 2), v)
    p("Reshape", p("Transpose", y, perm=[0, 2, 1, 3]), shape=[0, 0, x.shape[2]])


@usual("Softmax Unsqueeze Cast Sub Mul Add", weight=1)
def padding_mask(p: Sketch) -> None:
    scores = p.operand(4, (4, 5))
    mask = p.g.fresh(p.g.type_among([INT32, INT64]), (scores.shape[0], scores.shape[-1]), (0, 1), False)
    mask = p.cast(p("Unsqueeze", p("Unsqueeze", mask, axes=[1]), axes=[2]), scores.dtype)
    p("Softmax", p("Add", scores, p("Mul", p("Sub", 1, mask), -1e4)), axis=3)


@usual("Cos Sin Slice Neg Concat Unsqueeze Mul Add")
def rotary_embedding(p: Sketch) -> None:
    half = p.operand(3, (3, 3))
    (batch, length, size), angles = half.shape, p("Concat", half, half, axis=-1)
    cos, sin = (p("Unsqueeze", p(op, angles), axes=[1]) for op in ("Cos", "Sin"))
    x = p.like(half, (batch, p.g.dim(1), length, 2 * size))
    low, high = (p("Slice", x, starts=[i], ends=[i + size], axes=[3], steps=[1]) for i in (0, size))
    p("Add", p("Mul", x, cos), p("Mul", p("Concat", p("Neg", high), low, axis=-1), sin))


@usual("Attention Concat Unsqueeze Expand Reshape")
def grouped_query_attention(p: Sketch) -> None:
    x = p.operand(4, (4, 4))
    batch, heads, length, size = x.shape

    def repeated(new: Tensor) -> Tensor:
        cache = p("Unsqueeze", p("Concat", p.like(x), new, axis=-2), axes=[2])
        wide = p("Expand", cache, shape=[batch, heads, 2, 2 * length, size])
        return p("Reshape", wide, shape=[batch, 2 * heads, 2 * length, size])

    q = p.like(x, (batch, 2 * heads, length, size))
    p("Attention", q, repeated(x), repeated(p.like(x)), is_causal=p.g.maybe(1))


@usual("LayerNormalization Gather Add", weight=5)
def embedding_layer_norm(p: Sketch) -> None:
    """ONNX Runtime fuses this only if its own Attention follows."""
    g = p.g
    batch, length, size = g.shape(3, least=1)
    dtype = g.type_among(g.types("LayerNormalization"))
    words, segments = (g.fresh(g.type_among([INT64]), (batch, length), (0, 2), False) for _ in range(2))
    x = p("Gather", g.array(dtype, (3, size), (-2, 2)), words)
    x = p("Add", x, p("Gather", p.weight(x, length, size), np.tile(np.arange(length), (batch, 1))))
    x = p("Add", x, p("Gather", p.weight(x, 3, size), segments))
    x = p("LayerNormalization", x, p.weight(x, size), p.weight(x, size), axis=-1)
    if g.allows(op := "com.microsoft.Attention") and g.chance(0.8):
        weights, bias = p.weight(x, size, 3 * size, span=(-0.5, 0.5)), p.weight(x, 3 * size)
        p(op, x, weights, bias, num_heads=g.divisor(size))


def _projected(p: Sketch, x: Tensor) -> Tensor:
    size = x.shape[-1]
    return p("Add", p("MatMul", x, p.weight(x, size, size, span=(-0.5, 0.5))), p.weight(x, size))


_ENCODER = "Softmax MatMul Add Reshape Transpose Div Unsqueeze Cast Sub Mul"


@usual(_ENCODER, weight=30, nodes=36, until=13)
def early_encoder_layer(p: Sketch) -> None:
    """ONNX Runtime matches the layer only at these opsets, and only if no Gemm is made of its products."""
    p.g.dynamic_odds = 0.9
    encoder_layer(p)


@usual(_ENCODER, nodes=36)
def encoder_layer(p: Sketch) -> None:
    """BERT's attention, from the normalization before it to the residual sum after it."""
    g = p.g
    heads, size, batch, length = g.pick((1, 2, 2)), g.pick((2, 3, 4)), g.pick((1, 5, 5)), g.dim(1)
    hidden = heads * size
    x = normalized(p, g.fresh(g.type_among(g.types("Softmax")), (batch, length, hidden), (-2, 2), False))
    q, k, v = (
        p("Transpose", p("Reshape", _projected(p, x), shape=[0, 0, heads, size]), perm=perm)
        for perm in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
    )
    lengths = g.rng.integers(1, length + 1, (batch, 1))
    mask = g.given((np.arange(length) < lengths).astype(g.type_among([INT32, INT64])), False)
    mask = p.cast(p("Unsqueeze", p("Unsqueeze", mask, axes=[1]), axes=[2]), x.dtype)
    scores = p("Add", p("Div", p("MatMul", q, k), size**0.5), p("Mul", p("Sub", 1, mask), -1e4))
    y = p("Transpose", p("MatMul", p("Softmax", scores, axis=3), v), perm=[0, 2, 1, 3])
    p("Add", _projected(p, p("Reshape", y, shape=[0, 0, hidden])), x)
