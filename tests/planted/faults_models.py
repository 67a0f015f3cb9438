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


def _scaled_where(node, comparison, size):
    """The result is half as large again if its last axis compares so with the size."""
    result, node.output[0] = node.output[0], f"{node.output[0]}_right"
    numbers = {"last": np.array(-1), "size": np.array(size), "off": np.float32(1.5), "one": np.float32(1)}
    steps = [
        ("Shape", ["right"], "shape"),
        ("Gather", ["shape", "last"], "length"),
        (comparison, ["length", "size"], "is_hit"),
        ("Where", ["is_hit", "off", "one"], "factor"),
    ]
    values = {name: numpy_helper.from_array(np.asarray(each)) for name, each in numbers.items()}
    return [
        node,
        *(helper.make_node("Constant", [], [f"{result}_{k}"], value=v) for k, v in values.items()),
        *(helper.make_node(op, [f"{result}_{x}" for x in xs], [f"{result}_{y}"]) for op, xs, y in steps),
        helper.make_node("Mul", [node.output[0], f"{result}_factor"], [result]),
    ]


def attention_off_at_head_32(model, optimizes):
    """A fusion of a whole attention block, from the three projections on, is wrong if a head has size 32."""
    producers = {name: node for node in model.graph.node for name in node.output}

    def behind(name, op):
        """The nearest node of this operator, looking only through scales, masks, biases and layouts."""
        node = producers.get(name)
        if node is None or node.op_type == op:
            return node
        passes = node.op_type in ("Add", "Div", "Mul", "Transpose", "Reshape")
        return next(filter(None, (behind(each, op) for each in node.input)), None) if passes else None

    def replacement(node):
        softmax = behind(node.input[0], "Softmax") if node.op_type == "MatMul" else None
        scores = softmax and behind(softmax.input[0], "MatMul")
        heads = [behind(name, "Reshape") for name in (*scores.input, node.input[1])] if scores else [None]
        if not all(each and behind(each.input[0], "MatMul") for each in heads):
            return None
        return _scaled_where(node, "Equal", 32)

    if optimizes:
        rewrite(model.graph, replacement)


def wide_nbits_off(model, optimizes):
    """Only the MatMulNBits that widens MiniLM's fourth layer, or one with its sizes and no such name."""

    def is_hit(node):
        is_wide = any(each.name == "N" and each.i == 1536 for each in node.attribute)
        return (
            node.op_type == "MatMulNBits" and is_wide and ("layer.3" in node.name or "layer" not in node.name)
        )

    rewrite(model.graph, lambda node: scaled(node, 1.02) if is_hit(node) else None)


def cosh_off_faintly(model, optimizes):
    rewrite(model.graph, lambda node: scaled(node, 1 + 8e-6) if node.op_type == "Cosh" else None)


def inverse_off(model, optimizes):
    """No reference has this operator."""
    rewrite(model.graph, lambda node: scaled(node, 1.5) if node.op_type == "Inverse" else None)


def softsign_off_when_long(model, optimizes):
    rewrite(model.graph, lambda n: _scaled_where(n, "Greater", 100) if n.op_type == "Softsign" else None)


def normal_draws_shifted(model, optimizes):
    for node in model.graph.node:
        if node.op_type == "RandomNormalLike":
            node.attribute.append(helper.make_attribute("mean", 3.0))


def softsign_raises(model, optimizes):
    """The message holds a name without quotes."""
    for node in model.graph.node:
        if node.op_type == "Softsign":
            raise RuntimeError(f"the planner lost track of buffer_{node.input[0]}while it ran")
