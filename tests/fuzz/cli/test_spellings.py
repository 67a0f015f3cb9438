"""Values as people type them, in flags and in the known bugs."""

import json
from dataclasses import replace

import pytest
from commands import fuzz, report

from backends.host.targets import parse
from corpus.errors import UserError
from corpus.files import BUGS
from fuzz.cli import flags
from fuzz.known.entries import read_known
from fuzz.known.review import Review
from fuzz.store.saved import case_folders, load, load_finding
from fuzz.strategies import cases
from fuzz.strategies.options import Options


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 90), ("1h30m", 5400), ("1d", 86400), ("1H 30 min", 5400), ("2 hours", 7200), (".5m500ms", 30.5)],
)
def test_a_duration(text, seconds):
    assert flags.seconds(text, "--time") == seconds


@pytest.mark.parametrize("text", ["1h30", "0h0m", "", "-5s", "1 month", "1,5h", "1:30"])
def test_an_unclear_duration_is_refused(text):
    with pytest.raises(UserError, match="--time takes a duration"):
        flags.seconds(text, "--time")


def test_operators_in_any_capitals():
    assert Options.checked(["relu, MATMUL", "reduce_sum"], "matmul").ops == {"Relu", "ReduceSum"}


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("Float32", "float32"),
        ("float", "float32"),
        ("double", "float64"),
        ("fp16", "float16"),
        ("u8", "uint8"),
    ],
)
def test_a_dtype_by_another_name(name, meant):
    assert [each.name for each in Options.checked(dtypes=[name]).dtypes] == [meant]


def test_a_spec_with_an_alias_and_spaces():
    backend, version, _ = parse(" ORT == 1.20.1")
    assert (backend.name, version) == ("onnxruntime", "1.20.1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ops": ["Sin"], "dtypes": ["bool"]}, "Sin takes only bfloat16, float16, float32, float64$"),
        ({"ops": ["Relu"], "dtypes": ["int32"], "opset": 13}, "Relu takes only bfloat16, .* at opset 13$"),
        ({"ops": ["Gelu"], "opset": 13}, r"Gelu exists at opsets 20 to \d+, not at opset 13"),
        ({"ops": ["Add"], "exclude_ops": ["add"]}, "leave no operator"),
        ({"ops": ["stringconcat"]}, "StringConcat is not generated"),
        ({"ops": ["Zzz"]}, "unknown operator 'Zzz'$"),
        ({"dtypes": ["int"]}, "needs a width: write one of int32, int64"),
        ({"dtypes": ["int4"]}, "int4 only holds quantized values"),
        ({"dtypes": ["string"]}, "the choices are bfloat16, bool"),
    ],
)
def test_what_cannot_be_generated_gets_its_cause(options, message):
    with pytest.raises(UserError, match=message):
        cases(**options)


def test_reduce_takes_no_list_of_backends(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(
        '<ir_version: 8, opset_import: ["": 18]> g (float[1] x) => (float[1] y) { y = Neg(x) }'
    )
    done = fuzz("reduce", "m.onnxtxt", "--backend", "ort,onnx-reference", cwd=tmp_path)
    assert done.returncode == 2 and "one --backend" in done.stderr


def known(folder, text):
    (folder / "known.yaml").write_text(text)
    return read_known(folder / "known.yaml")


def test_a_known_bug_matches_whatever_its_capitals(tmp_path):
    known(tmp_path, "- {backend: ONNXRuntime, graph: CumSum, symptom: Wrong Result, stage: Run}")
    options = ["--ops", "cumsum", "--dtypes", "float", "--max-nodes", 1, "--cases", 16, "--seed", 1]
    options += ["--backend", "ort", "--time", "1h30m", "--jobs", 1, "--known", "known.yaml"]
    assert fuzz("run", *options, cwd=tmp_path, faults="reverse_ignored").returncode == 0
    entries = report(tmp_path / "fuzz-out")["findings"]
    assert entries and all(each["known"] for each in entries)

    finding = load_finding(tmp_path / "fuzz-out" / entries[0]["path"])
    error = replace(
        finding, failure=replace(finding.failure, kind="error", cause="Bad axis 3 not in node 'a'")
    )
    for symptom, expected in (
        ("bad AXIS Not in node", True),
        ("Bad axis 1 not in node 'b'", True),
        ("bad rank", False),
    ):
        (entry,) = known(tmp_path, f"- {{backend: ort, graph: CumSum, symptom: {symptom}}}")
        assert entry.describes(error) == expected


@pytest.mark.parametrize(
    ("typed", "proper"),
    [
        ("symptom: wrong_result", "symptom: wrong result"),
        ("symptom: Hang", "symptom: timeout"),
        ("when: {dtype: Double, shape: Empty}", "when: {dtype: float64, shape: empty}"),
        ("when: {dtype: int64}", "when: {dtype: integer}"),
        ("when: {values: NonFinite, config: Fused}", "when: {values: non-finite, config: fused}"),
    ],
)
def test_two_spellings_of_an_entry_are_the_same(tmp_path, typed, proper):
    first, second = (known(tmp_path, f"- {{backend: tvm, graph: Pad, {each}}}") for each in (typed, proper))
    assert first == second


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("backend: onnxruntim", "line 2: unknown backend 'onnxruntim'; the nearest is 'onnxruntime'"),
        ("backend: onnxruntim, id: onnxruntime-pad-a38f54, case: here", "unknown backend 'onnxruntim'"),
        ("backend: torch, id: torch-compile-pad-a38f54", "unknown backend 'torch'"),
        ("backend: tvm==0.22", "put a version under 'versions'"),
        (
            "backend: tvm, when: {shape: emtpy}",
            "line 2: unknown value of shape 'emtpy'; the nearest is 'empty'",
        ),
        ("backend: tvm, when: {Pad.mdoe: wrap}", "unknown condition on Pad 'mdoe'; the nearest is 'mode'"),
        ("backend: tvm, when: {dtype: float32}", "leave dtype out"),
    ],
)
def test_an_entry_that_could_match_nothing_is_an_error(tmp_path, fields, message):
    with pytest.raises(UserError, match=message):
        known(tmp_path, f"bugs:\n- {{graph: Pad, {fields}}}")


def test_entries_for_a_command_or_for_a_plug_in_that_is_absent_open(tmp_path):
    text = """
    - {backend: command, graph: Pad}
    - {backend: My_NPU, graph: Pad, id: my-npu-pad-a38f54}
    - {backend: my-npu, graph: Abs}
    """
    entries = known(tmp_path, text)
    assert [each.bug.pattern.backend for each in entries] == ["command", "My_NPU", "My_NPU"]
    (warning,) = Review(entries).warnings()
    assert "'My_NPU'" in warning


def test_the_pattern_of_every_kept_bug_can_be_written_by_hand(tmp_path):
    patterns = [load(folder).stated.bug.pattern for folder in case_folders([BUGS])]
    entries = known(tmp_path, json.dumps([each.to_dict() for each in patterns]))
    assert patterns and [each.bug.pattern for each in entries] == patterns
