"""Attention with its projections, its cache and its rotary embedding."""

from typing import Any

import numpy as np

from corpus.dtypes import FLOAT32, INT32, INT64, UINT8, DType, limits
from corpus.microsoft import ms
from fuzz.strategies.builder import Builder, Tensor
from fuzz.strategies.operators.microsoft.normalization import padding_mask
from fuzz.strategies.operators.microsoft.qlinear import weights
from fuzz.strategies.operators.quantization import scale, zero_point
from fuzz.strategies.registry import strategy


def _values(g: Builder, dtype: DType, *shape: int, constant: bool | None = False) -> Tensor:
    """Small enough for the softmax to spread its weight."""
    return g.given(g.array(dtype, shape, (-1, 1)), constant)


def _sizes(g: Builder) -> tuple[int, int, int, int]:
    """The batch, the length, the number of heads and the size of each."""
    length = g.pick((1, 2, 3, 4, 5, *(17, 33) * g.large))
    return g.pick((1, 1, 2, 3)), length, g.pick((1, 2, 2, 3)), g.pick((1, 2, 3, 4, 8, *(16, 17) * g.large))


def _mask(g: Builder, batch: int, queries: int, keys: int, has_starts: bool = True) -> Tensor | None:
    ends = g.rng.integers(1, keys + 1, batch)
    kind = g.pick(("none", "none", "padding", "padding", "ends", "any", *["starts"] * has_starts))
    if kind == "padding":
        return padding_mask(g, batch, keys)
    marks = {
        "ends": ends,
        "starts": np.concatenate([ends, g.rng.integers(0, ends) * g.chance(0.5)]),
        "any": (g.rng.random((batch, queries, keys)) < 0.7) | (np.arange(keys) == 0),
    }
    return g.given(marks[kind].astype(INT32), False) if kind in marks else None


def _bias(g: Builder, dtype: DType, batch: int, heads: int, queries: int, keys: int) -> Tensor | None:
    shape = (g.pick((1, batch)), g.pick((1, heads)), queries, keys)
    return _values(g, dtype, *shape, constant=None) if g.chance(0.3) else None


def _settings(g: Builder, heads: int) -> dict[str, Any]:
    filter_value = g.maybe(-10000, float(limits(FLOAT32).min)) if g.chance(0.3) else None
    return {"num_heads": heads, "scale": g.maybe(0.5, 1, 0.3), "mask_filter_value": filter_value}


def _steps(g: Builder, length: int) -> list[int]:
    """The lengths of a prompt and of the decoding steps after it."""
    return [length, *g.picks((1, 1, 1, 2), min(g.pick((0, 0, 1, 1, 2)), g.room - 1))]


@strategy(ms("Attention"), weight=3)
@strategy(ms("QAttention"))
def attention(g: Builder, op: str) -> None:
    batch, length, heads, size = _sizes(g)
    is_quantized, steps, width = g.has(op, "weight_scale"), _steps(g, length), g.dim(1)
    dtype, kept = g.type_among(g.types(op, 2)), g.pick((None, 0, 2) if len(steps) == 1 else (0, 2))
    hidden = [heads * size] * 2 + [heads * (size if is_quantized or kept is not None else g.pick((size, 3)))]
    attrs = {**_settings(g, heads), "unidirectional": g.maybe(0, 1, 1)}
    attrs["qkv_hidden_sizes"] = hidden if hidden[0] != hidden[2] or g.chance(0.3) else None
    past = None if kept is None else _values(g, dtype, 2, batch, heads, kept, size)
    bias = _values(g, dtype, sum(hidden), constant=True) if is_quantized or g.chance(0.85) else None
    if is_quantized:
        w, attrs["weight_scale"], zero = weights(g, op, (width, sum(hidden)), 0.004)
        attrs["weight_zero_point"] = g.maybe(zero, zero, zero)
    else:
        w = _values(g, dtype, width, sum(hidden), constant=None)
    for count in steps:
        keys = count + (past.shape[3] if past else 0)
        if is_quantized:
            x = g.given(g.array(g.type_among([UINT8]), (batch, count, width), (0, 255)), False)
            attrs |= {
                "input_scale": scale(g, (), dtype, 0.004),
                "input_zero_point": g.maybe(*[zero_point(g, x.dtype)] * 3),
            }
        else:
            x = _values(g, dtype, batch, count, width)
            attrs["attention_bias"] = None if past else _bias(g, dtype, batch, heads, count, keys)
        mask = _mask(g, batch, count, keys)
        past = [*g.add_many(op, 1 + bool(past), x, w, bias, mask_index=mask, past=past, **attrs), None][1]


