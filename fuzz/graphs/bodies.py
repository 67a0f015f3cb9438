"""The bodies of If, Loop and Scan: their constants, their runs, and each as a model of its own."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import numpy as np

from corpus.graph import Array, Graph, Node, TensorType
from fuzz.graphs.cut import Draft, with_leaves
from fuzz.graphs.queries import parameters
from oracles.evaluate import Scope, Trace, evaluate


def constants_in(body: Graph) -> dict[str, Array]:
    """Its initializers, and the tensors of its Constant nodes."""
    values = {node.outputs[0]: node.attrs.get("value") for node in body.nodes if node.operator == "Constant"}
    return {**body.constants, **{name: each for name, each in values.items() if each is not None}}


def with_body_constants(node: Node, change: Callable[[Array], Array], names: Collection[str]) -> Node:
    """The node with a change made to some of the constants in its bodies."""

    def changed(body: Graph) -> Graph:
        new = {name: np.array(change(each)) for name, each in constants_in(body).items() if name in names}
        nodes = tuple(
            replace(each, attrs={"value": new[each.outputs[0]]}) if each.outputs[0] in new else each
            for each in body.nodes
        )
        constants = {name: new.get(name, each) for name, each in body.constants.items()}
        outputs = {name: TensorType.of(new[name]) if name in new else t for name, t in body.outputs.items()}
        return replace(body, nodes=nodes, constants=constants, outputs=outputs)

    attrs = {key: changed(each) if isinstance(each, Graph) else each for key, each in node.attrs.items()}
    return replace(node, attrs=attrs)


def body_runs(trace: Trace) -> list[tuple[Graph, Scope]]:
    """Each run of a body on the first input set, with the values of that run."""
    runs: list[tuple[Graph, Scope]] = []
    if any(node.subgraphs for node in trace.graph.nodes):
        evaluate(trace.graph, trace.case.inputs[0], lambda body, scope: runs.append((body, scope)))
    return runs


def lifted(trace: Trace) -> Iterator[Draft]:
    """Each subgraph as a model of its own, on the values of its first run and then of its last.

    Each comes twice: with its parameters as constants, and as inputs.
    """
    runs, constants = body_runs(trace), trace.graph.constants
    for body, scope in [*dict(runs[::-1]).items(), *dict(runs).items()]:
        free = {name: [scope[name].array()] for name in (*body.inputs, *body.captures())}
        outputs = {name: kind for name, kind in body.outputs.items() if name not in free}
        alone = Draft(replace(body, inputs={}, outputs=outputs), [{}])
        yield with_leaves(alone, free, {*constants, *parameters(body)})
        yield with_leaves(alone, free, constants)


def inlined(trace: Trace) -> Iterator[Draft]:
    """In place of their nodes: each subgraph that reads another node's result, and each untaken branch."""
    graph, scopes = trace.graph, dict(body_runs(trace)[::-1])
    for index, node in enumerate(graph.nodes):
        for body in node.subgraphs:
            is_fed = not graph.producers().keys().isdisjoint(body.captures())
            if is_fed if body in scopes else not body.inputs:
                nodes, constants = (*graph.nodes[:index], *body.nodes), {**graph.constants, **body.constants}
                flat = replace(graph, nodes=nodes, constants=constants, outputs=body.outputs)
                free = {name: [scopes[body][name].array()] * len(trace.values) for name in body.inputs}
                yield with_leaves(Draft(flat, trace.case.inputs), free, ())
