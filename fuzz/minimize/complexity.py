"""The one order by which the minimizer calls one case simpler than another."""

from typing import NamedTuple

from fuzz.graphs.cut import draft_of
from fuzz.graphs.editing import knobs, leaves
from fuzz.graphs.queries import HUGE
from fuzz.grouping.case_conditions import TYPE_CLASSES
from fuzz.grouping.patterns import conditions_of
from fuzz.minimize import nodes, shrinking
from oracles.evaluate import Trace


class Complexity(NamedTuple):
    """Compared field by field. Conditions come before sizes, so that shrinking never adds a condition."""

    nodes: int
    wiring: int  # the nodes with Constant counted, and the inputs and outputs of those with subgraphs
    outputs_and_input_sets: int
    odd_operators: int
    conditions: int
    odd_types: int
    narrow_or_unsigned_tensors: int
    elements: int
    dimensions: int
    arguments: int
    parameter_values: int
    awkward_numbers: int


def elements(trace: Trace) -> int:
    return sum(value.size for scope in trace.values for value in scope.values())


def complexity(trace: Trace) -> Complexity:
    graph, draft = trace.graph, draft_of(trace)
    ops, conditions, arrays = graph.operators(), conditions_of(trace), leaves(draft).values()
    classes = [each.value for each in conditions if each.name in ("dtype", "to")]
    return Complexity(
        len(ops),
        sum(1 + len(node.inputs + node.outputs) * bool(node.subgraphs) for node in graph.walk()),
        len(graph.outputs) + len(draft.feeds),
        sum(map(nodes.oddity, ops)) + sum(len(nodes.plainer_attributes(node)) for node in graph.nodes),
        len(conditions),
        sum(TYPE_CLASSES.index(name) for name in classes if name in TYPE_CLASSES),
        sum(map(shrinking.is_unusual, arrays)),
        elements(trace),
        sum(value.rank + sum(value.shape) for value in trace.values[0].values()),
        len(graph.constants) + sum(len(node.attrs) + len(node.inputs) for node in graph.nodes),
        sum(min(abs(value), HUGE) for knob in knobs(draft) for value in knob.values),
        sum(map(shrinking.awkwardness, arrays)),
    )
