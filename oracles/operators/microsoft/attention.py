"""Attention with its projections, its cache and its rotary embedding."""

from typing import Any

import numpy as np

from corpus.dtypes import INT64
from corpus.graph import Array
from corpus.microsoft import ms
from oracles.bounds import moved
from oracles.operators.attention import attention, join_heads, rotary_embedding, split_heads
from oracles.operators.matrices import matmul, with_bias
from oracles.operators.microsoft.fused import plus_vector
from oracles.operators.microsoft.qlinear import per_column
from oracles.operators.quantization import dequantized, per_tensor, require_pair
from oracles.operators.shapes import concat
from oracles.registry import meaning
from oracles.value import NoReference, Value, defined, require, same_type


def _attended(
    q: Value, k: Value, v: Value, visible: Array, bias: Value | None, sink: Value | None = None, **attrs: Any
) -> Value:
    """On tensors of the shape (batch, heads, sequence, head size). A query that sees no key is undecided.

    A `sink` is the score of one more key for each head, whose value is zero.
    """
    shape = (*q.shape[:3], k.shape[2])
    mask = Value(np.broadcast_to(np.where(visible, 0, -np.inf), shape), 0, q.dtype)
    if bias is not None:
        same_type(bias, q)
        fits = bias.rank == 4 and all(size in (1, full) for size, full in zip(bias.shape[:2], shape))
        require(fits and bias.shape[2:] == shape[2:], "attention_bias misfits")
        mask = mask + bias.unless(~(np.abs(bias.data) < 1000))  # a larger one might outweigh a finite mask
    if sink is not None:
        require(sink.shape == shape[1:2], "there is one sink for each head")
        column = sink.map(lambda a: np.broadcast_to(a[:, None, None], (*shape[:3], 1)))
        mask = concat(mask, column, axis=3)
        k, v = (x.map(lambda a: np.pad(a, [(0, 0), (0, 0), (0, 1), (0, 0)])) for x in (k, v))
    y = attention(q, k, v, mask, **attrs, opset=23, outputs=1)[0]
    return join_heads(y.unless(~np.broadcast_to(visible, shape).any(-1, keepdims=True)), 3)


def _unpadded(mask: Value | None, batch: int, queries: int, keys: int) -> Array:
    """Which keys each query may see. A vector has the end of each sequence, and may go on with its start."""
    if mask is None:
        return np.ones((1, 1, 1, keys), bool)
    marks, places = mask.exact(), np.arange(keys)
    if marks.shape in ((batch,), (2 * batch,)):
        require(((marks >= 0) & (marks <= keys)).all(), "a position in the mask is out of range")
        ends, starts = np.pad(marks, (0, 2 * batch - len(marks))).reshape(2, batch, 1, 1, 1)
        return np.asarray((places >= starts) & (places < ends))
    if marks.shape not in ((batch, keys), (batch, queries, keys)):
        raise NoReference("this form of attention mask")
    defined(np.isin(marks, (0, 1)).all(), "a mask holds only 0 and 1")
    return np.asarray(marks.reshape(batch, 1, -1, keys) == 1)


def _masked(
    q: Value,
    k: Value,
    v: Value,
    mask: Value | None,
    bias: Value | None,
    unidirectional: int = 0,
    scale: float = 0,
    mask_filter_value: float = -10000,
) -> Value:
    """A kernel hides a key with a large negative score, which is the same as -inf if the others are small."""
    (batch, _, queries, size), keys = q.shape, k.shape[2]
    visible = _unpadded(mask, batch, queries, keys)
    if unidirectional:
        visible = visible & np.tri(queries, keys, keys - queries, bool)
    reach = np.abs(q.data).max() * np.abs(k.data).max() * size * (scale or size**-0.5)
    defined(visible.all() or 2 * reach + 3000 < -mask_filter_value, "the mask may not hide a key")
    return _attended(q, k, v, visible, bias, scale=scale or None)


