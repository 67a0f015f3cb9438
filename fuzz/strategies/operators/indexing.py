"""Operators that read or write elements by index or by mask."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from corpus.dtypes import BOOL, INT32, INT64, is_float, is_unsigned, limits
from corpus.graph import MAX_ELEMENTS, Array
from fuzz.strategies.builder import Builder, Tensor, skip_if
from fuzz.strategies.registry import strategy

_REDUCTIONS = (("none", 16), ("add", 16), ("add", 16), ("mul", 16), ("max", 18), ("min", 18), ("mean", 29))


def _anywhere(g: Builder, shape: Sequence[int], sizes: Any) -> Array:
    skip_if(math.prod(shape) > MAX_ELEMENTS, "too large")
    return np.asarray(g.rng.integers(0, np.maximum(sizes, 1), shape))


def _indices(g: Builder, op: str, positions: Array, sizes: Any) -> Tensor:
    """These positions as an operand, in some cases counted from the end."""
    if g.chance(0.4):
        positions = positions - np.asarray(sizes, INT64) * (g.rng.random(positions.shape) < 0.6)
    dtype = INT32 if INT32 in g.types(op, 1) and g.chance(0.25) else INT64
    return g.param(positions, dtype) if g.chance(0.4) else g.given(np.asarray(positions, dtype))


def _within(t: Tensor, size: int) -> bool:
    """Whether a tensor of the graph, such as an ArgMax, can index an axis of this size."""
    exact = t.dtype in (INT32, INT64) and not t.value.err.any()
    return exact and bool(((t.data >= -size) & (t.data < size)).all())


def _axis(g: Builder, rank: int) -> int | None:
    return g.axis(rank) if g.chance(0.85) else None


@strategy("Gather", weight=5)
def gather(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5))
    axis = _axis(g, x.rank)
    size = x.shape[axis or 0]
    indices = g.existing(lambda t: t.rank + x.rank <= 6 and _within(t, size), 0.4)
    if indices is None:
        variant = g.below(4) if size else 3
        if variant == 0:
            positions = np.asarray(g.below(size))
        elif variant == 1:  # a run, which compilers turn into a Slice or a Split
            positions = np.arange(g.pick((0, g.below(size))), size)[:: g.pick((1, 1, 2, -1))]
        else:
            positions = _anywhere(g, g.shape((1, min(3, 6 - x.rank))) if size else (0,), size)
        indices = _indices(g, op, positions, size)
    g.add(op, x, indices, axis=axis)


def _element_shape(g: Builder, x: Tensor, axis: int) -> list[int]:
    shape = [g.integer(min(size, 1), size) for size in x.shape] if g.chance(0.3) else list(x.shape)
    shape[axis] = g.dim() if x.shape[axis] else 0
    return shape


@strategy("GatherElements", weight=3)
def gather_elements(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5))
    axis = _axis(g, x.rank)
    size = x.shape[axis or 0]
    g.add(op, x, _indices(g, op, _anywhere(g, _element_shape(g, x, axis or 0), size), size), axis=axis)


@strategy("GatherND", weight=3)
def gather_nd(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5))
    batch = g.below(x.rank) if g.has(op, "batch_dims") and g.chance(0.5) else None
    skipped = batch or 0
    sizes = x.shape[skipped : g.integer(skipped + 1, x.rank)]
    shape = (*x.shape[:skipped], *(g.shape((0, 2)) if all(sizes) else (0,)), len(sizes))
    g.add(op, x, _indices(g, op, _anywhere(g, shape, sizes), sizes), batch_dims=batch)


def _reduction(g: Builder, x: Tensor) -> str | None:
    return None if x.dtype == BOOL else g.maybe(*(name for name, since in _REDUCTIONS if since <= g.opset))


@strategy("ScatterElements", weight=4)
def scatter_elements(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5))
    axis, reduction = _axis(g, x.rank), _reduction(g, x)
    at = axis or 0
    shape, size = _element_shape(g, x, at), x.shape[at]
    if reduction in (None, "none"):
        count, shape[at] = min(shape[at], size), size
        positions = g.rng.random(shape).argsort(at).take(np.arange(count), at)
    else:
        positions = _anywhere(g, shape, size)
    indices, updates = _indices(g, op, positions, size), g.like(x.dtype, positions.shape)
    g.add(op, x, indices, updates, axis=axis, reduction=reduction)


@strategy("ScatterND", weight=4)
def scatter_nd(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5))
    sizes, reduction = x.shape[: g.integer(int(g.opset < 29), x.rank)], _reduction(g, x)
    places, distinct = math.prod(sizes), reduction in (None, "none")
    outer = g.shape((0, 2)) if places else (0,)
    if distinct and (math.prod(outer) > places or g.chance(0.15)):
        outer = (places,)
    chosen = g.rng.permutation(places)[: math.prod(outer)] if distinct else _anywhere(g, outer, places)
    if g.chance(0.2):  # writing every slice in order is a copy, and optimizers know it
        chosen = np.sort(chosen, None)
    positions = np.argwhere(np.ones(sizes, bool))[chosen.reshape(outer)]
    updates = g.like(x.dtype, outer + x.shape[len(sizes) :])
    g.add(op, x, _indices(g, op, positions, sizes), updates, reduction=reduction)


@strategy("TensorScatter")
def tensor_scatter(g: Builder, op: str) -> None:
    cache = g.operand(op, rank=(2, 5), least=1)
    default_axis = cache.rank > 2 and g.chance(0.3)
    axis = None if default_axis else g.signed([g.integer(1, cache.rank - 1)], cache.rank)[0]
    mode, shape = g.maybe("linear", "circular", "circular"), list(cache.shape)
    room = shape[axis or -2]
    shape[axis or -2] = length = g.integer(min(*g.sizes, 1), room)
    last = 2 * room if mode == "circular" else room - length
    starts = g.given(g.array(INT64, shape[:1], (0, last))) if g.chance(0.8) else None
    g.add(op, cache, g.like(cache.dtype, shape), starts, axis=axis, mode=mode)


@strategy("Compress")
def compress(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5))
    axis = _axis(g, x.rank)
    length = x.size if axis is None else x.shape[axis]
    g.add(op, x, g.like(BOOL, (g.below(length + 1) if g.chance(0.3) else length,)), axis=axis)


@strategy("OneHot", weight=3)
def one_hot(g: Builder, op: str) -> None:
    depth = g.dim(1)
    usual = g.chance(0.6)  # few kernels take other types for the indices and the depth
    indices = g.existing(lambda t: 0 < t.rank < 5 and t.dtype in ((INT64,) if usual else g.types(op)), 0.8)
    if indices is None:
        dtype = INT64 if usual else g.type_among(g.types(op))
        shape, reach = g.shape((1, 3)), min(depth + 1, 127)
        indices = g.fresh(dtype, shape, (-reach if not is_unsigned(dtype) and g.chance(0.5) else 0, reach))
    dtype = INT64 if usual else g.type_among(g.types(op, 1))
    count = depth + g.pick((0, 0.5)) if is_float(dtype) else min(depth, limits(dtype).max)
    dtype_out = g.type_among(g.types(op, 2))
    values = g.given(np.array([0, 1], dtype_out)) if g.chance(0.4) else g.fresh(dtype_out, (2,))
    classes = g.param([count] if g.chance(0.3) else count, dtype)
    g.add(op, indices, classes, values, axis=_axis(g, indices.rank + 1))


@strategy("NonZero")
def non_zero(g: Builder, op: str) -> None:
    g.add(op, g.operand(op))


@strategy("ReverseSequence")
def reverse_sequence(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(2, 5))
    batch, time = g.pick(((None, None), (0, 1), (0, 1), (1, 0)))
    steps = x.shape[time or 0]
    lengths = g.array(INT64, (x.shape[1 - (time or 0)],), (min(steps, g.pick((1, 1, 0, steps))), steps))
    g.add(op, x, g.given(lengths), batch_axis=batch, time_axis=time)


def _diagonal(g: Builder, x: Tensor) -> int | None:
    return g.pick((None, 0, 1, -1, *[g.integer(-x.shape[-2] - 1, x.shape[-1] + 1)] * 3))


@strategy("Trilu", weight=3)
def trilu(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(2, 5))
    g.add(op, x, k=_diagonal(g, x), upper=g.maybe(0, 0, 1))


@strategy("EyeLike", weight=1)
def eye_like(g: Builder, op: str) -> None:
    x = g.operand(op, rank=2)
    g.add(op, x, dtype=g.pick(g.types(op)) if g.chance(0.5) else None, k=_diagonal(g, x))
