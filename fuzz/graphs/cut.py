"""Replace nodes by the values that the reference computed for them.

The result is valid, and what is downstream keeps its values. Steering, minimizing, grouping and locating
all rest on this.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from onnx import TensorProto

from corpus.dtypes import LOW_BIT
from corpus.graph import Array, Feed, Graph, Node, TensorType
from fuzz.graphs.queries import foldable, parameters
from oracles.evaluate import Trace, make_trace
from oracles.value import Listed, NoVerdict, is_internal


class Draft(NamedTuple):
    """A graph and its input sets, which may or may not be valid."""

    graph: Graph
    feeds: Sequence[Feed]

    def traced(self) -> Trace | None:
        """None if there is nothing to hold a compiler to."""
        graph = self.graph.pruned()
        try:
            trace = make_trace(graph, self.feeds) if graph.operators() else None
            ends = [trace.values[0][name] for name in (*graph.inputs, *graph.outputs)] if trace else []
            return None if any(map(is_internal, ends)) else trace
        except (NoVerdict, TypeError, KeyError, AttributeError, ArithmeticError, MemoryError):
            # A blind edit may drop what the schema requires, which meanings do not check again.
            return None


def draft_of(trace: Trace) -> Draft:
    return Draft(trace.graph, trace.case.inputs)


def cut(trace: Trace, nodes: Collection[Node], constants: bool | None = None) -> Draft:
    """Without these nodes. What they read becomes an output, and what they gave an input or a constant.

    By default a value becomes a constant if it depends on no input, or if it sets a shape or the like.
    """
    graph, gone, scope = trace.graph, set(nodes), trace.values[0]
    lost: set[str] = set()
    for node in graph.nodes:  # no constant or input can stand for a sequence, so its readers go too
        if node in gone or (lost and not lost.isdisjoint(node.reads)):
            gone.add(node)
            lost.update(name for name in node.outputs if isinstance(scope.get(name), Listed))
    kept = [node for node in graph.nodes if node not in gone]
    made = {name for node in kept for name in node.outputs}
    computed = {name for node in kept if node.operator != "Constant" for name in node.outputs}
    read = {name for node in kept for name in node.reads}
    loose = [name for node in graph.nodes if node in gone for name in node.reads if name not in read]
    outputs = [name for name in (*graph.outputs, *loose) if name in computed and not is_internal(scope[name])]
    as_constant = foldable(graph) | parameters(graph) if constants is None else read if constants else set()
    values = {
        name: [scope[name].array() for scope in trace.values]
        for name in graph.producers()
        if name in read and name not in made
    }
    rest = replace(graph, nodes=tuple(kept), outputs=declared(trace, outputs))
    return with_leaves(Draft(rest, trace.case.inputs), values, as_constant)


def keep(trace: Trace, nodes: Collection[Node], constants: bool | None = None) -> Draft:
    """Only these nodes, with the Constant nodes that feed them."""
    return cut(
        trace, [n for n in trace.graph.nodes if n not in nodes and n.operator != "Constant"], constants
    )


def constant_alone(trace: Trace, name: str) -> Draft:
    """A model that only returns one of the case's constants. One of a low-bit type is cast to float32."""
    graph, value = trace.graph, trace.values[0][name]
    nodes = [replace(node, outputs=("c",)) for node in graph.nodes if name in node.outputs]
    constants, outputs = {} if nodes else {"c": value.array()}, {"y": TensorType(value.dtype, None)}
    op, attrs = ("Cast", {"to": TensorProto.FLOAT}) if value.dtype in LOW_BIT else ("Identity", {})
    return Draft(Graph((*nodes, Node(op, ("c",), ("y",), attrs)), {}, constants, outputs, graph.opset), [{}])


def declared(trace: Trace, names: Sequence[str]) -> dict[str, TensorType]:
    """Outputs for a draft. Their shapes are filled in when it is traced."""
    return {name: TensorType(trace.values[0][name].dtype, None) for name in names}


def with_leaves(draft: Draft, values: Mapping[str, Sequence[Array]], as_constant: Collection[str]) -> Draft:
    """Add or replace inputs and constants. `values` has an array for each input set."""
    graph = draft.graph
    inputs, constants, feeds = dict(graph.inputs), dict(graph.constants), [dict(feed) for feed in draft.feeds]
    # Two dimensions that have the same sizes in every input set get the same name.
    dim_names = {
        tuple(feed[name].shape[axis] for feed in feeds): dim
        for name, kind in inputs.items()
        for axis, dim in enumerate(kind.shape or ())
        if isinstance(dim, str)
    }
    taken = {dim for kind in inputs.values() for dim in kind.shape or ()}
    unused = (dim for number in count() if (dim := f"n{number or ''}") not in taken)
    for name, arrays in values.items():
        is_constant = name in as_constant or arrays[0].dtype in LOW_BIT
        if is_constant and all(
            (a.shape, a.tobytes()) == (arrays[0].shape, arrays[0].tobytes()) for a in arrays[1:]
        ):
            constants[name] = arrays[0]
            inputs.pop(name, None)
            continue
        # An input whose sizes were all unknown keeps that property, even with a single input set.
        old = inputs[name].shape if name in inputs and len(feeds) == 1 else None
        unknown = old and all(isinstance(dim, str) for dim in old)
        shape = tuple(
            dim_names.setdefault(sizes, next(unused)) if unknown or len(set(sizes)) > 1 else sizes[0]
            for sizes in zip(*(array.shape for array in arrays))
        )
        inputs[name] = TensorType(arrays[0].dtype, shape)
        constants.pop(name, None)
        for feed, array in zip(feeds, arrays):
            feed[name] = array
    return Draft(replace(graph, inputs=inputs, constants=constants), feeds)
