"""Sliding windows: the padding arithmetic that convolutions and pools share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from corpus.graph import Array
from oracles.value import Value, defined, require

Steps = Sequence[int] | None


class Axis(NamedTuple):
    """One spatial axis of `size` elements, padded by `before` and `after`. `windows` counts the windows."""

    size: int
    kernel: int
    stride: int
    dilation: int
    before: int = 0
    after: int = 0
    windows: int = 0

    @property
    def extent(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def slack(self) -> int:
        """How far a window can move within the padded axis."""
        return self.before + self.size + self.after - self.extent

    @property
    def same_padding(self) -> int:
        """The total padding that gives ceil(size / stride) windows. It is negative if they end early."""
        return (self.size - 1) // self.stride * self.stride + self.extent - self.size

    def positions(self) -> Array:
        """Each tap's index in each window, as [kernel, windows]. Index 0 is the first unpadded element."""
        starts = np.arange(self.windows) * self.stride - self.before
        return np.add.outer(np.arange(self.kernel) * self.dilation, starts)

    def padded(self, total: int, auto_pad: str) -> "Axis":
        before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
        return self._replace(before=before, after=total - before)


def per_axis(values: Steps, count: int, least: int) -> Sequence[int]:
    """An attribute with one number for each axis, which defaults to its least value."""
    if values is None:
        return [least] * count
    require(len(values) == count, "an attribute has the wrong length")
    require(min(values) >= least, f"an attribute is below {least}")
    return values


def spatial(x: Value) -> tuple[int, ...]:
    require(x.rank >= 3, "the input needs a batch, channels and a spatial axis")
    defined(all(x.shape[1:]), "an image without channels or without pixels")
    return x.shape[2:]


def axes_from(
    sizes: Sequence[int],
    kernel: Sequence[int],
    strides: Steps = None,
    dilations: Steps = None,
    pads: Steps = None,
    auto_pad: str = "NOTSET",
) -> list[Axis]:
    """Checks the attributes. Automatic padding and the number of windows are left to the caller."""
    require(auto_pad in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"), "unknown auto_pad")
    require(pads is None or auto_pad == "NOTSET", "pads and auto_pad exclude each other")
    rank = len(sizes)
    pads = per_axis(pads, 2 * rank, 0)
    steps = (per_axis(each, rank, 1) for each in (kernel, strides, dilations))
    return [Axis(*each) for each in zip(sizes, *steps, pads[:rank], pads[rank:])]


def slid(axis: Axis, auto_pad: str = "NOTSET") -> Axis:
    """Applies automatic padding, and counts the whole windows that fit."""
    if auto_pad.startswith("SAME"):
        axis = axis.padded(max(axis.same_padding, 0), auto_pad)
    defined(axis.slack >= 0, "the kernel is longer than the padded input")
    return axis._replace(windows=axis.slack // axis.stride + 1)


@dataclass(frozen=True)
class Windows:
    """Moves between images, [N, C, *sizes], and columns, [N, C, taps of the kernel, windows]."""

    axes: Sequence[Axis]

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.windows for axis in self.axes)

    @property
    def taps(self) -> int:
        return math.prod(axis.kernel for axis in self.axes)

    @cached_property
    def index(self) -> Array:
        """[taps, windows]: where each tap lies in the flattened image, or -1 in the padding."""
        index = np.zeros((1, 1), np.intp)
        for axis in self.axes:
            outer, at = index[:, None, :, None], axis.positions()[:, None, :]
            index = np.where((outer < 0) | (at < 0) | (at >= axis.size), -1, outer * axis.size + at)
            index = index.reshape(outer.shape[0] * axis.kernel, -1)
        return index

    def columns(self, image: Array) -> Array:
        """Gathers each window's elements, as im2col does. Padding reads as zero."""
        flat = np.zeros((*image.shape[:2], math.prod(self.sizes) + 1), image.dtype)
        flat[..., :-1] = image.reshape(flat[..., :-1].shape)
        return flat.take(self.index, -1)

    def folded(self, columns: Array) -> Array:
        """Adds up the taps that lie on each element of the image."""
        flat = np.zeros((*columns.shape[:2], math.prod(self.sizes) + 1), columns.dtype)
        for tap, index in enumerate(self.index):
            flat[..., index] += columns[:, :, tap]
        return flat[..., :-1].reshape(*columns.shape[:2], *self.sizes)
