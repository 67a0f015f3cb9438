"""Operators that rearrange, cut, extend or create a tensor."""

import math
from typing import Any

import numpy as np

from corpus.dtypes import BOOL, INT64, limits
from corpus.graph import Array
from oracles.bounds import moved, select
from oracles.registry import Ints, affordable, axes_of, axis_of, ints, meaning, scalar
from oracles.value import NoReference, Value, defined, format_of, require, rounded, same_type

meaning("Identity")(lambda x: x)
meaning("Size")(lambda x: Value.of(np.int64(x.size)))


@meaning("Constant")
def constant(**attributes: Any) -> Value:
    require(len(attributes) == 1, "Constant has one attribute")
    ((name, value),) = attributes.items()
    if name == "value":
        return Value.of(value)
    if name not in ("value_int", "value_ints", "value_float", "value_floats"):
        raise NoReference(f"Constant with {name}")
    return Value.of(np.array(value, np.int64 if "int" in name else np.float32))


@meaning("ConstantOfShape")
def constant_of_shape(shape: Value, value: Array | None = None) -> Value:
    value = np.zeros(1, np.float32) if value is None else value
    require(value.shape == (1,), "the value has one element")
    affordable(*ints(shape))
    return Value.of(np.full(ints(shape), value[0]))


@meaning("Range")
def range_(start: Value, limit: Value, delta: Value, stash_type: int = 1) -> Value:
    same_type(start, limit, delta)
    first, end, step = scalar(start), scalar(limit), scalar(delta)
    defined(step != 0 and math.isfinite(first + end + step), "the length of the range")
    affordable((end - first) / step, 16)  # Python's own integers are slow
    if not start.is_float:
        defined(abs(end - first) + abs(step) <= limits(start.dtype).max, "the length overflows")
        return Value.of(np.array(range(first, end, step), start.dtype))
    ulp, _, _, small = format_of(start.dtype)
    exact = all(number * 4 % 1 == 0 and abs(number) * 4 <= small for number in (first, end, step))
    steps = (end - first) / step
    slack = 4 * ulp * (abs(first) + abs(end)) / abs(step)
    defined(exact or math.ceil(steps - slack) == math.ceil(steps + slack), "the length depends on rounding")
    index = np.arange(max(math.ceil(steps), 0))
    scale = abs(first) + index * abs(step)  # a kernel may add the step again and again
    return rounded(start.dtype, first + index * step, 0, ulps=index + 1, scale=scale, exact=exact)


@meaning("Shape")
def shape_(x: Value, start: int = 0, end: int | None = None) -> Value:
    return Value.of(np.array(x.shape[start:end], INT64))


@meaning("Reshape")
def reshape(x: Value, shape: Value, allowzero: int = 0) -> Value:
    dims = ints(shape)
    require(all(dim >= -1 for dim in dims), "a dimension is below -1")
    if not allowzero:
        require(0 not in dims[x.rank :], "a 0 copies a dimension that the input does not have")
        dims = [x.shape[i] if dim == 0 else dim for i, dim in enumerate(dims)]
    require(not (-1 in dims and 0 in dims), "-1 beside a dimension of 0 is ambiguous")
    return x.reshape(dims)


@meaning("Flatten")
def flatten(x: Value, axis: int = 1) -> Value:
    require(-x.rank <= axis <= x.rank, "the axis is out of range")
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


@meaning("Squeeze")
def squeeze(x: Value, axes: Ints | None = None) -> Value:
    chosen = None if axes is None else axes_of(axes, x.rank)
    defined(chosen != () or 1 not in x.shape, "an empty list of axes may mean all or none")
    return x.map(lambda a: a.squeeze(chosen))


@meaning("Unsqueeze")
def unsqueeze(x: Value, axes: Ints) -> Value:
    if isinstance(axes, Value) and axes.rank == 0:  # exporters write this, and shape inference takes it
        axes = axes.reshape(1)
    chosen = axes_of(axes, x.rank + len(ints(axes)))
    return x.map(lambda a: np.expand_dims(a, chosen))


@meaning("Transpose")
def transpose(x: Value, perm: list[int] | None = None) -> Value:
    require(perm is None or sorted(perm) == list(range(x.rank)), "perm is not a permutation")
    return x.transpose(perm)


@meaning("Expand")
def expand(x: Value, shape: Value) -> Value:
    target = np.broadcast_shapes(x.shape, tuple(ints(shape)))
    affordable(*target)
    return x.map(lambda a: np.broadcast_to(a, target))


@meaning("Tile")
def tile(x: Value, repeats: Value) -> Value:
    counts = ints(repeats)
    require(len(counts) == x.rank and min(counts, default=0) >= 0, "one count from 0 up for each axis")
    affordable(x.size, *counts)
    return x.map(lambda a: np.tile(a, counts))


@meaning("Concat")
def concat(*operands: Value, axis: int) -> Value:
    axis = axis_of(axis, operands[0].rank)
    return moved(lambda *arrays: np.concatenate(arrays, axis), *operands)


