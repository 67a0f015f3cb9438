"""Judge the nodes that draw random numbers, and pin their draws so that a model's outputs can be compared."""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np
from onnx import TensorProto, helper

from corpus.dtypes import DType
from corpus.graph import Array, Graph, Node

_NORMAL = ("RandomNormal", "RandomNormalLike")
_UNIFORM = ("RandomUniform", "RandomUniformLike")
_PERIOD = 4093  # a prime, so that the rows of a tensor do not repeat each other
_FEWEST = 16
_FALSE_ALARMS = 1e-9


def can_pin(node: Node) -> bool:
    return node.operator in _NORMAL + _UNIFORM


def _table(node: Node) -> Array:
    rng, attrs = np.random.default_rng(0), node.attrs
    if node.operator in _NORMAL:
        return rng.normal(attrs.get("mean", 0), abs(attrs.get("scale", 1)), _PERIOD).astype(np.float32)
    return rng.uniform(attrs.get("low", 0), attrs.get("high", 1), _PERIOD).astype(np.float32)


def _dtype(node: Node, like: Array | None) -> DType:
    if like is not None and "dtype" not in node.attrs:
        return like.dtype
    return helper.tensor_dtype_to_np_dtype(node.attrs.get("dtype", TensorProto.FLOAT))


def pinned_draws(node: Node, like: Array | None) -> Array:
    """What the node gives in the reference, and in the model that `pinned` makes."""
    shape = node.attrs["shape"] if like is None else like.shape
    return np.resize(_table(node), shape).astype(_dtype(node, like))


def pinned(graph: Graph, dtypes: dict[str, DType]) -> Graph:
    """Replace each node that `can_pin` by a lookup in a fixed table. This needs opset 11."""
    nodes, constants = list[Node](), dict(graph.constants)
    for node in graph.nodes:
        if not can_pin(node) or (result := node.outputs[0]) not in dtypes:
            nodes.append(node)
            continue
        fixed = {"table": _table(node).astype(dtypes[result]), "zero": 0, "one": 1, "period": _PERIOD}
        steps = [("Shape", node.inputs, "shape")] if node.inputs else []
        fixed |= {} if node.inputs else {"shape": node.attrs["shape"]}
        steps += [
            ("ReduceProd", ("shape",), "size"),
            ("Range", ("zero", "size", "one"), "count"),
            ("Mod", ("count", "period"), "places"),
            ("Gather", ("table", "places"), "flat"),
        ]
        names = {each: f"{result}/pinned/{each}" for each in (*fixed, *(made for _, _, made in steps))}
        constants |= {names[each]: np.asarray(value) for each, value in fixed.items()}
        for op, inputs, made in steps:
            operands = inputs if op == "Shape" else tuple(names[each] for each in inputs)
            nodes.append(Node(op, operands, (names[made],), {"keepdims": 0} if op == "ReduceProd" else {}))
        nodes.append(Node("Reshape", (names["flat"], names["shape"]), (result,)))
    return replace(graph, nodes=tuple(nodes), constants=constants)


def is_plausible(node: Node, like: Array | None, draws: Array) -> bool | None:
    """Whether the draws have the right type and shape, and fit the node's distribution. None for too few.

    This is the Kolmogorov-Smirnov test, with the bound of Dvoretzky, Kiefer and Wolfowitz.
    """
    expected, attrs = pinned_draws(node, like), node.attrs
    if (draws.dtype, draws.shape) != (expected.dtype, expected.shape):
        return False
    if draws.size < _FEWEST or not np.ptp(expected):
        return None
    sample = np.sort(draws.ravel()[:_PERIOD].astype(np.float64))
    if not np.isfinite(sample).all() or sample[0] == sample[-1]:
        return False
    if node.operator in _NORMAL:
        normal = NormalDist(attrs.get("mean", 0), abs(attrs.get("scale", 1)))
        below = np.array(list(map(normal.cdf, sample)))
    else:
        below = (sample - attrs.get("low", 0)) / (attrs.get("high", 1) - attrs.get("low", 0))
    distance = np.abs(below - (np.arange(sample.size) + 0.5) / sample.size).max()
    return bool(distance <= math.sqrt(math.log(2 / _FALSE_ALARMS) / (2 * sample.size)))
