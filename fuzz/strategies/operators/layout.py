"""Operators that move blocks between axes, centre a window, or reread bits."""

from corpus.dtypes import INT32, INT64
from fuzz.strategies.builder import Builder, Tensor
from fuzz.strategies.registry import strategy


@strategy("DepthToSpace", "SpaceToDepth", weight=3)
def blocks(g: Builder, op: str) -> None:
    block = g.pick((2, 2, 2, 3, 1, 4))
    units = (1, block**2, 1, 1) if op == "DepthToSpace" else (1, 1, block, block)

    def fits(t: Tensor) -> bool:
        return t.rank == 4 and all(size % unit == 0 for size, unit in zip(t.shape, units))

    x = g.existing(fits) or g.fresh(g.type_among(g.types(op)), [a * b for a, b in zip(g.shape(4), units)])
    g.add(op, x, blocksize=block, mode=g.maybe("DCR", "CRD", "CRD"))


@strategy("CenterCropPad")
def center_crop_pad(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5))
    axes = g.axes(x.rank) if g.chance(0.6) else None
    sizes = x.shape if axes is None else [x.shape[axis] for axis in axes]
    changes = g.picks((0, 1, -1, 2, -2, 3, -3), len(sizes))
    shape = [max(size + change, min(*g.sizes, 1)) for size, change in zip(sizes, changes)]
    g.add(op, x, g.param(shape, INT32 if g.chance(0.2) else INT64), axes=axes)


@strategy("BitCast", weight=1)
def bit_cast(g: Builder, op: str) -> None:
    x = g.operand(op)
    g.add(op, x, to=g.pick([dtype for dtype in g.types(op) if dtype.itemsize == x.dtype.itemsize]))
