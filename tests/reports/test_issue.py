"""The issue texts and their titles."""

import re
from dataclasses import replace
from io import BytesIO
from zipfile import ZipFile

import numpy as np
import pytest
from findings import HOSTILE, X, finding, hostile_finding
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from backends import registry
from corpus.failure import Failure
from fuzz.findings.finishing import finish
from fuzz.findings.secrecy import withhold
from fuzz.findings.titles import title
from reports.folder import folder_files
from reports.rendering import heading, one_line, plain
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


@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize(
    "message",
    ["wrong type of argument #3", "a node (_new) has <no> type", "Check 'a_ && b' failed at a.cc:1"],
)
def test_a_title_can_be_pasted_as_it_is_written(template, message):
    found = finding(failure=Failure("error", "run", message), issue_template=template)
    (line,) = re.findall(r"(?m)^# .* fails to run: .*", issue(found))[:1]
    assert line.endswith(title(found)) and "\\" not in line


@pytest.mark.parametrize("text", [HOSTILE, "a `b` <i> `", "`a``<i>`", "\\`<i>`", "a `<i>`: *b* `[c](d)`"])
def test_a_heading_has_no_markup_but_code(text):
    _, inline, _ = MARKDOWN.parse(f"# {heading(text)}")
    assert {child.type for child in inline.children} <= {"text", "code_inline"}


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("a_ `*<>(\\:", min_size=1, max_size=12).filter(str.strip))
def test_no_mix_of_signs_is_taken_for_markup(text):
    _, inline, _ = MARKDOWN.parse(plain(text))
    assert [(child.type, child.content) for child in inline.children] == [("text", one_line(text))]
    _, inline, _ = MARKDOWN.parse(f"# {heading(text)}")
    assert {child.type for child in inline.children} <= {"text", "code_inline"}


def test_the_name_of_an_in_place_method_needs_no_escape():
    assert plain("y.add_(1) and copy_ fail") == "y.add_(1) and copy_ fail"
