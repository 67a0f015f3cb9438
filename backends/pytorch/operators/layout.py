"""Operators that move blocks between axes, centre a window, or reread bits."""

from backends.pytorch.expressions import padded, torch_type
from backends.pytorch.registry import form
from backends.translation.expressions import Tensor, reshaped
from backends.translation.shapes import centred


@form("DepthToSpace")
def depth_to_space(x: Tensor, blocksize: int, mode: str = "DCR") -> str:
    if mode == "CRD" and 0 not in x.shape:
        return f"F.pixel_shuffle({x}, {blocksize})"
    n, depth, h, w = x.shape
    c = depth // blocksize**2
    blocks = reshaped(x, [n, blocksize, blocksize, c, h, w]) + ".permute(0, 3, 4, 1, 5, 2)"
    return reshaped(blocks, [n, c, h * blocksize, w * blocksize])


@form("SpaceToDepth")
def space_to_depth(x: Tensor, blocksize: int, mode: str = "DCR") -> str:
    if mode == "CRD":
        return f"F.pixel_unshuffle({x}, {blocksize})"
    n, c, h, w = *x.shape[:2], x.shape[2] // blocksize, x.shape[3] // blocksize
    blocks = reshaped(x, [n, c, h, blocksize, w, blocksize]) + ".permute(0, 3, 5, 1, 2, 4)"
    return reshaped(blocks, [n, c * blocksize**2, h, w])


@form("CenterCropPad")
def center_crop_pad(x: Tensor, shape: Tensor, axes: list[int] | None = None) -> str:
    return padded(x, centred(x, shape, axes))


form("BitCast")(lambda x, to: f"{x}.view({torch_type(to)})")
