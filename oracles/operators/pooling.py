"""Pools, MaxUnpool and LRN."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from corpus.dtypes import FLOAT32, INT64
from oracles import bounds
from oracles.operators.reductions import arg_max, largest, total
from oracles.operators.windows import Axis, Windows, axes_from, slid, spatial
from oracles.registry import ints, meaning
from oracles.value import Value, defined, format_of, require, rounded

_TAPS = (2,)  # the axis of columns that runs along a window


def _pooled(axis: Axis, auto_pad: str, ceil_mode: int, drops: bool) -> Axis:
    """`drops` says that the opset ignores a window that starts in the padding at the end."""
    if auto_pad.startswith("SAME"):
        harmless = -1 if auto_pad == "SAME_UPPER" else 0
        defined(axis.same_padding >= harmless, "the formula for SAME gives negative padding")
    axis = slid(axis, auto_pad)
    count = axis.windows + bool(ceil_mode and axis.slack % axis.stride)
    if ceil_mode and (count - 1) * axis.stride >= axis.before + axis.size:
        defined(drops and axis.after < axis.extent, "a window starts in the padding at the end")
        count -= 1
    defined(auto_pad == "NOTSET" or count == axis.windows, "the text and shape inference differ on ceil_mode")
    defined(not drops or (count - 1) * axis.stride < axis.before + axis.size, "a window may be ignored")
    return axis._replace(windows=count)


def _windows(
    x: Value, drops: bool, kernel_shape: list[int], auto_pad: str = "NOTSET", ceil_mode: int = 0, **attrs: Any
) -> Windows:
    require(ceil_mode in (0, 1), "ceil_mode is 0 or 1")
    axes = axes_from(spatial(x), kernel_shape, auto_pad=auto_pad, **attrs)
    return Windows([_pooled(axis, auto_pad, ceil_mode, drops) for axis in axes])


def _flat(x: Value) -> Value:
    return x.reshape(*x.shape[:2], math.prod(spatial(x)))


@meaning("MaxPool")
def max_pool(x: Value, storage_order: int = 0, *, opset: int, outputs: int, **attrs: Any) -> list[Value]:
    require(storage_order in (0, 1), "storage_order is 0 or 1")
    windows = _windows(x, opset >= 22, **attrs)
    padding, shape = windows.index < 0, x.shape[:2] + windows.shape
    # Padding is never the maximum, so it can be replaced by another element of its window.
    index = np.where(padding, windows.index.max(0), windows.index)
    columns = _flat(x).map(lambda a: a.take(index, -1))
    blank = padding.all(0)
    peak = largest(columns, _TAPS).map(lambda a: np.where(blank, 0, a)).unless(blank)
    if outputs == 1:
        return [peak.reshape(shape)]
    places = np.broadcast_to(index, columns.shape)
    tap = arg_max(columns, 2).data
    place = np.take_along_axis(places, tap, 2)
    equal = bounds.compared(np.equal, columns, columns.map(lambda a: np.take_along_axis(a, tap, 2)))
    tied = ((equal.data | equal.undecided) & (places != place)).any(2, keepdims=True)
    found = np.arange(math.prod(x.shape[:2])).reshape(*x.shape[:2], 1, 1) * math.prod(x.shape[2:]) + place
    if storage_order and x.size:
        # "Column major" may reverse the spatial axes or all of them.
        numbers = np.arange(x.size)
        spatially = numbers.reshape(*x.shape[:2], *x.shape[:1:-1]).transpose(0, 1, *range(x.rank - 1, 1, -1))
        found, wholly = spatially.flat[found], numbers.reshape(x.shape, order="F").flat[found]
        tied |= found != wholly
    return [peak.reshape(shape), Value(found, 0, INT64).unless(tied | peak.undecided).reshape(shape)]


def _average(columns: Value, count: Any) -> Value:
    """A kernel may divide the sum or each term, so even an exact sum is rounded like its terms."""
    added = total(columns, _TAPS)
    return rounded(
        columns.dtype,
        added.data / count,
        added.err / count,
        ulps=np.where(added.err == 0, columns.shape[2] / 2 + 2, 2),
        scale=np.abs(columns.data).sum(2, keepdims=True) / count,
        exact=np.frexp(count)[0] == 0.5,
        settled=lambda: (added.err == 0) & (count > 0),
    )


@meaning("AveragePool")
def average_pool(x: Value, count_include_pad: int = 0, *, opset: int, **attrs: Any) -> Value:
    windows = _windows(x, opset >= 22, **attrs)
    count = windows.taps if count_include_pad else (windows.index >= 0).sum(0)
    y = _average(x.map(windows.columns), count).reshape(x.shape[:2] + windows.shape)
    if not count_include_pad:
        return y
    # A node test counts what ceil_mode adds beyond the padding. PyTorch, which the text cites, does not.
    overhangs = [axis.positions()[-1] >= axis.size + axis.after for axis in windows.axes]
    return y.unless(reduce(np.logical_or.outer, overhangs))


def _power(x: Value, exponent: float) -> Value:
    """`x` is not negative. A kernel may compute exp(log(x) * exponent), with the exponent in float32."""
    y = bounds.smooth(lambda a: np.maximum(a, 0) ** exponent, x)
    held = FLOAT32 if np.float32(exponent) != np.float64(exponent) and x.dtype.itemsize > 4 else x.dtype
    drift = np.nan_to_num(np.abs(y.data * np.log(y.data)), posinf=0) * format_of(held).ulp
    return Value(y.data, y.err + drift, x.dtype)


def _norm(columns: Value, p: int) -> Value:
    defined(p >= 1, "a norm needs p of 1 or more")
    added = total(_power(abs(columns), p), _TAPS)
    return _power(added, 1 / p).unless(~np.isfinite(added.data))


@meaning("LpPool")
def lp_pool(x: Value, p: int = 2, **attrs: Any) -> Value:
    windows = _windows(x, False, **attrs)
    return _norm(x.map(windows.columns), p).reshape(x.shape[:2] + windows.shape)


def _one_pixel(y: Value, x: Value) -> Value:
    return y.reshape(x.shape[:2] + (1,) * (x.rank - 2))


@meaning("GlobalMaxPool")
def global_max_pool(x: Value) -> Value:
    return _one_pixel(largest(_flat(x), _TAPS), x)


@meaning("GlobalAveragePool")
def global_average_pool(x: Value) -> Value:
    return _one_pixel(_average(_flat(x), math.prod(x.shape[2:])), x)


@meaning("GlobalLpPool")
def global_lp_pool(x: Value, p: int = 2) -> Value:
    return _one_pixel(_norm(_flat(x), p), x)


@meaning("MaxUnpool")
def max_unpool(
    x: Value, indices: Value, output_shape: Value | None = None, *, kernel_shape: Sequence[int], **attrs: Any
) -> Value:
    require(indices.shape == x.shape, "the indices differ in shape")
    axes, at = axes_from(spatial(x), kernel_shape, **attrs), indices.exact().ravel()
    unpadded = x.shape[:2] + tuple((a.size - 1) * a.stride + a.kernel for a in axes)
    shape = x.shape[:2] + tuple(size - a.before - a.after for size, a in zip(unpadded[2:], axes))
    if output_shape is not None:
        shape = tuple(ints(output_shape))
        require(len(shape) == x.rank and shape[:2] == x.shape[:2], "output_shape does not fit the input")
        defined(all(a >= b for a, b in zip(shape, unpadded)), "output_shape is smaller than the windows")
    defined(min(shape[2:]) > 0, "the padding takes the whole output")
    require(((at >= 0) & (at < math.prod(shape))).all(), "an index is out of range")
    if output_shape is not None and at.size:
        same = at.max() < math.prod(unpadded) and np.array_equal(
            np.unravel_index(at, shape), np.unravel_index(at, unpadded)
        )
        defined(same, "the text counts indices in output_shape, and the node test in the inferred shape")
    values, y = x.reshape(-1), Value(np.zeros(math.prod(shape)), 0, x.dtype)
    y.data[at] = values.data
    rival = (y.data[at] != values.data) & (np.bincount(at)[at] > 1)
    np.maximum.at(y.err, at, np.where(rival, np.inf, values.err))
    return y.reshape(shape)


@meaning("LRN")
def lrn(x: Value, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1) -> Value:
    require(size > 0, "size must be positive")
    flat, channels = _flat(x), x.shape[1]
    distance = np.arange(channels) - np.arange(channels)[:, None]
    band = (distance >= -((size - 1) // 2)) & (distance <= size // 2)
    squares = flat * flat
    near = bounds.products(np.matmul, Value(band, 0, x.dtype), squares, size)
    # Kernels keep a running sum over the channels, which carries the rounding of all that it has held.
    held = np.triu(np.ones_like(band), -(size // 2)).T @ squares.data
    near = Value(near.data, near.err + held * 2 * format_of(x.dtype).ulp, x.dtype).unless(~np.isfinite(held))
    base = near * (alpha / size) + bias
    return (flat / _power(base, beta).unless(~(base.low > 0))).reshape(x.shape)
