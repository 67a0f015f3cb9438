"""Resize."""

from collections.abc import Sequence
from typing import Any

from backends.pytorch.registry import form
from backends.translation.expressions import Tensor, call, dims, need, static

# By ONNX's mode, transformation and rounding: PyTorch's mode for each number of axes, and `align_corners`.
_LINEAR = ("linear", "bilinear", "trilinear")
_MODES: dict[tuple[str, ...], tuple[Sequence[str | None], bool | None]] = {
    ("nearest", "asymmetric", "floor"): (["nearest"] * 3, None),
    ("nearest", "half_pixel", "round_prefer_ceil"): (["nearest-exact"] * 3, None),
    ("linear", "half_pixel"): (_LINEAR, False),
    ("linear", "align_corners"): (_LINEAR, True),
    ("cubic", "half_pixel"): ((None, "bicubic", None), False),
    ("cubic", "align_corners"): ((None, "bicubic", None), True),
}


@form("Resize")
def resize(
    x: Tensor,
    roi: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
    mode: str = "nearest",
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0,
    antialias: int = 0,
    axes: Sequence[int] | None = None,
    keep_aspect_ratio_policy: str = "stretch",
) -> str:
    given = sizes or scales
    assert given
    unchanged = list(x.shape) if sizes else [1.0] * x.rank
    wanted: list[Any] = unchanged.copy()
    for axis, each in zip(axes or range(x.rank), dims(given)):
        wanted[axis] = each
    need(3 <= x.rank <= 5 and wanted[:2] == unchanged[:2], "Resize of other than an image's spatial axes")
    if not sizes:
        # PyTorch's kernels go by the lengths where those are equal or doubled, whatever the scale.
        whole = (s % 1 == 0 or (static([n]) and n * s % 1 == 0) for n, s in zip(x.shape, wanted))
        need(all(whole), "Resize by a scale that gives no whole length")
    transformation = coordinate_transformation_mode
    lengths = wanted[2:] if sizes else [n * s if static([n]) else 1 for n, s in zip(x.shape[2:], wanted[2:])]
    if transformation == "pytorch_half_pixel" and static(lengths) and 1 not in lengths:
        transformation = "half_pixel"
    key = (mode, transformation, nearest_mode) if mode == "nearest" else (mode, transformation)
    names, corners = _MODES.get(key, ([None] * 3, None))
    plain = not (antialias or exclude_outside) and keep_aspect_ratio_policy == "stretch"
    name = names[x.rank - 3]
    need(name and plain and (mode != "cubic" or cubic_coeff_a == -0.75), "Resize in this mode")
    amount = {"size" if sizes else "scale_factor": tuple(wanted[2:])}
    return call("F.interpolate", x, **amount, mode=repr(name), align_corners=corners)