@meaning("Split")
def split_(
    x: Value,
    split: Ints | None = None,
    axis: int = 0,
    num_outputs: int | None = None,
    *,
    opset: int,
    outputs: int,
) -> list[Value]:
    axis = axis_of(axis, x.rank)
    length = x.shape[axis]
    require(opset < 18 or (split is None) != (num_outputs is None), "give either split or num_outputs")
    require(num_outputs in (None, outputs), "num_outputs is not the number of outputs")
    if split is not None:
        sizes = ints(split)
    elif length % outputs == 0:
        defined(length or opset < 18, "the chunks of an empty axis")
        sizes = [length // outputs] * outputs
    else:
        require(opset >= 18, "the axis does not divide evenly")
        chunk = length // outputs + 1
        sizes = [chunk] * (outputs - 1) + [length - chunk * (outputs - 1)]
        defined(sizes[-1] > 0, "nothing is left for the last chunk")
    require(len(sizes) == outputs and sum(sizes) == length and min(sizes) >= 0, "the sizes do not fit")
    ends = np.cumsum(sizes)
    return [x[(slice(None),) * axis + (slice(end - size, end),)] for size, end in zip(sizes, ends)]


@meaning("Slice")
def slice_(
    x: Value, starts: Ints, ends: Ints, axes: Ints | None = None, steps: Ints | None = None, *, opset: int
) -> Value:
    """Not Python's slicing: going backward, a start before the first element is clamped to it."""
    starts, ends = ints(starts), ints(ends)
    chosen = axes_of(range(len(starts)) if axes is None else axes, x.rank)
    steps = [1] * len(starts) if steps is None else ints(steps)
    require(len(starts) == len(ends) == len(chosen) == len(steps), "the lists differ in length")
    defined(len(starts) == x.rank or axes is not None, "without axes, the spec expects a start for each")
    defined(starts, "slicing no axis at all")
    index = [slice(None)] * x.rank
    for axis, start, end, step in zip(chosen, starts, ends, steps):
        require(step, "a step is 0")
        size = x.shape[axis]
        start, end = (each + size if each < 0 else each for each in (start, end))
        if step > 0:
            index[axis] = slice(max(start, 0), max(end, 0), step)
        else:
            defined(opset >= 13 or start >= 0 or end >= 0 or not size, "the older text clamps as NumPy does")
            index[axis] = slice(max(start, 0), end if end >= 0 else None, step)
    return x[tuple(index)]


@meaning("Pad")
def pad(
    x: Value,
    pads: Ints,
    constant_value: Value | None = None,
    axes: Value | None = None,
    mode: str = "constant",
    value: float = 0.0,
    *,
    opset: int,
) -> Value:
    """`value` is what `constant_value` replaced in opset 11."""
    require(mode in ("constant", "reflect", "edge") or (mode == "wrap" and opset >= 19), "unknown mode")
    chosen = tuple(range(x.rank)) if axes is None else axes_of(axes, x.rank)
    amounts = ints(pads)
    require(len(amounts) == 2 * len(chosen), "two pads for each axis")
    defined(chosen, "padding no axis at all")
    widths, keep = [(0, 0)] * x.rank, [slice(None)] * x.rank
    for axis, before, after in zip(chosen, amounts, amounts[len(chosen) :]):
        cut_before, cut_after = max(-before, 0), max(-after, 0)
        left = x.shape[axis] - cut_before - cut_after
        defined(left >= 0, "more is removed than there is")
        widths[axis], keep[axis] = (max(before, 0), max(after, 0)), slice(cut_before, cut_before + left)
        if mode != "constant" and max(before, after) > 0:
            defined(left, "there is nothing to copy")
            # The spec had an example of this until opset 18, but ONNX's own evaluator now refuses it.
            defined(mode != "reflect" or max(before, after) < left, "a reflection longer than the axis")
    original, x = x.shape, x[tuple(keep)]
    affordable(*(size + sum(width) for size, width in zip(x.shape, widths)))
    fill = x.constant(value) if constant_value is None else constant_value
    require(fill.size == 1 and fill.rank <= 1, "constant_value is a scalar")
    if mode == "constant" or not x.size:
        inside = Value(np.pad(np.ones(x.shape, bool), widths), 0, BOOL)
        return select(inside, x.map(lambda a: np.pad(a, widths)), fill.reshape(()))
    result = x.map(lambda a: np.pad(a, widths, mode))  # type: ignore[call-overload]
    for axis, (size, kept, width) in enumerate(zip(original, keep, widths)):
        if x.shape[axis] < size and any(width):
            differs = _order_matters(size, kept, width, mode)
            result = result.unless(differs.reshape(-1, *[1] * (x.rank - axis - 1)))
    return result


def _order_matters(size: int, kept: slice, width: tuple[int, int], mode: Any) -> Any:
    """Where one end of an axis is cut and the other padded, the text does not say which comes first."""
    cut_first = np.pad(np.arange(size)[kept], width, mode)
    return cut_first != np.pad(np.arange(size), width, mode)[kept.start :][: len(cut_first)]


@meaning("Dropout")
def dropout(
    x: Value, ratio: Any = None, training_mode: Value | None = None, seed: int = 0, *, opset: int
) -> list[Value]:
    rate = scalar(ratio) if isinstance(ratio, Value) else 0.5 if ratio is None else ratio
    require(0 <= rate < 1, "the ratio is in [0, 1)")
    if training_mode is not None and scalar(training_mode) and rate:
        raise NoReference("Dropout in training mode, which is random")
    return [x, Value(np.ones(x.shape, bool), 0 if opset >= 12 else np.inf, BOOL)]
