"""An exact sum gets its bound back when a fraction follows, since a compiler may fold that into its bias."""

import numpy as np
import pytest
from real_compilers import traced

HALF = np.float16
SUMS = {
    "Conv": "t = Conv(x, w, b)",
    "Gemm": "p = Flatten(x) q = Flatten(w) t = Gemm<transB = 1, alpha = 2.0>(p, q, b)",
    "Concat": "c = Conv(x, w, b) t = Concat<axis = 0>(c, c)",
}


@pytest.mark.parametrize("name", SUMS)
def test_a_fraction_may_be_rounded_together_with_the_bias(name):
    bias = HALF([-8 if name == "Gemm" else -4])
    feed = {"x": HALF([[[2, 2]]]), "w": HALF([[[1, 1]]]), "b": bias, "f": HALF([0.6123])}
    text = f"""(float16[1,1,2] x, float16[1,1,2] w, float16[1] b, float16[1] f) => (float16[] t, float16[] y)
        {{ {SUMS[name]} y = Add(t, f) }}"""
    expected = traced(text, feed).case.expected[0]
    assert not expected["t"].value.any() and not expected["t"].bound.any()
    folded = (bias + feed["f"]) - bias
    assert folded != feed["f"] and not expected["y"].wrong_elements(folded).any()


def test_a_tiny_factor_may_be_folded_into_a_scale_and_flushed():
    one, tiny = np.ones(1, np.float32), np.finfo(np.float32).tiny
    text = """(float[1,1] x, float[1] one, float[1] zero, float[1] c) => (float[1,1] y)
        { t = BatchNormalization(x, one, one, zero, one) y = Mul(c, t) }"""
    feed = {"x": 8 * one[None], "one": one, "zero": 0 * one, "c": tiny * one}
    expected = traced(text, feed).case.expected[0]["y"]
    assert not expected.wrong_elements(tiny * one[None]).any()
    assert expected.wrong_elements(np.float32([[1e-20]])).all()


@pytest.mark.parametrize("terms", [(3, -1), (0.3, -0.1)])
def test_an_infinite_scale_may_be_moved_into_a_sum(terms):
    text = """(float[2] x, float[1] c) => (float[1] y, float[2] z)
        { t = ReduceSum(x) y = Mul(t, c) z = Mul(c, x) }"""
    expected = traced(text, {"x": np.float32(terms), "c": np.float32([np.inf])}).case.expected[0]
    assert expected["y"].undecided.all()
    assert expected["z"].wrong_elements(np.float32([np.nan, np.nan])).all()


@pytest.mark.parametrize(("gate", "is_exact"), [("Clip(t, a, b)", False), ("Clip(t, a, c)", True)])
def test_the_gate_of_a_hard_swish_may_be_divided_by_six_and_scaled_back(gate, is_exact):
    text = f"""(float[1] x) => (float[1] y) <float a = {{0}}, float b = {{6}}, float c = {{3}}>
        {{ t = Add(x, c) g = {gate} y = Mul(g, x) }}"""
    expected = traced(text, {"x": np.float32([-2])}).case.expected[0]["y"]
    assert expected.wrong_elements(np.float32([-1.9999999])).all() == is_exact
    assert expected.wrong_elements(np.float32([-1.99999])).all()
