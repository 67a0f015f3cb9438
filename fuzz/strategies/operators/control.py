"""If, Loop and Scan, with random bodies that use outer values."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from corpus.dtypes import BOOL, INT64
from corpus.graph import Array, Graph, SequenceType, TensorType
from corpus.proto import invalidity, to_model
from corpus.schema import schema
from fuzz.strategies.builder import Builder, Skip, Tensor, skip_if
from fuzz.strategies.registry import FUSIONS, STRATEGIES, Strategy, grow, strategy, weighted
from oracles.value import Listed, Value, is_internal

_MOST_NODES = 8
_LONGEST_SCAN = 17


@cache
def _menus(ops: frozenset[str], opset: int) -> list[list[Strategy]]:
    """The operators, and the fusions, each repeated by weight."""
    return [weighted(table, lambda op: op in ops and schema(op, opset)) for table in (STRATEGIES, FUSIONS)]


class _Body:
    """A subgraph under construction, with the values of its first run."""

    def __init__(self, outer: Builder, share: int = 1) -> None:
        """The subgraph may use 1 / `share` of the nodes that the outer graph still has room for."""
        skip_if(outer.room < 1, "the graph is full")
        self.outer, self.g = outer, outer.nested()
        self.g.room, self.g.tame = min((outer.room - 1) // share, _MOST_NODES), False
        self.constants: dict[str, Array] = {}
        if outer.chance(0.7):  # otherwise new constants go to the enclosing graph
            self.g.constants = self.constants
        self.arguments: list[Tensor] = []
        self.results: list[Tensor] = []
        self.static = outer.chance(0.15)

    def argument(self, value: Value, offered: bool = True) -> Tensor:
        tensor = Tensor(self.g.name("a"), value)
        self.g.values[tensor.name] = value
        self.arguments.append(tensor)
        self.g.pool += [tensor] * offered
        return tensor

    def fill(self, spare: int) -> None:
        """Add random nodes, and keep room for `spare` more."""
        g = self.g
        operators, fusions = _menus(g.options.ops, g.opset)
        g.room -= spare
        for _ in range(g.pick((1, 1, 2, 3, 0))):
            if g.room > 0:
                grow(g, fusions if fusions and g.chance(0.1) else operators)
        g.room += spare

    def unreturned(self) -> list[Tensor]:
        """Lists the tensors that the subgraph computes and does not return yet, the newest first."""
        names = [
            name for node in self.g.nodes if node.operator != "Constant" for name in node.outputs if name
        ]
        returned = {tensor.name for tensor in self.results}
        return [
            Tensor(name, self.g.values[name])
            for name in names[::-1]
            if name not in returned and not is_internal(self.g.values[name])
        ]

    def computed(self, x: Tensor) -> Tensor | None:
        """Returns a tensor of the subgraph with the type and shape of `x`, adding a node if it must."""
        g = self.g
        fits = [t for t in self.unreturned() if (t.dtype, t.shape) == (x.dtype, x.shape)]
        if fits and g.chance(0.7):
            return fits[0]
        first = "Xor" if x.dtype == BOOL else g.pick(("Add", "Add", "Sub", "Mul", "Identity"))
        shapes = x.shape, ()
        for op in (first, "Identity"):
            with suppress(Skip), g.attempt():
                other = g.existing(lambda t: t is not x and t.dtype == x.dtype and t.shape in shapes, 0.8)
                if op == "Identity":
                    return g.add(op, x)
                return g.add(op, x, other or g.fresh(x.dtype, g.narrower(x.shape)))
        return None

    def constant(self, like: Tensor) -> Tensor:
        array, name = self.g.array(like.dtype, like.shape), self.g.name("c")
        self.constants[name] = array
        return Tensor(name, Value.of(array))

    def finished(self) -> Graph:
        """Returns the subgraph. Its sizes are mostly left unknown, so that outer shapes can change."""
        # The declared shape of an If's result must admit the branch that is not taken too.
        either = {name for node in self.g.nodes if node.op == "If" for name in node.outputs}

        def types(tensors: Sequence[Tensor]) -> dict[str, TensorType]:
            return {
                t.name: SequenceType(t.dtype, None)
                if isinstance(t.value, Listed)
                else TensorType(
                    t.dtype, t.shape if self.static and t.name not in either else (None,) * t.rank
                )
                for t in tensors
            }

        whole = Graph(tuple(self.g.nodes), {}, self.constants, types(self.results), self.g.opset).pruned()
        body = replace(whole, inputs=types(self.arguments))
        # Shape inference does not see outer constants from inside, and refuses a few nodes without them.
        outside = types([Tensor(name, self.g.values[name]) for name in body.captures()])
        if why := invalidity(to_model(replace(body, inputs={**body.inputs, **outside}))):
            raise Skip(why)
        self.outer.room -= len(body.operators())
        return body


def _condition(g: Builder) -> Tensor:
    if found := g.existing(lambda t: t.dtype == BOOL and t.size == 1 and not t.value.err.any(), 0.8):
        return found
    x = g.existing(lambda t: True, 0.3)
    if x and g.room > 4 and g.allows("Size", "Less"):
        return g.add("Less", g.add("Size", x), g.param(x.size + g.below(2)))
    return g.given(np.full(g.pick(((), (), (1,))), g.chance(0.5)))


@strategy("If", weight=4)
def if_(g: Builder, op: str) -> None:
    condition = _condition(g)
    x = g.existing(lambda t: t is not condition) or g.fresh(g.type_among(g.options.dtypes), g.shape())
    g.pool.append(x)
    first = _Body(g, share=2)
    first.fill(spare=0)
    first.results = first.unreturned()[: g.pick((1, 1, 2))] or [first.computed(x) or first.constant(x)]
    branches = [first.finished()]
    second = _Body(g)
    second.fill(spare=len(first.results))
    for wanted in first.results:
        alike = [t for t in second.unreturned() if (t.dtype, t.rank) == (wanted.dtype, wanted.rank)]
        if alike and (alike[0].shape == wanted.shape or g.chance(0.5)):
            second.results.append(alike[0])
        else:
            start = second.g.like(wanted.dtype, wanted.shape)
            second.results.append(second.computed(start) or second.constant(wanted))
    branches.insert(g.below(2), second.finished())
    g.add_many(op, len(first.results), condition, then_branch=branches[0], else_branch=branches[1])


def _carried(body: _Body, state: Tensor, may_grow: bool) -> Tensor:
    g = body.g
    if may_grow and state.rank and g.room and g.allows("Concat") and g.chance(0.15):
        body.static = False
        return g.add("Concat", state, g.fresh(state.dtype, (1, *state.shape[1:])), axis=0)
    return (body.computed(state) if g.chance(0.95) else None) or state


def _scanned(body: _Body, origin: Tensor, least: int) -> list[Tensor]:
    """Choose the scan outputs: the newest tensors that are not returned yet."""
    count = max(least, body.g.pick((1, 1, 0, 2)))
    found = [t for t in body.unreturned() if t.rank < 5][:count]
    if count and not found:
        found = [body.computed(origin) or body.constant(origin)]
    body.results += found
    return found


@strategy("Loop", weight=4)
def loop(g: Builder, op: str) -> None:
    initial = [g.operand(op, 2, rank=(0, 4)) for _ in range(g.pick((1, 1, 1, 2, 0)))]
    trips = g.pick((2, 3, 1, 2, 3, 5, 0) if initial else (2, 3, 1))
    stops = trips > 0 and g.room > 2 and g.allows("Less") and g.chance(0.4)
    limit = None
    if not (stops and g.chance(0.5)):
        limit = g.param(g.pick((trips, trips + 2, 2**63 - 1)) if stops else trips)
    # Without a condition, the spec says that the one which the body computes is ignored.
    counted = limit is not None and initial and limit.data < 10 and g.chance(0.1 if stops else 0.4)
    condition = None if counted else g.given(np.array(not (initial and g.chance(0.05))))
    body = _Body(g)
    trip = body.argument(Value(0, 0, INT64), g.chance(0.3))
    going = body.argument(Value.of(True), False)
    states = [body.argument(x.value) for x in initial]
    if stops:
        going = body.g.add("Less", trip, body.g.given(np.array(trips - 1, INT64)))
        body.g.pool.remove(going)
    elif body.g.room > 2 and g.allows("Identity") and g.chance(0.7):
        going = body.g.add("Identity", going)
        body.g.pool.remove(going)
    body.results.append(going)
    body.fill(spare=len(states))
    for state in states:
        body.results.append(_carried(body, state, may_grow=True))
    if trips and (condition is None or condition.data):
        _scanned(body, g.pick([*states, trip]), least=not states)
    g.add_many(op, len(body.results) - 1, limit, condition, *initial, body=body.finished())


def appending_loop(g: Builder, sequence: Tensor, x: Tensor) -> Tensor:
    """A loop that changes `x` and appends it to the sequence, as an exporter writes for a Python list."""
    skip_if(g.opset < 13 or not g.allows("Loop", "Identity"), "a Loop cannot carry a sequence")
    limit, condition, body = g.param(g.integer(1, 3)), g.given(np.array(True)), _Body(g)
    body.argument(Value(0, 0, INT64), False)
    going, items, state = (body.argument(each, False) for each in (Value.of(True), sequence.value, x.value))
    changed = body.computed(state)
    skip_if(changed is None, "the body is full")
    body.results += filter(
        None, [body.g.add("Identity", going), body.g.add("SequenceInsert", items, state), changed]
    )
    return g.add_many("Loop", 2, limit, condition, sequence, x, body=body.finished())[0]


@strategy("Scan", weight=3)
def scan(g: Builder, op: str) -> None:
    x = g.operand(op, rank=(1, 5), least=1)
    axis = g.axis(x.rank) if g.chance(0.5) else 0
    skip_if(x.shape[axis] > _LONGEST_SCAN, "too long a scan")
    sequences, axes = [x], [axis]
    row = x.shape[: axis % x.rank] + x.shape[axis % x.rank + 1 :]
    if g.chance(0.3):
        sequences.append(g.like(x.dtype, (x.shape[axis], *row)))
        axes.append(0)
    initial = [g.like(x.dtype, g.pick((row, row, g.narrower(row)))) for _ in range(g.pick((1, 1, 0, 2)))]
    directions = g.picks((0, 1), len(sequences))
    body = _Body(g)
    states = [body.argument(each.value) for each in initial]
    for each, at, backward in zip(sequences, axes, directions):
        element = body.argument(each.value[(slice(None),) * (at % each.rank) + (-backward,)])
    body.fill(spare=len(states))
    for state in states:
        body.results.append(_carried(body, state, may_grow=False))
    scanned = _scanned(body, element, least=not states)
    g.add_many(
        op,
        len(body.results),
        *initial,
        *sequences,
        body=body.finished(),
        num_scan_inputs=len(sequences),
        scan_input_axes=axes if axis or g.chance(0.2) else None,
        scan_input_directions=directions if any(directions) or g.chance(0.2) else None,
        scan_output_axes=[g.axis(t.rank + 1) for t in scanned] if g.chance(0.5) else None,
        scan_output_directions=g.picks((0, 1), len(scanned)) if g.chance(0.5) else None,
    )
