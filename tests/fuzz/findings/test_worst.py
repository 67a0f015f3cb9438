"""The worst form of a finding."""

from dataclasses import replace
from itertools import chain
from types import SimpleNamespace

import numpy as np
import pytest
from commands import environment, fuzz, report, repro_fails
from findings import finding
from real_compilers import findings_of, session_of, traced

from backends.host.process import Stopped
from backends.host.targets import resolve
from corpus.failure import Failure
from corpus.files import BUGS, read_finding
from corpus.pattern import Condition
from fuzz.findings.confirming import confirm
from fuzz.findings.investigation import finding_for, investigate, minimizer_for, without_unrelated_nodes
from fuzz.findings.severity import rate
from fuzz.findings.worst import Worsener
from fuzz.graphs.cut import draft_of
from fuzz.graphs.editing import map_nodes
from fuzz.grouping.bugs import Bug
from fuzz.grouping.patterns import conditions_of, pattern_of, without
from fuzz.judging.judge import Judge, Verdict
from fuzz.minimize import everyday
from fuzz.minimize.optional_parts import without_optional_parts
from fuzz.strategies.generator import CaseGenerator
from fuzz.strategies.options import Options
from oracles.compare import compare


def test_no_edit_raises_on_any_case():
    cases, valid = CaseGenerator(Options.checked(max_nodes=2), 1), 0
    for trace in (cases[index] for index in range(40)):
        draft = draft_of(trace)
        edits = (
            everyday.everyday_sizes(draft),
            everyday.working_parameters(draft),
            everyday.silent_forms(trace),
            everyday.rescaled(draft),
            everyday.with_other_data(draft),
            without_optional_parts(trace, ()),
            everyday.without_zeros(draft),
            everyday.without_edge_cases(trace),
        )
        drafts = list(chain(*edits, *everyday.at_other_sizes(draft)))
        valid += any(each.traced() for each in drafts[:8])
    assert valid > 30


@pytest.mark.parametrize(
    "name", ["onnxruntime-transpose-pad-16c520e", "onnxslim-split-1b5867", "openvino-qlinearconv-601593e"]
)
def test_a_kept_bug_that_raises_an_error_comes_out_silent(name, tmp_path):
    backend = name.partition("-")[0]
    session_of(backend)
    if fuzz("replay", BUGS / backend / name, "--out", "a", cwd=tmp_path).returncode == 0:
        pytest.skip("this release has fixed it")
    (entry,) = report(tmp_path / "a")["findings"]
    assert (entry["id"], entry["severity"]) == (name, "high") and entry["kind"] in ("value", "shape")
    assert not read_finding(tmp_path / "a" / entry["path"]).smallest.failure.is_wrong_result


@pytest.fixture(scope="module")
def transposing(tmp_path_factory):
    """A run whose planted fault raises an error, unless only the shape of the result is read."""
    folder = tmp_path_factory.mktemp("worst")
    flags = (
        "--ops Transpose --dtypes float32 --max-nodes 1 --sizes small --cases 32 --seed 1 --jobs 1".split()
    )
    return folder, flags, fuzz("run", *flags, cwd=folder, faults="transpose_mixes_up_sizes")


def test_the_worst_form_is_shown_and_the_bug_is_still_known_by_its_error(transposing):
    folder, flags, done = transposing
    (entry,) = report(folder / "fuzz-out")["findings"]
    assert (entry["kind"], entry["severity"]) == ("value", "high")
    assert done.stdout.splitlines()[-2].split(maxsplit=1) == ["high", entry["title"]]
    place = folder / "fuzz-out" / entry["path"]
    assert "sizes do not match" in (place / "issue.md").read_text()
    found = read_finding(place)
    silent = Bug.of(replace(found, smallest=None, cause=""))
    assert silent.covers(Bug.of(found)) and not silent.covers(Bug.of(found.smallest))
    for each in (place, place / "smallest"):
        assert repro_fails(each, folder, "transpose_mixes_up_sizes") and not repro_fails(each, folder)
    fuzz("accept", "fuzz-out", "--known", "known.yaml", cwd=folder)
    again = fuzz(
        "run", *flags, "--known", "known.yaml", "--out", "b", cwd=folder, faults="transpose_mixes_up_sizes"
    )
    assert again.returncode == 0, again.stdout
    assert fuzz("report", "fuzz-out", "--out", "merged", cwd=folder).returncode == 1
    assert read_finding(folder / "merged" / entry["path"]).smallest


@pytest.mark.parametrize(
    ("fault", "status"), [("transpose_mixes_up_sizes", 1), ("transposed_shape_misfolded", 1), ("", 0)]
)
def test_a_finding_is_fixed_only_if_both_its_forms_pass(transposing, fault, status, tmp_path):
    assert fuzz("replay", transposing[0] / "fuzz-out", cwd=tmp_path, faults=fault).returncode == status


