"""Pools and LRN."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from backends.pytorch.expressions import padded
from backends.pytorch.operators.windows import function_for, keywords_for
from backends.pytorch.registry import form
from backends.translation.expressions import Tensor, call, product, reshaped
from backends.translation.forms import Let
from backends.translation.windows import Windows, over, overhang, whole_padding
from corpus.dtypes import limits


def _is_plain(windows: Windows) -> bool:
    """PyTorch's pools pad both ends alike, by at most half the kernel."""
    small = all(2 * pad <= size for (pad, _), size in zip(windows.widths, windows.kernel))
    return windows.symmetric and small


def _taps(image: str, windows: Windows) -> tuple[str, list[int]]:
    """Unfolds each window's elements along new axes, and returns the source code and those axes."""
    axes = zip(windows.extents, windows.strides, windows.dilations)
    for axis, (extent, stride, dilation) in enumerate(axes):
        image += f".unfold({axis + 2}, {extent}, {stride})" + f"[..., ::{dilation}]" * (dilation > 1)
    return image, list(range(-len(windows.kernel), 0))


def _pool(name: str, image: Tensor | str, windows: Windows, padding: bool, **more: Any) -> str:
    keywords = {**keywords_for(windows, padding), "stride": windows.strides, **more}  # by default, the kernel
    return call(function_for(windows, name), image, windows.kernel, **keywords)


@form("MaxPool")
def max_pool(
    x: Tensor,
    *,
    kernel_shape: Sequence[int],
    ceil_mode: int = 0,
    storage_order: int = 0,
    outputs: int,
    let: Let,
    **attrs: Any,
) -> list[str]:
    windows = over(x, kernel_shape, **attrs)
    if not _is_plain(windows):
        image = padded(
            x, whole_padding(x, windows, ceil_mode), value=-np.inf if x.is_float else limits(x.dtype).min
        )
        return [_pool("max_pool", image, windows, False)]
    ceil = bool(ceil_mode) or None
    if outputs == 1 or storage_order:
        return [_pool("max_pool", x, windows, True, ceil_mode=ceil)]
    pair = let(_pool("max_pool", x, windows, True, ceil_mode=ceil, return_indices=True))
    # PyTorch counts within each channel, and ONNX within the whole tensor.
    planes = reshaped(f"torch.arange({product(x.shape[:2])})", [*x.shape[:2], *[1] * (x.rank - 2)])
    return [f"{pair}[0]", f"{pair}[1] + {planes} * {product(x.shape[2:])}"]


@form("AveragePool")
def average_pool(
    x: Tensor, *, kernel_shape: Sequence[int], ceil_mode: int = 0, count_include_pad: int = 0, **attrs: Any
) -> str:
    windows = over(x, kernel_shape, **attrs)
    # In three dimensions the kernel must fit without the padding.
    fits = x.rank < 5 or all(isinstance(n, int) and n >= k for n, k in zip(x.shape[2:], kernel_shape))
    if _is_plain(windows) and fits and max(windows.dilations) == 1:
        ceil, counted = bool(ceil_mode) or None, None if count_include_pad else False
        return _pool("avg_pool", x, windows, True, ceil_mode=ceil, count_include_pad=counted)
    ones = padded(f"torch.ones_like({x})", windows.widths, value=1 if count_include_pad else None)
    counts, axes = _taps(padded(ones, overhang(x, windows, ceil_mode)), windows)
    taps, _ = _taps(padded(x, whole_padding(x, windows, ceil_mode)), windows)
    return f"{taps}.sum({axes}) / {counts}.sum({axes})"


@form("LpPool")
def lp_pool(x: Tensor, *, kernel_shape: Sequence[int], p: int = 2, ceil_mode: int = 0, **attrs: Any) -> str:
    """`F.lp_pool2d` has no padding or dilation, and takes no absolute value."""
    windows = over(x, kernel_shape, **attrs)
    taps, axes = _taps(padded(x, whole_padding(x, windows, ceil_mode)), windows)
    return call("torch.linalg.vector_norm", taps, p, dim=axes)


@form("GlobalMaxPool")
def global_max_pool(x: Tensor) -> str:
    return call("torch.amax", x, dim=list(range(2, x.rank)), keepdim=True)


@form("GlobalAveragePool")
def global_average_pool(x: Tensor) -> str:
    if x.rank <= 5:
        return f"F.adaptive_avg_pool{x.rank - 2}d({x}, 1)"
    return call("torch.mean", x, dim=list(range(2, x.rank)), keepdim=True)


@form("GlobalLpPool")
def global_lp_pool(x: Tensor, p: int = 2) -> str:
    return call("torch.linalg.vector_norm", x, p, dim=list(range(2, x.rank)), keepdim=True)


@form("LRN")
def lrn(x: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1) -> str:
    """An even window reaches further back in PyTorch, and further ahead in ONNX."""
    flip = "" if size % 2 else ".flip(1)"
    return call("F.local_response_norm", f"{x}{flip}", size, alpha=alpha, beta=beta, k=bias) + flip
