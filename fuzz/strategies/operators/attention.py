"""The operators of transformers: Attention, RotaryEmbedding and SwiGLU."""

import numpy as np

from corpus.dtypes import INT64, DType
from fuzz.strategies.builder import Builder, Shape, Tensor
from fuzz.strategies.registry import strategy


def _mask(g: Builder, dtype: DType, scores: Shape) -> Tensor:
    *outer, keys = scores
    if g.chance(0.15):
        keys = 1 if g.opset < 24 else g.integer(min(2, keys), keys)
    shape = (*g.pick((outer[-1:], outer, g.narrower(tuple(outer)), g.narrower(tuple(outer)))), keys)
    hidden = g.rng.random(shape) < 0.3
    if g.chance(0.5):
        return g.given(~hidden)
    if g.chance(0.4):
        return g.like(dtype, shape)
    return g.given(np.where(hidden, g.pick((-np.inf, -np.inf, -1e4)), g.array(dtype, shape)).astype(dtype))


@strategy("Attention", weight=5)
def attention(g: Builder, op: str) -> None:
    q = g.operand(op, rank=(3, 4), least=1)
    flat, batch, queries = q.rank == 3, q.shape[0], q.shape[-2]
    heads = g.divisor(q.shape[2]) if flat else q.shape[1]
    size = q.shape[-1] // heads if flat else q.shape[-1]
    shared = g.divisor(heads)
    keys, widths = g.pick((queries, g.dim(1))), (size, g.pick((size, g.dim(1))))
    shapes = [(batch, keys, shared * each) if flat else (batch, shared, keys, each) for each in widths]
    k, v = (g.like(q.dtype, shape) for shape in shapes)
    past: list[Tensor | None] = [None, None]
    if cached := g.chance(0.35):
        length = g.dim()
        past, keys = [g.like(q.dtype, (batch, shared, length, each)) for each in widths], keys + length
    mask = _mask(g, q.dtype, (batch, heads, queries, keys)) if g.chance(0.5) else None
    lengths = None
    if not cached and g.has(op, "nonpad_kv_seqlen") and g.chance(0.4):
        lengths = g.given(g.array(INT64, (batch,), (g.pick((1, 1, 0)), mask.shape[-1] if mask else keys)))
    debug = g.chance(0.35)
    operands = q, k, v, mask, *past
    g.add_many(
        op,
        (True, cached, cached, True) if debug else 1 + 2 * cached,
        *operands,
        nonpad_kv_seqlen=lengths,
        q_num_heads=heads if flat else None,
        kv_num_heads=shared if flat else None,
        is_causal=g.maybe(0, 1, 1),
        scale=g.pick((None, None, None, None, 1, 0.25, 0.3, 0.01, 2, 0)),
        softcap=g.pick((None, None, None, 0, 2, 0.5, 30)),
        softmax_precision=g.pick((None, None, None, None, 1, 1, 10, 11)),
        qk_matmul_output_mode=g.maybe(0, 1, 2, 3) if debug else None,
        left_window_size=g.pick((None, None, -1, 0, 1, 2)),
        right_window_size=g.pick((None, None, -1, 0, 1, 2)),
    )


@strategy("RotaryEmbedding", weight=3)
def rotary_embedding(g: Builder, op: str) -> None:
    dtypes = g.types(op)
    x = g.existing(lambda t: t.dtype in dtypes and t.rank in (3, 4) and t.size and t.shape[-1] % 2 == 0, 0.95)
    if x is None:
        *outer, pairs = g.shape((3, 4), least=1)
        x = g.fresh(g.type_among(dtypes), (*outer, 2 * pairs))
    heads = g.divisor(x.shape[2] // 2) if x.rank == 3 else g.maybe(x.shape[1])
    pairs = x.shape[-1] // 2 // (heads if heads and x.rank == 3 else 1)
    turned = g.pick((None, 0, 2 * pairs, 2 * g.integer(1, pairs)))
    tokens = (x.shape[0], x.shape[-2])
    rows: Shape = tokens
    ids = None
    if g.chance(0.6):
        rows = (g.dim(1) + g.pick((0, x.shape[-2], x.shape[-2])),)
        ids = g.given(g.array(INT64, tokens, (0, rows[0] - 1)))
    span = g.maybe((-1, 1))
    cos, sin = (g.fresh(x.dtype, (*rows, turned // 2 if turned else pairs), span) for _ in range(2))
    g.add(op, x, cos, sin, ids, interleaved=g.maybe(0, 1, 1), num_heads=heads, rotary_embedding_dim=turned)


@strategy("SwiGLU")
def swiglu(g: Builder, op: str) -> None:
    a = g.operand(op)
    g.add(op, a, g.like(a.dtype, a.shape), alpha=g.maybe(1, 0.5, 1.702, 0, -1))
