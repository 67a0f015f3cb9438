"""Operators that read an image at computed points: GridSample, AffineGrid, RoiAlign and DeformConv."""

import numpy as np

from fuzz.strategies.builder import Builder
from fuzz.strategies.operators.convolution import filters
from fuzz.strategies.operators.windows import image, image_shape
from fuzz.strategies.registry import strategy
from oracles.operators.sampling import grid_modes
from oracles.operators.windows import Windows, axes_from, slid


@strategy("GridSample", weight=3)
def grid_sample(g: Builder, op: str) -> None:
    mode = g.maybe(*grid_modes(g.opset))
    x = image(g, op, (3, 5) if g.opset >= 20 else (4, 4), "fiub" if mode == "nearest" else "f")
    rank, batch = x.rank - 2, x.shape[0]
    grid = g.existing(
        lambda t: t.value.is_float and t.rank == x.rank and (t.shape[0], t.shape[-1]) == (batch, rank), 0.5
    )
    if grid is None:
        reach, shape = g.pick((1, 1, 1.5, 4)), (batch, *g.shape(rank, least=1), rank)
        points = g.rng.uniform(-reach, reach, shape)
        if g.chance(0.4):  # on pixels, on edges and halfway between
            points = np.rint(points * 4) / 4
        own = x.value.is_float and not g.chance(0.1)
        grid = g.given(points.astype(x.dtype if own else g.type_among(g.types(op, 1))))
    padding = g.maybe("zeros", "border", "reflection", "reflection")
    g.add(op, x, grid, mode=mode, padding_mode=padding, align_corners=g.maybe(0, 1, 1))


@strategy("AffineGrid", weight=1)
def affine_grid(g: Builder, op: str) -> None:
    (batch, channels, *sizes), align = image_shape(g, (4, 5)), g.maybe(0, 1)
    theta = g.like(g.type_among(g.types(op)), (batch, len(sizes), len(sizes) + 1))
    g.add(op, theta, size=[batch, channels, *(max(n, 2) if align else n for n in sizes)], align_corners=align)


@strategy("RoiAlign")
def roi_align(g: Builder, op: str) -> None:
    mode, scale, ratio = g.maybe("avg", "avg", "max"), g.maybe(1, 0.5, 2, 0.0625), g.maybe(0, 1, 2, 3)
    transformation = g.maybe("half_pixel", "output_half_pixel")
    shifts = g.opset >= 16 and transformation != "output_half_pixel"
    scale = scale and (1 if shifts else scale)
    height, width = g.picks((None, 1, 2, 2, 3, 4), 2)
    x = image(g, op, (4, 4))
    count = min(g.dim(), 9) if x.shape[0] else 0
    sizes = np.array(x.shape[:1:-1])
    if mode == "max":
        # The reference decides this mode only for samples on whole pixels, whose maximum is not negative.
        x = x if (x.data >= 0).all() else g.fresh(x.dtype, x.shape, (0, 9))
        bins = np.minimum([width or 1, height or 1], sizes)
        (width, height), ratio = bins.tolist(), min(ratio or 1, int((sizes // bins).min()))
        lengths = bins * ratio
        starts = g.rng.integers(0, sizes - lengths + 1, (count, 2)).astype(float)
        starts -= 0 if shifts else 0.5
    else:
        lengths = g.rng.uniform(1.1, sizes + 0.2, (count, 2))
        starts = g.rng.uniform(-0.4, sizes - lengths + 0.1)
        if g.chance(0.3):
            starts, lengths = np.floor(starts.clip(0)), np.floor(lengths)
    rois = g.given((np.hstack([starts, starts + lengths]) / (scale or 1)).astype(x.dtype))
    images = g.given(g.rng.integers(0, max(x.shape[0], 1), count))
    attrs = {"output_height": height, "output_width": width, "sampling_ratio": ratio, "spatial_scale": scale}
    g.add(op, x, rois, images, mode=mode, **attrs, coordinate_transformation_mode=transformation)


@strategy("DeformConv", weight=1)
def deform_conv(g: Builder, op: str) -> None:
    x = image(g, op, g.pick(((4, 4), (4, 4), (4, 4), (3, 5))))
    shape, attrs = filters(g, op, x)
    axes = axes_from(x.shape[2:], shape[2:], attrs["strides"], attrs["dilations"], attrs["pads"])
    windows = Windows([slid(axis) for axis in axes])
    groups = g.pick([n for n in (1, 2, 3) if x.shape[1] % n == 0])
    each = (x.shape[0], groups * windows.taps, *windows.shape)
    offsets = g.array(x.dtype, (each[0], each[1] * len(axes), *each[2:]), (-2, 2))
    for i, axis in enumerate(windows.axes):
        if not (axis.before and axis.after):  # samples just outside an unpadded edge are undefined
            moved = offsets[:, i :: len(axes)]
            tap = np.tile(np.indices(shape[2:])[i].ravel(), groups).reshape(-1, *[1] * len(axes))
            at = moved + axis.positions()[tap, np.indices(windows.shape)[i]]
            np.rint(moved, out=moved, where=(at < 0.1) | (at > axis.size - 1.1))
    w, offset = g.like(x.dtype, shape), g.given(offsets)
    bias = g.like(x.dtype, shape[:1]) if g.chance(0.5) else None
    mask = g.like(x.dtype, each) if g.chance(0.5) else None
    g.add(op, x, w, offset, bias, mask, offset_group=groups if groups > 1 else g.maybe(1), **attrs)
