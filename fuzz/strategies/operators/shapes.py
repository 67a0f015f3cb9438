"""Operators that rearrange, cut, extend or create a tensor."""

import math

import numpy as np

from corpus.dtypes import FLOAT32, INT32, INT64, is_float, limits
from fuzz.strategies.builder import Builder
from fuzz.strategies.registry import strategy


@strategy("Identity", "Size", weight=1)
def plain(g: Builder, op: str) -> None:
    g.add(op, g.operand(op))


@strategy("ConstantOfShape")
def constant_of_shape(g: Builder, op: str) -> None:
    origin = g.existing(lambda t: True, 0.5)
    dtype = g.type_among(g.spec(op).output_types[0])
    value = None if dtype == FLOAT32 and g.chance(0.3) else g.array(dtype, (1,))
    g.add(op, g.param(origin.shape if origin else g.shape()), value=value)


@strategy("Range")
def range_(g: Builder, op: str) -> None:
    dtype = g.type_among(g.types(op))
    delta = g.pick((1, 1, 2, -1, -3, 0.5, -0.25, 0.3) if is_float(dtype) else (1, 1, 2, -1, -3))
    start = g.pick((0, 0, 1, -2, 5, 2**31 + 1 if dtype == INT64 else 100))
    limit = start + delta * g.dim() + g.pick((0, 0, 1, -1))
    g.add(op, *(g.param(number, dtype) for number in (start, limit, delta)), stash_type=g.maybe(1))


@strategy("Shape")
def shape(g: Builder, op: str) -> None:
    x = g.operand(op)
    start, end = (g.integer(-x.rank - 1, x.rank + 1) if g.chance(0.4) else None for _ in range(2))
    g.add(op, x, start=start, end=end)


def regrouped(g: Builder, shape: tuple[int, ...]) -> list[int]:
    """Another shape with as many elements: axes merged, split, swapped or added."""
    dims = list(shape)
    for _ in range(g.integer(1, 2)):
        variant, at = g.below(4), g.below(len(dims) + 1)
        if variant == 0 and at + 1 < len(dims):
            dims[at : at + 2] = [dims[at] * dims[at + 1]]
        elif variant == 1 and at < len(dims) < 5:
            factor = next((f for f in (2, 3, 5) if dims[at] % f == 0), 1)
            dims[at : at + 1] = [factor, dims[at] // factor]
        elif variant == 2:
            dims = dims[::-1] if at else [math.prod(dims)]
        elif 1 in dims and at % 2:
            dims.remove(1)
        elif len(dims) < 5:
            dims.insert(at, 1)
    return dims


@strategy("Reshape", weight=4)
def reshape(g: Builder, op: str) -> None:
    x = g.operand(op)
    dims = regrouped(g, x.shape)
    allowzero = (1 if 0 in dims else g.maybe(0, 1)) if g.has(op, "allowzero") else None
    if dims and 0 not in dims and g.chance(0.5):
        dims[g.below(len(dims))] = -1
    elif 0 in dims and not allowzero:
        dims[dims.index(0)] = -1
    if not allowzero and g.chance(0.4):
        dims = [0 if x.shape[i : i + 1] == (dim,) else dim for i, dim in enumerate(dims)]
    g.add(op, x, shape=dims, allowzero=allowzero)


@strategy("Flatten")
def flatten(g: Builder, op: str) -> None:
    x = g.operand(op)
    g.add(op, x, axis=None if x.rank and g.chance(0.2) else g.integer(-x.rank, x.rank))


@strategy("Squeeze", weight=3)
def squeeze(g: Builder, op: str) -> None:
    x = g.operand(op)
    if 1 not in x.shape and g.chance(0.8):
        dims = list(x.shape[:3])
        for _ in range(g.integer(1, 2)):  # `axes` matters only if a 1 may stay
            dims.insert(g.below(len(dims) + 1), 1)
        x = g.like(x.dtype, dims)
    ones = g.shuffled([axis for axis, size in enumerate(x.shape) if size == 1])
    g.add(op, x, axes=g.signed(ones[: g.integer(1, len(ones))], x.rank) if ones and g.chance(0.8) else None)


@strategy("Unsqueeze", weight=3)
def unsqueeze(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(0, 4))
    rank = x.rank + g.pick((1, 1, 2))
    g.add(op, x, axes=g.signed(g.shuffled(range(rank))[: rank - x.rank], rank))


@strategy("Transpose", weight=5)
def transpose(g: Builder, op: str) -> None:
    x = g.operand(op)
    g.add(op, x, perm=g.shuffled(range(x.rank)) if g.chance(0.85) else None)


@strategy("Expand", weight=5)
def expand(g: Builder, op: str) -> None:
    x = g.operand(op)
    wider = tuple(g.dim() if size == 1 else size for size in x.shape)
    g.add(op, x, shape=g.broadcastable(x.shape) if g.chance(0.5) else (*g.shape(g.below(2)), *wider)[-5:])


@strategy("Tile")
def tile(g: Builder, op: str) -> None:
    x = g.operand(op)
    g.add(op, x, repeats=g.picks((1, 1, 2, 2, 3, min(g.sizes)), x.rank))


@strategy("Concat", weight=4)
def concat(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5))
    axis = g.axis(x.rank)
    parts = [x]
    for _ in range(g.pick((1, 1, 1, 2, 3, 0))):
        dims = list(x.shape)
        dims[axis] = g.pick((dims[axis], g.dim()))
        parts.insert(g.below(len(parts) + 1), g.like(x.dtype, dims))
    g.add(op, *parts, axis=axis)


