"""The model of one node on which a compiler warms up, and is asked about an opset."""

from collections.abc import Iterator

import numpy as np

from backends.support import Support
from corpus.case import Case
from corpus.graph import Graph, Node, TensorType
from corpus.schema import schema

USUAL_OPSET = 13
_BINARY = "Add Max Mul Sub Min".split()
_OPERATORS = [*_BINARY, *"Relu Neg Abs Sigmoid Tanh Exp Identity Transpose".split()]
Trivial = tuple[Case, dict[str, TensorType]]


def trivial_case(opset: int, op: str = "Add", dtype: str = "float32") -> Trivial:
    x = np.ones(2, dtype)
    kind, operands = TensorType.of(x), ("x", "x") if op in _BINARY else ("x",)
    graph = Graph((Node(op, operands, ("y",)),), {"x": kind}, {}, {"y": kind}, opset)
    return Case(graph, ({"x": x},), ()), {"x": kind, "y": kind}


def trivials_within(supports: Support, opset: int | None = None) -> Iterator[Trivial]:
    """One for each of the plainest operators that the compiler claims."""
    opset = opset or min(supports.opsets or [USUAL_OPSET], key=lambda each: abs(each - USUAL_OPSET))
    for op in _OPERATORS:
        spec = schema(op, opset)
        for dtype in ("float32", *sorted(supports.dtypes or ())):
            if spec and not supports.lacks(op, dtype) and dtype in map(str, spec.input_types[0]):
                yield trivial_case(opset, op, dtype)
                break


def trivial_within(supports: Support, opset: int | None = None) -> Trivial | None:
    return next(trivials_within(supports, opset), None)
