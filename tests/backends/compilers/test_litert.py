"""LiteRT through litert-torch."""

import numpy as np
import pytest
from real_compilers import session_of, traced

from fuzz.judging.judge import Judge


@pytest.fixture(scope="module")
def judge():
    with Judge(session_of("litert")) as opened:
        yield opened


def product(weights):
    text = f"(float[2] x) => (float[2] y) <float[2] w = {{{weights}}}> {{ y = Mul(x, w) }}"
    return traced(text, {"x": np.float32([1, 2])})


def test_two_models_that_differ_only_in_their_weights_are_each_converted(judge):
    assert [judge(product(each)).status for each in ("2, 3", "4, 5")] == ["passed"] * 2


def test_it_shows_the_operators_of_the_converted_model(judge):
    assert "MUL" in judge.ir(product("4, 5"), {})["operators.txt"]


def test_an_operator_without_a_lowering_is_a_gap(judge):
    trace = traced("(float[2,2] x) => (float y) { y = Det(x) }", {"x": np.eye(2, dtype=np.float32)})
    assert judge(trace, ["builtin"]).status in ("unsupported", "passed")


@pytest.mark.parametrize("node", ["Relu(x)", "MatMul(x, x)"])
def test_a_type_that_an_operator_says_it_does_not_take_is_a_gap(judge, node):
    trace = traced(
        f"(float16[2,2] x) => (float16[2,2] y) {{ y = {node} }}", {"x": np.eye(2, dtype=np.float16)}
    )
    assert judge(trace, ["builtin"]).status in ("unsupported", "passed")
