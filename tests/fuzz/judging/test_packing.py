from dataclasses import replace

import numpy as np
import onnx
import pytest
from real_compilers import traced

from backends.host.targets import resolve
from corpus.failure import Failure
from corpus.proto import from_model, invalidity
from fuzz.campaign.hunter import Hunter
from fuzz.judging.judge import Judge, Verdict
from fuzz.judging.packing import Packer, packed
from oracles.evaluate import make_trace


def case(op):
    text = f'<ir_version: 8, opset_import: ["": 18]> g (float[2] x) => (float[2] y) {{ y = {op}(x) }}'
    return make_trace(from_model(onnx.parser.parse_model(text)), [{"x": np.array([1, -2], np.float32)}])


def sixteen(at):
    return [case("Softmax" if index == at else "Neg") for index in range(16)]


class Faulty(Judge):
    """ONNX Runtime, but `fault(graph, config)` may give the verdict instead."""

    def one(self, program, case, config, settings, limit=None):
        self.sizes.append((config, len(case.graph.outputs)))
        return self.fault(case.graph, config) or super().one(program, case, config, settings, limit)


@pytest.fixture(scope="module")
def judged():
    target = resolve("onnxruntime")
    with Faulty.open(
        replace(target, configs=dict(zip(("first", "last"), target.configs.values()))), 60
    ) as judge:

        def run(cases, fault, packer=None):
            judge.sizes, judge.fault = [], fault
            return list((packer or Packer(judge)).verdicts(cases)), judge.sizes

        run.judge = judge
        yield run


def stopped_by_softmax(only, message="it broke", log=""):
    def fault(graph, config):
        if config == only and "Softmax" in graph.operators():
            return Verdict("failed", Failure("error", "run", message, config, log=log))

    return fault


def test_a_sound_pack_runs_once_and_the_configurations_take_turns(judged):
    verdicts, runs = judged(sixteen(3), lambda graph, config: None)
    assert [verdict.configs for _, verdict in verdicts] == [{"first": "passed"}] * 16
    assert runs == [("first", 16)]
    assert judged(sixteen(3)[:15], lambda graph, config: None)[1] == [("last", 15)]


@pytest.mark.parametrize("at", [0, 6, 14])
def test_the_case_that_stops_a_pack_is_found_and_alone_gets_the_other_configuration(judged, at):
    cases = sixteen(at)[:15]
    verdicts, runs = judged(cases, stopped_by_softmax("last"))
    assert [verdict.status for _, verdict in verdicts] == ["passed"] * 14 + ["failed"]
    assert verdicts[-1][0] is cases[at]
    assert list(verdicts[-1][1].configs.items()) == [("first", "passed"), ("last", "failed")]
    assert {size for config, size in runs if config == "first"} == {1}
    assert len(runs) <= 11


def test_a_case_that_fails_in_the_first_configuration_is_not_run_in_the_packs(judged):
    def fault(graph, config):
        return stopped_by_softmax(config, "no Softmax")(graph, config)

    verdicts, runs = judged(sixteen(6)[:15], fault)
    assert runs == [("last", 15), ("first", 1), ("last", 14)]
    assert verdicts[-1][1].configs == {"first": "failed"}


def resized(op):
    feeds = [{"x": np.ones(size, np.float32)} for size in (2, 3)]
    return traced(f"(float[N] x) => (float[N] y) {{ y = {op}(x) }}", *feeds, opset=18)


@pytest.mark.parametrize("kind, input_set, again", [("error", 1, 1), ("error", 0, 16), ("value", 1, 16)])
def test_cases_that_ended_before_the_pack_stopped_are_not_compiled_again(judged, kind, input_set, again):
    def fault(graph, config):
        if "Softmax" in graph.operators():
            return Verdict("failed", Failure(kind, "run", "it broke", config, input_set))

    verdicts, runs = judged([*sixteen(None)[:15], resized("Softmax")], fault)
    assert [verdict.status for _, verdict in verdicts] == ["passed"] * 15 + ["failed"]
    assert sum(size for _, size in runs[1:]) == again


def test_changing_sizes_go_alone_to_the_configuration_that_does_not_recompile(judged, monkeypatch):
    monkeypatch.setattr(
        judged.judge, "backend", replace(judged.judge.backend, recompiles=True, independent_configs=True)
    )
    _, runs = judged([*sixteen(None)[:4], resized("Neg"), resized("Abs")], lambda graph, config: None)
    assert runs == [("first", 4), ("last", 1), ("last", 1)]


