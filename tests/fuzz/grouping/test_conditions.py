"""Every kind of condition is met in generated cases, can be removed, and has words for a title."""

from collections import defaultdict

import numpy as np
import pytest
from findings import finding
from real_compilers import traced

from corpus.pattern import Condition
from fuzz.grouping.conditions import KINDS, kind_for
from fuzz.grouping.patterns import conditions_of, without
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import Options
from oracles.evaluate import make_trace

# Only rewriters leave a constant as an output, so no generated case has one.
CONSTANT_OUTPUT = finding("(float[3] x) => (float[3] y, float c) <float c = {1}> { y = Neg(x) }").case
LARGE = finding("(float[513] x) => (float[513] y) { y = Neg(x) }", [{"x": np.ones(513, np.float32)}]).case


@pytest.fixture(scope="module")
def examples():
    """For each kind, cases with a condition of that kind."""
    generator, found = CaseGenerator(Options.checked(), seed=0), defaultdict(list)
    for trace in [
        make_trace(CONSTANT_OUTPUT.graph, CONSTANT_OUTPUT.inputs),
        make_trace(LARGE.graph, LARGE.inputs),
        *map(generator.__getitem__, range(600)),
    ]:
        for condition in sorted(conditions_of(trace)):
            found[kind_for(condition)].append((trace, condition))
    return found


@pytest.mark.parametrize("kind", KINDS.values(), ids=lambda kind: type(kind).__name__)
def test_a_kind_of_condition_holds_somewhere_and_one_of_its_edits_removes_it(kind, examples):
    edits = ((each, draft.traced()) for trace, each in examples[kind][:40] for draft in without(trace, each))
    assert any(edited and condition not in conditions_of(edited) for condition, edited in edits)
    assert kind.words(examples[kind][0][1], finding()).split()[0] in ("with", "on", "for", "at", "beside")


@pytest.mark.parametrize(
    ("constants", "node", "shape"),
    [
        ("bool[2] c = {0, 0}", "Compress<axis = 0>(x, c)", (2, 3)),
        ("int64[2] a = {1, 2}, int64[2] b = {2, 1}", "Slice(x, a, b)", (1, 3)),
        ("int64[1] a = {0}, int64[1] b = {2}, int64[1] s = {-1}", "Slice(x, a, b, s, s)", (2, 3)),
    ],
)
def test_an_empty_result_of_operands_that_are_not_empty_can_be_removed(constants, node, shape):
    trace = traced(
        f"(float[2,3] x) => (float[] y) <{constants}> {{ y = {node} }}", {"x": np.ones((2, 3), "f")}
    )
    edits = filter(None, (each.traced() for each in without(trace, Condition("shape", "empty"))))
    assert shape in [each.values[0]["y"].shape for each in edits]


def test_the_bounds_of_a_slice_are_left_alone_if_they_are_computed():
    text = "(float[2] x) => (float[] y) <int64[1] a = {1}> { b = Abs(a) y = Slice(x, b, a) }"
    *_, edit = without(traced(text, {"x": np.ones(2, "f")}), Condition("shape", "empty"))
    assert edit.graph.operators() == ["Abs", "Slice"]
