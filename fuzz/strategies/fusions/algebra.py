"""Identities of algebra and logic. Most hold only for some types, shapes and values."""

import numpy as np

from corpus.dtypes import BOOL
from fuzz.strategies.builder import Tensor
from fuzz.strategies.disturb import Sketch, idle, usual

_COMPARISONS = ("Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual")


def _used(p: Sketch, x: Tensor) -> None:
    """Gives `x` a consumer, because many rules leave a node alone if its result is a graph output."""
    p.through(x, "Abs", "Neg", "Add", "Concat", "Transpose")


@usual("Div Mul", weight=12)
def reciprocal_times(p: Sketch) -> None:
    x = p.operand()
    p("Mul", *p.g.shuffled([x, p("Div", 1, p.g.fresh(x.dtype, p.g.narrower(x.shape), (1, 4), False))]))


@usual("Add Mul", weight=4)
def neutral_element(p: Sketch) -> None:
    op, unit = p.g.pick((("Add", 0), ("Sub", 0), ("Mul", 1), ("Div", 1), ("Pow", 1), ("Mul", 0), ("Mul", -1)))
    x = p.operand(kinds="fi")
    _used(p, p(op, p("Neg", x) if p.g.chance(0.5) else x, unit))


@usual("Identity", weight=3)
def idle_nodes(p: Sketch) -> None:
    x = idle(p.g, p.operand(kinds="fiub"))
    for _ in range(p.g.integer(1, 2)):
        y = idle(p.g, x)
    if p.g.chance(0.5):
        _used(p, y)


@usual("Slice", weight=3)
def whole_slice(p: Sketch) -> None:
    x = p("Neg", p.operand(limits=(1, 5)))
    axes = p.g.axes(x.rank)
    ends = [p.g.pick((2**63 - 1, 2**63 - 1, x.shape[axis])) for axis in axes]
    _used(p, p("Slice", x, starts=[0] * len(axes), ends=ends, axes=axes, steps=p.g.maybe([1] * len(axes))))


@usual("Sub Div")
def with_itself(p: Sketch) -> None:
    x = p.operand(kinds="fi")
    _used(p, p(p.among("Sub", "Div", "Add", "Mul", "Max", "Min", *_COMPARISONS), x, x))


@usual("Add Sub Mul Div")
def undone(p: Sketch) -> None:
    x = p.operand(kinds="fi")
    do, undo = p.g.pick((("Add", "Sub"), ("Sub", "Add"), ("Mul", "Div"), ("Div", "Mul")))
    other = p.g.fresh(x.dtype, p.g.broadcastable(x.shape), (1, 4))
    p(undo, p(do, x, other), other)


@usual("Sqrt Mul")
def inverse_functions(p: Sketch) -> None:
    x = p.operand()
    square = p("Mul", x, x) if p.g.chance(0.5) else p("Pow", x, 2)
    pairs = (("Sqrt", "Reciprocal"), ("Log", "Exp"), ("Exp", "Log"), ("Sqrt", "Abs"), ("Neg", "Abs"))
    first, second = p.g.pick(pairs)
    p(second, p(first, square))


@usual("Pow")
def powers(p: Sketch) -> None:
    p("Pow", p("Pow", p.operand(), p.g.pick((2, 2, 3, -1, 4))), p.g.pick((0.5, 2, -1, -0.5, 1, 0)))


@usual("Mul Add")
def common_factor(p: Sketch) -> None:
    x, op = p.operand(kinds="fi"), p.among("Mul", "Div")
    factor = p.g.fresh(x.dtype, p.g.narrower(x.shape), (1, 4))
    p(p.among("Add", "Sub"), p(op, x, factor), p(op, p.like(x), factor))


@usual("Where Not", weight=3)
def not_where(p: Sketch) -> None:
    x = p.operand(kinds="fi")
    condition = p("Not", p.g.fresh(p.g.type_among([BOOL]), p.g.broadcastable(x.shape), constant=False))
    for _ in range(p.g.pick((1, 1, 2))):
        x = p("Where", condition, x, p.weight(x, *p.g.narrower(x.shape)))


@usual("Less Not")
def negated_comparison(p: Sketch) -> None:
    x = p.operand()
    p("Not", p(p.among(*_COMPARISONS), x, p.like(x)))


@usual("Where Less")
def select_by_comparison(p: Sketch) -> None:
    x = p.operand(kinds="fi")
    other = p.like(x, p.g.narrower(x.shape))
    constant = np.full(p.g.broadcastable(x.shape), p.g.chance(0.5))
    p("Where", constant if p.g.chance(0.3) else p(p.among(*_COMPARISONS), x, other), x, other)


@usual("Not And Or", weight=1)
def logic(p: Sketch) -> None:
    x = p.operand(kinds="b")
    other = p.g.chance(0.5) if p.g.chance(0.5) else p("Not", p.g.pick((x, p.like(x))))
    p("Not", p(p.among("And", "Or", "Xor"), p("Not", x), other))


@usual("ArgMax")
def monotone_arg_max(p: Sketch) -> None:
    y = p.through(p.operand(), "Exp", "Log", "Sqrt", "Softmax", "LogSoftmax", "Neg", "Relu", "Sigmoid")
    p.through(y, "ArgMax", "ArgMin")


@usual("Add", weight=4)
def common_subexpression(p: Sketch) -> None:
    """Two nodes that are alike, unless one is disturbed."""
    x = p.operand(limits=(1, 5))
    op = p.among("ReduceSum", "Softmax", "LeakyRelu", "Transpose", "ArgMax", "Flatten", "Mul", "Sub", "Elu")
    operands = [x, p.weight(x, *p.g.narrower(x.shape))] if op in ("Mul", "Sub") else [x]
    p(p.among("Add", "Concat"), p(op, *operands), p(op, *operands), axis=0)
