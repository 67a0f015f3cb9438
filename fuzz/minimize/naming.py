"""Plain names for a minimized case, so that nothing of the model that it came from shows."""

from dataclasses import replace
from itertools import count

from corpus.graph import Graph
from corpus.schema import schema
from fuzz.graphs.cut import Draft, draft_of
from oracles.evaluate import Trace

_TRIPLE = ("x", "x_scale", "x_zero_point")  # the spec calls them all "inputs"


def tidy(trace: Trace) -> Draft:
    """Plain names: x for inputs, y for outputs, and the spec's own names for parameters and constants."""
    graph, feeds = draft_of(trace)
    wanted: dict[str, str] = {}
    for node in graph.walk():
        spec = schema(node.operator, graph.opset)
        for index, name in enumerate(node.inputs):
            special = spec and (name in graph.constants or index in spec.parameters or len(spec.inputs) > 2)
            is_data = not index and node.op != "QLinearConcat"
            if spec and not is_data and special and name in (*graph.inputs, *graph.constants):
                is_triple = node.op == "QLinearConcat" and index > 1
                wanted.setdefault(
                    name, _TRIPLE[(index - 2) % 3] if is_triple else spec.input_name(index).lower()
                )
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
