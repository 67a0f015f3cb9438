"""Shapes, pads and indices that other nodes compute, as exporters write them."""

import numpy as np

from corpus.dtypes import INT32, INT64
from fuzz.strategies.builder import ANY_KIND, Tensor
from fuzz.strategies.disturb import Sketch, usual

_END = 2**63 - 1


def _size(p: Sketch, x: Tensor, axis: int) -> Tensor:
    return p("Gather", p("Shape", x), np.array(axis, INT64), axis=0)


def _filled(p: Sketch, shape: Tensor | list[int], value: int) -> Tensor:
    return p("ConstantOfShape", shape, value=np.array([value], INT64))


@usual("Pad ConstantOfShape Concat Reshape Slice Transpose Cast", weight=3)
def exported_pad(p: Sketch) -> None:
    """PyTorch lists pads in pairs from the last axis, and its exporter reorders them in the graph."""
    x = p.operand((3, 4), (1, 5))
    given = np.array(p.g.picks((0, 1, 1, 2), 2 * p.g.integer(1, x.rank)), INT64)
    pads = p("Concat", given, _filled(p, [2 * x.rank - given.size], 0), axis=0)
    pairs = p("Slice", p("Reshape", pads, shape=[-1, 2]), starts=[-1], ends=[-_END], axes=[0], steps=[-1])
    pads = p("Reshape", p("Transpose", pairs, perm=[1, 0]), shape=[-1])
    y = p("Pad", x, p.cast(pads, INT64), mode="constant")
    if x.rank > 2 and p.g.chance(0.4):
        p.through(y, "Conv", "MaxPool", "AveragePool")


@usual("Reshape Shape Gather Unsqueeze Concat", weight=4)
def reshape_by_sizes(p: Sketch) -> None:
    x = p.operand((2, 4), (1, 5), ANY_KIND)
    axes = p.g.pick((list(range(x.rank)), p.g.shuffled(range(x.rank))))[: p.g.integer(1, 2)]
    origin = p.like(x) if p.g.chance(0.2) else x
    sizes = [p("Unsqueeze", _size(p, origin, axis), axes=[0]) for axis in axes]
    p("Reshape", x, p("Concat", *sizes, *p.g.pick(([[-1]], [[-1], [1]], [[1], [-1]])), axis=0))


@usual("Reshape Shape Slice Concat")
def reshape_by_slice(p: Sketch) -> None:
    x = p.operand((2, 4), (1, 5), ANY_KIND)
    kept = p("Slice", p("Shape", x), starts=[0], ends=[p.g.axis(x.rank)], axes=[0], steps=[1])
    p("Reshape", x, p("Concat", kept, [-1], axis=0))


@usual("Reshape Shape")
def flatten_and_restore(p: Sketch) -> None:
    x = p.operand((2, 4))
    y = p.through(p("Reshape", x, shape=[-1]), "Relu", "Neg", "Cast", "Mul", "Softmax")
    p("Reshape", y, p("Shape", x))


@usual("Expand Shape ConstantOfShape Mul Equal Where")
def exported_expand(p: Sketch) -> None:
    """PyTorch's -1, for a size that stays, is replaced by 1 in the graph."""
    x = p.operand(limits=(0, 4), kinds=ANY_KIND)
    wanted = p.g.param([2, *(p.g.dim(1) if size == 1 else p.g.pick((-1, size)) for size in x.shape)])
    ones = _filled(p, p("Shape", wanted), 1)
    p("Expand", x, p("Where", p("Equal", wanted, p("Mul", ones, -1)), ones, wanted))


@usual("Add Expand Shape", weight=3)
def expand_as(p: Sketch) -> None:
    x = p.operand(kinds="fi")
    small = p.like(x, p.g.narrower(x.shape))
    wide = p("Expand", small, p("Shape", x) if p.g.chance(0.5) else p.g.param(p.g.broadcastable(x.shape)))
    p(p.among("Add", "Mul", "Sub", "Max", "Less"), wide, p.g.pick((x, small)))


@usual("Add Shape ConstantOfShape Cast")
def full_like(p: Sketch) -> None:
    x = p.operand(kinds="fi")
    p(p.among("Add", "Mul"), x, p.cast(_filled(p, p("Shape", x), p.g.pick((0, 1, 2, -1))), x.dtype))


@usual("Shape", weight=3)
def shape_of_result(p: Sketch) -> None:
    y = p.through(p.operand(), "Cast", "Cast", "Transpose", "Reshape", "Expand", "Slice", "Pad", "Concat")
    p.through(p("Shape", y), "Gather", "Slice", "ReduceProd", "Cast")


@usual("Add Unsqueeze", weight=12, until=12)
def unsqueezed_weight(p: Sketch) -> None:
    """ONNX Runtime has a rule for this up to opset 12, and folds it as any constant after that."""
    x = p.operand((2, 4), (2, 5))
    p(p.among("Add", "Mul"), x, p("Unsqueeze", p.weight(x, x.shape[-2]), axes=[p.g.pick((1, -1))]))


@usual("Gather Range", weight=3)
def gather_of_range(p: Sketch) -> None:
    x = p.operand(limits=(1, 5), kinds=ANY_KIND)
    axis, dtype = p.g.axis(x.rank), INT32 if p.g.chance(0.3) else INT64
    size = x.shape[axis]
    bounds = p.g.pick(((0, size, 1), (0, size, 2), (1, size, 1), (size - 1, -1, -1), (-size, 0, 1)))
    start, limit, delta = (np.array(each, dtype) for each in bounds)
    p("Gather", x, p("Range", p.g.given(start, constant=p.g.chance(0.3)), limit, delta), axis=axis)


@usual("Gather Slice", weight=3)
def unbind(p: Sketch) -> None:
    """Optimizers turn Gathers and Slices that together cover an axis into one Split."""
    x = p.operand(limits=(1, 5), kinds=ANY_KIND)
    axis, shape = p.g.axis(x.rank), p.g.pick(((), (1,)))
    for index in p.g.shuffled(range(min(x.shape[axis], 4))):
        if p.g.chance(0.3):
            p("Slice", x, starts=[index], ends=[index + 1], axes=[axis], steps=[1])
        else:
            p("Gather", x, np.full(shape, index, INT64), axis=axis)


@usual("Slice")
def halves(p: Sketch) -> None:
    x = p.operand(limits=(1, 5), kinds=ANY_KIND)
    size = x.shape[-1]
    for start, end in ((0, size // 2), (size // 2, size)):
        p("Slice", x, starts=[start], ends=[end], axes=[-1])


@usual("ScatterND Shape Gather Range Unsqueeze")
def assign_all(p: Sketch) -> None:
    x = p.operand(limits=(1, 5))
    rows = p("Unsqueeze", p("Range", 0, _size(p, x, 0), 1), axes=[-1])
    reduction = p.g.maybe("none", "add", "mul")
    p("ScatterND", x, rows.data if p.g.chance(0.5) else rows, p.like(x), reduction=reduction)
