"""Interpolation. A position is a fractional index into a tensor, and has an error bound of its own."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from corpus.dtypes import FLOAT64, DType
from corpus.graph import Array
from oracles import bounds
from oracles.value import Value, format_of

CUBIC_A = -0.75
# A position takes a handful of operations, in an order that differs between kernels.
_POSITION_ULPS = 4


class Taps(NamedTuple):
    """The elements around each position, along a new last axis. An index may lie outside the tensor."""

    at: Array
    weight: Value


def short(number: Any) -> Array:
    """Marks the numbers that have so few binary digits that a position computed from them is exact."""
    return np.asarray(np.asarray(number) * 64 % 1 == 0)


def position(data: Any, scale: Any, dtypes: Sequence[DType], exact: Any = False, err: Any = 0) -> Value:
    """Bounds a position that is computed in the coarsest of `dtypes`, from terms as large as `scale`.

    `exact` marks the positions whose terms are all `short`.
    """
    ulp = max(format_of(dtype).ulp for dtype in dtypes)
    steps = np.where(data * 2 % 1 == 0, 4, 256)
    err = err + np.where(exact & (scale * steps * ulp <= 1), 0, _POSITION_ULPS * ulp * scale)
    usable = np.isfinite(data) & (err < 0.25)
    return Value(np.where(usable, data, 0), np.where(usable, err, np.inf), FLOAT64)


def taps(at: Value, dtype: DType, cubic_a: float | None = None, stretch: float = 1) -> Taps:
    """Returns linear or cubic weights, from a filter that is `stretch` times its usual width."""
    radius, slope, ulps = (1, 1.0, 2) if cubic_a is None else (2, 1.5 + abs(cubic_a), bounds.KERNEL_ULPS)
    reach = math.ceil(radius * stretch)
    index = np.rint(at.data)[..., None] + np.arange(-reach, reach + 1)
    d, drift = np.abs(index - at.data[..., None]) / stretch, at.err[..., None] / stretch
    weight = 1 - d
    if cubic_a is not None:
        inner, outer = ((cubic_a + 2) * d - cubic_a - 3) * d * d + 1, cubic_a * (d - 1) * (d - 2) ** 2
        weight = np.where(d < 1, inner, outer)
    err = np.where(d - drift <= radius, slope * drift + ulps * format_of(dtype).ulp, 0)
    return Taps(index.astype(np.intp), Value(np.where(d < radius, weight, 0), err, dtype))


def masked(weight: Value, keep: Array) -> Value:
    return weight.map(lambda a: np.where(keep, a, 0)).unless(weight.undecided)


def along(x: Value, axis: int, around: Taps) -> Value:
    """Resample one axis. Beyond its ends, the edge repeats."""
    index = around.at.clip(0, x.shape[axis] - 1)

    def contract(data: Array, weight: Array) -> Array:
        weight = weight.reshape(weight.shape + (1,) * (x.rank - axis - 1))
        return np.asarray((data.take(index, axis) * weight).sum(axis + 1))

    return bounds.products(contract, x, around.weight, index.shape[1])


def gathered(x: Value, indices: Sequence[Array]) -> Value:
    """`x` is [N, C, *sizes], and each spatial axis has indices [N, ...]. The result is [N, C, ...]."""
    batch = np.arange(x.shape[0]).reshape(-1, *[1] * (indices[0].ndim - 1))
    inside = [index.clip(0, size - 1) for index, size in zip(indices, x.shape[2:])]
    return x[(batch, slice(None), *inside)].map(lambda a: np.moveaxis(a, -1, 1))


def at_points(x: Value, axes: Sequence[Taps]) -> Value:
    """`x` is [N, C, *sizes], and each spatial axis has taps [N, points, T]. Outside it, `x` is zero."""
    rank = len(axes)
    spread = [(..., *(slice(None) if i == axis else None for i in range(rank))) for axis in range(rank)]
    y = gathered(x, [each.at[where] for each, where in zip(axes, spread)])
    for axis in reversed(range(rank)):
        at, weight = axes[axis]
        weight = masked(weight, (at >= 0) & (at < x.shape[2 + axis]))
        weight = weight[(slice(None), None, slice(None), *[None] * axis)]
        y = bounds.products(lambda a, b: (a * b).sum(-1), y, weight, at.shape[-1])
    return y
