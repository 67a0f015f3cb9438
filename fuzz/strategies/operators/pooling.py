"""Pools, MaxUnpool and LRN."""

import math
from typing import Any

import numpy as np

from fuzz.strategies.builder import Builder, Tensor
from fuzz.strategies.operators.windows import image, image_shape, kernel, steps, window
from fuzz.strategies.registry import strategy
from oracles.operators.windows import axes_from


def pool_window(g: Builder, op: str, x: Tensor) -> dict[str, Any]:
    return {**window(g, op, x.shape[2:], pool=True), "ceil_mode": g.maybe(0, 1, 1)}


@strategy("MaxPool", weight=5)
def max_pool(g: Builder, op: str) -> None:
    outputs, order = g.pick((1, 1, 2)), g.maybe(0, 1)
    if outputs == 2 and (order or g.chance(0.5)):
        # The spec leaves indices undefined on ties, and in column-major order for several images or channels.
        shape = image_shape(g)
        shape = (1, 1, *shape[2:]) if order else shape
        ranks = g.rng.permutation(math.prod(shape)).reshape(shape)
        x = g.given((ranks - ranks.size // 2).astype(g.type_among(g.types(op))))
    else:
        x = image(g, op)
    g.add_many(op, outputs, x, storage_order=order, **pool_window(g, op, x))


@strategy("AveragePool", weight=5)
def average_pool(g: Builder, op: str) -> None:
    x = image(g, op)
    g.add(op, x, count_include_pad=g.maybe(0, 1, 1), **pool_window(g, op, x))


@strategy("LpPool")
def lp_pool(g: Builder, op: str) -> None:
    x = image(g, op)
    g.add(op, x, p=g.maybe(1, 2, 3, 4), **pool_window(g, op, x))


@strategy("GlobalAveragePool")
@strategy("GlobalMaxPool", "GlobalLpPool", weight=1)
def global_pool(g: Builder, op: str) -> None:
    g.add(op, image(g, op), p=g.maybe(1, 2, 3, 4))


@strategy("MaxUnpool", weight=1)
def max_unpool(g: Builder, op: str) -> None:
    """Each index lies in its own window, as those of a MaxPool do."""
    x = image(g, op)
    rank = x.rank - 2
    shape, strides = kernel(g, rank), steps(g, rank, 0.9, (2, 2, 3, 1))
    pads = [g.below((k + 1) // 2) for k in shape * 2] if g.chance(0.4) else None
    axes = axes_from(x.shape[2:], shape, strides, pads=pads)
    sizes = [(a.size - 1) * a.stride + a.kernel - a.before - a.after for a in axes]
    batch, channel, *windows = np.indices(x.shape)
    places = [
        at * a.stride - a.before + g.rng.integers(a.kernel, size=x.shape) for at, a in zip(windows, axes)
    ]
    whole = [max(1, x.shape[0]), x.shape[1], *sizes]
    indices = np.ravel_multi_index((batch, channel, *places), whole, mode="clip")
    output_shape = None
    if not pads and g.chance(0.5):
        # With one image and one channel, a longer first axis leaves every index its meaning.
        output_shape = [*x.shape[:2], sizes[0] + (x.shape[:2] == (1, 1)), *sizes[1:]]
    operands = x, g.given(indices.astype(np.int64))
    g.add(op, *operands, output_shape=output_shape, kernel_shape=shape, strides=strides, pads=pads)


@strategy("LRN", weight=1)
def lrn(g: Builder, op: str) -> None:
    x = image(g, op, g.pick(((4, 4), (4, 4), (3, 5))))
    attrs = {"alpha": g.maybe(0.5, 2, 0.01), "beta": g.maybe(0.5, 1, 0.3, 2), "bias": g.maybe(2, 0.5)}
    g.add(op, x, size=g.pick((3, 3, 5, 1, 2, 4, 7)), **attrs)
