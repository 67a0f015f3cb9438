"""The judge of rewritten models, on pairs of an original and a rewrite."""

import numpy as np
import onnx
import pytest

from corpus.proto import from_model, invalidity
from oracles.evaluate import make_trace
from oracles.rewriting import judge_rewrite
from oracles.value import NoVerdict

X = np.float32([-1.5, 0.3, 2])
DOUBLE = "(float[3] x) => (float[3] y) { y = Add(x, x) }"


def parse(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}, "vendor": 1]> g {text}')


def judged(original, rewritten, *feeds):
    assert invalidity(parse(original)) is None
    case = make_trace(from_model(parse(original)), feeds or [{"x": X}]).case
    return judge_rewrite(case, parse(rewritten).SerializeToString())


def test_a_fold_in_the_tensors_own_precision_is_right():
    original = (
        "() => (float y) <float big = {1e8}, float small = {1.5}> { s = Add(big, small) y = Sub(s, big) }"
    )
    assert judged(original, "() => (float y) <float y = {0}> {}", {}) is None
    assert judged(original, "() => (float y) <float y = {1000}> {}", {}).kind == "value"


def test_weights_that_a_fusion_rounded_are_right():
    """The original cancels exactly, and the rounded weights do not."""
    original = """(float[1,3] x) => (float[1,1] y) <float[3,1] w = {1, 2, -3}, float k = {0.1}>
        { p = MatMul(x, w) y = Mul(p, k) }"""
    fused = "(float[1,3] x) => (float[1,1] y) <float[3,1] w = {0.1, 0.2, %s}> { y = MatMul(x, w) }"
    feed = {"x": np.float32([[100, 100, 100]])}
    assert judged(original, fused % "-0.3", feed) is None
    assert judged(original, fused % "-0.30001", feed).kind == "value"


def test_an_unused_input_may_go_and_the_rest_may_move():
    original = "(float[3] x, float[3] unused, float[3] z) => (float[3] y) { y = Sub(x, z) }"
    rewritten = "(float[3] z, float[3] x) => (float[3] y) { y = Sub(x, z) }"
    assert judged(original, rewritten, {"x": X, "unused": X, "z": X * 3}) is None


def test_what_the_spec_leaves_open_may_fold_to_anything():
    original = "() => (int32[2] y) <float[2] c = {1e20, 2}> { y = Cast<to = 6>(c) }"
    assert judged(original, "() => (int32[2] y) <int32[2] y = {-5, 2}> {}", {}) is None
    assert judged(original, "() => (int32[2] y) <int32[2] y = {-5, 3}> {}", {}).kind == "value"


@pytest.mark.parametrize(
    ("rewritten", "kind", "words"),
    [
        ("(float[3] x) => (float[3] y) { y = Mul(x, x) }", "value", "y[0] is 2.25"),
        ("(float[3] x) => (float[6] y) { y = Concat<axis = 0>(x, x) }", "shape", "[6]"),
        ("(float[3] x) => (double[3] y) { s = Add(x, x) y = Cast<to = 11>(s) }", "dtype", "float64"),
        ("(float[3] x) => (float[3] z) { z = Add(x, x) }", "invalid-model", "outputs"),
        ("(float[3] x) => (float[3] y, float[3] y) { y = Add(x, x) }", "invalid-model", "outputs"),
        ("(float[3] z) => (float[3] y) { y = Add(z, z) }", "invalid-model", "inputs"),
        ("(float[4] x) => (float[4] y) { y = Add(x, x) }", "invalid-model", "input 'x' became"),
        ("(float[n] x) => (float[4] y) { y = Add(x, x) }", "invalid-model", "output y is declared"),
        ("(float[3] x) => (float[3] y) <float[2] p = {0, 0}> { y = Pad(x, p) }", "invalid-model", "pads"),
    ],
)
def test_a_wrong_rewrite_fails(rewritten, kind, words):
    failure = judged(DOUBLE, rewritten)
    assert (failure.kind, failure.stage) == (kind, "rewrite")
    assert words in failure.message


def test_every_input_set_is_judged():
    original = "(float[n] x) => (int64 y) { y = Size(x) }"
    failure = judged(original, "(float[n] x) => (int64 y) <int64 y = {3}> {}", {"x": X}, {"x": X[:2]})
    assert (failure.kind, failure.input_set) == ("value", 1)


@pytest.mark.parametrize(
    "body", ["y = vendor.Double(x)", "zero = Sub(x, x) y = Div(x, zero)"], ids=["unknown", "undecided"]
)
def test_no_verdict_where_the_reference_cannot_tell(body):
    with pytest.raises(NoVerdict):
        judged(DOUBLE, f"(float[3] x) => (float[3] y) {{ {body} }}")


def test_a_dead_unknown_operator_does_not_hide_a_wrong_result():
    rewritten = "(float[3] x) => (float[3] y) { dead = vendor.Double(x) y = Neg(x) }"
    assert judged(DOUBLE, rewritten).kind == "value"


def test_no_verdict_where_the_checker_refuses_a_right_fold(monkeypatch):
    def refuses_constant_shapes(model):
        constants = {each.name for each in model.graph.initializer}
        return "a fault of inference" if "shape" in constants else None

    monkeypatch.setattr("oracles.rewriting.invalidity", refuses_constant_shapes)
    original = "(float[3] x) => (float[3] y) { shape = Shape(x) y = Reshape(x, shape) }"
    with pytest.raises(NoVerdict):
        judged(original, "(float[3] x) => (float[3] y) <int64[1] shape = {3}> { y = Reshape(x, shape) }")


def test_a_wrong_shape_is_one_symptom_whether_or_not_the_checker_sees_it():
    seen = judged(DOUBLE, "(float[3] x) => (float[3] y) { y = Concat<axis = 0>(x, x) }")
    unseen = judged(DOUBLE, "(float[3] x) => (float[6] y) { y = Concat<axis = 0>(x, x) }")
    assert (seen.kind, unseen.kind) == ("invalid-model", "shape")
    assert seen.signature == unseen.signature
