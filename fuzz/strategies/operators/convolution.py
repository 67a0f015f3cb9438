"""Convolutions, and Col2Im."""

import math
from typing import Any

from corpus.dtypes import INT32
from fuzz.strategies.builder import Builder, Tensor
from fuzz.strategies.operators.quantization import output_scale, scale, zero_point
from fuzz.strategies.operators.windows import image, image_shape, kernel, steps, window
from fuzz.strategies.registry import strategy
from oracles.operators.windows import Windows, axes_from, slid


def _group(g: Builder, channels: int) -> int:
    return g.pick((1, 1, 1, channels, g.divisor(channels)))


def _maps(g: Builder, group: int) -> int:
    """Draws the number of output channels in each group."""
    return g.dim(1) if group < 5 else g.pick((1, 1, 1, 2))


def filters(g: Builder, op: str, x: Tensor) -> tuple[tuple[int, ...], dict[str, Any]]:
    """The shape of the weights and the attributes, for a convolution of `x`."""
    attrs, group = window(g, op, x.shape[2:]), _group(g, x.shape[1])
    shape = (group * _maps(g, group), x.shape[1] // group, *attrs["kernel_shape"])
    attrs.update(group=group if group > 1 else g.maybe(1), kernel_shape=g.maybe(shape[2:]))
    return shape, attrs


def _bias(g: Builder, x: Tensor, maps: int) -> Tensor | None:
    return g.like(x.dtype, (maps,)) if g.chance(0.5) else None


@strategy("Conv", weight=5)
def conv(g: Builder, op: str) -> None:
    x = image(g, op)
    shape, attrs = filters(g, op, x)
    g.add(op, x, g.like(x.dtype, shape), _bias(g, x, shape[0]), **attrs)


@strategy("ConvTranspose", weight=4)
def conv_transpose(g: Builder, op: str) -> None:
    x = image(g, op)
    rank, group = x.rank - 2, _group(g, x.shape[1])
    shape = (x.shape[1], _maps(g, group), *kernel(g, rank))
    attrs: dict[str, Any] = {"strides": steps(g, rank, 0.7), "dilations": steps(g, rank, 0.3)}
    axes = axes_from(x.shape[2:], shape[2:], **attrs)
    variant = g.pick(("pads", "pads", "pads", "none", "output_shape", "same"))
    extras = [g.below(axis.stride) for axis in axes] if variant != "same" and g.chance(0.4) else None
    full = [a.stride * (a.size - 1) + a.extent + extra for a, extra in zip(axes, extras or [0] * rank)]
    if variant == "pads":
        pads = g.picks((0, 1, 1, 2), 2 * rank) if g.chance(0.6) else [k // 2 for k in shape[2:]] * 2
        attrs["pads"] = [min(pad, (size - 1) // 2) for pad, size in zip(pads, full * 2)]
    elif variant == "output_shape":
        attrs["output_shape"] = [max(a.size, size - g.below(4)) for a, size in zip(axes, full)]
        attrs["auto_pad"] = g.maybe("NOTSET", "SAME_UPPER", "SAME_LOWER")
    elif variant == "same":
        attrs["auto_pad"] = g.pick(("SAME_UPPER", "SAME_LOWER"))
        attrs["strides"] = attrs["strides"] and [min(axis.stride, axis.extent) for axis in axes]
    else:
        attrs["auto_pad"] = g.maybe("VALID")
    attrs.update(group=group if group > 1 else g.maybe(1), kernel_shape=g.maybe(shape[2:]))
    g.add(op, x, g.like(x.dtype, shape), _bias(g, x, shape[1] * group), output_padding=extras, **attrs)


@strategy("Col2Im", weight=1)
def col2im(g: Builder, op: str) -> None:
    batch, channels, *sizes = image_shape(g, (4, 5))
    attrs = window(g, op, sizes)
    block = attrs.pop("kernel_shape")
    del attrs["auto_pad"]
    windows = Windows([slid(axis) for axis in axes_from(sizes, block, **attrs)])
    dtype = g.type_among(g.types(op, kinds="fiu"))
    x = g.like(dtype, (batch, channels * windows.taps, math.prod(windows.shape)))
    g.add(op, x, image_shape=sizes, block_shape=block, **attrs)


@strategy("ConvInteger")
def conv_integer(g: Builder, op: str) -> None:
    x = image(g, op)
    shape, attrs = filters(g, op, x)
    w = g.like(g.pick(g.types(op, 1)), shape)
    x_zero = zero_point(g, x.dtype) if g.chance(0.6) else None
    w_zero = zero_point(g, w.dtype, g.pick(((), (), (), shape[:1]))) if g.chance(0.6) else None
    g.add(op, x, w, x_zero, w_zero, **attrs)


@strategy("QLinearConv", weight=3)
def qlinear_conv(g: Builder, op: str) -> None:
    x = image(g, op)
    shape, attrs = filters(g, op, x)
    w, each = g.like(g.pick(g.types(op, 3)), shape), g.pick(((), shape[:1]))
    data = x, scale(g), zero_point(g, x.dtype)
    weights = w, scale(g, each), zero_point(g, w.dtype, each)
    result = g.pick(g.types(op, 7)) if g.chance(0.2) else x.dtype
    bias = g.given(g.array(INT32, shape[:1], (-300, 300))) if g.chance(0.5) else None
    step = output_scale(g, math.prod(shape[1:]), data, weights)
    g.add(op, *data, *weights, step, zero_point(g, result), bias, **attrs)
