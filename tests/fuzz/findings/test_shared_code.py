"""Which wrong results of different operators are put down to one piece of the compiler."""

from dataclasses import replace

import numpy as np
import pytest
from findings import finding

from corpus.pattern import Pattern
from fuzz.findings.shared_code import shared_code
from fuzz.grouping.bugs import Bug

ONE, SOME, NAN = np.array(1, np.float32), np.float32([1, 2]), np.float32([1, np.nan])


def wrong(call, x, **when):
    kind = "double" if x.dtype == np.float64 else "float"
    graph = f"({kind}{list(x.shape) or ''} x) => ({kind}[] y) {{ y = {call} }}"
    found = finding(graph, [{"x": x}], actual=np.full_like(x, 77))
    pattern = Pattern.from_dict({"backend": "any", "graph": call.partition("(")[0], "when": when})
    found = replace(found, pattern=pattern)
    return Bug.of(replace(found, cause=shared_code(found)))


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
