"""Operators that read an image at computed points: GridSample, AffineGrid, RoiAlign and DeformConv."""

import math
from typing import Any

import numpy as np

from corpus.dtypes import BOOL, FLOAT32, DType
from corpus.graph import Array
from oracles import bounds
from oracles.operators.convolution import conv
from oracles.operators.interpolation import CUBIC_A, Taps, along, at_points, gathered, position, short, taps
from oracles.operators.reductions import largest, mean
from oracles.operators.windows import Windows, axes_from, slid, spatial
from oracles.registry import ints, meaning, unknown
from oracles.value import Value, defined, format_of, require, same_type


def grid_modes(opset: int) -> tuple[str, str, str]:
    return ("linear", "nearest", "cubic") if opset >= 20 else ("bilinear", "nearest", "bicubic")


def _padded(index: Array, size: int, padding_mode: str, align_corners: int) -> Array:
    """Maps indices into the image by the padding mode. With zero padding, an index may stay just outside."""
    if padding_mode == "zeros":
        return index.clip(-1, size)
    if padding_mode == "border" or size == 1:
        return index.clip(0, size - 1)
    period = 2 * (size - align_corners)
    index = index % period
    return np.where(index < size, index, period - index - 1 + align_corners)


def _nearest(x: Value, points: list[Value], padding_mode: str, align_corners: int, opset: int) -> Value:
    indices, outside, undecided = [], np.zeros((), bool), np.zeros((), bool)
    for at, size in zip(points, x.shape[2:]):
        index, low, high = (
            _padded(each.astype(np.intp), size, padding_mode, align_corners)
            for each in (np.rint(at.data), np.ceil(at.low - 0.5), np.floor(at.high + 0.5))
        )
        # Opset 20 rounds halves to even, but does not say whether before or after a reflection.
        settled = (at.err == 0) & (opset >= 20)
        if padding_mode == "reflection":
            settled &= (at.data >= 0) & (at.data <= size - 1)
        undecided = undecided | at.undecided | ((low != high) & ~settled)
        outside = outside | (index < 0) | (index >= size)
        indices.append(index)
    y = gathered(x, indices)
    if x.is_float:  # a kernel may multiply by a mask
        y = y.unless(np.expand_dims(outside, 1) & ~np.isfinite(y.data))
    else:  # integers pass through floating point
        y = y.unless(np.abs(y.data.astype(float)) > 2**24)
    zeroed = y.map(lambda a: np.where(np.expand_dims(outside, 1), np.zeros_like(a), a))
    return zeroed.unless(y.undecided | np.expand_dims(undecided, 1))


@meaning("GridSample")
def grid_sample(
    x: Value, grid: Value, mode: str = "", padding_mode: str = "zeros", align_corners: int = 0, *, opset: int
) -> Value:
    sizes = spatial(x)
    require(mode in ("", *grid_modes(opset)), "unknown mode")
    require(padding_mode in ("zeros", "border", "reflection") and align_corners in (0, 1), "unknown mode")
    require(x.rank == 4 or opset >= 20, "GridSample takes rank 4 before opset 20")
    fits = grid.rank == x.rank and grid.shape[0] == x.shape[0] and grid.shape[-1] == len(sizes)
    require(fits, "the grid does not fit the input")
    defined(x.dtype != BOOL or mode == "nearest", "the spec defines no arithmetic on booleans")
    shape = x.shape[:2] + grid.shape[1:-1]
    if not x.is_float and mode != "nearest":  # the last digit of a float decides the integer
        return unknown(shape, x.dtype)
    grid = grid.reshape(x.shape[0], math.prod(shape[2:]), len(sizes))[..., ::-1]
    precision = [grid.dtype, x.dtype if x.is_float else FLOAT32]
    points = []
    for axis, size in enumerate(sizes):
        unit, half = grid[..., axis], (size - align_corners) / 2
        scale = (np.abs(unit.data) + 1) * size / 2 + 1
        at = unit.data * half + (size - 1) / 2
        points.append(position(at, scale, precision, short(unit.data), unit.err * half))
    if mode == "nearest":
        return _nearest(x, points, padding_mode, align_corners, opset).reshape(shape)
    cubic = mode.endswith("cubic")
    arounds = [taps(at, x.dtype, CUBIC_A if cubic else None) for at in points]
    padded = [Taps(_padded(at, n, padding_mode, align_corners), w) for (at, w), n in zip(arounds, sizes)]
    y = at_points(x, padded)
    if padding_mode != "zeros":  # either the point is moved into the image, or each of its taps
        moved = [(at.low < 0) | (at.high > size - 1) for at, size in zip(points, sizes)]
        special = (x.undecided | ~np.isfinite(x.data)).any(tuple(range(2, x.rank)))
        y = y.unless(np.expand_dims(np.any(moved, 0), 1) & np.expand_dims(special, -1))
    if cubic and padding_mode == "border":
        y = y.unless(np.expand_dims((np.abs(grid.data) + grid.err > 1).any(-1), 1))
    return y.reshape(shape)


