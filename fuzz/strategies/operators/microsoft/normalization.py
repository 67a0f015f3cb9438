"""Layer normalizations with a skip connection or an embedding before them."""

import numpy as np

from corpus.dtypes import FLOAT32, INT32
from corpus.microsoft import ms
from fuzz.strategies.builder import Builder, Tensor
from fuzz.strategies.operators.quantization import scale, zero_point
from fuzz.strategies.registry import strategy

_EPSILONS = (1e-5, 1e-6, 0.1, 0.5)


@strategy("SimplifiedLayerNormalization")
def simplified(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 4), least=1)
    axis = g.axis(x.rank) if g.chance(0.4) else None
    gamma = g.like(x.dtype, x.shape[-1 if axis is None else axis :])
    g.add_many(op, g.pick((1, 1, 2)), x, gamma, axis=axis, epsilon=g.maybe(*_EPSILONS), stash_type=g.maybe(1))


@strategy(ms("SkipLayerNormalization"), ms("SkipSimplifiedLayerNormalization"), weight=3)
def skip(g: Builder, op: str) -> None:
    x = g.operand(op, rank=g.pick((3, 3, 3, 2)), least=2)
    other = g.like(x.dtype, g.pick((x.shape, x.shape, *[x.shape[1:], (1, *x.shape[1:])] * (x.rank == 3))))
    vectors = {
        name: g.like(x.dtype, x.shape[-1:]) for name in ("beta", "bias") if g.has(op, name) and g.chance(0.6)
    }
    outputs = g.pick(([True], [True], [True, False, False, True], [True, False, False, True], [True] * 4))
    outputs = [present and (index != 1 or g.has(op, "beta")) for index, present in enumerate(outputs)]
    g.add_many(op, outputs, x, other, g.like(x.dtype, x.shape[-1:]), **vectors, epsilon=g.maybe(*_EPSILONS))


def padding_mask(g: Builder, batch: int, length: int) -> Tensor:
    """Ones for the words, and zeros for the padding after them."""
    return g.given((np.arange(length) < g.rng.integers(1, length + 1, (batch, 1))).astype(INT32), False)


@strategy(ms("EmbedLayerNormalization"), ms("QEmbedLayerNormalization"))
def embed(g: Builder, op: str) -> None:
    batch, length, size, words = g.integer(1, 3), g.integer(1, 5), g.dim(3), g.integer(2, 6)
    dtype, has_segments = g.type_among(g.types(op, 2)), g.chance(0.6)
    ids = g.given(g.array(g.type_among([INT32]), (batch, length), (0, words - 1)), False)
    segment_ids = g.given(g.array(INT32, (batch, length), (0, 1)), False) if has_segments else None
    shapes = [
        (words, size),
        (length + g.below(3), size),
        (2, size) if has_segments else None,
        (size,),
        (size,),
    ]
    span = (-2, 2) if g.has(op, "gamma") else (0, 127)
    tables = [shape and g.given(g.array(dtype, shape, span), g.chance(0.9)) for shape in shapes]
    mask, epsilon = padding_mask(g, batch, length) if g.chance(0.6) else None, g.maybe(*_EPSILONS)
    if not g.has(op, "gamma"):
        scales = [each and scale(g, (), FLOAT32, g.pick((0.02, 0.03))) for each in tables]
        zeros = [each and zero_point(g, dtype) for each in tables]
        g.add_many(
            op, 2, ids, segment_ids, *tables, mask, *scales, *zeros, epsilon=epsilon, shape_only=not mask
        )
        return
    places = g.given(g.array(INT32, (g.pick((1, batch)), length), (0, length - 1))) if g.chance(0.3) else None
    outputs = 1 if mask is None else g.pick((1, 2, 2 + (not has_segments)))
    operands = ids, segment_ids, *tables, mask, places
    g.add_many(op, outputs, *operands, epsilon=epsilon, mask_index_type=g.maybe(1) if outputs > 1 else 0)
