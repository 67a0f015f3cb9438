"""Resize."""

import math
from collections.abc import Sequence

import numpy as np

from corpus.dtypes import FLOAT32
from fuzz.strategies.builder import ANY_KIND, Builder, Tensor
from fuzz.strategies.operators.windows import image
from fuzz.strategies.registry import strategy
from oracles.operators.resize import CROP, ROUNDINGS, transformations

_SCALES = (2, 0.5, 2, 3, 1.5, 1, 4, 0.75, 0.25, 0.6, 1.25, 1.7)
_REGIONS = ((0, 1), (0.25, 0.75), (0.125, 0.625), (0.4, 0.9), (-0.25, 0.75), (0.3, 1.4), (0.875, 0.125))


def _lengths(g: Builder, x: Tensor, changed: list[int], listed: Sequence[int], any_scale: bool) -> tuple:
    """Scales and sizes for the listed axes. Unless `any_scale`, each scale gives a whole length."""
    factors = g.picks(_SCALES, x.rank) if g.chance(0.6) else [g.pick(_SCALES)] * x.rank
    pairs = [(x.shape[a], factors[a] if a in changed and x.shape[a] * factors[a] >= 1 else 1) for a in listed]
    scales = [scale if any_scale or size * scale % 1 == 0 else math.ceil(scale) for size, scale in pairs]
    return scales, [math.floor(size * scale) for size, scale in pairs]


def _roi(g: Builder, crops: bool, rank: int, cropped: list[int], listed: Sequence[int]) -> Tensor | None:
    if not crops:  # before opset 13, the input cannot be left off
        return g.given(np.zeros(0, FLOAT32), constant=True) if g.opset < 13 or g.chance(0.15) else None
    regions = g.picks(_REGIONS, rank)
    ends = [regions[axis] if axis in cropped else (0, 1) for axis in listed]
    return g.param(np.transpose(ends).ravel(), g.type_among(g.types("Resize", 1)))


@strategy("Resize", weight=5)
def resize(g: Builder, op: str) -> None:
    mode = g.maybe("nearest", "linear", "linear", "linear", "cubic", "cubic")
    nearest = mode in (None, "nearest")
    rank, kinds = (4, 4) if mode == "cubic" else (3, 5), ANY_KIND if nearest else "f"
    x = image(g, op, rank, kinds) if g.chance(0.75) else g.operand(op, rank=(1, 5), least=1, kinds=kinds)
    transformation = g.maybe(*(t for t in transformations(g.opset) if nearest or not t.endswith("for_nn")))
    # Few kernels resize the batch or the channels.
    changed = list(range(2 if x.rank > 2 else 0, x.rank))
    if g.chance(0.12):
        changed = [axis % x.rank for axis in g.axes(x.rank)]
    axes = g.shuffled(changed) if g.has(op, "axes") and g.chance(0.4) else None
    listed = axes or range(x.rank)

    # With other transformations, the spec gives a fractional length its shape and leaves the values open.
    fractional = not g.tame and g.chance(0.15)
    scales, sizes = _lengths(g, x, changed, listed, fractional or transformation == "half_pixel_symmetric")
    by_sizes = g.chance(0.9 if transformation == CROP else 0.45)
    policy = g.maybe("stretch", "not_larger", "not_smaller") if by_sizes and axes else None
    roi = _roi(g, transformation == CROP, x.rank, changed if by_sizes else [], listed)
    no_scales = g.given(np.zeros(0, FLOAT32), constant=True) if by_sizes and g.opset < 13 else None
    antialias = None if nearest or not g.has(op, "antialias") else g.maybe(0, 1, 1)
    g.add(
        op,
        x,
        roi,
        no_scales if by_sizes else g.param(scales, FLOAT32),
        sizes=sizes if by_sizes else None,
        mode=mode,
        coordinate_transformation_mode=transformation,
        nearest_mode=g.maybe(*ROUNDINGS) if nearest or g.chance(0.2) else None,
        cubic_coeff_a=g.maybe(-0.5, -0.75, -1) if mode == "cubic" else None,
        exclude_outside=g.maybe(0, 1) if mode == "cubic" or antialias or g.chance(0.05) else None,
        extrapolation_value=g.maybe(10, 1, -2.5 if x.value.is_float else 0) if roi else None,
        antialias=antialias,
        axes=axes and g.signed(axes, x.rank),
        keep_aspect_ratio_policy=policy,
        shape_only=fractional and not by_sizes,
    )
