"""The issue texts and their titles."""

import re
from dataclasses import replace
from io import BytesIO
from zipfile import ZipFile

import numpy as np
import onnx
import pytest
from findings import HOSTILE, X, finding, hostile_finding, parse
from markdown_it import MarkdownIt

from backends import registry
from corpus.failure import Failure
from corpus.pattern import Condition, Pattern
from corpus.proto import from_model
from fuzz.findings.finishing import finish
from fuzz.findings.reach import note_opsets
from fuzz.findings.secrecy import withhold
from fuzz.findings.titles import title
from reports.folder import folder_files
from reports.rendering import one_line, plain
from reports.wording import expected_text, gist

MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])
TEMPLATES = sorted({registry.find(name).issue_template for name in registry.names()})


def issue(found):
    return folder_files(found, title(found))["issue.md"].decode()


def outline(text):
    tokens = MARKDOWN.parse(text)
    inline = {child.type for token in tokens for child in token.children or ()}
    return [token.type for token in tokens], inline


@pytest.mark.parametrize("template", TEMPLATES)
def test_every_backends_template_has_the_result_and_the_script(template):
    for found, words in ((finding(actual=X), "-1.5 instead of -3.0"), (finding(), "it broke")):
        found.setup = replace(found.setup, issue_template=template)
        files = folder_files(found, title(found))
        text = files["issue.md"].decode()
        assert words in text and title(found) in text and "onnxruntime 1.0" in text
        assert files["repro.py"].decode() in [each.content for each in MARKDOWN.parse(text)]


@pytest.mark.parametrize("template", TEMPLATES)
def test_names_and_messages_add_no_markup(template):
    def error(text):
        return {"failure": Failure("error", "run", text, log=text[::-1]), "issue_template": template}

    wrong = {"actual": X, "issue_template": template}
    for harmless, hostile in (
        (finding(**wrong), hostile_finding(**wrong)),
        (finding(**error("it broke")), hostile_finding(**error(HOSTILE))),
    ):
        assert outline(issue(hostile)) == outline(issue(harmless))
        assert not {"\x00", "\x1b", "\r"} & set(issue(hostile))


@pytest.mark.parametrize(
    "text", [HOSTILE, "# a #", "> a", "- a", "---", "1. a", "[a]: b", "![a](b)", "*a* _b_ ~~c~~ &amp; <b>"]
)
def test_plain_text_shows_as_it_is(text):
    _, inline, _ = MARKDOWN.parse(plain(text))
    shown = "".join(child.content for child in inline.children if child.type == "text")
    assert shown.replace("\u2060", "") == one_line(text)
    assert "@someone" not in shown and "#12" not in shown


def test_a_log_is_shown_only_if_it_adds_something():
    message = "Fail: Status Message: the padding values must be non-negative"
    echo = "12:00 [E:run.cc:677] \x1b[1mthe padding values must be non-negative\x1b[m\n"
    assert "Log" not in issue(finding(failure=Failure("error", "run", message, log=echo)))
    assert "in Pool" in issue(finding(failure=Failure("error", "run", message, log=f"in Pool\n{echo}")))


def test_pytorchs_rule_on_tolerances_is_pointed_out():
    slightly = (X + X) * np.float32(1 + 1e-6)
    assert "default tolerances" in issue(finding(actual=slightly, issue_template="pytorch"))
    assert "default tolerances" not in issue(finding(actual=X, issue_template="pytorch"))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (
            "Fail: [ONNXRuntimeError] : 1 : FAIL : Exception during initialization: /src/fusion.cc:83 "
            "virtual Status Fuse::Apply(Graph&, Node&) const Unexpected data type",
            "Unexpected data type",
        ),
        (
            "Fail: Status Message: /src/tensor.h:230 const T* Tensor::Data() const [with T = float] "
            "IsType<T>(dtype_) was false. Tensor type mismatch.",
            "Tensor type mismatch.",
        ),
        (
            "RuntimeError: -- Pad-25 with a message:\nCheck '(false)' failed at src/pad.cpp:32:\n"
            "While validating ONNX node '<Node(Pad): y>':\nUnsupported padding mode\n\nSummary:",
            "Unsupported padding mode",
        ),
        ("RuntimeError: iree-compile failed: error: failed to legalize", "failed to legalize"),
        (
            "InductorError: CppCompileError: C++ compile error\n\nCommand:",
            "CppCompileError: C++ compile error",
        ),
        ("[ShapeInferenceError] (op_type:Mul): B has inconsistent type", "B has inconsistent type"),
        ("KeyError: 'num_heads'", "KeyError: 'num_heads'"),
        ("word " * 50, "word " * 16 + "word..."),
        ("", ""),
    ],
)
def test_the_gist_is_the_cause(message, cause):
    assert gist(message) == cause


