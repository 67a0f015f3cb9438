"""The reference against ONNX's own node tests."""

import warnings
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

from corpus.errors import UserError
from corpus.proto import from_model
from oracles.evaluate import evaluate
from oracles.registry import MEANINGS
from oracles.value import NoReference, Undefined

# Lines of "test name: reason", for tests that the reference refuses or that are wrong themselves.
EXCEPTIONS = dict(
    line.split(": ", 1)
    for path in sorted((Path(__file__).parent / "node_test_exceptions").glob("*.txt"))
    for line in path.read_text().splitlines()
    if line
)


@cache
def node_tests():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tests = collect_testcases(None)
    by_op = defaultdict(list)
    for test in tests:
        if len(test.model.graph.node) == 1 and not test.model.graph.node[0].domain:
            by_op[test.model.graph.node[0].op_type].append(test)
    return by_op


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def disagreement(test):
    """Raises NoReference or UserError for types that are out of scope: sequences, strings, 2-bit integers."""
    graph = from_model(test.model)
    for inputs, outputs in test.data_sets:
        try:
            values = evaluate(graph, dict(zip(graph.inputs, map(as_array, inputs))))
        except Undefined as error:
            return f"undefined: {error}"
        for name, theirs in zip(graph.outputs, map(as_array, outputs)):
            ours = values[name]
            if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
                return f"{name} is {ours.dtype}{ours.shape}, not {theirs.dtype}{theirs.shape}"
            if ours.size and ours.undecided.all():
                return f"{name} is wholly undecided"
            same = ours.array() == theirs
            if ours.is_float:  # the tests' own tolerance, or a half type's rounding
                halves = {"float16": (4e-3, 2e-3), "bfloat16": (3.2e-2, 1.6e-2)}
                rtol, atol = halves.get(ours.dtype.name, (test.rtol, max(test.atol, 1e-6)))
                same = np.isclose(
                    ours.array().astype(float), theirs.astype(float), rtol, atol, equal_nan=True
                )
            if not (same | ours.undecided).all():
                return f"{name} differs"
    return None


@pytest.mark.parametrize("op", sorted(MEANINGS))
def test_reference_agrees_with_the_node_tests(op):
    problems = {}
    for test in node_tests()[op]:
        try:
            problem = disagreement(test)
        except (NoReference, UserError):
            continue
        if test.name in EXCEPTIONS:
            problem = None if problem else "is listed as an exception, but agrees"
        if problem:
            problems[test.name] = problem
    assert not problems
