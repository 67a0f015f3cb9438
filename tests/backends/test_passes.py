"""Each real compiler says which of its passes changed a model."""

import numpy as np
import pytest
from real_compilers import session_of, traced

from fuzz.judging.judge import Judge
from fuzz.judging.passes import passes_on

TWO_TRANSPOSES = """(float[2,3,4] x) => (float[4,2,3] y)
    { a = Transpose<perm=[1,2,0]>(x) b = Transpose<perm=[1,2,0]>(a) y = Neg(b) }"""
THERE_AND_BACK = TWO_TRANSPOSES.replace("[1,2,0]>(a)", "[2,0,1]>(a)").replace("[4,2,3]", "[2,3,4]")
SWISH = "(float[2,3,4] x) => (float[2,3,4] y) { a = Sigmoid(x) b = Mul(x, a) y = Neg(b) }"
DIVIDED = "(float[2,3,4] x) => (float[2,3,4] y) <float c = {1}> { n = Neg(x) a = Div(c, x) y = Mul(a, n) }"


@pytest.mark.parametrize(
    ("backend", "text", "name"),
    [
        ("onnxruntime", SWISH, "QuickGeluFusion"),
        ("onnxruntime", DIVIDED, "DivMulFusion"),
        ("onnxsim", TWO_TRANSPOSES, "fuse_consecutive_transposes"),
        ("onnxslim", TWO_TRANSPOSES, "EliminationTranspose"),
        ("onnxscript", TWO_TRANSPOSES, "TransposeTranspose"),
        ("openvino", SWISH, "ConvertToSwishCPU"),
        ("tvm", SWISH, "FuseTIR"),
        ("iree", TWO_TRANSPOSES, "PropagateLinalgTransposePass"),
        ("torch-compile", THERE_AND_BACK, "pointless_permute_pair"),
    ],
)
def test_a_pass_fires_on_what_it_matches_and_not_on_a_lone_add(backend, text, name):
    with session_of(backend) as session:
        judge, x = Judge(session), np.arange(1, 25, dtype=np.float32).reshape(2, 3, 4)
        assert passes_on(judge, traced(text, {"x": x}))[name] is True
        assert passes_on(judge)[name] is False
