"""Candidates with fewer or plainer nodes."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
from onnx import helper, shape_inference

from corpus.dtypes import LOW_BIT, is_unsigned
from corpus.failure import Failure
from corpus.graph import Graph, Node, TensorType
from corpus.operators import EARLIER, FAMILIES, FILLERS, IDLE, PLAINER_VALUES, TRIED_INSTEAD
from corpus.schema import schema
from fuzz.graphs.cut import Draft, constant_alone, cut, declared, draft_of, keep, with_leaves
from fuzz.graphs.editing import as_constants, as_inputs, bypassed, only_set, with_node
from fuzz.graphs.queries import constant_names, dimensions, parameters, suspects, working_nodes
from oracles.evaluate import Trace


def oddity(op: str) -> int:
    plain = (*IDLE, "Shape", *FILLERS[len(IDLE) :], "Split")
    return plain.index(op) if op in plain else len(plain) + len(EARLIER.get(op, ()))


def plainer_attributes(node: Node) -> dict[str, str]:
    words = {key: value for key, value in node.attrs.items() if isinstance(value, str)}
    return {key: PLAINER_VALUES[value] for key, value in words.items() if value in PLAINER_VALUES}


def pads_automatically(node: Node) -> bool:
    return node.attrs.get("auto_pad", "").startswith("SAME") and FAMILIES.get(node.op) in ("conv", "pool")


def _with_explicit_pads(trace: Trace, node: Node) -> Draft:
    """The pads that `auto_pad` comes to for the first input set."""
    scope, attrs = trace.values[0], dict(node.attrs)
    before, after = (np.array(scope[name].shape[2:]) for name in (node.inputs[0], node.outputs[0]))
    kernel = attrs.get("kernel_shape") or scope[node.inputs[3 if node.op == "QLinearConv" else 1]].shape[2:]
    window = (np.array(kernel) - 1) * attrs.get("dilations", 1) + 1
    total = np.maximum((after - 1) * attrs.get("strides", 1) + window - before, 0)
    first = total // 2 if attrs.pop("auto_pad") == "SAME_UPPER" else total - total // 2
    attrs["pads"] = [*first.tolist(), *(total - first).tolist()]
    return with_node(draft_of(trace), node, replace(node, attrs=attrs))


def direct(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """The largest steps come first: one input set, one node, one output."""
    draft, graph = draft_of(trace), trace.graph
    if len(draft.feeds) > 1:
        yield only_set(draft, min(failure.input_set, len(draft.feeds) - 1))
    for node in suspects(graph, failure)[:3]:
        yield keep(trace, [node])
    if failure.output in graph.outputs:
        yield Draft(replace(graph, outputs=declared(trace, [failure.output])), draft.feeds)


def literals(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """An odd constant by itself. An importer that misreads it fails at whichever operator comes next."""
    graph, scope = trace.graph, trace.values[0]
    if len(working_nodes(graph)) > 2:
        return
    for node in graph.nodes:
        if node.operator == "Constant" and "value" not in node.attrs:
            yield constant_alone(trace, node.outputs[0])
    for name in sorted(constant_names(graph) - parameters(graph)):
        is_odd = is_unsigned(scope[name].dtype) or scope[name].dtype in LOW_BIT
        if not scope[name].size or (is_odd and failure.kind == "error"):
            yield constant_alone(trace, name)
            return


def cuts(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """Cut half of the nodes, then fewer. Later ones go first, so that the first wrong node stays."""
    nodes = working_nodes(trace.graph)
    fixed = parameters(trace.graph)
    size = len(nodes) // 2
    while size:
        for end in range(len(nodes), 0, -size):
            chunk = nodes[max(end - size, 0) : end]
            yield cut(trace, chunk)
            if size == 1 or any(name in fixed for node in chunk for name in node.outputs):
                yield cut(trace, chunk, constants=False)
            if size == 1:
                yield cut(trace, chunk, constants=True)
        size //= 2


def unknown_sizes(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """The last node alone, on an input of unknown sizes. The nodes before it may only serve to hide those."""
    nodes = suspects(trace.graph, failure) or working_nodes(trace.graph)
    if len(trace.values) == 1 and nodes[-1].inputs:
        yield from _on_unknown_sizes(trace, nodes[-1], nodes[-1].inputs[0])


def hidden_producers(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """The second of two nodes on unknown sizes, as the compiler may not infer the first one's shape."""
    nodes = working_nodes(trace.graph)
    if len(trace.values) == 1 and len(nodes) == 2 and nodes[1].operator not in (*IDLE, "Shape"):
        for name in [name for name in nodes[1].inputs if name and name in nodes[0].outputs]:
            yield from _on_unknown_sizes(trace, nodes[1], name)


