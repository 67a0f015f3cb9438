"""Draw a fusion with one or two details changed, since that is where an optimizer's rule goes wrong."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from corpus.dtypes import BOOL, INT64, DType, is_float, kind_of
from corpus.graph import Array
from corpus.schema import NEWEST_OPSET
from fuzz.strategies.builder import Builder, Ranks, Shape, Skip, Span, Tensor, skip_if
from fuzz.strategies.registry import FUSIONS, LOW_BIT_FUSIONS, STRATEGIES, Strategy

# The kinds of disturbance, repeated to weight them. A fusion may have no place for one that is planned.
KINDS = (
    *("attribute", "idle") * 4,
    *("dtype", "constant shape", "constant value", "rank") * 2,
    *("order", "second use", "other operand", "input", "empty"),
)
_COUNTS = (0, 1, 1, 1, 2, 2, 2, 3)
# Operators whose operands may be swapped or given another shape, and often still make a valid node.
_OPERANDS_VARY = ("Add", "Sub", "Mul", "Div", "Pow", "Min", "Max", "Sum", "Where", "Equal", "MatMul", "Gemm")
_FLAGS = "keepdims noop_with_empty_axes transA transB ceil_mode count_include_pad allowzero select_last_index"
_FACTORS = ("alpha", "beta", "gamma")
_LISTS = ("pads", "starts", "ends", "steps", "shape", "repeats")

# A number or a list becomes a constant of the other operands' type. An array keeps its own.
Operand = Tensor | Array | float | Sequence[float] | None


class Sketch:
    """Adds a fusion's nodes as `Builder.add` does, and applies each planned disturbance at most once."""

    def __init__(self, g: Builder, ops: Sequence[str], planned: Sequence[str]) -> None:
        self.g, self._ops, self._planned = g, ops, list(planned)
        self._odds = min(0.6, 1.6 / len(ops))
        self._start = len(g.nodes)
        self._everywhere: dict[str, Any] = {}
        self._used: set[Tensor] = set()

    def _disturbs(self, kind: str, odds: float = 1) -> bool:
        if kind not in self._planned or not self.g.chance(odds):
            return False
        self._planned.remove(kind)
        return True

    def operand(self, rank: Ranks = (1, 4), limits: tuple[int, int] = (0, 5), kinds: str = "f") -> Tensor:
        """Draws the first operand. It has `rank` and `kinds` unless disturbed, and a rank within `limits`."""
        g, op = self.g, self._ops[0]
        allowed = g.types(op, op == "Where")
        dtypes = [dtype for dtype in allowed if kind_of(dtype) in kinds] or list(allowed)
        if self._disturbs("dtype") and (others := [dtype for dtype in allowed if dtype != g.dtype]):
            dtypes = [g.pick(others + [dtype for dtype in others if is_float(dtype)] * 3)]
        low, high = (rank, rank) if isinstance(rank, int) else rank
        if self._disturbs("rank"):
            low = high = g.pick([n for n in range(limits[0], limits[1] + 1) if not low <= n <= high] or [low])
        found = g.existing(lambda t: t.dtype in dtypes and low <= t.rank <= high and t.size, 0.9)
        if found and "empty" not in self._planned:
            return found
        shape = g.shape((low, high), least=1)
        if "attribute" in self._planned and g.chance(0.5):
            # With equal sizes, the graph stays valid when an axis changes, and a mix-up is silent.
            shape = (g.pick((2, 3)),) * len(shape)
        if shape and self._disturbs("empty"):
            axis = g.below(len(shape))
            shape = (*shape[:axis], 0, *shape[axis + 1 :])
        x = g.fresh(g.type_among(dtypes), shape, constant=False)
        # Many passes spare a node that reads a graph input.
        can_negate = g.room > len(self._ops) + 4 and g.allows("Neg") and x.dtype in g.types("Neg", kinds="f")
        return g.add("Neg", x) if can_negate and g.chance(0.4) else x

    def like(self, x: Tensor, shape: Sequence[int] | None = None) -> Tensor:
        """Returns a new graph input with the type of `x`, and by default its shape."""
        return self.g.fresh(x.dtype, x.shape if shape is None else shape, constant=False)

    def weight(self, x: Tensor, *shape: int, span: Span = (-2, 2)) -> Array:
        """Returns the contents for a constant with the type of `x`."""
        spans = {"b": (0, 1), "u": (max(span[0], 0), span[1])}
        return self.g.array(x.dtype, shape, spans.get(kind_of(x.dtype), span))

    def among(self, *ops: str) -> str:
        allowed = [op for op in ops if self.g.allows(op)]
        skip_if(not allowed, "no such operator is available")
        return self.g.pick(allowed)

    def cast(self, x: Tensor, dtype: DType) -> Tensor:
        return self("Cast", x, to=self.g.type_among([dtype]))

    def through(self, x: Tensor, *ops: str) -> Tensor:
        """Feed `x` to one of these operators, with the attributes that its own strategy draws."""
        g, op = self.g, self.among(*(op for op in ops if op in STRATEGIES))
        x = self._tensor(x)
        pool, tame, first = g.pool, g.tame, len(g.nodes)
        g.pool, g.tame = [x], False
        try:
            STRATEGIES[op].draw(g, op)
        finally:
            added, g.pool, g.tame = g.pool[1:], pool, tame
        skip_if(not any(x.name in node.reads for node in g.nodes[first:]), f"{op} does not take this operand")
        g.pool += added
        return added[-1]

    def __call__(self, op: str, *operands: Operand, **named: Any) -> Tensor:
        return self.many(op, 1, *operands, **named)[0]

    def many(self, op: str, outputs: int, *operands: Operand, **named: Any) -> list[Tensor]:
        g = self.g
        tensors = [each for each in operands if isinstance(each, Tensor)]
        main = next((t for t in tensors if t.dtype != BOOL), tensors[0] if tensors else None)
        inputs = [self._input(op, each, main) for each in operands]
        if len(inputs) > 1 and op in _OPERANDS_VARY and self._disturbs("order", self._odds):
            first = int(op == "Where")
            inputs[first : first + 2] = inputs[first : first + 2][::-1]
        if inputs and inputs[0]:
            named = self._attributes(op, inputs[0], named)
        for name, value in named.items():
            if isinstance(value, list) and name in g.spec(op).inputs and self._disturbs("input", self._odds):
                named[name] = g.given(np.array(value, INT64), constant=False)
        return g.add_many(op, outputs, *inputs, **named)

    def _input(self, op: str, operand: Operand, main: Tensor | None) -> Tensor | None:
        if operand is None or isinstance(operand, Tensor):
            return operand and self._tensor(operand)
        g, array = self.g, np.asarray(operand)
        dtype = main.dtype if main and not isinstance(operand, np.ndarray) else array.dtype
        if op in _OPERANDS_VARY and self._disturbs("constant shape", self._odds):
            array = np.resize(array, _other_shape(g, array.shape, main.shape if main else ()))
        if self._disturbs("constant value", self._odds):
            array = _other_values(g, array, dtype)
        with np.errstate(all="ignore"):
            constant = g.given(array.astype(dtype), constant=not self._disturbs("input", self._odds))
        return self._idle(constant) if self._disturbs("idle", self._odds / 4) else constant

    def _tensor(self, x: Tensor) -> Tensor:
        g = self.g
        if x in self._used and self._disturbs("other operand", 0.6):
            return self.like(x)
        self._used.add(x)
        if x.name not in g.inputs and self._disturbs("second use", self._odds):
            g.add(self.among("Identity", "Identity", "Transpose", "Shape"), x)
        return self._idle(x) if self._disturbs("idle", self._odds * 0.7) else x

    def _idle(self, x: Tensor) -> Tensor:
        """Inserts a no-op after `x`. Rules visit nodes in order, so the no-op is placed early or late."""
        nodes, end = self.g.nodes, len(self.g.nodes)
        y = idle(self.g, x)
        if self.g.chance(0.5):
            reads = {name for node in nodes[end:] for name in node.reads}
            start = max([self._start, *(i + 1 for i in range(end) if reads.intersection(nodes[i].outputs))])
            nodes[start:] = nodes[end:] + nodes[start:end]
        return y

    def _attributes(self, op: str, x: Tensor, usual: dict[str, Any]) -> dict[str, Any]:
        g = self.g
        named = usual | {name: value for name, value in self._everywhere.items() if g.has(op, name)}
        if "attribute" in self._planned:
            others = {k: v for k, v in _other_attributes(g, op, x, named).items() if g.has(op, k)}
            if others and self._disturbs("attribute", 0.6):
                name = g.pick([*others, *(name for name in others if name in usual)])
                named[name] = others[name]()
                if name == "auto_pad":
                    named["pads"] = None
                if g.chance(0.5):
                    self._everywhere[name] = named[name]
        return named