def test_a_bug_that_shows_on_an_empty_tensor_too_is_shown_on_a_real_one():
    trace = traced("(float[0] x) => (float[0] y) { y = Abs(x) }", {"x": np.zeros(0, np.float32)})
    with Judge.open(replace(resolve("onnxruntime"), environment=environment("abs_raises")), 60) as judge:
        (found,) = findings_of(judge, trace, judge(trace))
    rate(found)
    assert found.case.inputs[0]["x"].tolist() == [1, 2, 3] and found.severity == "medium"
    assert found.notes["sizes"] == "It fails with x of shape [3], [19] and [67]."


def test_a_loop_that_never_runs_gets_two_iterations():
    trace = traced(
        """(float x) => (float[] y) <int64 n = {0}, bool go = {0}> {
            y = Loop(n, go, x) <body = b(int64 i, bool c, float v) => (bool c, float w) { w = Add(v, v) }>
        }""",
        {"x": np.array(3, np.float32)},
    )
    (edited,) = everyday.repeating_loops(draft_of(trace))
    assert edited.traced().case.expected[0]["y"].value == 12


def test_a_nan_from_a_constant_in_a_body_can_be_removed():
    trace = traced(
        """(float x) => (float[] y) <int64 n = {1}> {
            t = Loop(n, "", x) <body = b(int64 i, bool c, float v) => (bool c, float w) {
                w = Constant<value = float {nan}>()
            }>
            y = Abs(t)
        }""",
        {"x": np.array(3, np.float32)},
    )
    nan = Condition("values", "non-finite")
    assert nan in conditions_of(trace)
    assert nan not in conditions_of(next(iter(without(trace, nan))).traced())


def test_a_lone_zero_becomes_an_ordinary_value_of_its_type():
    trace = traced("(float16[1] x) => (float16[] y) { y = Abs(x) }", {"x": np.float16([0])})
    (edited,) = everyday.without_zeros(draft_of(trace))
    np.testing.assert_array_equal(edited.feeds[0]["x"], np.float16([1]), strict=True)


def test_optional_operands_go_together_unless_a_condition_names_one():
    text = "(float[2] x) => (float[] y) <float a = {0}, float b = {1}> { y = Clip(x, a, b) }"
    trace = traced(text, {"x": np.float32([1, 2])})
    (edited,) = without_optional_parts(trace, ())
    assert edited.traced().graph.nodes[0].inputs == ("x",)
    assert not list(without_optional_parts(trace, ["max"]))


def test_a_node_that_only_keeps_the_right_value_out_of_memory_goes_in_a_new_process():
    class Stale:
        """A process that has run other cases has the right value in the memory of a lone node's output."""

        backend, brief_limit, is_new = SimpleNamespace(slow=True, imports_alone=False), 1, False

        def __init__(self):
            self.session = SimpleNamespace(renew=lambda: setattr(self, "is_new", True))

        def configs_showing(self, failure):
            return None

        def __call__(self, trace, *options):
            ops = trace.graph.operators()
            return (
                Verdict("failed", wrong)
                if "Exp" in ops and (self.is_new or len(ops) > 1)
                else Verdict("passed")
            )

    wrong, judge = Failure("value", "run", "wrong", output="y"), Stale()
    trace = traced(
        "(float[2] x) => (float[] y, float[] z) { y = Exp(x) z = Abs(x) }", {"x": np.float32([1, 2])}
    )
    first = minimizer_for(judge, trace, judge(trace))
    assert without_unrelated_nodes(judge, first, lambda: False).best.graph.operators() == ["Exp"]


@pytest.mark.parametrize(
    ("constants", "call", "name", "value"),
    [
        ("int64[1] s = {1}", "Expand(x, s)", "s", [2, 2]),
        ("int64[2] a = {0, 1}, int64[2] b = {0, 0}", "Slice(x, a, b)", "b", [1, 0]),
    ],
)
def test_an_edge_case_that_the_failure_may_not_need_is_edited_away(constants, call, name, value):
    trace = traced(
        f"(float[2,2] x) => (float[] y) <{constants}> {{ y = {call} }}", {"x": np.ones((2, 2), "f")}
    )
    (edited,) = everyday.without_edge_cases(trace)
    assert edited.traced().graph.constants[name].tolist() == value


def test_a_script_that_there_is_no_time_to_try_is_short_and_says_so(monkeypatch):
    def stopped(*arguments):
        raise Stopped

    monkeypatch.setattr("fuzz.findings.confirming._failing_output", stopped)
    found = finding(failure=Failure("timeout", "compile", "no answer"), settings={"level": "ORT_ENABLE_ALL"})
    with pytest.raises(Stopped):
        confirm(found, Judge(session_of("onnxruntime")))
    assert found.setup.calls and "time was up" in found.notes["script"]


