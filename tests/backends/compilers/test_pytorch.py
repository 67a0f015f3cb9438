import ast
import re
import zipfile
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import onnx
import pytest
import real_compilers

from backends.compilers.executorch import explain
from backends.host import environments
from backends.host.session import Session
from backends.host.targets import resolve
from backends.protocol import Unsupported
from backends.pytorch.expressions import tensor_literal
from backends.pytorch.module import translate
from backends.pytorch.registry import FORMS, NO_FORM
from backends.registry import find
from corpus.errors import UserError
from corpus.failure import Failure
from corpus.proto import from_model
from fuzz.judging.judge import Judge
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import STANDARD, Options
from oracles.evaluate import make_trace

FLIP = """
    g (float[n, 3] x, float[m] unused) => (float[n, 3] y)
    <int64[1] start = {-1}, int64[1] end = {-9223372036854775807}, int64[1] zero = {0}, float half = {0.5}> {
        flipped = Slice(x, start, end, zero, start)
        y = Mul(flipped, half)
    }"""


def traced(text, *feeds):
    graph = from_model(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> {text}'))
    return make_trace(graph, feeds)


def floats(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def flip(*sizes):
    return traced(FLIP, *({"x": floats(n, 3), "unused": floats(n + 2)} for n in sizes))


def source_of(each):
    return translate(each.case, each.types)


@pytest.fixture(scope="module")
def judge():
    judges = {}
    with ExitStack() as stack:

        def start(name):
            if name not in judges:
                try:
                    judges[name] = Judge(stack.enter_context(Session(resolve(name), 120)))
                except UserError as error:
                    pytest.skip(str(error))
            return judges[name]

        yield start


def test_each_meaning_has_a_form_or_a_reason():
    assert {*FORMS, *NO_FORM, "Constant"} == STANDARD
    assert not set(FORMS) & set(NO_FORM)
    assert len(FORMS) >= 110


def test_a_chain_of_constants_becomes_literals():
    chain = """
        g (float[2, 3] x) => (float[6, 3] y)
        <int64[2] a = {0, 1}, int64[2] b = {0, 3}, int64[1] m = {-1},
         int64[1] end = {-99}, int64[1] z = {0}> {
            both = Concat<axis = 0>(a, b)
            pads = Slice(both, m, end, z, m)
            y = Pad(x, pads)
        }"""
    assert source_of(traced(chain, {"x": floats(2, 3)})).endswith(
        "    def forward(self, x):\n        y = F.pad(x, (0, 0, 3, 1))\n        return (y,)\n"
    )


def test_a_shape_that_is_fed_at_run_time_is_unsupported():
    text = "g (float[2, 3] x, int64[1] s) => (float[6] y) { y = Reshape(x, s) }"
    with pytest.raises(Unsupported, match="data of a tensor"):
        source_of(traced(text, {"x": floats(2, 3), "s": np.array([6])}))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_literals_are_exact(dtype):
    bits = np.random.default_rng(0).bytes(8000)
    array = np.frombuffer(bits, dtype)
    array = array[np.isfinite(array)]
    written = ast.literal_eval(ast.parse(tensor_literal(array), mode="eval").body.args[0])
    assert np.array_equal(np.array(written).astype(dtype), array)


def test_a_size_that_happens_not_to_vary_is_not_a_literal():
    text = """
        g (float[n] x) => (float[1, ?] y) <int64[1] zero = {0}, int64[1] four = {4}> {
            head = Slice(x, zero, four)
            y = Flatten<axis = 0>(head)
        }"""
    assert "head.reshape(1, head.shape[0])" in source_of(traced(text, {"x": floats(5)}, {"x": floats(6)}))


def test_any_name_becomes_an_identifier(judge):
    text = """
        g (float[2] a, float[2] b) => (float[2] e) <float[2] c = {1, 2}> {
            d = Sub(a, b)
            f = Relu(d)
            e = Mul(f, c)
        }"""
    names = {"a": "torch", "b": "Torch", "c": "training", "d": "F", "f": "class", "e": "1'\n); é"}
    graph = traced(text, {"a": floats(2), "b": -floats(2)}).graph.renamed(names.get)
    assert (
        judge("torch-eager")(make_trace(graph, [{"torch": floats(2), "Torch": -floats(2)}])).status
        == "passed"
    )


def test_eager_mode_agrees_with_the_reference(judge):
    eager = judge("torch-eager")
    source = CaseGenerator(Options.checked(FORMS, dtypes=["float32", "float64", "int32", "int64", "bool"]), 0)
    verdicts = [(each, eager(each)) for each in (source[17 * index] for index in range(200))]
    assert [(source_of(each), v.failure.message) for each, v in verdicts if v.status == "failed"] == []
    assert Counter(verdict.status for _, verdict in verdicts)["passed"] > 120


def test_sixteen_cases_in_one_graph(judge):
    parts = [flip(2 + i % 3, 5) for i in range(16)]
    graphs = [part.graph.renamed(f"{i}/{{}}".format) for i, part in enumerate(parts)]
    merged = replace(
        graphs[0],
        nodes=tuple(node for graph in graphs for node in graph.nodes),
        **{
            field: {name: each for graph in graphs for name, each in getattr(graph, field).items()}
            for field in ("inputs", "constants", "outputs")
        },
    )
    feeds = [
        {f"{i}/{name}": array for i, part in enumerate(parts) for name, array in part.case.inputs[k].items()}
        for k in range(2)
    ]
    assert judge("torch-eager")(make_trace(merged, feeds)).status == "passed"


@pytest.mark.parametrize("name", ["torch-compile", "torch-onnx", "executorch"])
def test_several_sizes_and_an_unused_input(judge, name):
    verdict = judge(name)(flip(3, 5))
    assert set(verdict.configs.values()) == {"passed"}, verdict.failure


@pytest.mark.parametrize(
    ("name", "file", "words"),
    [
        ("torch-compile", "output_code.txt", "cpp_fused"),
        ("torch-onnx", "exported.onnxtxt", "Slice"),
        ("executorch", "instructions.txt", "aten::flip"),
    ],
)
def test_ir(judge, name, file, words):
    each, case = judge(name), flip(3)
    settings = next(iter(each.target.configs.values()))
    assert words in each.session.tool("ir", each.encode(case), case.case.inputs, settings)[file]


@pytest.mark.parametrize("name", ["torch-onnx", "executorch"])
def test_scalars_empty_tensors_and_constant_outputs(judge, name):
    text = """
        g (float s, float[0, 2] e) => (float y, float[0, 2] z, double w, double v) <float c = {3}> {
            y = Neg(s)
            z = Abs(e)
            w = Cast<to = 11>(c)
            v = Neg(w)
        }"""
    verdict = judge(name)(traced(text, {"s": np.array(2, np.float32), "e": floats(0, 2)}))
    assert set(verdict.configs.values()) == {"passed"}, verdict.failure


def test_inductor_takes_each_switch(judge):
    inductor, case = judge("torch-compile"), flip(3)
    program, settings = inductor.encode(case), {"dynamic": False}
    names = inductor.session.tool("passes", program, case.case.inputs, settings)
    assert {"pattern_matcher", "cpp.simdlen", "inductor"} <= set(names)
    for disabled in (names[:-1], names[-1:]):
        assert (
            inductor.one(program, case.case, "static", {**settings, "disabled": disabled}).status == "passed"
        )


def test_a_size_past_the_bound_is_explained(judge):
    executorch = judge("executorch")
    outcome = executorch.run(executorch.encode(flip(3, 5)), flip(3, 9).case, {"xnnpack": False})
    assert not outcome.refused
    words = explain(outcome.failure.message, outcome.failure.log)
    assert "0x10" in words
    assert "Input 0" in words
    assert "room for 15 elements and needs 27" in words


def wheel(folder, name, version):
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as file:
        file.writestr(
            f"{name}-{version}.dist-info/METADATA",
            f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        )


@pytest.mark.parametrize(
    ("wanted", "pins"),
    [
        (["torch"], ["torch==2.13.0+cpu"]),
        (["torch==2.14.0"], []),
        (["executorch", "torch"], ["torch==2.13.0+cpu", "executorch==1.4.*"]),
        (["executorch==1.5.0", "torch"], ["torch==2.14.*"]),
    ],
)
def test_a_cpu_build_is_chosen_where_it_fits(tmp_path, monkeypatch, wanted, pins):
    wheel(tmp_path / "cpu", "torch", "2.13.0+cpu")
    for name, version in (("torch", "2.14.0"), ("executorch", "1.4.1"), ("executorch", "1.5.0")):
        wheel(tmp_path / "all", name, version)
    (tmp_path / "uv.toml").write_text("no-index = true")
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    monkeypatch.setenv("PIP_FIND_LINKS", f"{tmp_path / 'all'} {tmp_path / 'cpu'}")
    monkeypatch.delenv("PIP_INDEX_URL", raising=False)
    monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
    arguments = environments.install_arguments(wanted)
    assert [each for each in arguments if not each.startswith("--")] == wanted + pins


@pytest.mark.parametrize("name", ["executorch", "torch-onnx"])
def test_export_does_not_fix_a_size_that_is_first_1(judge, name):
    first = list(judge(name).target.configs)[:1]
    assert judge(name)(flip(1, 3), first).status == "passed"


def test_executorch_errors_with_one_code_differ_by_their_cause():
    amend = find("executorch").amend
    error = Failure("error", "run", "RuntimeError: method->execute() failed with error 0x12")
    logs = [
        "[index_util.cpp:94] Check failed (index_ptr[i] >= 0): index[1] = -1 is out of range [0, 2)",
        "[index_util.cpp:94] Check failed (index_ptr[i] >= 0): index[4] = -3 is out of range [0, 7)",
        "[op_cat.cpp:40] Check failed (tensors_have_same_dim_order(in, out)): ",
    ]
    first, again, other = (amend(replace(error, log=log)).signature for log in logs)
    assert first == again != other


def test_a_tracer_is_not_held_to_squeezing_a_size_that_comes_from_data():
    screen = find("torch-onnx").screen
    feed = {"x": floats(1), "keep": np.array([True])}
    plain = traced("g (float[1] x, bool[1] keep) => (float y) { y = Squeeze(x) }", feed)
    screen(plain.case, plain.types)
    masked = traced(
        "g (float[1] x, bool[1] keep) => (float y) { t = Compress(x, keep) y = Squeeze(t) }", feed
    )
    with pytest.raises(Unsupported, match="depends on data"):
        screen(masked.case, masked.types)


def test_a_scale_may_be_for_each_channel_at_one_size_and_for_all_at_another(judge):
    text = "g (int32[1,2] x, float[n] s) => (float[1,2] y) { y = DequantizeLinear(x, s) }"
    feeds = [{"x": np.array([[3, 4]], np.int32), "s": floats(n) + 2} for n in (2, 1)]
    assert judge("torch-eager")(traced(text, *feeds)).status == "passed"


@pytest.mark.parametrize(
    ("node", "reason"), [("Det(x)", "aten._linalg_det.default"), ("Relu(x)", False), ("NonZero(x)", True)]
)
def test_what_executorch_lacks_is_known_without_an_export(judge, node, reason):
    kind = {"Det(x)": "float", "Relu(x)": "float[2, 2]", "NonZero(x)": "int64[2, ?]"}[node]
    case = traced(f"g (float[2, 2] x) => ({kind} y) {{ y = {node} }}", {"x": floats(2, 2)})
    executorch = judge("executorch")
    assert executorch.session.lacks(executorch.encode(case), case.case.inputs) == reason


@pytest.mark.parametrize(
    "node", ["BatchNormalization(x, v, v, v, v)", "LpPool<kernel_shape = [2], p = 3>(x)"]
)
def test_what_executorch_lowers_by_itself_is_not_kept_out_of_packs(judge, node):
    inputs = {"x": floats(2, 2, 2), "v": np.ones(2, np.float32)}
    case = traced(f"g (float[2, 2, 2] x, float[2] v) => (float[2, 2, ?] y) {{ y = {node} }}", inputs)
    executorch = judge("executorch")
    assert executorch(case, ["portable"]).status == "passed"
    assert executorch.session.lacks(executorch.encode(case), case.case.inputs) is False


@pytest.mark.parametrize(
    ("shape", "status"), [((1, 1, 0), "unsupported"), ((1, 0, 2), "unsupported"), ((0, 1, 2), "passed")]
)
def test_an_empty_image_that_interpolate_rejects_by_design_is_no_finding(judge, shape, status):
    text = f"""g (float{list(shape)} x) => (float[?, ?, ?] y) <float[3] scales = {{1, 1, 2}}>
        {{ y = Resize<mode = "linear">(x, "", scales) }}"""
    verdict = judge("torch-eager")(traced(text, {"x": floats(*shape)}))
    assert verdict.status == status, verdict.failure


@pytest.mark.parametrize("op", ["ThresholdedRelu", "Shrink", "Shrink<bias = 0.5>"])
def test_a_threshold_turns_nan_into_zero(judge, op):
    case = traced(f"g (float[3] x) => (float[3] y) {{ y = {op}(x) }}", {"x": np.float32([np.nan, 2, np.inf])})
    assert judge("torch-eager")(case).status == "passed"


@pytest.mark.parametrize("op", ["ReduceL2", "ReduceLogSum", "ReduceLogSumExp"])
def test_a_reduction_of_integers_keeps_their_type(judge, op):
    text = f"g (int32[2] x) => (int32[1] y, int32[2] z) {{ y = {op}(x) z = Neg(x) }}"
    assert judge("torch-eager")(traced(text, {"x": np.int32([3, 5])})).status == "passed"


@pytest.mark.parametrize("name", ["executorch", "litert"])
def test_a_fault_of_the_decompositions_is_not_blamed_on_what_follows_them(judge, name):
    """PyTorch 2.13 cannot decompose a grid in three dimensions."""
    text = """(float[1, 3, 4] x) => (float[1, 2, 3, 4, 3] y) <int64[5] size = {1, 2, 2, 3, 4}>
        { y = AffineGrid(x, size) }"""
    case = real_compilers.traced(text, {"x": floats(1, 3, 4)}, opset=20)
    assert judge(name)(case, list(judge(name).target.configs)[:1]).status != "failed"


@pytest.mark.parametrize(
    ("words", "is_limit"),
    [
        ("unique_consecutive not implemented for other type than int32, int64", True),
        ("only 4D query, key, and value are supported", True),
        ("the ranks differ", False),
    ],
)
def test_a_limit_that_the_onnx_exporter_asserts_is_a_refusal(words, is_limit):
    assert bool(re.search(find("torch-onnx").refusals, f"AssertionError: {words}")) == is_limit
