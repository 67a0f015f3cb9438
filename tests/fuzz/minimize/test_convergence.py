"""Different cases of one real bug are minimized to one finding."""

import numpy as np
import pytest
from real_compilers import findings_of, session_of, traced

from fuzz.judging.judge import Judge

ONE = np.ones(1, np.float32)
DIV_MUL = "(float{0} a, float{0} b) => (float{1} y) <float{1} c = {{1}}> {{ t = Div(c, b) y = Mul(a, t) }}"
RANGE = """(float[3] x, int64 {0}) => (float[1] y) <int64 {1}, int64 limit = {{0}}>
    {{ t = Range(start, limit, delta) y = Gather(x, t) }}"""
PAIRS = {
    "ranks that differ": (
        "onnxruntime==1.20.1",
        (DIV_MUL.format("[1]", "[1,1]"), {"a": ONE, "b": ONE}),
        (DIV_MUL.format("", "[1]"), {"a": ONE.reshape(()), "b": ONE.reshape(())}),
    ),
    "any parameter at run time": (
        "onnxruntime==1.20.1",
        (RANGE.format("start", "delta = {1}"), {"x": np.float32([1, 2, 3]), "start": np.array(-1)}),
        (RANGE.format("delta", "start = {-1}"), {"x": np.float32([1, 2, 3]), "delta": np.array(1)}),
    ),
    "a producer that hides sizes": (
        "onnxslim==0.1.99",
        ("(float[n] a, float[2] b) => (float[2] y) { y = Add(a, b) }", {"a": ONE, "b": np.float32([1, 2])}),
        (
            """(float[1] a, bool[1] m, float[2] b) => (float[k] t, float[2] y)
            { t = Compress(a, m) y = Add(t, b) }""",
            {"a": ONE, "m": np.array([True]), "b": np.float32([1, 2])},
        ),
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_two_cases_of_one_bug_get_one_id(name):
    spec, *texts = PAIRS[name]
    with Judge(session_of(spec)) as judge:
        cases = [traced(text, feed) for text, feed in texts]
        first, second = (findings_of(judge, each, judge(each))[0].id for each in cases)
    assert first == second
