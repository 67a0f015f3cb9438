"""Softmax, LogSoftmax, Hardmax and the normalizations."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from corpus.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, HALVES, DType
from corpus.graph import Array
from oracles.bounds import cast, nan_where
from oracles.operators.functions import exp, log, sqrt
from oracles.operators.matrices import widest
from oracles.operators.reductions import Axes, arg_max, l2, mean, root, total
from oracles.operators.shapes import flatten
from oracles.registry import axes_of, axis_of, meaning
from oracles.value import NoReference, Value, defined, format_of, require, same_type

AxisRule = Callable[[Value, int], Value]
_STASH_TYPES: dict[int, DType] = {1: FLOAT32, 10: FLOAT16, 11: FLOAT64, 16: BFLOAT16}
# The exponential of this is zero in every type.
_UNDERFLOW = -800


def _exponentials(x: Value, axis: int) -> tuple[Value, Value]:
    """Returns `x - max(x)` and its exponential, which is 0 for a mask of -inf or of the lowest float."""
    peak = x.data.max(axis, keepdims=True)
    # A kernel may scale the input and its maximum apart, before it subtracts.
    ulp = format_of(x.dtype).ulp
    err = x.err + np.where(np.isfinite(x.data), ulp * np.abs(x.data) + ulp * np.abs(peak), 0)
    unusable = x.unordered.any(axis, keepdims=True) | ~np.isfinite(peak)
    shifted = Value(x.data - peak, err, x.dtype).unless(unusable)
    zero = shifted.high < _UNDERFLOW
    powers = exp(Value(np.where(zero, _UNDERFLOW, shifted.data), np.where(zero, 0, shifted.err), x.dtype))
    return shifted, powers


def _nan_rows(x: Value, axis: int) -> Array:
    """Marks the rows that both the text's formula and the function body turn into NaN."""
    blank = (np.isneginf(x.data) & ~x.undecided).all(axis, keepdims=True)
    return np.asarray(blank | x.nan.any(axis, keepdims=True))


def softmax(x: Value, axis: int = -1) -> Value:
    if not x.size:
        return x
    _, powers = _exponentials(x, axis)
    return nan_where(_nan_rows(x, axis), powers / total(powers, (axis,)))


def log_softmax(x: Value, axis: int = -1) -> Value:
    """Where the probability underflows, the function body stays finite and the text's formula does not."""
    if not x.size:
        return x
    shifted, powers = _exponentials(x, axis)
    result = shifted - log(total(powers, (axis,)))
    underflows = np.isfinite(result.data) & (result.low < math.log(format_of(x.dtype).tiny))
    return nan_where(_nan_rows(x, axis), result.unless(underflows))


def _hardmax(x: Value, axis: int) -> Value:
    if not x.size:
        return x
    first = arg_max(x, axis)
    return Value(np.indices(x.shape, sparse=True)[axis] == first.data, first.err, x.dtype)


def _along_axis(rule: AxisRule, x: Value, axis: int | None = None, *, opset: int) -> Value:
    if opset >= 13:
        return rule(x, axis_of(-1 if axis is None else axis, x.rank))
    return rule(flatten(x, axis_of(1 if axis is None else axis, x.rank)), 1).reshape(x.shape)


meaning("Softmax")(partial(_along_axis, softmax))
meaning("LogSoftmax")(partial(_along_axis, log_softmax))
meaning("Hardmax")(partial(_along_axis, _hardmax))


def _inexact(x: Value, ulps: int) -> Value:
    size = np.where(np.isfinite(x.data), np.abs(x.data), 0)
    return Value(x.data, x.err + size * ulps * format_of(x.dtype).ulp, x.dtype)


def moments(x: Value, axes: Axes, *, stable: bool) -> tuple[Value, Value]:
    """Returns the mean and variance. Unless the spec gives the `stable` formula, E[x²] - E[x]² is allowed."""
    # A running mean, as in Welford's algorithm, is rounded even where the sum would be exact.
    x = _inexact(x, ulps=1)
    centre = mean(x, axes)
    deviation = x - centre
    variance = mean(deviation * deviation, axes)
    return centre, variance if stable else widest(variance, mean(x * x, axes) - centre * centre)


def stashed(x: Value, stash_type: int) -> Value:
    """Casts `x` to the type for statistics. float32 is accepted for float64 if `x` itself is narrower."""
    if stash_type not in _STASH_TYPES:
        raise NoReference(f"stash_type {stash_type}")
    dtype = _STASH_TYPES[stash_type]
    return cast(x, FLOAT32 if dtype == FLOAT64 != x.dtype else dtype)


def scaled(y: Value, scale: Value, bias: Value | None = None, *, centred: bool = True) -> Value:
    for each in filter(None, (scale, bias)):
        same_type(each, y)
        require(np.broadcast_shapes(each.shape, y.shape) == y.shape, "scale and bias must broadcast to X")
    # A kernel may fold the scale into the mean, and so subtract one infinity from another.
    y = (y * scale).unless(centred & np.isinf(scale.data))
    return y if bias is None else y + bias


def _per_channel(x: Value, *vectors: Value) -> list[Value]:
    channels = x.shape[1] if x.rank > 1 else 1
    require(all(each.shape == (channels,) for each in vectors), "there must be one element for each channel")
    return [each.reshape(channels, *[1] * (x.rank - 2)) for each in vectors]


