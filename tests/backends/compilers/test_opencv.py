"""OpenCV's dnn module."""

import numpy as np
import pytest
from real_compilers import session_of, traced, verdict

from corpus.failure import Failure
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


@pytest.mark.parametrize(
    ("words", "is_limit"),
    [
        ("Assertion failed: kernel_shape.size() == 2", True),
        ("Assertion failed: scale.dims <= 1", True),
        ("DNN/Gemm: Tensor A must be n-dimensional (n >= 2)", True),
        ("Assertion failed: axis >= -dims && axis <= dims", False),
        ("Assertion failed: activations.size() == 3", True),
        ("Assertion failed: input.size[0] == 1", True),
        ("Assertion failed: isScalarShift || inputs[1] == inputs[0]", True),
        ("ONNX/Resize: sizes must have 4 values [N,C,H,W]", True),
        ("Assertion failed: inputs.size() == 1", False),
        ("Assertion failed: blobs.size() == 2", False),
        ("Assertion failed: outShapes.size() == outTypes.size()", False),
    ],
)
def test_an_assertion_is_a_limit_if_it_names_the_form_that_a_layer_takes(opencv, words, is_limit):
    assert opencv.refuses(Failure("error", "run", words)) == is_limit


def test_training_is_a_gap(opencv):
    text = """(float[2,1] x, float[1] c) => (float[2,1] y, float[1] m, float[1] v)
        { y, m, v = BatchNormalization<training_mode = 1>(x, c, c, c, c) }"""
    result = verdict(opencv, text, {"x": np.float32([[1], [3]]), "c": np.ones(1, np.float32)})
    assert result.status == "unsupported" and "training" in result.failure.message


@pytest.mark.parametrize("width", [2, 9, 20, 32])
def test_the_edge_of_a_linear_resize_passes(opencv, width):
    text = f"""(float[1,1,2,{width}] x) => (float[1,1,4,{2 * width}] y) <float[4] s = {{1, 1, 2, 2}}>
        {{ y = Resize<mode = "linear">(x, "", s) }}"""
    x = np.pad(np.ones((1, 1, 1, width - 1), np.float32), [(0, 0), (0, 0), (0, 1), (0, 1)])
    assert verdict(opencv, text, {"x": x}).status == "passed"


def test_it_shows_its_layers(opencv):
    trace = traced("(float[2] x) => (float[2] y) { y = Sigmoid(x) }", {"x": np.ones(2, np.float32)})
    assert "Sigmoid" in Judge(opencv).ir(trace, {})["network.txt"]
