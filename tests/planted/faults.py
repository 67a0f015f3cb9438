"""The three public failures, and the ways in which a compiler can take its process down."""

import os
import signal
import time

import numpy as np
from onnx import TensorProto, helper, numpy_helper


def constants(graph):
    found = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant":
            value = helper.get_attribute_value(node.attribute[0])
            found[node.output[0]] = (
                numpy_helper.to_array(value) if node.attribute[0].name == "value" else value
            )
    return found


def rewrite(graph, replacement):
    """`replacement(node)` gives the nodes that take its place, or None."""
    nodes = [new for node in graph.node for new in replacement(node) or [node]]
    nodes = [type(node).FromString(node.SerializeToString()) for node in nodes]
    del graph.node[:]
    graph.node.extend(nodes)


def flip(source, result, axes):
    """The nodes that reverse a tensor along some axes."""
    lists = {"starts": -1, "ends": -(2**63), "axes": axes, "steps": -1}
    names = [f"{result}_{name}" for name in lists]
    arrays = [np.broadcast_to(np.array(value, np.int64), len(axes)) for value in lists.values()]
    nodes = [
        helper.make_node("Constant", [], [n], value=numpy_helper.from_array(a)) for n, a in zip(names, arrays)
    ]
    return [*nodes, helper.make_node("Slice", [source, *names], [result])]


def slice_not_reversed(model, optimizes):
    """A backward Slice picks the right elements, but leaves them in their old order."""
    known = constants(model.graph)

    def replacement(node):
        _, _, _, axes, steps = [*node.input, *[""] * 5][:5]
        if node.op_type != "Slice" or steps not in known or (axes and axes not in known):
            return None
        every = known[axes] if axes else range(len(known[steps]))
        backward = [int(axis) for axis, step in zip(every, known[steps]) if step < 0]
        if not backward:
            return None
        result, node.output[0] = node.output[0], f"{node.output[0]}_right"
        return [node, *flip(node.output[0], result, backward)]

    rewrite(model.graph, replacement)


def argmax_of_expand(model, optimizes):
    expanded = {node.output[0] for node in model.graph.node if node.op_type == "Expand"}

    def fail():
        raise RuntimeError("Check failed: index type is int32 but the shape is int64")

    return fail if any(n.op_type == "ArgMax" and n.input[0] in expanded for n in model.graph.node) else None


def computed_pads_reversed(model, optimizes):
    known = constants(model.graph)

    def replacement(node):
        if node.op_type != "Pad" or node.input[1] in known:
            return None
        pads, node.input[1] = node.input[1], f"{node.output[0]}_pads"
        return [*flip(pads, node.input[1], [0]), node]

    rewrite(model.graph, replacement)


def on(op, action):
    return lambda model, optimizes: action if any(node.op_type == op for node in model.graph.node) else None


def hoard():
    kept = []
    while True:
        kept.append(np.empty(1 << 28, np.uint8))


floor_segfaults = on("Floor", lambda: os.kill(os.getpid(), signal.SIGSEGV))
sin_aborts = on("Sin", os.abort)
swish_aborts = on("Swish", os.abort)
sqrt_hangs = on("Sqrt", lambda: time.sleep(3600))
exp_hoards_memory = on("Exp", hoard)


def abs_is_slow(model, optimizes):
    """The longer, the more nodes there are."""
    ops = [node.op_type for node in model.graph.node]
    return (lambda: time.sleep(1.3 * len(ops))) if "Abs" in ops else None


def optimized_sum_does_not_wrap(model, optimizes):
    """A uint8 sum that overflows gives its first operand, which the spec does not forbid."""
    types = {each.name: each.type.tensor_type.elem_type for each in model.graph.input}

    def replacement(node):
        if node.op_type != "Add" or types.get(node.input[0]) != TensorProto.UINT8:
            return None
        (a, b), (y,) = node.input, node.output
        return [
            helper.make_node("Add", [a, b], [f"{y}_wrapped"]),
            helper.make_node("Max", [f"{y}_wrapped", a], [y]),
        ]

    if optimizes:
        rewrite(model.graph, replacement)


def _raising(message):
    def fail():
        raise RuntimeError(message)

    return fail


abs_raises = on("Abs", _raising("no kernel was made"))


def transposed_shape_misfolded(model, optimizes):
    """A Transpose is dropped if only its shape goes on to another node."""
    if [node.op_type for node in model.graph.node] == ["Transpose", "Shape", "Neg"]:
        model.graph.node[0].op_type = "Identity"
        model.graph.node[0].ClearField("attribute")


def transpose_mixes_up_sizes(model, optimizes):
    """As above, and any other Transpose of a matrix raises an error."""
    transposed_shape_misfolded(model, optimizes)
    matrices = {each.name for each in model.graph.input if len(each.type.tensor_type.shape.dim) == 2}
    fails = any(node.op_type == "Transpose" and node.input[0] in matrices for node in model.graph.node)
    return _raising("the sizes do not match") if fails else None