def worsened(text, feed, compiler, conditions=(), opset=23):
    """The worst form under a compiler that gives its output or a failure, or None if it is right."""

    class Planted:
        backend, brief_limit = SimpleNamespace(slow=False), 1

        def configs_showing(self, failure):
            return None

        def __call__(self, trace, *options):
            result = compiler(trace)
            if isinstance(result, np.ndarray) and (wrong := compare(trace.case.expected[0], [result])):
                result = Failure(wrong.kind, "run", wrong.message, output=wrong.output, actual=result)
            return Verdict("failed", result) if isinstance(result, Failure) else Verdict("passed")

    trace, judge = traced(text, feed, opset=opset), Planted()
    found = finding(failure=judge(trace).failure)
    found.pattern = pattern_of("any", trace, conditions)
    search = Worsener(found, judge, trace)
    search.run()
    return search.best


def attention(attributes=""):
    names = ("x", "k", "v", "past_key", "past_value")
    inputs = ", ".join(f"float[1,1,1,2] {name}" for name in names)
    call = f'y, t, u = Attention{attributes}(x, k, v, "", past_key, past_value)'
    feed = {name: np.float32([[[[index, 1]]]]) for index, name in enumerate(names)}
    return f"({inputs}) => (float[] y) {{ {call} }}", feed


def test_a_past_that_an_error_does_not_need_goes_together_with_the_present():
    (node,) = worsened(*attention(), lambda trace: Failure("error", "import", "no heads")).graph.nodes
    assert (len(node.inputs), len(node.outputs)) == (3, 1)


def test_a_past_that_only_makes_an_ignored_setting_show_gives_way_to_a_second_key():
    def ignoring(trace):
        plain = map_nodes(draft_of(trace), lambda node: replace(node, attrs={})).traced()
        return next(iter(plain.case.expected[0].values())).value

    worst = worsened(*attention("<scale = 0.1>"), ignoring, [Condition("scale", "set", "Attention")])
    (node,) = worst.graph.nodes
    assert len(node.inputs) == 3 and worst.values[0][node.inputs[1]].shape[2] > 1


def test_a_result_that_is_wrong_by_a_tiny_amount_gets_values_that_show_the_fault():
    def doubling(trace):
        return next(iter(trace.case.expected[0].values())).value * 2

    text, x = "(float[4] x) => (float[] y) { y = Exp(x) }", np.float32([-30, -31, -32, -33])
    fails_below_zero = worsened(
        text, {"x": x}, lambda t: doubling(t) if t.values[0]["x"].data.max() < 0 else None
    )
    assert fails_below_zero.case.expected[0]["y"].value.min() > 0.1


def test_a_loop_does_not_grow_into_one_whose_state_changes_its_shape():
    text = """(float[1] v) => (float[] y) <int64 n = {2}> { y = Loop(n, "", v) <
        body = b(int64 i, bool c, float[?] a) => (bool c, float[1] u)
            { u = Constant<value = float[1] {1}>() }> }"""
    worst = worsened(text, {"v": np.float32([1])}, lambda trace: Failure("error", "import", "no loops"))
    assert [each.shape for each in worst.case.inputs[0].values()] == [(1,)]


def test_the_reader_that_showed_an_error_goes_once_a_shape_shows_the_wrong_result():
    def misjudging(trace):
        if "Shape" in trace.graph.operators():
            return np.int64([9])
        return (
            Failure("invalid-model", "rewrite", "the shapes differ") if len(trace.graph.nodes) > 1 else None
        )

    text = "(float[4] x) => (float[] y) { t = Exp(x) y = Neg(t) }"
    assert worsened(text, {"x": np.float32([1, 2, 3, 4])}, misjudging).graph.operators() == ["Exp", "Shape"]


def test_each_part_of_a_split_gets_an_element():
    text = "(float[1] x) => (float[] y) <int64[2] s = {0, 1}> { t, y = Split(x, s) }"
    edited = next(everyday.without_edge_cases(traced(text, {"x": np.float32([1])}))).traced()
    assert edited.case.expected[0]["y"].value.tolist() == [2, 3]


def test_a_long_list_of_numbers_becomes_a_count_if_whole_numbers_hide_the_failure():
    def below_three(trace):
        return Failure("error", "run", "no") if trace.values[0]["x"].data.max() < 3 else None

    x = np.float32([1, 2, 2] * 6)
    (values,) = worsened("(float[18] x) => (float[] y) { y = Exp(x) }", {"x": x}, below_three).case.inputs
    np.testing.assert_array_equal(values["x"] * 16, np.arange(1, 19))


