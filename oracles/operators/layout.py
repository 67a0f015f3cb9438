"""Operators that move blocks between axes, centre a window, or reread bits."""

import numpy as np

from corpus.dtypes import BOOL
from oracles.registry import axes_of, dtype_of, ints, meaning
from oracles.value import Value, require


def _image(x: Value, blocksize: int, mode: str) -> tuple[int, ...]:
    require(x.rank == 4 and blocksize > 0, "the input has rank 4, and blocksize is positive")
    require(mode in ("DCR", "CRD"), "unknown mode")
    return x.shape


@meaning("DepthToSpace")
def depth_to_space(x: Value, blocksize: int, mode: str = "DCR") -> Value:
    n, depth, h, w = _image(x, blocksize, mode)
    c, rest = divmod(depth, blocksize**2)
    require(not rest, "the channels do not divide into blocks")
    if mode == "DCR":
        blocks = x.reshape(n, blocksize, blocksize, c, h, w).transpose(0, 3, 4, 1, 5, 2)
    else:
        blocks = x.reshape(n, c, blocksize, blocksize, h, w).transpose(0, 1, 4, 2, 5, 3)
    return blocks.reshape(n, c, h * blocksize, w * blocksize)


@meaning("SpaceToDepth")
def space_to_depth(x: Value, blocksize: int, mode: str = "DCR") -> Value:
    n, c, height, width = _image(x, blocksize, mode)
    require(height % blocksize == width % blocksize == 0, "the image does not divide into blocks")
    h, w = height // blocksize, width // blocksize
    order = (0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4)
    return x.reshape(n, c, h, blocksize, w, blocksize).transpose(order).reshape(n, c * blocksize**2, h, w)


@meaning("CenterCropPad")
def center_crop_pad(x: Value, shape: Value, axes: list[int] | None = None) -> Value:
    chosen, sizes = axes_of(range(x.rank) if axes is None else axes, x.rank), ints(shape)
    require(len(chosen) == len(sizes) > 0 and min(sizes) >= 0, "one size from 0 up for each axis")
    keep, widths = [slice(None)] * x.rank, [(0, 0)] * x.rank
    for axis, size in zip(chosen, sizes):
        extra, missing = max(x.shape[axis] - size, 0), max(size - x.shape[axis], 0)
        keep[axis] = slice(extra // 2, extra // 2 + size)
        widths[axis] = missing // 2, missing - missing // 2
    return x[tuple(keep)].map(lambda a: np.pad(a, widths))


@meaning("BitCast")
def bit_cast(x: Value, to: int) -> Value:
    dtype = dtype_of(to)
    require(dtype.itemsize == x.dtype.itemsize, "the types differ in width")
    if dtype == x.dtype:
        return x
    if dtype == BOOL:
        return Value(x.data != 0, x.err, BOOL).unless((x.data != 0) & (x.data != 1))
    # The reference follows neither the sign of a zero nor the payload of a NaN.
    unknown = (x.err > 0) | (x.is_float & (x.unordered | (x.data == 0)))
    return Value.of(x.array().view(dtype)).unless(unknown)
