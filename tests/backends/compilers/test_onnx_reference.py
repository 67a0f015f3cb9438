"""The evaluator in the `onnx` package."""

import numpy as np
from real_compilers import session_of, verdict


def test_a_type_that_an_operator_declines_is_no_finding():
    text = "(int32[2] x) => (int32[1] y) { y = ReduceLogSum(x) }"
    with session_of("onnx-reference") as session:
        assert verdict(session, text, {"x": np.ones(2, np.int32)}).status != "failed"