@pytest.mark.parametrize(
    ("ops", "subject"), [("Neg Abs Exp Identity", "Abs -> Exp"), ("Neg Abs", "Neg -> Abs")]
)
def test_a_title_names_an_idle_node_only_beside_a_single_operator(ops, subject):
    body = " ".join(f"t{i + 1} = {op}(t{i})" for i, op in enumerate(ops.split()))
    found = finding(f"(float[3] t0) => (float[3] t{len(ops.split())}) {{ {body} }}", [{"t0": X}])
    assert title(found) == f"{subject} on float32[3] fails to compile: it broke"


def test_a_long_graph_with_a_long_message_has_a_short_title():
    ops = "Abs Neg Relu Sigmoid Tanh Softsign Softplus Ceil Floor Sign".split()
    body = " ".join(f"t{i + 1} = {op}(t{i})" for i, op in enumerate(ops))
    failure = Failure("error", "compile", "no kernel " * 99)
    found = finding(f"(float[3] t0) => (float[3] t10) {{ {body} }}", [{"t0": X}], failure)
    when = {f"{op}.a_long_attribute": "negative" for op in ops}
    found.pattern = Pattern.from_dict({**found.pattern.to_dict(), "when": when})
    assert title(found) == "The pattern from Abs to Sign with negative a_long_attribute fails to compile"


@pytest.mark.parametrize(
    ("actual", "words"),
    [
        ([4, 0.6, -3], "gives its elements in the wrong order"),
        ([0, 0, 0], "wrongly gives zeros"),
        ([3, 0.6, 4], "gives the wrong sign"),
        ([-3, np.nan, 4], "wrongly gives NaN"),
        ([[-3, 0.6, 4]], "gives the wrong shape (rank 2, not 1)"),
        ([1, 2, 3], "gives wrong values"),
    ],
)
def test_a_title_has_a_trigger_and_the_effect(actual, words):
    assert title(finding(actual=np.float32(actual))) == f"Add on float32[3] {words}"


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("Fail: Status Message: Axes input is null. Name: 'n'", ": Axes input is null"),
        (f"The ranks of the operands differ, but {'so on ' * 30}", ": The ranks of the operands differ"),
        ("info.GetAttr(name, &value).IsOK() was false.", ""),
        (f"It is not a graph input, an initializer, {'or more ' * 30}", ""),
        ("InternalError: Check failed: bits % 8 == 0 (4 vs. 0) :", ": the check `bits % 8 == 0` fails"),
        ("x" * 300, ""),
    ],
)
def test_a_title_has_whole_clauses_of_an_error_or_none(message, words):
    assert (
        title(finding(failure=Failure("error", "run", message))) == f"Add on float32[3] fails to run{words}"
    )


def test_a_title_names_the_operand_whose_type_the_result_should_have():
    graph = "(int64[1] x) => (int32[1,2] y) <int64 d = {2}, int32[2] v = {0, 1}> { y = OneHot(x, d, v) }"
    found = finding(graph, [{"x": np.int64([1])}], actual=np.int64([[0, 1]]))
    assert title(found) == "OneHot with int32 values gives the wrong type (int64, not int32)"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("w = Abs(v)", "Abs in the Loop's body"),
        ("w = Neg(x)", "a body that reads an outer value"),
        ("w = Abs(x)", "a body that applies Abs to an outer value"),
    ],
)
def test_a_title_describes_a_subgraph_before_a_later_node(body, words):
    loop = f"b (int64 i, bool c, float[3] v) => (bool d, float[3] w) {{ d = Identity(c) {body} }}"
    graph = f"""(float[3] x) => (float[3] y) <int64 n = {{2}}, float[3] k = {{1, 2, 3}}>
        {{ t = Loop(n, "", k) <body = {loop}> y = Add(t, x) }}"""
    assert f" with {words} fails" in title(finding(graph))