@meaning("LayerNormalization")
def layer_normalization(
    x: Value,
    scale: Value,
    bias: Value | None = None,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> tuple[Value, Value, Value]:
    require(stash_type in (1, 16), "Mean and InvStdDev are float or bfloat16")
    work = stashed(x, stash_type)
    centre, variance = moments(work, tuple(range(axis_of(axis, x.rank), x.rank)), stable=True)
    inverse = 1 / sqrt(variance + epsilon)
    y = scaled(cast((work - centre) * inverse, x.dtype), scale, bias)
    return y, centre.unless(np.isinf(centre.data)), inverse  # a running mean turns an infinity into NaN


@meaning("RMSNormalization")
def rms_normalization(
    x: Value, scale: Value, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Value:
    work, axis = stashed(x, stash_type), axis_of(axis, x.rank)
    defined(scale.rank <= x.rank - axis, "the spec says both that scale may and may not span the outer axes")
    size = sqrt(mean(work * work, tuple(range(axis, x.rank))) + epsilon)
    return scaled(cast(work / size, scale.dtype), scale, centred=False)


def _standardized(x: Value, groups: int, epsilon: float) -> Value:
    grouped = x.reshape(x.shape[0], groups, math.prod(x.shape[1:]) // groups)
    centre, variance = moments(grouped, (2,), stable=False)
    return ((grouped - centre) / sqrt(variance + epsilon)).reshape(x.shape)


@meaning("InstanceNormalization")
def instance_normalization(x: Value, scale: Value, bias: Value, epsilon: float = 1e-5) -> Value:
    defined(x.rank >= 3 and x.shape[1], "there is no channel, or no axis to normalize")
    return scaled(_standardized(x, x.shape[1], epsilon), *_per_channel(x, scale, bias))


@meaning("GroupNormalization")
def group_normalization(
    x: Value,
    scale: Value,
    bias: Value,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
    opset: int,
) -> Value:
    defined(x.rank >= 3, "there is no axis after the channels")
    defined(x.size, "the spec's function body cannot reshape an empty tensor")
    require(num_groups > 0 and x.shape[1] % num_groups == 0, "num_groups must divide the channels")
    if opset < 21:
        require(scale.shape == bias.shape == (num_groups,), "there must be one element for each group")
        scale, bias = (each.map(lambda a: a.repeat(x.shape[1] // num_groups)) for each in (scale, bias))
    work = stashed(x, stash_type) if opset >= 21 else x
    return scaled(cast(_standardized(work, num_groups, epsilon), x.dtype), *_per_channel(x, scale, bias))


@meaning("BatchNormalization")
def batch_normalization(
    x: Value,
    scale: Value,
    bias: Value,
    input_mean: Value,
    input_var: Value,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
    spatial: int = 1,
    *,
    opset: int,
    outputs: int,
) -> list[Value]:
    if not spatial:
        raise NoReference("BatchNormalization with spatial=0")
    defined(opset >= 14 or outputs == 1, "the spec gives no formula for training mode before opset 14")
    require(x.rank and outputs == (3 if training_mode else 1), "training mode has 3 outputs, inference has 1")
    require(scale.dtype == bias.dtype and input_mean.dtype == input_var.dtype, "the operands differ in type")
    require(opset >= 15 or scale.dtype == x.dtype, "scale differs in type from X")
    require(opset >= 14 or input_mean.dtype == x.dtype, "the mean differs in type from X")
    # The spec does not say in which of the three types the arithmetic is done.
    dtype = min(x.dtype, scale.dtype, input_mean.dtype, key=lambda each: each.itemsize)
    work = cast(x, dtype)
    vectors = _per_channel(x, scale, bias, input_mean, input_var)
    scale, bias, centre, variance = (cast(each, dtype) for each in vectors)
    running = []
    if training_mode:
        current = moments(work.unless(np.isinf(work.data)), (0, *range(2, x.rank)), stable=True)
        kept = work.constant(momentum)
        for old, new in zip((centre, variance), current):
            running.append(cast(old * kept + new * (1 - kept), input_mean.dtype).reshape(input_mean.shape))
        centre, variance = current
    # Nearly every compiler folds the formula into one multiplication and one addition.
    factor = scale / sqrt(variance + epsilon)
    y = widest((work - centre) * factor + bias, work * factor + (bias - centre * factor))
    return [cast(y.unless(~np.isfinite(centre.data + factor.data)), x.dtype), *running]


@meaning("LpNormalization")
def lp_normalization(x: Value, axis: int = -1, p: int = 2) -> Value:
    require(p in (1, 2), "p is 1 or 2")
    axes = (axis_of(axis, x.rank),)
    # A kernel may first divide by the largest element, which rounds even whole numbers.
    work = _inexact(x, ulps=2)
    norm = total(abs(work), axes) if p == 1 else l2(work, axes)
    result = (x / norm).unless(~np.isfinite(norm.data))
    zero = ((x.data == 0) & (x.err == 0)).all(axes, keepdims=True)
    return result.map(lambda a: np.where(zero, 0, a))


@meaning("MeanVarianceNormalization")
def mean_variance_normalization(
    x: Value, axes: Sequence[int] = (0, 2, 3), epsilon: float = 1e-9, *, opset: int
) -> Value:
    stable = opset >= 29
    work = cast(x, FLOAT32) if stable and x.dtype in HALVES else x
    centre, variance = moments(work, axes_of(axes, x.rank) or tuple(range(x.rank)), stable=stable)
    return cast((work - centre) / ((root if stable else sqrt)(variance) + epsilon), x.dtype)
