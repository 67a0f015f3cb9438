"""Sliding windows: the padding that convolutions and pools share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from backends.translation.expressions import Tensor, need, static

Steps = Sequence[int] | None


class Windows(NamedTuple):
    """Each field has one entry for each spatial axis."""

    kernel: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    widths: list[tuple[int, int]]

    @property
    def extents(self) -> list[int]:
        return [(size - 1) * dilation + 1 for size, dilation in zip(self.kernel, self.dilations)]

    @property
    def symmetric(self) -> bool:
        return all(before == after for before, after in self.widths)


def halves(total: int, auto_pad: str) -> tuple[int, int]:
    before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
    return before, total - before


def explicit(
    kernel: Sequence[int], strides: Steps = None, dilations: Steps = None, pads: Steps = None
) -> Windows:
    need(static(kernel), "a kernel whose size varies")
    rank = len(kernel)
    ones, pads = (1,) * rank, pads or [0] * 2 * rank
    widths = list(zip(pads, pads[rank:]))
    return Windows(tuple(kernel), tuple(strides or ones), tuple(dilations or ones), widths)


def over(x: Tensor, kernel: Sequence[int], auto_pad: str = "NOTSET", **attrs: Any) -> Windows:
    """Returns the windows over `x`, with `auto_pad` turned into explicit padding."""
    windows = explicit(kernel, **attrs)
    if not auto_pad.startswith("SAME"):
        return windows
    widths = []
    for size, stride, extent in zip(x.shape[2:], windows.strides, windows.extents):
        need(stride == 1 or static([size]), "SAME padding with a stride, on an axis whose size varies")
        left_over = 0 if stride == 1 else (size - 1) % stride
        widths.append(halves(max(extent - 1 - left_over, 0), auto_pad))
    return windows._replace(widths=widths)


def overhang(x: Tensor, windows: Windows, ceil_mode: int) -> list[tuple[int, int]]:
    """Returns the extra padding for the windows of `ceil_mode`. No window may start in the end padding."""
    if not ceil_mode:
        return [(0, 0)] * len(windows.kernel)
    need(static(x.shape[2:]), "ceil_mode with this padding, on an axis whose size varies")
    widths, axes = [], zip(x.shape[2:], windows.strides, windows.extents, windows.widths)
    for size, stride, extent, (before, after) in axes:
        slack = before + size + after - extent
        more = -slack % stride
        widths.append((0, more if slack + more < before + size else 0))
    return widths


def whole_padding(x: Tensor, windows: Windows, ceil_mode: int) -> list[tuple[int, int]]:
    return [(a, b + more) for (a, b), (_, more) in zip(windows.widths, overhang(x, windows, ceil_mode))]


def transposed(
    x: Tensor, windows: Windows, auto_pad: str, extras: Sequence[int], output_shape: Steps
) -> Windows:
    """Returns the windows of a ConvTranspose, whose padding is what it removes from the output."""
    strides, extents = windows.strides, windows.extents
    totals = []
    if output_shape:
        need(static(x.shape[2:]), "output_shape on an axis whose size varies")
        for size, stride, extra, extent, wanted in zip(x.shape[2:], strides, extras, extents, output_shape):
            totals.append(stride * (size - 1) + extra + extent - wanted)
    elif auto_pad.startswith("SAME"):
        totals = [extent - stride for extent, stride in zip(extents, strides)]
    return windows._replace(widths=[halves(total, auto_pad) for total in totals]) if totals else windows
