"""Convolutions, and Col2Im."""

import math
from typing import Any

import numpy as np

from corpus.dtypes import BOOL
from corpus.graph import Array
from oracles.bounds import Contraction, products, summed
from oracles.operators import quantization
from oracles.operators.matrices import with_bias
from oracles.operators.windows import Axis, Steps, Windows, axes_from, per_axis, slid, spatial
from oracles.registry import ints, meaning
from oracles.value import Value, defined, require


def _axes(x: Value, w: Value, kernel_shape: Steps = None, **attrs: Any) -> list[Axis]:
    require(w.rank == x.rank, "the input and the weights differ in rank")
    require(kernel_shape is None or tuple(kernel_shape) == w.shape[2:], "kernel_shape is not the weights'")
    defined(w.size, "the weights are empty")
    return axes_from(spatial(x), w.shape[2:], **attrs)


def _any_special(x: Value) -> Array:
    """For each position on the first axis, whether an element there is undecided or not finite."""
    return np.asarray((x.undecided | ~np.isfinite(x.data)).reshape(x.shape[0], -1).any(1))


def _filtered(
    contract: Contraction, x: Value, w: Value, b: Value | None, terms: int, dilations: Steps
) -> Value:
    """Convolves `x` with `w`, which has one filter for each output channel, and adds the bias."""
    y = products(contract, x, w, terms)
    channels = (-1, *[1] * (y.rank - 2))
    # Kernels either skip the padding or multiply it, which differs for a weight that is not finite.
    if w.is_float and (special := _any_special(w)).any():
        y = y.unless(special.reshape(channels))
    # Some kernels fill the holes of a dilated filter with zeros, and multiply the input by those.
    if w.is_float and x.size and max(dilations or [1]) > 1:
        y = y.unless(_any_special(x).reshape(*channels, 1))
    if b is None:
        return y
    require(b.dtype == y.dtype, "the bias differs in type")
    require(b.shape == y.shape[1:2], "there must be one value for each output channel")
    return with_bias(y, b.reshape(channels), terms)


@meaning("Conv")
def conv(
    x: Value, w: Value, b: Value | None = None, group: int = 1, auto_pad: str = "NOTSET", **attrs: Any
) -> Value:
    windows = Windows([slid(axis, auto_pad) for axis in _axes(x, w, auto_pad=auto_pad, **attrs)])
    fits = group > 0 and x.shape[1] == w.shape[1] * group and w.shape[0] % group == 0
    require(fits, "the channels do not fit the weights and the groups")
    places = math.prod(windows.shape)

    def contract(image: Array, filters: Array) -> Array:
        matrices = filters.reshape(group, len(filters) // group, -1)
        columns = windows.columns(image).reshape(len(image), group, matrices.shape[2], places)
        return (matrices @ columns).reshape(len(image), len(filters), *windows.shape)

    return _filtered(contract, x, w, b, w.size // w.shape[0], attrs.get("dilations"))


def _transposed(axis: Axis, extra: int, size: int | None, auto_pad: str) -> Axis:
    """Returns the axis of the forward convolution, which has one window for each input element here."""
    defined(extra < axis.stride, "output_padding must be less than the 'stride/dilation'")
    full = axis.stride * (axis.size - 1) + extra + axis.extent
    if size is None and auto_pad.startswith("SAME"):
        defined(not extra, "shape inference adds output_padding to a SAME size, and the text does not")
        size = axis.size * axis.stride
    if size is not None:
        defined(size >= axis.size, "shape inference gives the wrong rank if the output is the smaller one")
        defined(size <= full, "the output's size needs negative padding")
        defined(size == full or auto_pad != "VALID", "output_shape needs padding, and VALID has none")
        axis = axis.padded(full - size, auto_pad)
    size = full - axis.before - axis.after
    defined(size > 0, "the padding takes the whole output")
    return axis._replace(size=size, windows=axis.size)


@meaning("ConvTranspose")
def conv_transpose(
    x: Value,
    w: Value,
    b: Value | None = None,
    group: int = 1,
    auto_pad: str = "NOTSET",
    output_padding: Steps = None,
    output_shape: Steps = None,
    *,
    opset: int,
    **attrs: Any,
) -> Value:
    axes = _axes(x, w, auto_pad=auto_pad, **attrs)
    batch, channels = x.shape[:2]
    require(group > 0 and channels == w.shape[0] and channels % group == 0, "the channels do not fit")
    extras = per_axis(output_padding, len(axes), 0)
    sizes = [None] * len(axes) if output_shape is None else per_axis(output_shape, len(axes), 1)
    windows = Windows([_transposed(*each, auto_pad) for each in zip(axes, extras, sizes)])
    if opset < 11 and (output_shape or auto_pad != "NOTSET"):
        defined(all(a.before == a.after for a in windows.axes), "the old text splits odd padding both ways")
    maps, depth, places = w.shape[1] * group, channels // group, math.prod(windows.shape)
    w = w.reshape(group, depth, -1, windows.taps).transpose(0, 2, 3, 1).reshape(maps, windows.taps, depth)

    def contract(image: Array, filters: Array) -> Array:
        columns = filters.reshape(group, -1, depth) @ image.reshape(batch, group, depth, places)
        return windows.folded(columns.reshape(batch, maps, windows.taps, places))

    return _filtered(contract, x, w, b, depth * windows.taps, attrs.get("dilations"))


@meaning("Col2Im")
def col2im(x: Value, image_shape: Value, block_shape: Value, **attrs: Any) -> Value:
    sizes = ints(image_shape)
    require(x.rank == 3 and len(sizes) >= 2, "Col2Im takes rank 3, and two or more spatial axes")
    defined(min(sizes) > 0 and x.shape[1], "an image without channels or without pixels")
    defined(x.dtype != BOOL, "the spec does not say how booleans add up")
    windows = Windows([slid(axis) for axis in axes_from(sizes, ints(block_shape), **attrs)])
    fits = x.shape[1] % windows.taps == 0 and x.shape[2] == math.prod(windows.shape)
    require(fits, "the columns do not fit the image")
    columns = x.reshape(x.shape[0], x.shape[1] // windows.taps, windows.taps, x.shape[2])
    return summed(windows.folded, columns, windows.taps)


def _per_filter(parameter: Value, w: Value) -> Value:
    return quantization.per_axis(parameter, w.shape, 0)


@meaning("ConvInteger")
def conv_integer(
    x: Value, w: Value, x_zero: Value | None = None, w_zero: Value | None = None, **attrs: Any
) -> Value:
    x = quantization.centered(x, None if x_zero is None else quantization.per_tensor(x_zero))
    w = quantization.centered(w, None if w_zero is None else _per_filter(w_zero, w))
    return conv(x, w, **attrs)


@meaning("QLinearConv")
def qlinear_conv(
    x: Value,
    x_scale: Value,
    x_zero: Value,
    w: Value,
    w_scale: Value,
    w_zero: Value,
    scale: Value,
    zero: Value,
    b: Value | None = None,
    **attrs: Any,
) -> Value:
    quantization.require_pair(x_scale, x_zero)
    quantization.require_pair(w_scale, w_zero)
    x_scale, w_scale = quantization.per_tensor(x_scale), _per_filter(w_scale, w)
    x = quantization.dequantized(x, x_scale, quantization.per_tensor(x_zero))
    w = quantization.dequantized(w, w_scale, _per_filter(w_zero, w))
    if b is not None:
        require(b.shape == w.shape[:1], "there must be one value for each output channel")
        b = quantization.dequantized(b, x_scale * w_scale.reshape(-1), None)
    return quantization.requantized(conv(x, w, b, **attrs), scale, zero)
