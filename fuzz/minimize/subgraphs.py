"""Candidates with smaller subgraphs, or with none."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from corpus.dtypes import HALVES
from corpus.failure import Failure
from corpus.graph import Array, Graph, Node
from corpus.schema import schema
from fuzz.graphs.bodies import body_runs, constants_in, inlined, lifted, with_body_constants
from fuzz.graphs.cut import Draft, declared, draft_of, with_leaves
from fuzz.graphs.editing import bypassed, trimmed, with_node, without_attribute
from fuzz.graphs.queries import parameters
from fuzz.minimize.shrinking import counting
from oracles.evaluate import Scope, Trace

_SHORT = 12  # elements of a constant that still fits a line


def bodies(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """Each subgraph on its own, then without its container, and then in its place with fewer nodes."""
    runs = body_runs(trace, untaken=True)
    yield from lifted(trace, runs)
    yield from inlined(trace, runs)
    for node in trace.graph.nodes:
        for key, body in node.attrs.items():
            for smaller in _smaller_bodies(body, runs) if isinstance(body, Graph) else ():
                yield with_node(draft_of(trace), node, replace(node, attrs={**node.attrs, key: smaller}))


def _smaller_bodies(body: Graph, runs: list[tuple[Graph, Scope]]) -> Iterator[Graph]:
    """An Identity goes. Then one node at a time becomes the constants that it gave, or an Identity."""
    for node in (each for each in body.nodes if each.operator == "Identity"):
        (result,), (operand,) = node.outputs, node.inputs
        if result not in body.outputs or operand in body.producers().keys() - body.outputs.keys():
            yield bypassed(body, node, operand)
    scope = next((scope for each, scope in runs if each is body), None)
    for node in [node for node in body.nodes if node.operator != "Constant"]:
        names = [name for name in node.outputs if name]
        stand_ins = [[Node("Identity", (operand,), (names[0],))] for operand in node.inputs if operand]
        if scope is not None:
            stand_ins.insert(
                0, [Node("Constant", (), (name,), {"value": scope[name].array()}) for name in names]
            )
        for new in stand_ins:
            if len(new) == len(names):
                edited = replace(
                    body, nodes=tuple(n for each in body.nodes for n in (new if each is node else [each]))
                )
                yield replace(edited.pruned(), inputs=body.inputs)


def _with_fewer_settings(node: Node, opset: int) -> Iterator[Node]:
    yield from (without_attribute(node, name) for name in node.attrs)
    yield replace(node, inputs=trimmed(node.inputs))
    spec = schema(node.operator, opset)
    for position in sorted(spec.optional) if spec and not node.subgraphs else ():
        if any(node.inputs[position : position + 1]):
            yield replace(node, inputs=trimmed((*node.inputs[:position], "", *node.inputs[position + 1 :])))


def fewer_settings(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """Without one attribute or optional input of a node in a body."""
    for node in trace.graph.nodes:
        for key, body in node.attrs.items():
            for inner in body.nodes if isinstance(body, Graph) else ():
                for plainer in _with_fewer_settings(inner, trace.graph.opset):
                    nodes = tuple(plainer if each is inner else each for each in body.nodes)
                    edited = replace(replace(body, nodes=nodes).pruned(), inputs=body.inputs)
                    yield with_node(draft_of(trace), node, replace(node, attrs={**node.attrs, key: edited}))


def hoisted(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """The long constants of a body become inputs of the model, whose sizes can then shrink together."""
    for node in trace.graph.nodes:
        for key, body in node.attrs.items():
            if isinstance(body, Graph) and (moved := long_constants(body)):
                nodes = tuple(each for each in body.nodes if each.outputs[0] not in moved)
                constants = {name: each for name, each in body.constants.items() if name not in moved}
                attrs = {**node.attrs, key: replace(body, nodes=nodes, constants=constants)}
                draft = with_node(draft_of(trace), node, replace(node, attrs=attrs))
                values = {name: [each] * len(draft.feeds) for name, each in moved.items()}
                yield from (with_leaves(draft, values, fixed) for fixed in ((), moved))


def long_constants(body: Graph) -> dict[str, Array]:
    """The data that is hard to read in a body. That includes 16-bit floats, which are printed as bits."""
    others = {*body.outputs, *parameters(body)}
    data = {name: each for name, each in constants_in(body).items() if name not in others}
    return {name: each for name, each in data.items() if each.size > (1 if each.dtype in HALVES else _SHORT)}


def body_constants(graph: Graph) -> list[Array]:
    return [each for node in graph.walk() for body in node.subgraphs for each in constants_in(body).values()]


_PLAINER: tuple[Callable[[Array], Array], ...] = (
    lambda array: array.flat[0],
    lambda array: array.ravel()[:2],
    lambda array: array[(slice(1),) * array.ndim],
    lambda array: array[(slice(2),) * array.ndim],
    counting,
    np.ones_like,
)


def plainer_constants(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """Smaller and plainer constants in a node's bodies: all at once, as two branches may need, then each."""
    for node in trace.graph.nodes:
        names = [name for body in node.subgraphs for name, each in constants_in(body).items() if each.size]
        for group, change in product([names, *([each] for each in names)] if names else (), _PLAINER):
            edited = with_body_constants(node, change, group)
            if _has_steady_ranks(edited) or not _has_steady_ranks(node):
                yield with_node(draft_of(trace), node, edited)


