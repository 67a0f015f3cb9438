"""Run a graph on the reference."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

import oracles.operators  # noqa: F401
from corpus import microsoft
from corpus.case import AnyOrder, Case, Expected, open_orders
from corpus.graph import Array, Feed, Graph, Node, SequenceType, TensorType
from corpus.schema import schema
from oracles.readings import as_read
from oracles.registry import MEANINGS
from oracles.value import Invalid, Listed, NoReference, NoVerdict, Shuffled, Value, defined, require

Scope = Mapping[str, Value]
Observer = Callable[[Graph, Scope], None]


@dataclass(frozen=True, eq=False)
class Trace:
    """A case, with every intermediate value for each of its input sets."""

    case: Case
    values: tuple[Scope, ...]

    @property
    def graph(self) -> Graph:
        return self.case.graph

    @cached_property
    def types(self) -> dict[str, TensorType]:
        """The type of every tensor. A dimension that varies between the input sets is unknown."""
        types = {name: common_type([scope[name] for scope in self.values]) for name in self.values[-1]}
        return {**types, **self.graph.inputs}


def apply(node: Node, scope: Scope, opset: int, observe: Observer | None = None) -> dict[str, Value]:
    """Returns the node's outputs by name. `observe` is called with the values of each run of a subgraph."""
    if node.operator not in MEANINGS:
        raise NoReference(f"the operator {node.operator}")
    function, context = MEANINGS[node.operator]
    # ONNX's checker allows this.
    if "" in node.inputs and (spec := schema(node.operator, opset)) and spec.variadic:
        require(all(node.inputs[len(spec.inputs) - 1 :]), f"{node.operator} has an operand without a name")
    if node.operator in microsoft.OPERATORS:
        node = _checked(node, scope)
    keywords = {
        name: partial(_call, value, scope, observe) if isinstance(value, Graph) else value
        for name, value in node.attrs.items()
    }
    if "opset" in context:
        keywords["opset"] = opset
    if "outputs" in context:
        keywords["outputs"] = len(node.outputs)
    operands = [scope[name] if name else None for name in node.inputs]
    try:
        with np.errstate(all="ignore"):
            found = function(*operands, **keywords)
            results = [found] if isinstance(found, Value) else list(found)
            results[:1] = (as_read(node.operator, first, operands, keywords) for first in results[:1])
    except (ValueError, IndexError, OverflowError) as error:  # NumPy raises these for invalid operands
        raise Invalid(f"{node.operator}: {error}") from error
    require(len(results) >= len(node.outputs), f"{node.operator} has too many outputs")
    return {name: value for name, value in zip(node.outputs, results) if name}


def _checked(node: Node, scope: Scope) -> Node:
    """Holds one of ONNX Runtime's operators to its signature, which ONNX's checker does not know."""
    spec, inputs = schema(node.operator, 1), node.inputs
    assert spec
    if strange := node.attrs.keys() - spec.attributes.keys():
        raise NoReference(f"{node.operator} with {min(strange)}")
    if not spec.variadic:
        if any(inputs[len(spec.inputs) :]) or any(node.outputs[len(spec.output_types) :]):
            raise NoReference(f"{node.operator} with so many inputs or outputs")
        inputs = (*inputs, *[""] * len(spec.inputs))[: len(spec.inputs)]
    require(spec.required <= node.attrs.keys(), f"{node.operator} lacks an attribute")
    for index, name in enumerate(inputs):
        require(name or index in spec.optional, f"{node.operator} lacks its input {spec.input_name(index)}")
        if name and scope[name].dtype not in spec.input_types[min(index, len(spec.inputs) - 1)]:
            raise NoReference(f"{node.operator} on {scope[name].dtype}")
        defined(not name or scope[name].size or "past" in spec.input_name(index), "an operand is empty")
    return replace(node, inputs=inputs, attrs={**spec.defaults, **node.attrs})