def _self_attention(
    qkv: Value,
    mask: Value | None,
    past: Value | None,
    bias: Value | None,
    outputs: int,
    num_heads: int,
    qkv_hidden_sizes: list[int] | None = None,
    **attrs: Any,
) -> list[Value]:
    sizes = qkv_hidden_sizes or [qkv.shape[-1] // 3] * 3
    require(
        len(sizes) == 3 and sizes[0] == sizes[1] and sum(sizes) == qkv.shape[-1], "the hidden sizes misfit"
    )
    defined((outputs == 2) == (past is not None), "the past and the present go together")
    q, k, v = (
        split_heads(qkv[..., end - size : end], num_heads) for size, end in zip(sizes, np.cumsum(sizes))
    )
    if past is None:
        return [_masked(q, k, v, mask, bias, **attrs)]
    require(past.rank == 5 and len(past.data) == 2 and bias is None, "the past misfits")
    k, v = concat(past[0], k, axis=2), concat(past[1], v, axis=2)
    return [_masked(q, k, v, mask, bias, **attrs), moved(lambda *arrays: np.stack(arrays), k, v)]


def _projected(x: Value, weights: Value, bias: Value | None) -> Value:
    require(x.rank == 3 and weights.rank == 2, "the input has three axes, and the weights have two")
    require(bias is None or bias.shape == weights.shape[1:], "the bias has one element for each column")
    return with_bias(matmul(x, weights), bias, x.shape[-1]) if bias else matmul(x, weights)


@meaning(ms("Attention"))
def packed_attention(
    x: Value,
    weights: Value,
    bias: Value | None,
    mask: Value | None,
    past: Value | None,
    attention_bias: Value | None,
    *,
    outputs: int,
    **attrs: Any,
) -> list[Value]:
    return _self_attention(_projected(x, weights, bias), mask, past, attention_bias, outputs, **attrs)


@meaning(ms("QAttention"))
def quantized_attention(
    x: Value,
    weights: Value,
    bias: Value,
    x_scale: Value,
    w_scale: Value,
    mask: Value | None,
    x_zero: Value | None,
    w_zero: Value | None,
    past: Value | None,
    *,
    outputs: int,
    **attrs: Any,
) -> list[Value]:
    require_pair(x_scale, x_zero)
    x = dequantized(x, per_tensor(x_scale), x_zero and per_tensor(x_zero))
    return _self_attention(
        _projected(x, per_column(weights, w_scale, w_zero), bias), mask, past, None, outputs, **attrs
    )


@meaning(ms("MultiHeadAttention"))
def multi_head_attention(
    q: Value,
    k: Value | None,
    v: Value | None,
    bias: Value | None,
    mask: Value | None,
    attention_bias: Value | None,
    past_key: Value | None,
    past_value: Value | None,
    *,
    num_heads: int,
    outputs: int,
    **attrs: Any,
) -> list[Value]:
    if k is None or v is None:
        raise NoReference("packed queries, keys and values")
    require(q.rank == 3 and k.rank == v.rank and bool(past_key) == bool(past_value), "the operands misfit")
    defined(
        k.rank == 3 or not (bias or past_key or outputs > 1), "keys that are split into heads are a cache"
    )
    require(k.rank == 3 or k.shape == v.shape, "the keys and the values of a cache differ in shape")
    defined(outputs == 3 or (outputs == 1 and not past_key), "a past needs both outputs for the present")
    defined(mask is None or mask.shape != (2 * len(q.data),), "the mask has no start positions")
    if bias is not None:
        size = q.shape[2]
        q, k, v = map(plus_vector, (q, k, v), (bias[:size], bias[size : 2 * size], bias[2 * size :]))
    q, k, v = (split_heads(each, num_heads) for each in (q, k, v))
    defined(
        k.shape[2] == q.shape[2] or not (attrs.get("unidirectional") or past_key),
        "the queries have no places",
    )
    if past_key and past_value:
        k, v = concat(past_key, k, axis=2), concat(past_value, v, axis=2)
    return [_masked(q, k, v, mask, attention_bias, **attrs), k, v]


@meaning(ms("RotaryEmbedding"))
def rotary(x: Value, position_ids: Value, cos: Value, sin: Value, **attrs: Any) -> Value:
    """One position stands for those from it on. Without `num_heads`, the caches give the size of a head."""
    require(x.rank in (3, 4) and cos.rank == 2, "the input or a cache has another rank")
    require(
        attrs.get("num_heads") or not attrs.get("rotary_embedding_dim"), "a partial rotation needs num_heads"
    )
    batch, length, ids = x.shape[0], x.shape[-2], position_ids.exact()
    defined(length <= len(cos.data), "the sequence is longer than the caches")
    ids = np.tile(ids + np.arange(length), (batch, 1)) if ids.shape == (1,) else ids
    heads = attrs.get("num_heads") or (x.shape[2] // (2 * cos.shape[1]) if x.rank == 3 else None)
    return rotary_embedding(x, cos, sin, Value(ids, 0, INT64), **{**attrs, "num_heads": heads})


def _cached(past: Value | None, new: Value, starts: Array, length: int) -> Value:
    """The first `starts` rows of the past, and then the new ones. Later rows mean nothing."""
    kept, places = past.shape[2] if past else 0, np.arange(length)
    require((starts <= kept).all(), "the past is shorter than seqlens_k says")
    every = concat(past, new, axis=2) if past else new
    rows = np.where(places < starts, places, kept + places - starts).clip(max=every.shape[2] - 1)
    return every.map(lambda a: np.take_along_axis(a, rows[:, None, :, None], 2))


@meaning(ms("GroupQueryAttention"))
def group_query_attention(
    q: Value,
    k: Value | None,
    v: Value | None,
    past_key: Value | None,
    past_value: Value | None,
    seqlens_k: Value,
    total_sequence_length: Value,
    cos: Value | None,
    sin: Value | None,
    position_ids: Value | None,
    attention_bias: Value | None,
    head_sink: Value | None,
    *,
    num_heads: int,
    kv_num_heads: int,
    scale: float = 0,
    softcap: float = 0,
    local_window_size: int = -1,
    do_rotary: int = 0,
    rotary_interleaved: int = 0,
    smooth_softmax: int = -1,
    outputs: int,
) -> list[Value]:
    """A prompt may be padded on the right. The local window counts the query's own token."""
    require(q.rank == 3 and bool(k) == bool(v) and bool(past_key) == bool(past_value), "the operands misfit")
    defined(outputs == 3 and local_window_size not in (0, *range(-99, -1)), "no present, or an empty window")
    if k and v:
        q, k, v = split_heads(q, num_heads), split_heads(k, kv_num_heads), split_heads(v, kv_num_heads)
    else:
        packed = split_heads(q, num_heads + 2 * kv_num_heads)
        q, k, v = packed[:, :num_heads], packed[:, num_heads:-kv_num_heads], packed[:, -kv_num_heads:]
    batch, _, length, size = q.shape
    require(k.shape == v.shape == (batch, kv_num_heads, length, size), "the keys or the values misfit")
    defined(size % 8 == 0, "the kernels take heads whose size is a multiple of 8")
    require(seqlens_k.shape in ((batch,), (batch, 1)) and total_sequence_length.size == 1, "a length misfits")
    ends, total = seqlens_k.exact().reshape(batch, 1) + 1, total_sequence_length.exact().item()
    starts = np.zeros_like(ends) if total == length else ends - length
    require(ends.max() == total >= length and ends.min() > 0 and starts.min() >= 0, "the lengths disagree")
    defined(batch == 1 or length in (1, total), "the kernels take a later chunk only in a batch of 1")
    places = starts + np.arange(length)
    require(bool(cos) == bool(sin) and (cos or not do_rotary), "the rotation needs both caches")
    if cos and sin:  # the kernels check them even if they rotate nothing
        require(cos.rank == 2 and cos.shape == sin.shape, "the caches have other shapes")
        defined(size % 16 == 0 and cos.shape[1] % 8 == 0 and len(cos.data) >= total, "the caches misfit")
        require(2 * cos.shape[1] <= size, "the caches are wider than a head")
    if cos and sin and do_rotary:
        ids = position_ids or Value(places, 0, INT64)
        defined(total > length or (ids.exact() == places).all(), "a prompt has positions from 0 on")
        turning = {"interleaved": rotary_interleaved, "rotary_embedding_dim": 2 * cos.shape[-1]}
        q, k = (rotary_embedding(each, cos, sin, ids, **turning) for each in (q, k))
    kept = past_key.shape[2] if past_key else 0
    defined(
        kept >= total or kept + length == total, "a cache holds just the past, or has room for all tokens"
    )
    room = max(total, kept)
    require(not past_key or not past_value or past_key.shape == past_value.shape, "the two caches differ")
    k, v = _cached(past_key, k, starts, room), _cached(past_value, v, starts, room)
    behind = places[:, None, :, None] - np.arange(total)
    visible = (behind >= 0) & (behind < (local_window_size if local_window_size > 0 else total))
    visible &= (places < ends)[:, None, :, None]
    sink = head_sink or (Value(np.zeros(num_heads), 0, q.dtype) if smooth_softmax == 1 else None)
    keys, values = k[:, :, :total], v[:, :, :total]
    y = _attended(q, keys, values, visible, attention_bias, sink, scale=scale or None, softcap=softcap)
    unused = (np.arange(room) >= ends)[:, None, :, None]
    return [y, k.unless(unused), v.unless(unused)]
