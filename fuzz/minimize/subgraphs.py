"""Candidates with smaller subgraphs, or with none."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from corpus.failure import Failure
from corpus.graph import Graph, Node
from fuzz.graphs.bodies import body_runs, lifted
from fuzz.graphs.cut import Draft, draft_of
from fuzz.graphs.editing import with_node
from oracles.evaluate import Scope, Trace


def bodies(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """Each subgraph on its own, and then in its place with fewer nodes."""
    yield from lifted(trace)
    runs = body_runs(trace)
    for node in trace.graph.nodes:
        for key, body in node.attrs.items():
            for smaller in _smaller_bodies(body, runs) if isinstance(body, Graph) else ():
                yield with_node(draft_of(trace), node, replace(node, attrs={**node.attrs, key: smaller}))


def _smaller_bodies(body: Graph, runs: list[tuple[Graph, Scope]]) -> Iterator[Graph]:
    """One node at a time becomes the constants that it gave, or an Identity. Then constants shrink."""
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
    for node in body.nodes:
        array = node.attrs.get("value")
        if node.operator == "Constant" and isinstance(array, np.ndarray) and max(array.shape, default=0) > 2:
            corner = replace(node, attrs={"value": array[(slice(2),) * array.ndim]})
            yield replace(body, nodes=tuple(corner if each is node else each for each in body.nodes))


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
                yield Draft(replace(graph, outputs=outputs), feeds)
        for index in range(carried, len(node.inputs)) if scanned > 1 else ():
            smaller = _without(node, index, None)
            attrs = {**smaller.attrs, "num_scan_inputs": scanned - 1}
            yield with_node(draft_of(trace), node, replace(smaller, attrs=attrs))


def _without(node: Node, given: int | None, result: int | None) -> Node:
    """Drop an input and an output, by position, from the node and from its subgraphs."""

    def but(items: Any, index: int | None) -> list[Any]:
        return [item for at, item in enumerate(items) if at != index]

    def body(graph: Graph) -> Graph:
        # The first result of a Loop's body is the condition.
        at = None if result is None else result + (node.operator == "Loop")
        pruned = replace(graph, outputs=dict(but(graph.outputs.items(), at))).pruned()
        return replace(pruned, inputs=dict(but(graph.inputs.items(), given)))

    attrs = {key: body(value) if isinstance(value, Graph) else value for key, value in node.attrs.items()}
    return replace(
        node, inputs=tuple(but(node.inputs, given)), outputs=tuple(but(node.outputs, result)), attrs=attrs
    )
