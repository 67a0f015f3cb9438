"""Reductions over axes, and ArgMax and ArgMin."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from corpus.dtypes import BOOL, FLOAT32, FLOAT64, INT64, limits
from corpus.graph import Array
from oracles import bounds
from oracles.operators.functions import exp, log, sqrt
from oracles.registry import Ints, axes_of, axis_of, meaning
from oracles.value import Value, defined, format_of, require, rounded, whole

Axes = tuple[int, ...]
Rule = Callable[[Value, Axes], Value]


def _reduce(
    rule: Rule,
    x: Value,
    axes: Ints | None = None,
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
    *,
    opset: int,
) -> Value:
    chosen = () if axes is None else axes_of(axes, x.rank)
    if not chosen and not noop_with_empty_axes:
        chosen = tuple(range(x.rank))
    defined(opset >= 13 or _count(x, chosen), "the spec gives an empty set no value before opset 13")
    result = rule(x, chosen)
    return result if keepdims else result.map(lambda a: a.squeeze(chosen))


def _reduction(op: str) -> Callable[[Rule], Rule]:
    """Register a rule, which reduces the given axes and keeps them as ones."""

    def register(rule: Rule) -> Rule:
        meaning(op)(partial(_reduce, rule))
        return rule

    return register


def _count(x: Value, axes: Axes) -> int:
    return math.prod(x.shape[axis] for axis in axes)


@_reduction("ReduceSum")
def total(x: Value, axes: Axes) -> Value:
    return bounds.summed(lambda a: a.sum(axes, keepdims=True), x, _count(x, axes))


def mean(x: Value, axes: Axes) -> Value:
    count, added = _count(x, axes), total(x, axes)
    defined(count, "the mean of nothing")
    if x.is_float:
        return added / count
    # The spec does not say how an integer mean is rounded.
    defined(count <= limits(x.dtype).max, "the count overflows")
    return Value(added.data // count, added.err, x.dtype).unless(added.data % count != 0)


@_reduction("ReduceMean")
def _mean(x: Value, axes: Axes) -> Value:
    """The mean of no floats has a shape. With integers, its division by zero may trap."""
    return total(x, axes).unless(True) if x.is_float and not _count(x, axes) else mean(x, axes)


def _extreme(pick: Any, x: Value, axes: Axes) -> Value:
    if _count(x, axes):
        return bounds.extremum(lambda a: pick(a, axes, keepdims=True), x)
    if x.is_float or x.dtype == BOOL:
        low, high = (-np.inf, np.inf) if x.is_float else (False, True)
    else:
        low, high = limits(x.dtype).min, limits(x.dtype).max
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    return Value(np.full(shape, low if pick is np.max else high, x.data.dtype), 0, x.dtype)


largest = _reduction("ReduceMax")(partial(_extreme, np.max))
_reduction("ReduceMin")(partial(_extreme, np.min))
_reduction("ReduceL1")(lambda x, axes: total(abs(x), axes))
_reduction("ReduceSumSquare")(lambda x, axes: total(x * x, axes))


def root(x: Value) -> Value:
    """Takes the square root of a value that no rounding can make negative, such as a sum of squares."""
    data, clamped = np.sqrt(x.data), sqrt(Value(np.maximum(x.data, x.err), x.err, x.dtype))
    return Value(data, clamped.err + np.nan_to_num(clamped.data - data), x.dtype).unless(x.undecided)


def l2(x: Value, axes: Axes) -> Value:
    return root(total(x * x, axes))


def _l2(opset: int, x: Value, axes: Axes) -> Value:
    """From opset 18, the function body takes the root in float32, and truncates it for integers."""
    if x.is_float and (opset < 18 or x.dtype != FLOAT64):
        return l2(x, axes)
    return bounds.cast(root(bounds.cast(total(x * x, axes), FLOAT32)), x.dtype).unless(opset < 18)


@_reduction("ReduceLogSum")
def log_sum(x: Value, axes: Axes) -> Value:
    added = total(x, axes)
    return log(added) if x.is_float else added.unless(True)


def _log_sum_exp(opset: int, x: Value, axes: Axes) -> Value:
    """The result is undecided where the plain formula is out of range.

    The function body evaluates that formula in float64 from opset 18, and subtracts the maximum from 29.
    """
    peak = largest(x, axes)
    if not x.is_float or not _count(x, axes):
        return peak.unless(not x.is_float)
    shift = Value(peak.data, 0, x.dtype)
    result = log(total(exp(x - shift), axes)) + shift
    if opset < 29:
        limit = -math.log(format_of(FLOAT64 if opset >= 18 else x.dtype).tiny) - 2
        result = result.unless(~(np.abs(peak.data) < limit) | ~(np.abs(result.data) < limit))
    if opset < 18:
        return result
    result = bounds.select(Value(np.isinf(peak.data), 0, BOOL), peak, result)
    # From opset 29, the body starts with a maximum, which may pass over a NaN.
    return bounds.nan_where(x.nan.any(axes, keepdims=True) & (opset < 29), result)


def _by_opset(rule: Callable[[int, Value, Axes], Value], *inputs: Any, opset: int, **attrs: Any) -> Value:
    return _reduce(partial(rule, opset), *inputs, opset=opset, **attrs)


meaning("ReduceL2")(partial(_by_opset, _l2))
meaning("ReduceLogSumExp")(partial(_by_opset, _log_sum_exp))


@_reduction("ReduceProd")
def product(x: Value, axes: Axes) -> Value:
    return multiplied(lambda a: a.prod(axes, keepdims=True), x, _count(x, axes))


def multiplied(multiply: Callable[[Array], Any], x: Value, terms: int) -> Value:
    """Multiplies in any order. A result is undecided if a subset of its factors leaves the type's range."""
    size = np.abs(x.data.astype(FLOAT64))
    highest = multiply(np.maximum(size + x.err, 1))
    if not x.is_float:
        fits = highest <= min(limits(x.dtype).max, 2**62)
        return Value(np.asarray(multiply(x.data.astype(np.int64))).astype(x.dtype), 0, x.dtype).unless(~fits)
    _, tiny, limit, _ = format_of(x.dtype)
    lowest = multiply(np.where(size == 0, 1, np.minimum(size, 1)))
    exact = multiply(whole(x).astype(FLOAT64)) == 1
    err = multiply(size + x.err) - multiply(size)
    result = rounded(x.dtype, multiply(x.data), err, ulps=terms + 1, exact=exact)
    return result.unless(~(highest < limit / 2) | (lowest < 2 * tiny))


def _arg(sign: int, x: Value, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Value:
    axis = axis_of(axis, x.rank)
    require(x.shape[axis], "there is no index along an empty axis")
    if select_last_index:
        x = x.map(lambda a: np.flip(a, axis))
    index = (np.argmax if sign > 0 else np.argmin)(x.data, axis, keepdims=True)
    undecided = x.unordered.any(axis, keepdims=True)
    if x.is_float and x.err.any():
        best = x.map(lambda a: np.take_along_axis(a, index, axis))
        rivals = bounds.compared(np.equal, x, best).undecided
        np.put_along_axis(rivals, index, False, axis)
        undecided = undecided | rivals.any(axis, keepdims=True)
    result = Value(x.shape[axis] - 1 - index if select_last_index else index, 0, INT64).unless(undecided)
    return result if keepdims else result.map(lambda a: a.squeeze(axis))


arg_max = meaning("ArgMax")(partial(_arg, 1))
meaning("ArgMin")(partial(_arg, -1))