def _call(body: Graph, outer: Scope, observe: Observer | None, *arguments: Value) -> list[Value]:
    require(len(arguments) == len(body.inputs), "a subgraph has the wrong number of inputs")
    scope = ChainMap(dict(zip(body.inputs, arguments)), outer)  # type: ignore[arg-type]
    _run(body, scope, observe)
    _require_types(body.outputs, scope)
    if observe:
        observe(body, scope)
    return [scope[name] for name in body.outputs]


def admits(declared: TensorType, value: Value | Array) -> bool:
    """Whether the value has the declared type. A named or unknown dimension admits any size."""
    if isinstance(value, Listed) or isinstance(declared, SequenceType):
        element = TensorType(*declared)
        is_alike = (
            isinstance(value, Listed) and isinstance(declared, SequenceType) and value.dtype == element.dtype
        )
        return is_alike and all(admits(element, each) for each in getattr(value, "items", ()))
    dims = value.shape if declared.shape is None else declared.shape
    fits = all(not isinstance(dim, int) or dim == size for dim, size in zip(dims, value.shape))
    return fits and len(dims) == len(value.shape) and declared.dtype == value.dtype


def _require_types(declared: Mapping[str, TensorType], scope: Scope) -> None:
    for name, kind in declared.items():
        if not admits(kind, value := scope[name]):
            raise Invalid(f"{name} is declared as {kind} but is {TensorType(value.dtype, value.shape)}")


def _run(graph: Graph, scope: MutableMapping[str, Value], observe: Observer | None) -> None:
    _require_types(graph.inputs, scope)
    scope.update((name, Value.of(array)) for name, array in graph.constants.items())
    for node in graph.nodes:
        scope.update(apply(node, scope, graph.opset, observe))


def evaluate(graph: Graph, feed: Feed, observe: Observer | None = None) -> dict[str, Value]:
    """Returns every value in the graph by name. Raises `NoVerdict` if the reference cannot judge it."""
    scope = {name: Value.of(feed[name]) for name in graph.inputs}
    _run(graph, scope, observe)
    return scope


def _if_not_taken(graph: Graph, name: str, values: Sequence[Scope]) -> Iterator[Value]:
    """What an If's other branch gives for this output. Its declared shape must admit that too."""
    for node in (each for each in graph.nodes if each.operator == "If" and name in each.outputs):
        branches = {"then_branch": node.attrs["else_branch"], "else_branch": node.attrs["then_branch"]}
        for scope in values:
            with suppress(NoVerdict):  # in a user's model, that branch may not fit these inputs
                other = apply(replace(node, attrs=branches), scope, graph.opset)[name]
                yield from [other] * (other.rank == scope[name].rank)


def make_trace(graph: Graph, feeds: Sequence[Feed], values: Sequence[Scope] | None = None) -> Trace:
    """Evaluates the graph unless `values` are given, and declares its outputs with their computed types."""
    values = values or [evaluate(graph, feed) for feed in feeds]
    outputs = {
        name: common_type([*(scope[name] for scope in values), *_if_not_taken(graph, name, values)])
        for name in graph.outputs
    }
    axes = open_orders(graph)
    case = Case(
        replace(graph, outputs=outputs),
        tuple({name: feed[name] for name in graph.inputs} for feed in feeds),
        tuple({name: _expected(scope[name], axes.get(name)) for name in outputs} for scope in values),
    )
    return Trace(case, tuple(values))


def _expected(value: Value, open_axis: int | None) -> Expected:
    if isinstance(value, Shuffled) and open_axis is not None:
        return AnyOrder.along(open_axis, value.members.expected())
    return value.expected()


def common_type(values: Sequence[Value]) -> TensorType:
    """The type of one tensor across input sets: a dimension that varies is unknown."""
    require(len({value.rank for value in values}) == 1, "a rank varies between input sets")
    if isinstance(values[0], Listed):
        return SequenceType(values[0].dtype, None)
    sizes = zip(*(value.shape for value in values))
    return TensorType(values[0].dtype, tuple(dims[0] if len(set(dims)) == 1 else None for dims in sizes))
