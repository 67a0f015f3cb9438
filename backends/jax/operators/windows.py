"""Convolutions, pools and Resize."""

import math
from collections.abc import Sequence
from typing import Any

from backends.jax.registry import form
from backends.translation.expressions import Tensor, call, dims, literal, need, reshaped, static
from backends.translation.windows import Steps, Windows, explicit, over, overhang, transposed, whole_padding
from corpus.dtypes import INT32, limits


def per_channel(each: Tensor, rank: int) -> str:
    """A vector, made to broadcast along axis 1."""
    return f"{each}[:{', None' * (rank - 2)}]" if rank > 2 else str(each)


def _convolved(x: str, w: str, windows: Windows, group: int, **more: Any) -> str:
    dilations = windows.dilations if max(windows.dilations) > 1 else None
    arguments = x, w, windows.strides, windows.widths
    groups = group if group > 1 else None
    return call(
        "lax.conv_general_dilated", *arguments, **more, rhs_dilation=dilations, feature_group_count=groups
    )


@form("Conv")
def conv(
    x: Tensor, w: Tensor, b: Tensor | None = None, group: int = 1, kernel_shape: Steps = None, **attrs: Any
) -> str:
    y = _convolved(x.code, w.code, over(x, w.shape[2:], **attrs), group)
    return f"{y} + {per_channel(b, x.rank)}" if b else y


@form("ConvInteger")
def conv_integer(
    x: Tensor,
    w: Tensor,
    x_zero: Tensor | None = None,
    w_zero: Tensor | None = None,
    group: int = 1,
    kernel_shape: Steps = None,
    **attrs: Any,
) -> str:
    image = f"{x.to(INT32)} - {x_zero}" if x_zero else x.to(INT32)
    kernel = f"{w.to(INT32)} - {reshaped(w_zero, [-1] + [1] * (w.rank - 1))}" if w_zero else w.to(INT32)
    return _convolved(image, kernel, over(x, w.shape[2:], **attrs), group)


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
    """It is a convolution of the dilated input with the flipped kernel."""
    extras, (inner, outer, *size) = output_padding or [0] * (x.rank - 2), w.shape
    windows = transposed(x, explicit(size, **attrs), auto_pad, extras, output_shape)
    kernel = f"{w}.swapaxes(0, 1)"
    if group > 1:
        grouped = reshaped(w, [group, inner // group, outer, *size])
        kernel = reshaped(f"{grouped}.swapaxes(1, 2)", [group * outer, inner // group, *size])
    widths = [
        (n - 1 - a, n - 1 - z + more) for n, (a, z), more in zip(windows.extents, windows.widths, extras)
    ]
    plain = windows._replace(strides=(1,) * len(size), widths=widths)
    flipped = call("jnp.flip", kernel, tuple(range(2, x.rank)))
    y = _convolved(x.code, flipped, plain, group, lhs_dilation=windows.strides)
    return f"{y} + {per_channel(b, x.rank)}" if b else y


def _pooled(
    image: str, start: str, function: str, windows: Windows, widths: Sequence[tuple[int, int]]
) -> str:
    shape, strides, dilations = ((1, 1, *each) for each in windows[:3])
    arguments = image, start, function, shape, strides, [(0, 0), (0, 0), *widths]
    return call("lax.reduce_window", *arguments, window_dilation=dilations if max(dilations) > 1 else None)


@form("MaxPool")
def max_pool(
    x: Tensor, *, kernel_shape: Sequence[int], ceil_mode: int = 0, storage_order: int = 0, **attrs: Any
) -> str:
    windows = over(x, kernel_shape, **attrs)
    lowest = literal(-math.inf) if x.is_float else f"jnp.{x.dtype}({limits(x.dtype).min})"
    return _pooled(x.code, lowest, "lax.max", windows, whole_padding(x, windows, ceil_mode))


@form("AveragePool")
def average_pool(
    x: Tensor, *, kernel_shape: Sequence[int], ceil_mode: int = 0, count_include_pad: int = 0, **attrs: Any
) -> str:
    windows = over(x, kernel_shape, **attrs)
    widths, ones = whole_padding(x, windows, ceil_mode), f"jnp.ones_like({x})"
    total = _pooled(x.code, "0.0", "lax.add", windows, widths)
    left_out = overhang(x, windows, ceil_mode) if count_include_pad else widths
    if not any(map(any, left_out)):
        return f"{total} / {math.prod(kernel_shape)}"
    if count_include_pad:
        ones = call("jnp.pad", ones, [(0, 0), (0, 0), *windows.widths], constant_values=1)
    return f"{total} / {_pooled(ones, '0.0', 'lax.add', windows, left_out)}"


@form("LpPool")
def lp_pool(x: Tensor, *, kernel_shape: Sequence[int], p: int = 2, ceil_mode: int = 0, **attrs: Any) -> str:
    windows = over(x, kernel_shape, **attrs)
    total = _pooled(f"jnp.abs({x}) ** {p}", "0.0", "lax.add", windows, whole_padding(x, windows, ceil_mode))
    return f"{total} ** (1 / {p})"


def _over_image(function: str, x: Tensor, **more: Any) -> str:
    return call(function, x, **more, axis=tuple(range(2, x.rank)), keepdims=True)


form("GlobalMaxPool")(lambda x: _over_image("jnp.max", x))
form("GlobalAveragePool")(lambda x: _over_image("jnp.mean", x))
form("GlobalLpPool")(lambda x, p=2: _over_image("jnp.linalg.vector_norm", x, ord=p))


@form("LRN")
def lrn(x: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1) -> str:
    rest = x.rank - 2
    widths = [(0, 0), ((size - 1) // 2, size // 2), *[(0, 0)] * rest]
    total = call(
        "lax.reduce_window", f"{x} ** 2", 0.0, "lax.add", (1, size, *[1] * rest), (1,) * x.rank, widths
    )
    return f"{x} / ({bias} + {alpha} / {size} * {total}) ** {beta}"


@form("Resize")
def resize(
    x: Tensor,
    roi: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
    axes: Sequence[int] | None = None,
    **attrs: Any,
) -> str:
    """`jax.image.resize` has only the coordinates that ONNX calls half_pixel, and rounds a tie up."""
    plain = {
        "coordinate_transformation_mode": "half_pixel",
        "antialias": 0,
        "keep_aspect_ratio_policy": "stretch",
    }
    is_plain = all(attrs.get(name, value) == value for name, value in plain.items())
    is_known = mode == "linear" or (mode, nearest_mode) == ("nearest", "round_prefer_ceil")
    need(is_plain and is_known and x.is_float and static(x.shape), "Resize in this mode")
    shape = list(x.shape)
    for axis, each in zip(axes or range(x.rank), dims(sizes or scales or ())):
        shape[axis] = each if sizes else shape[axis] * each
    need(static(shape) and not any(each % 1 for each in shape), "Resize to other than a fixed, whole length")
    return call("jax.image.resize", x, tuple(map(int, shape)), repr(mode), antialias=False)
