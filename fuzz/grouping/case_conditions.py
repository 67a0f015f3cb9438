"""The conditions that are on a whole case, such as its element type or an empty tensor."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from corpus.dtypes import FLOAT8S, FLOAT16, FLOAT32, FLOAT64, LOW_BIT, DType, is_integer
from corpus.finding import Finding
from corpus.graph import Array, Node, is_large
from corpus.operators import SIZE_PARAMETERS
from corpus.pattern import Condition
from fuzz.graphs.bodies import constants_in, with_body_constants
from fuzz.graphs.converting import retyped
from fuzz.graphs.cut import Draft, cut, draft_of, with_leaves
from fuzz.graphs.editing import (
    Knob,
    data_leaves,
    leaves,
    map_data,
    map_nodes,
    mapped,
    only_set,
    resize_all,
    trimmed,
    turn_all,
    with_node,
)
from fuzz.graphs.queries import is_huge, main_input, parameters
from fuzz.graphs.resizing import with_sizes
from fuzz.grouping.conditions import ConditionKind, NodeInCase
from oracles.evaluate import Trace

#: A bug that shows in several classes of type is filed under the first of them.
TYPE_CLASSES = ("float32", "float64", "integer", "float16", "bfloat16", "bool", "4-bit", "float8")
_STAND_INS = tuple(map(np.dtype, ("float32", "float64", "int32", "int64", "uint8", "int8", "float16")))
_MODEST = 32
_HUGE_INTEGERS = {Condition("dtype", "integer"), Condition("values", "huge")}


def type_class(dtype: DType) -> str:
    if dtype in LOW_BIT:
        return "float8" if dtype in FLOAT8S else "4-bit"
    return "integer" if is_integer(dtype) else dtype.name


def retypings(trace: Trace, old_class: str) -> Iterator[Draft]:
    """The case with the tensors of one class of type in each earlier class."""
    olds = dict.fromkeys(v.dtype for v in trace.values[0].values() if type_class(v.dtype) == old_class)
    earlier = TYPE_CLASSES[: TYPE_CLASSES.index(old_class)] if old_class in TYPE_CLASSES else ()
    for new in _STAND_INS:
        yield from (retyped(draft_of(trace), old, new) for old in olds if type_class(new) in earlier)
    if old_class == "float64":  # a failure may need only that two float types differ
        yield retyped(retyped(draft_of(trace), FLOAT32, FLOAT16), FLOAT64, FLOAT32)


class ElementType(ConditionKind):
    name, shared = "dtype", True

    def found(self, at: NodeInCase) -> Iterable[tuple[str, str]]:
        main = at.trace.values[0].get(main_input(at.node, at.spec))
        return [] if main is None or main.dtype == FLOAT32 else [(self.name, type_class(main.dtype))]

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        return retypings(at.trace, condition.value)

    def words(self, condition: Condition, finding: Finding) -> str:
        if finding.pattern.conditions >= _HUGE_INTEGERS:
            return ""  # HugeValues says it
        return "on integers" if condition.value == "integer" else f"on {condition.value}"


def _with_other_values(draft: Draft, change: Callable[[Array], Array]) -> Draft:
    """A value may also come from a constant in a body."""

    def edited(node: Node) -> Node:
        names = [n for body in node.subgraphs for n in constants_in(body).keys() - parameters(body)]
        return with_body_constants(node, change, names) if names else node

    return map_nodes(map_data(draft, change), edited)


class HugeValues(ConditionKind):
    name, value, shared, scans_data = "values", "huge", True, True

    def holds(self, at: NodeInCase) -> bool:
        """A zero point is often at the limit of its type."""
        data = (each for each in at.operands if not each.formal.endswith("zero_point"))
        return any(is_huge(value.data, value.dtype).any() for each in data for value in each.values)

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        def modest(size: float, array: Array) -> Array:
            small = np.where(array < 0, -size, size).astype(array.dtype)
            return np.where(is_huge(array, array.dtype), small, array)

        return (_with_other_values(at.draft, partial(modest, size)) for size in (3, 3.3))

    def words(self, condition: Condition, finding: Finding) -> str:
        return f"on very large {'integers' if finding.pattern.conditions >= _HUGE_INTEGERS else 'values'}"


class NonFiniteValues(ConditionKind):
    name, value, shared, scans_data = "values", "non-finite", True, True
    phrase = "on NaN or infinity"

    def holds(self, at: NodeInCase) -> bool:
        return not all(np.isfinite(value.data).all() for each in at.operands for value in each.values)

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        yield _with_other_values(at.draft, partial(np.nan_to_num, nan=1, posinf=60000, neginf=-60000))


def _selecting_all(at: NodeInCase) -> Draft:
    """For a node that selects nothing from its data: a Slice gets whole axes, and a mask gets no zeros."""
    if at.node.op != "Slice":
        return map_data(at.draft, lambda array: np.where(array, array, np.ones_like(array)))
    given = {each.formal: each.values[0].array() for each in at.parameters}
    axes = given.get("axes", np.arange(given["starts"].size))
    sizes, kept = (
        np.array(at.trace.values[0][name].shape)[axes] for name in (at.node.inputs[0], *at.node.outputs)
    )
    whole = np.where(given.get("steps", 1) > 0, [0 * sizes, sizes], [sizes - 1, -sizes - 1])

    def widened(bounds: Array, old: Array) -> Array:
        return np.where(kept, old, bounds).astype(old.dtype)

    editable = ((name, each) for name, each in zip(at.node.inputs[1:], whole) if name in leaves(at.draft))
    return mapped(at.draft, {name: partial(widened, each) for name, each in editable})


class EmptyTensor(ConditionKind):
    name, value, shared = "shape", "empty", True

    def holds(self, at: NodeInCase) -> bool:
        names = [*(each.tensor for each in at.operands), *filter(None, at.node.outputs)]
        return any(not scope[name].size for scope in at.trace.values for name in names)

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        def without_zeros(knob: Knob) -> list[int]:
            return [each or 1 for each in knob.values] if knob.name in SIZE_PARAMETERS else knob.values

        feeds = [feed for feed in at.draft.feeds if all(array.size for array in feed.values())]
        if 1 < len(feeds) < len(at.draft.feeds):
            yield Draft(at.graph, feeds)
        for size in (2, 1):
            grown = map_data(at.draft, partial(resize_all, {0: size}))
            yield from (grown, turn_all(grown, without_zeros))
        # An index of 0 is in range even on an axis of size 1.
        yield map_data(at.draft, lambda each: each if each.size else np.zeros_like(resize_all({0: 1}, each)))
        yield _selecting_all(at)
        constants = (item for body in at.node.subgraphs for item in constants_in(body).items())
        if empty := [name for name, each in constants if not each.size]:
            yield with_node(
                at.draft, at.node, with_body_constants(at.node, partial(resize_all, {0: 1}), empty)
            )

    def words(self, condition: Condition, finding: Finding) -> str:
        feeds = (finding.case.graph.constants, *finding.case.inputs)
        is_given = any(not array.size for feed in feeds for array in feed.values())
        return "on an empty tensor" if is_given else "for an empty result"


class LargeSize(ConditionKind):
    name, value, shared = "shape", "large", True

    def holds(self, at: NodeInCase) -> bool:
        return any(is_large(each.values[0].shape) for each in at.operands)

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        sizes = {size for array in data_leaves(at.draft).values() for size in array.shape if size > _MODEST}
        # Each size keeps its remainder by the width of any vector, which is what most kernels depend on.
        yield with_sizes(at.draft, {size: size % _MODEST + _MODEST for size in sizes})

    def words(self, condition: Condition, finding: Finding) -> str:
        shapes = (kind.shape for kind in finding.types.values())
        return f"at a size of {max(dim for shape in shapes for dim in shape or () if isinstance(dim, int))}"


class Scalar(ConditionKind):
    name, value, shared, phrase = "shape", "scalar", True, "on a scalar"

    def holds(self, at: NodeInCase) -> bool:
        return any(not each.position and not each.values[0].rank for each in at.operands)

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        firsts = {node.inputs[0] for node in at.graph.nodes if node.inputs} & data_leaves(at.draft).keys()
        yield mapped(at.draft, dict.fromkeys(sorted(firsts), np.atleast_1d))
        yield map_data(at.draft, lambda array: array[None])  # a failure may need only that the ranks differ


class DynamicDimension(ConditionKind):
    name, value, shared, phrase = "inputs", "dynamic", True, "with a dynamic dimension"
    feature = "dynamic dimension"

    def holds(self, at: NodeInCase) -> bool:
        shapes = (
            at.graph.inputs[each.tensor].shape for each in at.operands if each.tensor in at.graph.inputs
        )
        is_named = any(isinstance(dim, str) for shape in shapes for dim in shape or ())
        return is_named or any(v.shape != each.values[0].shape for each in at.operands for v in each.values)

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        return (only_set(at.draft, index) for index in range(len(at.draft.feeds)))


class UnnamedInput(ConditionKind):
    name, value, shared, phrase = "inputs", "unnamed", True, 'with an optional input named ""'
    feature = "unnamed input"

    def holds(self, at: NodeInCase) -> bool:
        return "" in at.node.inputs

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        """An input at the end is left off. One before another input gets a zero, as suits a zero point."""

        def with_zero(node: Node) -> Node:
            return replace(node, inputs=tuple(name or "zero" for name in node.inputs))

        draft = map_nodes(at.draft, lambda node: replace(node, inputs=trimmed(node.inputs)))
        yield draft
        zero = [np.zeros((), at.inputs[0].values[0].dtype)] * len(draft.feeds)
        yield with_leaves(map_nodes(draft, with_zero), {"zero": zero}, ())


class UnnamedOutput(ConditionKind):
    name, value, shared, phrase = "graph", "unnamed output", True, 'with an optional output named ""'
    feature = "unnamed output"

    def holds(self, at: NodeInCase) -> bool:
        return "" in at.node.outputs

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        def named(node: Node) -> Node:
            names = (name or f"{max(node.outputs)}_{index}" for index, name in enumerate(node.outputs))
            return replace(node, outputs=tuple(names))

        yield map_nodes(at.draft, named)


class ConstantOutput(ConditionKind):
    """Rewriters leave such outputs behind."""

    name, value, shared, phrase = "graph", "constant output", True, "beside an output that is a constant"

    def holds(self, at: NodeInCase) -> bool:
        return not at.constants.isdisjoint(at.graph.outputs)

    def removals(self, at: NodeInCase, condition: Condition) -> Iterator[Draft]:
        yield cut(at.trace, [])
