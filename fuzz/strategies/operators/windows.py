"""Images, and the windows that convolutions and pools slide over them."""

import math
from collections.abc import Sequence
from typing import Any

from fuzz.strategies.builder import ANY_KIND, EDGES, Builder, Tensor

_AUTO_PADS = (*[None] * 6, "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


def image_shape(g: Builder, rank: tuple[int, int] = (3, 5)) -> tuple[int, ...]:
    axes = g.pick([each for each in (4, 4, 4, 4, 3, 3, 5) if rank[0] <= each <= rank[1]]) - 2
    batch = 0 if 0 in g.sizes and g.chance(0.3) else g.pick((1, 1, 1, 2, 3))
    channels = g.pick((1, 2, 3, 4, 2, 4, 6, *EDGES * g.large))
    sizes = g.picks((3, 4, 5, 2, 1, 6, 7, 8) if axes < 3 else (2, 3, 4, 1), axes)
    if g.large:
        sizes[g.pick((-1, -1, 0))] = g.pick(EDGES)
    while batch * channels * math.prod(sizes) > 6000:
        sizes[sizes.index(max(sizes))] //= 2
    return (batch, channels, *sizes)


def image(g: Builder, op: str, rank: tuple[int, int] = (3, 5), kinds: str = ANY_KIND) -> Tensor:
    """Works like `Builder.operand`, but a new image is large enough for a window to move."""
    dtypes, (low, high) = g.types(op, kinds=kinds), rank
    found = g.existing(lambda t: t.dtype in dtypes and low <= t.rank <= high and all(t.shape[1:]), 0.95)
    return found or g.fresh(g.type_among(dtypes), image_shape(g, rank))


def steps(g: Builder, rank: int, odds: float, choices: Sequence[int] = (1, 2, 2, 3)) -> list[int] | None:
    """Strides or dilations, which are often the same along every axis."""
    if not g.chance(odds):
        return None
    return g.picks(choices, rank) if g.chance(0.5) else [g.pick(choices)] * rank


def kernel(g: Builder, rank: int) -> list[int]:
    return steps(g, rank, 1, (2, 3, 1, 3, 2, 1, 3, 4, 5) if rank < 3 else (2, 1, 3)) or []


def window(g: Builder, op: str, sizes: Sequence[int], pool: bool = False) -> dict[str, Any]:
    """The attributes of a window that fits these sizes. A pool seldom pads as much as its kernel."""
    rank, shape = len(sizes), kernel(g, len(sizes))
    strides = steps(g, rank, 0.6)
    dilations = steps(g, rank, 0.3) if g.has(op, "dilations") else None
    auto_pad = g.pick(_AUTO_PADS) if g.has(op, "auto_pad") else None
    pads = None
    if auto_pad in (None, "NOTSET") and g.chance(0.65):
        pads = g.picks((0, 1, 1, 2, 0, 3), 2 * rank) if g.chance(0.6) else [k // 2 for k in shape] * 2
    if auto_pad not in ("SAME_UPPER", "SAME_LOWER"):
        within = pool and not g.chance(0.03)
        for i, size in enumerate(sizes):
            while True:
                if pads and within:
                    pads[i::rank] = [min(pad, shape[i] - 1) for pad in pads[i::rank]]
                room = size + sum(pads[i::rank] if pads else ())
                if (shape[i] - 1) * (dilations[i] if dilations else 1) < room:
                    break
                shape[i] -= 1
    padding = {"pads": pads, "auto_pad": auto_pad}
    return {"kernel_shape": shape, "strides": strides, "dilations": dilations, **padding}
