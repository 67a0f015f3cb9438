"""The operators of transformers: Attention, RotaryEmbedding and SwiGLU."""

import math

import numpy as np

from corpus.dtypes import BOOL
from corpus.graph import Array
from oracles.bounds import cast
from oracles.operators.functions import swish, tanh
from oracles.operators.matrices import matmul, widest
from oracles.operators.normalization import softmax, stashed
from oracles.operators.shapes import concat
from oracles.registry import meaning
from oracles.value import Value, defined, format_of, require


def split_heads(x: Value, heads: int | None) -> Value:
    """Returns `x` in the layout (batch, heads, sequence, head size)."""
    require(x.rank in (3, 4), "the rank must be 3 or 4")
    defined(x.size, "the spec's function body cannot reshape an empty tensor")
    if x.rank == 4:
        require(heads in (None, x.shape[1]), "the number of heads does not match the input")
        return x
    require(heads and heads > 0 and x.shape[2] % heads == 0, "the number of heads must divide the last axis")
    return x.reshape(*x.shape[:2], heads, -1).transpose(0, 2, 1, 3)


def join_heads(x: Value, rank: int) -> Value:
    return x if rank == 4 else x.transpose(0, 2, 1, 3).reshape(x.shape[0], x.shape[2], -1)


def _mask_bias(mask: Value, scores: Value, opset: int) -> Value:
    defined(mask.dtype in (BOOL, scores.dtype), "the spec gives no meaning to a mask of this type")
    if not mask.is_float:
        mask = Value(np.where(mask.data, 0, -np.inf), mask.err, scores.dtype)
    if opset >= 24 and mask.shape[-1:] != scores.shape[-1:]:
        defined(mask.rank and mask.shape[-1] != 1, "a last axis of 1 may be either broadcast or padded")
        pads = [(0, 0)] * (mask.rank - 1) + [(0, scores.shape[-1] - mask.shape[-1])]
        mask = Value(np.pad(mask.data, pads, constant_values=-np.inf), np.pad(mask.err, pads), mask.dtype)
    require(np.broadcast_shapes(mask.shape, scores.shape) == scores.shape, "the mask must broadcast")
    return mask


def _visible(queries: int, keys: int, offset: int | Array, left: int, right: int) -> Array:
    ahead = np.arange(keys) - (np.arange(queries)[:, None] + offset)
    return np.asarray(((left < 0) | (-ahead <= left)) & ((right < 0) | (ahead <= right)))


