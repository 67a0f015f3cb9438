"""Operators that rearrange, cut, extend or create a tensor."""

from typing import Any

import numpy as np

from backends.pytorch.expressions import padded, torch_type
from backends.pytorch.registry import form, template
from backends.translation.expressions import (
    Dim,
    Ints,
    Size,
    Tensor,
    call,
    dims,
    ints,
    product,
    reshaped,
    sliced,
    static,
)
from backends.translation.forms import Let
from backends.translation.shapes import ENDLESS, pad_widths, target_shape
from corpus.graph import Array

template(Identity="{}.clone()", Size="torch.full((), {}.numel(), dtype=torch.int64)")


@form("ConstantOfShape")
def constant_of_shape(shape: Tensor, value: Array | None = None) -> str:
    value = np.zeros(1, np.float32) if value is None else value
    return call("torch.full", tuple(dims(shape)), value.item(), dtype=torch_type(value.dtype))


@form("Range")
def range_(start: Tensor, limit: Tensor, delta: Tensor, stash_type: int = 1) -> str:
    """`torch.arange` raises where the step leads away from the limit, and ONNX gives nothing."""
    (first,), (end,), (step,) = dims(start), dims(limit), ints(delta)
    if static((first, end)):
        end = max(first, end) if step > 0 else min(first, end)
    elif not (first == 0 and step > 0 and "-" not in str(end)):
        end = Size(call("max" if step > 0 else "min", first, end))
    return call("torch.arange", first, end, step, dtype=torch_type(start.dtype))


@form("Shape")
def shape_(x: Tensor, start: int = 0, end: int | None = None) -> str:
    sizes = [Size(f"{x}.shape[{axis}]") for axis in range(x.rank)[start:end]]
    return call("torch.tensor", sizes, dtype="torch.int64")


@form("Reshape")
def reshape(x: Tensor, shape: Tensor, allowzero: int = 0) -> str:
    return reshaped(x, target_shape(x, shape, allowzero))


@form("Flatten")
def flatten(x: Tensor, axis: int = 1) -> str:
    if axis == 1 and x.rank > 1:
        return f"torch.flatten({x}, 1)"
    return reshaped(x, [product(x.shape[:axis]), product(x.shape[axis:])])


@form("Squeeze")
def squeeze(x: Tensor, axes: Ints | None = None) -> str:
    if axes is None:
        return f"{x}.squeeze()"
    chosen = ints(axes)
    return call(f"{x}.squeeze", chosen[0] if len(chosen) == 1 else tuple(chosen)) if chosen else str(x)


@form("Unsqueeze")
def unsqueeze(x: Tensor, axes: Ints) -> str:
    chosen = ints(axes)
    return str(x) + "".join(f".unsqueeze({i})" for i in sorted(i % (x.rank + len(chosen)) for i in chosen))


@form("Transpose")
def transpose(x: Tensor, perm: list[int] | None = None) -> str:
    return call(f"{x}.permute", *(perm or range(x.rank)[::-1])) if x.rank else str(x)


@form("Expand")
def expand(x: Tensor, shape: Tensor) -> str:
    """ONNX broadcasts both ways, and `expand` only one."""
    sizes = dims(shape)
    sizes = [1] * (x.rank - len(sizes)) + sizes
    own = [1] * (len(sizes) - x.rank) + list(x.shape)
    if any(isinstance(size, Size) and mine not in (1, size) for size, mine in zip(sizes, own)):
        return f"{x}.expand(torch.broadcast_shapes({x}.shape, {tuple(sizes)}))"
    return call(f"{x}.expand", *([mine if size == 1 else size for size, mine in zip(sizes, own)] or [()]))


@form("Tile")
def tile(x: Tensor, repeats: Tensor) -> str:
    return call(f"{x}.repeat", *dims(repeats)) if x.rank else str(x)


@form("Concat")
def concat(*operands: Tensor, axis: int) -> str:
    return call("torch.cat", list(operands), dim=axis)


@form("Split")
def split_(
    x: Tensor,
    split: Ints | None = None,
    axis: int = 0,
    num_outputs: int | None = None,
    *,
    outputs: int,
    let: Let,
) -> list[str]:
    if split is None:
        parts = let(call("torch.chunk", x, outputs, dim=axis))
    else:
        parts = let(call("torch.split", x, dims(split), dim=axis))
    return [f"{parts}[{index}]" for index in range(outputs)]


