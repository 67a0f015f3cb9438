"""The bodies of If, Loop and Scan as models of their own."""

from collections.abc import Iterator
from dataclasses import replace

from corpus.graph import Array, Graph
from fuzz.graphs.cut import Draft, with_leaves
from fuzz.graphs.queries import parameters
from oracles.evaluate import Scope, Trace, evaluate


def constants_in(body: Graph) -> dict[str, Array]:
    """Its initializers, and the tensors of its Constant nodes."""
    values = {node.outputs[0]: node.attrs.get("value") for node in body.nodes if node.operator == "Constant"}
    return {**body.constants, **{name: each for name, each in values.items() if each is not None}}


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