def _other_shape(g: Builder, shape: Shape, beside: Shape) -> Shape:
    ones = (1,) * (len(beside) + 1)
    return g.pick(
        ((1, *shape), (*shape, 1), shape[::-1], (), (1,), ones, beside, beside[-1:], (2, *ones[1:]))
        + (ones[len(shape) :] + shape, g.narrower(beside))
    )


def _other_values(g: Builder, array: Array, dtype: DType) -> Array:
    if dtype == BOOL:
        return np.logical_not(array)
    if g.chance(0.3):
        return g.array(dtype, array.shape)
    factor, offset = g.pick(((0, 0), (0, 1), (0, 2), (0, -1), (-1, 0), (2, 0), (1, 1), (1, 2**-8)))
    with np.errstate(all="ignore"):
        return np.asarray(array * float(factor) + offset)


def _other_attributes(g: Builder, op: str, x: Tensor, usual: dict[str, Any]) -> dict[str, Callable[[], Any]]:
    """Ways to change attributes, and inputs that serve as such. The reference refuses what is invalid."""
    defaults, spatial = g.spec(op).defaults, max(x.rank - 2, 0)

    def flipped(name: str) -> int:
        return int(not (defaults.get(name) if usual.get(name) is None else usual[name]))

    def nudged(values: list[int]) -> list[int]:
        i = g.below(len(values))
        closer = values[i] - int(np.sign(values[i]))
        return [*values[:i], g.pick((0, 1, -1, 2, closer, -closer)), *values[i + 1 :]]

    def axes() -> list[int]:
        old = usual.get("axes") or []
        rank = x.rank + len(old) * (op == "Unsqueeze")
        respelled = [axis - rank if axis >= 0 else axis + rank for axis in reversed(old)]
        return respelled if old and g.chance(0.3) else g.axes(rank, least=len(old) * g.below(2))

    ways: dict[str, Callable[[], Any]] = {
        **{name: partial(flipped, name) for name in _FLAGS.split()},
        **{name: lambda: g.pick((0.5, 2, 0, -1.5, 1)) for name in _FACTORS},
        "epsilon": lambda: g.maybe(0.5, 1e-2),
        "axis": lambda: g.axis(max(x.rank, 1)),
        "axes": axes,
        "perm": lambda: g.maybe(*[g.shuffled(range(x.rank))] * 3),
        "start": lambda: g.integer(-x.rank - 1, x.rank + 1),
        "end": lambda: g.integer(-x.rank - 1, x.rank + 1),
        "to": lambda: g.pick(g.options.dtypes),
        "strides": lambda: g.picks((1, 2), spatial),
        "dilations": lambda: g.picks((1, 2), spatial),
        "pads": lambda: g.picks((0, 1), 2 * spatial),
        "auto_pad": lambda: g.pick(("SAME_UPPER", "SAME_LOWER", "VALID")),
        "constant_value": lambda: g.fresh(x.dtype, (), constant=True),
        **{name: partial(nudged, old) for name in _LISTS if isinstance(old := usual.get(name), list) and old},
    }
    if op == "Pad":
        ways["mode"] = lambda: g.pick(("reflect", "edge", "wrap" if g.opset >= 19 else "constant"))
    # Shape's attribute `start` shares its name with an operand of Range.
    return {} if op == "Range" else ways


