"""Transposes, which optimizers push through other operators until they meet and cancel."""

import numpy as np

from fuzz.strategies.builder import ANY_KIND, Tensor
from fuzz.strategies.disturb import Sketch, usual


def _transposed(p: Sketch) -> tuple[Tensor, list[int]]:
    """Returns a transposed operand, and the permutation that undoes the Transpose."""
    x = p.operand((2, 4), (1, 5))
    perm = p.g.shuffled(range(x.rank))[::-1]
    return p("Transpose", x, perm=perm), np.argsort(perm).tolist()


def _back(p: Sketch, y: Tensor, inverse: list[int]) -> None:
    if y.rank:
        p("Transpose", y, perm=inverse if y.rank == len(inverse) else p.g.shuffled(range(y.rank)))


def _around(p: Sketch, *ops: str) -> None:
    x, inverse = _transposed(p)
    _back(p, p.through(x, *ops), inverse)


@usual("Transpose")
def transposes(p: Sketch) -> None:
    x, inverse = _transposed(p)
    for _ in range(p.g.integer(1, 2)):
        p("Transpose", x, perm=inverse if p.g.chance(0.6) else p.g.shuffled(range(x.rank)))


@usual("Transpose", weight=3)
def transposed_elementwise(p: Sketch) -> None:
    _around(p, "Add", "Mul", "Div", "Pow", "Where", "Max", "Sum", "PRelu", "Clip", "Cast", "Less", "Relu")


@usual("Transpose", weight=3)
def transposed_reduction(p: Sketch) -> None:
    _around(p, "ReduceSum", "ReduceMean", "ReduceMax", "ReduceProd", "ReduceL2", "ArgMax", "ArgMin")


@usual("Transpose", weight=5)
def transposed_move(p: Sketch) -> None:
    ops = "Pad", "Slice", "Tile", "Split", "Concat", "Squeeze", "Unsqueeze", "Gather", "Shape", "Reshape"
    _around(p, *ops)


@usual("Transpose", weight=3)
def transposed_along_axis(p: Sketch) -> None:
    _around(p, "Softmax", "LogSoftmax", "Hardmax", "Resize", "QuantizeLinear", "MaxPool", "CumSum", "TopK")


@usual("Transpose Add")
def transposed_pair(p: Sketch) -> None:
    x, inverse = _transposed(p)
    other = p.like(x, [x.shape[axis] for axis in inverse])
    other = p("Transpose", other, perm=np.argsort(inverse).tolist())
    _back(p, p(p.among("Add", "Mul", "Sub", "Concat"), x, other, axis=p.g.axis(x.rank)), inverse)


@usual("Transpose Reshape")
def transpose_view_transpose(p: Sketch) -> None:
    x, inverse = _transposed(p)
    shape = [size for size in x.shape if size != 1]
    shape.insert(p.g.integer(0, len(shape)), 1)
    _back(p, p("Reshape", x, shape=shape), inverse)


@usual("Reshape Transpose")
def pixel_shuffle(p: Sketch) -> None:
    x = p.operand(4, (4, 4), ANY_KIND)
    n, c, h, w = x.shape
    blocks, perm = p.g.pick((([c, 2, 2], [0, 1, 4, 2, 5, 3]), ([2, 2, c], [0, 3, 4, 1, 5, 2])))
    y = p("Reshape", p.like(x, (n, 4 * c, h, w)), shape=[n, *blocks, h, w])
    p("Reshape", p("Transpose", y, perm=perm), shape=[n, c, 2 * h, 2 * w])


@usual("Slice Concat", weight=3)
def focus(p: Sketch) -> None:
    """YOLOv5 moves the four phases of an image into its channels."""
    x = p.operand(4, (4, 4))
    x = p.like(x, (*x.shape[:2], *(2 * each for each in x.shape[2:])))
    phases = [[0, 0], [0, 1], [1, 0], [1, 1]]
    parts = [
        p("Slice", x, starts=each, ends=[2**63 - 1] * 2, axes=[2, 3], steps=[2, 2])
        for each in (p.g.shuffled(phases) if p.g.chance(0.5) else phases)
    ]
    p("Concat", *parts, axis=1)
