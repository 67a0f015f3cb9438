"""Operators whose results depend on the order of elements, by value or along an axis."""

import math

import numpy as np

from corpus.dtypes import FLOAT32, INT32, INT64
from fuzz.strategies.builder import Builder
from fuzz.strategies.registry import strategy


@strategy("TopK", weight=4)
def top_k(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5), least=int(g.chance(0.8)))
    axis = g.axis(x.rank) if g.chance(0.7) else None
    size = x.shape[-1 if axis is None else axis]
    k = g.pick((1, size, *[1 + g.below(max(size, 1))] * 3))
    g.add_many(op, 2, x, K=[k], axis=axis, largest=g.maybe(0, 0, 1), sorted=g.maybe(1, 0))


@strategy("Unique", weight=3)
def unique(g: Builder, op: str) -> None:
    x = g.operand(op)
    axis = g.axis(x.rank) if x.rank and x.size and g.chance(0.5) else None
    if axis is not None and g.chance(0.5):  # slices seldom repeat by chance
        array = g.array(x.dtype, x.shape)
        x = g.given(array.take(g.rng.integers(0, x.shape[axis], x.shape[axis]), axis))
    outputs = [True, *g.picks((True, True, False), g.pick((3, 3, 0, 1, 2)))]
    g.add_many(op, outputs, x, axis=axis, sorted=g.maybe(0, 0, 1))


@strategy("CumSum", weight=3)
@strategy("CumProd")
def cumulative(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5))
    axis = g.param(g.axis(x.rank), INT32 if g.chance(0.3) else INT64)
    g.add(op, x, axis, exclusive=g.maybe(0, 1, 1), reverse=g.maybe(0, 1, 1))


@strategy("NonMaxSuppression")
def non_max_suppression(g: Builder, op: str) -> None:
    dtype, centered = g.type_among([FLOAT32]), g.maybe(0, 1, 1)
    shape = (*g.picks(g.sizes, 2), min(g.dim(), 30) * 2 + g.below(2))
    span = (0.5, 3) if centered else (-2, 2)
    boxes = g.given(g.array(dtype, (*shape[::2], 4), span))
    ranks = g.rng.permutation(math.prod(shape)).reshape(shape)
    scores = g.given(np.asarray(ranks / max(ranks.size, 1), dtype))
    shape = (1,) if g.chance(0.5) else ()  # the spec says scalars, and its own tests have vectors of one
    parameters = (
        (g.pick((2, 1, 3, 100, 100, 2**63 - 1, 0, None)), INT64),
        (g.maybe(0.5, 0.1, 0.3, 0, 1), dtype),
        (g.maybe(0.4321, -1, 0.8765, g.rng.choice(scores.data.ravel()) if scores.size else 0), dtype),
    )
    operands = (None if value is None else g.param(np.full(shape, value), kind) for value, kind in parameters)
    g.add(op, boxes, scores, *operands, center_point_box=centered)