def _has_steady_ranks(node: Node) -> bool:
    """Few compilers take branches of different ranks, or a carried value whose rank changes."""
    (first, *others), is_loop = node.subgraphs, node.operator == "Loop"
    carried = list(first.inputs.values())[is_loop : len(first.inputs) - node.attrs.get("num_scan_inputs", 0)]
    pairs = zip(first.outputs.values(), others[0].outputs.values() if others else carried)
    return all(len(one.shape or ()) == len(other.shape or ()) for one, other in pairs)


def narrower(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """Without one result of an If, Loop or Scan, one of its carried values, or one scanned input."""
    for node in trace.graph.nodes:
        if not node.subgraphs:
            continue
        skip, scanned = 2 * (node.operator == "Loop"), node.attrs.get("num_scan_inputs", 0)
        carried = 0 if node.operator == "If" else len(node.inputs) - skip - scanned
        for index in range(len(node.outputs)) if len(node.outputs) > 1 else ():
            smaller = _without(node, skip + index if index < carried else None, index)
            read = {name for each in trace.graph.nodes for name in each.reads}
            if node.outputs[index] not in read:
                graph, feeds = with_node(draft_of(trace), node, smaller)
                outputs = {name: kind for name, kind in graph.outputs.items() if name != node.outputs[index]}
                yield Draft(replace(graph, outputs=outputs or declared(trace, smaller.outputs[:1])), feeds)
        for index in range(carried, len(node.inputs)) if scanned > 1 else ():
            smaller = _without(node, index, None)
            attrs = {**smaller.attrs, "num_scan_inputs": scanned - 1}
            yield with_node(draft_of(trace), node, replace(smaller, attrs=attrs))


def _without(node: Node, given: int | None, result: int | None) -> Node:
    """Drop an input and an output, by position, from the node and from its subgraphs.

    A body that still reads that input reads the node's operand instead, as an outer value.
    """

    def but(items: Any, index: int | None) -> list[Any]:
        return [item for at, item in enumerate(items) if at != index]

    def body(graph: Graph) -> Graph:
        # The first result of a Loop's body is the condition.
        at = None if result is None else result + (node.operator == "Loop")
        pruned = replace(graph, outputs=dict(but(graph.outputs.items(), at))).pruned()
        outer = {} if given is None else {list(graph.inputs)[given]: node.inputs[given]}
        narrow = replace(pruned, inputs=dict(but(graph.inputs.items(), given)))
        return narrow.renamed(lambda name: outer.get(name, name))

    attrs = {key: body(value) if isinstance(value, Graph) else value for key, value in node.attrs.items()}
    return replace(
        node, inputs=tuple(but(node.inputs, given)), outputs=tuple(but(node.outputs, result)), attrs=attrs
    )