def idle(g: Builder, x: Tensor) -> Tensor:
    """Passes `x` through a no-op, such as an Identity. Optimizers remove no-ops in the pass that fuses."""

    def unit(op: str, value: int) -> Tensor:
        return g.add(op, x, g.given(np.full((), value, x.dtype), constant=True))

    ways: dict[str, Callable[[], Tensor]] = {
        "Identity": lambda: g.add("Identity", x),
        "Dropout": lambda: g.add("Dropout", x),
        "Cast": lambda: g.add("Cast", x, to=x.dtype),
        "Reshape": lambda: g.add("Reshape", x, shape=list(x.shape), allowzero=None if x.size else 1),
        "Expand": lambda: g.add("Expand", x, shape=list(g.narrower(x.shape))),
        **{op: partial(unit, op, value) for op, value in (("Add", 0), ("Sub", 0), ("Mul", 1), ("Div", 1))},
    }
    if x.rank:
        ways |= {
            "Transpose": lambda: g.add("Transpose", x, perm=list(range(x.rank))),
            "Slice": lambda: g.add("Slice", x, starts=[0], ends=[2**63 - 1], axes=[g.axis(x.rank)]),
            "Concat": lambda: g.add("Concat", x, axis=g.axis(x.rank)),
            "Pad": lambda: g.add("Pad", x, pads=[0] * 2 * x.rank),
        }
    ops = [op for op in (*("Identity",) * 8, *ways) if g.allows(op) and x.dtype in g.types(op)]
    return ways[g.pick(ops)]() if ops else x


Recipe = Callable[[Sketch], Any]


def usual(
    ops: str, weight: int = 2, low_bit: bool = False, nodes: int = 0, until: int = NEWEST_OPSET
) -> Callable[[Recipe], Recipe]:
    """Register a fusion under its function's name. The first of `ops` decides the operand's types.

    One that needs a type of four or eight bits is `low_bit`. A whole layer states its `nodes`. One that
    optimizers match only in old opsets is drawn `until` the last of those.
    """

    def register(recipe: Recipe) -> Recipe:
        needed = tuple(ops.split())

        def draw(g: Builder, name: str) -> None:
            planned = g.picks(KINDS, g.pick(_COUNTS))
            g.room += nodes * g.options.whole_layers
            try:
                recipe(Sketch(g, needed, planned))
            except IndexError as error:
                if not planned:
                    raise
                raise Skip("a disturbance took away an axis that the fusion needs") from error

        (LOW_BIT_FUSIONS if low_bit else FUSIONS)[recipe.__name__] = Strategy(
            recipe.__name__, needed, draw, weight, nodes, until
        )
        return recipe

    return register
