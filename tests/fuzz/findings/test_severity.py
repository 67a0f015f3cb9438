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
        (WRONG, {"dtype": "narrow integer"}, "high"),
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
