"""Which wrong results of different operators are put down to one piece of the compiler."""

from dataclasses import replace

import numpy as np
import pytest
from findings import finding, parse

from corpus.pattern import Pattern
from corpus.proto import from_model
from fuzz.findings.shared_code import shared_code
from fuzz.grouping.bugs import Bug

ONE, SOME, NAN = np.array(1, np.float32), np.float32([1, 2]), np.float32([1, np.nan])


def caused(found, op, when):
    found = replace(found, pattern=Pattern.from_dict({"backend": "any", "graph": op, "when": when}))
    return Bug.of(replace(found, cause=shared_code(found)))


def wrong(call, x, **when):
    kind = "double" if x.dtype == np.float64 else "float"
    graph = f"({kind}{list(x.shape) or ''} x) => ({kind}[] y) {{ y = {call} }}"
    return caused(finding(graph, [{"x": x}], actual=np.full_like(x, 77)), call.partition("(")[0], when)


@pytest.mark.parametrize(
    ("first", "second", "x", "when", "same"),
    [
        ("Abs(x)", "Clip(x)", ONE, {"shape": "scalar"}, True),
        ("Abs(x)", "ReduceMax(x)", ONE, {"shape": "scalar"}, False),
        ("Transpose(x)", "ReduceMax(x)", ONE, {"shape": "scalar"}, False),
        ("Abs(x)", "Clip(x)", SOME, {}, False),
        ("Add(x, x)", "Div(x, x)", np.float64(SOME), {"dtype": "float64"}, True),
        ("Add(x, x)", "Erf(x)", np.float64(SOME), {"dtype": "float64"}, False),
        ("Add(x, x)", "Div(x, x)", SOME, {}, False),
        ("Sigmoid(x)", "Tanh(x)", NAN[1:], {"values": "non-finite"}, True),
        ("Sigmoid(x)", "LayerNormalization(x, x)", NAN[1:], {"values": "non-finite"}, False),
    ],
)
def test_two_operators_are_one_bug_only_if_they_fail_in_what_they_share(first, second, x, when, same):
    assert wrong(first, x, **when).covers(wrong(second, x, **when)) == same


def test_a_wrong_result_beside_a_nan_is_the_operators_own():
    first, second = (wrong(call, NAN, values="non-finite") for call in ("Sigmoid(x)", "Tanh(x)"))
    assert not first.covers(second)


def test_a_wrong_type_that_needs_an_empty_tensor_is_one_bug_in_any_operator():
    def mistyped(op, size, **when):
        graph = f"(double[{size}] x) => (double[] y) {{ y = {op}(x) }}"
        return caused(finding(graph, [{"x": np.ones(size)}], actual=np.ones(size, np.float32)), op, when)

    assert mistyped("Identity", 0, shape="empty").covers(mistyped("Exp", 0, shape="empty"))
    assert not mistyped("Abs", 2).covers(mistyped("Exp", 2))


@pytest.mark.parametrize(("op", "same"), [("MatMul", True), ("Add", False)])
def test_a_layer_that_is_wrong_only_in_a_body_is_one_bug_in_each_container(op, same):
    body = f"b() => (float[?,?] t) {{ t = {op}(x, x) }}"
    nodes = {
        "If": f"y = If(c) <then_branch = {body}, else_branch = b() => (float[?,?] u) {{ u = Identity(x) }}>",
        "Scan": f"y = Scan(x) <num_scan_inputs = 1, body = {body.replace('b()', 'b(float[?] row)')}>",
    }
    feeds, actual = [{"x": np.ones((2, 2), np.float32), "c": np.array(True)}], np.float32([1])
    first, second = (
        caused(finding(f"(float[2,2] x, bool c) => (float[] y) {{ {text} }}", feeds, actual=actual), name, {})
        for name, text in nodes.items()
    )
    assert first.covers(second) == same


@pytest.mark.parametrize(("shape", "same"), [((1, 1, 1, 8), True), ((1, 1, 8), False)])
def test_a_blocked_layout_that_leaves_a_body_is_one_bug_in_convolutions_and_pools(shape, same):
    def in_a_branch(name, node):
        graph = f"""(float[1,1,1] x, bool c) => (float[] y) {{ y = If(c) <
            then_branch = b() => (float[?,?,?] t) {{ t = {node} }},
            else_branch = b() => (float[?,?,?] u) {{ u = Identity(x) }}> }}"""
        feeds = [{"x": np.ones((1, 1, 1), np.float32), "c": np.array(True)}]
        return caused(finding(graph, feeds, actual=np.ones(shape, np.float32)), name, {})

    assert in_a_branch("If", "Conv(x, x)").covers(in_a_branch("Scan", "GlobalMaxPool(x)")) == same


@pytest.mark.parametrize(("notes", "same"), [({"memory": ""}, True), ({}, False)])
def test_reductions_over_nothing_are_one_bug_only_if_they_leave_their_result_unwritten(notes, same):
    def reduced(op):
        graph, feeds = f"(float[0] x) => (float[] y) {{ y = {op}(x) }}", [{"x": np.ones(0, np.float32)}]
        return caused(
            replace(finding(graph, feeds, actual=np.float32([77])), notes=notes), op, {"shape": "empty"}
        )

    assert reduced("ReduceSum").covers(reduced("ReduceProd")) == same


def test_an_unwritten_result_of_an_empty_operand_is_no_reduction_if_the_operator_reduces_nothing():
    graph = "(float[0] x) => (float[] y) <int64[2] p = {0, 1}> { y = Pad(x, p) }"
    padded = finding(graph, [{"x": np.ones(0, np.float32)}], actual=np.float32([77]))
    assert not caused(replace(padded, notes={"memory": ""}), "Pad", {"shape": "empty"}).cause


@pytest.mark.parametrize(
    ("op", "factor", "same"), [("Gelu", 1 + 1e-7, True), ("Gelu", 2, False), ("Sin", 1 + 1e-7, False)]
)
def test_float64_results_that_lack_precision_are_one_bug_if_one_routine_computes_them(op, factor, same):
    def imprecise(op):
        model = from_model(parse(f"(double[2] x) => (double[] y) {{ y = {op}(x) }}", opset=20))
        right = finding(model, feeds := [{"x": np.float64(SOME)}]).case.expected[0]["y"].value
        return caused(finding(model, feeds, actual=right * factor), op, {"dtype": "float64"})

    assert imprecise("Erf").covers(imprecise(op)) == same
