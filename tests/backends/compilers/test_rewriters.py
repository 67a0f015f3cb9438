"""onnxsim, onnxslim and onnxscript, on the real packages."""

from contextlib import nullcontext

import numpy as np
import onnx
import pytest
import real_compilers
from commands import fuzz, report

from backends.host.session import Session
from backends.host.targets import resolve
from backends.rewriter import rewriting_calls
from corpus.calls import ReproRequest
from corpus.errors import UserError
from corpus.failure import Failure
from corpus.proto import from_model
from corpus.report import STATUSES
from fuzz.judging.judge import Judge
from oracles.evaluate import make_trace

MODEL = """<ir_version: 8, opset_import: ["": 18]>
g (float[1,1,3,3] x, float[2] unused) => (float[1,1,4,4] y)
<int64[8] pads = {0, 0, 1, 1, 0, 0, 1, 1}, float[1,1,2,2] v = {1, 2, 3, 4}> {
    w = Sqrt(v)
    padded = Pad(x, pads)
    y = Conv(padded, w)
}"""
FEED = {"x": np.arange(9, dtype=np.float32).reshape(1, 1, 3, 3), "unused": np.float32([1, 2])}
PAD_FUSIONS = {"onnxsim": "fuse_pad_into_conv", "onnxslim": "FusionPadConv", "onnxscript": "FuseConvPad"}


@pytest.fixture(scope="module", params=PAD_FUSIONS)
def judge(request):
    try:
        target = resolve(request.param)
    except UserError as error:
        pytest.skip(str(error))
    with Session(target, 120) as session:
        yield Judge(session)


@pytest.fixture(scope="module")
def traced():
    return make_trace(from_model(onnx.parser.parse_model(MODEL)), [FEED])


def operators(judge, traced, *disabled):
    verdict = judge.one(judge.encode(traced), traced.case, "default", {"disabled": disabled})
    assert verdict.status == "passed", verdict.failure
    return from_model(onnx.load_from_string(verdict.rewritten)).operators()


def test_it_folds_and_fuses(judge, traced):
    assert operators(judge, traced) == ["Conv"]
    files = judge.ir(traced, {})
    assert "= Conv" in files["rewritten.onnxtxt"]
    assert "= Pad" not in files["rewritten.onnxtxt"]


def test_a_disabled_pass_does_not_run(judge, traced):
    fusion = PAD_FUSIONS[judge.backend.name]
    names = judge.session.tool("passes", judge.encode(traced), [FEED], {})
    assert {fusion, "constant_folding"} <= set(names)
    assert operators(judge, traced, fusion) == ["Pad", "Conv"]
    assert "Sqrt" in operators(judge, traced, "constant_folding")
    assert operators(judge, traced, "shape_inference")[-1] == "Conv"
    assert operators(judge, traced) == ["Conv"]


def test_via_blames_the_second_stage_and_says_where_the_model_came_from(tmp_path):
    try:
        resolve("onnxscript")
    except UserError as error:
        pytest.skip(str(error))
    flags = "--via onnxscript --ops Slice --dtypes float32 --cases 30 --seed 1 --jobs 1".split()
    fuzz("run", *flags, cwd=tmp_path, faults="slice_not_reversed")
    out = tmp_path / "fuzz-out"
    books = report(out)
    planted = next(each for each in books["findings"] if each["backend"] == "onnxruntime")
    assert "came out of onnxscript" in (out / planted["path"] / "issue.md").read_text()
    assert [sum(map(each.get, STATUSES)) for each in books["backends"].values()] == [30, 30]


@pytest.mark.parametrize(("x", "excused"), [("c", True), ("x", False)])
def test_what_its_evaluator_folds_wrongly_is_not_the_rewriters_fault(x, excused):
    """ONNX's evaluator has no Softmax of opset 11, which works on all axes from the second."""
    text = f"(float[1,2,1] x) => (float[1,2,1] y) <float[1,2,1] c = {{1, 4}}> {{ y = Softmax({x}) }}"
    case = real_compilers.traced(text, {"x": np.array([[[1], [4]]], np.float32)}, opset=11)
    with Judge.open(real_compilers.session_of("onnxscript").target, 60) as judge:
        assert (judge.excuse(case, None) is not None) == excused


@pytest.mark.parametrize(
    "body",
    [
        "s = ReduceSumSquare(c) y = Add(s, s)",
        """y = If(b) <then_branch = t () => (int32[1] s) { s = ReduceSumSquare(c) },
                      else_branch = e () => (int32[1] m) { m = ReduceMax(c) }>""",
    ],
)
def test_a_node_that_the_folder_gets_wrong_is_no_fault_of_the_rewriter(body):
    case = real_compilers.traced(
        f"(bool b) => (int32[1] y) <int32[2] c = {{1, 2}}> {{ {body} }}", {"b": np.array(True)}
    )
    with Judge.open(real_compilers.session_of("onnxscript").target, 60) as judge:
        assert judge(case).status in ("passed", "undecided")


@pytest.mark.parametrize(
    ("declared", "is_wrong"), [("1,1,4,4", False), ("1,1,n,?", False), ("1,1,4,3", True), ("4,4", True)]
)
def test_a_repro_holds_a_declared_shape_to_the_real_one(traced, declared, is_wrong):
    failure = Failure("invalid-model", "rewrite", "the output y is declared as another", output="y")
    offers = rewriting_calls(ReproRequest(traced.case, failure, {}, False, False), "", "optimized = model")
    model = onnx.parser.parse_model(MODEL.replace("float[1,1,4,4] y", f"float[{declared}] y"))
    with pytest.raises(AssertionError) if is_wrong else nullcontext():
        for each in offers:
            exec(each.compile if "dims" in each.compile else "", {"model": model})
