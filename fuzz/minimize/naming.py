"""Plain names for a minimized case, so that nothing of the model that it came from shows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from corpus.graph import Feed, Graph, Node
from corpus.schema import Schema, schema
from fuzz.graphs.cut import Draft, draft_of
from oracles.evaluate import Trace

_CONCAT_OPERANDS = ("x", "x_scale", "x_zero_point")  # QLinearConcat's spec calls them all "inputs"
_NO_DATA = ("cond", "condition", "indices", "y_scale")  # first operands that nobody would call x


def _formal(node: Node, index: int, spec: Schema, is_constant: bool) -> str:
    """The spec's name for an operand, or an empty string if that says no more than x."""
    formal = spec.input_name(index).lower()
    if node.op == "QLinearConcat" and index > 1:
        return _CONCAT_OPERANDS[(index - 2) % 3]
    if not index:
        return formal * (formal in _NO_DATA)
    is_word = len(formal) > 1 and not spec.variadic
    return formal * (is_constant or is_word or index in spec.parameters or len(spec.inputs) > 2)


def in_order_of_use(trace: Trace) -> Draft:
    """The names of `tidy`, with inputs and constants declared in the order in which nodes read them."""
    graph = trace.graph
    order = [*(name for node in graph.nodes for name in node.reads), *graph.inputs, *graph.constants]
    inputs = {name: graph.inputs[name] for name in order if name in graph.inputs}
    constants = {name: graph.constants[name] for name in order if name in graph.constants}
    return _renamed(replace(graph, inputs=inputs, constants=constants), trace.case.inputs)


def tidy(trace: Trace) -> Draft:
    """Plain names: x for inputs, y for outputs, and the spec's own names for parameters and constants."""
    return _renamed(*draft_of(trace))


def _renamed(graph: Graph, feeds: Sequence[Feed]) -> Draft:
    wanted: dict[str, str] = {}
    for node in graph.walk():
        spec = schema(node.operator, graph.opset)
        for index, name in enumerate(node.inputs):
            if spec and name in (*graph.inputs, *graph.constants):
                wanted[name] = wanted.get(name) or _formal(node, index, spec, name in graph.constants)
    wanted |= dict.fromkeys(graph.outputs, "y")
    names: dict[str, str] = {}

    def rename(name: str) -> str:
        if name not in names:
            stem = wanted.get(name) or (
                "x" if name in graph.inputs else "c" if name in graph.constants else "t"
            )
            names[name] = next(
                new for i in count(1) if (new := f"{stem}{i if i > 1 else ''}") not in names.values()
            )
        return names[name]

    for name in (*graph.outputs, *graph.inputs):
        rename(name)
    renamed = _anonymous(graph.renamed(rename))
    return Draft(renamed, [{rename(name): feed[name] for name in graph.inputs} for feed in feeds])


def _anonymous(graph: Graph) -> Graph:
    """Without the names of nodes, and without the domains that no node uses."""
    nodes = tuple(
        replace(
            node,
            name="",
            attrs={k: _anonymous(v) if isinstance(v, Graph) else v for k, v in node.attrs.items()},
        )
        for node in graph.nodes
    )
    used = {node.domain for node in graph.walk()}
    return replace(graph, nodes=nodes, domains={k: v for k, v in graph.domains.items() if k in used})
