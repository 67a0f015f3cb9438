"""The bodies of If, Loop and Scan: their constants, their runs, and each as a model of its own."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from corpus.graph import Array, Graph, Node, TensorType
from fuzz.graphs.cut import Draft, with_leaves
from fuzz.graphs.queries import parameters
from oracles.evaluate import Scope, Trace, evaluate
from oracles.value import NoVerdict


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


def body_runs(trace: Trace, untaken: bool = False) -> list[tuple[Graph, Scope]]:
    """Each run of a body on the first input set, with the values of that run.

    With `untaken`, the branches that are not taken follow, if they can be evaluated.
    """
    graph, feed = trace.graph, trace.case.inputs[0]
    runs: list[tuple[Graph, Scope]] = []
    if any(node.subgraphs for node in graph.nodes):
        evaluate(graph, feed, lambda body, scope: runs.append((body, scope)))
    for index, node in enumerate(graph.nodes if untaken else ()):
        if node.op == "If":
            swapped = replace(node, attrs=dict(zip(node.attrs, node.subgraphs[::-1])))
            other = replace(graph, nodes=(*graph.nodes[:index], swapped), outputs={})
            with suppress(NoVerdict):
                evaluate(other, feed, lambda body, scope: runs.append((body, scope)))
    return runs


def loosened(body: Graph, more_axes: int = 0) -> Graph:
    """The results that its nodes compute are declared without sizes, and perhaps with another rank."""
    fixed = {*body.inputs, *constants_in(body)}
    loose = {
        name: kind._replace(shape=(None,) * (len(kind.shape) + more_axes))
        for name, kind in body.outputs.items()
        if kind.shape and name not in fixed
    }
    return replace(body, outputs={**body.outputs, **loose})


def lifted(trace: Trace, runs: list[tuple[Graph, Scope]] | None = None) -> Iterator[Draft]:
    """Each subgraph as a model of its own, on the values of its first run and then of its last.

    Each comes twice: with its parameters as constants, and as inputs.
    """
    runs, constants = body_runs(trace) if runs is None else runs, trace.graph.constants
    for body, scope in [*dict(runs[::-1]).items(), *dict(runs).items()]:
        free = {name: [scope[name].array()] for name in (*body.inputs, *body.captures())}
        outputs = {name: kind for name, kind in body.outputs.items() if name not in free}
        alone = Draft(replace(body, inputs={}, outputs=outputs), [{}])
        yield with_leaves(alone, free, {*constants, *parameters(body)})
        yield with_leaves(alone, free, constants)


def inlined(trace: Trace, runs: list[tuple[Graph, Scope]]) -> Iterator[Draft]:
    """Each subgraph that reads another node's result, in place of its own node."""
    graph, scopes = trace.graph, dict(runs[::-1])
    for index, node in enumerate(graph.nodes):
        for body in node.subgraphs:
            if body in scopes and not graph.producers().keys().isdisjoint(body.captures()):
                nodes, constants = (*graph.nodes[:index], *body.nodes), {**graph.constants, **body.constants}
                flat = replace(graph, nodes=nodes, constants=constants, outputs=body.outputs)
                free = {name: [scopes[body][name].array()] * len(trace.values) for name in body.inputs}
                yield with_leaves(Draft(flat, trace.case.inputs), free, ())
