"""Convolutions, and Col2Im."""

from typing import Any

from backends.pytorch.expressions import Tensor, call, dims, ints, need, padded, static
from backends.pytorch.operators.windows import Steps, explicit, halves, over
from backends.pytorch.registry import form


@form("Conv")
def conv(
    x: Tensor, w: Tensor, b: Tensor | None = None, group: int = 1, kernel_shape: Steps = None, **attrs: Any
) -> str:
    windows = over(x, w.shape[2:], **attrs)
    image = x if windows.symmetric else padded(x, windows.widths)
    keywords = windows.keywords(padding=windows.symmetric)
    return call(windows.function("conv"), image, w, bias=b, **keywords, groups=group if group > 1 else None)


@form("ConvTranspose")
def conv_transpose(
    x: Tensor,
    w: Tensor,
    b: Tensor | None = None,
    group: int = 1,
    auto_pad: str = "NOTSET",
    output_padding: Steps = None,
    output_shape: Steps = None,
    kernel_shape: Steps = None,
    **attrs: Any,
) -> str:
    """Padding removes from the output, so uneven padding is cut off afterwards."""
    windows = explicit(w.shape[2:], **attrs)
    strides, extents, extras = windows.strides, windows.extents, tuple(output_padding or [0] * (x.rank - 2))
    totals = []
    if output_shape:
        need(static(x.shape[2:]), "output_shape on an axis whose size varies")
        for size, stride, extra, extent, wanted in zip(x.shape[2:], strides, extras, extents, output_shape):
            totals.append(stride * (size - 1) + extra + extent - wanted)
    elif auto_pad.startswith("SAME"):
        totals = [extent - stride for extent, stride in zip(extents, strides)]
    if totals:
        windows = windows._replace(widths=[halves(total, auto_pad) for total in totals])
    keywords = windows.keywords(padding=windows.symmetric)
    keywords.update(output_padding=extras if any(extras) else None, groups=group if group > 1 else None)
    y = call(windows.function("conv_transpose"), x, w, bias=b, **keywords)
    return y if windows.symmetric else padded(y, [(-before, -after) for before, after in windows.widths])


@form("Col2Im")
def col2im(x: Tensor, image_shape: Tensor, block_shape: Tensor, **attrs: Any) -> str:
    windows, sizes = explicit(ints(block_shape), **attrs), dims(image_shape)
    need(len(sizes) == 2, "Col2Im over other than two axes")
    if windows.symmetric:
        return call("F.fold", x, tuple(sizes), windows.kernel, **windows.keywords(padding=True))
    whole = tuple(size + sum(pair) for size, pair in zip(sizes, windows.widths))
    y = call("F.fold", x, whole, windows.kernel, **windows.keywords(padding=False))
    return padded(y, [(-before, -after) for before, after in windows.widths])
