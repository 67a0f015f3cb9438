import numpy as np
import pytest
from findings import finding
from real_compilers import AWKWARD, AWKWARD_FEEDS, program, session_of, traced, verdict

from backends.protocol import Unsupported
from backends.registry import find
from corpus.failure import Failure
from fuzz.findings.confirming import offered_setups
from fuzz.judging.judge import Judge

X = {"x": np.eye(2, dtype=np.float32)}
SQUARE = "(int64[1] x) => (int64[1] y) { t = Mul(x, x) y = Div(t, x) }"
DOUBLE = "(int64[1] x) => (int64[1] y) { t = Cast<to=11>(x) y = Cast<to=7>(t) }"
TO_THE_END = (
    "(int64[1] x) => (int64[1] y) <int64[1] a={0}, int64[1] b={9223372036854775807}> {y=Slice(x,a,b)}"
)
FED_END = "(int64[1] x) => (float[2] y) <float[2] c={1, 2}, int64[1] a={0}> { y = Slice(c, a, x) }"
SIGN = "(int64[1] x) => (int64[1] y) { y = Sign(x) }"
INT8_CONV = """(float[1,1,2] x) => (float[1,1,1] y) <float s = {1}, int8 z = {0}, int8[1,1,2] c = {1, 2}>
    { q = QuantizeLinear(x, s, z) t = DequantizeLinear(q, s) w = DequantizeLinear(c, s) y = Conv(t, w) }"""


@pytest.fixture(scope="module")
def openvino():
    with session_of("openvino") as session:
        yield session


@pytest.mark.parametrize(
    ("text", "x", "screened"),
    [
        (SQUARE, 1000, False),
        (SQUARE, 100_000, True),
        (DOUBLE, 1, True),
        (TO_THE_END, 1, False),
        (FED_END, 2**63 - 1, True),
        (SIGN, 2**31 - 1, False),
        (SIGN, 2**31, True),
    ],
)
def test_only_what_narrowing_can_change_is_screened(text, x, screened):
    trace = traced(text, {"x": np.array([x], np.int64)})
    try:
        find("openvino").screen(trace.case, trace.types)
    except Unsupported:
        assert screened
    else:
        assert not screened


def test_types_and_ranks_survive(openvino):
    assert verdict(openvino, AWKWARD, *AWKWARD_FEEDS).status == "passed"


def test_a_refusal_starts_with_its_cause(openvino):
    result = verdict(openvino, "(float[2,2] x) => (float y) { y = Det(x) }", X)
    assert (result.status, result.failure.stage) == ("unsupported", "import")
    assert "No conversion rule found" in result.failure.signature


def test_an_omitted_input_that_the_front_end_trips_over_is_no_refusal(openvino):
    words = "CPU plug-in doesn't support {} operation with dynamic rank"
    assert openvino.refuses(Failure("error", "compile", words.format("Squeeze")))
    assert not openvino.refuses(Failure("error", "compile", words.format("NullNode")))


@pytest.mark.parametrize(
    "words",
    [
        "'quantize_axis' must be the last dimension",
        "Rank of If condition input must be equal to 0 or 1",
        "Col2Im 'strides' attribute must have size [2]. Got: 3",
    ],
)
def test_a_limit_in_other_words_is_a_refusal(openvino, words):
    assert openvino.refuses(Failure("error", "import", words))


def test_an_error_loses_the_layers_around_its_cause(openvino):
    text = "(float[2,2] x, float[3,3] z) => (float[2,3] y, float d) { y = MatMul(x, z) d = Det(x) }"
    failure = openvino.run(program(text), [X], {}).failure
    assert "Incompatible matrix dimension" in failure.signature
    assert "While validating" not in failure.message
    assert "Det" not in failure.message


def test_of_several_errors_that_of_the_first_node_is_kept(openvino):
    text = """(float[2,2] x) => (float[2,3] y) <int64[4] pads = {0, 0, 0, 1}>
        { t = Pad<mode = "wrap">(x, pads) y = LpNormalization(t) }"""
    result = verdict(openvino, text, X, opset=19)
    assert result.status == "unsupported"
    assert "Unsupported padding mode" in result.failure.message


def test_the_ir_names_the_layers_and_their_kernels(openvino):
    files = openvino.tool("ir", program("(float[2,2] x) => (float[2,2] y) { y = Softmax(x) }"), [X], {})
    assert 'type="softmax"' in files["model.xml"].lower()
    assert "f32" in files["kernels.txt"]


def test_the_halved_weights_of_an_int8_convolution_are_no_finding(openvino):
    assert verdict(openvino, INT8_CONV, {"x": np.float32([[[1, 2]]])}).status in ("passed", "unsupported")


@pytest.mark.parametrize(
    ("lacks", "kind", "excused"), [(True, "value", True), (True, "error", False), (False, "value", False)]
)
def test_halved_weights_excuse_only_wrong_values_without_vnni(openvino, monkeypatch, lacks, kind, excused):
    monkeypatch.setattr("backends.compilers.openvino.lacks_vnni", lambda: lacks)
    trace = traced(INT8_CONV, {"x": np.float32([[[1, 2]]])})
    assert bool(Judge(openvino).excuse(trace, Failure(kind, "run", ""))) == excused


def test_a_pair_that_becomes_a_fake_quantize_is_within_the_bound(openvino):
    """The scales are constants: as inputs they meet the bug of shared kernels in corpus/bugs/README.md."""
    text = """(float[1] x) => (float[1] y) <float a = {1}, float b = {0.0473}, int8 z = {0}>
        { q = QuantizeLinear(x, a, z) y = DequantizeLinear(q, b) }"""
    result = verdict(openvino, text, {"x": np.float32([1])})
    assert result.status == "passed", result.failure


def test_a_repro_gets_one_thread_before_it_gets_the_whole_runner(openvino):
    found = finding(failure=Failure("value", "run", "wrong"))
    usual, single, runner = offered_setups(found, Judge(openvino))
    assert ["INFERENCE_NUM_THREADS" in each.calls.compile for each in (usual, single)] == [False, True]
    assert runner.calls is None
