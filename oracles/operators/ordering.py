"""Operators whose results depend on the order of elements, by value or along an axis."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from corpus.dtypes import FLOAT32, INT64
from corpus.graph import Array
from oracles.bounds import compared, summed
from oracles.operators.reductions import multiplied
from oracles.registry import axis_of, ints, meaning
from oracles.value import Shuffled, Value, defined, format_of, require


def _flipped(x: Value) -> Value:
    """Reverses the order of the values. Integers are inverted, because negation could overflow."""
    return Value(-x.data if x.is_float else ~x.data, x.err, x.dtype)


def _contested(ranked: Value) -> Array:
    """Marks the places in an ascending last axis whose order rounding may change. Exact ties go by index."""
    inexact = ranked.err > 0

    def before(a: Array) -> Array:
        return np.insert(np.maximum.accumulate(a, -1), 0, np.nan, -1)[..., :-1]

    def reached(low: Array, high: Array, loose: Array) -> Array:
        by_inexact = (before(np.where(loose, high, -np.inf)) >= low) & (low > -np.inf)
        return np.where(loose, before(high) >= low, by_inexact)

    back = np.s_[..., ::-1]
    from_above = reached(-ranked.high[back], -ranked.low[back], inexact[back])[back]
    return np.asarray(reached(ranked.low, ranked.high, inexact) | from_above)


def _contested_cut(ranked: Value, count: int) -> Array:
    """Marks the ascending rows in which rounding may change which elements are the first `count`."""
    reaching = ranked.high[..., :count] >= ranked.low[..., count:].min(-1, keepdims=True, initial=np.inf)
    return np.asarray((reaching & _contested(ranked)[..., :count]).any(-1, keepdims=True))


@meaning("TopK")
def top_k(x: Value, k: Value | int, axis: int = -1, largest: int = 1, sorted: int = 1) -> list[Value]:
    axis = axis_of(axis, x.rank)
    (count,) = ints(k) if isinstance(k, Value) else (k,)
    require(0 <= count <= x.shape[axis], "K is out of range")
    defined(count, "the spec asks for a positive K")
    keys = (_flipped(x) if largest else x).map(lambda a: a.swapaxes(axis, -1))
    order = np.argsort(keys.data, -1, kind="stable")
    values, indices = keys.map(lambda a: np.take_along_axis(a, order, -1)), Value(order, 0, INT64)
    if not sorted:
        indices = Value(np.sort(order[..., :count]), 0, INT64)
    if x.is_float and x.err.any():
        indices = indices.unless(_contested(values) if sorted else _contested_cut(values, count))
        low, high = np.sort(keys.low, -1), np.sort(keys.high, -1)
        err = np.where(low == high, 0, np.maximum(high - values.data, values.data - low))
        values = Value(values.data, err, x.dtype)
    values = values[..., :count]
    if largest:
        values = _flipped(values if sorted else values[..., ::-1])
    undecided = keys.unordered.any(-1, keepdims=True)
    results = (each.unless(undecided) for each in (values, indices[..., :count]))
    placed = [each.map(lambda a: a.swapaxes(axis, -1)) for each in results]
    return placed if sorted else [Shuffled(each, axis) for each in placed]


@meaning("Unique")
def unique(x: Value, axis: int | None = None, sorted: int = 1) -> list[Value]:
    require(sorted in (0, 1), "sorted is 0 or 1")
    defined(not x.unordered.any(), "whether NaNs are equal, and where they are sorted")
    if x.err.any():
        ranked = x.reshape(-1)[np.argsort(x.data, None)]
        defined(not compared(np.equal, ranked[1:], ranked[:-1]).err.any(), "elements that may be equal")
    keys = np.unique(x.data.ravel(), return_inverse=True)[1]
    if axis is None:
        x, axis = x.reshape(-1), 0
    else:
        axis = axis_of(axis, x.rank)
        defined(x.size, "whether empty slices are equal")
        keys = np.moveaxis(keys.reshape(x.shape), axis, 0).reshape(x.shape[axis], -1)
    _, first, inverse, counts = np.unique(keys, True, True, True, axis=0)
    if not sorted:
        order = np.argsort(first)
        first, inverse, counts = first[order], np.argsort(order)[inverse], counts[order]
    lists = (Value(each.ravel(), 0, INT64) for each in (first, inverse, counts))
    return [x.map(lambda a: a.take(first, axis)), *lists]


def _cumulative(
    ufunc: np.ufunc, rule: Callable[..., Value], x: Value, axis: Value, exclusive: int = 0, reverse: int = 0
) -> Value:
    require(axis.shape in ((), (1,)), "the axis is a scalar")  # exporters also write a vector of one
    require({exclusive, reverse} <= {0, 1}, "exclusive and reverse are 0 or 1")
    at, step = axis_of(axis.exact().item(), x.rank), -1 if reverse else 1

    def accumulate(array: Array) -> Array:
        result = ufunc.accumulate(array.swapaxes(at, 0)[::step], 0)
        if exclusive:
            result = np.insert(result, 0, ufunc.identity, 0)[:-1]
        return result[::step].swapaxes(at, 0)

    return rule(accumulate, x, x.shape[at])


meaning("CumSum")(partial(_cumulative, np.add, summed))
meaning("CumProd")(partial(_cumulative, np.multiply, multiplied))


def _single(value: Value | None, default: float) -> Any:
    require(value is None or value.shape in ((), (1,)), "a threshold or limit is a scalar")
    return default if value is None else value.exact().item()


def _survivors(boxes: Array, scores: Array, limit: int, overlap: float, least: float) -> list[int]:
    """Returns the indices of the boxes that are kept. Each box is given as two corners, the lower first."""
    slack = 4 * format_of(FLOAT32).ulp * np.abs(boxes).max(initial=0)
    left, kept = np.argsort(-scores)[: np.count_nonzero(scores >= least)], list[int]()
    while left.size and len(kept) < limit:
        best, left = left[0], left[1:]
        defined(not left.size or scores[left[0]] < scores[best], "the order of equal scores")
        kept.append(best)
        common = np.minimum(boxes[left, 1], boxes[best, 1]) - np.maximum(boxes[left, 0], boxes[best, 0])
        verdicts = []
        for error in (slack, -slack):
            shared = np.maximum(common + error, 0).prod(-1)
            areas = (boxes[:, 1] - boxes[:, 0] - error).prod(-1)
            verdicts.append(shared <= overlap * (areas[left] + areas[best] - shared))
        defined((verdicts[0] == verdicts[1]).all(), "an overlap within rounding of the threshold")
        left = left[verdicts[1]]
    return kept


@meaning("NonMaxSuppression")
def non_max_suppression(
    boxes: Value,
    scores: Value,
    max_output: Value | None = None,
    iou_threshold: Value | None = None,
    score_threshold: Value | None = None,
    center_point_box: int = 0,
) -> Value:
    require(scores.rank == 3 and boxes.shape == (*scores.shape[::2], 4), "the scores do not fit the boxes")
    limit, overlap = _single(max_output, 0), _single(iou_threshold, 0)
    least = _single(score_threshold, -np.inf)
    require(limit >= 0 and 0 <= overlap <= 1 and center_point_box in (0, 1), "a parameter is out of range")
    pairs = boxes.exact().reshape(*boxes.shape[:2], 2, 2)
    finite = (np.abs(pairs) < 1e18).all() and np.isfinite(scores.exact()).all() and least < np.inf
    defined(finite, "NaN or overflow")
    corners = pairs[:, :, :1] + pairs[:, :, 1:] * [[-0.5], [0.5]] if center_point_box else np.sort(pairs, 2)
    defined((corners[:, :, 1] - corners[:, :, 0] > 1e-18).all(), "the overlap of a box that has no area")
    rows = [
        (batch, kind, box)
        for batch, kind in np.ndindex(scores.shape[:2])
        for box in _survivors(corners[batch], scores.data[batch, kind], limit, overlap, least)
    ]
    return Value(np.reshape(rows, (-1, 3)), 0, INT64)
