from contextlib import nullcontext

import numpy as np
import pytest
from real_compilers import program, session_of, traced

from backends.protocol import Unsupported
from backends.registry import find

X = [{"x": np.array([1e-40], np.float32), "z": np.array([1e-40], np.float32)}]
# The rule turns (1 / x) * z into z / x. For a subnormal x, only the first overflows.
DIV_MUL = program("(float[1] x, float[1] z) => (float[1] y) <float one={1}> { t = Div(one,x) y = Mul(t,z) }")
OPTIMIZED = {"level": "ORT_ENABLE_ALL"}


@pytest.fixture(scope="module")
def ort():
    with session_of("onnxruntime") as session:
        yield session


def test_the_ir_is_the_optimized_model(ort):
    assert "Mul" not in ort.tool("ir", DIV_MUL, X, OPTIMIZED)["optimized.onnxtxt"]
    assert "Mul" in ort.tool("ir", DIV_MUL, X, {"level": "ORT_DISABLE_ALL"})["optimized.onnxtxt"]


def test_a_rule_and_then_its_transformer_switch_a_fusion_off(ort):
    def overflows(name):
        return np.isinf(ort.run(DIV_MUL, X, {**OPTIMIZED, "disabled": [name]}).outputs[0][0]).all()

    names = ort.tool("passes", DIV_MUL, X, OPTIMIZED)
    assert list(filter(overflows, names)) == ["DivMulFusion", "Level1_RuleBasedTransformer"]


@pytest.mark.parametrize(("weight", "screened"), [(-128, True), (3, False)])
def test_wide_int8_weights_are_screened_within_a_subgraph(weight, screened):
    branch = f"g () => (int32 t) <int8[1] w = {{{weight}}}> {{ t = MatMulInteger(x, w) }}"
    text = (
        f"(uint8[1] x, bool c) => (int32 y) {{ y = If<then_branch = {branch}, else_branch = {branch}>(c) }}"
    )
    case = traced(text, {"x": np.array([255], np.uint8), "c": np.array(True)})
    with pytest.raises(Unsupported) if screened else nullcontext():
        find("onnxruntime").screen(case.case, case.types)


@pytest.mark.parametrize(("zero", "screened"), [(-128, True), (-3, False)])
def test_a_wide_zero_point_is_screened_since_a_convolution_pads_with_it(zero, screened):
    text = f"(int8[1,1,1] x, uint8[1,1,1] w) => (int32[1,1,2] y) <int8 z = {{{zero}}}>"
    feed = {"x": np.ones((1, 1, 1), np.int8), "w": np.ones((1, 1, 1), np.uint8)}
    case = traced(text + "{ y = ConvInteger<pads = [1, 0]>(x, w, z) }", feed)
    with pytest.raises(Unsupported) if screened else nullcontext():
        find("onnxruntime").screen(case.case, case.types)
