"""Resize."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from corpus.dtypes import BOOL, FLOAT32, DType
from corpus.graph import Array
from oracles import bounds
from oracles.operators.interpolation import CUBIC_A, Taps, along, masked, position, short, taps
from oracles.operators.reductions import total
from oracles.registry import affordable, axes_of, ints, meaning, unknown
from oracles.value import NoReference, Value, defined, format_of, require, rounded

CROP = "tf_crop_and_resize"
_INSET_ULPS = 16  # a millionth of a pixel, once it is rounded in float32
ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda at: np.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: np.floor(at + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


def transformations(opset: int) -> list[str]:
    passing = ["tf_half_pixel_for_nn"] * (opset < 13) + ["half_pixel_symmetric"] * (opset >= 19)
    return ["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel", CROP, *passing]


class _Axis(NamedTuple):
    size: int
    resized: int
    scale: float
    start: float = 0
    end: float = 1


def _by_scales(sizes: list[int], scales: Value) -> list[_Axis]:
    require(scales.shape == (len(sizes),), "there must be one scale for each axis")
    require(((scales.exact() > 0) & (scales.data < np.inf)).all(), "a scale must be positive")
    axes = [_Axis(size, math.floor(size * scale), scale) for size, scale in zip(sizes, scales.data.tolist())]
    agreed = all(math.floor(np.float32(a.size * a.scale)) == a.resized for a in axes)
    defined(agreed, "the output's size depends on the precision of a product")
    return axes


def _by_sizes(sizes: list[int], wanted: list[int], policy: str) -> list[_Axis]:
    require(len(wanted) == len(sizes) and min(wanted) >= 0, "there must be one size for each axis")
    if policy == "stretch":
        return [_Axis(size, new, new / size if size else 1) for size, new in zip(sizes, wanted)]
    require(policy in ("not_larger", "not_smaller"), "unknown keep_aspect_ratio_policy")
    defined(all(sizes), "an empty axis has no aspect ratio")
    scale = (min if policy == "not_larger" else max)(new / size for size, new in zip(sizes, wanted))
    halfway = any(abs(size * scale % 1 - 0.5) < size * scale * 1e-6 for size in sizes)
    defined(short(scale) or not halfway, "the output's size depends on the precision of a product")
    return [_Axis(size, math.floor(size * scale + 0.5), scale) for size in sizes]


def _by_either(old: list[int], scales: Value | None, sizes: Value | None, policy: str) -> list[_Axis]:
    if sizes is not None:
        require(scales is None or not scales.size, "scales and sizes exclude each other")
        return _by_sizes(old, ints(sizes), policy)
    if scales is None:
        raise ValueError("either scales or sizes is needed")
    defined(policy == "stretch", "shape inference refuses a policy beside scales")
    return _by_scales(old, scales)


def _positions(axis: _Axis, transformation: str, precision: Sequence[DType]) -> Value:
    """Where each element of the output lies in the input."""
    size, resized, scale, start, end = axis
    x = np.arange(resized, dtype=float)
    if transformation in ("align_corners", CROP):
        span = (end - start) * (size - 1)
        step = span / max(resized - 1, 1)
        at = start * (size - 1) + (x * step if resized > 1 else x + span / 2)
        exact = short([start, end]).all() & (short(step) | (x == 0))
        found = position(at, (abs(start) + abs(end)) * (size - 1), precision, exact)
        return found.unless(transformation != CROP and resized == 1 and size > 1)  # 0 / 0
    if transformation == "pytorch_half_pixel" and resized == 1:
        return position(x, 0, precision)
    exact = short([scale, 1 / scale]).all()
    if transformation == "asymmetric":
        # Exact also where dividing and multiplying by the reciprocal agree, in either precision.
        at = x / scale
        same = (x * (1 / scale) == at) & (x.astype(FLOAT32) * np.float32(1 / scale) == at)
        return position(at, at, precision, exact | (short(scale) & short(at) & same))
    at = (x + 0.5) / scale
    if transformation == "half_pixel_symmetric":
        offset = size / 2 * (1 - resized / (size * scale))
        return position(offset + at - 0.5, at + size, precision, exact & (offset == 0))
    return position(at if transformation == "tf_half_pixel_for_nn" else at - 0.5, at + 0.5, precision, exact)


def _nearest(x: Value, axis: int, at: Value, nearest_mode: str, exclude_outside: int) -> Value:
    def pick(where: Array) -> Array:
        index = ROUNDINGS[nearest_mode](where)
        return index if exclude_outside else index.clip(0, x.shape[axis] - 1)

    index = bounds.stepped(pick, at)
    undecided = index.undecided | (index.data < 0) | (index.data >= x.shape[axis])
    y = x.map(lambda a: a.take(index.data.astype(np.intp), axis, mode="clip"))
    return y.unless(_lengthwise(undecided, axis, x.rank))


def _tainted(x: Value) -> Value:
    """The text calls every mode a weighted average, so a neighbour of weight 0 may spread its NaN."""
    near = ~np.isfinite(x.data + x.err)
    for axis, size in enumerate(x.shape):
        near = np.any([near.take(np.arange(size) + step, axis, mode="clip") for step in (-1, 0, 1)], axis=0)
    return x.unless(near)


def _lengthwise(vector: Array, axis: int, rank: int) -> Array:
    return vector.reshape(-1, *[1] * (rank - axis - 1))


def _normalized(around: Taps, size: int, exclude_outside: int) -> Taps:
    at, weight = around
    if exclude_outside:
        weight = masked(weight, (at >= 0) & (at < size))
    return Taps(at, weight / total(weight, (1,)))


def _cropped(axes: list[_Axis], roi: Value | None, by_scales: bool) -> list[_Axis]:
    if roi is None or roi.shape != (2 * len(axes),):
        raise ValueError("roi must have a start and an end for each axis")
    ends = roi.exact().reshape(2, -1).T.tolist()
    defined(np.isfinite(roi.data).all(), "roi is not finite")
    axes = [axis._replace(start=start, end=end) for axis, (start, end) in zip(axes, ends)]
    if by_scales:
        agreed = all(math.floor(a.size * (a.end - a.start) * a.scale) == a.resized for a in axes)
        defined(agreed, "the text scales the output by roi, and shape inference does not")
    return axes


@meaning("Resize")
def resize(
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    mode: str = "nearest",
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    cubic_coeff_a: float = CUBIC_A,
    exclude_outside: int = 0,
    extrapolation_value: float = 0,
    antialias: int = 0,
    axes: Sequence[int] | None = None,
    keep_aspect_ratio_policy: str = "stretch",
    *,
    opset: int,
) -> Value:
    if opset < 11:
        raise NoReference("Resize before opset 11, which does not say where it samples")
    transformation = coordinate_transformation_mode
    known = transformation in transformations(opset) and nearest_mode in ROUNDINGS
    require(known and mode in ("nearest", "linear", "cubic"), "unknown mode")
    require({exclude_outside, antialias} <= {0, 1}, "a flag is 0 or 1")
    defined(x.dtype != BOOL or mode == "nearest", "the spec defines no arithmetic on booleans")
    defined(not antialias or mode != "nearest", "antialias has no meaning for nearest")
    defined(x.rank, "a scalar has no axis to resize")
    chosen = range(x.rank) if axes is None else axes_of(axes, x.rank)
    old = [x.shape[axis] for axis in chosen]
    plans = _by_either(old, scales, sizes, keep_aspect_ratio_policy)
    defined(all((a.size > 0) == (a.resized > 0) for a in plans), "an axis is resized to or from nothing")
    defined(roi is None or roi.size in (0, 2 * len(plans)), "roi has the wrong length, used or not")
    precision = [FLOAT32]
    if transformation == CROP:
        plans = _cropped(plans, roi, sizes is None)
        precision += [roi.dtype] if roi else []
    stated = opset >= 19 and (sizes is not None or transformation == "half_pixel_symmetric")
    uses_scale = antialias or transformation not in ("align_corners", CROP)
    whole = all(math.isclose(a.size * a.scale, a.resized, rel_tol=2e-7) for a in plans)
    planned = dict(zip(chosen, plans))
    plans = [planned.get(axis, _Axis(size, size, 1)) for axis, size in enumerate(x.shape)]
    affordable(*(plan.resized for plan in plans))
    if transformation == "tf_half_pixel_for_nn":
        stays = nearest_mode.endswith("floor") or all(a.scale != 1 or a.size == 1 for a in plans)
        defined(mode == "nearest" and stays, "the formula would shift the axes that are not resized too")
    # The text takes the ratio of the lengths as the scale, and the node tests take the given one.
    # Nor does the spec say how a weighted average becomes an integer.
    only_shape = (uses_scale and not stated and not whole) or not (x.is_float or mode == "nearest")
    if only_shape or not x.size:
        return unknown([plan.resized for plan in plans], x.dtype)
    positions = [_positions(plan, transformation, precision) for plan in plans]
    if mode == "nearest":
        y = _by_nearest(x, positions, nearest_mode, exclude_outside)
    else:
        stretches = [max(1, 1 / plan.scale) if antialias else 1 for plan in plans]
        cubic_a = cubic_coeff_a if mode == "cubic" else None
        y = _by_filter(x, positions, stretches, cubic_a, exclude_outside, antialias)
    return _filled(y, x, positions, extrapolation_value, mode != "nearest") if transformation == CROP else y


def _stays(at: Value, size: int) -> bool:
    return np.array_equal(at.data, np.arange(size)) and not at.err.any()


def _by_nearest(x: Value, positions: list[Value], nearest_mode: str, exclude_outside: int) -> Value:
    y = _tainted(x) if x.is_float and not np.isfinite(x.data + x.err).all() else x
    for axis, at in enumerate(positions):
        y = y if _stays(at, x.shape[axis]) else _nearest(y, axis, at, nearest_mode, exclude_outside)
    return y


def _held_inside(at: Value, size: int, dtype: DType) -> Value:
    """A linear kernel may stop just short of the last element, so that its upper neighbour always exists."""
    inset = _INSET_ULPS * min(format_of(dtype).ulp, format_of(FLOAT32).ulp)
    is_held = (at.high >= size - 1) & (size > 1)
    return Value(np.where(is_held, at.data.clip(max=size - 1), at.data), at.err + is_held * inset, at.dtype)


def _by_filter(
    x: Value,
    positions: list[Value],
    stretches: list[float],
    cubic_a: float | None,
    exclude: int,
    antialias: int,
) -> Value:
    """Kernels also filter an axis that keeps its size, so a weight of 0 may be inexact or meet infinity."""
    y, finite = x, np.isfinite(x.data + x.err).all()
    for axis, (at, size) in enumerate(zip(positions, x.shape)):
        if not (finite and axis < min(2, x.rank - 2) and _stays(at, size)):
            at = _held_inside(at, size, x.dtype) if cubic_a is None and not antialias else at
            around = taps(at, x.dtype, cubic_a, stretches[axis])
            y = along(y, axis, _normalized(around, size, exclude) if antialias or exclude else around)
    return y


def _filled(y: Value, x: Value, positions: list[Value], number: float, filters: bool) -> Value:
    """Puts the extrapolation value `number` wherever a position lies outside the input."""
    outside = Value(False, 0, BOOL)
    for axis, (at, size) in enumerate(zip(positions, x.shape)):
        side = bounds.stepped(partial(_side, size), at).map(partial(_lengthwise, axis=axis, rank=x.rank))
        outside = Value(outside.data | (side.data != 0), outside.err + side.err, BOOL)
    fill = bounds.cast(Value.of(np.float32(number)), x.dtype)
    if not fill.is_float:  # the spec does not say how a float that the type cannot hold is converted
        fill = fill.unless(fill.data != number)
    if filters:  # a kernel that takes one axis at a time filters what it has filled in
        fill = rounded(x.dtype, fill.data, fill.err, ulps=bounds.KERNEL_ULPS * x.rank)
    return bounds.select(outside, fill, y)


def _side(size: int, at: Array) -> Array:
    """-1 before the first element, 1 after the last, and 0 between them."""
    return (at > size - 1) * 1 - (at < 0)
