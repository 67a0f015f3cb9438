"""OpenCV's dnn module."""

import numpy as np
import pytest
from real_compilers import session_of, traced, verdict

from fuzz.judging.judge import Judge


@pytest.fixture(scope="module")
def opencv():
    with session_of("opencv") as session:
        yield session


@pytest.mark.parametrize("shape", [(), (3,), (2, 4, 3), (1, 2, 4, 3)])
def test_an_input_keeps_its_shape(opencv, shape):
    kind = f"float{list(shape) or ''}"
    x = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    assert verdict(opencv, f"({kind} x) => ({kind} y) {{ y = Neg(x) }}", {"x": x}).status == "passed"


@pytest.mark.parametrize(
    ("text", "dtype", "words"),
    [
        (
            "(float[1,1,2] x) => (float[1,1,1] y) { y = GlobalLpPool(x) }",
            np.float32,
            "Unsupported operations",
        ),
        ("(float[1,1,2] x) => (uint32[1,1,2] y) { y = Cast<to = 12>(x) }", np.float32, "unsupported 'to'"),
        ("(double[1,1,2] x) => (double[1,1,2] y) { y = Atan(x) }", np.float64, "compute it in float32"),
    ],
)
def test_a_limit_is_a_gap_that_names_its_cause(opencv, text, dtype, words):
    result = verdict(opencv, text, {"x": np.ones((1, 1, 2), dtype)})
    assert result.status == "passed" or (result.status == "unsupported" and words in result.failure.message)


def test_it_shows_its_layers(opencv):
    trace = traced("(float[2] x) => (float[2] y) { y = Sigmoid(x) }", {"x": np.ones(2, np.float32)})
    assert "Sigmoid" in Judge(opencv).ir(trace, {})["network.txt"]