def test_a_risky_case_goes_first_and_what_is_left_of_it_joins_the_pack(judged, monkeypatch):
    text = "(float[2] x) => (float[2] y) { a = Softmax(x) y = Abs(a) }"
    risky, judge = traced(text, {"x": np.ones(2, np.float32)}, opset=18), judged.judge

    def fault(graph, config):
        if "Softmax" in graph.operators():
            return Verdict("unsupported", Failure("error", "compile", "no Softmax", config))

    monkeypatch.setattr(judge, "backend", replace(judge.backend, packs=True))
    monkeypatch.setattr(judge.session, "lacks", lambda program, inputs: b"Softmax" in program)
    judge.sizes, judge.fault = [], fault
    events = []
    hunter = Hunter(judge, (), None, lambda: False, True, events.append)
    hunter.hunt([*sixteen(None)[:15], risky])
    (found,) = events
    *before, last = [size for _, size in judge.sizes]
    assert (set(before), last) == ({1}, 16)
    assert found.finding.gap and hunter.done.tallies["onnxruntime"].passed == 16


def test_an_opset_is_tried_once_and_only_past_the_newest_that_was_taken(judged):
    judge, tried = judged.judge, []

    def fault(graph, config):
        tried.append(graph.opset)
        if graph.opset > 22:
            return Verdict("unsupported", Failure("error", "compile", "too new", config))

    judge.sizes, judge.fault = [], fault
    events = []
    refusals = Hunter(judge, (), None, lambda: True, True, events.append).refusals
    refused = [opset for opset in (21, 19, 23, 23, 22, 20) if refusals.refuses_opset(opset)]
    assert list(dict.fromkeys(tried)) == [21, 23, 22]
    assert refused == [23, 23] and ["opset-23" in each.finding.id for each in events] == [True]


def test_packs_shrink_while_many_cases_stop_them_and_then_grow_again(judged):
    packer, broken = Packer(judged.judge), Verdict("failed", Failure("error", "run", "it broke"))

    def largest(fault):
        return max(size for _, size in judged(sixteen(0), fault, packer)[1])

    assert largest(lambda graph, config: broken) == 16
    sizes = [largest(lambda graph, config: None) for _ in range(12)]
    assert sizes[0] <= 4 and sizes[-1] == 16


@pytest.mark.parametrize(
    "words",
    [
        {"message": "no Softmax"},
        {"log": "in operator aten::_softmax.out: 0x12"},
        {"log": "case1_y = Neg\ncase2_y = Neg\n (at 'case6_y')"},
    ],
)
def test_a_case_that_the_error_names_goes_apart_at_once(judged, words):
    _, runs = judged(sixteen(6), stopped_by_softmax("first", **words))
    assert runs == [("first", 16), ("first", 1), ("first", 15)]


def test_a_misleading_error_does_not_hide_the_case(judged):
    cases = [case("Abs"), *sixteen(9)]
    verdicts, _ = judged(cases, stopped_by_softmax("last", "no Abs"))
    assert [each for each, verdict in verdicts if verdict.status == "failed"] == [cases[10]]


def test_a_result_that_is_wrong_only_in_the_pack_fails_the_pack(judged):
    def fault(graph, config):
        if len(graph.outputs) > 1:
            name = list(graph.outputs)[2]
            return Verdict("failed", Failure("value", "run", "", config), wrong_outputs=frozenset([name]))

    verdicts, _ = judged(sixteen(0), fault)
    assert [verdict.status for _, verdict in verdicts] == ["passed"] * 16 + ["failed"]
    assert len(verdicts[-1][0].graph.outputs) == 16


def test_a_pack_has_its_library_calls_side_by_side_and_stays_valid():
    one = traced(
        "(float[2] x) => (float y) { a = Neg(x) b = MatMul(a, x) y = Abs(b) }", {"x": np.ones(2, np.float32)}
    )
    pack = packed([one, one])
    assert pack.graph.operators() == ["Neg", "Neg", "MatMul", "MatMul", "Abs", "Abs"]
    assert invalidity(pack.case.model) is None


def test_a_hang_costs_two_time_limits_not_one_for_each_halving(judged):
    hangs = []

    def fault(graph, config):
        if "Softmax" in graph.operators():
            hangs.append(graph)
            return Verdict("failed", Failure("timeout", "compile", "no answer", config))

    verdicts, _ = judged(sixteen(5), fault)
    assert [verdict.status for _, verdict in verdicts] == ["passed"] * 15 + ["failed"]
    assert len(hangs) == 2
