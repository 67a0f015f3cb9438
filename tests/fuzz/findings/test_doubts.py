"""Results that the spec leaves open, on ONNX Runtime with a planted sum that does not wrap."""

from dataclasses import replace

import numpy as np
import pytest
from commands import ended, environment, fuzz, repro_fails
from real_compilers import session_of, traced

from backends.host.targets import resolve
from corpus.files import read_finding
from fuzz.findings.doubts import Doubts
from fuzz.judging.judge import Judge

FAULT = "optimized_sum_does_not_wrap"
SUM = "(uint8[2] a, uint8[2] b) => (uint8[2] y) { y = Add(a, b) }"
OVERFLOWS = {"a": np.uint8([200, 1]), "b": np.uint8([100, 2])}


def opened(name, faults="", only=None):
    target = replace(resolve(name), environment=environment(faults))
    return Judge.open(replace(target, configs={only: target.configs[only]}) if only else target, 60)


def doubts(judge, trace, others=()):
    found = []
    assert judge(trace).status == "passed"
    Doubts(judge, others, lambda: False, found.append).examine(trace)
    return found


def test_a_result_that_changes_with_optimization_is_doubtful_and_says_who_says_what():
    with opened("onnxruntime", FAULT) as judge:
        (finding,) = doubts(judge, traced(SUM, OVERFLOWS))
    assert finding.doubtful and finding.minimized and finding.failure.config == "optimized"
    assert "comes from its configuration unoptimized" in finding.notes["doubt"]


def test_the_ordinary_answer_raises_no_doubt():
    with opened("onnxruntime") as judge:
        assert not doubts(judge, traced(SUM, OVERFLOWS))


def test_it_takes_two_other_backends_to_raise_a_doubt():
    session_of("torch-eager").close()
    trace = traced(SUM, OVERFLOWS)
    with (
        opened("onnxruntime", FAULT, "optimized") as judge,
        opened("onnx-reference") as reference,
        opened("torch-eager") as torch,
    ):
        assert not doubts(judge, trace, [reference])
        (finding,) = doubts(judge, trace, [reference, torch])
    assert "comes from onnx-reference and torch-eager" in finding.notes["doubt"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doubts")
    arguments = ["--ops", "Add", "--dtypes", "uint8", "--opset", 18, "--cases", 320, "--seed", 1, "--jobs", 1]
    return folder, fuzz("run", *arguments, "--out", "run", cwd=folder, faults=FAULT)


def test_a_doubtful_finding_never_fails_a_run_and_has_a_repro(run, tmp_path):
    folder, done = run
    entries = ended(done, folder / "run", 0, "No new findings")["findings"]
    assert all(each["doubtful"] and "differs from NumPy" in each["title"] for each in entries)
    finding = folder / "run" / entries[0]["path"]
    assert read_finding(finding).ordinary
    assert "The ONNX spec leaves this result open" in (finding / "issue.md").read_text()
    assert repro_fails(finding, tmp_path, FAULT) and not repro_fails(finding, tmp_path)


def test_it_stays_doubtful_in_a_replay_and_a_merge_and_is_not_accepted(run, tmp_path):
    folder = run[0] / "run"
    for command in ("replay", "report"):
        done = fuzz(command, folder, "--out", command, cwd=tmp_path, faults=FAULT)
        entries = ended(done, tmp_path / command, 0, "No new")["findings"]
        assert {each["doubtful"] for each in entries} == {True}
    assert "Added 0 findings" in fuzz("accept", folder, "--known", "known.yaml", cwd=tmp_path).stdout