def _on_unknown_sizes(trace: Trace, node: Node, name: str) -> Iterator[Draft]:
    graph, feeds = keep(trace, [node])
    if name in graph.inputs:
        shape = tuple(f"n{axis or ''}" for axis in range(feeds[0][name].ndim))
        inputs = {key: TensorType.of(feeds[0][key]) for key in graph.inputs}
        yield Draft(replace(graph, inputs={**inputs, name: inputs[name]._replace(shape=shape)}), feeds)


def has_unknown_input(trace: Trace) -> bool:
    """Whether this is a result of `unknown_sizes`."""
    return len(trace.values) == len(trace.graph.operators()) == 1 and bool(dimensions(trace.graph))


def hides_sizes(trace: Trace) -> bool:
    """Whether the sizes of an intermediate tensor are known only at run time."""
    inferred = shape_inference.infer_shapes(trace.case.model).graph.value_info
    return any(not dim.HasField("dim_value") for each in inferred for dim in each.type.tensor_type.shape.dim)


def bypasses(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """Drop an output, give a node's readers its operand instead, or turn Constant nodes into constants."""
    graph, feeds = draft_of(trace)
    yield cut(trace, [node for node in graph.nodes if node.operator == "Constant"])
    for name in graph.outputs:
        yield Draft(replace(graph, outputs={k: v for k, v in graph.outputs.items() if k != name}), feeds)
    fixed, made = parameters(graph), graph.producers()
    for node in working_nodes(graph):
        result = node.outputs[0]
        for operand in dict.fromkeys(filter(None, node.inputs)):
            if result and result not in fixed and (operand in made or result not in graph.outputs):
                rest = bypassed(graph, node, operand)
                if not any(name in graph.outputs or name in _read(rest) for name in node.outputs[1:]):
                    yield Draft(rest, feeds)


def without_idle(trace: Trace, among: Collection[Node]) -> Iterator[Draft]:
    """Without one idle node that another node reads. It must be `among` these, as told by its output."""
    graph, feeds = draft_of(trace)
    for node in (each for each in graph.nodes if each.operator in IDLE):
        if any(node.outputs == each.outputs for each in among) and node.outputs[0] not in graph.outputs:
            yield Draft(bypassed(graph, node, node.inputs[0]), feeds)


def _read(graph: Graph) -> set[str]:
    return {name for node in graph.nodes for name in node.reads}


def plainer(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """Each node as a plainer operator that takes the same operands, or as a filler."""
    draft, graph = draft_of(trace), trace.graph
    nodes, made = working_nodes(graph), graph.producers()
    # Whether a node may be there only to give a result. A wrong type or shape may come from returning it.
    any_result = len(nodes) > 1 or failure.kind in ("dtype", "shape")
    for node in nodes:
        if changes := plainer_attributes(node):
            yield with_node(draft, node, replace(node, attrs={**node.attrs, **changes}))
        if pads_automatically(node):
            yield _with_explicit_pads(trace, node)
        if len(node.outputs) > 1:
            yield from _plainer_of_several(trace, node) if any_result else ()
            continue
        for op in TRIED_INSTEAD.get(node.operator, ()):
            if spec := schema(op, graph.opset):
                attrs = {key: value for key, value in node.attrs.items() if key in spec.attributes}
                yield _swapped(trace, node, replace(node, op=op, attrs=attrs))
                # A fusion of like with like needs all of them changed at once.
                alike = tuple(
                    replace(each, op=op) if each.operator == node.operator else each for each in graph.nodes
                )
                yield Draft(replace(graph, nodes=alike), draft.feeds)
        for op in FILLERS[: min(oddity(node.operator), len(FILLERS) if len(nodes) > 1 else 3)]:
            operands = [name for name in node.inputs if name in made] or [
                name for name in node.inputs if name
            ]
            for operand in operands if made.keys() & node.inputs else operands[:1]:
                yield with_node(draft, node, Node(op, (operand,), node.outputs))
            if op == "Identity":  # an empty constant may be mishandled whichever node reads it
                empty = [
                    name for name in node.inputs if name in graph.constants and not graph.constants[name].size
                ]
                yield from (with_node(draft, node, Node(op, (name,), node.outputs)) for name in empty[:1])
            if any_result and not made.keys() & node.inputs:
                yield _fed(trace, node, op, node.outputs[0])
        # The last node may be there only to read a shape that the compiler has inferred wrongly.
        for operand in [name for name in node.inputs if name in made] if node is nodes[-1] else ():
            yield with_node(draft, node, Node("Shape", (operand,), node.outputs))


def run_time_positions(graph: Graph) -> int:
    return sum(map(sum, _run_time_parameters(graph).values()))


def _run_time_parameters(graph: Graph) -> dict[Node, list[int]]:
    """For each node, the positions of its parameters that are inputs of the graph."""
    fed = parameters(graph) & graph.inputs.keys()
    return {node: [i for i, name in enumerate(node.inputs) if name in fed] for node in graph.nodes if fed}


def earlier_parameters(trace: Trace, failure: Failure) -> Iterator[Draft]:
    """An earlier parameter is the one fed at run time. Often any will do, to prevent constant folding."""
    draft, fixed = draft_of(trace), parameters(trace.graph) & trace.graph.constants.keys()
    for node, positions in _run_time_parameters(trace.graph).items():
        for position in positions:
            name = node.inputs[position]
            constant = as_constants(draft, [name])
            yield from (as_inputs(constant, [each]) for each in node.inputs[:position] if each in fixed)


def _fed(trace: Trace, node: Node, op: str, output: str) -> Draft:
    """A filler takes the node's place, and reads what the node gave from a new input."""
    name, arrays = f"{output}_in", [scope[output].array() for scope in trace.values]
    return with_leaves(with_node(draft_of(trace), node, Node(op, (name,), (output,))), {name: arrays}, ())


def _plainer_of_several(trace: Trace, node: Node) -> Iterator[Draft]:
    """As Identity if only one of its outputs is used, and else as the plainest node with several, a Split."""
    draft, graph = draft_of(trace), trace.graph
    used = tuple(name for name in node.outputs if name in graph.outputs or name in _read(graph))
    operands = [name for name in node.inputs if name in graph.producers()]
    if len(used) == 1 and operands:
        yield from (with_node(draft, node, Node(op, (operands[0],), used)) for op in (*IDLE, "Shape"))
    elif len(used) == 1:
        yield from (_fed(trace, node, op, used[0]) for op in IDLE)
    elif len(used) > 1 and not operands:
        name, attrs = f"{used[0]}_in", {"num_outputs": len(used)} if graph.opset >= 18 else {}
        arrays = [np.arange(len(used), dtype=np.float32)] * len(draft.feeds)
        constant = [name] if node.inputs[0] in graph.constants else []
        yield with_leaves(
            with_node(draft, node, Node("Split", (name,), used, attrs)), {name: arrays}, constant
        )


def _swapped(trace: Trace, old: Node, new: Node) -> Draft:
    """What one of two interchangeable operators takes as an attribute, the other may take as an input."""
    draft = draft_of(trace)
    if old.operator == "CastLike":
        to = helper.np_dtype_to_tensor_dtype(trace.values[0][old.inputs[1]].dtype)
        new = replace(new, inputs=old.inputs[:1], attrs={**new.attrs, "to": to})
    spec = schema(new.operator, draft.graph.opset)
    if spec and "axes" in old.attrs and "axes" not in spec.attributes:
        name = f"{old.outputs[0]}_axes"
        draft = with_leaves(draft, {name: [np.array(old.attrs["axes"], np.int64)] * len(draft.feeds)}, [name])
        new = replace(new, inputs=(*new.inputs, name))
    return with_node(draft, old, new)
