"""Operators that read an image at computed points."""

from backends.pytorch.registry import form
from backends.translation.expressions import Tensor, call, dims, need


@form("GridSample")
def grid_sample(
    x: Tensor, grid: Tensor, mode: str = "linear", padding_mode: str = "zeros", align_corners: int = 0
) -> str:
    mode = {"linear": "bilinear", "cubic": "bicubic"}.get(mode, mode)
    need(x.rank == 4 or (x.rank == 5 and mode != "bicubic"), "GridSample at this rank")
    need(x.is_float and x.dtype == grid.dtype, "GridSample of an image and a grid of different types")
    modes = {"mode": repr(mode), "padding_mode": repr(padding_mode)}
    return call("F.grid_sample", x, grid, **modes, align_corners=bool(align_corners))


@form("AffineGrid")
def affine_grid(theta: Tensor, size: Tensor, align_corners: int = 0) -> str:
    return call("F.affine_grid", theta, dims(size), align_corners=bool(align_corners))