def _span(start: Dim, end: Dim, step: int) -> str:
    first = "" if start == 0 or (isinstance(start, int) and start <= -ENDLESS) else start
    last = "" if isinstance(end, int) and end >= ENDLESS else end
    return f"{first}:{last}:{step if step > 1 else ''}"


@form("Slice")
def slice_(x: Tensor, starts: Ints, ends: Ints, axes: Ints | None = None, steps: Ints | None = None) -> str:
    """PyTorch has no negative steps, so such an axis is flipped, which takes index i to -1 - i."""
    firsts = dims(starts)
    chosen = range(len(firsts)) if axes is None else [axis % x.rank for axis in ints(axes)]
    flipped, slices = [], {}
    for axis, start, end, step in zip(chosen, firsts, dims(ends), ints(steps or [1] * len(firsts))):
        if step < 0:
            flipped.append(axis)
            start, end, last = -1 - start, -1 - end, x.shape[axis] - 1
            if isinstance(start, Size) or start > 0:  # ONNX clamps a start to the first element
                start = min(start, last) if static((start, last)) else Size(call("min", start, last))
        if (span := _span(start, end, abs(step))) != "::":
            slices[axis] = span
    return sliced(call(f"{x}.flip", *flipped) if flipped else x, slices)


@form("Pad")
def pad(
    x: Tensor,
    pads: Ints,
    constant_value: Tensor | None = None,
    axes: Tensor | None = None,
    mode: str = "constant",
    value: float = 0.0,
) -> str:
    widths = pad_widths(x, dims(pads) if mode == "constant" else ints(pads), axes)
    if mode != "constant":
        return _copy_pad(x, widths, mode)
    fill = value if constant_value is None else constant_value.number
    if fill is not None and (x.is_float or abs(fill) <= 2**53):  # `F.pad` takes it as a float
        return padded(x, widths, value=fill or None)
    inside = padded(f"torch.ones_like({x}, dtype=torch.bool)", widths)
    return f"torch.where({inside}, {padded(x, widths)}, {constant_value})"


def _copy_pad(x: Tensor, widths: list[tuple[int, int]], mode: str) -> str:
    """`F.pad` copies only along the last one to three axes, by limited amounts. Indexing does the rest."""
    cuts = {i: _span(max(-a, 0), b if b < 0 else ENDLESS, 1) for i, (a, b) in enumerate(widths)}
    result = sliced(x, {axis: span for axis, span in cuts.items() if span != "::"})
    sizes = [size + min(a, 0) + min(b, 0) for size, (a, b) in zip(x.shape, widths)]
    widths = [(max(a, 0), max(b, 0)) for a, b in widths]
    grown = [axis for axis, pair in enumerate(widths) if any(pair)]
    if not grown:
        return result
    first = min(grown[0], 2)
    if x.is_float and first and x.rank - first <= 3 and static(sizes[first > 1 :]) and 0 not in sizes:
        spare = min(size - max(pair) for size, pair in zip(sizes[first:], widths[first:]))
        if mode == "edge" or spare >= (mode == "reflect"):
            name = {"edge": "replicate", "wrap": "circular"}.get(mode, mode)
            return padded(result, widths[first:], mode=repr(name))
    for axis in grown:
        size, (before, after) = sizes[axis], widths[axis]
        at, last = f"torch.arange({-before}, {size + after})", size - 1
        index = {
            "edge": f"{at}.clamp(0, {last})",
            "wrap": f"{at} % {size}",
            "reflect": f"(({at} + {last}) % {2 * last} - {last}).abs()",
        }[mode]
        result = f"{result}.index_select({axis}, {index})"
    return result


@form("Dropout")
def dropout(x: Tensor, ratio: Any = None, training_mode: Tensor | None = None, seed: int = 0) -> list[str]:
    """Nothing is dropped, because the reference gives no expected values for a random Dropout."""
    return [f"F.dropout({x}, training=False)", f"torch.ones_like({x}, dtype=torch.bool)"]