@strategy("Split", weight=3)
def split(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5))
    axis = g.axis(x.rank) if g.chance(0.8) else None
    length, count = x.shape[axis or 0], g.pick((2, 2, 3, 1, 4))
    if g.chance(0.4) and length >= count and (length % count == 0 or g.opset >= 18):
        g.add_many(op, count, x, axis=axis, num_outputs=count)
    else:
        edges = [0, *sorted(g.picks(range(length + 1), count - 1)), length]
        g.add_many(op, count, x, axis=axis, split=np.diff(edges))


@strategy("Slice", weight=6)
def slice_(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5))
    dtype = INT32 if g.chance(0.15) else INT64
    info = limits(dtype)
    extremes = (info.max, info.min, -info.max, 2**31 - 1)
    axes = g.axes(x.rank) if g.chance(0.8) else None
    sizes = x.shape if axes is None else [x.shape[axis] for axis in axes]
    steps = g.picks((1, 1, 2, 3, -1, -1, -1, -2), len(sizes)) if g.chance(0.75) else None
    starts, ends = [], []
    for size, step in zip(sizes, steps or [1] * len(sizes)):
        if g.chance(0.25):  # arbitrary bounds, which often give an empty slice
            start, end = g.picks((*range(-size - 2, size + 3)[:24], *extremes, *extremes), 2)
        else:
            low = g.below(size // 2 + 1)
            high = g.integer(min(low + 1, size), size)
            start, end = (low, high) if step > 0 else (high - 1, low - 1 - size)
            if g.chance(0.4):
                end = info.max if step > 0 else g.pick(extremes[1:3])
            start -= size * (0 <= start < size and g.chance(0.3))
        starts.append(start)
        ends.append(end)
    g.add(op, x, *(None if each is None else g.param(each, dtype) for each in (starts, ends, axes, steps)))


@strategy("Pad", weight=6)
def pad(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5))
    mode = g.maybe("constant", "reflect", "edge", *["wrap"] * 2 * (g.opset >= 19))
    axes = g.axes(x.rank) if g.has(op, "axes") and g.chance(0.4) else None
    sizes = x.shape if axes is None else [x.shape[axis] for axis in axes]
    befores, afters = [], []
    for size in sizes:
        beyond = [min(size, 8) + 1, 2 * min(size, 4) + 1]
        amounts = [0, 0, 0, 1, 1, 2] + g.pick(([], [], [-1] * (size > 1), beyond))
        copies_nothing = mode not in (None, "constant") and size < (2 if mode == "reflect" else 1)
        before, after = (0, 0) if copies_nothing else g.picks(amounts, 2)
        if mode == "reflect" and not copies_nothing:
            most = size + min(before, after, 0) - 1
            before, after = min(before, most), min(after, most)
        befores.append(before)
        afters.append(after)
    value = g.fresh(x.dtype, ()) if g.chance(0.4) else None
    # The schema allows int32 axes, but ONNX's shape inference refuses them as a constant.
    chosen = g.given(np.array(axes, INT32), constant=False) if axes and g.chance(0.1) else axes
    g.add(op, x, pads=befores + afters, constant_value=value, axes=chosen, mode=mode)


@strategy("Dropout", weight=1)
def dropout(g: Builder, op: str) -> None:
    x, rate, training = g.operand(op), g.maybe(0.0, 0.25), None
    ratio = rate if g.opset < 12 or rate is None else g.given(np.array(rate, g.type_among(g.types(op, 1))))
    if g.opset >= 12 and g.chance(0.4):
        training = g.given(np.array(rate == 0 and g.chance(0.5)))
    outputs = g.integer(1, 2) if g.opset >= 12 else 1
    g.add_many(op, outputs, x, ratio=ratio, training_mode=training, seed=g.maybe(1))