@meaning("Attention")
def attention(
    q: Value,
    k: Value,
    v: Value,
    attn_mask: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    nonpad_kv_seqlen: Value | None = None,
    *,
    is_causal: int = 0,
    kv_num_heads: int | None = None,
    left_window_size: int = -1,
    q_num_heads: int | None = None,
    qk_matmul_output_mode: int = 0,
    right_window_size: int = -1,
    scale: float | None = None,
    softcap: float = 0,
    softmax_precision: int | None = None,
    opset: int,
    outputs: int,
) -> tuple[Value, Value, Value, Value]:
    rank = q.rank
    require(rank == k.rank == v.rank, "Q, K and V differ in rank")
    require(rank == 3 or opset < 25 or q_num_heads is kv_num_heads is None, "4-D inputs take no head counts")
    require(is_causal in (0, 1) and 0 <= qk_matmul_output_mode <= 3, "an attribute is out of range")
    require(min(left_window_size, right_window_size) >= -1, "a window size is below -1")
    defined(v.dtype == q.dtype, "the spec's function body needs V in the type of Q")
    defined(softcap >= 0 and (scale or 0) >= 0, "scale or softcap is negative")
    q, k, v = split_heads(q, q_num_heads), split_heads(k, kv_num_heads), split_heads(v, kv_num_heads)
    batch, heads, queries, head_size = q.shape
    require(k.shape[:3] == v.shape[:3] and k.shape[0] == batch and heads % k.shape[1] == 0, "K or V misfits")

    require((past_key is None) == (past_value is None), "past_key and past_value go together")
    defined(outputs >= 3 if past_key else outputs in (1, 4), "the past and the present go together")
    offset: int | Array = 0
    if past_key and past_value:
        require(nonpad_kv_seqlen is None, "nonpad_kv_seqlen does not go with a past")
        require(past_key.shape[:3] == past_value.shape[:3], "past_key and past_value differ in length")
        k, v, offset = concat(past_key, k, axis=2), concat(past_value, v, axis=2), past_key.shape[2]
    keys = k.shape[2]
    lengths: int | Array = keys
    if nonpad_kv_seqlen:
        require(nonpad_kv_seqlen.shape == (batch,), "nonpad_kv_seqlen has one element for each sample")
        lengths = nonpad_kv_seqlen.exact().reshape(batch, 1, 1, 1)
        longest = attn_mask.shape[-1] if attn_mask and attn_mask.rank else keys
        require(((lengths >= 0) & (lengths <= longest)).all(), "nonpad_kv_seqlen is out of range")
        offset = lengths - queries

    shared_k, shared_v = (x.map(lambda a: a.repeat(heads // k.shape[1], 1)) for x in (k, v))
    shared_k = shared_k.transpose(0, 1, 3, 2)
    scale = head_size**-0.5 if scale is None else scale
    scores = widest(matmul(q * math.sqrt(scale), shared_k * math.sqrt(scale)), matmul(q, shared_k) * scale)
    capped = tanh(scores / softcap) * softcap if softcap else scores

    visible = _visible(queries, keys, offset, left_window_size, 0 if is_causal else right_window_size)
    bias = Value(np.where(visible & (np.arange(keys) < lengths), 0, -np.inf), 0, q.dtype)
    if attn_mask:
        bias = bias + _mask_bias(attn_mask, scores, opset)
    # A kernel may skip a hidden key, or add -inf to a NaN there.
    biased = (capped + bias).unless(np.isnan(bias.data) | np.isnan(capped.data + bias.data))
    weights = cast(softmax(stashed(biased, softmax_precision) if softmax_precision else biased), q.dtype)
    blind = (np.isneginf(bias.data) & ~biased.undecided).all(-1, keepdims=True)
    weights = weights.map(lambda a: np.where(blind, 0, a))
    # Flash attention adds up the values before it divides by the sum of the weights.
    y = matmul(weights, shared_v.unless(np.abs(shared_v.data) > format_of(v.dtype).max / (2 * keys)))
    shown = biased.unless(np.isneginf(biased.data))  # kernels hide a key with the lowest finite number too
    return join_heads(y, rank), k, v, (scores, capped, shown, weights)[qk_matmul_output_mode]


@meaning("RotaryEmbedding")
def rotary_embedding(
    x: Value,
    cos: Value,
    sin: Value,
    position_ids: Value | None = None,
    interleaved: int = 0,
    num_heads: int | None = None,
    rotary_embedding_dim: int = 0,
) -> Value:
    heads = split_heads(x, num_heads or None)
    batch, _, length, size = heads.shape
    turned = rotary_embedding_dim or size
    require(size % 2 == turned % 2 == 0 and 0 < turned <= size, "the rotated size must be even, and fit")
    require(x.dtype == cos.dtype == sin.dtype and cos.shape == sin.shape, "the caches differ")
    if position_ids:
        ids = position_ids.exact()
        require(cos.rank == 2 and ids.shape == (batch, length), "position_ids does not fit")
        defined((ids >= 0).all(), "a position is negative")
        cos, sin = cos[ids], sin[ids]
    require(cos.shape == (batch, length, turned // 2), "the caches do not fit the input")
    cos, sin = cos[:, None], sin[:, None]
    order = np.arange(turned)
    first, second = order.reshape(-1, 2).T if interleaved else order.reshape(2, -1)
    a, b = heads[..., first], heads[..., second]
    back = np.argsort(np.concatenate([first, second, np.arange(turned, size)]))
    parts = (cos * a - sin * b, sin * a + cos * b, heads[..., turned:])
    return join_heads(concat(*parts, axis=-1)[..., back], x.rank)


@meaning("SwiGLU")
def swiglu(a: Value, b: Value, alpha: float = 1.0) -> Value:
    require((a.dtype, a.shape) == (b.dtype, b.shape), "the operands differ in type or shape")
    return swish(a, alpha) * b