@pytest.mark.parametrize(
    ("actual", "saturates"),
    [
        ([0, 9, 44], False),
        ([246, 10, 255], False),
        ([5, 10, 255], True),
        ([0, 20, 44], True),
        ([1, 9, 254], True),
    ],
)
def test_a_title_says_that_a_result_does_not_saturate_only_if_that_is_all(actual, saturates):
    graph = "(float[3] x) => (uint8[3] y) <float s = {1}> { y = QuantizeLinear(x, s) }"
    found = finding(graph, [{"x": np.float32([-10, 10, 300])}], actual=np.uint8(actual))
    assert ("does not saturate" not in title(found)) == saturates


def with_conditions(found, *conditions):
    return replace(found, pattern=replace(found.pattern, conditions=frozenset(conditions)))


def test_a_title_names_an_optional_operand_once_if_it_must_be_constant():
    graph = "(float[3] x) => (int8[3] y) <float s = {1}, int8 z = {0}> { y = QuantizeLinear(x, s, z) }"
    needs = (
        Condition("y_zero_point", "set", "QuantizeLinear"),
        Condition("operand", "constant", "QuantizeLinear"),
    )
    found = with_conditions(finding(graph), *needs)
    assert title(found).startswith("QuantizeLinear with constant y_scale and y_zero_point fails")


def test_the_readers_of_a_shape_do_not_make_a_pattern_long():
    graph = """(float[3] x) => (int64[1] y)
        { m = ReduceMax<axes = [0]>(x) i = Identity(m) s = Shape(i) y = Neg(s) }"""
    found = finding(from_model(parse(graph, 17)), actual=np.int64([-3]))
    assert title(with_conditions(found, Condition("axes", "set", "ReduceMax"))) == (
        "ReduceMax with axes=[0] makes a following Shape give wrong values"
    )


def test_a_title_names_what_is_absent_last():
    found = finding('(float[3] x) => (float[3] y) <float m = {1}> { y = Clip(x, "", m) }')
    found.triggers = ["with no min", "with max"]
    assert title(found) == "Clip with max and no min fails to compile: it broke"


@pytest.mark.parametrize("template", TEMPLATES)
def test_the_text_fits_github_and_the_zip_has_the_rest(template):
    body = " ".join(f"t{i + 1} = Neg(t{i})" for i in range(2500))
    failure = Failure("error", "run", "long " * 9000, log="longer\n" * 9000)
    found = finding(
        f"(float[3] t0) => (float[3] t2500) {{ {body} }}", [{"t0": X}], failure, issue_template=template
    )
    found.attachments = {"model.mlir": "ir " * 30000}
    files = folder_files(found, "A title")
    assert len(files["issue.md"].decode()) <= 65536
    with ZipFile(BytesIO(files["attachments.zip"])) as archive:
        assert all(archive.read(name) == files[name] for name in ("repro.py", "model.mlir", "model.onnx"))


def test_every_required_field_of_onnx_runtimes_form_is_filled():
    setup = {"platform": "Linux-6.1-aarch64-with-glibc2.36", "system": "Debian 12"}
    fields = dict(re.findall(r"### (.*)\n\n(.*)", issue(finding(issue_template="onnxruntime", **setup))))
    assert fields.pop("Describe the issue") and fields.pop("To reproduce")
    assert fields == {
        "Platform": "Linux",
        "OS Version": "Debian 12",
        "ONNX Runtime Installation": "Released Package",
        "ONNX Runtime Version or Commit ID": "1.0",
        "ONNX Runtime API": "Python",
        "Architecture": "ARM64",
        "Execution Provider": "Default CPU",
    }


@pytest.mark.parametrize("template", TEMPLATES)
def test_the_reporter_is_told_of_the_projects_rules(template):
    crash = Failure("crash", "run", "the process died with signal SIGSEGV")
    texts = [
        issue(finding(failure=each, issue_template=template, home="https://h")) for each in (crash, None)
    ]
    assert ["https://h/security" in each for each in texts] == [True, False]
    assert ("own words" in texts[1]) == (template in ("pytorch", "executorch", "iree", "openvino"))


@pytest.mark.parametrize(
    ("version", "is_told"), [("1.0", True), ("2.0", False), ("2.1.dev0", False), ("own", False)]
)
def test_a_newer_release_is_mentioned(version, is_told, monkeypatch):
    monkeypatch.setattr("backends.host.releases._newest", lambda package: "2.0")
    finish(found := finding(version=version), ())
    assert ("onnxruntime 2.0 is out" in issue(found)) == is_told


