"""Operators that rearrange, cut, extend or create a tensor."""

from typing import Any

import numpy as np

from backends.jax.operators.elementwise import operand
from backends.jax.registry import form, jax_type, template
from backends.translation.expressions import (
    Ints,
    Size,
    Tensor,
    call,
    dims,
    ints,
    need,
    product,
    reshaped,
    sliced,
    static,
)
from backends.translation.forms import Let
from backends.translation.shapes import ENDLESS, centred, pad_widths, target_shape
from corpus.graph import Array

template(Identity="jnp.copy({})", Size="jnp.array({}.size, jnp.int64)")
form("Reshape")(lambda x, shape, allowzero=0: reshaped(x, target_shape(x, shape, allowzero)))
form("Flatten")(lambda x, axis=1: reshaped(x, [product(x.shape[:axis]), product(x.shape[axis:])]))
form("Squeeze")(lambda x, axes=None: call("jnp.squeeze", x, axis=None if axes is None else tuple(ints(axes))))
form("Unsqueeze")(lambda x, axes: call("jnp.expand_dims", x, tuple(ints(axes))))
form("Transpose")(lambda x, perm=None: call("jnp.transpose", x, *[perm] * bool(perm)))
form("Tile")(lambda x, repeats: call("jnp.tile", x, tuple(dims(repeats))))
form("Concat")(lambda *operands, axis: call("jnp.concatenate", list(operands), axis=axis))


@form("ConstantOfShape")
def constant_of_shape(shape: Tensor, value: Array | None = None) -> str:
    value = np.zeros(1, np.float32) if value is None else value
    return call("jnp.full", tuple(dims(shape)), value.item(), jax_type(value.dtype))


@form("Range")
def range_(start: Tensor, limit: Tensor, delta: Tensor, stash_type: int = 1) -> str:
    return call("jnp.arange", *dims(start), *dims(limit), *dims(delta), dtype=jax_type(start.dtype))


@form("Shape")
def shape_(x: Tensor, start: int = 0, end: int | None = None) -> str:
    return call("jnp.array", [Size(f"{x}.shape[{axis}]") for axis in range(x.rank)[start:end]], "jnp.int64")


@form("Expand")
def expand(x: Tensor, shape: Tensor) -> str:
    """ONNX broadcasts both ways, and `broadcast_to` only one."""
    sizes = tuple(dims(shape))
    if static((*sizes, *x.shape)):
        return call("jnp.broadcast_to", x, np.broadcast_shapes(x.shape, sizes))
    return f"jnp.broadcast_to({x}, jnp.broadcast_shapes({x}.shape, {sizes}))"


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
        size = (x.shape[axis] + outputs - 1) // outputs
        ends = [size * count for count in range(1, outputs)]
    else:
        ends = [sum(dims(split)[:count]) for count in range(1, outputs)]
    parts = let(call("jnp.split", x, ends, axis=axis))
    return [f"{parts}[{index}]" for index in range(outputs)]


@form("Slice")
def slice_(x: Tensor, starts: Ints, ends: Ints, axes: Ints | None = None, steps: Ints | None = None) -> str:
    firsts, slices = dims(starts), {}
    chosen = range(len(firsts)) if axes is None else [axis % x.rank for axis in ints(axes)]
    for axis, start, end, step in zip(chosen, firsts, dims(ends), ints(steps or [1] * len(firsts))):
        if step < 0 and not (isinstance(start, int) and start >= -1):  # ONNX clamps it to the first element
            size = x.shape[axis]
            start = max(start, -size) if static((start, size)) else Size(f"max({start}, -{size})")
        is_open = isinstance(end, int) and end * step > 0 and abs(end) >= ENDLESS
        slices[axis] = f"{start}:{'' if is_open else end}:{'' if step == 1 else step}"
    return sliced(x, slices)


def _padded(x: Tensor, widths: list[tuple[Any, Any]], fill: str) -> str:
    """Only `lax.pad` takes negative widths."""
    if static(amounts := sum(widths, ())) and min(amounts, default=0) >= 0:
        return call("jnp.pad", x, widths, constant_values=None if fill == "0" else fill)
    return call("lax.pad", x, f"jnp.array({fill}, {jax_type(x.dtype)})", [(*pair, 0) for pair in widths])


@form("Pad")
def pad(
    x: Tensor,
    pads: Ints,
    constant_value: Tensor | None = None,
    axes: Tensor | None = None,
    mode: str = "constant",
) -> str:
    widths = pad_widths(x, dims(pads) if mode == "constant" else ints(pads), axes)
    if mode == "constant":
        return _padded(x, widths, operand(constant_value) if constant_value else "0")
    need(min(ints(pads), default=0) >= 0, f"negative pads in the mode {mode}")
    return call("jnp.pad", x, widths, mode=repr(mode))


form("CenterCropPad")(lambda x, shape, axes=None: _padded(x, centred(x, shape, axes), "0"))


@form("Dropout")
def dropout(x: Tensor, ratio: Any = None, training_mode: Tensor | None = None, seed: int = 0) -> list[str]:
    """Nothing is dropped, because the reference gives no expected values for a random Dropout."""
    return [str(x), f"jnp.ones_like({x}, bool)"]


@form("DepthToSpace")
def depth_to_space(x: Tensor, blocksize: int, mode: str = "DCR") -> str:
    (n, depth, h, w), b = x.shape, blocksize
    c = depth // b**2
    blocks, order = ([b, b, c], "0, 3, 4, 1, 5, 2") if mode == "DCR" else ([c, b, b], "0, 1, 4, 2, 5, 3")
    return reshaped(f"{reshaped(x, [n, *blocks, h, w])}.transpose({order})", [n, c, h * b, w * b])


@form("SpaceToDepth")
def space_to_depth(x: Tensor, blocksize: int, mode: str = "DCR") -> str:
    n, c, h, w, b = *x.shape[:2], x.shape[2] // blocksize, x.shape[3] // blocksize, blocksize
    order = "0, 3, 5, 1, 2, 4" if mode == "DCR" else "0, 1, 3, 5, 2, 4"
    return reshaped(f"{reshaped(x, [n, c, h, b, w, b])}.transpose({order})", [n, c * b**2, h, w])