@meaning("AffineGrid")
def affine_grid(theta: Value, size: Value, align_corners: int = 0) -> Value:
    require(size.shape in ((4,), (5,)) and align_corners in (0, 1), "AffineGrid takes 2 or 3 spatial axes")
    batch, channels, *sizes = ints(size)
    rank = len(sizes)
    require(theta.shape == (batch, rank, rank + 1) and channels >= 0, "theta does not fit the size")
    defined(min(sizes) > align_corners, "an axis is empty, or its one pixel lies at both corners")
    lines = [(2 * np.arange(n) + 1 - n) / (n - align_corners) for n in sizes]
    base = np.stack([*np.meshgrid(*lines, indexing="ij")[::-1], np.ones(sizes)], -1).reshape(-1, rank + 1)
    # The function body steps along each axis with a Range, in float32.
    drift = np.array([*sizes[::-1], 0]) * format_of(FLOAT32).ulp
    points = Value(base, drift + 2 * max(format_of(each).ulp for each in (theta.dtype, FLOAT32)), theta.dtype)
    return bounds.products(np.matmul, points, theta.transpose(0, 2, 1), rank + 1).reshape(batch, *sizes, rank)


def _samples(ends: Value, scale: float, shift: float, bins: int, count: int, size: int) -> Value:
    """The positions along one axis of a region, as [bins, samples in each]."""
    precision: list[DType] = [ends.dtype, FLOAT32]
    exact = short([*ends.data, scale]).all()
    reach, err = np.abs(ends.data).sum() * abs(scale) + 1, ends.err.sum() * abs(scale)
    length = position((ends.data[1] - ends.data[0]) * scale, reach, precision, exact, err)
    # Without the shift, implementations widen a region to one pixel. The spec does not.
    defined(length.low > 0 if shift else length.low >= 1, "a region is reversed, empty or under one pixel")
    if not count:
        loose = 0 if math.frexp(bins)[0] == 0.5 else 2 * format_of(FLOAT32).ulp
        count = math.ceil(length.low / bins * (1 - loose))
        defined(count == math.ceil(length.high / bins * (1 + loose)), "rounding sets the number of samples")
    defined(count <= 4 * size + 8, "a region is far larger than the image")
    at = ends.data[0] * scale - shift + (np.arange(bins * count) + 0.5) * length.data / (bins * count)
    found = position(at, reach, precision, err=err)
    return found.unless((found.low <= -1) | (found.high >= size)).reshape(bins, count)