def test_no_file_has_a_local_path(tmp_path):
    place = f"{tmp_path}/me/venv/lib/python3.11/site-packages/tvm/a.py"
    failure = Failure("error", "run", f"cannot open '{tmp_path}/me/m.so'", log=f'File "{place}"').without(
        None
    )
    found = finding(
        failure=failure, spec=f"tvm@{tmp_path}/me/python", environment={"HOME_OF_IT": f"{tmp_path}/me"}
    )
    found.attachments, found.opinions = {"ir.txt": f"# {place}:3"}, {f"ort@{tmp_path}/me/python": "agrees"}
    found.smallest = replace(found, notes={})
    withhold(found, ())
    files = folder_files(found, title(found))
    assert not [name for name, data in files.items() if b"/me" in data and not name.endswith(".zip")]
    assert b".../tvm/a.py" in files["ir.txt"] and b"HOME_OF_IT" in files["issue.md"]
    assert found.failure.signature == failure.signature


def test_a_log_loses_warnings():
    log = (
        '/home/me/x.py:1: FutureWarning: soon\n  call()\nFile "/home/me/env/site-packages/tvm/a.py", line 3\n'
    )
    text = issue(finding(failure=Failure("error", "run", "it broke", log=log)))
    assert 'tvm/a.py", line 3' in text and "FutureWarning" not in text


def test_an_accident_in_python_comes_with_its_place():
    failure = Failure("error", "run", "IndexError: out of range", place="slim/fold.py:7, in fold")
    assert "raised at slim/fold.py:7, in fold" in issue(finding(failure=failure))
    assert "raised at" not in issue(finding(failure=replace(failure, message="RuntimeError: no kernel")))


def test_a_pytorch_title_names_the_calls_in_the_source():
    source = (
        "class Model:\n    def forward(self, x):\n        y = F.relu(x.flip(0) % -2)\n        return (y,)\n"
    )
    assert title(finding(source=source)).endswith(" fails on F.relu, x.flip and a % b: it broke")


def test_every_call_is_named_if_there_are_several():
    text = issue(finding("(float[n] x) => (float[n] y) { y = Neg(x) }", [{"x": X}, {"x": X[:0]}]))
    assert plain("called with float32[3]; then float32[0]. Call 1") in text


def test_a_crash_log_has_none_of_our_frames():
    log = '  File "lib/infer.py", line 2 in infer\n  File "/a/backends/child.py", line 104 in run\n'
    text = issue(finding(failure=Failure("crash", "run", "it died", log=log)))
    assert "infer.py" in text
    assert "child.py" not in text


def test_a_line_that_only_announces_the_error_is_not_its_gist():
    assert gist("BackendCompilerFailed: backend='inductor' raised:\nKeyError: 3") == "KeyError: 3"
    assert (
        gist("SpecViolationError: \nOperator det is not in Core ATen") == "Operator det is not in Core ATen"
    )


@pytest.mark.parametrize("template", TEMPLATES)
def test_wrong_elements_in_the_middle_of_a_large_tensor_are_shown(template):
    x = np.ones((10, 10), np.float32)
    actual = x + x
    actual[4, 5], actual[5, 4] = 7, 9
    graph = "(float[10,10] x) => (float[10,10] y) { y = Add(x, x) }"
    text = issue(finding(graph, [{"x": x}], actual=actual, issue_template=template))
    assert all(line in text for line in ("y[4, 5] = 7.0", "y[5, 4] = 9.0", "y[5, 4] = 2.0"))


def test_an_element_that_the_spec_leaves_open_has_no_expected_value():
    graph = "(float[2] x) => (int8[2] y) { y = Cast<to = 3>(x) }"
    text = issue(finding(graph, [{"x": np.float32([1000, 2])}], actual=np.int8([-24, 3])))
    assert "y: int8[2] = [any, 2]" in text and "y: int8[2] = [-24,   3]" in text


@pytest.mark.parametrize("flaky", [True, False])
def test_a_failure_that_never_repeated_is_not_pinned_on_its_model(flaky):
    text = issue(replace(finding(), flaky=flaky, minimized=False))
    assert ("this model is not at fault" in text, "fuzz reduce" in text) == (flaky, not flaky)


