"""Questions about a graph and its values."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from corpus.dtypes import DType, is_integer, limits
from corpus.failure import Failure
from corpus.finding import Finding
from corpus.graph import Array, Graph, Node, TensorType
from corpus.operators import SHAPE_READERS
from corpus.schema import Schema, schema
from oracles.evaluate import Trace

#: Numbers from here on count as huge, since they do not fit 16 bits.
HUGE = 2**15 - 1


def dimensions(graph: Graph) -> list[str]:
    """The names of the inputs' dimensions, in the order in which they first appear."""
    dims = (dim for kind in graph.inputs.values() for dim in kind.shape or ())
    return list(dict.fromkeys(dim for dim in dims if isinstance(dim, str)))


def working_nodes(graph: Graph) -> list[Node]:
    """The nodes that compute something, which leaves out Constant."""
    return [node for node in graph.nodes if node.operator != "Constant"]


def parameters(graph: Graph) -> set[str]:
    """The tensors whose values go into a shape, pads or the like, and so may not be changed blindly."""
    names: set[str] = set()
    for node in reversed(list(graph.walk())):
        spec = schema(node.operator, graph.opset)
        names.update(name for i, name in enumerate(node.inputs) if spec and i in spec.parameters)
        if node.operator not in SHAPE_READERS and not names.isdisjoint(node.outputs):
            names.update(node.reads)
    return names - {""}


def foldable(graph: Graph) -> set[str]:
    """The tensors that depend on no input."""
    names = set(graph.constants)
    for node in graph.nodes:
        if names.issuperset(node.reads):
            names.update(node.outputs)
    return names


def constant_names(graph: Graph) -> set[str]:
    return {*graph.constants, *(node.outputs[0] for node in graph.nodes if node.operator == "Constant")}


def main_input(node: Node, spec: Schema) -> str:
    """The input that sets the node's type: the second for Where, since its first is always bool."""
    given = [i for i, name in enumerate(node.inputs[: len(spec.inputs)]) if name]
    index = next((i for i in given if len(spec.input_types[i]) > 1), None)
    return node.outputs[0] if index is None else node.inputs[index]


def typed_operators(trace: Trace, nodes: Iterable[Node] | None = None) -> set[tuple[str, str]]:
    """Each node's operator with the name of the type that it computes in, which may be unknown and empty."""
    graph, scope = trace.graph, trace.values[0]
    specs = ((node, schema(node.operator, graph.opset)) for node in (graph.nodes if nodes is None else nodes))
    values = ((node, scope.get(main_input(node, spec))) for node, spec in specs if spec)
    return {(node.operator, value.dtype.name if value else "") for node, value in values}


def leaf_arrays(finding: Finding) -> list[Array]:
    """The inputs of the call that fails, and then the constants."""
    return [*finding.case.inputs[finding.failure.input_set].values(), *finding.case.graph.constants.values()]


def is_huge(data: np.ndarray, dtype: DType) -> np.ndarray:
    """Large, not finite, or at the limit of a narrow type."""
    limit = min(HUGE, limits(dtype).max) if is_integer(dtype) else HUGE
    return np.asarray(~(np.abs(data.astype(np.float64)) < limit))


def suspects(graph: Graph, failure: Failure) -> list[Node]:
    """The nodes that the failure points at: those whose operator it names, or that give the wrong output."""
    if failure.output or failure.is_wrong_result:
        return [node for node in graph.nodes if failure.output in node.outputs]
    words = f"{failure.message} {failure.log}"
    placed = [node for node in working_nodes(graph) if any(f"at '{name}'" in words for name in node.outputs)]
    return placed or [node for node in working_nodes(graph) if node.op in words] or _by_kernel(graph, words)


def _by_kernel(graph: Graph, words: str) -> list[Node]:
    """PyTorch names its own kernel. The operators whose names share the most with it are a fair guess."""
    kernel = re.search(r"aten(?:::|\.)(\w+)", words)
    parts = set(re.findall(r"[a-z]{3,}", kernel[1])) - {"copy", "constant"} if kernel else set()
    scores = {
        node: sum(part in node.operator.lower() or part.startswith(node.operator.lower()) for part in parts)
        for node in working_nodes(graph)
    }
    return [node for node, score in scores.items() if score == max(scores.values()) > 0]


def reshapes_a_state(node: Node, types: Mapping[str, TensorType]) -> bool:
    """Whether a tensor that a Loop carries ends with another shape, which it does in few real models."""
    pairs = zip(node.inputs[2:], node.outputs) if node.op == "Loop" else ()
    return any(types[first].shape != types[last].shape for first, last in pairs if first and last)
