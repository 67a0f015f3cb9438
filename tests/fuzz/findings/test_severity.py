"""How much a finding matters."""

import numpy as np
import pytest
from findings import X, finding

from corpus.failure import Failure
from corpus.pattern import Pattern
from fuzz.findings.severity import rate

WRONG, ERROR = {"actual": X}, {}
MISSHAPEN = {"failure": Failure("invalid-model", "rewrite", "y is declared as float32[2]")}
CRASH = {"failure": Failure("crash", "run", "the process died with signal SIGSEGV")}


@pytest.mark.parametrize(
    ("symptom", "when", "severity"),
    [
        (WRONG, {}, "high"),
        (WRONG, {"Add.axis": "negative", "dtype": "float16", "inputs": "dynamic"}, "high"),
        (WRONG, {"Add.mode": "wrap"}, "medium"),
        (WRONG, {"values": "huge"}, "low"),
        (WRONG, {"shape": "empty"}, "low"),
        ({"actual": (X + X) * np.float32(1.00001)}, {}, "medium"),
        ({"actual": np.float64(X + X)}, {}, "medium"),
        (WRONG, {"Add.axes": "not constant"}, "medium"),
        (WRONG, {"Add.shape": "not constant", "Add.axes": "set"}, "high"),
        (WRONG, {"Add.scan_input_axes": "negative"}, "medium"),
        (WRONG, {"dtype": "bool"}, "medium"),
        (MISSHAPEN, {"Add.mode": "wrap"}, "medium"),
        (MISSHAPEN, {"shape": "empty"}, "low"),
        ({"actual": (X + X)[None]}, {}, "medium"),
        ({"actual": (X + X)[:2]}, {}, "high"),
        (WRONG, {"dtype": "narrow integer"}, "medium"),
        (WRONG, {"Add.to": "float64"}, "medium"),
        (CRASH, {}, "high"),
        (CRASH, {"shape": "empty"}, "low"),
        (ERROR, {}, "medium"),
        (ERROR, {"Add.pads": "negative"}, "low"),
    ],
)
def test_severity(symptom, when, severity):
    found = finding(**symptom)
    found.pattern = Pattern.from_dict({**found.pattern.to_dict(), "when": when})
    rate(found)
    assert found.severity == severity


def test_a_number_in_the_place_of_a_nan_is_low():
    found = finding("(float[3] x) => (float[3] y) { y = Sqrt(x) }", actual=np.sqrt(abs(X)))
    rate(found)
    assert found.severity == "low"


@pytest.mark.parametrize(
    ("constants", "call", "when", "reason"),
    [
        ("int64[1] a = {-9}, int64[1] b = {2}", "Slice(x, a, b)", {}, "with a start out of range"),
        ("int64[1] a = {-3}, int64[1] b = {2}", "Slice(x, a, b)", {}, ""),
        ("int64[2] p = {1, 0}", "Pad(x, p)", {"Pad.axes": "set"}, "with a rare setting of Pad's axes"),
        ("int64[1] n = {6}", 'Resize<axes = [0]>(x, "", "", n)', {}, "with a rare setting of Resize's axes"),
        ("int64[2] p = {1, 0}", 'Pad(x, p, "")', {"inputs": "unnamed"}, ""),
        ("float unread = {1}", 'ReduceSum(x, "")', {"inputs": "unnamed"}, 'with a last input named ""'),
        (f"int64[1] a = {{0}}, int64[1] b = {{{2**63 - 1}}}", "Slice(x, a, b)", {"values": "huge"}, ""),
        (
            f"int64[1] a = {{0}}, int64[1] b = {{{2**40}}}",
            "Slice(x, a, b)",
            {"values": "huge"},
            "on extreme values",
        ),
    ],
)
def test_the_reason_names_what_exporters_seldom_write(constants, call, when, reason):
    found = finding(f"(float[3] x) => (float[] y) <{constants}> {{ y = {call} }}", actual=np.float32([7] * 5))
    found.pattern = Pattern.from_dict({**found.pattern.to_dict(), "when": when})
    rate(found)
    assert found.severity_reason.partition(" that shows only ")[2] == reason
    assert (found.severity == "high") == (not reason)


@pytest.mark.parametrize(
    ("graph", "severity"), [("ReduceMean", "high"), ("ReduceMean -> Add -> Sqrt -> Div", "medium")]
)
def test_dropping_the_reduced_axes_is_rare_only_within_a_layer(graph, severity):
    found = finding(actual=X)
    found.pattern = Pattern.from_dict(
        {"backend": "any", "graph": graph, "when": {"ReduceMean.keepdims": "0"}}
    )
    rate(found)
    assert found.severity == severity


@pytest.mark.parametrize(("actual", "severity"), [([0.5, 2, 3], "medium"), ([0, 2, 3], "high")])
def test_one_step_is_slight_after_dequantizing_too(actual, severity):
    body = "<float s = {0.5}> { q = QuantizeLinear(x, s) y = DequantizeLinear(q, s) }"
    feed = {"x": np.float32([1, 2, 3])}
    rate(found := finding(f"(float[3] x) => (float[] y) {body}", [feed], actual=np.float32(actual)))
    assert found.severity == severity


def test_a_transposed_shape_is_high_although_one_of_its_axes_has_size_1():
    rate(
        found := finding("(float[1,3] x) => (float[] y) { y = Abs(x) }", [{"x": X[None]}], actual=X[:, None])
    )
    assert found.severity == "high"


@pytest.mark.parametrize(("value", "severity"), [(0, "high"), (1, "medium")])
def test_a_rare_attribute_does_not_count_if_it_has_its_default(value, severity):
    text = f"(float[3] x) => (int64[] y) {{ y = ArgMax<select_last_index = {value}>(x) }}"
    rate(found := finding(text, actual=np.int64([7])))
    assert found.severity == severity
