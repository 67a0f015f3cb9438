"""The one order by which the minimizer calls one case simpler than another."""

from fuzz.graphs.cut import draft_of
from fuzz.graphs.editing import data_leaves, knobs, leaves
from fuzz.graphs.equations import oddity
from fuzz.graphs.queries import HUGE
from fuzz.grouping.case_conditions import TYPE_CLASSES
from fuzz.grouping.patterns import conditions_of
from fuzz.minimize import nodes, shrinking, subgraphs
from oracles.evaluate import Trace

Complexity = tuple[int, ...]


def elements(trace: Trace) -> int:
    return sum(value.size for scope in trace.values for value in scope.values())


def complexity(trace: Trace) -> Complexity:
    """Compared part by part. Conditions come before sizes, so that shrinking never adds a condition."""
    graph, draft = trace.graph, draft_of(trace)
    ops, conditions, arrays = graph.operators(), conditions_of(trace), leaves(draft).values()
    classes = [each.value for each in conditions if each.name in ("dtype", "to")]
    equations = [oddity(node.attrs["equation"]) for node in graph.nodes if "equation" in node.attrs]
    inner = subgraphs.body_constants(graph)
    parts = {
        "nodes": len(ops),
        "constants_and_subgraph_wiring": sum(
            1 + len(node.inputs + node.outputs) * bool(node.subgraphs) for node in graph.walk()
        ),
        "long_constants_in_bodies": sum(
            len(subgraphs.long_constants(body)) for node in graph.nodes for body in node.subgraphs
        ),
        "outputs_and_input_sets": len(graph.outputs) + len(draft.feeds),
        "odd_operators": sum(map(nodes.oddity, ops))
        + sum(len(nodes.plainer_attributes(node)) + nodes.pads_automatically(node) for node in graph.nodes),
        "conditions": len(conditions),
        "late_run_time_parameters": nodes.run_time_positions(graph),
        "odd_types": sum(TYPE_CLASSES.index(name) for name in classes if name in TYPE_CLASSES),
        "narrow_or_unsigned_tensors": sum(map(shrinking.is_unusual, arrays)),
        "odd_spellings_of_equations": sum(features for features, _ in equations),
        "empty_operands": sum(not each.size for each in data_leaves(draft).values()),
        "elements": elements(trace),
        "elements_of_constant_nodes": sum(
            getattr(node.attrs.get("value"), "size", 0) for node in graph.nodes
        ),
        "sizes_of_constants_in_bodies": sum(each.size + each.ndim for each in inner),
        "dimensions": sum(value.rank + sum(value.shape) for value in trace.values[0].values()),
        "arguments": len(graph.constants)
        + sum(len(node.attrs) + len(node.inputs) + sum(map(bool, node.inputs)) for node in graph.walk()),
        "length_of_equations": sum(length for _, length in equations),
        "parameter_values": sum(min(abs(value), HUGE) for knob in knobs(draft) for value in knob.values),
        "awkward_numbers": sum(map(shrinking.awkwardness, (*arrays, *inner))),
    }
    return tuple(parts.values())
