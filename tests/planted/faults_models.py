"""Faults in one operator, for the tests and the benchmark of `fuzz check` and `fuzz reduce`."""

import os

import numpy as np
from faults import constants, rewrite
from onnx import helper, numpy_helper


def scaled(node, factor):
    result, node.output[0] = node.output[0], f"{node.output[0]}_right"
    value = numpy_helper.from_array(np.array(factor, np.float32))
    return [
        node,
        helper.make_node("Constant", [], [f"{result}_factor"], value=value),
        helper.make_node("Mul", [node.output[0], f"{result}_factor"], [result]),
    ]


def erf_off(model, optimizes):
    rewrite(model.graph, lambda node: scaled(node, 1.001) if node.op_type == "Erf" else None)


def named_erf_off(model, optimizes):
    """Only the Erf in the middle of MiniLM, or one that is named like it."""
    rewrite(model.graph, lambda n: scaled(n, 1.001) if n.op_type == "Erf" and "layer.3" in n.name else None)


def transpose_ignored(model, optimizes):
    """The result has the right shape, but its elements have not moved."""

    def replacement(node):
        if node.op_type != "Transpose":
            return None
        result, node.output[0] = node.output[0], f"{node.output[0]}_right"
        shape = helper.make_node("Shape", node.output, [f"{result}_shape"])
        return [node, shape, helper.make_node("Reshape", [node.input[0], *shape.output], [result])]

    rewrite(model.graph, replacement)


def fused_tanh_off(model, optimizes):
    """A fusion of Abs and Tanh, which does not happen if the tensor between them is an output."""
    outputs = {each.name for each in model.graph.output}
    hidden = {node.output[0] for node in model.graph.node if node.op_type == "Abs"} - outputs
    if optimizes:
        rewrite(
            model.graph, lambda n: scaled(n, 1.01) if n.op_type == "Tanh" and n.input[0] in hidden else None
        )


def one_weight_off(model, optimizes):
    """A Mul goes wrong only if a constant operand holds one very number."""
    unlucky = {name for name, value in constants(model.graph).items() if np.any(value == np.float32(0.4321))}
    rewrite(model.graph, lambda n: scaled(n, 2) if n.op_type == "Mul" and unlucky & {*n.input} else None)


def counted(model, optimizes):
    """No fault: adds a byte to the file $COMPILES for each model that is compiled."""
    with open(os.environ["COMPILES"], "a") as file:
        file.write(".")


def computed_pads_refused(model, optimizes):
    pads = {name for node in model.graph.node if node.op_type == "Pad" for name in node.input[1:2]}
    if pads - constants(model.graph).keys():
        raise RuntimeError("dynamic pads are not supported")
