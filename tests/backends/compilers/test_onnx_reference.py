"""The evaluator in the `onnx` package."""

import numpy as np
from real_compilers import session_of, verdict


def test_a_type_that_an_operator_declines_is_no_finding():
    text = "(int32[2] x) => (int32[1] y) { y = ReduceLogSum(x) }"
    with session_of("onnx-reference") as session:
        assert verdict(session, text, {"x": np.ones(2, np.int32)}).status != "failed"


def test_a_mode_that_it_does_not_know_is_no_finding():
    text = """(float[2] x) => (float[4] y) <float[0] roi = {}, float[1] scales = {2}>
        { y = Resize<coordinate_transformation_mode = "tf_half_pixel_for_nn">(x, roi, scales) }"""
    with session_of("onnx-reference") as session:
        assert verdict(session, text, {"x": np.ones(2, np.float32)}, opset=11).status != "failed"
