from contextlib import nullcontext

import numpy as np
import pytest
from real_compilers import program, session_of, traced, verdict

from backends import processor
from backends.protocol import Unsupported
from backends.registry import find
from corpus.calls import ReproRequest
from corpus.failure import Failure
from fuzz.judging.judge import Judge, Verdict

X = [{"x": np.array([1e-40], np.float32), "z": np.array([1e-40], np.float32)}]
# The rule turns (1 / x) * z into z / x. For a subnormal x, only the first overflows.
DIV_MUL = program("(float[1] x, float[1] z) => (float[1] y) <float one={1}> { t = Div(one,x) y = Mul(t,z) }")
OPTIMIZED = {"level": "ORT_ENABLE_ALL"}


@pytest.fixture(scope="module")
def ort():
    with session_of("onnxruntime") as session:
        yield session


@pytest.fixture
def cpu(monkeypatch, tmp_path):
    def pretend(flags, machine="x86_64"):
        (tmp_path / "cpuinfo").write_text(f"flags : sse2 {flags}\n")
        monkeypatch.setattr(processor, "_CPU_INFO", tmp_path / "cpuinfo")
        monkeypatch.setattr(processor.platform, "machine", lambda: machine)

    pretend("avx2")
    return pretend


def test_the_ir_is_the_optimized_model(ort):
    assert "Mul" not in ort.tool("ir", DIV_MUL, X, OPTIMIZED)["optimized.onnxtxt"]
    assert "Mul" in ort.tool("ir", DIV_MUL, X, {"level": "ORT_DISABLE_ALL"})["optimized.onnxtxt"]


def test_a_rule_and_then_its_transformer_switch_a_fusion_off(ort):
    def overflows(name):
        return np.isinf(ort.run(DIV_MUL, X, {**OPTIMIZED, "disabled": [name]}).outputs[0][0]).all()

    names = ort.tool("passes", DIV_MUL, X, OPTIMIZED)
    assert list(filter(overflows, names)) == ["DivMulFusion", "Level1_RuleBasedTransformer"]


@pytest.mark.parametrize(("weight", "screened"), [(-128, True), (3, False)])
def test_wide_int8_weights_are_screened_within_a_subgraph(weight, screened, cpu):
    branch = f"g () => (int32 t) <int8[1] w = {{{weight}}}> {{ t = MatMulInteger(x, w) }}"
    text = (
        f"(uint8[1] x, bool c) => (int32 y) {{ y = If<then_branch = {branch}, else_branch = {branch}>(c) }}"
    )
    case = traced(text, {"x": np.array([255], np.uint8), "c": np.array(True)})
    with pytest.raises(Unsupported) if screened else nullcontext():
        find("onnxruntime").screen_values(case.case, case.types)


@pytest.mark.parametrize(("zero", "screened"), [(-128, True), (-3, False)])
def test_a_wide_zero_point_is_screened_since_a_convolution_pads_with_it(zero, screened, cpu):
    text = f"(int8[1,1,1] x, uint8[1,1,1] w) => (int32[1,1,2] y) <int8 z = {{{zero}}}>"
    feed = {"x": np.ones((1, 1, 1), np.int8), "w": np.ones((1, 1, 1), np.uint8)}
    case = traced(text + "{ y = ConvInteger<pads = [1, 0]>(x, w, z) }", feed)
    with pytest.raises(Unsupported) if screened else nullcontext():
        find("onnxruntime").screen_values(case.case, case.types)


def wide_product():
    """The bug onnxruntime-matmulinteger-cast-mul-b13428e, with a weight of more than 7 bits."""
    text = """(uint8[1] x, int8[1,1] w, double[1] a, double[1] b) => (double[1] y)
        { t = MatMulInteger(x, w) c = Cast<to = 11>(t) s = Mul(a, b) y = Mul(c, s) }"""
    return traced(text, {"x": np.uint8([1]), "w": np.int8([[100]]), "a": np.ones(1), "b": np.ones(1)})


def test_saturation_does_not_excuse_a_model_that_fails_to_load(ort, cpu):
    verdict = Judge(ort)(wide_product())
    assert (verdict.status, verdict.failure.kind) == ("failed", "error")


@pytest.mark.parametrize(
    ("flags", "machine", "kinds", "outcome"),
    [
        ("avx2", "x86_64", ("value", "value"), ("unsupported", "limit")),
        ("avx2", "x86_64", ("shape", "shape"), ("failed", "unoptimized")),
        ("avx2", "x86_64", ("value", "crash"), ("failed", "optimized")),
        ("avx512_vnni", "x86_64", ("value", "value"), ("failed", "unoptimized")),
        ("avx_vnni", "x86_64", ("value", "value"), ("failed", "unoptimized")),
        ("asimd", "aarch64", ("value", "value"), ("failed", "unoptimized")),
    ],
)
def test_saturation_excuses_only_wrong_values_without_vnni(ort, cpu, flags, machine, kinds, outcome):
    cpu(flags, machine)
    known = {k: Verdict("failed", Failure(kind, "run", "", k)) for k, kind in zip(ort.target.configs, kinds)}
    verdict = Judge(ort)(wide_product(), known=known)
    assert (verdict.status, verdict.failure.config or verdict.failure.stage) == outcome


@pytest.mark.parametrize(
    ("text", "x"),
    [
        (
            '(float[2] x) => (float[0] y) <int64[2] p = {-1, -1}> { y = Pad<mode = "edge">(x, p) }',
            np.ones(2, np.float32),
        ),
        (
            "(float[2] x) => (float[1] y) <int32[1] s = {1}> { y = CenterCropPad(x, s) }",
            np.ones(2, np.float32),
        ),
    ],
)
def test_a_stated_limit_is_no_finding(ort, text, x):
    assert verdict(ort, text, {"x": x}, opset=20).status != "failed"


@pytest.mark.parametrize(("weights", "is_set"), [("w", True), ("q", False)])
def test_a_repro_asks_for_an_exact_product_only_if_its_weights_could_be_packed(weights, is_set):
    text = f"""(float[1] x, uint8[1,1] q) => (float[] y) <uint8[1,1] w = {{3}}, float s = {{1}}>
        {{ t = DequantizeLinear({weights}, s) y = MatMul(x, t) }}"""
    case = traced(text, {"x": np.float32([1]), "q": np.uint8([[3]])}).case
    request = ReproRequest(case, Failure("value", "run", "wrong"), OPTIMIZED, False, False)
    assert ("accuracy_level" in next(find("onnxruntime").calls(request)).compile) == is_set
