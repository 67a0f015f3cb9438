"""Evaluate one node of a real model, on our reference or else on `onnx.reference`."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import onnx

from corpus.dtypes import ALL_DTYPES, DTYPES
from corpus.graph import Array, Graph, Node
from corpus.microsoft import OPERATORS
from corpus.proto import to_model
from corpus.schema import OLDEST_OPSET, schema
from oracles.evaluate import apply
from oracles.value import Listed, NoReference, NoVerdict, Value

_RANDOM = frozenset(
    "Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike".split()
)
# Operators that meant something else before opset 11, and whose attributes do not reveal the difference.
_CHANGED = frozenset({"Resize", "Tile"})


def is_random(node: Node) -> bool:
    trains = node.operator == "Dropout" and any(node.inputs[2:])
    return (
        node.operator in _RANDOM or trains or any(is_random(n) for body in node.subgraphs for n in body.nodes)
    )


def is_tensor(value: Any) -> bool:
    """Whether any compiler can return the value, unlike sequences, strings and the narrow types."""
    return isinstance(value, np.ndarray) and value.dtype in DTYPES


def as_value(value: Any) -> Any:
    return Value.of(value) if isinstance(value, np.ndarray) and value.dtype in ALL_DTYPES else value


def plain(value: Any) -> Any:
    return value.array() if isinstance(value, Value) else value


def taken_branch(node: Node, condition: Array) -> Graph:
    branch: Graph = node.attrs["then_branch" if condition.any() else "else_branch"]
    return branch


def on_our_reference(node: Node, operands: Mapping[str, Any], opset: int) -> dict[str, Value]:
    """Raises a `NoVerdict` if our reference cannot predict the node's outputs."""
    if not all(isinstance(each, Value) for each in operands.values()):
        raise NoReference("an operand that is not a plain tensor")
    may_differ = opset < OLDEST_OPSET and node.operator in _CHANGED
    if may_differ and schema(node.operator, opset) != schema(node.operator, OLDEST_OPSET):
        raise NoReference(f"{node.operator} at opset {opset}")
    if node.operator == "If":  # in real exports, the other branch is often invalid for these inputs
        branch = taken_branch(node, operands[node.inputs[0]].exact())
        node = replace(node, attrs=dict.fromkeys(node.attrs, branch))
    try:
        results = apply(node, operands, opset)
    except (TypeError, AttributeError) as error:  # our reference lacks an attribute of an old opset
        raise NoReference(f"{node.operator} at opset {opset}") from error
    except NoVerdict as error:
        if node.operator not in OPERATORS:
            raise
        # Their spec is too loose to call a model invalid that their own compiler may run.
        raise NoReference(f"this form of {node.operator}: {error}") from error
    if any(isinstance(each, Listed) or each.dtype not in DTYPES for each in results.values()):
        raise NoReference("a result that is not a plain tensor")
    return results


def untyped_model(node: Node, constants: Mapping[str, Array], graph: Graph) -> onnx.ModelProto:
    """A model of this one node that declares no output types, since those are not known yet."""
    model = to_model(replace(graph, nodes=(node,), inputs={}, constants=constants, outputs={}))
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in node.outputs if name)
    return model


def on_onnx_reference(node: Node, operands: Mapping[str, Any], graph: Graph) -> dict[str, Any] | None:
    """The node's outputs by name, or None if `onnx.reference` cannot evaluate it either."""
    from onnx.reference import ReferenceEvaluator  # slow to import, and seldom needed

    if node.operator in _RANDOM:
        node = replace(node, attrs={"seed": 0.0, **node.attrs})
    model = untyped_model(node, {}, graph)
    model.graph.input.extend(onnx.ValueInfoProto(name=name) for name in operands)
    try:
        with warnings.catch_warnings(action="ignore"):
            results = ReferenceEvaluator(model).run(None, {k: plain(v) for k, v in operands.items()})
    except Exception:  # the evaluator has no exception class for what it lacks or rejects
        return None
    return dict(zip(filter(None, node.outputs), results))
