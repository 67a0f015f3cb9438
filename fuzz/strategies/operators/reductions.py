"""Reductions over axes, and ArgMax and ArgMin."""

from fuzz.strategies.builder import Builder
from fuzz.strategies.registry import strategy

_FLOATS_ONLY = ("ReduceL2", "ReduceLogSum", "ReduceLogSumExp")


@strategy("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", weight=4)
@strategy("ReduceProd", "ReduceL1", "ReduceSumSquare", *_FLOATS_ONLY)
def reduction(g: Builder, op: str) -> None:
    span = (0.01, 20) if op == "ReduceLogSum" and g.chance(0.8) else None
    x = g.operand(op, kinds="f" if op in _FLOATS_ONLY else "fiub", span=span)
    if not g.tame and g.chance(0.08):  # the result of an empty reduction differs from type to type
        x = g.fresh(g.pick(g.types(op)), g.shuffled((0, *g.shape((0, 2)))))
    axes = g.axes(x.rank, least=0) if g.chance(0.75) else None
    g.add(op, x, axes=axes, keepdims=g.maybe(0, 0, 1), noop_with_empty_axes=g.maybe(0, 1))


@strategy("ArgMax", "ArgMin", weight=4)
def arg_extreme(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5))
    axis = g.axis(x.rank) if g.chance(0.85) else None
    g.add(op, x, axis=axis, keepdims=g.maybe(0, 1), select_last_index=g.maybe(0, 1))
