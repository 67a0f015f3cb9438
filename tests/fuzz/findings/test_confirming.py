"""What is filed must be what a fresh process shows."""

import platform
from dataclasses import replace

import numpy as np
import pytest
from commands import environment
from real_compilers import findings_of, traced

from backends.host.targets import resolve
from corpus.failure import Failure
from fuzz.findings.confirming import confirm, repro_complaint
from fuzz.findings.investigation import finding_for, investigate, pattern_for
from fuzz.findings.titles import title
from fuzz.judging.judge import Judge, Verdict
from fuzz.store.saved import passes
from oracles.evaluate import make_trace
from reports.folder import folder_files
from reports.issue import issue_text

NEG = traced("(float[1] x) => (float[1] y) { y = Neg(x) }", {"x": np.ones(1, np.float32)})


def judge_with(fault):
    target = resolve("onnxruntime")
    configs = dict([*target.configs.items()][:1])
    return Judge.open(replace(target, environment=environment(fault), configs=configs), 60)


def test_a_crash_of_a_damaged_process_is_filed_as_what_the_case_does_in_a_new_one():
    with judge_with("neg_damages_memory") as judge:
        judge(NEG)
        verdict = judge(NEG)
        assert verdict.failure.kind == "crash"
        (finding,) = findings_of(judge, NEG, verdict)
    assert "out of bounds" in finding.failure.message
    assert not finding.flaky


def test_a_crash_is_not_minimized_to_the_victim_of_an_earlier_candidate():
    text = "(float[1] x) => (float[1] y) { a = Abs(x) b = Floor(a) c = Ceil(b) y = Exp(c) }"
    trace = traced(text, {"x": np.ones(1, np.float32)})
    with judge_with("floor_damages_the_heap") as judge:
        (finding,) = findings_of(judge, trace, judge(trace))
        assert judge(NEG).status == "passed"
    assert (finding.pattern.ops, finding.flaky) == ({"Floor", "Ceil"}, False)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc can fill memory")
@pytest.mark.parametrize(("fault", "fills"), [("neg_reads_unwritten_memory", True), ("", False)])
def test_a_flaky_repro_fills_memory_if_that_makes_it_fail(fault, fills):
    verdict = Verdict("failed", Failure("error", "run", "read a pattern", "unoptimized"))
    with judge_with(fault) as judge:
        finding = finding_for(judge, NEG, verdict, pattern_for(judge, NEG, (), verdict))
        for _ in range(2):  # as when it is replayed
            investigate(finding, judge)
            assert finding.flaky
            assert (repro_complaint(finding, judge) is not None) is fills
            assert ("mallopt" in issue_text(finding, "", "", [])) is fills


def test_one_failure_by_chance_is_not_put_down_to_unwritten_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("PLANTED_RUNS", str(tmp_path / "runs"))
    verdict = Verdict("failed", Failure("error", "run", "met an unlucky address", "unoptimized"))
    with judge_with("neg_fails_in_the_third_process") as judge:
        finding = finding_for(judge, NEG, verdict, pattern_for(judge, NEG, (), verdict))
        investigate(finding, judge)
    assert finding.flaky
    assert "mallopt" not in issue_text(finding, "", "", [])


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc can fill memory")
@pytest.mark.parametrize(("fault", "fills"), [("neg_gives_old_memory", True), ("neg_gives_seven", False)])
def test_a_repro_fills_memory_if_that_changes_its_wrong_values(fault, fills):
    with judge_with(fault) as judge:
        (finding,) = findings_of(judge, NEG, judge(NEG))
    text = folder_files(finding, title(finding))["issue.md"].decode()
    assert not finding.flaky and "Flaky" not in text
    assert ("mallopt(-6" in text, "other wrong values" in text) == (fills, fills)
    assert passes(finding, Verdict("passed", configs={"unoptimized": "passed"})) is not fills


def test_a_script_leaves_out_the_input_sets_that_the_failure_does_not_need():
    feeds = [{"x": np.float32([-7])}, {"x": np.float32([5])}]
    trace = make_trace(NEG.graph, feeds)
    with judge_with("neg_gives_seven") as judge:
        verdict = judge(trace)
        found = finding_for(judge, trace, verdict, pattern_for(judge, trace, (), verdict))
        confirm(found, judge)
    assert verdict.failure.input_set == 1 and not found.flaky
    assert folder_files(found, "")["repro.py"].count(b"session.run(") == 1
