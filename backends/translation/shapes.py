"""The sizes that ONNX's shape operators work out from their parameters."""

from collections.abc import Sequence
from typing import Any

from backends.translation.expressions import Size, Tensor, dims, ints, need, static

ENDLESS = 2**31 - 1  # exporters write this, or more, for "to the end"


def target_shape(x: Tensor, shape: Tensor, allowzero: int) -> list[Any]:
    """Unless `allowzero`, a size of 0 stands for the input's, and a size that varies may be 0."""
    sizes = dims(shape)
    for axis, (size, own) in enumerate(zip(sizes, () if allowzero else x.shape)):
        if size == 0:
            sizes[axis] = own
        elif isinstance(size, Size) and size != own:
            sizes[axis] = Size(f"({size} or {own})")
    return sizes


def pad_widths(x: Tensor, amounts: Sequence[Any], axes: Tensor | None) -> list[tuple[Any, Any]]:
    """What a Pad adds before and after each axis."""
    chosen = range(x.rank) if axes is None else ints(axes)
    widths = [(0, 0)] * x.rank
    for axis, before, after in zip(chosen, amounts, amounts[len(chosen) :]):
        widths[axis] = before, after
    return widths


def centred(x: Tensor, shape: Tensor, axes: Sequence[int] | None) -> list[tuple[Any, Any]]:
    """The padding that a CenterCropPad amounts to."""
    widths = [(0, 0)] * x.rank
    for axis, size in zip(axes or range(x.rank), ints(shape)):
        need(static([x.shape[axis]]), "CenterCropPad on an axis whose size varies")
        missing = size - x.shape[axis]
        before = int(missing / 2)
        widths[axis] = before, missing - before
    return widths