@pytest.mark.parametrize("dtype", ["float", "float16", "bfloat16"])
def test_an_open_element_is_shown_as_any_in_every_float_type(dtype):
    x = np.array([np.nan, 0.1]).astype({"float": "float32"}.get(dtype, dtype))
    text = expected_text(finding(f"({dtype}[2] x) => ({dtype}[2] y) {{ y = Relu(x) }}", ({"x": x},)))
    assert re.search(r"\[any, 0\.1\d{0,6}\]", text)


@pytest.mark.parametrize(
    ("fails", "passes", "words"),
    [
        ([11, 12], [13], "before opset 13"),
        ([20, 28], [17], "at opset 20 and later"),
        ([11, 14], [13], "on float32[3]"),
    ],
)
def test_a_title_says_which_versions_of_an_operator_fail(fails, passes, words):
    found = finding(failure=Failure("error", "run", ""))
    note_opsets(found, fails, passes)
    assert title(found) == f"Add {words} fails to run"


def test_a_lone_node_among_idle_ones_is_not_called_several():
    found = finding(
        "(float[3] x) => (float[3] y, float[3] z) { t = Neg(x) y = Neg(t) z = Abs(t) }",
        failure=Failure("crash", "run", "died"),
    )
    pattern = Pattern.from_dict({"backend": "onnxruntime", "graph": "Neg -> Neg#2, Neg -> Abs"})
    assert title(replace(found, pattern=pattern)).startswith("A pattern of Neg and Abs")


def test_a_node_that_shares_no_tensor_with_the_wrong_one_is_named_apart():
    found = finding(
        "(float[3] x, float[3] z) => (float[3] y, float[3] w) { y = Abs(x) w = Abs(z) }", [{"x": X, "z": X}]
    )
    assert title(found) == "Abs on float32[3] fails to compile beside an unconnected Abs: it broke"


def test_an_operator_that_chooses_its_own_scale_never_fails_to_saturate():
    graph = "(float[2] x) => (uint8[2] y) { y, s, p = DynamicQuantizeLinear(x) }"
    found = finding(graph, [{"x": np.float32([0, 0])}], actual=np.uint8([255, 255]))
    assert title(found) == "DynamicQuantizeLinear on float32[2] gives wrong values"


def test_an_empty_intermediate_is_named_although_it_is_no_condition():
    graph = (
        "(float[3] x) => (float[] y) <int64[1] a = {1}, int64[1] b = {0}> { t = Slice(x, a, b) y = Abs(t) }"
    )
    assert title(finding(graph)) == "Slice -> Abs for an empty result fails to compile: it broke"


def test_a_title_does_not_name_what_its_other_words_imply():
    def titled(graph, feed, when, **fields):
        found = finding(graph, [feed], actual=np.float32([7, 7, 7]))
        pattern = Pattern.from_dict({"backend": "onnxruntime", "graph": found.pattern.graph, "when": when})
        return title(replace(found, pattern=pattern, **fields))

    graph = "(float[3] x) => (float[] y) <int64[1] a = {-99999}, int64[1] b = {3}> { y = Slice(x, a, b) }"
    assert titled(graph, {"x": X}, {"Slice.starts": "huge"}).startswith(
        "Slice with a start out of range gives"
    )
    graph = "(uint8[3] x) => (float[] y) <float s = {1}, uint8 p = {5}> { y = DequantizeLinear(x, s, p) }"
    below, when = "with x below its zero point", {"DequantizeLinear.x_zero_point": "set"}
    assert f"{below} gives" in titled(graph, {"x": np.uint8([1, 2, 3])}, when, triggers=[below])


def test_the_condition_of_a_quantized_where_is_not_its_type():
    text = """<ir_version: 8, opset_import: ["": 18, "com.microsoft": 1]>
    g (bool[1] c, uint8[1] x) => (uint8[1] y) <float s = {1}, float t = {0.5}, uint8 p = {0}>
    { y = com.microsoft.QLinearWhere(c, x, s, p, x, s, p, t, p) }"""
    feed = {"c": np.array([True]), "x": np.uint8([200])}
    found = finding(from_model(onnx.parser.parse_model(text)), [feed], actual=np.uint8([144]))
    assert title(replace(found, cause="saturation")) == "QLinearWhere on uint8 does not saturate"
