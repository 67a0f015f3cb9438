"""Convolutions, and Col2Im."""

from typing import Any

from backends.pytorch.expressions import padded
from backends.pytorch.operators.windows import function_for, keywords_for
from backends.pytorch.registry import form
from backends.translation.expressions import Tensor, call, dims, ints, need
from backends.translation.windows import Steps, explicit, over, transposed


@form("Conv")
def conv(
    x: Tensor, w: Tensor, b: Tensor | None = None, group: int = 1, kernel_shape: Steps = None, **attrs: Any
) -> str:
    windows = over(x, w.shape[2:], **attrs)
    image = x if windows.symmetric else padded(x, windows.widths)
    keywords = keywords_for(windows, padding=windows.symmetric)
    return call(
        function_for(windows, "conv"), image, w, bias=b, **keywords, groups=group if group > 1 else None
    )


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
    extras = tuple(output_padding or [0] * (x.rank - 2))
    windows = transposed(x, explicit(w.shape[2:], **attrs), auto_pad, extras, output_shape)
    keywords = keywords_for(windows, padding=windows.symmetric)
    keywords.update(output_padding=extras if any(extras) else None, groups=group if group > 1 else None)
    y = call(function_for(windows, "conv_transpose"), x, w, bias=b, **keywords)
    return y if windows.symmetric else padded(y, [(-before, -after) for before, after in windows.widths])


@form("Col2Im")
def col2im(x: Tensor, image_shape: Tensor, block_shape: Tensor, **attrs: Any) -> str:
    windows, sizes = explicit(ints(block_shape), **attrs), dims(image_shape)
    need(len(sizes) == 2, "Col2Im over other than two axes")
    if windows.symmetric:
        return call("F.fold", x, tuple(sizes), windows.kernel, **keywords_for(windows, padding=True))
    whole = tuple(size + sum(pair) for size, pair in zip(sizes, windows.widths))
    y = call("F.fold", x, whole, windows.kernel, **keywords_for(windows, padding=False))
    return padded(y, [(-before, -after) for before, after in windows.widths])
