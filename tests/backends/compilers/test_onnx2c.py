"""The onnx2c adapter: on the real program if it is on PATH, and on stand-ins that misbehave."""

import re

import numpy as np
import onnx
import pytest
import real_compilers

from backends.host.session import Session
from backends.host.targets import resolve
from corpus.dtypes import DTYPES
from corpus.errors import UserError
from corpus.proto import from_model
from fuzz.judging.judge import Judge
from oracles.evaluate import make_trace

X = np.float32([1, -2, 3])
NEG = "(float[3] x) => (float[3] y) { y = Neg(x) }"


def traced(text, *feeds):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> g {text}')
    return make_trace(from_model(model), feeds)


@pytest.fixture(scope="module")
def judge():
    try:
        target = resolve("onnx2c")
    except UserError as error:
        pytest.skip(str(error))
    with Session(target, 60) as session:
        yield Judge(session)


def test_every_type_comes_back(judge):
    names = [{"float32": "float", "float64": "double"}.get(each.name, each.name) for each in DTYPES]
    inputs, outputs = (", ".join(f"{n}[2,3] {side}{i}" for i, n in enumerate(names)) for side in "xy")
    body = " ".join(f"y{i} = Transpose<perm = [0, 1]>(x{i})" for i in range(len(names)))
    feed = {f"x{i}": np.arange(6).reshape(2, 3).astype(dtype) for i, dtype in enumerate(DTYPES)}
    assert judge(traced(f"({inputs}) => ({outputs}) {{ {body} }}", feed)).status == "passed"


def test_the_version_is_the_commit(judge):
    judge.session.start()
    assert re.fullmatch(r"[0-9a-f]{7,}", judge.session.version)


def test_scalars_and_unused_inputs(judge):
    text = "(float[3] unused, float x) => (float y) { y = Neg(x) }"
    assert judge(traced(text, {"unused": X, "x": np.array(2, np.float32)})).status == "passed"


def test_a_named_dimension_gets_each_size_but_zero(judge):
    text = "(float[n] x) => (float[n] y) { y = Neg(x) }"
    assert judge(traced(text, {"x": X}, {"x": X[:2]})).status == "passed"
    assert judge(traced(text, {"x": X}, {"x": X[:0]})).status == "unsupported"


def test_an_abort_with_words_of_refusal_is_no_bug(judge):
    verdict = judge(traced("(float[1,1] x) => (float y) { y = Det(x) }", {"x": X[:1, None]}))
    assert verdict.status == "unsupported"
    assert "Det" in verdict.failure.message


def test_a_disabled_pass_does_not_run(judge):
    case = traced("(float[3] x) => (float[3] y) { a = Neg(x) b = Cast<to = 11>(a) y = Neg(b) }", {"x": X})
    arguments = judge.encode(case), case.case.inputs
    settings = judge.target.configs["optimized"]
    marks = {"fold_casts": "Cast", "unionize": "union tensor_union"}
    assert judge.session.tool("passes", *arguments, settings) == list(marks)
    for disabled, present in (([], ["unionize"]), (["unionize"], []), (["fold_casts"], list(marks))):
        source = judge.session.tool("ir", *arguments, {**settings, "disabled": disabled})["model.c"]
        assert [name for name, mark in marks.items() if mark in source] == present


def printing(output, body):
    return f"echo 'void entry(const float tensor_x[3], {output}){{\n{body}\n}}'"


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    program = tmp_path_factory.mktemp("onnx2c") / "onnx2c"

    def verdict(script):
        program.write_text(f"#!/bin/sh\n{script}\n")
        return Judge(session)(traced(NEG, {"x": X}), only=["unoptimized"])

    program.touch(0o755)
    program.write_text(f"#!/bin/sh\n{printing('float tensor_y[2]', '')}\n")
    with Session(resolve(f"onnx2c@{program}"), 60) as session:
        session.start()
        yield verdict


@pytest.mark.parametrize(
    ("script", "kind", "words"),
    [
        ("kill -SEGV $$", "error", "onnx2c ended with SIGSEGV"),
        ("echo '[Fatal] (resolve) bad tensor shapes' >&2; kill -ABRT $$", "error", "bad tensor shapes"),
        (printing("float tensor_y[3]", "unsupported;"), "error", "does not compile"),
        (printing("float tensor_y[3]", "*(volatile int *)0 = 1;"), "error", "code ended with SIGSEGV"),
        (printing("float tensor_y[1][3]", ""), "shape", "[1, 3]"),
        (printing("double tensor_y[3]", ""), "dtype", "float64"),
        (printing("float tensor_y[3]", "tensor_y[0] = -1; tensor_y[1] = 2;"), "value", "y[2] is 77"),
    ],
)
def test_each_fault_is_a_bug_of_its_kind(stand_in, script, kind, words):
    verdict = stand_in(script)
    assert (verdict.status, verdict.failure.kind) == ("failed", kind)
    assert words in verdict.failure.message


def test_the_abort_after_a_reported_error_is_no_crash(stand_in):
    verdict = stand_in("echo '[Fatal] (resolve) bad tensor shapes' >&2; kill -ABRT $$")
    assert "SIGABRT" not in verdict.failure.message


def test_a_release_build_refuses_without_an_abort(stand_in):
    assert stand_in("echo '[Fatal] (createNode) Unimplemented: Neg' >&2; exit 1").status == "unsupported"


@pytest.mark.parametrize(("end", "size"), [(1, 0), (0, 1)])
def test_a_slice_is_refused_as_empty_only_if_it_is(judge, end, size):
    lists = f"int64[1] s = {{1}}, int64[1] e = {{{end}}}, int64[1] a = {{0}}, int64[1] step = {{-1}}"
    text = f"(float[3] x) => (float[{size}] y) <{lists}> {{ y = Slice(x, s, e, a, step) }}"
    assert (judge(traced(text, {"x": X})).status == "unsupported") == (size == 0)


def test_a_scalar_that_c_declares_as_an_array_is_right(judge):
    case = traced("(float[2] x) => (float y) { y = ReduceSum<keepdims=0>(x) }", {"x": np.ones(2, np.float32)})
    assert judge(case).status == "passed"


def test_an_attribute_that_it_says_it_ignores_is_a_gap(judge):
    text = "(int8[1] x, float16 s) => (float[1] y) { y = DequantizeLinear<output_dtype=1>(x, s) }"
    case = real_compilers.traced(text, {"x": np.ones(1, np.int8), "s": np.array(2, np.float16)}, opset=24)
    assert judge(case).status == "unsupported"


def test_a_size_that_is_computed_from_an_input_is_a_gap(judge):
    text = "(int64[1] x) => (float[2] y) { t = Identity(x) y = ConstantOfShape(t) }"
    assert judge(traced(text, {"x": np.array([2])})).status == "unsupported"