def test_a_result_that_is_never_written_is_not_shown_on_zeros():
    text = """(float[1] x, float[1] z) => (float[] y)
        { y = Scan(x, z) <num_scan_inputs = 1, body = b(float[?] s, float e) => (float[?] s) {}> }"""
    trace = traced(text, {"x": np.float32([0]), "z": np.float32([1])})
    with session_of("onnxruntime") as session:
        judge = Judge(session)
        if judge(traced(text, {"x": np.float32([7]), "z": np.float32([1])})).status == "passed":
            pytest.skip("this release has fixed it")
        failure = Failure("value", "run", "wrong", judge.first_config, output="y", actual=np.float32([5]))
        verdict = Verdict("failed", failure, {judge.first_config: "failed"})
        found = replace(
            finding_for(judge, trace, verdict, pattern_of("onnxruntime", trace, ())), minimized=True
        )
        investigate(found, judge)
    assert not found.flaky and found.case.expected[0]["y"].value.all()


def test_a_form_that_compiles_is_not_said_to_stop_in_the_pass_of_the_smallest_one(monkeypatch):
    def stopping(found, judge, trace):
        found.within, found.notes["pass"] = "Lowering", "The compile stops in the pass Lowering."

    monkeypatch.setattr("fuzz.findings.investigation.blame", stopping)
    trace = traced("(float[2,3] x) => (float[] y) { y = Transpose(x) }", {"x": np.ones((2, 3), np.float32)})
    target = replace(resolve("onnxruntime"), environment=environment("transpose_mixes_up_sizes"))
    with Judge.open(target, 60) as judge:
        (found,) = findings_of(judge, trace, judge(trace))
    assert found.failure.is_wrong_result and found.smallest.within == "Lowering"
    assert not found.within and "pass" not in found.notes


@pytest.mark.parametrize(("axes", "holds"), [("0, 1", True), ("0", False)])
def test_a_channel_axis_counts_as_unchanged_only_if_the_resize_names_it(axes, holds):
    sizes = "int64[2] s = {2, 2}" if holds else "int64[1] s = {2}"
    text = f'(float[1,2,1] x) => (float[] y) <{sizes}> {{ y = Resize<axes = [{axes}]>(x, "", "", s) }}'
    trace = traced(text, {"x": np.float32([[[1], [2]]])})
    assert (Condition("size", "unchanged", "Resize") in conditions_of(trace)) == holds


def test_a_layer_that_is_odd_in_two_ways_keeps_only_one():
    def fusing(trace):
        sub, power = trace.graph.nodes[1:3]
        is_odd = sub.inputs[0] != "x" or trace.values[0][power.inputs[1]].data != 2
        return Failure("error", "compile", "fused") if is_odd else None

    text = """(float[2,2] x, float e) => (float[] y)
        { m = ReduceMean(x) d = Sub(m, x) p = Pow(d, e) v = ReduceMean(p) y = Div(d, v) }"""
    worst = worsened(text, {"x": np.float32([[1, 2], [3, 5]]), "e": np.array(4, np.float32)}, fusing)
    assert worst.graph.nodes[1].inputs[0] == "x"


def test_empty_indices_get_an_entry_that_is_in_range_on_an_axis_of_one():
    text = (
        """(float[1,1] x) => (float[] y) <int64[0,1] i = {}, float[0,1] u = {}> { y = ScatterND(x, i, u) }"""
    )
    trace, empty = traced(text, {"x": np.float32([[3]])}), Condition("shape", "empty")
    edits = filter(None, (each.traced() for each in without(trace, empty)))
    assert any(empty not in conditions_of(each) for each in edits)


def test_optional_operands_go_in_several_groups_around_one_that_is_needed():
    def compiler(trace):
        return Failure("error", "import", "no lengths") if any(trace.graph.nodes[0].inputs[4:5]) else None

    shapes = {"x": (1, 1, 1), "w": (1, 4, 1), "b": (1, 8), "h": (1, 1, 1), "c": (1, 1, 1), "p": (1, 3)}
    inputs = ", ".join(f"float{list(shape)} {name}" for name, shape in shapes.items())
    text = f"""({inputs}) => (float[] y) <int32[1] n = {{1}}>
        {{ y = LSTM<hidden_size = 1>(x, w, w, b, n, h, c, p) }}"""
    feed = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
    (node,) = worsened(text, feed, compiler).graph.nodes
    assert len(node.inputs) == 5


@pytest.mark.parametrize(("kept", "inputs"), [((), [("x", "", "z")]), (("inputs",), [])])
def test_a_last_input_without_a_name_goes_unless_it_is_a_condition(kept, inputs):
    text = """(float[1,1,2] x) => (float[] y) <float[3] z = {1, 1, 2}> { y = Resize(x, "", z, "") }"""
    trace = traced(text, {"x": np.ones((1, 1, 2), np.float32)})
    assert [each.graph.nodes[0].inputs for each in without_optional_parts(trace, kept)] == inputs