@strategy(ms("MultiHeadAttention"), weight=4)
def multi_head_attention(g: Builder, op: str) -> None:
    batch, length, heads, size = _sizes(g)
    dtype, steps, causal = g.type_among(g.types(op)), _steps(g, length), g.maybe(0, 1)
    caches = len(steps) > 1 or g.chance(0.3)
    v_size, attrs = size if caches else g.pick((size, size, 3)), _settings(g, heads)
    is_split = not caches and size == v_size and g.chance(0.3)
    bias = (
        _values(g, dtype, heads * (2 * size + v_size), constant=True)
        if not is_split and g.chance(0.5)
        else None
    )
    past = [_values(g, dtype, batch, heads, 2, size) for _ in range(2 * (caches and g.chance(0.5)))]
    for count in steps:
        new = count if caches or causal else g.pick((count, g.integer(1, 6)))
        shapes = [
            (batch, heads, new, each) if is_split else (batch, new, heads * each) for each in (size, v_size)
        ]
        q, k, v = (_values(g, dtype, *each) for each in ((batch, count, heads * size), *shapes))
        keys = new + (past[0].shape[2] if past else 0)
        masks = _mask(g, batch, count, keys, has_starts=False), _bias(g, dtype, batch, heads, count, keys)
        past = g.add_many(
            op, 3 if caches else 1, q, k, v, bias, *masks, *past, unidirectional=causal, **attrs
        )[1:]


def _angles(g: Builder, dtype: DType, length: int, pairs: int) -> list[Tensor]:
    angles = np.arange(length)[:, None] * 0.7 ** np.arange(pairs)
    return [g.given(function(angles).astype(dtype), g.chance(0.8)) for function in (np.cos, np.sin)]


@strategy(ms("RotaryEmbedding"), weight=3)
def rotary(g: Builder, op: str) -> None:
    (batch, length, heads, _), pairs = _sizes(g), g.pick((1, 2, 3, 4, 8, 9, 16))
    dtype, rest, room = g.type_among(g.types(op)), g.pick((0, 0, 2, 6)), length + g.below(4)
    size = 2 * pairs + rest
    x = g.like(dtype, g.pick(((batch, length, heads * size), (batch, heads, length, size))))
    ids = g.array(INT64, *g.pick((((1,), (0, room - length)), ((batch, length), (0, room - 1)))))
    explicit = rest or g.chance(0.3)
    attrs = {"num_heads": heads, "rotary_embedding_dim": 2 * pairs} if explicit else {}
    g.add(op, x, g.given(ids), *_angles(g, dtype, room, pairs), interleaved=g.maybe(0, 1), **attrs)


@strategy(ms("GroupQueryAttention"), weight=5)
def group_query_attention(g: Builder, op: str) -> None:
    """The cache grows with each step, or has room for all of them from the start."""
    (batch, length, kv_heads, _), size = _sizes(g), g.pick((8, 8, 16, 16, 24, 32))
    dtype, heads, packs = g.type_among(g.types(op)), kv_heads * g.pick((1, 2, 2, 3)), g.chance(0.25)
    steps = [each if batch == 1 or not index else 1 for index, each in enumerate(_steps(g, length))]
    attrs: dict[str, Any] = {"num_heads": heads, "kv_num_heads": kv_heads, "scale": g.maybe(0.5, 0.125)}
    rare = {"softcap": (0.5, 2), "local_window_size": (1, 2, 3), "smooth_softmax": (0, 1)}
    attrs |= {name: g.pick(values) for name, values in rare.items() if g.chance(0.25)}
    attrs["head_sink"] = _values(g, dtype, heads, constant=True) if g.chance(0.12) else None
    if size % 16 == 0 and g.chance(0.6):
        attrs["cos_cache"], attrs["sin_cache"] = _angles(g, dtype, sum(steps) + 2, g.pick((8, size // 2)))
        attrs |= {"do_rotary": 1, "rotary_interleaved": g.maybe(0, 1)}
    room = g.pick((None, 0, sum(steps), sum(steps) + 2))
    past = [] if room is None else [_values(g, dtype, batch, kv_heads, room, size) for _ in range(2)]
    ends = np.zeros(batch, INT32)
    for index, count in enumerate(steps):
        padding = g.rng.integers(0, count, batch) * (np.arange(batch) > 0) * (not index and g.chance(0.3))
        ends, widths = (
            ends + count - padding,
            [heads + 2 * kv_heads] if packs else [heads, kv_heads, kv_heads],
        )
        q, k, v = [*(_values(g, dtype, batch, count, each * size) for each in widths), None, None][:3]
        total = int(ends.max())
        lengths = {
            "seqlens_k": g.given((ends - 1).astype(INT32)),
            "total_sequence_length": g.given(np.int32(total)),
        }
        places = ends[:, None] - count + np.arange(count) + 1
        ids = g.given(places.astype(INT64)) if index and "do_rotary" in attrs and g.chance(0.3) else None
        more = {"position_ids": ids, "attention_bias": _bias(g, dtype, batch, heads, count, total)}
        past = g.add_many(op, 3, q, k, v, *past, **lengths, **more, **attrs, shape_only=True)[1:]
