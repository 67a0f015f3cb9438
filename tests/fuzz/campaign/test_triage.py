"""Which bug a failing case is put down to, on ONNX Runtime with planted faults."""

from dataclasses import replace

import numpy as np
import pytest
from commands import environment
from real_compilers import traced

from backends.host.targets import resolve
from corpus.failure import WRONG, Failure
from corpus.pattern import Pattern
from fuzz.campaign.triage import Triage
from fuzz.graphs.cut import draft_of
from fuzz.grouping.bugs import Bug
from fuzz.judging.judge import Judge, Verdict
from fuzz.store.ledger import Ledger
from fuzz.store.saved import Stated, refiled

X = {"x": np.float32([1, 2, 3])}


def cumsum(attributes):
    body = f"{{ t = CumSum<{attributes}>(x, axis) y = Abs(t) }}"
    return traced(f"(float[3] x) => (float[3] y) <int64 axis = {{0}}> {body}", X)


@pytest.fixture(scope="module")
def judge():
    target = replace(resolve("onnxruntime"), environment=environment("reverse_ignored,exclusive_ignored"))
    with Judge.open(target, 60) as opened:
        yield opened


def triaged(judge, cases, known=()):
    found = []
    triage = Triage(judge, (), lambda: False, found.append)
    for each in known:
        triage.learn(*each)
    return [triage.explain(case, judge(case)) for case in cases], found


def test_a_case_shows_the_same_bug_whichever_bugs_are_known(judge):
    cases = [cumsum("reverse = 1"), cumsum("exclusive = 1"), cumsum("reverse = 1, exclusive = 1")]
    forward, backward = (triaged(judge, order) for order in (cases, cases[::-1]))
    assert forward[0] == backward[0][::-1]
    assert len(forward[1]) == len(backward[1]) == 2


def known_as(case, **when):
    pattern = Pattern.from_dict({"backend": "onnxruntime", "graph": "CumSum", "when": when})
    return "old", Bug(pattern, WRONG, "run"), draft_of(case)


def test_a_known_bug_without_conditions_hides_no_other_in_its_operator(judge):
    (id,), found = triaged(judge, [cumsum("reverse = 1")], [known_as(cumsum("exclusive = 1"))])
    assert [each.id for each in found] == [id]


def test_an_entry_with_an_outdated_pattern_covers_what_its_case_gives_today(judge):
    known = known_as(cumsum("reverse = 1"), dtype="float64")
    assert triaged(judge, [cumsum("reverse = 1")], [known]) == (["old"], [])


def test_failures_that_do_not_repeat_are_grouped_by_the_node_and_the_words(judge):
    found, ids = [], []
    triage = Triage(judge, (), lambda: False, found.append)
    for op, words in (
        ("Neg", "lost a buffer"),
        ("Abs", "lost a buffer"),
        ("Neg", "bad lock"),
        ("Neg", "bad lock"),
    ):
        case = traced(f"(float[3] x) => (float[3] y) {{ y = {op}(x) }}", X)
        ids.append(triage.explain(case, Verdict("failed", Failure("error", "run", words, "optimized"))))
    assert ids[2] == ids[3] and [each.id for each in found] == ids[:3] and all(each.flaky for each in found)


def test_a_saved_finding_that_now_fails_in_another_way_loses_its_id(judge):
    case, (_, bug, _) = cumsum("reverse = 1"), known_as(cumsum("reverse = 1"))
    crash = Verdict("failed", Failure("crash", "run", "it died", "optimized"))
    assert refiled(Stated("old", bug), judge, case, judge(case)).id == "old"
    assert refiled(Stated("old", bug), judge, case, crash) is None


def test_a_frequent_bug_is_seldom_minimized_and_hides_no_other_in_its_nodes(judge):
    found, runs = [], []
    triage = Triage(judge, (), lambda: False, found.append)
    for _ in range(8):
        case, before = cumsum("reverse = 1"), judge.runs
        assert triage.explain(case, judge(case, ["unoptimized"])) == found[0].id
        runs.append(judge.runs - before)
    assert max(runs[3:]) < runs[2] / 2
    other = cumsum("exclusive = 1")
    assert triage.explain(other, judge(other, ["unoptimized"])) == found[1].id


def alone(op):
    return traced(f"(float[3] x) => (float[3] y) {{ y = {op}(x) }}", X)


def test_crashes_that_do_not_repeat_have_one_entry_and_keep_their_folders(judge, tmp_path):
    died = Verdict("failed", Failure("crash", "run", "the process died with signal SIGABRT", "optimized"))
    with Ledger(tmp_path) as ledger:
        triage = Triage(judge, (), lambda: False, lambda found: ledger.add(found, "ort"))
        first, second = (triage.explain(alone(op), died) for op in ("Neg", "Abs"))
    (entry,) = ledger.report.findings
    assert (entry.id, entry.flaky, entry.repeats) == (first, True, [second])
    assert (tmp_path / "findings" / second / "repro.py").exists()


@pytest.mark.parametrize(("op", "status"), [("Floor", "passed"), ("Ceil", "failed")])
def test_a_case_that_passes_with_the_pattern_of_a_known_crash_harms_no_later_case(op, status):
    target = replace(resolve("onnxruntime"), environment=environment("floor_damages_the_heap"))
    with Judge.open(target, 60) as judge:
        triage = Triage(judge, (), lambda: False, lambda found: None)
        triage.learn("known", Bug(Pattern.from_dict({"backend": "onnxruntime", "graph": op}), "crash"))
        assert judge(alone("Floor"), ["optimized"]).status == "passed"
        triage.after_passing(alone("Floor"))
        assert judge(alone("Abs"), ["optimized"]).status == status
