"""Consecutive nodes of one kind, which optimizers merge into one node or cancel."""

from contextlib import suppress

from fuzz.strategies.builder import ANY_KIND, Skip
from fuzz.strategies.disturb import Sketch, usual

_REDUCTIONS = ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceL1", "ReduceL2")
_MOVES = ("Transpose", "Reshape", "Slice", "Pad", "Concat", "Gather")
_VIEWS = ("Reshape", "Reshape", "Flatten", "Squeeze", "Unsqueeze")


@usual("Relu Clip", weight=6)
def relu_clip(p: Sketch) -> None:
    x = p.operand()
    low, high = p.g.maybe(0, -1, -2, 1), p.g.maybe(6, 1, 2, -1)
    if p.g.chance(0.7):
        p("Clip", p("Relu", x), low, high)
    else:
        p("Relu", p("Clip", x, low, high))


@usual("Clip")
def clips(p: Sketch) -> None:
    x = p.operand()
    for _ in range(2):
        x = p("Clip", x, p.g.maybe(0, -1, -3, 2), p.g.maybe(6, 1, 3, -2))


@usual("Min Max")
def min_max(p: Sketch) -> None:
    x = p.operand()
    for _ in range(2):
        x = p(p.among("Min", "Max"), x, *p.g.picks((0, 1, -1, 2), p.g.pick((1, 1, 2))))


@usual("Cast", weight=4)
def casts(p: Sketch) -> None:
    x = y = p.operand(kinds=ANY_KIND)
    for dtype in p.g.picks(p.g.options.dtypes, p.g.integer(1, 2)):
        y = p.cast(y, dtype)
    p.cast(y, p.g.pick((x.dtype, p.g.pick(p.g.options.dtypes))))


@usual("Reshape", weight=3)
def views(p: Sketch) -> None:
    x = p.operand(kinds=ANY_KIND)
    for _ in range(p.g.integer(2, 3)):
        x = p.through(x, *_VIEWS)


@usual("Unsqueeze Squeeze")
def squeezes(p: Sketch) -> None:
    x = p.operand((1, 3), (0, 3), ANY_KIND)
    x = p("Unsqueeze", x, axes=[p.g.axis(x.rank + 1)])
    for _ in range(p.g.integer(1, 2)):
        x = p.through(x, "Squeeze", "Unsqueeze")


@usual("Slice", weight=3)
def slices(p: Sketch) -> None:
    p.through(p.through(p.operand(kinds=ANY_KIND), "Slice"), "Slice")


@usual("Concat")
def concats(p: Sketch) -> None:
    x = p.operand(limits=(1, 5), kinds=ANY_KIND)
    axis = p.g.axis(x.rank)
    inner = p("Concat", x, p.like(x), axis=axis)
    p("Concat", *p.g.shuffled([inner, p.g.pick((x, inner, p.like(inner)))]), axis=axis)


@usual("Identity")
def same_twice(p: Sketch) -> None:
    op = p.among("Pad", "Expand", "Tile", "Gather", "Relu", "Abs", "Neg", "Reciprocal", "Softmax", "Round")
    p.through(p.through(p.operand(), op), op)


@usual("ReduceSum")
def reductions(p: Sketch) -> None:
    op = p.among(*_REDUCTIONS, "ReduceSumSquare", "ReduceLogSumExp")
    p.through(p.through(p.operand((2, 4)), op), op)


@usual("ReduceSum", weight=36)
def moved_then_reduced(p: Sketch) -> None:
    """Loop compilers inline a broadcast or a move into the indexing of each reduction that reads it."""
    x = p.operand((2, 3))
    for _ in range(2):
        y = p.through(x, *p.g.pick((("Expand", "Expand", "Tile"), _MOVES)))
        ops = [op for op in ("ArgMax", "ArgMin", "Softmax", "CumSum", *_REDUCTIONS[:4]) if p.g.allows(op)]
        for op in p.g.shuffled(ops, 3):
            with suppress(Skip), p.g.attempt():
                p.through(y, op)


@usual("ReduceSum Unsqueeze")
def reduce_unsqueeze(p: Sketch) -> None:
    x = p.operand((2, 4), (1, 5))
    axes = p.g.axes(x.rank)
    p("Unsqueeze", p(p.among(*_REDUCTIONS), x, axes=axes, keepdims=0), axes=axes)


@usual("Add Mul", weight=3)
def constant_arithmetic(p: Sketch) -> None:
    x = p.operand(kinds="fi")
    for _ in range(p.g.integer(2, 3)):
        x = p(p.among("Add", "Mul", "Mul", "Sub", "Div"), x, p.g.pick((2, 3, -1, 5)))


@usual("Split Concat")
def split_concat(p: Sketch) -> None:
    x = p.operand(limits=(1, 5), kinds=ANY_KIND)
    axis = p.g.axis(x.rank)
    first = p.g.integer(0, x.shape[axis])
    parts = p.many("Split", 2, x, split=[first, x.shape[axis] - first], axis=axis)
    p("Concat", *p.g.shuffled(parts), axis=axis)


@usual("Concat Slice")
def concat_then_take(p: Sketch) -> None:
    x = p.operand(limits=(1, 5), kinds=ANY_KIND)
    p.through(p("Concat", x, p.like(x), axis=p.g.axis(x.rank)), "Slice", "Gather", "Split")