@meaning("RoiAlign")
def roi_align(
    x: Value,
    rois: Value,
    batch_indices: Value,
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1,
    coordinate_transformation_mode: str = "half_pixel",
    *,
    opset: int,
) -> Value:
    images, bins = ints(batch_indices), (output_height, output_width)
    require(len(spatial(x)) == 2 and rois.shape == (len(images), 4), "the regions do not fit the input")
    same_type(x, rois)
    require(all(0 <= image < x.shape[0] for image in images), "a batch index is out of range")
    require(min(bins) > 0 and sampling_ratio >= 0, "an attribute is out of range")
    known = coordinate_transformation_mode in ("half_pixel", "output_half_pixel")
    require(known and mode in ("avg", "max"), "unknown mode")
    shift = 0.5 if opset >= 16 and coordinate_transformation_mode == "half_pixel" else 0
    defined(not shift or spatial_scale == 1, "the text does not say whether the shift is scaled too")
    y = Value(np.zeros((len(images), x.shape[1], *bins)), 0, x.dtype)
    for number, image in enumerate(images):
        region, points = x[image], []
        for axis in (1, 2):
            ends, size = rois[number, 2 - axis :: 2], x.shape[axis + 1]
            points.append(_samples(ends, spatial_scale, shift, bins[axis - 1], sampling_ratio, size))
            region = along(region, axis, taps(points[-1].reshape(-1), x.dtype))
        region = region.reshape(-1, *points[0].shape, *points[1].shape)
        if mode == "avg":
            pooled = mean(region, (2, 4))
        else:
            # The text takes the largest sample, and the node test the largest weighted corner of a sample.
            rows, columns = ((at.data % 1 != 0).any(1) for at in points)
            pooled = largest(region, (2, 4))
            pooled = pooled.unless((pooled.data < 0) | (rows[:, None] | columns)[:, None, :, None])
        y.data[number], y.err[number] = pooled.data[:, :, 0, :, 0], pooled.err[:, :, 0, :, 0]
    return y


@meaning("DeformConv")
def deform_conv(
    x: Value,
    w: Value,
    offset: Value,
    b: Value | None = None,
    mask: Value | None = None,
    group: int = 1,
    offset_group: int = 1,
    kernel_shape: list[int] | None = None,
    **attrs: Any,
) -> Value:
    require(kernel_shape is None or tuple(kernel_shape) == w.shape[2:], "kernel_shape is not the weights'")
    windows = Windows([slid(axis) for axis in axes_from(spatial(x), w.shape[2:], **attrs)])
    (batch, channels), rank, places = x.shape[:2], x.rank - 2, math.prod(windows.shape)
    require(offset_group > 0 and channels % offset_group == 0, "the channels do not fit offset_group")
    fits = offset.shape == (batch, offset_group * windows.taps * rank, *windows.shape)
    require(fits, "offset does not fit")
    require(offset.dtype == x.dtype and w.shape[1] * group == channels, "the operands do not fit")
    images, depth = batch * offset_group, channels // offset_group
    offset = offset.reshape(images, windows.taps, rank, places)
    tap, window = np.indices(w.shape[2:]).reshape(rank, -1, 1), np.indices(windows.shape).reshape(rank, -1)
    arounds = []
    for i, axis in enumerate(windows.axes):
        base, moved = axis.positions()[tap[i], window[i]], offset[:, :, i]
        scale = np.abs(base) + axis.before + np.abs(moved.data) + 1
        at = position(base + moved.data, scale, [x.dtype], short(moved.data), moved.err)
        # Within a pixel of an edge without padding, the text gives zero and the node tests interpolate.
        first = (at.high > -1) & (at.low < 0) & (axis.before == 0)
        last = (at.high > axis.size - 1) & (at.low < axis.size) & (axis.after == 0)
        arounds.append(taps(at.unless(first | last).reshape(images, windows.taps * places), x.dtype))
    columns = at_points(x.reshape(images, depth, *windows.sizes), arounds)
    if mask is not None:
        fits = mask.shape == (batch, offset_group * windows.taps, *windows.shape) and mask.dtype == x.dtype
        require(fits, "the mask does not fit")
        columns = columns * mask.reshape(images, 1, windows.taps * places)
    columns = columns.reshape(batch, channels * windows.taps, places)
    y = conv(columns, w.reshape(w.shape[0], w.shape[1] * windows.taps, 1), b, group)
    return y.reshape(batch, w.shape[0], *windows.shape)
